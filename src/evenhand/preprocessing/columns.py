"""Whole columns of a source, read into memory."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.source import Source
from evenhand.preprocessing.labels import Labels, build_labels
from evenhand.stats.arrays import FloatArray, sum_by_key

MAX_LEVEL_COUNT = 50_000


class SizeLimit(NamedTuple):
    """The most rows, and the most rows times columns, to hold in memory."""

    max_row_count: int
    max_value_count: int | None = None

    def validate_size(self, source: Source, row_count: float) -> None:
        """Raise InputError if `row_count` rows of the columns of `source` exceed the limit."""
        if row_count > self.max_row_count:
            raise InputError(
                f"There are {row_count:,.0f} rows or people, and the limit for holding them in "
                f"memory is {self.max_row_count:,}.",
                hint="Use a random sample.",
                field="data",
            )
        column_count = len(source.frame.collect_schema())
        if self.max_value_count is not None and row_count * column_count > self.max_value_count:
            raise InputError(
                f"There are {row_count:,.0f} people and {column_count:,} columns, and the limit "
                f"for holding them in memory is {self.max_value_count:,} values.",
                hint=t"Use a random sample, or name fewer columns with {Parameter('features')}.",
                field="data",
            )


def materialize_source(source: Source, size_limit: SizeLimit | None = None) -> Source:
    """Fetch the rows of `source`, so that every later query sees them in the same order."""
    if size_limit is not None:
        row_count = source.row_count or source.collect(source.frame.select(nw.len())).item()
        size_limit.validate_size(source, row_count)
    frame = source.collect(source.frame)
    return replace(source, frame=nw.from_native(frame.lazy()), row_count=frame.height)


def list_other_columns(source: Source, excluded: Collection[str]) -> list[str]:
    """List the columns that are not in `excluded`, under the user's names."""
    column_by_alias = {alias: column for column, alias in source.column_aliases.items()}
    columns = (column_by_alias.get(name, name) for name in source.frame.collect_schema().names())
    return [column for column in columns if column not in excluded]


def read_raw_column(source: Source, column: str) -> pl.Series:
    """Read `column` without any parsing."""
    return source.collect(source.frame.select(source.get_column(column))).to_series()


def read_numbers(source: Source, column: str, field: str, *, is_count: bool = False) -> FloatArray:
    """Read `column` as numbers, with NaN for null. `field` is the keyword that errors blame."""
    query = source.frame.select(value=parse_numbers(source, column, field=field, is_count=is_count))
    return source.collect(query).to_series().to_numpy().astype(float)


def read_labels(source: Source, column: str, merge: Mapping[str, str] | None = None) -> Labels:
    """Read `column` as labels, with one code per row."""
    raw = read_raw_column(source, column)
    physical = None
    counts = None
    if isinstance(raw.dtype, pl.Enum) and len(raw.dtype.categories) <= MAX_LEVEL_COUNT:
        # The text of each category is then handled once, not once per row.
        categories = pl.Series([*raw.dtype.categories, None], dtype=pl.String)
        physical = raw.to_physical().cast(pl.Int64).fill_null(len(categories) - 1).to_numpy()
        category_counts = sum_by_key(physical, None, len(categories))
        used_mask = category_counts > 0
        counts = category_counts[used_mask]
        raw = categories.filter(used_mask)
    texts = raw.cast(pl.String).fill_null("")
    distinct = texts.unique().sort()
    if len(distinct) > MAX_LEVEL_COUNT:
        raise InputError(
            f"Column {quote_value(column)} has {len(distinct):,} distinct values, and the limit "
            f"for labels is {MAX_LEVEL_COUNT:,}.",
            field="features",
        )
    raw_codes = texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.intp)
    labels = build_labels(column, distinct.to_list(), sum_by_key(raw_codes, counts), merge)
    codes = labels.codes[raw_codes]
    if physical is not None:
        category_codes = np.zeros(len(used_mask), dtype=np.intp)
        category_codes[used_mask] = codes
        codes = category_codes.take(physical)
    return replace(labels, codes=codes)
