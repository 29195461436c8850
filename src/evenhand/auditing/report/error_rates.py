"""The sections on error rates: a chart and table per attribute, and an appendix with the rest."""

from collections.abc import Sequence

from evenhand.auditing.report.queries import (
    format_reference_label,
    get_single_attribute_tables,
    list_group_labels,
)
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.confusion import MEASURE_BY_METRIC
from evenhand.comparison.schema import GroupTable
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
from evenhand.reporting.phrases import (
    describe_decision,
    format_intersection,
    format_people,
    join_words,
)
from evenhand.reporting.statuses import SEVERITY_TONES
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material

_PANEL_TITLES = {
    "tpr": "True positive rate",
    "fpr": "False positive rate",
    "ppv": "Precision (PPV)",
}
_METRIC_COLUMNS = {
    "base_rate": Column("Base rate", "percent"),
    "tpr": Column("TPR", "percent"),
    "fpr": Column("FPR", "percent"),
    "fnr": Column("FNR", "percent"),
    "ppv": Column("PPV", "percent"),
    "npv": Column("NPV", "percent", is_detail=True),
    "accuracy": Column("Accuracy", "percent"),
}
_GAP_COLUMNS = {
    "equal_opportunity": Column("Equal opportunity (TPR gap)", "points"),
    "false_positive_rate": Column("FPR gap", "points"),
    "equalized_odds": Column("Equalized odds (larger gap)", "points"),
    "predictive_parity": Column("Predictive parity (PPV gap)", "points"),
}


def build_sections(record: AuditRecord) -> list[Section]:
    if not record.settings.outcome:
        return []
    return [_build_main_section(record), _build_appendix(record)]


def _build_main_section(record: AuditRecord) -> Section:
    settings = record.settings
    tables = [table for table in get_single_attribute_tables(record) if table.groups]
    introduction = (
        f"Positives are those who {describe_decision(settings, is_positive=True)}, checked against "
        f"{settings.outcome}. TPR is the share of positives among those with the outcome, FPR "
        "among those without it, and PPV the share of positives who had it."
    )
    if record.without_outcome:
        introduction += f" Left out for having no outcome: {format_people(record.without_outcome)}."
    blocks: list[Block] = [Paragraph(introduction)] if tables else []
    blocks += [_build_metric_chart(table, record.findings) for table in tables]
    blocks += map(_build_metric_table, tables)
    return Section("Errors", blocks)


def _build_appendix(record: AuditRecord) -> Section:
    blocks: list[Block] = []
    for table in record.tables:
        if len(table.groups) < 2:
            continue
        if len(table.attributes) > 1:  # The main section has those of single attributes.
            blocks.append(_build_metric_table(table))
        blocks += [_build_gap_table(table), _build_confusion_table(table)]
    return Section("Errors in detail", blocks, is_appendix=True)


def _build_metric_chart(table: GroupTable, findings: Sequence[Finding]) -> BarChart:
    tone_by_key = {
        (finding.measure, finding.group[0]): SEVERITY_TONES[finding.severity]
        for finding in findings
        if finding.attributes == table.attributes and is_material(finding)
    }
    labels = list_group_labels(table)
    series = [
        Series(
            title,
            [Estimate.from_record(group.metrics[metric]) for group in table.groups],
            tones=[
                tone_by_key.get((MEASURE_BY_METRIC[metric], label), "neutral") for label in labels
            ],
        )
        for metric, title in _PANEL_TITLES.items()
    ]
    return BarChart(
        title=f"Error rates by {format_intersection(table.attributes)}",
        description=(
            "True positive rate, false positive rate and precision for each group, with intervals."
        ),
        labels=labels,
        series=series,
        axis_title="Rate",
    )


def _build_metric_table(table: GroupTable) -> Table:
    attribute = format_intersection(table.attributes)
    columns = [Column(attribute), *_METRIC_COLUMNS.values()]
    rows: list[list[Cell]] = []
    reasons: set[str] = set()
    for group in table.groups:
        metrics = [group.metrics[name] for name in _METRIC_COLUMNS]
        rows.append([format_intersection(group.group), *(metric.value for metric in metrics)])
        reasons.update(metric.reason for metric in metrics if metric.reason)
    note = f"A rate is undefined where {join_words(sorted(reasons), 'or')}." if reasons else ""
    return Table(f"Error rates by {attribute}", columns, rows, note, MAX_TABLE_ROWS)


def _build_gap_table(table: GroupTable) -> Table:
    attribute = format_intersection(table.attributes)
    columns = [Column(attribute), *_GAP_COLUMNS.values()]
    rows: list[list[Cell]] = [
        [
            format_intersection(group.group),
            *(Estimate.from_record(group.gaps[name]) for name in _GAP_COLUMNS),
        ]
        for group in table.groups
        if group.group != table.reference
    ]
    note = f"Against {format_reference_label(table)}."
    return Table(f"Error gaps by {attribute}", columns, rows, note, MAX_TABLE_ROWS)


def _build_confusion_table(table: GroupTable) -> Table:
    attribute = format_intersection(table.attributes)
    columns = [Column(attribute), *(Column(header, "count") for header in ("TP", "FP", "FN", "TN"))]
    rows = [
        (format_intersection(group.group), counts.tp, counts.fp, counts.fn, counts.tn)
        for group in table.groups
        if (counts := group.confusion)
    ]
    return Table(f"Confusion counts by {attribute}", columns, rows, max_rows=MAX_TABLE_ROWS)
