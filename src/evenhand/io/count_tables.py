"""Drops the rows of a count table that repeat people, whatever file or engine holds it."""

import functools
import re
from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import polars.selectors as cs

from evenhand.config.groups import ReadSettings
from evenhand.exceptions import InputError, quote_value
from evenhand.io import limits
from evenhand.io.batch import FILE_NAME_COLUMN, ROW_NUMBER_COLUMN, ROW_UNIT_COLUMN
from evenhand.io.headers import COUNT_KEYWORDS, NUMERIC_KEYWORDS, ColumnSelection
from evenhand.io.marked_totals import (
    find_marked_totals,
    list_matches,
    match_cells,
    reject_approximate_totals,
    sum_by_keys,
)
from evenhand.io.merged_labels import reject_merged_labels
from evenhand.io.non_data_rows import GROUP_KEYWORDS, TOTAL_ROW
from evenhand.io.row_numbers import MAX_LISTED_COUNT, format_row_numbers
from evenhand.io.source import Source, is_text_dtype
from evenhand.io.subtotals import find_implicit_subtotals
from evenhand.preprocessing.vocabulary import (
    AMBIGUOUS_TOTAL_CELL_PATTERN,
    BLANK_TOTAL_CELL_PATTERN,
    COUNT_TOTAL_CELL_PATTERN,
    SUMMARY_CELL_PATTERN,
    is_total_label,
)
from evenhand.stats.arrays import BoolArray, FloatArray

_ORIGIN_COLUMNS = (ROW_NUMBER_COLUMN, ROW_UNIT_COLUMN, FILE_NAME_COLUMN)
_MAX_NOTE_COUNT = 10
_SAMPLE_SIZE = 5_000
_MAX_SHARE_ERROR = 0.04  # Over five standard errors.
_MIN_BLANK_SHARE = 0.15
_MIN_MEAN_SIZE_RATIO = 1.02
_MAX_SUM_TO_TOTAL_RATIO = 1.02  # Published counts may be rounded.


def drop_total_rows(source: Source, selection: ColumnSelection, settings: ReadSettings) -> None:
    """Drop the totals of `source`, which has every column, and then keep those of `selection`.

    A total that is labelled in a selected column stays, since settings may declare it a group.
    """
    keywords = {source.get_alias(name): keyword for name, keyword in selection.columns.items()}
    schema = source.frame.collect_schema()
    names = [
        name
        for name, dtype in schema.items()
        if name in keywords
        or is_text_dtype(dtype)
        or dtype.is_numeric()
        or dtype in (nw.Boolean, nw.Date, nw.Datetime)
    ]
    selected_names = [*keywords, *map(source.get_alias, selection.optional_columns)]
    if selection.include_all_columns:
        selected_names = schema.names()
    kept_names = [name for name in schema if name in selected_names and name not in _ORIGIN_COLUMNS]
    names += [name for name in kept_names if name not in names]
    is_local = source.frame.implementation.is_polars()
    rows = _fetch_rows(source, names, is_local)
    source.frame = source.frame.select(kept_names)
    if rows is None or rows.is_empty():
        return
    # `known` may declare Total a group, and another file may have no total of its own.
    may_check_sum = is_local and len(source.paths) < 2 and not getattr(settings, "known", ())
    total_mask = np.zeros(rows.height, dtype=bool)
    count_names = [name for name in keywords if keywords[name] in COUNT_KEYWORDS]
    count_columns = [_parse_counts(rows[name]) for name in count_names]
    sizes = functools.reduce(np.add, count_columns)
    if _may_have_totals(rows, sizes, keywords):
        total_mask = _find_totals(rows, np.column_stack(count_columns), keywords, may_check_sum)
    if total_mask.any():
        source.dropped_row_counts[TOTAL_ROW] = int(total_mask.sum())
        source.notes += _describe_totals(rows, total_mask, is_local)
        rows = rows.filter(~total_mask)
    if is_local or total_mask.any():
        source.frame = nw.from_native(rows.select(kept_names).lazy())
        source.row_count = rows.height
    for name, keyword in selection.columns.items():
        if is_local and keyword in GROUP_KEYWORDS:
            reject_merged_labels(rows[source.get_alias(name)].alias(name), is_count_table=True)


def _fetch_rows(source: Source, names: Sequence[str], is_local: bool) -> pl.DataFrame | None:
    """Fetch the columns `names`, unless another engine holds too many rows."""
    max_row_count = limits.MAX_FETCHED_COUNT_ROW_COUNT
    if not is_local and source.collect(source.frame.select(nw.len())).item() > max_row_count:
        source.add_note(
            f"The table has over {max_row_count:,} rows, so it was searched for totals only in "
            "the columns that were named."
        )
        return None
    return source.collect(source.frame.select(names))


def _select_dimensions(rows: pl.DataFrame, keywords: dict[str, str]) -> pl.DataFrame:
    """Select the columns that may mark a total."""
    count_names = [name for name in keywords if keywords[name] in COUNT_KEYWORDS]
    cells = rows.drop(*count_names, ROW_NUMBER_COLUMN, ROW_UNIT_COLUMN, strict=False)
    return cells.drop(cs.nested() | cs.object() | cs.binary())


def _may_have_totals(rows: pl.DataFrame, sizes: FloatArray, keywords: dict[str, str]) -> bool:
    """Screen `rows` cheaply for anything that could mark a total.

    A word in an unused column may mark a single row, so all its values are searched. Any other
    mark counts only if it has half of the people, which a sample of the people cannot miss.
    """
    running_sizes = np.abs(sizes).cumsum()
    quantiles = np.sort(np.random.default_rng(0).random(_SAMPLE_SIZE))
    sample = rows[np.searchsorted(running_sizes, quantiles * running_sizes[-1])]
    for people in _select_dimensions(sample, keywords):
        column = rows[people.name]
        is_unused = column.name not in keywords
        if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
            values = (column if is_unused else people).unique().cast(pl.String)
            if list_matches(values, COUNT_TOTAL_CELL_PATTERN, SUMMARY_CELL_PATTERN):
                return True
        counts = people.alias("value").value_counts(sort=True)
        for value, count in counts.head(int(1 / _MIN_BLANK_SHARE)).iter_rows():
            share = count / _SAMPLE_SIZE
            is_near_half = is_unused and abs(share - 0.5) < _MAX_SHARE_ERROR
            if is_near_half and 2 * sizes @ column.eq_missing(value).to_numpy() == sizes.sum():
                return True
            if share >= _MIN_BLANK_SHARE and _may_mean_all(value):
                mask = column.eq_missing(value).to_numpy()
                is_large = sizes @ mask > _MIN_MEAN_SIZE_RATIO * sizes.mean() * mask.sum()
                if is_large or rows.height <= _SAMPLE_SIZE:
                    return True
    return False


def _may_mean_all(value: object) -> bool:
    text = "" if value is None else str(value).strip()
    patterns = (BLANK_TOTAL_CELL_PATTERN, AMBIGUOUS_TOTAL_CELL_PATTERN)
    return any(re.search(pattern, text) for pattern in patterns)


def _find_totals(
    rows: pl.DataFrame, counts: FloatArray, keywords: dict[str, str], may_check_sum: bool
) -> BoolArray:
    columns = _select_dimensions(rows, keywords)
    total_mask = np.zeros(rows.height, dtype=bool)
    if not columns.width:
        return total_mask
    cells = pl.DataFrame([_normalize_cells(column) for column in columns])
    labels = [name for name in cells.columns if keywords.get(name, "count") not in NUMERIC_KEYWORDS]
    text_names = [column.name for column in columns if not column.dtype.is_numeric()]
    unused_names = [name for name in text_names if name not in (*keywords, FILE_NAME_COLUMN)]
    sizes = counts.sum(axis=1)
    for name in unused_names:
        total_mask |= find_marked_totals(cells, name, labels, sizes, ~total_mask)
    dimensions = cells
    part_mask = ~total_mask
    for name in labels:
        part_mask &= ~match_cells(cells[name], COUNT_TOTAL_CELL_PATTERN)
    for name in cells.columns:
        if [name] != labels:  # The only label's "Both" is interpreted later, with the settings.
            is_ambiguous = match_cells(cells[name], AMBIGUOUS_TOTAL_CELL_PATTERN)
            if name not in keywords:
                is_ambiguous |= _find_half_of_people(cells[name], sizes * part_mask)
            dimensions = dimensions.with_columns(cells[name].set(pl.Series(is_ambiguous), None))
    total_mask[part_mask] = find_implicit_subtotals(
        dimensions.filter(part_mask), labels, counts[part_mask]
    )
    part_mask &= ~total_mask
    for name in unused_names:
        reject_approximate_totals(cells, name, labels, sizes * part_mask)
    if may_check_sum:
        for name in labels:
            part_mask &= ~match_cells(cells[name], AMBIGUOUS_TOTAL_CELL_PATTERN)
        _validate_grand_total(cells.select(text_names), counts, part_mask)
    return total_mask


def _find_half_of_people(column: pl.Series, sizes: FloatArray) -> BoolArray:
    """Mask a value that has as many people as all the others, as "Company-wide" does."""
    mask: BoolArray = 2 * sum_by_keys(sizes, [column]) == sizes.sum()
    return mask if column.n_unique() > 2 else np.zeros_like(mask)


def _validate_grand_total(cells: pl.DataFrame, counts: FloatArray, part_mask: BoolArray) -> None:
    """Reject parts that exceed the last row's grand total: some of them are unmarked subtotals."""
    last_cells = cells.drop(FILE_NAME_COLUMN, strict=False).tail(1).iter_columns()
    words = [cell for column in last_cells if (cell := column.item()) and _has_letter(cell)]
    if not words or not all(is_total_label(word, (), is_count_table=False) for word in words):
        return
    index = counts[-1].argmax()
    total = counts[-1, index]
    part_sum = counts[part_mask, index].sum()
    if total >= counts[:, index].max() and part_sum > _MAX_SUM_TO_TOTAL_RATIO * total:
        raise InputError(
            f"The rows add up to {part_sum:,.0f} people, but the total in the last row is "
            f"{total:,.0f}, so some people are on several rows.",
            hint="Remove the subtotals, or show a pivot table in tabular form. If the rows are "
            "right, remove the last one.",
            field="data",
        )


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


def _normalize_cells(column: pl.Series) -> pl.Series:
    """Return lower-case text, which is null for any spelling of a blank."""
    if column.dtype.is_numeric():
        return column.fill_nan(None) if column.dtype.is_float() else column
    text = column.cast(pl.String).str.strip_chars().str.to_lowercase()
    return text.set(pl.Series(match_cells(text, BLANK_TOTAL_CELL_PATTERN)), None)


def _parse_counts(column: pl.Series) -> FloatArray:
    """Parse whole numbers with any grouping mark. Anything else is rejected later."""
    if not column.dtype.is_numeric():
        text = column.cast(pl.String)
        column = text.cast(pl.Int64, strict=False)
        if column.null_count() > text.null_count():
            column = text.str.replace_all(r"[.,]00?\s*$|\D", "")
    counts = column.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(counts), counts, 0)


def _describe_totals(rows: pl.DataFrame, total_mask: BoolArray, is_ordered: bool) -> list[str]:
    if not is_ordered:
        return []
    defaults = {
        ROW_NUMBER_COLUMN: pl.int_range(1, pl.len() + 1),
        ROW_UNIT_COLUMN: pl.lit("data row"),
        FILE_NAME_COLUMN: pl.lit(None, pl.String),
    }
    origins = rows.with_columns(
        pl.coalesce(cs.by_name(name, require_all=False), default).alias(name)
        for name, default in defaults.items()
    )
    totals = origins.select(_ORIGIN_COLUMNS).filter(total_mask)
    notes = []
    for (unit, file_name), group in totals.group_by(_ORIGIN_COLUMNS[1:], maintain_order=True):
        numbers = group[ROW_NUMBER_COLUMN].head(MAX_LISTED_COUNT).to_list()
        suffix = f" of {quote_value(file_name)}" if file_name else ""
        notes.append(
            f"Left out as a {TOTAL_ROW}: {format_row_numbers(numbers, unit, group.height)}{suffix}."
        )
    return notes[:_MAX_NOTE_COUNT]
