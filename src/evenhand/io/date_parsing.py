"""Parses a column as calendar dates, in any common format and identically on every engine."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta

import narwhals.stable.v2 as nw

from evenhand.config.types import DateOrder
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.source import Source, is_text_dtype
from evenhand.preprocessing.vocabulary import is_null_number

_MAX_DISTINCT_COUNT = 100_000
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_TIME_PATTERN = r"(?:T|,? +(?:at +)?)[0-9]{1,2}:[0-9]{2}.*$"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_COMPACT_DATE = re.compile(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})?")
_ORDINAL_SUFFIX = re.compile(r"(?<=[0-9])(?:st|nd|rd|th)\b|\bof\b")
_TOKEN = re.compile(r"[0-9]+|[^0-9\s,./-]+")
_SPREADSHEET_SERIAL = re.compile(r"[1-7][0-9]{4}(?:[.,][0-9]+)?")  # 1xxxx is before 1955.
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def parse_dates(
    source: Source, column: str, *, field: str, max_birth_year: int | None = None
) -> nw.Expr:
    """Return `column` as Date, with null for a null token. A timestamp keeps its own time zone.

    Unparsable or ambiguous values raise an InputError for the keyword `field`, or for `date_order`.
    With `max_birth_year`, the values are dates of birth: no two-digit year is after it, and no
    error quotes one.
    """
    value = source.get_column(column)
    dtype = source.get_dtype(column)
    if dtype == nw.Date:
        return value
    if dtype == nw.Datetime:
        return value.dt.date()
    # Without their times, the distinct values are few enough to parse in Python for every engine.
    if is_text_dtype(dtype):
        text = value.cast(nw.String).str.replace_all(_TIME_PATTERN, "")
    elif dtype.is_numeric():
        text = parse_numbers(source, column, field=field).floor().cast(nw.Int64).cast(nw.String)
    else:
        raise InputError(
            f"Column {quote_value(column)} holds {dtype} values, not dates.", field=field
        )
    query = source.frame.select(day=text).drop_nulls().group_by("day").agg(size=nw.len())
    distinct = source.collect(query.sort("day").head(_MAX_DISTINCT_COUNT + 1))
    counts = {raw: count for raw, count in distinct.iter_rows() if not is_null_number(raw)}
    if distinct.height > _MAX_DISTINCT_COUNT or not counts:
        raise InputError(f"Column {quote_value(column)} does not hold dates.", field=field)
    dates = _parse_distinct_dates(counts, source, column, field, max_birth_year)
    has_null_tokens = distinct.height > len(dates)
    if has_null_tokens or any(raw != day.isoformat() for raw, day in dates.items()):
        parsed = source.map_values(text, dates, nw.Date())
    elif source.frame.implementation.is_polars():
        parsed = text.str.to_date("%Y-%m-%d")
    else:
        parsed = text.cast(nw.Date)
    return parsed.alias(source.get_alias(column))


def _parse_distinct_dates(
    counts: dict[str, int],
    source: Source,
    column: str,
    field: str,
    max_birth_year: int | None,
) -> dict[str, date]:
    """Parse each key of `counts`, under the one order of day and month that fits them all."""
    date_order = source.date_order
    orders: list[DateOrder] = [date_order] if date_order else ["dmy", "mdy"]
    dates_by_order = {
        order: {text: day for text in counts if (day := _parse_date(text, order, max_birth_year))}
        for order in orders
    }

    def mask_digits(text: str) -> str:
        return text if max_birth_year is None else re.sub(r"\d", "#", text)

    complete = [dates for dates in dates_by_order.values() if len(dates) == len(counts)]
    if complete and complete[0] == complete[-1]:
        return complete[0]
    if complete:
        day_first, month_first = complete
        text = next(text for text in counts if day_first[text] != month_first[text])
        example = f": {quote_value(text)} is {day_first[text]:%d %B} or {month_first[text]:%d %B}"
        raise InputError(
            f"The dates in {quote_value(column)} may be day first or month first"
            f"{'' if max_birth_year else example}.",
            hint=t"Set {Parameter('date_order', 'dmy')} or {Parameter('date_order', 'mdy')}.",
        )
    invalid = [text for text in counts if not any(text in d for d in dates_by_order.values())]
    if invalid:
        invalid_counts: Counter[str] = Counter()
        for text in invalid:
            invalid_counts[mask_digits(text)] += counts[text]
        qualifier = f" in the order {date_order}" if date_order else ""
        raise InputError(
            f"Column {quote_value(column)} has values that are not dates{qualifier}: "
            f"{format_values(invalid_counts, 6)}.{source.describe_first_row(column, invalid)}",
            hint="Write them like 2026-03-31, or leave them blank.",
            field=field,
        )
    day_first_text = next(text for text in counts if text not in dates_by_order["mdy"])
    month_first_text = next(text for text in counts if text not in dates_by_order["dmy"])
    raise InputError(
        f"Column {quote_value(column)} mixes day-first dates, such as "
        f"{quote_value(mask_digits(day_first_text))}, with month-first dates, such as "
        f"{quote_value(mask_digits(month_first_text))}.",
        hint="Write them all in one order.",
        field=field,
    )


def _parse_date(text: str, order: DateOrder, max_birth_year: int | None) -> date | None:
    if _ISO_DATE.fullmatch(text):  # Ten times faster, for a column of birth dates.
        with suppress(ValueError):
            return date.fromisoformat(text)
    text = _WEEKDAY.sub("", text.strip().lower())
    if _SPREADSHEET_SERIAL.fullmatch(text) and (max_birth_year or text >= "2"):
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    if compact := _COMPACT_DATE.fullmatch(text):
        text = "-".join(filter(None, compact.groups()))
    parts = _split_year_first(_ORDINAL_SUFFIX.sub("", text), order)
    if len(parts) == 2 and len(parts[0]) == 4:  # A month alone means its first day.
        parts.append("1")
    if len(parts) != 3 or len(parts[0]) not in (2, 4) or max(map(len, parts[1:])) > 2:
        return None
    year, month, day = map(int, parts)
    if len(parts[0]) == 2:
        year += 2000 if 2000 + year <= (max_birth_year or 2068) else 1900
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _split_year_first(text: str, order: DateOrder) -> list[str]:
    """Return the numbers in `text` as year, month and day, or [] if a word is not a month."""
    tokens = _TOKEN.findall(text)
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    words = [token for token in tokens if token not in numbers]
    if words:
        month = _parse_month_name(words[0])
        if len(words) > 1 or month is None or not numbers:
            return []
        if len(numbers[0]) != 4:
            numbers.reverse()
        numbers.insert(1, str(month))
    elif len(numbers) == 3 and len(numbers[0]) != 4:
        first, second, year = numbers
        return [year, second, first] if order == "dmy" else [year, first, second]
    elif len(numbers) == 2 and len(numbers[1]) == 4:
        numbers.reverse()
    return numbers


def _parse_month_name(word: str) -> int | None:
    if len(word) < 3:
        return None
    months = (month for month, name in enumerate(_MONTH_NAMES, 1) if name.startswith(word))
    return next(months, None)
