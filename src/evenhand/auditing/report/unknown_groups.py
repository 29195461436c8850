"""The section on how far people of unknown group could move each impact ratio."""

from evenhand.auditing.report.queries import get_single_attribute_tables
from evenhand.auditing.schema import AuditRecord
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Column,
    Estimate,
    Paragraph,
    Section,
    Series,
    Status,
    Table,
)
from evenhand.reporting.phrases import build_threshold_line, format_group_name

_FLIP_STATUSES = {True: Status("could flip", "unsure"), False: Status("cannot flip", "neutral")}


def build_sections(record: AuditRecord) -> list[Section]:
    rows = [
        (
            format_group_name(table.attributes, group.group),
            Estimate.from_interval(group.impact_ratio, bounds.impact_ratio),
            _FLIP_STATUSES[bounds.could_flip],
        )
        for table in get_single_attribute_tables(record)
        for group in table.groups
        if (bounds := group.unknown_bounds)
    ]
    if not rows:
        return []
    introduction = Paragraph(
        "People of unknown group are left out of that table alone. Given their known decisions, "
        "this is the whole range that each pooled ratio could take, whatever groups they are in. "
        "It is a worst case, not a confidence interval."
    )
    chart = BarChart(
        title="How far unknown groups could move each ratio",
        description="Each impact ratio with its lowest and highest possible value.",
        labels=[name for name, _, _ in rows],
        series=[Series("Impact ratio", [ratio for _, ratio, _ in rows])],
        axis_title="Impact ratio, with its possible range",
        unit="ratio",
        reference_line=build_threshold_line(record.settings),
    )
    columns = [
        Column("Group"),
        Column("Ratio and range", "ratio", record.settings.threshold),
        Column("Verdict"),
    ]
    table = Table("Bounds", columns, rows, max_rows=MAX_TABLE_ROWS)
    return [Section("Unknown groups", [introduction, chart, table])]
