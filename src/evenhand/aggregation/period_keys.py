"""Each row's period, from a column of dates or of period labels."""

from contextlib import suppress
from dataclasses import replace

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.config.types import Frequency
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.date_parsing import parse_dates
from evenhand.io.source import Source, is_text_dtype
from evenhand.periods import PERIODS_PER_YEAR, Period
from evenhand.preprocessing.vocabulary import is_null_number

MAX_PERIOD_COUNT = 600

_HOUR_PREFIX_LENGTH = len("2026-07-31 23:")
_HOUR_PREFIX_PATTERN = r"^([0-9./-]{10}([T ][0-9]{2}:)?)?$"


def build_date_expression(source: Source, column: str, frequency: Frequency) -> nw.Expr:
    """Parse `column` as dates. A period label, such as 2026-Q3, becomes its first day."""
    try:
        return _parse_distinct_dates(source, column)
    except InputError:
        start_date = _parse_period_labels(source, column, frequency)
        if start_date is None:
            raise
        return start_date


def build_period_ordinal(date: nw.Expr, frequency: Frequency) -> nw.Expr:
    """Build `Period.ordinal` by arithmetic, since engines disagree on when a week starts."""
    year = date.dt.year().cast(nw.Int32)
    if frequency != "week":
        month_ordinal = year * 12 + date.dt.month().cast(nw.Int32) - 1
        if frequency == "month":
            return month_ordinal
        return month_ordinal // (12 // PERIODS_PER_YEAR[frequency])
    elapsed_years = year - 1
    leap_days = elapsed_years // 4 - elapsed_years // 100 + elapsed_years // 400
    return (elapsed_years * 365 + leap_days + date.dt.ordinal_day().cast(nw.Int32) - 1) // 7


def _parse_distinct_dates(source: Source, column: str) -> nw.Expr:
    """Parse dates, once per distinct hour if they are local text, otherwise once per row."""
    dtype = source.get_dtype(column)
    if source.frame.implementation.is_polars() and dtype in (nw.Enum, nw.String):
        key = source.get_column(column)
        if dtype == nw.String:
            key = key.str.slice(0, _HOUR_PREFIX_LENGTH)
        distinct = source.collect(source.frame.select(key).drop_nulls().unique()).to_series()
        texts = distinct.cast(pl.String)
        if dtype == nw.Enum or texts.str.contains(_HOUR_PREFIX_PATTERN).all():
            frame = nw.from_native(texts.str.replace(":$", ":00").to_frame().lazy())
            distinct_source = replace(source, frame=frame)
            with suppress(InputError):  # It is raised again below, with the true counts.
                query = frame.select(parse_dates(distinct_source, column, field="time"))
                dates = distinct_source.collect(query).to_series()
                return source.map_values(key, dict(zip(distinct, dates, strict=True)), nw.Date())
    return parse_dates(source, column, field="time")


def _parse_period_labels(source: Source, column: str, frequency: Frequency) -> nw.Expr | None:
    """Map period labels to their first days, or return None if `column` holds anything else."""
    dtype = source.get_dtype(column)
    if not (is_text_dtype(dtype) or dtype.is_numeric()):
        return None
    text = source.get_column(column).cast(nw.String)
    query = source.frame.select(text=text).drop_nulls().unique()
    distinct = source.collect(query.sort("text").head(MAX_PERIOD_COUNT + 1)).to_series()
    labels = [label for label in distinct if not is_null_number(label)]
    periods = {
        label: period for label in labels if (period := Period.from_label(label.removesuffix(".0")))
    }
    frequencies = {period.frequency for period in periods.values()}
    if len(distinct) > MAX_PERIOD_COUNT or len(periods) < len(labels) or len(frequencies) != 1:
        return None
    label_frequency = frequencies.pop()
    if label_frequency != frequency:
        raise InputError(
            f"Column {quote_value(column)} holds {label_frequency}s.",
            hint=t"Set {Parameter('every', label_frequency)}.",
        )
    start_dates = {label: period.start_date for label, period in periods.items()}
    return source.map_values(text, start_dates, nw.Date()).alias(source.get_alias(column))
