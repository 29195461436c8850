"""The first rows of a file, read without any column names from the user."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from evenhand.config.groups import ReadSettings
from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, quote_value
from evenhand.io import limits
from evenhand.io.engine_errors import translate_engine_errors
from evenhand.io.formats import detect_format
from evenhand.io.headers import ColumnSelection
from evenhand.io.opening import open_source
from evenhand.io.readers.delimited import DelimitedReader, read_head
from evenhand.io.readers.json_array import is_json_array
from evenhand.io.readers.jsonl import is_json
from evenhand.io.readers.text import TextFile
lazy from evenhand.io.readers.workbooks import WorkbookReader, get_head_rows

NO_HEADER_INDEX = -1
"""The `header_index` of a file whose first row is data."""

_BLOCK_BYTES = 1 << 20  # Only the first block is shown, but the reader parses ahead.


@dataclass(frozen=True)
class Preview:
    """The columns under a file's header, and its first rows as text."""

    sheets: list[str]  # Empty unless the file is a workbook.
    sheet: str | None  # The sheet that `sample` comes from.
    columns: list[str]
    sample: pl.DataFrame
    # The rows that may be the header. Empty if the format stores its column names.
    head_rows: list[list[str]] = field(default_factory=list)
    header_index: int | None = None


def preview_file(
    path: PathLike,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header_index: int | None = None,
    max_rows: int = 1_000,
) -> Preview:
    """Read up to `max_rows` rows of `path`.

    `sheet` defaults to the one with the most cells, and `header_index` to the most probable row.
    """
    path = Path(path)
    with translate_engine_errors(quote_value(path.name), include_file_errors=True):
        if detect_format(path) == "workbook":
            preview = _preview_workbook(path, sheet, header_index, max_rows)
        elif file := _open_delimited_file(path, encoding):
            preview = _preview_delimited_file(file, header_index, max_rows)
        else:
            preview = _preview_named_columns(path, encoding, max_rows)
    if preview.sample.is_empty():
        raise InputError(f"There are no rows in {quote_value(path.name, 200)}.")
    return preview


def read_delimited_head(path: Path, encoding: str | None = None) -> list[list[str]]:
    """Return the rows of `path` that may be the header, or none unless it is delimited text."""
    with translate_engine_errors(quote_value(path.name), include_file_errors=True):
        file = _open_delimited_file(path, encoding)
        return _read_head_rows(file) if file else []


def _read_head_rows(file: TextFile) -> list[list[str]]:
    _, rows, _ = read_head(file, ColumnSelection({}))
    return rows[: limits.MAX_ROWS_ABOVE_HEADER + 1]


def _open_delimited_file(path: Path, encoding: str | None) -> TextFile | None:
    if detect_format(path) != "text":
        return None
    file = TextFile(path, encoding, _BLOCK_BYTES)
    is_markup = file.head.lstrip().startswith("<")
    return None if is_markup or is_json_array(file) or is_json(file) else file


def _select_header(rows: list[list[str]], index: int | None) -> tuple[ColumnSelection, int]:
    if index is None:
        index = ColumnSelection({}).find_header_index(rows)
    column_count = max(map(len, rows)) if index == NO_HEADER_INDEX else 0
    names = [f"column {number}" for number in range(1, column_count + 1)]
    selection = ColumnSelection({}, True, header=names, header_index=max(index, 0))
    return selection, index


def _preview_delimited_file(file: TextFile, header_index: int | None, max_rows: int) -> Preview:
    head_rows = _read_head_rows(file)
    selection, header_index = _select_header(head_rows, header_index)
    sample = next(DelimitedReader(file, selection).read_batches()).frame.head(max_rows)
    return Preview([], None, sample.columns, sample, head_rows, header_index)


def _preview_named_columns(path: Path, encoding: str | None, max_rows: int) -> Preview:
    settings = ReadSettings(encoding=encoding)
    with open_source(path, {}, settings, include_all_columns=True, first_batch_only=True) as source:
        head = source.collect(source.frame.head(max_rows))
    name_by_alias = {alias: name for name, alias in source.column_aliases.items()}
    sample = pl.DataFrame(
        {
            name_by_alias.get(column.name, column.name): column.cast(pl.String)
            for column in head
            if not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration))
        }
    )
    return Preview([], None, sample.columns, sample)


def _preview_workbook(
    path: Path, sheet: str | None, header_index: int | None, max_rows: int
) -> Preview:
    workbook = WorkbookReader(path)
    sheet, cells = workbook.select_sheet(sheet, ColumnSelection({}))
    head_rows = get_head_rows(cells)
    selection, header_index = _select_header(head_rows, header_index)
    batch, _ = workbook.read_sheet(sheet, cells, selection, as_text=True)
    sample = batch.frame.head(max_rows)
    return Preview(workbook.sheet_names, sheet, sample.columns, sample, head_rows, header_index)
