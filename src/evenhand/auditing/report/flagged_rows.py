"""The ranked table of the segments' gaps: findings, then those at two standard deviations."""

from collections.abc import Iterator
from typing import NamedTuple

from evenhand.auditing.report.queries import find_reference_group, get_verdict_ratio
from evenhand.auditing.schema import AuditRecord, SegmentResult
from evenhand.comparison.rule import SUSPECTED_GAP_Z
from evenhand.comparison.schema import GroupResult
from evenhand.config.features import AuditSettings
from evenhand.reporting.document import Column, Status, Table
from evenhand.reporting.findings import drop_redundant_intersections
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import MEASURE_NAMES, format_group_name, format_intersection
from evenhand.reporting.statuses import SEVERITY_TONES
from evenhand.results.schema import Finding
from evenhand.results.verdict import SEVERITIES
from evenhand.stats.distributions import get_critical_z

_MAX_ROW_COUNT = 25
_SUSPECTED_STATUS = Status("UNSURE", "unsure")
_STATUS_ORDER = ("HIGH", "MEDIUM", _SUSPECTED_STATUS.text, "LOW")


class _FlaggedRow(NamedTuple):
    segment: str
    step: str
    groups: str
    gap: str
    deviations: float | None
    shortfall: int | None
    status: Status


def build_flagged_table(record: AuditRecord) -> Table:
    settings = record.settings
    findings = drop_redundant_intersections(
        [finding for finding in record.findings if finding.segment is not None],
        get_scope=lambda finding: (finding.measure, finding.step, finding.segment),
        get_rank=lambda finding: SEVERITIES.index(finding.severity),
    )
    rows = [_build_finding_row(finding, settings) for finding in findings]
    for segment in [] if settings.uses_mean_gaps or record.adjustment else record.segments:
        rows += _iterate_suspected_rows(segment, settings)
    rows.sort(
        key=lambda row: (
            _STATUS_ORDER.index(row.status.text),
            -(row.shortfall or 0),
            -(row.deviations or 0),
        )
    )
    columns = [
        Column(format_intersection(settings.by)),
        Column("Step"),
        Column("Group"),
        Column("Gap"),
        Column("Std. deviations", "number"),
        Column("Shortfall", "count"),
        Column("Severity"),
    ]
    note = "The shortfall is how many more would have fared well at the other group's rate."
    if any(row.status == _SUSPECTED_STATUS for row in rows):
        note += (
            " UNSURE is past a limit at two standard deviations, but is not significant once the "
            "number of comparisons is allowed for."
        )
    if any(row.step for row in rows):
        cells = [tuple(row._replace(step=row.step or "Overall")) for row in rows]
        return Table("Flagged rows", columns, cells, note, _MAX_ROW_COUNT)
    del columns[1]
    return Table(
        "Flagged rows", columns, [(row[0], *row[2:]) for row in rows], note, _MAX_ROW_COUNT
    )


def _build_finding_row(finding: Finding, settings: AuditSettings) -> _FlaggedRow:
    return _FlaggedRow(
        segment=finding.segment or "",
        step=finding.step or "",
        groups=_format_pair(finding.attributes, finding.group, finding.against),
        gap=_format_gap(finding, settings),
        deviations=None if finding.z is None else abs(finding.z),
        shortfall=None if finding.people is None else round(finding.people),
        status=Status(finding.severity, SEVERITY_TONES[finding.severity]),
    )


def _format_pair(attributes: list[str], group: list[str], against: list[str]) -> str:
    return f"{format_group_name(attributes, group)} against {format_intersection(against)}"


def _format_gap(finding: Finding, settings: AuditSettings) -> str:
    name = MEASURE_NAMES[finding.measure]
    if finding.relative_gap and finding.relative_gap.value is not None:
        return f"{name} {format_number(finding.relative_gap.value, 'percent')}"
    if finding.value is None:
        return name
    match finding.measure:
        case "impact_ratio":
            return f"ratio {format_number(finding.value, 'ratio', settings.threshold)}"
        case "adverse_ratio":
            return f"unfavourable ratio {format_number(finding.value, 'ratio')}"
        case "equal_opportunity" | "equalized_odds" | "predictive_parity":
            return f"{name} {format_number(finding.value, 'points')}"
    return f"{name} {format_number(finding.value, 'number')}"


def _iterate_suspected_rows(
    segment: SegmentResult, settings: AuditSettings
) -> Iterator[_FlaggedRow]:
    """Yield the single-attribute groups that are past a limit against the reference, unproven."""
    for step, tables in segment.list_steps():
        for table in tables[: len(settings.groups)]:
            reference = find_reference_group(table)
            for group in table.groups:
                if reference is None or group.verdict != "inconclusive" or group.severity:
                    continue
                ratio = get_verdict_ratio(group).value
                deviations = _get_deviations(group)
                if ratio is None or ratio >= 1 or deviations < SUSPECTED_GAP_Z:
                    continue
                adverse_ratio = group.adverse_ratio.value if group.adverse_ratio else None
                if ratio < settings.threshold:
                    gap = f"ratio {format_number(ratio, 'ratio', settings.threshold)}"
                elif adverse_ratio and adverse_ratio > settings.max_adverse_ratio:
                    gap = f"unfavourable ratio {format_number(adverse_ratio, 'ratio')}"
                else:
                    continue
                shortfall = None if group.stratified else group.shortfall
                yield _FlaggedRow(
                    segment=segment.label,
                    step=step or "",
                    groups=_format_pair(table.attributes, group.group, reference.group),
                    gap=gap,
                    deviations=deviations,
                    shortfall=round(shortfall.to_reference) if shortfall else None,
                    status=_SUSPECTED_STATUS,
                )


def _get_deviations(group: GroupResult) -> float:
    if group.stratified is None:
        return abs(group.z or 0)
    p_value = group.stratified.p_value
    return get_critical_z(p_value) if p_value else 0
