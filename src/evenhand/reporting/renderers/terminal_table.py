"""A table as terminal text. rich's own tables take longer to lay out than the audit to run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from rich.cells import cell_len

from evenhand.reporting.document import Cell, Column, Status, Table
from evenhand.reporting.number_format import format_cell, format_number
from evenhand.reporting.renderers.tables import IntervalBar, compute_interval_bars, truncate_rows
from evenhand.reporting.renderers.terminal_text import TerminalFormatter, wrap_cells

_GUTTER_WIDTH = 2
_GUTTER = " " * _GUTTER_WIDTH
_BAR_WIDTH = 13
_MIN_LABEL_WIDTH = 12  # Labels wrap down to this width before the table is split.


@dataclass
class _TextColumn:
    """A formatted column. Each cell is one line, or a value above its interval."""

    header: str
    cells: list[list[str]]
    styles: list[str]
    can_wrap: bool = False
    is_right_aligned: bool = False
    width: int = 0

    @cached_property
    def content_width(self) -> int:
        texts = chain(self.header.split(), *self.cells)
        return max(map(cell_len, texts), default=0)

    @property
    def min_width(self) -> int:
        return min(self.content_width, _MIN_LABEL_WIDTH) if self.can_wrap else self.content_width


def render_table(table: Table, formatter: TerminalFormatter) -> list[str]:
    """Return the lines of `table`, without its detail columns."""
    rows, note = truncate_rows(table)
    columns = [
        (column, [row[index] for row in rows])
        for index, column in enumerate(table.columns)
        if not column.is_detail
    ]
    if not columns:
        return []
    for is_stacked in (False, True):
        column_groups = [_format_column_group(*item, is_stacked=is_stacked) for item in columns]
        if _fits_width(list(chain.from_iterable(column_groups)), formatter.width):
            break
    lines = formatter.format_paragraph(table.title, "strong")
    for index, part in enumerate(_split_columns(column_groups, formatter.width)):
        if index:
            lines.append("")
        lines += _render_grid(part, formatter)
    return lines + formatter.format_paragraph(note, "faint")


def _fits_width(columns: Sequence[_TextColumn], width: int) -> bool:
    return _compute_free_width(columns, width) >= 0


def _compute_free_width(columns: Sequence[_TextColumn], width: int) -> int:
    return width + _GUTTER_WIDTH - sum(column.min_width + _GUTTER_WIDTH for column in columns)


def _split_columns(column_groups: list[list[_TextColumn]], width: int) -> list[list[_TextColumn]]:
    """Split the columns into parts that fit `width`, each of which repeats the first column."""
    label_columns, *value_groups = column_groups
    parts = [label_columns.copy()]
    for column_group in value_groups:
        has_values = len(parts[-1]) > len(label_columns)
        if has_values and not _fits_width(parts[-1] + column_group, width):
            parts.append(label_columns.copy())
        parts[-1] += column_group
    return parts


def _assign_widths(columns: Sequence[_TextColumn], width: int) -> None:
    """Spend the free width on unwrapping cells, then headers, with the smallest need first."""
    free_width = max(_compute_free_width(columns, width), 0)
    for column in columns:
        column.width = column.min_width
    for column in sorted(columns, key=lambda column: column.content_width - column.width):
        extra_width = min(column.content_width - column.width, free_width)
        column.width += extra_width
        free_width -= extra_width
    for column in sorted(columns, key=lambda column: cell_len(column.header) - column.width):
        extra_width = cell_len(column.header) - column.width
        if 0 < extra_width <= free_width:
            column.width += extra_width
            free_width -= extra_width


def _render_grid(columns: Sequence[_TextColumn], formatter: TerminalFormatter) -> Iterator[str]:
    _assign_widths(columns, formatter.width)
    headers = [wrap_cells(column.header, column.width) for column in columns]
    header_height = max(map(len, headers))
    headers = [[""] * (header_height - len(header)) + header for header in headers]
    yield from _render_row(columns, headers, ["faint"] * len(columns), formatter)
    yield formatter.apply_style(_GUTTER.join("─" * column.width for column in columns), "faint")
    for row_index in range(len(columns[0].cells)):
        cells = [_wrap_cell(column, row_index) for column in columns]
        styles = [column.styles[row_index] for column in columns]
        yield from _render_row(columns, cells, styles, formatter)


def _wrap_cell(column: _TextColumn, row_index: int) -> list[str]:
    """Wrap a cell with a hanging indent, or its later lines would look like other rows."""
    if not column.can_wrap:
        return column.cells[row_index]
    (text,) = column.cells[row_index]
    first_line, *other_lines = wrap_cells(text, column.width)
    if not other_lines:
        return [first_line]
    remainder = text.removeprefix(first_line).strip()
    return [first_line, *(f" {line}" for line in wrap_cells(remainder, column.width - 1))]


def _render_row(
    columns: Sequence[_TextColumn],
    cells: list[list[str]],
    styles: list[str],
    formatter: TerminalFormatter,
) -> Iterator[str]:
    for line_index in range(max(map(len, cells))):
        fields = []
        for column, cell, style in zip(columns, cells, styles, strict=True):
            text = cell[line_index] if line_index < len(cell) else ""
            padding = " " * (column.width - cell_len(text))
            styled = formatter.apply_style(text, style)
            fields.append(padding + styled if column.is_right_aligned else styled + padding)
        yield _GUTTER.join(fields)


def _format_column_group(
    column: Column, cells: Sequence[Cell], *, is_stacked: bool
) -> list[_TextColumn]:
    """Return a column's text, followed by its interval bars if it has any.

    `is_stacked` puts each interval below its value.
    """
    texts = [format_cell(cell, column) for cell in cells]
    styles: list[str] = [cell.tone if isinstance(cell, Status) else "" for cell in cells]
    if column.unit == "text":
        return [_TextColumn(column.header, [[text] for text, _ in texts], styles, can_wrap=True)]
    if is_stacked:
        lines = [[text, f"({interval})"] if interval else [text] for text, interval in texts]
    else:
        suffixes = [f" ({interval})" if interval else "" for _, interval in texts]
        suffix_width = max(map(len, suffixes), default=0)
        lines = [
            [text + suffix.ljust(suffix_width)]
            for (text, _), suffix in zip(texts, suffixes, strict=True)
        ]
    text_column = _TextColumn(column.header, lines, styles, is_right_aligned=True)
    if column.threshold is None or not any(bars := compute_interval_bars(cells, column.threshold)):
        return [text_column]
    threshold_index = _get_cell_index(next(filter(None, bars)).threshold)
    header = f"{format_number(column.threshold, column.unit)} │".rjust(threshold_index + 1)
    bar_lines = [[_render_bar(bar) if bar else ""] for bar in bars]
    return [text_column, _TextColumn(header, bar_lines, [""] * len(cells))]


def _get_cell_index(position: float) -> int:
    return min(int(position * _BAR_WIDTH), _BAR_WIDTH - 1)


def _render_bar(bar: IntervalBar) -> str:
    threshold_index = _get_cell_index(bar.threshold)

    def get_index(position: float) -> int:
        # Only the threshold itself gets its cell, so that a near miss shows which side it is on.
        index = _get_cell_index(position)
        if index == threshold_index and abs(position - bar.threshold) > 1e-12:
            index += 1 if position > bar.threshold else -1
        return min(max(index, 0), _BAR_WIDTH - 1)

    low_index = get_index(bar.low)
    high_index = get_index(bar.high)
    characters = ["─" if low_index <= index <= high_index else " " for index in range(_BAR_WIDTH)]
    characters[threshold_index] = "┼" if low_index < threshold_index < high_index else "│"
    if bar.value is not None:
        characters[get_index(bar.value)] = "●"
    return "".join(characters)
