"""Drops the rows of a table that are not data: blanks, repeated headers, totals and footers."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from evenhand.io.batch import Batch
from evenhand.io.grid import Grid
from evenhand.io.grid_columns import GridColumns
from evenhand.io.headers import ColumnSelection
from evenhand.io.merged_labels import reject_merged_labels
from evenhand.io.person_rows import (
    SURNAME_PATTERN,
    is_below_column_sums,
    is_named_like_total,
    is_pending_person,
    sample_rows,
)
from evenhand.io.row_numbers import MAX_LISTED_COUNT
from evenhand.preprocessing.vocabulary import SUMMARY_CELL_PATTERN
from evenhand.stats.arrays import IntArray

GROUP_KEYWORDS = {"groups", "sex", "race", "ethnicity", "strata", "by"}
LABEL_KEYWORDS = {*GROUP_KEYWORDS, "decision", "stages", "outcome", "furthest_stage"}
_MAX_FOOTER_ROW_COUNT = 50
_BLANK_PATTERN = r"^[\s\-=_–—`]*$"
_LETTER_PATTERN = r"[^\W\d_eE]"  # Not "e", which a number can contain.
_NUMBER_PATTERN = r"^[\s\d.,'%$€£()+\-−]*(?:[eE][+-]?\d+)?$"

# The reasons for dropping a row. Records store all but the first.
_BLANK_ROW = "blank"
_REPEATED_HEADER = "repeated header"
TOTAL_ROW = "total row"
_FOOTER = "footer"
_UNLABELLED_TOTAL = "unlabelled total"  # Stored as TOTAL_ROW.

_PERSON_TESTS = {
    TOTAL_ROW: is_named_like_total,
    _FOOTER: is_pending_person,
    _UNLABELLED_TOTAL: is_below_column_sums,
}

# The helper columns of `DataRowFilter._classify_rows`.
_ROW_INDEX = pl.col("row_index")
_FILLED_COUNT = pl.col("filled_count")
_IS_SHORT = pl.col("is_short")


class DataRowFilter:
    """Selects the requested columns and the data rows of a grid of cells under `header`."""

    def __init__(self, header: Sequence[str], selection: ColumnSelection) -> None:
        self._header = header
        self._columns = GridColumns(header, selection)
        index_by_name = self._columns.index_by_name
        keywords = selection.columns
        self._requested_indices = sorted({index_by_name[name] for name in keywords})
        self._is_count_table = selection.is_count_table
        self._group_columns = [name for name in keywords if keywords[name] in GROUP_KEYWORDS]

    def list_column_indices(self) -> list[int]:
        """List the indices of the columns that a grid must have parsed."""
        return self._columns.list_indices()

    def filter_rows(
        self, grid: Grid, *, is_last: bool, short_row_indices: Sequence[int] = ()
    ) -> tuple[Batch, list[int]]:
        """Return the data rows of `grid`, and the indices of the dropped rows.

        Only a grid that `is_last` in its file can have a footer. `short_row_indices` are the rows
        that had too few cells, which is evidence of a footer. A count table keeps its totals,
        which `count_tables` finds in every kind of source.
        """
        batch = Batch(self._columns.select_columns(grid.columns), notes=list(self._columns.notes))
        dropped_indices = []
        candidate_indices = self._find_candidates(grid, is_last, bool(short_row_indices))
        if len(candidate_indices):
            dropped = self._classify_rows(grid, candidate_indices, is_last, short_row_indices)
            if not self._is_count_table:
                dropped = self._exclude_people(grid, dropped)
            dropped_indices = dropped["row_index"].to_list()
            if dropped_indices:
                batch.frame = batch.frame.filter(~pl.int_range(pl.len()).is_in(dropped_indices))
                _record_dropped_rows(batch, dropped, grid.row_numbers)
        if self._is_count_table:
            batch.row_numbers = pl.Series(np.delete(grid.row_numbers, dropped_indices))
        else:
            for name in self._group_columns:
                reject_merged_labels(batch.frame.get_column(name), is_count_table=False)
        return batch, dropped_indices

    def _exclude_people(self, grid: Grid, dropped: pl.DataFrame) -> pl.DataFrame:
        """Remove from `dropped` the totals and footers that are people's rows."""
        is_ambiguous = pl.col("reason").is_in([_FOOTER, _UNLABELLED_TOTAL]) | (
            pl.col("reason").eq(TOTAL_ROW) & pl.col("has_surname")
        )
        ambiguous = dropped.filter(is_ambiguous).select("row_index", "reason")
        if ambiguous.is_empty():
            return dropped
        other_rows = sample_rows(grid, dropped["row_index"].to_list())
        rows = grid.read_rows(ambiguous["row_index"].to_numpy()).cast(pl.String).iter_rows()
        person_indices = []
        for (index, reason), row in zip(ambiguous.iter_rows(), rows, strict=True):
            cells = [(cell or "").strip() for cell in row]
            is_person = _PERSON_TESTS[reason]
            if is_person(cells, other_rows, self._requested_indices):
                person_indices.append(index)
        dropped = dropped.with_columns(pl.col("reason").replace(_UNLABELLED_TOTAL, TOTAL_ROW))
        return dropped.filter(~_ROW_INDEX.is_in(person_indices))

    def _find_candidates(self, grid: Grid, is_last: bool, has_short_rows: bool) -> IntArray:
        """List the rows that may not be data. This cheap test skips the costly ones for most."""
        indices = self._requested_indices or list(grid.columns)[:1]
        columns = {index: grid.columns[index] for index in indices}
        text_columns = {
            index: column for index, column in columns.items() if column.dtype == pl.String
        }
        row_count = len(grid.row_numbers)
        tail_start = max(row_count - _MAX_FOOTER_ROW_COUNT, 0)
        mask = np.zeros(row_count, dtype=bool)
        for column in columns.values():
            if column.has_nulls():
                mask |= column.is_null().to_numpy()
        # A footer ends a file, so a complete last row rules one out.
        may_have_footer = has_short_rows or len(columns) < 2 or mask[-1:].any()
        mask[tail_start:] |= is_last
        if row_count and any(_is_blank(column[0]) for column in text_columns.values()):
            mask[0] = True  # SQL clients underline the header with dashes.
        for index, column in text_columns.items():  # One ordinary word shows that a row is data.
            if len(row_indices := np.flatnonzero(mask)):
                cells = column.gather(row_indices)
                values = cells.unique()
                words = values.filter(
                    values.str.contains(_LETTER_PATTERN)
                    & ~values.str.contains(SUMMARY_CELL_PATTERN)
                    & (values.str.strip_chars().str.to_lowercase() != self._header[index].lower())
                )
                mask[row_indices] = ~cells.is_in(words.implode()).fill_null(False).to_numpy()
        if is_last and (may_have_footer or mask[-1:].any()):
            mask[tail_start:] = True
        if text_columns:  # One column is enough to find repeated headers and lines of spaces.
            index, column = next(iter(text_columns.items()))
            mask |= ((column == self._header[index]) | (column == " ")).fill_null(False).to_numpy()
        return np.flatnonzero(mask)

    def _classify_rows(
        self,
        grid: Grid,
        candidate_indices: IntArray,
        is_last: bool,
        short_row_indices: Sequence[int],
    ) -> pl.DataFrame:
        """Return the `row_index`, `reason` and `has_surname` of each candidate that is not data."""
        rows = grid.read_rows(candidate_indices)
        cells = [pl.col(name) for name in rows.columns]
        blanks = [pl.col(f"blank {name}") for name in rows.columns]
        is_header = pl.all_horizontal(
            cell.str.to_lowercase() == name.strip().lower()
            for cell, name in zip(cells, self._header, strict=False)
            if name.strip()
        )
        reason = (
            pl.when(_FILLED_COUNT == 0)
            .then(pl.lit(_BLANK_ROW))
            .when(is_header)
            .then(pl.lit(_REPEATED_HEADER))
            .when(self._is_total(cells, blanks))
            .then(pl.lit(TOTAL_ROW))
            .when(self._is_footer(cells, blanks, len(grid.row_numbers)) if is_last else False)
            .then(pl.lit(_FOOTER))
            .when(self._is_unlabelled_last_row(cells, blanks) if is_last else False)
            .then(pl.lit(_UNLABELLED_TOTAL))
        )
        all_cells = pl.exclude("row_index")
        return (
            rows.with_columns(row_index=candidate_indices)
            .lazy()
            .with_columns(
                all_cells.cast(pl.String).fill_null("").str.strip_chars(" \t\r\xa0\ufeff")
            )
            .with_columns(all_cells.str.contains(_BLANK_PATTERN).name.prefix("blank "))
            .with_columns(
                filled_count=pl.sum_horizontal(~is_blank for is_blank in blanks),
                is_short=_ROW_INDEX.is_in(list(short_row_indices)),
            )
            .select(
                _ROW_INDEX,
                reason=reason,
                has_surname=pl.any_horizontal(cell.str.contains(SURNAME_PATTERN) for cell in cells),
            )
            .drop_nulls("reason")
            .collect(engine="in-memory")
        )

    def _is_total(self, cells: list[pl.Expr], blanks: list[pl.Expr]) -> pl.Expr:
        """Whether a row has a blank requested cell, a summary word and otherwise only numbers."""
        if self._is_count_table or not self._requested_indices:
            return pl.lit(False)
        is_incomplete = pl.any_horizontal(blanks[index] for index in self._requested_indices)
        # A department called Total Rewards also occurs on complete rows.
        summaries = [
            cell.str.contains(SUMMARY_CELL_PATTERN) & is_incomplete.all().over(cell)
            for cell in cells
        ]
        has_only_numbers = pl.all_horizontal(
            is_summary | is_blank | cell.str.contains(_NUMBER_PATTERN)
            for is_summary, is_blank, cell in zip(summaries, blanks, cells, strict=True)
        )
        return is_incomplete & pl.any_horizontal(summaries) & has_only_numbers

    def _is_unlabelled_last_row(self, cells: list[pl.Expr], blanks: list[pl.Expr]) -> pl.Expr:
        """Whether a row ends the file with only numbers, as AutoSum leaves it."""
        if self._is_count_table:
            return pl.lit(False)
        return (
            _ROW_INDEX.eq(_ROW_INDEX.filter(_FILLED_COUNT > 0).max())
            & pl.any_horizontal(False, *(blanks[index] for index in self._requested_indices))
            & pl.concat_str(cells).str.contains(_NUMBER_PATTERN)
        )

    def _is_footer(self, cells: list[pl.Expr], blanks: list[pl.Expr], row_count: int) -> pl.Expr:
        """Whether a trailing row is sparse and below a blank row, or is a lone phrase."""
        if len(cells) < 2:
            return pl.lit(False)
        row_index = _ROW_INDEX.cast(pl.Int64)
        indices = self._requested_indices
        is_incomplete = pl.any_horizontal(False, *(blanks[index] for index in indices))
        has_repeated_value = pl.any_horizontal(
            False, *(~blanks[index] & cells[index].is_duplicated() for index in indices)
        )
        is_sparse = (_IS_SHORT | (is_incomplete & (_FILLED_COUNT <= 2))) & ~has_repeated_value
        last_dense_index = row_index.filter(~is_sparse).max()
        separator_index = row_index.filter(
            (_FILLED_COUNT == 0) & (row_index > last_dense_index)
        ).min()
        is_below_separator = (row_index > separator_index).fill_null(False)
        is_phrase = (
            (_FILLED_COUNT == 1)
            & cells[0].str.contains(r"\S\s+\S")
            & (pl.len().over(cells[0]) == 1)
        )
        is_data = ~is_phrase & (_FILLED_COUNT > 0) & ~is_below_separator
        is_trailing = row_index > row_index.filter(is_data).max()
        return is_trailing & (row_index >= row_count - _MAX_FOOTER_ROW_COUNT)


def _is_blank(cell: str | None) -> bool:
    return re.match(_BLANK_PATTERN, cell or "") is not None


def _record_dropped_rows(batch: Batch, dropped: pl.DataFrame, row_numbers: IntArray) -> None:
    for (reason,), rows in dropped.group_by("reason", maintain_order=True):
        if reason != _BLANK_ROW:
            batch.dropped_row_counts[reason] = rows.height
        if reason in (TOTAL_ROW, _FOOTER):
            indices = rows["row_index"].head(MAX_LISTED_COUNT)
            batch.dropped_row_numbers[reason] = row_numbers[indices.to_numpy()].tolist()
