"""Subtotals in a count table that only their arithmetic tells apart from a category.

SQL's ROLLUP, CUBE and GROUPING SETS leave null the columns that a row sums over, and a category
can be null too. So a level of subtotals counts only if it adds up to every person exactly once.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.exceptions import InputError, format_values
from evenhand.stats.arrays import BoolArray, FloatArray

_MIN_MEAN_SIZE_RATIO = 1.05  # With one part to each total, the rows are two equal categories.
_MAX_LEVEL_COUNT = 256  # As in a CUBE of eight columns.
_MIN_EVIDENT_MATCH_COUNT = 3
_MIN_EVIDENT_SIZE = 10
_NUMBER_PATTERN = r"^[\d\s.,%+-]*$"


class _Level(NamedTuple):
    """The rows that sum over `columns`, one for each value of `keys`."""

    columns: list[str]
    keys: list[int]  # Per row.
    candidate_mask: BoolArray


def find_implicit_subtotals(
    dimensions: pl.DataFrame, label_columns: Collection[str], counts: FloatArray
) -> BoolArray:
    """Mask the rows that sum others. Raises InputError if most of a level's rows do, but not all.

    Args:
        dimensions: Every column but the counts, null where a cell may mean "all".
        label_columns: Those of `dimensions` that the analysis uses.
        counts: A column for each count.
    """
    sizes = counts.sum(axis=1)
    levels = _list_levels(dimensions, label_columns, sizes)
    while levels:
        level_indices, part_counts = _match_subtotals(levels, counts)
        person_count = sizes[level_indices < 0].sum()
        gaps = [person_count - sizes[level_indices == index].sum() for index in range(len(levels))]
        if not any(gaps):
            return level_indices >= 0
        worst_index = int(np.argmax(gaps))
        level = levels.pop(worst_index)
        evident_mask = (
            (level_indices == worst_index) & (part_counts > 1) & (sizes >= _MIN_EVIDENT_SIZE)
        )
        # A used column's "Both" may be rounded, so `find_total_codes` judges it later.
        is_unused = set(level.columns).isdisjoint(label_columns)
        if is_unused and evident_mask.sum() >= _MIN_EVIDENT_MATCH_COUNT:
            raise InputError(
                f"{evident_mask.sum():,} rows that are blank in {format_values(level.columns)} "
                "are sums of other rows, but the subtotals do not add up for every group.",
                hint="Remove the subtotals, or write Total in their blank cells.",
                field="data",
            )
    return np.zeros(len(counts), dtype=bool)


def _list_levels(
    dimensions: pl.DataFrame, label_columns: Collection[str], sizes: FloatArray
) -> list[_Level]:
    """List each combination of null columns whose rows are large enough to be subtotals."""
    nullable = [column for column in dimensions if 0 < column.null_count() < len(column)]
    if not nullable:
        return []
    nulls = pl.DataFrame([column.is_null() for column in nullable])
    pattern_indices = _encode_rows(nulls).to_numpy()
    _, first_indices, pattern_indices, row_counts = np.unique(
        pattern_indices, return_index=True, return_inverse=True, return_counts=True
    )
    patterns = nulls[first_indices].to_numpy()
    pattern_sizes = np.bincount(pattern_indices, sizes)
    levels = []
    for index in np.argsort(-pattern_sizes)[:_MAX_LEVEL_COUNT]:
        pattern = patterns[index]
        upper_mask = (patterns >= pattern).all(axis=1)
        lower_mask = (patterns <= pattern).all(axis=1) & ~upper_mask
        if not lower_mask.any():
            continue
        lower_mean = pattern_sizes[lower_mask].sum() / row_counts[lower_mask].sum()
        is_exact = pattern_sizes[index] == pattern_sizes[lower_mask].sum()
        has_fewer_rows = row_counts[index] < row_counts[lower_mask].sum()
        if not (is_exact and has_fewer_rows) and (
            2 * pattern_sizes[upper_mask].sum() < pattern_sizes[lower_mask].max()
            or pattern_sizes[index] <= _MIN_MEAN_SIZE_RATIO * lower_mean * row_counts[index]
        ):
            continue
        columns = [name for name, is_null in zip(nulls.columns, pattern, strict=True) if is_null]
        candidate_mask = upper_mask[pattern_indices]
        keys = [
            column
            for column in dimensions.drop(columns)
            if column.name in label_columns
            or _is_key(column, lower_mask[pattern_indices], candidate_mask)
        ]
        codes = _encode_rows(pl.DataFrame(keys)).to_list() if keys else [0] * len(sizes)
        levels.append(_Level(columns, codes, candidate_mask))
    return sorted(levels, key=lambda level: len(level.columns))


def _encode_rows(frame: pl.DataFrame) -> pl.Series:
    """Give equal rows equal codes."""
    return frame.select(pl.struct(pl.all()).rank("dense")).to_series()


def _is_key(column: pl.Series, part_mask: BoolArray, total_mask: BoolArray) -> bool:
    """Whether parts share `column` with their totals, as a year does and a rate does not."""
    if column.name.lower().startswith("grouping"):  # SQL's flag for a subtotal.
        return False
    part_values = set(column.filter(part_mask).drop_nulls().unique())
    total_values = set(column.filter(total_mask).drop_nulls().unique())
    if column.cast(pl.String).str.contains(_NUMBER_PATTERN).all():
        return part_values == total_values
    return part_values <= total_values


def _match_subtotals(levels: Sequence[_Level], counts: FloatArray) -> tuple[np.ndarray, np.ndarray]:
    """Return for each row the index of the level at which it sums others, or -1, and how many."""
    candidate_counts = np.sum([level.candidate_mask for level in levels], axis=0)
    # Every part comes before its total.
    order = np.lexsort((candidate_counts, counts.sum(axis=1), candidate_counts > 0)).tolist()
    last_indices = [
        {level.keys[index]: index for index in order if level.candidate_mask[index]}
        for level in levels
    ]
    rows = np.column_stack([counts, np.ones(len(counts))])  # The last column counts the parts.
    sums: list[dict[int, FloatArray]] = [defaultdict(lambda: 0 * rows[0]) for _ in levels]
    level_indices = np.full(len(counts), -1)
    part_counts = np.zeros(len(counts))
    for index in order:
        for level_index, level in enumerate(levels):
            key = level.keys[index]
            if not level.candidate_mask[index] or key not in sums[level_index]:
                continue
            # A null category can equal the rest by chance. Its level then has a larger row.
            last_index = last_indices[level_index][key]
            is_null_category = (
                last_index != index and candidate_counts[last_index] == candidate_counts[index]
            ) and np.array_equal(2 * counts[index], counts[last_index])
            if np.array_equal(sums[level_index][key][:-1], counts[index]) and not is_null_category:
                level_indices[index] = level_index
                part_counts[index] = sums[level_index].pop(key)[-1]
                break
        else:
            for level, level_sums in zip(levels, sums, strict=True):
                level_sums[level.keys[index]] += rows[index]
    return level_indices, part_counts
