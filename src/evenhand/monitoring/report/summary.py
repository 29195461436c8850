"""The report's headline, summary paragraph and next steps."""

from collections.abc import Iterator

from evenhand.config.groups import get_flag
from evenhand.monitoring.schema import GroupStatus, MonitorRecord
from evenhand.reporting import statuses
from evenhand.reporting.blockers import BLOCKER_LABELS
from evenhand.reporting.document import Status
from evenhand.reporting.finding_clauses import format_gap_clause, iterate_gap_statements
from evenhand.reporting.findings import drop_redundant_intersections
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    describe_undecided_gaps,
    format_group_name,
    format_multiple,
    format_standard_deviations,
    format_threshold,
    join_words,
)
from evenhand.results.schema import Finding, TimePattern
from evenhand.results.verdict import SELECTION_MEASURES, SEVERITIES, is_material

_MAX_NAMED_COUNT = 3
_MAX_GAP_RATIO = 0.995  # A higher ratio prints as 1.00.
_LEAD_BY_PATTERN: dict[TimePattern | None, str] = {
    "lasting": "All along, ",
    "recent": "Lately, ",
    "changed": "Since a change around {since}, ",
    "widening": "In a widening gap since {since}, ",
    None: "There is a small but real gap: ",
}
_LAPSED_LABEL = "no longer appearing in the data"
_ABSENT_LABEL = "not judged, as nobody has come for a year"


def get_headline(record: MonitorRecord) -> Status:
    """Return the verdict's headline, qualified by a small gap or an alarm on treatment."""
    is_plain = all(alarm.kind == "mix" for alarm in record.alarms)
    if record.verdict == "disparity" or is_plain:
        return statuses.get_headline(record.verdict, record.findings)
    if record.verdict == "inconclusive":
        text = "Alarms raised, and now inconclusive: not enough evidence either way"
        return Status(text, "unsure")
    return Status("Within the threshold now, but alarms were raised", "unsure")


def list_distinct_findings(record: MonitorRecord) -> list[Finding]:
    """List the findings, worst first, without intersections that only repeat another."""
    return drop_redundant_intersections(
        sorted(record.findings, key=lambda finding: SEVERITIES.index(finding.severity)),
        get_scope=lambda finding: (
            finding.measure in SELECTION_MEASURES or finding.measure,
            finding.step,
            finding.segment,
        ),
        get_rank=lambda finding: SEVERITIES.index(finding.severity),
    )


def build_summary(record: MonitorRecord) -> str:
    """Build at most three sentences: who, how much and how sure."""
    findings = list_distinct_findings(record)
    alarm_count = _format_alarm_count(record)
    if material := list(filter(is_material, findings)):
        z = material[0].z
        certainty = f"at {format_standard_deviations(z)}, " if z else ""
        last = f"The gap is beyond chance, {certainty}with {alarm_count}."
        if len(material) > 1:
            last = (
                f"All are beyond chance, {certainty and 'the first '}{certainty}with {alarm_count}."
            )
        return " ".join([*_describe_findings(record, material), last])
    gaps = [*_describe_findings(record, findings[:1])] if findings else _describe_widest_gap(record)
    if record.verdict == "within_threshold":
        settings = record.settings
        attributes = [table.attributes[0] for table in record.tables if len(table.attributes) == 1]
        status = (
            f"By {join_words(attributes)}, every group's favourable rate is now at least "
            f"{format_threshold(settings)} of its comparators', and its unfavourable rate at most "
            f"{format_multiple(settings.max_adverse_ratio, settings)} theirs."
        )
        return " ".join([status, *gaps, f"The history has {alarm_count}."])
    status = f"No disparity is shown now, with {alarm_count}, but this is not a pass."
    return " ".join([status, *gaps, *list_caveats(record)[:1]])


def _describe_findings(record: MonitorRecord, findings: list[Finding]) -> Iterator[str]:
    lead = _LEAD_BY_PATTERN[findings[0].pattern].format(since=findings[0].since)
    clauses = [format_gap_clause(finding, record.settings) for finding in findings]
    return iterate_gap_statements(lead, clauses)


def _describe_widest_gap(record: MonitorRecord) -> list[str]:
    """Return a sentence on the single-attribute ratio that is worst against its limit, if any."""
    settings = record.settings
    candidates = []
    for table in record.tables:
        for group in table.groups if len(table.attributes) == 1 else []:
            if not group.against or group.verdict == "absent":
                continue
            name, other_name = (
                format_group_name(table.attributes, labels)
                for labels in (group.group, group.against)
            )
            if (ratio := group.impact_ratio) is not None and ratio < _MAX_GAP_RATIO:
                size = f"{format_number(ratio, 'ratio', settings.threshold)} times the favourable"
                candidates.append((ratio / settings.threshold, name, size, other_name))
            if (ratio := group.adverse_ratio) and ratio > 1 / _MAX_GAP_RATIO:
                size = f"{format_multiple(ratio, settings)} the unfavourable"
                candidates.append((settings.max_adverse_ratio / ratio, name, size, other_name))
    gap = "overall gap" if settings.by else "gap"
    return [
        f"The widest {gap}, which is not confirmed, is for {name}: {size} rate of {other_name}."
        for _, name, size, other_name in sorted(candidates)[:1]
    ]


def _format_alarm_count(record: MonitorRecord) -> str:
    duration = _format_count(len(record.periods), str(record.settings.every))
    if not record.alarms:
        return f"no alarm in {duration}"
    alarm_count = _format_count(len(record.alarms), "alarm")
    return f"{alarm_count} in {duration} (last in {record.alarms[-1].period})"


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _get_caveat_label(group: GroupStatus) -> str | None:
    if group.lapsed and group.verdict != "disparity":
        return _LAPSED_LABEL
    if group.blocker:
        return BLOCKER_LABELS[group.blocker]
    if group.verdict == "absent":
        return _ABSENT_LABEL
    # A record of 0.1.0 has no blockers.
    if group.verdict == "inconclusive" and len(group.group) == 1:
        return BLOCKER_LABELS["suspected_gap" if group.slipping else "sample_size"]
    return None


def list_caveats(record: MonitorRecord) -> list[str]:
    """List what prevents a pass or was not judged, the most serious first."""
    names_by_label: dict[str, list[tuple[int, str]]] = {
        label: [] for label in (_LAPSED_LABEL, *BLOCKER_LABELS.values(), _ABSENT_LABEL)
    }
    scopes = [
        ("", record.tables),
        *((f" in {item.label}", item.tables) for item in (*record.segments, *record.strata)),
    ]
    for suffix, tables in scopes:
        for table in tables:
            for group in table.groups:
                if label := _get_caveat_label(group):
                    name = format_group_name(table.attributes, group.group) + suffix
                    names_by_label[label].append((len(table.attributes), name))
    caveats = []
    for label, entries in names_by_label.items():
        names = [name for size, name in entries if size == 1] or [name for _, name in entries]
        if names:
            caveats.append(
                f"{label.capitalize()}: {join_words(names, max_count=_MAX_NAMED_COUNT)}."
            )
    caveats += describe_undecided_gaps(item for item in record.undecided if item != "impact_ratio")
    if labels := [period.period for period in record.periods if period.outcomes == "waiting"]:
        periods = join_words(labels, max_count=_MAX_NAMED_COUNT)
        caveats.append(f"Error rates wait for more outcomes in {periods}.")
    if labels := [period.period for period in record.periods if not period.people]:
        periods = join_words(labels, max_count=_MAX_NAMED_COUNT)
        caveats.append(f"There are no decisions in {periods}.")
    return caveats


def list_next_steps(record: MonitorRecord) -> list[str]:
    """List what the reader should do about the alarms and the verdict."""
    steps = []
    first_alarm_by_kind = {alarm.kind: alarm for alarm in reversed(record.alarms)}
    if change := first_alarm_by_kind.get("change"):
        steps.append(
            f"Find what changed around {change.began}: the model, a cutoff, a source of data, or "
            "who decides."
        )
    if "widening" in first_alarm_by_kind:
        steps.append("Check whether past decisions feed the data that the model is retrained on.")
    if record.verdict == "disparity":
        steps.append("Find where the gap comes from, with evenhand diagnose.")
    if mix := first_alarm_by_kind.get("mix"):
        steps.append(
            "Ask why the people coming forward, or what is recorded of them, changed around "
            f"{mix.began}."
        )
    blockers = {group.blocker for table in record.tables for group in table.groups}
    if any(group.lapsed for table in record.tables for group in table.groups):
        steps.append(
            "Check that groups are still recorded as before. If one has a new name, join the two "
            f"with {get_flag('merge')}."
        )
    elif blockers & {"missing_decisions", "unknown_group"}:
        steps.append("Fill in the missing decisions or groups: waiting will not make up for them.")
    elif record.verdict == "inconclusive":
        steps.append("Add earlier periods if you have them, or wait: evidence builds up.")
    return [*steps, "Run this again as new decisions come. Looking often adds no false alarms."]
