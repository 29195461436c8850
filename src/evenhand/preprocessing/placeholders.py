"""Numbers in a protected attribute that stand for "not known", such as 8888 and -9."""

from collections.abc import Sequence

from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.preprocessing.column_roles import ProtectedKind, get_protected_kinds
from evenhand.preprocessing.labels import Labels, parse_number

MAX_AGE = 125
PLACEHOLDER_NUMBERS = (
    *(-1, -2, -3, -4, -5, -6, -7, -8, -9, -77, -88, -97, -98, -99, -999, -9999),
    *(99, 777, 888, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 88888, 99999, 999999, 9999999),
)

_MIN_SPIKE_SHARE = 0.02
_MIN_SPIKE_COUNT = 5
_MIN_MAGNITUDE_RATIO = 10


def is_age_column(column: str, edges: Sequence[float]) -> bool:
    """Return whether a column that is banded at `edges` holds ages in years."""
    is_in_years = min(edges) > 0 and max(edges) <= MAX_AGE
    return is_in_years and ProtectedKind.AGE in get_protected_kinds(column)


def find_placeholder_codes(labels: Labels, group_codes: Sequence[int]) -> list[int]:
    """Return those of `group_codes` whose label is a placeholder far from every other label."""
    number_by_code = {code: parse_number(labels.names[code]) for code in group_codes}
    candidates = {
        code: number
        for code, number in number_by_code.items()
        if number is not None and number in PLACEHOLDER_NUMBERS
    }
    others = [number for code, number in number_by_code.items() if code not in candidates]
    if not others:
        return []
    numbers = [number for number in others if number is not None]
    minimum = min(numbers, default=1)
    maximum = max(numbers, default=1)

    def is_isolated(number: float) -> bool:
        if number > 0:
            return number >= _MIN_MAGNITUDE_RATIO * maximum
        # -1 is a group in a column coded -1 and 1, and so is -2 in a scale from -2 to 2.
        is_in_scale = -number <= maximum and (minimum == 0 or len(others) == 1)
        return minimum >= 0 and not is_in_scale

    return [code for code, number in candidates.items() if is_isolated(number)]


def reject_frequent_placeholders(
    labels: Labels, codes: Sequence[int], edges: Sequence[float]
) -> None:
    """Raise InputError if many people have a placeholder far from the band `edges`.

    Unlike an age, such a quantity may really be 9999, so the user must say.
    """
    min_count = max(_MIN_SPIKE_COUNT, _MIN_SPIKE_SHARE * sum(labels.counts))
    for code in codes:
        name = labels.names[code]
        number = parse_number(name)
        if labels.counts[code] < min_count or number is None or number not in PLACEHOLDER_NUMBERS:
            continue
        if number < 0 < edges[0] or number > 2 * abs(edges[-1]):
            scoped = {labels.column: [name]}
            raise InputError(
                f"Column {quote_value(labels.column)} holds "
                f"{format_values(labels.get_counts([code]))}, which may be a code for not known.",
                hint=t"Set {Parameter('unknown', scoped)} or {Parameter('known', scoped)}.",
                column=labels.column,
            )
