"""The section that compares the audited decision with a second one for the same people."""

from collections.abc import Sequence

from evenhand.auditing.report.rates import build_step_tables
from evenhand.auditing.schema import AuditRecord, DecisionChanges
from evenhand.config.features import AuditSettings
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
from evenhand.reporting.phrases import build_threshold_line, format_group_name, format_people


def build_sections(record: AuditRecord) -> list[Section]:
    comparison = record.comparison
    if comparison is None:
        return []
    settings = record.settings
    groups = [group for group in comparison.groups if len(group.attributes) == 1]
    blocks: list[Block] = [
        Paragraph(_describe_overall_changes(comparison.overall, settings)),
        _build_ratio_chart(groups, settings),
        _build_change_table(groups, settings),
        *build_step_tables(comparison.tables, settings, f"{settings.compare} by"),
    ]
    return [Section("Comparison", blocks)]


def _describe_overall_changes(overall: DecisionChanges, settings: AuditSettings) -> str:
    text = (
        f"Moving from {settings.decision or settings.numeric_column} (before) to "
        f"{settings.compare} (after) swaps in {format_people(overall.swapped_in)} and swaps out "
        f"{overall.swapped_out:,}, of {overall.n:,} with both decisions. The audit's verdict is "
        "about before."
    )
    if settings.outcome:
        before = format_number(overall.accuracy_before, "percent")
        after = format_number(overall.accuracy_after, "percent")
        text += f" Accuracy goes from {before} to {after}."
    return text


def _build_ratio_chart(groups: Sequence[DecisionChanges], settings: AuditSettings) -> BarChart:
    ratios_before = [Estimate(group.ratio_before) for group in groups]
    ratios_after = [Estimate(group.ratio_after) for group in groups]
    return BarChart(
        title="Impact ratios before and after",
        description=(
            "Each group's impact ratio under the audited decision and under the compared one."
        ),
        labels=[format_group_name(group.attributes, group.group) for group in groups],
        series=[
            Series(f"Before: {settings.decision or settings.numeric_column}", ratios_before),
            Series(f"After: {settings.compare}", ratios_after),
        ],
        axis_title="Impact ratio",
        unit="ratio",
        reference_line=build_threshold_line(settings),
    )


def _build_change_table(groups: Sequence[DecisionChanges], settings: AuditSettings) -> Table:
    columns = [
        Column("Group"),
        Column("Swapped in", "count"),
        Column("Swapped out", "count"),
        Column("Ratio before", "ratio"),
        Column("Ratio after", "ratio"),
    ]
    if settings.outcome:
        columns += [Column("Accuracy before", "percent"), Column("Accuracy after", "percent")]
    rows: list[list[Cell]] = [
        [
            format_group_name(group.attributes, group.group),
            group.swapped_in,
            group.swapped_out,
            group.ratio_before,
            group.ratio_after,
            *([group.accuracy_before, group.accuracy_after] if settings.outcome else []),
        ]
        for group in groups
    ]
    return Table("Who is swapped", columns, rows, max_rows=MAX_TABLE_ROWS)
