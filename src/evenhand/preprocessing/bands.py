"""Assignment of numbers to bands, as an engine expression or on distinct labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.config.features import AggregationSettings
from evenhand.config.scopes import get_column_labels, get_scoped_labels
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.number_parsing import is_number_text, parse_numbers
from evenhand.io.source import Source
from evenhand.preprocessing.attributes import (
    describe_unknown_labels,
    find_declared_codes,
    find_total_codes,
    find_unknown_codes,
)
from evenhand.preprocessing.labels import Labels, parse_number
from evenhand.preprocessing.placeholders import (
    MAX_AGE,
    PLACEHOLDER_NUMBERS,
    is_age_column,
    reject_frequent_placeholders,
)
from evenhand.preprocessing.ranges import Range, parse_ranges
from evenhand.stats.arrays import FloatArray, IntArray


def build_float_literal(value: float) -> nw.Expr:
    """Build an exact float64 literal. Some engines round a plain one through a decimal type."""
    return nw.lit(repr(float(value))).cast(nw.Float64)


def build_bin_index(value: nw.Expr, edges: Sequence[float], offset: int = 0) -> nw.Expr:
    """Build `offset` plus the number of sorted `edges` <= `value`, as a portable binary search."""
    if not len(edges):
        return nw.lit(offset, nw.Int32)
    middle = len(edges) // 2
    return (
        nw.when(value >= build_float_literal(edges[middle]))
        .then(build_bin_index(value, edges[middle + 1 :], offset + middle + 1))
        .otherwise(build_bin_index(value, edges[:middle], offset))
    )


def build_band_keys(
    source: Source, column: str, settings: AggregationSettings
) -> tuple[nw.Expr, nw.Expr]:
    """Build the band code of a column with a numeric dtype (-1 if unknown), and its marker.

    The marker is the value as text where a setting names it or it may be a placeholder, else "".
    """
    value = parse_numbers(source, column, field="bands")
    edges = settings.bands[column]
    known = _parse_declared_numbers(settings.known, column)
    is_unknown = value.is_in(_parse_declared_numbers(settings.unknown, column))
    if is_age_column(column, edges):
        is_unknown |= ~value.is_between(0, MAX_AGE) & ~value.is_in(known)
    excluded = _parse_declared_numbers(settings.exclude, column)
    is_marked = is_unknown | value.is_in([*map(float, PLACEHOLDER_NUMBERS), *known, *excluded])
    band = nw.when(value.is_null() | is_unknown).then(-1).otherwise(build_bin_index(value, edges))
    return band, nw.when(is_marked).then(value).cast(nw.String).fill_null("")


def _parse_declared_numbers(texts: Iterable[str], column: str) -> list[float]:
    numbers = map(parse_number, get_column_labels(texts, column))
    return [number for number in numbers if number is not None]


def get_band_codes(
    labels: Labels,
    source: Source,
    settings: AggregationSettings,
    notes: list[str],
    *,
    is_count_table: bool = False,
) -> IntArray:
    """Return the band code of each entry of a text column, or -1 where it is unknown.

    Text can hold "Declined" or "25-34" among its numbers, so its labels are classified first.
    """
    edges = settings.bands[labels.column]
    unknown_codes = find_unknown_codes(labels, settings, is_quantity=True)
    skipped_codes = {
        *unknown_codes,
        *find_total_codes(labels, settings, is_count_table=is_count_table),
        *labels.find_codes(get_scoped_labels(settings.exclude, labels.column)),
    }
    texts = {code: name for code, name in enumerate(labels.names) if code not in skipped_codes}
    ranges = parse_ranges(
        {code: text for code, text in texts.items() if parse_number(text) is None}
    )
    _reject_straddling_ranges(labels, ranges, edges)
    number_texts = {code: text for code, text in texts.items() if code not in ranges}
    values = _parse_labels(labels, number_texts, source)
    undeclared_codes = sorted(number_texts.keys() - find_declared_codes(labels, settings.known))
    if is_age_column(labels.column, edges):
        impossible_mask = (values < 0) | (values > MAX_AGE)
        unknown_codes += [code for code in undeclared_codes if impossible_mask[code]]
        values[unknown_codes] = np.nan
    else:
        reject_frequent_placeholders(labels, undeclared_codes, edges)
    values[list(ranges)] = [low for low, _ in ranges.values()]
    # A blank goes without a note, as it does in a column with a numeric dtype.
    notes += describe_unknown_labels(
        labels, (code for code in unknown_codes if labels.names[code] not in ("", "nan", "NaN"))
    )
    band_codes: IntArray = np.searchsorted(edges, values, side="right")
    band_codes[np.isnan(values)] = -1
    return band_codes[labels.codes]


def _parse_labels(labels: Labels, text_by_code: dict[int, str], source: Source) -> FloatArray:
    """Return the number of each label, with NaN for those that are not in `text_by_code`."""
    if invalid_codes := [code for code, text in text_by_code.items() if not is_number_text(text)]:
        invalid_texts = [text_by_code[code] for code in invalid_codes]
        raise InputError(
            f"{quote_value(labels.column)} should hold numbers or ranges, but has "
            f"{format_values(labels.get_counts(invalid_codes), 6)}."
            f"{source.describe_first_row(labels.column, invalid_texts)}",
            hint=t"Correct them, or name them with {Parameter('unknown')}.",
            field="bands",
            column=labels.column,
        )
    texts = [text_by_code.get(code) for code in range(len(labels.names))]
    frame = nw.from_native(pl.LazyFrame({"text": texts}, {"text": pl.String}))
    label_source = replace(source, frame=frame, column_aliases={labels.column: "text"})
    query = frame.select(value=parse_numbers(label_source, labels.column, field="bands"))
    return label_source.collect(query).to_series().to_numpy(writable=True)


def _reject_straddling_ranges(
    labels: Labels, ranges: dict[int, Range], edges: Sequence[float]
) -> None:
    for edge in edges:
        if codes := [code for code, (low, high) in ranges.items() if low < edge <= high]:
            lows = sorted({low for low, _ in ranges.values() if np.isfinite(low)})
            starts = ", ".join(f"{low:.15g}" for low in lows[:12])
            raise InputError(
                f"In {quote_value(labels.column)}, {format_values(labels.get_counts(codes))} has "
                f"people on both sides of the edge {edge:.15g}.",
                hint=t"Set {Parameter('bands')} where a range starts: {starts}.",
                column=labels.column,
            )
