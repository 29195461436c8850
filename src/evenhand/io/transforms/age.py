"""Derives each person's age from a date of birth."""

from datetime import date

import narwhals.stable.v2 as nw

from evenhand.config.derived_columns import AGE_COLUMN
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.date_parsing import parse_dates
from evenhand.io.source import Source

_REFERENCE_COLUMN = "evenhand_reference_date"
_MAX_AGE = 115  # Excludes the usual placeholders, 1899-12-30 and 1900-01-01.


def parse_as_of(as_of: str) -> date | str:
    """Return `as_of` as a date if it is in ISO format, or else as the name of a column."""
    try:
        return date.fromisoformat(as_of.partition(" ")[0])
    except ValueError:
        if not any(map(str.isalpha, as_of)):
            raise InputError(
                t"{Parameter('as_of')} must be a date such as 2026-03-31, or a column; "
                t"got {quote_value(as_of)}."
            ) from None
        return as_of


def add_age(source: Source, birth_column: str, as_of: date | str) -> None:
    """Add the age in completed years on `as_of`, a date or a column. An impossible one is null."""
    if isinstance(as_of, date):
        reference_date = nw.lit(as_of, nw.Date())
        max_year = as_of.year
    else:
        reference_date = parse_dates(source, as_of, field="as_of")
        max_year = source.collect(source.frame.select(reference_date.dt.year().max())).item()
    birth_date = parse_dates(source, birth_column, field="birth_date", max_birth_year=max_year)
    # Each step is a column, or an engine would parse the dates again for every use of them.
    age = nw.col(AGE_COLUMN)
    years = (_encode_date(nw.col(_REFERENCE_COLUMN)) - _encode_date(age)) / 10_000
    frame = (
        source.frame.with_columns(**{AGE_COLUMN: birth_date, _REFERENCE_COLUMN: reference_date})
        .with_columns(years.floor().cast(nw.Int32).alias(AGE_COLUMN))
        .drop(_REFERENCE_COLUMN)
    )
    is_possible = age.is_between(0, _MAX_AGE)
    impossible_count = source.collect(frame.filter(~is_possible).select(nw.len())).item()
    source.frame = frame.with_columns(nw.when(is_possible).then(age).alias(AGE_COLUMN))
    reference = (
        as_of.isoformat() if isinstance(as_of, date) else f"the date in {quote_value(as_of)}"
    )
    source.add_note(f"Age is in completed years, from {quote_value(birth_column)} to {reference}.")
    if impossible_count:
        source.add_note(
            f"Rows whose age would be below 0 or above {_MAX_AGE}, and is taken as unknown: "
            f"{impossible_count:,}."
        )


def _encode_date(day: nw.Expr) -> nw.Expr:
    """Encode `day` as YYYYMMDD, so that a year's difference is exactly 10,000."""
    year, month, day_of_month = (
        part.cast(nw.Int32) for part in (day.dt.year(), day.dt.month(), day.dt.day())
    )
    return year * 10_000 + month * 100 + day_of_month
