"""The plain-language text of a gap in an amount, or in its errors."""

from evenhand.comparison.amount_scale import get_basis_point_factor
from evenhand.config.features import AuditSettings
from evenhand.reporting.document import Estimate
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    format_group_name,
    format_interval_suffix,
    format_people,
)
from evenhand.results.schema import Finding, IntervalEstimate

MEAN_MEASURES = ("mean_gap", "mean_error", "error_size")
_MIN_WHOLE_AMOUNT = 1000  # From here, decimals are noise.


def format_basis_points(value: float, factor: int) -> str:
    """Format the size of a gap in an interest rate, with a decimal if it is small."""
    points = abs(value) * factor
    return f"{points:,.{0 if points >= 10 else 1}f} basis points"


def format_amount(value: float | None) -> str:
    is_whole = value is not None and abs(value) >= _MIN_WHOLE_AMOUNT
    return format_number(round(value) if value is not None and is_whole else value, "number")


def format_relative_gap(share: float) -> str:
    """Format -0.091 as "9.1% lower"."""
    return f"{abs(share):,.1%} {'lower' if share < 0 else 'higher'}"


def describe_mean_finding(finding: Finding, settings: AuditSettings) -> str:
    """Describe a finding on one of MEAN_MEASURES, without the name of its group."""
    own = finding.own
    other = finding.other
    assert own is not None and other is not None and own.n is not None
    other_name = format_group_name(finding.attributes, finding.against)
    scope = f" within each {settings.strata_name}" if settings.strata_name else ""
    quantity = settings.amount
    if finding.measure == "mean_error":
        quantity = f"{settings.amount} minus {settings.actual}"
    elif finding.measure == "error_size":
        quantity = f"the size of the error in {settings.amount}"
    means = (
        f"averages {format_amount(own.value)} over {format_people(own.n)}, against "
        f"{format_amount(other.value)}"
    )
    factor = get_basis_point_factor(settings, other.value)
    relative_gap = finding.relative_gap
    if relative_gap is None or relative_gap.value is None:
        estimate = Estimate.from_interval(finding.value, finding.interval)
        gap = format_amount(finding.value) + format_interval_suffix(estimate, "number", settings)
        if finding.measure == "mean_gap" and factor:
            gap += f", or {format_basis_points(finding.value or 0, factor)}"
        return f"{quantity} {means} for {other_name}. The gap{scope} is {gap}."
    gap = format_amount(abs(finding.value or 0))
    if factor:
        gap = format_basis_points(finding.value or 0, factor)
    interval = format_interval_suffix(_get_magnitude(relative_gap), "percent", settings)
    return (
        f"{quantity} is {format_relative_gap(relative_gap.value)} than for {other_name}{scope}"
        f"{interval}, or about {gap}. {'Overall it' if scope else 'It'} {means}."
    )


def _get_magnitude(estimate: IntervalEstimate) -> Estimate:
    """Mirror a negative `estimate`, to go with the word "lower"."""
    value, low, high = Estimate.from_record(estimate)
    if value is None or value >= 0:
        return Estimate(value, low, high)
    return Estimate(-value, high and -high, low and -low)
