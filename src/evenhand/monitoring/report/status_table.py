"""The tables of each group's and each segment's status at the last period."""

from evenhand.config.groups import SignificanceSettings
from evenhand.monitoring.schema import GroupStatus, SegmentStatus, StatusTable
from evenhand.reporting.document import MAX_TABLE_ROWS, Cell, Column, Estimate, Status, Table
from evenhand.reporting.phrases import format_group_name, format_intersection
from evenhand.reporting.statuses import get_group_status
from evenhand.results.schema import Finding

_VERDICT_ORDER = ("disparity", "reference", "inconclusive", "within_threshold", "absent")
_NOTE = (
    "People are those of all periods. Each ratio is the group's worst comparison, over the "
    "periods since it last changed."
)


def build_status_table(
    table: StatusTable, findings: list[Finding], settings: SignificanceSettings
) -> Table:
    """Build one row for each group, sorted by verdict if the table will be truncated."""
    name = format_intersection(table.attributes)
    groups = table.groups
    if len(groups) > MAX_TABLE_ROWS:
        groups = sorted(groups, key=lambda group: (_VERDICT_ORDER.index(group.verdict), -group.n))
    columns = [
        Column(name),
        Column("People", "count"),
        Column("Against", is_detail=True),
        Column("Since"),
        Column("Impact ratio", "ratio", settings.threshold),
        Column("Unfavourable ratio", "ratio", settings.max_adverse_ratio),
        Column("Verdict"),
    ]
    flagged = [item.group for item in findings if item.attributes == table.attributes]
    rows = [_build_row(group, table, has_finding=group.group in flagged) for group in groups]
    return Table(f"Where each group stands now, by {name}", columns, rows, _NOTE, MAX_TABLE_ROWS)


def build_segment_table(
    name: str,
    segments: list[SegmentStatus],
    findings: list[Finding],
    settings: SignificanceSettings,
) -> Table:
    """Build one row for each segment, with its worst group. The worst segment comes first."""
    columns = [
        Column(name),
        Column("People", "count"),
        Column("Worst group"),
        Column("Impact ratio", "ratio", settings.threshold),
        Column("Unfavourable ratio", "ratio", settings.max_adverse_ratio),
        Column("Verdict"),
    ]
    rows: list[tuple[tuple[int, float], list[Cell]]] = []
    flagged = {finding.segment for finding in findings}
    for segment in segments:
        candidates = [
            (table.attributes, group)
            for table in segment.tables
            for group in table.groups
            if group.impact_ratio is not None
            and (len(table.attributes) == 1 or group.verdict == "disparity")
        ]
        cells: list[Cell] = ["", None, None]
        ratio = 1.0
        if candidates:
            attributes, group = min(
                candidates, key=lambda item: (item[1].verdict != "disparity", item[1].impact_ratio)
            )
            ratio = group.impact_ratio or 0
            estimate = Estimate.from_interval(group.impact_ratio, group.impact_ratio_interval)
            cells = [format_group_name(attributes, group.group), estimate, group.adverse_ratio]
        status = get_group_status(segment.verdict, "LOW" if segment.label in flagged else None)
        row = [segment.label, segment.people, *cells, status]
        rows.append(((_VERDICT_ORDER.index(segment.verdict), ratio), row))
    rows.sort(key=lambda item: item[0])
    return Table(
        f"Where each {name} stands now", columns, [row for _, row in rows], _NOTE, MAX_TABLE_ROWS
    )


def _build_row(group: GroupStatus, table: StatusTable, *, has_finding: bool) -> list[Cell]:
    ratio = Estimate.from_interval(group.impact_ratio, group.impact_ratio_interval)
    return [
        format_intersection(group.group),
        group.n,
        format_intersection(group.against or []),
        group.since or "",
        Estimate(1, 1, 1) if group.verdict == "reference" else ratio,
        1.0 if group.verdict == "reference" else group.adverse_ratio,
        _get_status(group, table, has_finding=has_finding),
    ]


def _get_status(group: GroupStatus, table: StatusTable, *, has_finding: bool) -> Status:
    if group.verdict == "reference" and group.group != table.reference:
        return Status("highest", "neutral")  # The charts' reference is a larger group.
    if group.verdict == "absent":
        return Status("absent", "neutral")
    if group.verdict == "inconclusive" and group.slipping:
        return Status("slipping", "unsure")
    return get_group_status(group.verdict, "LOW" if has_finding else None)
