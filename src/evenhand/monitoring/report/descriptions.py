"""The plain-language text of each alarm and finding."""

from msgspec.structs import replace

from evenhand.config.features import RecordSettings
from evenhand.monitoring.schema import Alarm, MonitorRecord
from evenhand.reporting.document import Estimate, Unit
from evenhand.reporting.finding_text import describe_finding
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    MEASURE_NAMES,
    format_group_name,
    format_interval_suffix,
    format_threshold,
)
from evenhand.results.schema import Finding, TimePattern
from evenhand.results.verdict import SELECTION_MEASURES

_UNIT_BY_MEASURE: dict[str, Unit] = {
    "impact_ratio": "ratio",
    "adverse_ratio": "ratio",
    "share": "percent",
}
_VERB_BY_KIND = {"change": "worsened", "improvement": "improved", "mix": "moved"}
_PATTERN_DESCRIPTIONS: dict[TimePattern, str] = {
    "lasting": "This is a lasting disparity: no change for the worse is shown.",
    "recent": "Earlier periods look better, though a change is not yet shown.",
    "changed": "This follows a change for the worse.",
    "widening": "The gap has widened steadily, as it does in a feedback loop.",
}


def add_descriptions(record: MonitorRecord) -> MonitorRecord:
    """Return `record` with the `text` of every alarm and finding filled in."""
    settings = record.settings

    def describe_alarms(alarms: list[Alarm]) -> list[Alarm]:
        return [replace(alarm, text=_describe_alarm(alarm, settings)) for alarm in alarms]

    findings = [
        replace(finding, text=_describe_current_finding(finding, settings))
        for finding in record.findings
    ]
    return replace(
        record,
        alarms=describe_alarms(record.alarms),
        improvements=describe_alarms(record.improvements),
        findings=findings,
    )


def _describe_alarm(alarm: Alarm, settings: RecordSettings) -> str:
    unit = _UNIT_BY_MEASURE.get(alarm.measure, "points")
    before = format_number(alarm.before, unit, settings.threshold)
    value = format_number(alarm.value, unit, settings.threshold)
    segment = f" in {alarm.segment}" if alarm.segment else ""
    subject = (
        f"{format_group_name(alarm.attributes, alarm.group)}{segment}: the {_format_measure(alarm)}"
    )
    if alarm.against:
        subject += f" against {format_group_name(alarm.attributes, alarm.against)}"
    if alarm.kind == "disparity":
        is_ratio = alarm.measure == "impact_ratio"
        limit = f"below {format_threshold(settings)}" if is_ratio else "past its limit"
        if alarm.value is None:  # The comparator had no unfavourable decision.
            value = "unbounded"
        prefix = "in" if alarm.began == alarm.period else f"from {alarm.began} to"
        return f"{subject} was {value} {prefix} {alarm.period}, {limit} and beyond chance."
    if alarm.kind == "widening":
        return (
            f"{subject} has worsened steadily since about {alarm.began}, from {before} to {value}. "
            "A feedback loop looks like this."
        )
    verb = _VERB_BY_KIND[alarm.kind]
    return f"{subject} {verb} from {before} to {value}, beginning in {_format_start(alarm)}."


def _format_measure(alarm: Alarm) -> str:
    if alarm.measure == "share":
        return "share of people"
    if alarm.measure in SELECTION_MEASURES:
        name = "impact ratio" if alarm.measure == "impact_ratio" else "ratio of unfavourable rates"
        return f"{name} at {alarm.step}" if alarm.step else name
    return f"gap in {MEASURE_NAMES[alarm.measure]}"


def _format_start(alarm: Alarm) -> str:
    earliest, latest = alarm.began_between or (alarm.began, alarm.began)
    return alarm.began if earliest == latest else f"{alarm.began} ({earliest} to {latest})"


def _describe_current_finding(finding: Finding, settings: RecordSettings) -> str:
    if finding.measure == "calibration":
        text = _describe_calibration_gap(finding, settings)
    else:
        # Rates are standardised within periods, as an audit's are within strata.
        text = describe_finding(replace(finding, segment=None), settings, is_stratified=True)
    pattern = f" {_PATTERN_DESCRIPTIONS[finding.pattern]}" if finding.pattern else ""
    segment = f" in {finding.segment}" if finding.segment else ""
    return f"Since {finding.since}{segment}, {text}{pattern}"


def _describe_calibration_gap(finding: Finding, settings: RecordSettings) -> str:
    """Describe a gap against one comparator. An audit's is against all other groups pooled."""
    assert finding.own is not None and finding.other is not None
    estimate = Estimate.from_interval(finding.value, finding.interval)
    return (
        f"{format_group_name(finding.attributes, finding.group)}: {settings.score} judges this "
        "group more harshly than its outcomes warrant. Like for like, "
        f"{format_number(finding.own.value, 'percent')} had the event that it predicts, against "
        f"{format_number(finding.other.value, 'percent')} of "
        f"{format_group_name(finding.attributes, finding.against)} with the same scores: a gap of "
        f"{format_number(finding.value, 'points')}"
        f"{format_interval_suffix(estimate, 'points', settings)}."
    )
