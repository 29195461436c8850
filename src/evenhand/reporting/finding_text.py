"""The plain-language text of a finding on one of the audit's measures."""

from dataclasses import replace

from evenhand.config.features import AuditSettings
from evenhand.reporting.amount_text import MEAN_MEASURES, describe_mean_finding
from evenhand.reporting.document import Estimate, Unit
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    MEASURE_NAMES,
    describe_adverse_decision,
    describe_decision,
    format_group_name,
    format_interval_suffix,
    format_multiple,
    format_people,
    format_segment,
    format_standard_deviations,
    join_words,
)
from evenhand.results.schema import Finding, FindingSide
from evenhand.results.verdict import is_material
lazy from evenhand.reporting.adjusted.statements import describe_adjusted_finding

_ERROR_NAMES = {
    "equal_opportunity": "False negatives",
    "equalized_odds": "False positives",
    "predictive_parity": "Among positives, mistakes",
}


def describe_finding(
    finding: Finding,
    settings: AuditSettings,
    *,
    is_stratified: bool = False,
    is_stratum: bool = False,
) -> str:
    """Return the text of `finding`: its group, both groups' counts, and the gap.

    `is_stratified` marks the rates as like for like even without `settings.strata_name`.
    `is_stratum` says that its `segment` is a stratum, and not a value of `settings.by`.
    """
    scope = ""
    if finding.segment is not None:
        columns = settings.strata_columns if is_stratum else settings.by
        scope = f"in {format_segment(columns, finding.segment)}, "
        settings = replace(settings, by=(), strata=None if is_stratum else settings.strata)
    own = finding.own
    other = finding.other
    if own is None or other is None or own.n is None:
        text = _describe_suppressed_gap(finding)
    elif finding.measure == "adjusted_gap":
        text = describe_adjusted_finding(finding, settings.amount, settings)
        text = " ".join([text, *_describe_weighted_value(finding)])
    elif finding.measure == "calibration":
        text = _describe_calibration_gap(finding, own, other, settings)
    elif finding.measure in MEAN_MEASURES:
        text = " ".join([describe_mean_finding(finding, settings), *_describe_certainty(finding)])
    else:
        own_rate = _format_rate(own, settings, is_stratified=is_stratified)
        other_rate = _format_rate(other, settings, is_stratified=is_stratified)
        if finding.measure == "impact_ratio":
            text = _describe_impact_ratio(finding, own_rate, other_rate, settings)
        elif finding.measure == "adverse_ratio":
            own_rate, other_rate = (
                _format_rate(_complement_side(side), settings, is_stratified=is_stratified)
                for side in (own, other)
            )
            text = _describe_adverse_ratio(finding, own_rate, other_rate, settings)
        else:
            text = _describe_error_rate_gap(finding, own_rate, other_rate, settings)
        text = " ".join([text, *_describe_certainty(finding), *_describe_weighted_value(finding)])
    return f"{format_group_name(finding.attributes, finding.group)}: {scope}{text}"


def summarize_certainty(finding: Finding) -> str:
    """Return a banner's sentence on the evidence for a material `finding`."""
    text = "The gap is more than chance explains"
    if finding.z is not None:
        text += f", at {format_standard_deviations(finding.z)}"
    if finding.crossing_shown is None:
        return f"{text}."
    if finding.crossing_shown:
        return f"{text}, and is shown to be past the limit."
    return f"{text}, though its true size may be within the limit."


def _describe_suppressed_gap(finding: Finding) -> str:
    step = f" at {finding.step}" if finding.step else ""
    return (
        f"worse off on {MEASURE_NAMES[finding.measure]}{step}, by more than chance explains. "
        "The figures are hidden, as they could give away a small count."
    )


def _describe_calibration_gap(
    finding: Finding, own: FindingSide, other: FindingSide, settings: AuditSettings
) -> str:
    assert own.n is not None
    return (
        f"{settings.score} judges this group more harshly than its outcomes warrant. Of "
        f"{format_people(own.n)}, {format_number(own.value, 'percent')} had the event that it "
        f"predicts, against {format_number(other.value, 'percent')} of others with the same "
        f"scores: a gap of {_format_gap(finding, 'points', settings)}."
    )


def _describe_impact_ratio(
    finding: Finding, own_rate: str, other_rate: str, settings: AuditSettings
) -> str:
    ratio = format_number(finding.value, "ratio", settings.threshold)
    text = (
        f"{own_rate} {describe_decision(settings, step=finding.step)}, "
        f"against {other_rate} for {_format_other_name(finding)}. "
        f"That is {ratio} times the rate{_format_interval(finding, 'ratio', settings)}, "
        f"a shortfall of about {format_people(finding.people or 0)}."
    )
    adverse_ratio = finding.adverse_ratio.value if finding.adverse_ratio else None
    if adverse_ratio and adverse_ratio > settings.max_adverse_ratio:
        decision = describe_adverse_decision(settings, step=finding.step)
        text += f" They {decision} {format_multiple(adverse_ratio, settings)} as often."
    return text


def _describe_adverse_ratio(
    finding: Finding, own_rate: str, other_rate: str, settings: AuditSettings
) -> str:
    affected = f"about {format_people(finding.people or 0)} more than at the other rate"
    comparison = f"That is {affected}."
    if finding.value is not None:
        interval = _format_interval(finding, "ratio", settings)
        multiple = format_multiple(finding.value, settings)
        comparison = f"That is {multiple} as often{interval}, or {affected}."
    return (
        f"{own_rate} {describe_adverse_decision(settings, step=finding.step)}, "
        f"against {other_rate} for {_format_other_name(finding)}. {comparison}"
    )


def _complement_side(side: FindingSide) -> FindingSide:
    count = None if side.count is None or side.n is None else side.n - side.count
    return FindingSide(count, side.n, None if side.value is None else 1 - side.value)


def _describe_error_ratio(finding: Finding, settings: AuditSettings) -> str:
    """Return a sentence on the ratio of the two error rates if it is past its limit, or ""."""
    ratio = finding.error_ratio.value if finding.error_ratio else None
    if not ratio or max(ratio, 1 / ratio) <= settings.max_adverse_ratio:
        return ""
    labels = finding.group if ratio > 1 else finding.against
    return (
        f" {_ERROR_NAMES[finding.measure]} are {format_multiple(max(ratio, 1 / ratio), settings)} "
        f"as frequent for {format_group_name(finding.attributes, labels)}."
    )


def _describe_weighted_value(finding: Finding) -> list[str]:
    """Return a sentence on the other end of an estimated group's range."""
    if finding.weighted_value is None:
        return []
    ratio = format_number(finding.weighted_value, "ratio")
    text = f"Weighting by the probabilities gives {ratio} times"
    if finding.holds_when_weighted:
        return [f"{text}, so this holds under both estimates."]
    return [f"{text}, so this rests on the regression estimate alone."]


def _describe_certainty(finding: Finding) -> list[str]:
    """Return a sentence on the standard deviations, and on whether the crossing itself is shown."""
    if finding.z is None:
        return []
    deviations = format_standard_deviations(finding.z)
    if not is_material(finding):
        return [f"The gap is {deviations}."]
    if finding.crossing_shown:
        return [f"The gap is {deviations}, and is shown to be past the limit."]
    return [f"The gap is real, at {deviations}, but its true size may be within the limit."]


def _describe_error_rate_gap(
    finding: Finding, own_rate: str, other_rate: str, settings: AuditSettings
) -> str:
    if event_values := join_words(settings.outcome_positive, "or"):
        event = f"{settings.outcome} = {event_values}"
        non_event = f"{settings.outcome} other than {event_values}"
    else:
        event = f"{settings.outcome} = true"
        non_event = f"{settings.outcome} = false"
    positive_decision = describe_decision(settings, is_positive=True)
    denominator, numerator = {
        "equal_opportunity": (f"with {event}", positive_decision),
        "equalized_odds": (f"with {non_event}", positive_decision),
        "predictive_parity": (f"who {positive_decision}", f"had {event}"),
    }[finding.measure]
    affected = f", or about {format_people(finding.people)}" if finding.people else ""
    return (
        f"of those {denominator}, {own_rate} {numerator}, "
        f"against {other_rate} for {_format_other_name(finding)}. "
        f"The gap in {MEASURE_NAMES[finding.measure]} ({finding.measure.replace('_', ' ')}) is "
        f"{_format_gap(finding, 'points', settings)}{affected}."
        f"{_describe_error_ratio(finding, settings)}"
    )


def _format_other_name(finding: Finding) -> str:
    return format_group_name(finding.attributes, finding.against)


def _format_rate(side: FindingSide, settings: AuditSettings, *, is_stratified: bool) -> str:
    rate = format_number(side.value, "percent")
    if side.count is None:
        return f"an estimated {rate}"
    if is_stratified or settings.strata_name:
        rate += " like for like"
    elif settings.weight:
        rate += " weighted"
    return f"{side.count:,} of {side.n:,} ({rate})"


def _format_gap(finding: Finding, unit: Unit, settings: AuditSettings) -> str:
    return format_number(finding.value, unit) + _format_interval(finding, unit, settings)


def _format_interval(finding: Finding, unit: Unit, settings: AuditSettings) -> str:
    estimate = Estimate.from_interval(finding.value, finding.interval)
    return format_interval_suffix(estimate, unit, settings, settings.threshold)
