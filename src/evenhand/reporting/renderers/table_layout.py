"""Column widths and the splitting of wide tables, for the HTML and Typst templates."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from evenhand.reporting.document import Cell, Column, Status, Table
from evenhand.reporting.number_format import format_cell, format_number
from evenhand.reporting.renderers.tables import compute_interval_bars
from evenhand.reporting.text_metrics import estimate_text_width

type TemplateData = dict[str, Any]

# In CSS pixels, on a page as wide as the charts.
_PAGE_WIDTH = 720
_FONT_SIZE = 12.5
_INTERVAL_FONT_SIZE = _FONT_SIZE * 0.88
_CELL_PADDING = 14
_BAR_WIDTH = 100
_LABEL_WIDTH = 110
_MAX_INLINE_INTERVAL_WIDTH = 68
_INLINE_INTERVAL_EXTRA_WIDTH = 0.75 * _MAX_INLINE_INTERVAL_WIDTH  # The column has the rest.
_BOLD_WIDTH_FACTOR = 1.1
_MIN_BREAKABLE_WORD_LENGTH = 18  # As in report.typ.


class _MeasuredColumn(NamedTuple):
    attributes: TemplateData
    cells: list[TemplateData]
    min_width: float
    max_width: float


def lay_out_table(table: Table, rows: Sequence[Sequence[Cell]]) -> list[TemplateData]:
    """Return `rows` of `table` as one or more parts, each of which fits the page."""
    flags = [any(isinstance(cell, Status) and cell.tone == "bad" for cell in row) for row in rows]
    return [_build_part(columns) | {"flags": flags} for columns in _split_columns(table, rows)]


def _split_columns(table: Table, rows: Sequence[Sequence[Cell]]) -> list[list[_MeasuredColumn]]:
    """Split a table that is too wide. Detail columns and any overflow go in later parts."""
    column_groups = [
        _measure_column_group(column, [row[index] for row in rows])
        for index, column in enumerate(table.columns)
    ]
    all_columns = list(chain.from_iterable(column_groups))
    if _fits_page(all_columns):
        return [all_columns]
    label_count = _count_label_columns(table)
    label_columns = list(chain.from_iterable(column_groups[:label_count]))
    value_columns = list(zip(table.columns, column_groups, strict=True))[label_count:]
    parts: list[list[_MeasuredColumn]] = []
    for is_detail in (False, True):
        part: list[_MeasuredColumn] = []
        for column, column_group in value_columns:
            if column.is_detail != is_detail:
                continue
            if not part or not _fits_page(part + column_group):
                part = label_columns.copy()
                parts.append(part)
            part += column_group
    return parts or [label_columns]


def _fits_page(columns: Sequence[_MeasuredColumn]) -> bool:
    return sum(column.min_width for column in columns) <= _PAGE_WIDTH


def _count_label_columns(table: Table) -> int:
    """Return how many leading columns identify a row, and so are repeated in every part."""
    for index, column in enumerate(table.columns[:3]):
        if column.unit != "text":
            return max(index, 1)
    return 1


def _measure_column_group(column: Column, cells: Sequence[Cell]) -> list[_MeasuredColumn]:
    """Return a column's text, followed by its interval bars if it has any."""
    text_column = _measure_text_column(column, cells)
    if column.threshold is None or not any(bars := compute_interval_bars(cells, column.threshold)):
        return [text_column]
    attributes = {
        "header": f"Against {format_number(column.threshold, column.unit)}",
        "kind": "bar",
        "length": "short",
        "is_inline": False,
        "is_detail": column.is_detail,
    }
    bar_cells = [{"bar": bar and bar._asdict()} for bar in bars]
    width = _BAR_WIDTH + _CELL_PADDING
    return [text_column, _MeasuredColumn(attributes, bar_cells, width, width)]


def _measure_text_column(column: Column, cells: Sequence[Cell]) -> _MeasuredColumn:
    formatted_cells = []
    words = set(column.header.split())
    text_width = 0.0
    interval_width = 0.0
    for cell in cells:
        text, interval = format_cell(cell, column)
        tone = cell.tone if isinstance(cell, Status) else None
        formatted_cells.append({"text": text, "interval": interval, "tone": tone})
        words.update(text.split())
        text_width = max(text_width, estimate_text_width(text, _FONT_SIZE))
        interval_width = max(interval_width, estimate_text_width(interval, _INTERVAL_FONT_SIZE))
    content_width = max(text_width, interval_width)
    if any(isinstance(cell, Status) for cell in cells):
        content_width *= _BOLD_WIDTH_FACTOR

    is_text = column.unit == "text"
    unbreakable_words = (word for word in words if len(word) < _MIN_BREAKABLE_WORD_LENGTH)
    word_width = max(
        (estimate_text_width(word, _FONT_SIZE) for word in unbreakable_words), default=0
    )
    header_width = estimate_text_width(column.header, _FONT_SIZE)
    min_width = max(word_width, min(content_width, _LABEL_WIDTH) if is_text else content_width)
    max_width = max(min_width, content_width, min(header_width, _LABEL_WIDTH))
    attributes = {
        "header": column.header,
        "kind": "text" if is_text else "number",
        "length": _classify_length(content_width),
        "is_inline": 0 < interval_width <= _MAX_INLINE_INTERVAL_WIDTH,
        "is_detail": column.is_detail,
    }
    return _MeasuredColumn(
        attributes, formatted_cells, min_width + _CELL_PADDING, max_width + _CELL_PADDING
    )


def _classify_length(content_width: float) -> str:
    """Return the CSS class that sets a column's minimum width."""
    if content_width < _LABEL_WIDTH:
        return "short"
    return "prose" if content_width > 4 * _LABEL_WIDTH else "label"


def _build_part(columns: Sequence[_MeasuredColumn]) -> TemplateData:
    """Give the free width first to columns that would wrap, then to inline intervals."""
    free_width = max(_PAGE_WIDTH - sum(column.min_width for column in columns), 0)
    unwrap_width = sum(column.max_width - column.min_width for column in columns)
    unwrap_fraction = min(free_width / unwrap_width, 1) if unwrap_width else 0
    inline_count = sum(column.attributes["is_inline"] for column in columns)
    can_inline = free_width - unwrap_width >= _INLINE_INTERVAL_EXTRA_WIDTH * inline_count
    column_attributes = []
    for column in columns:
        is_inline = can_inline and column.attributes["is_inline"]
        width = column.min_width + unwrap_fraction * (column.max_width - column.min_width)
        if is_inline:
            width += _INLINE_INTERVAL_EXTRA_WIDTH
        column_attributes.append(column.attributes | {"is_inline": is_inline, "width": width})
    rows = list(zip(*(column.cells for column in columns), strict=True))
    return {"columns": column_attributes, "rows": rows}
