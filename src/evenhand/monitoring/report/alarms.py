"""The "Alarms" and "Every alarm" sections."""

from operator import attrgetter

from evenhand.monitoring.schema import Alarm, AlarmKind, MonitorRecord
from evenhand.reporting.document import (
    Block,
    Callout,
    Column,
    Paragraph,
    Section,
    Status,
    Table,
    Tone,
)
from evenhand.reporting.findings import MAX_LISTED_FINDINGS, drop_redundant_intersections
from evenhand.results.verdict import SELECTION_MEASURES

_MAX_ALARM_CALLOUT_COUNT = 6
_TONE_BY_KIND: dict[AlarmKind, Tone] = {
    "disparity": "bad",
    "change": "bad",
    "widening": "bad",
    "mix": "unsure",
    "improvement": "good",
}


def _list_events(record: MonitorRecord) -> list[Alarm]:
    return sorted([*record.alarms, *record.improvements], key=attrgetter("period"))


def _get_priority(alarm: Alarm) -> tuple[bool, int, bool]:
    return alarm.kind != "mix", -len(alarm.group), alarm.measure in SELECTION_MEASURES


def build_alarms_section(record: MonitorRecord) -> Section:
    """Show the alarms of highest priority, the latest in a tie, in chronological order."""
    events = _list_events(record)
    candidates = drop_redundant_intersections(events, get_scope=attrgetter("measure", "segment"))
    selected = sorted(candidates, key=_get_priority)[-_MAX_ALARM_CALLOUT_COUNT:]
    blocks: list[Block] = [
        Callout(alarm.period, _TONE_BY_KIND[alarm.kind], f"{alarm.kind.capitalize()}. {alarm.text}")
        for alarm in candidates
        if alarm in selected
    ]
    if omitted_count := len(events) - len(blocks):
        text = f"Further alarms: {omitted_count:,}. The full report lists them all."
        blocks.append(Paragraph(text))
    return Section("Alarms", blocks)


def build_all_alarms_section(record: MonitorRecord) -> Section:
    """Build the appendix of alarms, the latest first. It is empty for one, which has a callout."""
    columns = [Column("Raised"), Column("Kind"), Column("What happened")]
    rows = [
        (alarm.period, Status(alarm.kind, _TONE_BY_KIND[alarm.kind]), alarm.text)
        for alarm in reversed(_list_events(record))
    ]
    table = Table("All alarms", columns, rows, max_rows=MAX_LISTED_FINDINGS)
    return Section("Every alarm", [table] if len(rows) > 1 else [], is_appendix=True)
