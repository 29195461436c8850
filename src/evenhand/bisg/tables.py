"""What the two reference tables share: their races, and how they are read and looked up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import polars as pl
import polars.selectors as cs

from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.opening import open_source
from evenhand.io.source import Source

RACES = ("white", "black", "hispanic", "api", "aian", "multiracial")


class ReferenceTable(NamedTuple):
    keys: pl.Series
    values: pl.DataFrame  # One column for each of RACES, and one row for each key.

    def get_indices(self, keys: pl.Series) -> pl.Series:
        """Return the row of each of `keys`, or null if it has none."""
        return _find_keys(keys, self.keys)


def convert_to_text(values: pl.Series) -> pl.Series:
    """Return `values` as text, with no decimal point on a whole number."""
    if values.dtype.is_float():
        values = values.cast(pl.Int64, strict=False)
    return values.cast(pl.String)


def match_remaining_values(
    values: pl.Series, indices: pl.Series, match: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Fill the nulls of `indices` by applying `match` once to each distinct one of `values`."""
    unmatched_rows = indices.is_null().arg_true()
    remaining = values.gather(unmatched_rows)
    distinct = remaining.drop_nulls().unique()
    return indices.scatter(unmatched_rows, match(distinct).gather(_find_keys(remaining, distinct)))


def _find_keys(values: pl.Series, keys: pl.Series) -> pl.Series:
    mapping = keys.to_frame("key").with_row_index()
    return values.to_frame("key").join(mapping, "key", "left", maintain_order="left")["index"]


def collect_rows(source: Source) -> pl.DataFrame:
    """Fetch every row and column of `source`, under the columns' own names."""
    rows = source.collect(source.frame)
    if source.paths:  # The reader's dictionary encoding is not part of the file.
        rows = rows.with_columns(cs.enum().cast(pl.String))
    return rows.rename({alias: name for name, alias in source.column_aliases.items()})


@contextmanager
def open_table(data: Any, keyword: str) -> Iterator[pl.DataFrame]:
    """Read a table with lower-case column names. Errors in the `with` block name `keyword`."""
    try:
        with open_source(data, {}, include_all_columns=True) as source:
            rows = collect_rows(source)
            yield pl.DataFrame({" ".join(c.name.lower().split()): c for c in rows})
    except InputError as error:
        raise InputError(t"In {Parameter(keyword)}: {error}") from None


def get_column(table: pl.DataFrame, *names: str) -> pl.Series:
    """Return the first of `names` that `table` has."""
    for name in names:
        if name.lower() in table.columns:
            return table[name.lower()]
    raise InputError(
        f"There is no column {quote_value(names[0])}. "
        f"The columns are {format_values(table.columns, 20)}.",
        hint="Give the table as it is published.",
    )


def parse_non_negative_numbers(
    column: pl.Series, null_token: str | None = None, *, is_count: bool = False
) -> pl.Series:
    """Return `column` as Float64, with null for `null_token`."""
    is_suppressed = pl.repeat(False, len(column), eager=True)
    if null_token and column.dtype == pl.String:
        is_suppressed = column.str.strip_chars().eq_missing(null_token)
    values = column.to_frame().select(pl.when(~is_suppressed).then(column).alias(column.name))
    source = Source(nw.from_native(values.lazy()), column.name)
    expression = parse_numbers(source, column.name, field="data", is_count=is_count)
    numbers = source.collect(source.frame.select(expression)).to_series()
    invalid = column.filter(~((numbers >= 0).fill_null(False) | is_suppressed))
    if invalid_values := invalid.cast(pl.String).fill_null("").unique().sort().to_list():
        raise InputError(
            f"Column {quote_value(column.name)} must hold numbers of 0 or more; "
            f"got {format_values(invalid_values, 5)}."
        )
    return numbers


def validate_unique_keys(keys: pl.Series) -> None:
    """Raise InputError if a key repeats, since a lookup would then be ambiguous."""
    if keys.n_unique() < len(keys):
        repeated = keys.filter(keys.is_duplicated()).unique().sort()
        raise InputError(f"Column {quote_value(keys.name)} repeats {format_values(repeated, 5)}.")


def normalize_rows(values: pl.DataFrame) -> pl.DataFrame:
    """Scale each row to a sum of 1."""
    return values / values.sum_horizontal(ignore_nulls=False)
