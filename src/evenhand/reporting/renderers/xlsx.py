"""A document as a workbook: its text on a summary sheet, and each table in full on its own."""

import io
import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from rich.cells import cell_len
from xlsxwriter import Workbook

from evenhand.exceptions import InputError
from evenhand.reporting.document import (
    Block,
    BulletList,
    Callout,
    Cell,
    Column,
    DefinitionList,
    Document,
    Estimate,
    Paragraph,
    SignOff,
    Status,
    Table,
)
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.number_format import UNDEFINED_TEXT, count_decimals, format_number
from evenhand.reporting.palette import BACKGROUND_COLOR, HEADING_COLOR, MUTED_COLOR, TONE_COLORS
from evenhand.reporting.renderers.common import MISSING_VALUE_TEXT, order_sections

_SUMMARY_COLUMN_WIDTHS = (26, 100)
_HEADER_ROW_INDEX = 2
_HEADER_STYLE = {
    "bold": True,
    "font_color": BACKGROUND_COLOR,
    "bg_color": HEADING_COLOR,
    "text_wrap": True,
}
_MAX_HEADER_LENGTH = 20  # A longer header wraps, and does not widen its column.
_MAX_COLUMN_WIDTH = 70

_PAPER_CODES = {"a4": 9, "letter": 1}

# Excel's limits.
_MAX_LEGEND_LENGTH = 126  # A page header holds 255 characters, after escaping.
_MAX_SHEET_NAME_LENGTH = 31
_MAX_SHEET_ROW_COUNT = 1_048_576
_MAX_ROW_HEIGHT = 409  # Points.
_INVALID_SHEET_NAME_PATTERN = re.compile(r"[\[\]:*?/\\'\s\U00010000-\U0010ffff]+")


def render_xlsx(document: Document) -> bytes:
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        # A fixed date, so that the same report gives the same bytes.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        _WorkbookWriter(workbook).write_document(escape_control_characters(document))
    return buffer.getvalue()


class _WorkbookWriter:
    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self.format_cache: dict[tuple[tuple[str, object], ...], Any] = {}
        self.used_sheet_names = {"summary", "history"}  # Excel reserves the second.
        self.summary_sheet = workbook.add_worksheet("Summary")
        self.summary_row_index = 0

    def write_document(self, document: Document) -> None:
        sheet = self.summary_sheet
        for column_index, width in enumerate(_SUMMARY_COLUMN_WIDTHS):
            sheet.set_column(column_index, column_index, width)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)
        if document.legend:
            self.append_heading(document.legend, 11)
        self.append_heading(document.title, 16)
        self.write_text(sheet, self.summary_row_index, 0, document.subtitle, font_color=MUTED_COLOR)
        self.summary_row_index += 2
        verdict = document.verdict
        verdict_label = "Result" if verdict.tone == "neutral" else "Verdict"
        self.append_row(verdict_label, verdict.text, font_color=TONE_COLORS[verdict.tone])
        self.append_row("Summary", document.summary)
        self.append_block(DefinitionList(document.details))
        for section in order_sections(document):
            self.summary_row_index += 1
            self.append_heading(section.title, 13)
            for block in section.blocks:
                self.append_block(block)
        self.summary_row_index += 1
        self.append_row("", document.footer, font_color=MUTED_COLOR)
        # "&" starts a control code in a page header.
        header = document.legend[:_MAX_LEGEND_LENGTH].replace("&", "&&")
        for worksheet in self.workbook.worksheets():
            worksheet.set_paper(_PAPER_CODES[document.paper])
            worksheet.set_header(header and f"&C{header}")

    def append_heading(self, title: str, font_size: int) -> None:
        self.write_heading(self.summary_sheet, self.summary_row_index, title, font_size)
        self.summary_sheet.set_row(self.summary_row_index, font_size * 1.6)
        self.summary_row_index += 1

    def append_block(self, block: Block) -> None:
        match block:
            case Paragraph():
                self.append_row("", block.text)
            case BulletList():
                for number, item in enumerate(block.items, 1):
                    self.append_row(f"Step {number}" if block.is_numbered else "", item)
            case Callout():
                self.append_row(block.tag, f"{block.text} {block.note}".strip())
            case DefinitionList():
                for label, value in block.items:
                    self.append_row(label, f"[{MISSING_VALUE_TEXT}]" if value is None else value)
            case SignOff():
                self.append_block(block.to_definition_list())
            case Table():
                name = self.allocate_sheet_name(block.title)
                self.write_table(self.workbook.add_worksheet(name), block)
                self.append_row("Sheet", name if name == block.title else f"{name} ({block.title})")

    def append_row(self, label: str, text: str, **style: object) -> None:
        sheet = self.summary_sheet
        row_index = self.summary_row_index
        self.write_text(sheet, row_index, 0, label, text_wrap=True, bold=True, **style)
        self.write_text(sheet, row_index, 1, text, text_wrap=True, **style)
        _fit_row_height(sheet, row_index, [label, text], _SUMMARY_COLUMN_WIDTHS)
        self.summary_row_index += 1

    def allocate_sheet_name(self, title: str) -> str:
        """Return a name based on `title` that Excel accepts and that no other sheet has."""
        base_name = _INVALID_SHEET_NAME_PATTERN.sub(" ", title).strip() or "Table"
        name = base_name[:_MAX_SHEET_NAME_LENGTH].rstrip()
        number = 1
        while name.lower() in self.used_sheet_names:
            number += 1
            suffix = f" {number}"
            name = base_name[: _MAX_SHEET_NAME_LENGTH - len(suffix)].rstrip() + suffix
        self.used_sheet_names.add(name.lower())
        return name

    def write_table(self, sheet: Any, table: Table) -> None:
        max_row_count = _MAX_SHEET_ROW_COUNT - _HEADER_ROW_INDEX - 1
        if len(table.rows) > max_row_count:  # XlsxWriter would skip the rest without an error.
            raise InputError(
                f"The table has {len(table.rows):,} rows, and a sheet holds {max_row_count:,}.",
                hint="Save it as .csv or .json.",
                field="out",
            )
        self.write_heading(sheet, 0, table.title, 13)
        self.write_text(sheet, 1, 0, table.note, font_color=MUTED_COLOR)
        columns = [
            (header, column, cells)
            for index, column in enumerate(table.columns)
            for header, cells in _expand_intervals(column, [row[index] for row in table.rows])
        ]
        widths = [
            self.write_column(sheet, column_index, header, column, cells)
            for column_index, (header, column, cells) in enumerate(columns)
        ]
        sheet.set_row(0, 21)
        rows = zip(*([header, *cells] for header, _, cells in columns), strict=True)
        for row_index, row in enumerate(rows, _HEADER_ROW_INDEX):
            _fit_row_height(sheet, row_index, row, widths)
        sheet.freeze_panes(_HEADER_ROW_INDEX + 1, 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)

    def write_column(
        self, sheet: Any, column_index: int, header: str, column: Column, cells: Sequence[Cell]
    ) -> float:
        """Write `header` and `cells`, size the column to them, and return its width."""
        style = _get_alignment(column) | _HEADER_STYLE
        self.write_text(sheet, _HEADER_ROW_INDEX, column_index, header, **style)
        lengths = [min(cell_len(header), _MAX_HEADER_LENGTH)]
        for row_index, cell in enumerate(cells, _HEADER_ROW_INDEX + 1):
            lengths.append(self.write_cell(sheet, row_index, column_index, cell, column))
        width = min(max(lengths) * 1.15 + 4, _MAX_COLUMN_WIDTH)
        sheet.set_column(column_index, column_index, width)
        return width

    def write_cell(
        self, sheet: Any, row_index: int, column_index: int, cell: Cell, column: Column
    ) -> int:
        """Write `cell`, and return its display length in characters."""
        if isinstance(cell, Estimate):
            cell = cell.value
        if isinstance(cell, str | Status):
            style = {"text_wrap": True, **_get_alignment(column)}
            if isinstance(cell, Status):
                style["font_color"] = TONE_COLORS[cell.tone]
                cell = cell.text
            self.write_text(sheet, row_index, column_index, cell, **style)
            return cell_len(cell)
        text = format_number(cell, column.unit)
        if cell is None or not math.isfinite(cell):
            # Not an empty cell, which a formula would read as zero.
            self.write_text(
                sheet, row_index, column_index, text, align="right", font_color=MUTED_COLOR
            )
            return len(UNDEFINED_TEXT)
        value = cell * 100 if column.unit == "points" else cell
        cell_format = self.get_format(num_format=_build_number_format(cell, column))
        sheet.write_number(row_index, column_index, value, cell_format)
        return len(text)

    def write_heading(self, sheet: Any, row_index: int, title: str, font_size: int) -> None:
        self.write_text(
            sheet, row_index, 0, title, bold=True, font_size=font_size, font_color=HEADING_COLOR
        )

    def write_text(
        self, sheet: Any, row_index: int, column_index: int, text: str, **style: object
    ) -> None:
        """Write `text` as a string, never as a formula or a link."""
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would put such a string in the file as raw XML.
            fragments = (text[0], text[1], text[2:])
            sheet.write_rich_string(row_index, column_index, *fragments, self.get_format(**style))
        elif text:
            sheet.write_string(row_index, column_index, text, self.get_format(**style))

    def get_format(self, **style: object) -> Any:
        key = tuple(style.items())
        if key not in self.format_cache:
            self.format_cache[key] = self.workbook.add_format({"valign": "top", **style})
        return self.format_cache[key]


def _get_alignment(column: Column) -> dict[str, object]:
    return {"align": "left", "indent": 1} if column.unit == "text" else {"align": "right"}


def _fit_row_height(
    sheet: Any, row_index: int, cells: Sequence[object], widths: Sequence[float]
) -> None:
    """Set the height that wrapped text needs, which LibreOffice does not do by itself."""
    line_counts = (
        math.ceil(cell_len(cell) / (0.92 * width))
        for cell, width in zip(cells, widths, strict=True)
        if isinstance(cell, str)
    )
    line_count = max(line_counts, default=1)
    if line_count > 1:
        sheet.set_row(row_index, min(15 * line_count + 3, _MAX_ROW_HEIGHT))


def _expand_intervals(column: Column, cells: list[Cell]) -> list[tuple[str, list[Cell]]]:
    """Return (header, cells) for `column`, and for each bound if any cell has an interval."""
    intervals = [cell[1:] if isinstance(cell, Estimate) else (None, None) for cell in cells]
    if all(interval == (None, None) for interval in intervals):
        return [(column.header, cells)]
    return [
        (column.header, cells),
        (f"{column.header}, low", [low for low, _ in intervals]),
        (f"{column.header}, high", [high for _, high in intervals]),
    ]


def _build_number_format(value: float, column: Column) -> str:
    """Return the Excel format code that displays `value` as `format_number` does."""
    if column.unit == "text":
        return "General"
    text = format_number(value, column.unit, column.threshold)
    if text.startswith(("<", ">")):
        return f'"{text}"'
    decimal_count = count_decimals(value, column.unit, column.threshold)
    digits = f"#,##0.{'0' * decimal_count}".rstrip(".")
    if column.unit == "points":
        return f'+{digits}" pts";-{digits}" pts";{digits}" pts"'
    return f"{digits}%" if column.unit == "percent" else digits
