"""Recognises a person's row among those that look like a total or a footer."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from evenhand.io.grid import Grid
from evenhand.stats.arrays import FloatArray

SURNAME_PATTERN = r"(?i)\b(?:sum|mean)\b"  # The summary words that are also surnames.

_SAMPLE_ROW_COUNT = 2_000
_MIN_SUM_TO_MAX_RATIO = 1.5


def sample_rows(grid: Grid, excluded_indices: Sequence[int]) -> pl.DataFrame:
    """Return an even sample of the rows outside `excluded_indices`, as text."""
    indices = np.delete(np.arange(len(grid.row_numbers)), excluded_indices)
    return grid.read_rows(indices[:: len(indices) // _SAMPLE_ROW_COUNT + 1]).cast(pl.String)


def is_named_like_total(
    cells: Sequence[str], other_rows: pl.DataFrame, requested_indices: Sequence[int]
) -> bool:
    """Whether a row that says Sum or Mean is a person of that name."""
    words = set(re.findall(SURNAME_PATTERN, " ".join(cells).lower()))
    if any(
        cells[index] and cells[index] in other_rows.to_series(index) for index in requested_indices
    ):
        return True
    # A real sum is well above the values that it adds up.
    return words == {"sum"} and not any(
        (_get_max_magnitude(pl.Series([cell])) > _MIN_SUM_TO_MAX_RATIO * _get_max_magnitude(column))
        for cell, column in zip(cells, other_rows, strict=True)
    )


def is_below_column_sums(
    cells: Sequence[str], other_rows: pl.DataFrame, requested_indices: Sequence[int]
) -> bool:
    """Whether a row of numbers is a person's, since no requested one is its column's sum."""
    for index in requested_indices:
        magnitudes = _get_magnitudes(other_rows.to_series(index))
        is_summable = magnitudes.sum() > _MIN_SUM_TO_MAX_RATIO * magnitudes.max(initial=0)
        if is_summable and _get_max_magnitude(pl.Series([cells[index]])) >= magnitudes.sum():
            return False
    return True


def is_pending_person(
    cells: Sequence[str], other_rows: pl.DataFrame, requested_indices: Sequence[int]
) -> bool:
    """Whether a row with no group or decision has only cells shaped like those above them."""
    if not requested_indices or any(cells[index] for index in requested_indices):
        return False
    return all(
        _get_shapes(pl.Series([cell])).item() in _get_shapes(column)
        for cell, column in zip(cells, other_rows, strict=True)
        if cell
    )


def _get_max_magnitude(text: pl.Series) -> float:
    return float(_get_magnitudes(text).max(initial=0))


def _get_magnitudes(text: pl.Series) -> FloatArray:
    """Return the integer part of each value, whatever its separators and units, or 0."""
    digits = text.str.replace_all(r"[.,](?:\d\d?|\d{4,})\D*$|\D", "")
    return digits.cast(pl.Float64, strict=False).fill_null(0).to_numpy()


def _get_shapes(text: pl.Series) -> pl.Series:
    """Reduce "Jane Doe 12" to "A A 9", and any email address to "@"."""
    return (
        text.str.strip_chars()
        .str.replace(r"^\S+@\S+$", "@")
        .str.replace_all(r"\p{Ll}[\p{L}'’-]*", "a")
        .str.replace_all(r"[\p{Lu}\p{Lo}][\p{L}'’-]*", "A")
        .str.replace_all(r"A(?:\.?(?: a)? A)+", "A A")
        .str.replace_all(r"\d+", "9")
    )
