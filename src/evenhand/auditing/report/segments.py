"""The sections on segments: a grid of segments by stage, the flagged rows, and every rate."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from evenhand.auditing.report.flagged_rows import build_flagged_table
from evenhand.auditing.report.queries import get_verdict_ratio
from evenhand.auditing.schema import AuditRecord, SegmentResult
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    Block,
    Cell,
    Column,
    Estimate,
    HeatMap,
    Paragraph,
    Section,
    Status,
    Table,
)
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import MEASURE_NAMES, format_group_name, format_intersection
from evenhand.reporting.statuses import GROUP_STATUSES
from evenhand.results.schema import Finding, Verdict
from evenhand.results.verdict import SELECTION_MEASURES, is_material

_VERDICT_ORDER: tuple[Verdict, ...] = ("disparity", "inconclusive", "within_threshold")
_VERDICT_MARKS = {"disparity": " !", "inconclusive": " ?", "within_threshold": ""}
_MAX_GRID_ROW_COUNT = 30
_OVERALL_HEADER = "Overall"


class _GridCell(NamedTuple):
    verdict: Verdict
    ratio: float | None
    has_finding: bool = False

    @property
    def status(self) -> Status:
        return _get_status(self.verdict, has_finding=self.has_finding)


def _get_status(verdict: Verdict, *, has_finding: bool) -> Status:
    is_small_gap = verdict == "within_threshold" and has_finding
    return Status("small but real gap", "unsure") if is_small_gap else GROUP_STATUSES[verdict]


def build_grid_section(record: AuditRecord) -> Section:
    """Build the section that opens the report. It is empty without segments."""
    name = format_intersection(record.settings.by)
    blocks: list[Block] = []
    if record.segments:
        counts = Counter(segment.verdict for segment in record.segments)
        blocks.append(
            Paragraph(
                f"Each {name} is analysed on its own, with one allowance for chance across all "
                f"{len(record.segments):,}. Disparity: {counts['disparity']:,}. Inconclusive: "
                f"{counts['inconclusive']:,}. Within: {counts['within_threshold']:,}."
            )
        )
        blocks.append(_build_grid_table(record))
        if (flagged_table := build_flagged_table(record)).rows:
            blocks.append(flagged_table)
    return Section(f"By {name}", blocks)


def build_detail_section(record: AuditRecord) -> Section:
    name = format_intersection(record.settings.by)
    blocks: list[Block] = []
    if record.segments and not record.settings.min_cell:
        if record.settings.amount and record.settings.groups:
            blocks.append(_build_amount_table(record))
        if _has_tested_rates(record):
            blocks += [_build_heat_map(record), _build_rate_table(record)]
    return Section(f"Every {name}", blocks, is_appendix=True)


def _sort_segments(record: AuditRecord) -> list[SegmentResult]:
    return sorted(
        record.segments,
        key=lambda segment: (_VERDICT_ORDER.index(segment.verdict), -(segment.people or 0)),
    )


def _has_tested_rates(record: AuditRecord) -> bool:
    """Return whether the segments' rates are published, and set their verdicts."""
    settings = record.settings
    is_unjudged = settings.min_cell or settings.uses_mean_gaps or record.adjustment
    return bool(settings.groups) and not is_unjudged


def _get_tested_steps(record: AuditRecord, segment: SegmentResult) -> dict[str, list[GroupTable]]:
    """Map each of the grid's headers to the segment's tables."""
    if not _has_tested_rates(record):
        return {}
    return {step or _OVERALL_HEADER: tables for step, tables in segment.list_steps()}


def _build_grid(record: AuditRecord) -> list[tuple[SegmentResult, list[_GridCell]]]:
    """List each segment, worst first, with a cell for each of its steps."""
    finding_by_cell = {
        (finding.segment, finding.step or _OVERALL_HEADER): finding
        for finding in reversed(record.findings)  # The first is the most important.
        if is_material(finding) and finding.measure in SELECTION_MEASURES
    }
    return [
        (
            segment,
            [
                _summarize_step(tables, finding_by_cell.get((segment.label, step)))
                for step, tables in _get_tested_steps(record, segment).items()
            ],
        )
        for segment in _sort_segments(record)
    ]


def _summarize_step(tables: list[GroupTable], finding: Finding | None) -> _GridCell:
    """Return the step's verdict, with the impact ratio of its `finding` or else its lowest."""
    if finding and finding.own and finding.other and finding.other.value:
        return _GridCell("disparity", (finding.own.value or 0) / finding.other.value)
    groups = [group for table in tables for group in table.groups]
    verdict: Verdict = "within_threshold"
    if any(group.verdict == "disparity" for group in groups):
        verdict = "disparity"
    elif any(table.prevents_pass() for table in tables):
        verdict = "inconclusive"
    ratios = (get_verdict_ratio(group).value for group in groups if len(group.group) == 1)
    min_ratio = min((ratio for ratio in ratios if ratio is not None), default=None)
    return _GridCell(verdict, min_ratio, any(group.severity for group in groups))


def _build_grid_table(record: AuditRecord) -> Table:
    settings = record.settings
    measures_by_segment = defaultdict(list)
    for finding in filter(is_material, record.findings):
        if finding.measure not in SELECTION_MEASURES:
            measures_by_segment[finding.segment].append(MEASURE_NAMES[finding.measure])
    flagged_labels = {finding.segment for finding in record.findings}
    rows: list[list[Cell]] = []
    for segment, grid_cells in _build_grid(record):
        cells = []
        for cell in grid_cells:
            text = format_number(cell.ratio, "ratio", settings.threshold)
            cells.append(Status(text + _VERDICT_MARKS[cell.verdict], cell.status.tone))
        text, tone = _get_status(segment.verdict, has_finding=segment.label in flagged_labels)
        if measures := dict.fromkeys(measures_by_segment[segment.label]):
            text += f" ({', '.join(measures)})"
        people = "hidden" if segment.people is None else segment.people
        rows.append([segment.label, people, *cells, Status(text, tone)])
    headers = list(_get_tested_steps(record, record.segments[0]))
    name = format_intersection(settings.by)
    columns = [Column(name), Column("People", "count"), *map(Column, headers), Column("Verdict")]
    note = ""
    if headers:
        note = (
            "Each figure is the impact ratio of the main finding, or else the lowest. "
            "! marks a disparity, and ? too little evidence."
        )
    return Table(f"Verdicts by {name}", columns, rows, note, _MAX_GRID_ROW_COUNT)


def _build_heat_map(record: AuditRecord) -> HeatMap:
    segments, rows = zip(*_build_grid(record), strict=True)
    name = format_intersection(record.settings.by)
    return HeatMap(
        title=f"Impact ratios by {name}",
        description=f"The lowest impact ratio and the verdict, for each {name} and step.",
        rows=[segment.label for segment in segments],
        columns=list(_get_tested_steps(record, segments[0])),
        values=[[cell.ratio for cell in row] for row in rows],
        tones=[[cell.status.tone for cell in row] for row in rows],
        threshold=record.settings.threshold,
        is_transposable=False,
    )


def _iterate_listed_groups(tables: list[GroupTable]) -> Iterator[tuple[str, GroupResult]]:
    for table in tables:
        for group in table.groups:
            if len(table.attributes) == 1 or group.verdict == "disparity":
                yield format_group_name(table.attributes, group.group), group


def _build_amount_table(record: AuditRecord) -> Table:
    name = format_intersection(record.settings.by)
    columns = [
        Column(name),
        Column("Group"),
        Column("People", "count"),
        Column("Mean", "number"),
        Column("Gap", "number"),
        Column("Gap in percent", "percent"),
        Column("Verdict"),
    ]
    rows: list[list[Cell]] = [
        [
            segment.label,
            group_name,
            group.n,
            amount.mean,
            Estimate.from_record(amount.gap),
            amount.relative_gap.value if amount.relative_gap else None,
            GROUP_STATUSES[amount.verdict],
        ]
        for segment in _sort_segments(record)
        for group_name, group in _iterate_listed_groups(segment.tables)
        if (amount := group.amount)
    ]
    return Table(f"{record.settings.amount} in each {name}", columns, rows, max_rows=MAX_TABLE_ROWS)


def _build_rate_table(record: AuditRecord) -> Table:
    settings = record.settings
    name = format_intersection(settings.by)
    has_steps = len(record.segments[0].list_steps()) > 1
    columns = [
        Column(name),
        *[Column("Step")] * has_steps,
        Column("Group"),
        Column("People", "count"),
        Column("Favourable", "count"),
        Column("Rate", "percent"),
        Column("Impact ratio", "ratio", settings.threshold),
        Column("Verdict"),
    ]
    rows: list[list[Cell]] = [
        [
            segment.label,
            *[step] * has_steps,
            group_name,
            group.n,
            group.favorable,
            group.rate,
            get_verdict_ratio(group),
            GROUP_STATUSES[group.verdict],
        ]
        for segment in _sort_segments(record)
        for step, tables in _get_tested_steps(record, segment).items()
        for group_name, group in _iterate_listed_groups(tables)
    ]
    return Table(f"Rates in each {name}", columns, rows, max_rows=MAX_TABLE_ROWS)
