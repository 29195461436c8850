"""The section on whether a score means the same for every group."""

from collections.abc import Sequence

from evenhand.auditing.report.queries import list_group_labels
from evenhand.auditing.schema import AuditRecord, ScoreSummary, ScoreTable
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    Block,
    Cell,
    Column,
    Estimate,
    LineChart,
    Section,
    Series,
    Table,
)


def build_calibration_section(
    tables: Sequence[ScoreTable], scores: ScoreSummary, record: AuditRecord
) -> Section:
    blocks: list[Block] = []
    for table in tables:
        if table.groups[0].calibration:
            blocks.append(_build_reliability_chart(table, scores, str(record.settings.score)))
            blocks.append(_build_calibration_table(table, scores, record))
    return Section("Calibration", blocks)


def _build_reliability_chart(
    table: ScoreTable, scores: ScoreSummary, score_column: str
) -> LineChart:
    series = [
        Series(
            label,
            [Estimate.from_record(point.rate) for point in calibration.curve],
            [point.score for point in calibration.curve],
        )
        for label, group in zip(list_group_labels(table), table.groups, strict=True)
        if (calibration := group.calibration)
    ]
    return LineChart(
        title=f"Outcome rate by {score_column} and {table.attributes[0]}",
        description=(
            "How often the outcome followed each score. "
            "Lines that agree mean the same for each group."
        ),
        series=series,
        x_title=score_column,
        y_title="Outcome rate",
        has_diagonal=scores.is_probability,
    )


def _build_calibration_table(table: ScoreTable, scores: ScoreSummary, record: AuditRecord) -> Table:
    attribute = table.attributes[0]
    columns = [
        Column(attribute),
        Column("AUC", "number"),
        Column("Actual", "percent"),
        Column("Gap at the same score", "points"),
        Column("p", "p_value", is_detail=True),
    ]
    note = (
        "The gap is the group's outcome rate minus that of everyone else with the same scores. "
        "Its interval is uncorrected, and p tests both its size and its shape."
    )
    if scores.is_probability:
        columns += [
            Column("Predicted", "percent"),
            Column("Error", "percent"),
            Column("Fit p", "p_value", is_detail=True),
            Column("Brier", "number"),
        ]
        note += (
            " Error is the mean distance between predicted and actual, over tenths of the score."
        )

    rate_table = next(other for other in record.tables if other.attributes == table.attributes)
    metrics_by_label = {group.group[0]: group.metrics for group in rate_table.groups}
    rows = []
    for label, group in zip(list_group_labels(table), table.groups, strict=True):
        calibration = group.calibration
        if calibration is None:
            continue
        metrics = metrics_by_label[label]
        row: list[Cell] = [
            label,
            metrics["auc"].value,
            calibration.actual_rate.value,
            Estimate.from_record(calibration.gap),
            calibration.p_value,
        ]
        if scores.is_probability:
            row += [
                calibration.mean_prediction,
                calibration.error,
                calibration.fit_p_value,
                metrics["brier"].value,
            ]
        rows.append(row)
    return Table(f"Calibration by {attribute}", columns, rows, note, MAX_TABLE_ROWS)
