"""Totals in a count table that a word such as Total or All marks in an unused column."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
import polars.selectors as cs

from evenhand.exceptions import InputError, quote_value
from evenhand.io.batch import FILE_NAME_COLUMN
from evenhand.preprocessing.vocabulary import (
    AMBIGUOUS_TOTAL_CELL_PATTERN,
    COUNT_TOTAL_CELL_PATTERN,
    SUMMARY_CELL_PATTERN,
    has_total_word,
    is_total_label,
)
from evenhand.stats.arrays import BoolArray, FloatArray

_MAX_ROUNDING_ERROR = 0.03
_MAX_SUPPRESSION_ERROR = 0.1  # A published table may leave out small cells, or their totals.
_MAX_PYTHON_SEARCH_COUNT = 1_000


def find_marked_totals(
    cells: pl.DataFrame, name: str, labels: Collection[str], sizes: FloatArray, mask: BoolArray
) -> BoolArray:
    """Mask the rows within `mask` that say Total in the column `name`, and have parts.

    A total whose parts are absent is the only record of those people.
    """
    has_blank_label = np.any([cells[label].is_null().to_numpy() for label in labels], axis=0)
    marked_mask = match_cells(cells[name], COUNT_TOTAL_CELL_PATTERN)
    summary_mask = match_cells(cells[name], SUMMARY_CELL_PATTERN)
    # A department called Total Rewards is small, or occurs on rows that have every label.
    ordinary_values = cells[name].filter(summary_mask & ~has_blank_label)
    summary_mask &= sizes >= np.median(sizes)
    marked_mask |= summary_mask & ~_match_values(cells[name], ordinary_values)
    marked_mask &= mask
    part_mask = mask & ~marked_mask
    if not (marked_mask.any() and part_mask.any()):
        return np.zeros_like(mask)
    keys = [cells[label] for label in labels] or [pl.repeat(0, cells.height, eager=True)]
    file_keys = [*keys, *cells.select(cs.by_name(FILE_NAME_COLUMN, require_all=False))]
    excess = sizes * (marked_mask.astype(int) - part_mask)
    has_parts = sum_by_keys(part_mask, file_keys) > 0
    total_mask: BoolArray = marked_mask & (
        has_blank_label | has_parts | (sum_by_keys(excess, keys) == 0)
    )
    complete_mask = total_mask & ~has_blank_label
    part_sizes = sizes * part_mask
    if _compute_sum_error(sizes * complete_mask, part_sizes, keys) == 0:
        return total_mask
    other_columns = cells.drop(name, *labels)
    sum_mask, partless_mask = _match_parts(other_columns, keys, sizes * complete_mask, part_sizes)
    ambiguous_mask = complete_mask & ~partless_mask & ~_match_plain_totals(cells, name, marked_mask)
    error = _compute_sum_error(sizes * ambiguous_mask, part_sizes, keys)
    if error <= _MAX_ROUNDING_ERROR:
        return total_mask & ~partless_mask
    ambiguous_mask &= sum_by_keys(np.where(sum_mask, sizes, -sizes), [cells[name]]) <= 0
    categories = cells[name].filter(ambiguous_mask).unique()
    is_large = sizes[ambiguous_mask].sum() > (1 - _MAX_SUPPRESSION_ERROR) * part_sizes.sum()
    if is_large or any(map(has_total_word, categories)):
        raise _build_ambiguity_error(name, ambiguous_mask)
    return total_mask & ~partless_mask & ~_match_values(cells[name], categories)


def reject_approximate_totals(
    cells: pl.DataFrame, name: str, labels: Collection[str], sizes: FloatArray
) -> None:
    """Reject a label such as "All departments" whose counts are near the sums of the others."""
    mask = match_cells(cells[name], AMBIGUOUS_TOTAL_CELL_PATTERN)
    mask &= ~_match_values(cells[name], ["na", "n/a"])
    if not (sizes[mask].any() and labels and cells[name].filter(~mask).n_unique() > 1):
        return
    keys = [cells[label] for label in labels]
    if _compute_sum_error(sizes * mask, sizes * ~mask, keys) <= _MAX_ROUNDING_ERROR:
        raise _build_ambiguity_error(name, mask)


def _build_ambiguity_error(name: str, mask: BoolArray) -> InputError:
    return InputError(
        f"Column {quote_value(name)} says Total, All or the like in {mask.sum():,} of the rows, "
        "but their counts are not exact sums of the others.",
        hint="If they are subtotals, remove those rows. If not, remove that column.",
        field="data",
    )


def _match_plain_totals(cells: pl.DataFrame, name: str, mask: BoolArray) -> BoolArray:
    """Mask "Total" and "Boston Total", which unlike "All" and "Dim Sum" cannot be categories."""
    texts = {text for column in cells.select(cs.string()) for text in column.unique()}
    values = cells[name].filter(mask).unique()
    is_plain = [
        is_total_label(value.strip("*-()[] "), texts, is_count_table=False) for value in values
    ]
    return _match_values(cells[name], values.filter(is_plain))


def _compute_sum_error(
    total_sizes: FloatArray, part_sizes: FloatArray, keys: Sequence[pl.Series]
) -> float:
    """Return by what share of their people the totals differ from whole levels of subtotals."""
    mask = total_sizes > 0
    if not mask.any():
        return 0.0
    ratios = sum_by_keys(part_sizes, keys)[mask] / sum_by_keys(total_sizes, keys)[mask]
    mean_ratio = np.average(ratios, weights=total_sizes[mask])
    level_count = max(round(1 / mean_ratio), 1) if mean_ratio else 1
    errors = np.abs(1 - level_count * ratios).round(9)
    return float(np.average(errors, weights=total_sizes[mask]))


def _match_parts(
    columns: pl.DataFrame,
    keys: Sequence[pl.Series],
    total_sizes: FloatArray,
    part_sizes: FloatArray,
) -> tuple[BoolArray, BoolArray]:
    """Mask the totals that sum their parts within one of `columns`, and those that have none.

    A total has none if the others account for every part, as when one year has no breakdown.
    """
    sum_mask = np.zeros(len(total_sizes), dtype=bool)
    partless_mask = sum_mask.copy()
    for column in columns:
        part_sums = sum_by_keys(part_sizes, [*keys, column])
        is_equal = sum_by_keys(total_sizes, [*keys, column]) == part_sums
        has_several_parts = sum_by_keys(part_sizes > 0, [*keys, column]) > 1
        sum_mask |= is_equal & has_several_parts & (total_sizes > 0)
        if is_equal[part_sizes > 0].all():
            is_summed = column.is_null().to_numpy() | match_cells(column, COUNT_TOTAL_CELL_PATTERN)
            partless_mask |= (total_sizes > 0) & (part_sums == 0) & ~is_summed
    return sum_mask, partless_mask


def sum_by_keys(values: np.ndarray, keys: Sequence[pl.Series]) -> np.ndarray:
    """Return for each row the sum of `values` over the rows that have its `keys`."""
    frame = pl.DataFrame({f"key{index}": key for index, key in enumerate(keys)})
    query = frame.with_columns(value=values).select(pl.col("value").sum().over(frame.columns))
    return query.to_series().to_numpy()


def list_matches(values: pl.Series, *patterns: str) -> list[str]:
    """List the `values` that match any of `patterns`."""
    if len(values) > _MAX_PYTHON_SEARCH_COUNT:
        return [
            text for pattern in patterns for text in values.filter(values.str.contains(pattern))
        ]
    # Polars would compile the pattern for each call, which costs more than a short table's audit.
    texts = [text for text in values.to_list() if text is not None]
    return [text for pattern in patterns for text in filter(re.compile(pattern).search, texts)]


def match_cells(column: pl.Series, pattern: str) -> BoolArray:
    """Mask the cells of `column` that are text and match `pattern`."""
    matches = list_matches(column.unique(), pattern) if column.dtype == pl.String else []
    return _match_values(column, matches)


def _match_values(column: pl.Series, values: pl.Series | list[str]) -> BoolArray:
    if not len(values):
        return np.zeros(len(column), dtype=bool)
    return column.is_in(pl.Series(values).implode()).fill_null(False).to_numpy(writable=True)
