"""Labels that are ranges of a quantity, such as "25-34", "65+" and "under 25"."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from evenhand.preprocessing.labels import get_label_key

_NUMBER = r"(\d+(?:\.\d\d?)?)"
_UNIT = re.compile(r"\b(?:aged?|years?(?: old| of age)?|yrs?|jahren?|ans|años|anni|jaar)\b\.?")
_CLOSED = re.compile(rf"{_NUMBER} ?(?:[-–—_]|to|through|bis|à|a|tot) ?{_NUMBER}")
_HALF_OPEN = re.compile(rf"{_NUMBER} ?(?:to|bis|-) ?(?:under|unter|less than|<) ?{_NUMBER}")
_UPWARD = r"(?:and|or|&|und|et|y|o) (?:over|older|above|up|more|älter|mehr|plus|más)"
_AT_LEAST = re.compile(rf"(?:>=|≥|at least|ab) ?{_NUMBER}|{_NUMBER} ?(?:\+|plus|{_UPWARD})")
_ABOVE = re.compile(rf"(?:>|over|above|older than|(?:more|greater) than|über|plus de) ?{_NUMBER}")
_UPPER_BOUND = re.compile(
    rf"(?:<=|≤|up to|bis) ?{_NUMBER}|{_NUMBER} (?:and|or|&) (?:under|younger|below|less)"
)
_BELOW = re.compile(rf"(?:<|under|below|(?:less|younger) than|unter|moins de|menos de) ?{_NUMBER}")


class Range(NamedTuple):
    """The lowest and the highest value that a label covers."""

    low: float
    high: float


def parse_ranges(text_by_code: Mapping[int, str]) -> dict[int, Range]:
    """Parse the labels of one column that are ranges. In 30-40 beside 40-50, 40 is the latter's."""
    ranges = {code: parsed for code, text in text_by_code.items() if (parsed := _parse_range(text))}
    lows = {low for low, high in ranges.values() if low < high}
    highs = {high for _, high in ranges.values()}
    for code, (low, high) in ranges.items():
        if high in lows and low < high:
            ranges[code] = Range(low, _get_previous_float(high))
        elif _ABOVE.fullmatch(_normalize_range(text_by_code[code])) and (
            {low - 2, _get_previous_float(low - 1)} & highs
        ):
            # Beside "under 40" or "30-39", "over 40" must include 40.
            ranges[code] = Range(low - 1, high)
    return ranges


def _normalize_range(text: str) -> str:
    return " ".join(_UNIT.sub("", get_label_key(text)).split())


def _get_previous_float(value: float) -> float:
    return math.nextafter(value, -math.inf)


def _parse_range(text: str) -> Range | None:
    text = _normalize_range(text)
    for pattern in (_CLOSED, _HALF_OPEN, _AT_LEAST, _ABOVE, _UPPER_BOUND, _BELOW):
        if match := pattern.fullmatch(text):
            numbers = [float(group) for group in match.groups() if group]
            first = numbers[0]
            last = numbers[-1]
            parsed = {
                _CLOSED: Range(first, last),
                _HALF_OPEN: Range(first, _get_previous_float(last)),
                _AT_LEAST: Range(first, math.inf),
                _ABOVE: Range(first + 1 if first.is_integer() else first, math.inf),
                _UPPER_BOUND: Range(-math.inf, last),
                _BELOW: Range(-math.inf, _get_previous_float(last)),
            }[pattern]
            return parsed if parsed.low <= parsed.high else None
    return None
