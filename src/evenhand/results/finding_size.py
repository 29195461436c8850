"""The size of a finding, as an acceptance states it."""

import decimal
import math

from evenhand.config.types import Measure
from evenhand.results.schema import Finding

_LOWER_IS_WORSE_MEASURES = ("impact_ratio", "representation")
_SUBGROUP_MEASURES = ("subgroup_rate", "subgroup_errors")  # Their `value` is a rate, not a gap.
_SIGNIFICANT_DIGITS = 3


def get_finding_size(finding: Finding) -> tuple[Measure, float | None]:
    """Return the measure on which `finding` is accepted, and its size, or None if undefined."""
    measure = finding.measure
    rate, other_rate = (side.value if side else None for side in (finding.own, finding.other))
    if measure in _SUBGROUP_MEASURES:
        return measure, None if rate is None or other_rate is None else abs(rate - other_rate)
    if measure == "adverse_ratio" and other_rate == 1:  # The ratio has no finite value to cap.
        return "impact_ratio", rate
    return measure, None if finding.value is None else abs(finding.value)


def is_worse(size: float, accepted_size: float, measure: Measure) -> bool:
    """Return whether `size` is past `accepted_size` by more than a rounding error."""
    if math.isclose(size, accepted_size):
        return False
    return size < accepted_size if measure in _LOWER_IS_WORSE_MEASURES else size > accepted_size


def format_size(size: float, measure: Measure) -> str:
    """Round `size` toward the worse side, so that accepting the text covers the finding."""
    rounding = decimal.ROUND_FLOOR if measure in _LOWER_IS_WORSE_MEASURES else decimal.ROUND_CEILING
    rounded = decimal.Context(_SIGNIFICANT_DIGITS, rounding).create_decimal(f"{size:.12g}")
    return f"{rounded:f}"
