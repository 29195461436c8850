"""Reads Excel and OpenDocument workbooks."""

import logging
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from evenhand.exceptions import InputError, Parameter, format_values, quote_value, suggest_match
from evenhand.io import limits
from evenhand.io.archives import build_document_error
from evenhand.io.batch import Batch
from evenhand.io.dtypes import cast_whole_floats
from evenhand.io.grid import build_grid
from evenhand.io.headers import ColumnSelection, count_nonblank_rows
from evenhand.io.non_data_rows import LABEL_KEYWORDS, DataRowFilter
from evenhand.io.readers.workbook_errors import replace_new_errors
from evenhand.io.readers.workbook_size import validate_workbook_size
from evenhand.io.sheet_cache import get_or_parse_sheet
from evenhand.preprocessing.vocabulary import fold_text

_DOCUMENT_KIND_BY_STREAM = {
    "WordDocument": "a Word document",
    "EncryptedPackage": "a document with a password",
}

# Without a handler, fastexcel prints a warning for every empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class WorkbookReader:
    """Reads the sheets of a workbook that is within the size limits."""

    def __init__(self, path: Path) -> None:
        validate_workbook_size(path)
        self._path = path
        # Given bytes, fastexcel detects the format by content, so a wrong extension is harmless.
        self._content = path.read_bytes()
        try:
            self._reader = fastexcel.read_excel(self._content)
        except fastexcel.CalamineError:
            for stream_name, kind in _DOCUMENT_KIND_BY_STREAM.items():
                if stream_name.encode("utf-16-le") in self._content:
                    raise build_document_error(kind) from None
            raise
        self.sheet_names: list[str] = self._reader.sheet_names

    def select_sheet(
        self, sheet: str | None, selection: ColumnSelection
    ) -> tuple[str, pl.DataFrame]:
        """Return a sheet's name and its cells as text.

        `sheet` defaults to the one with the most requested columns, then the most cells.
        """
        names = self.sheet_names if sheet is None else [self._match_sheet_name(sheet)]
        complete_names = []
        best_sheet = None
        best_rank = (-1, 0)
        for name in names:
            cells = self._load_sheet(name, skip_rows=0, dtypes="string")
            if not cells.height:
                continue
            match_count = max(map(selection.count_matches, get_head_rows(cells)))
            if selection.columns and match_count == len(selection.columns):
                complete_names.append(name)
            rank = (match_count, cells.height * cells.width)
            if rank > best_rank:
                best_rank = rank
                best_sheet = (name, cells)
        if best_sheet is None:
            raise InputError("The workbook is empty." if sheet is None else "The sheet is empty.")
        if len(complete_names) > 1:
            raise InputError(
                f"Several sheets have these columns: {format_values(complete_names)}.",
                hint=t"Choose one with {Parameter('sheet')}.",
            )
        return best_sheet

    def read_sheet(
        self, sheet: str, cells: pl.DataFrame, selection: ColumnSelection, *, as_text: bool = False
    ) -> tuple[Batch, int]:
        """Return the data rows of `sheet`, and the number of title rows above its header."""
        head_rows = get_head_rows(cells)
        if selection.header and len(selection.header) != cells.width:
            raise InputError(
                t"{Parameter('header')} has {len(selection.header)} names, but the sheet has "
                t"{cells.width} columns."
            )
        header_index = -1 if selection.header else selection.find_header_index(head_rows)
        row_filter = DataRowFilter(selection.header or head_rows[header_index], selection)
        has_only_labels = LABEL_KEYWORDS.issuperset(selection.columns.values())
        if as_text or (has_only_labels and not selection.include_all_columns):
            grid = cells.slice(header_index + 1)
        else:  # Read again with types, since numbers as text are rounded to nine decimals.
            grid = self._load_sheet(sheet, skip_rows=header_index + 1, schema_sample_rows=None)
        row_numbers = np.arange(grid.height) + header_index + 2
        batch, _ = row_filter.filter_rows(build_grid(grid, row_numbers), is_last=True)
        batch.frame = pl.DataFrame(
            {column.name: cast_whole_floats(column) for column in batch.frame}
        )
        return batch, count_nonblank_rows(head_rows[: max(header_index, 0)])

    def _match_sheet_name(self, sheet: str) -> str:
        if sheet in self.sheet_names:
            return sheet
        for name in self.sheet_names:
            if fold_text(name) == fold_text(sheet):
                return name
        raise InputError(
            f"There is no sheet {quote_value(sheet)}.{suggest_match(str(sheet), self.sheet_names)} "
            f"The sheets are {format_values(self.sheet_names)}.",
            field="sheet",
        )

    def _load_sheet(self, sheet: str, **options: Any) -> pl.DataFrame:
        key = (self._path.resolve(), sheet, *options.items())
        return get_or_parse_sheet(key, lambda: self._parse_sheet(sheet, **options))

    def _parse_sheet(self, sheet: str, **options: Any) -> pl.DataFrame:
        try:
            loaded = self._reader.load_sheet(sheet, header_row=None, **options)
        except fastexcel.CalamineError:
            self._reader = fastexcel.read_excel(replace_new_errors(self._content))
            loaded = self._reader.load_sheet(sheet, header_row=None, **options)
        cells: pl.DataFrame = loaded.to_polars()
        return cells


def get_head_rows(cells: pl.DataFrame) -> list[list[str]]:
    """Return the rows of `cells` that may be the header."""
    head = cells.head(limits.MAX_ROWS_ABOVE_HEADER + 1)
    return [[cell or "" for cell in row] for row in head.rows()]
