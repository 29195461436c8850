"""The section on rates that are estimated from probabilities of group membership."""

from collections.abc import Iterator

from evenhand.auditing.schema import AuditRecord, EstimatedGroup, EstimatedRates
from evenhand.config.groups import SignificanceSettings
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Block,
    Cell,
    Column,
    Estimate,
    Paragraph,
    Section,
    Series,
    Table,
)
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    build_threshold_line,
    format_intersection,
    format_people,
    join_words,
)
from evenhand.reporting.statuses import GROUP_STATUSES
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material

_KNOWN_GROUPS_NOTE = (
    "Calibration, classes, a second decision and errors in amounts are not tested for estimated "
    "groups."
)
_METRIC_NAMES = {"tpr": "True positive rate", "fpr": "False positive rate", "ppv": "Precision"}


def build_sections(record: AuditRecord) -> list[Section]:
    if record.estimated is None:
        return []
    title = "Estimated groups"
    introduction = Paragraph(
        "These are estimates from membership probabilities, not counts of known people. Weighting "
        "by the probabilities blurs the groups together and understates gaps. The regression "
        "estimate undoes that, and the verdict follows it. It assumes that the probabilities are "
        "calibrated and that, within a group, decisions do not depend on what they were built "
        "from, such as surname or address. If decisions do, it can overstate the gap. Read the two "
        "as a range."
    )
    settings = record.settings
    blocks: list[Block] = [introduction, *map(Paragraph, _describe_agreement(record.findings))]
    if settings.classes or settings.compare or settings.actual or settings.score:
        blocks.append(Paragraph(_KNOWN_GROUPS_NOTE))
    if settings.uses_mean_gaps and record.adjustment:  # Its median split sets no verdict.
        return [Section(title, blocks)]
    if record.adjustment:
        blocks.append(Paragraph("The ratios below are raw. The verdict follows the adjusted gaps."))
    blocks.append(_build_ratio_chart(record.estimated, settings))
    blocks.append(_build_ratio_table(record.estimated, settings))
    if any(group.metrics for group in record.estimated.groups):
        blocks.append(_build_error_table(record.estimated))
    if record.segments:
        blocks.append(_build_segment_table(record))
    return [Section(title, blocks)]


def describe_estimate_blockers(record: AuditRecord) -> Iterator[str]:
    """Yield a clause on why the estimated groups do not pass, if they do not."""
    estimated = record.estimated
    if estimated is None:
        return
    if estimated.blocker == "incomplete":
        yield "over 10% of the people have no probabilities, decision or amount"
    elif record.adjustment:
        return
    elif estimated.blocker == "attenuated":
        yield (
            f"{record.settings.strata_name} follows the groups closely, and could hide a gap from "
            "the probabilities"
        )
    elif names := [item.group[0] for item in estimated.groups if item.verdict == "inconclusive"]:
        yield f"the estimates do not rule out a gap past a limit for {join_words(names, None, 3)}"


def _build_error_table(estimated: EstimatedRates) -> Table:
    columns = [Column("Group"), *(Column(name, "percent") for name in _METRIC_NAMES.values())]
    rows: list[list[Cell]] = [
        [group.group[0], *(Estimate.from_record(group.metrics[name]) for name in _METRIC_NAMES)]
        for group in estimated.groups
    ]
    return Table("Estimated error rates", columns, rows, "These are regression estimates.")


def _build_segment_table(record: AuditRecord) -> Table:
    name = format_intersection(record.settings.by)
    tables = {
        segment.label: _build_ratio_table(segment.estimated, record.settings)
        for segment in record.segments
        if segment.estimated
    }
    columns = [Column(name), *next(iter(tables.values())).columns]
    rows = [(label, *row) for label, table in tables.items() for row in table.rows]
    return Table(f"Estimated ratios by {name}", columns, rows, max_rows=MAX_TABLE_ROWS)


def _describe_agreement(findings: list[Finding]) -> Iterator[str]:
    for holds, lead in (
        (True, "Past the limit under both estimates"),
        (False, "Past the limit under the regression estimate only"),
    ):
        names = [
            " in ".join(filter(None, [format_intersection(finding.group), finding.segment]))
            for finding in findings
            if is_material(finding) and finding.holds_when_weighted is holds
        ]
        if names:
            yield f"{lead}: {join_words(names, max_count=8)}."


def _format_range(group: EstimatedGroup, threshold: float) -> str | None:
    if group.weighted_ratio is None or group.regression_ratio.value is None:
        return None
    ratios = sorted([group.weighted_ratio, group.regression_ratio.value])
    return " to ".join(dict.fromkeys(format_number(ratio, "ratio", threshold) for ratio in ratios))


def _build_ratio_chart(estimated: EstimatedRates, settings: SignificanceSettings) -> BarChart:
    weighted_ratios = [Estimate(group.weighted_ratio) for group in estimated.groups]
    regression_ratios = [Estimate.from_record(group.regression_ratio) for group in estimated.groups]
    return BarChart(
        title="Estimated impact ratios",
        description="Each group's ratio by weighting and by regression.",
        labels=[format_intersection(group.group) for group in estimated.groups],
        series=[
            Series("Weighted estimate", weighted_ratios),
            Series("Regression estimate", regression_ratios),
        ],
        axis_title="Estimated impact ratio",
        unit="ratio",
        reference_line=build_threshold_line(settings),
    )


def _build_ratio_table(estimated: EstimatedRates, settings: SignificanceSettings) -> Table:
    columns = [
        Column("Group"),
        Column("Expected people", "count"),
        Column("Effective people", "count", is_detail=True),
        Column("Range"),
        Column("Weighted ratio", "ratio", is_detail=True),
        Column("Regression ratio", "ratio", settings.threshold),
        Column("Verdict"),
    ]
    rows = [
        (
            format_intersection(group.group),
            round(group.expected_n),
            None if group.effective_n is None else round(group.effective_n),
            _format_range(group, settings.threshold),
            group.weighted_ratio,
            Estimate.from_record(group.regression_ratio),
            GROUP_STATUSES[group.verdict],
        )
        for group in estimated.groups
    ]
    note = "Effective people: how many people of known group would give as precise a rate."
    if estimated.unknown:
        note += f" With no probabilities: {format_people(estimated.unknown)}."
    return Table("Estimated ratios", columns, rows, note)
