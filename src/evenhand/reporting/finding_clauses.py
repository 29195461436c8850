"""One clause per finding, for a banner: who, and how much."""

from collections.abc import Iterator, Sequence

from evenhand.config.features import AuditSettings
from evenhand.reporting.amount_text import format_amount, format_relative_gap
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    MEASURE_NAMES,
    describe_adverse_decision,
    describe_decision,
    format_group_name,
    format_multiple,
)
from evenhand.results.schema import Finding

_MAX_FURTHER_CLAUSE_COUNT = 2


def format_gap_clause(finding: Finding, settings: AuditSettings) -> str:
    """Format a finding on one of the audit's measures, or return "" if its figures are hidden."""
    own = finding.own
    other = finding.other
    if own is None or other is None or own.value is None or other.value is None:
        return ""
    subject = f"for {format_subject(finding)}"
    if settings.strata_name and not finding.segment:
        subject += f" within each {settings.strata_name}"
    other_name = format_group_name(finding.attributes, finding.against)
    rates = [own.value, other.value]
    if finding.measure == "adverse_ratio":
        rates = [1 - rate for rate in rates]
    own_rate, other_rate = (format_number(rate, "percent") for rate in rates)
    against = f"against {other_rate} for {other_name}"
    match finding.measure:
        case "impact_ratio":
            ratio = format_number(finding.value, "ratio", settings.threshold)
            decision = describe_decision(settings, step=finding.step)
            return f"{subject}, {own_rate} {decision}, {against} ({ratio} times the rate)"
        case "adverse_ratio":
            size = (
                f" ({format_multiple(finding.value, settings)} as often)" if finding.value else ""
            )
            decision = describe_adverse_decision(settings, step=finding.step)
            return f"{subject}, {own_rate} {decision}, {against}{size}"
        case "mean_gap" | "mean_error" | "error_size" as measure:
            quantity = settings.amount if measure == "mean_gap" else f"the {MEASURE_NAMES[measure]}"
            return f"{subject}, {quantity} is {format_amount_gap(finding)} than for {other_name}"
        case "calibration":
            return f"{subject}, the gap in calibration is {format_number(finding.value, 'points')}"
        case "equal_opportunity" | "equalized_odds" | "predictive_parity" as measure:
            return f"{subject}, the {MEASURE_NAMES[measure]} is {own_rate}, {against}"
    return ""


def format_subject(finding: Finding) -> str:
    """Name the group of `finding`, with its segment or stratum."""
    name = format_group_name(finding.attributes, finding.group)
    return f"{name} in {finding.segment}" if finding.segment else name


def format_amount_gap(finding: Finding) -> str:
    """Format a gap in an amount as "9.1% lower" or, if it has no percentage, "4,251 lower"."""
    if finding.relative_gap and finding.relative_gap.value is not None:
        return format_relative_gap(finding.relative_gap.value)
    gap = finding.value or 0
    return f"{format_amount(abs(gap))} {'lower' if gap < 0 else 'higher'}"


def iterate_gap_statements(lead: str, clauses: Sequence[str]) -> Iterator[str]:
    """Yield a sentence for the first of `clauses`, after `lead`, and one for the others."""
    first, *others = clauses
    yield f"{lead}{first}."
    named = others[:_MAX_FURTHER_CLAUSE_COUNT]
    if omitted_count := len(others) - len(named):
        named.append(f"and {omitted_count:,} more")
    if named:
        yield f"Also, {'; '.join(named)}."
