"""From comparisons to a verdict: the allocation of alpha, severity, and the verdict itself."""

from collections.abc import Iterable, Sequence
from typing import get_args

from evenhand.results.schema import Finding, Severity, Verdict

SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # In descending order.
SELECTION_MEASURES = ("impact_ratio", "adverse_ratio")  # Two views of one test.
HIGH_SEVERITY_RATIO = 0.6
HIGH_SEVERITY_ADVERSE_RATIO = 2.0
HIGH_SEVERITY_LIMIT_MULTIPLE = 2


def allocate_alpha[K](alpha: float, primary: K | None, secondary: Sequence[K]) -> dict[K, float]:
    """Divide `alpha` among families of tests.

    The `primary` family gets half, and the `secondary` families share the other half equally.
    Where either is absent, the other gets all of `alpha`.
    """
    half = alpha / 2 if primary is not None and secondary else alpha
    allocation = {family: half / len(secondary) for family in secondary}
    return allocation if primary is None else {primary: half} | allocation


def get_severity(*, exceeds_limit: bool, exceeds_high_limit: bool) -> Severity:
    """Return the severity of a significant gap. Within its limit it is LOW."""
    if not exceeds_limit:
        return "LOW"
    return "HIGH" if exceeds_high_limit else "MEDIUM"


def is_material(finding: Finding) -> bool:
    """Return whether `finding` is past its limit."""
    return finding.severity != "LOW"


def compute_verdict(findings: Iterable[Finding], *, is_undecided: bool) -> Verdict:
    """Return a disparity for any material finding. Otherwise, undecided is never a pass."""
    if any(map(is_material, findings)):
        return "disparity"
    return "inconclusive" if is_undecided else "within_threshold"
