"""The section on the stages of a funnel."""

from evenhand.auditing.report.queries import get_rate_estimate, list_group_labels
from evenhand.auditing.report.rates import build_step_tables
from evenhand.auditing.schema import AuditRecord
from evenhand.reporting.document import (
    Block,
    Column,
    Estimate,
    LineChart,
    Paragraph,
    Section,
    Series,
    Table,
)
from evenhand.reporting.phrases import format_intersection


def build_sections(record: AuditRecord) -> list[Section]:
    if not record.stages:
        return []
    settings = record.settings
    introduction = Paragraph(
        "Each stage is judged on those who entered it. An even overall result does not excuse "
        "a gap at one stage."
        + (
            " These rates are raw; the verdict follows the adjusted gaps."
            if record.adjustment
            else ""
        )
    )
    blocks: list[Block] = [introduction]
    blocks += [_build_funnel_chart(record, index) for index in range(len(settings.groups))]
    blocks.append(_build_funnel_table(record))
    for index, stage in enumerate(record.stages):
        blocks += build_step_tables(stage.tables, settings, f"{stage.name} by")
        # The first cumulative table is the first stage's, and the last is the audit's main table.
        if 0 < index < len(record.stages) - 1:
            blocks += build_step_tables(stage.cumulative, settings, f"Up to {stage.name} by")
    return [Section("Stages", blocks)]


def _build_funnel_chart(record: AuditRecord, table_index: int) -> LineChart:
    table = record.tables[table_index]
    series = []
    for group_index, label in enumerate(list_group_labels(table)):
        groups = (stage.cumulative[table_index].groups[group_index] for stage in record.stages)
        rates = [Estimate(1), *map(get_rate_estimate, groups)]
        series.append(Series(label, rates, range(len(rates))))
    return LineChart(
        title=f"The funnel by {format_intersection(table.attributes)}",
        description="The share of each group still in the running after each stage.",
        series=series,
        x_title="Stage",
        y_title="Share still in",
        x_labels=["Start", *(stage.name for stage in record.stages)],
    )


def _build_funnel_table(record: AuditRecord) -> Table:
    columns = [
        Column("Stage"),
        Column("Entered", "count"),
        Column("Passed", "count"),
        Column("No decision", "count"),
    ]
    rows = [(stage.name, stage.entered, stage.passed, stage.pending) for stage in record.stages]
    return Table("The funnel", columns, rows)
