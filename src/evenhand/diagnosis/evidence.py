"""What a check returns, and the helpers that turn its estimates into findings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from evenhand.comparison.conversion import to_optional_float
from evenhand.results.schema import Finding, IntervalEstimate, Severity
from evenhand.results.verdict import HIGH_SEVERITY_RATIO, get_severity
from evenhand.stats.arrays import BoolArray, FloatArray
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.multiplicity import apply_holm

INSEPARABLE_ESTIMATE = IntervalEstimate(None, None, "the controls alone tell these groups apart")


@dataclass(frozen=True)
class Evidence:
    """The output of a check. `entries` are structs of `schema`, which the record lists by type."""

    findings: Sequence[Finding] = ()
    entries: Sequence[Struct] = ()
    has_enough_data: bool = True
    incomplete_reason: str | None = None  # Why one attribute, or all, could not be examined.


def merge_evidence(parts: Iterable[Evidence]) -> Evidence:
    """Concatenate `parts`, keeping the first `incomplete_reason`."""
    parts = list(parts)
    return Evidence(
        [finding for part in parts for finding in part.findings],
        [entry for part in parts for entry in part.entries],
        all(part.has_enough_data for part in parts),
        next((part.incomplete_reason for part in parts if part.incomplete_reason), None),
    )


def build_normal_estimate(value: float, standard_error: float, alpha: float) -> IntervalEstimate:
    """Return `value` with its normal interval at level 1 - `alpha`."""
    margin = get_critical_z(alpha) * standard_error
    interval = (float(value - margin), float(value + margin)) if np.isfinite(margin) else None
    return IntervalEstimate(to_optional_float(value), interval)


def get_shortfall_severity(value: float, expected: float, threshold: float) -> Severity:
    """Return the severity of `value` / `expected`, without dividing, as `expected` may be 0."""
    return get_severity(
        exceeds_limit=value < threshold * expected,
        exceeds_high_limit=value < HIGH_SEVERITY_RATIO * expected,
    )


def get_significance_mask(p_values: Sequence[float] | FloatArray, alpha: float) -> BoolArray:
    """Apply Holm's correction with equal weights."""
    weights = np.full(len(p_values), 1 / max(len(p_values), 1))
    return apply_holm(np.array(p_values), weights, alpha)
