"""The sections on a score or an amount: its distribution and, for a score, those that follow."""

from evenhand.auditing.report.calibration import build_calibration_section
from evenhand.auditing.report.cutoffs import build_cutoff_section, format_score
from evenhand.auditing.report.queries import (
    format_reference_label,
    has_amount_results,
    list_group_labels,
)
from evenhand.auditing.report.trade_offs import build_trade_off_sections
from evenhand.auditing.schema import AuditRecord, ScoreSummary, ScoreTable
from evenhand.config.features import AuditSettings
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Block,
    Column,
    Estimate,
    LineChart,
    Paragraph,
    Section,
    Series,
    Table,
)
from evenhand.reporting.phrases import describe_ties, format_people


def build_sections(record: AuditRecord) -> list[Section]:
    scores = record.scores
    if scores is None:
        return []
    settings = record.settings
    tables = [table for table in scores.tables if table.groups]
    blocks: list[Block] = [Paragraph(_describe_distribution(record, scores))]
    if settings.amount:
        blocks += [_build_mean_chart(table, settings.amount) for table in tables]
    for table in tables:
        blocks.append(_build_distribution_chart(table, scores, settings))
        blocks.append(
            _build_summary_table(table, settings, has_gaps=not has_amount_results(record))
        )
        if settings.actual:
            blocks.append(_build_error_table(table, settings))
    if settings.amount:
        sections = [Section("Spread of amounts", blocks)]
    else:
        sections = [
            Section("Scores", blocks),
            build_cutoff_section(tables, scores, settings),
            build_calibration_section(tables, scores, record),
        ]
    return sections + build_trade_off_sections(record, scores)


def _describe_distribution(record: AuditRecord, scores: ScoreSummary) -> str:
    settings = record.settings
    text = (
        f"The median of {settings.numeric_column} is {format_score(scores.median)}, "
        f"{describe_ties(scores.tied_at_median)}."
    )
    if settings.top and scores.cutoff is not None and record.favorable is not None:
        top_count = record.favorable
        if settings.higher_is != "favorable":
            top_count = record.people - record.favorable
        text += (
            f" The top {settings.top:,} of the whole list ends at {format_score(scores.cutoff)}. "
            f"All {scores.tied_at_cutoff:,} with that value are in, which makes {top_count:,}."
        )
    if scores.missing:
        text += f" Left out here for having no value: {format_people(scores.missing)}."
    return text


def _build_mean_chart(table: ScoreTable, amount_column: str) -> BarChart:
    return BarChart(
        title=f"Mean {amount_column} by {table.attributes[0]}",
        description="Each group's mean, with its interval.",
        labels=list_group_labels(table),
        series=[Series("Mean", [Estimate.from_record(group.mean) for group in table.groups])],
        axis_title=amount_column,
        unit="number",
    )


def _build_distribution_chart(
    table: ScoreTable, scores: ScoreSummary, settings: AuditSettings
) -> LineChart:
    series = [
        Series(label, [Estimate(share) for share in group.distribution], range(len(scores.bins)))
        for label, group in zip(list_group_labels(table), table.groups, strict=True)
    ]
    return LineChart(
        title=f"Distribution of {settings.numeric_column} by {table.attributes[0]}",
        description="The share of each group in each band of the score.",
        series=series,
        x_title=f"{settings.numeric_column}, by the lowest value of each band",
        y_title="Share of the group",
        x_labels=[format_score(edge) for edge in scores.bins],
        is_zero_based=True,
    )


def _build_summary_table(table: ScoreTable, settings: AuditSettings, *, has_gaps: bool) -> Table:
    attribute = table.attributes[0]
    side = "Above" if settings.higher_is == "favorable" else "Below"
    gap_columns = [
        Column("Gap", "number", is_detail=not settings.amount),
        Column("Gap in SDs", "number"),
    ]
    columns = [
        Column(attribute),
        Column("Mean", "number"),
        *(gap_columns if has_gaps else [Column("SD", "number")]),
        Column(f"{side} median", "percent"),
        Column("Scoring ratio", "ratio"),
    ]
    rows = [
        (
            label,
            group.mean.value,
            *(
                [Estimate.from_record(group.mean_gap), group.standardized_mean_difference]
                if has_gaps
                else [group.sd]
            ),
            group.scoring_rate,
            group.scoring_ratio,
        )
        for label, group in zip(list_group_labels(table), table.groups, strict=True)
    ]
    note = "This table describes the amounts, and sets no verdict."
    if has_gaps:
        strata_clause = f", within each {settings.strata_name}" if settings.strata_name else ""
        note = (
            f"Gaps are against {format_reference_label(table)}{strata_clause}. The SD is the "
            f"pooled standard deviation within each {settings.strata_name or 'group'}."
        )
    title = f"Spread of {settings.numeric_column} by {attribute}"
    return Table(title, columns, rows, note, MAX_TABLE_ROWS)


def _build_error_table(table: ScoreTable, settings: AuditSettings) -> Table:
    attribute = table.attributes[0]
    columns = [
        Column(attribute),
        Column("People", "count"),
        Column("Mean error", "number"),
        Column("Mean absolute", "number"),
        Column("Root mean square", "number"),
    ]
    rows = [
        (
            label,
            errors.n,
            Estimate.from_record(errors.mean),
            errors.mean_absolute,
            errors.root_mean_square,
        )
        for label, group in zip(list_group_labels(table), table.groups, strict=True)
        if (errors := group.errors)
    ]
    note = f"An error is {settings.amount} minus {settings.actual}."
    return Table(f"Error by {attribute}", columns, rows, note, MAX_TABLE_ROWS)
