"""The section on the classes of a decision that has more than two values."""

from msgspec.structs import replace

from evenhand.auditing.report.queries import get_rate_estimate, list_group_labels
from evenhand.auditing.report.rates import build_step_tables
from evenhand.auditing.schema import AuditRecord, ClassResult
from evenhand.reporting.document import BarChart, Block, Paragraph, Section, Series, Table
from evenhand.reporting.phrases import format_intersection, join_words


def build_sections(record: AuditRecord) -> list[Section]:
    if not record.classes:
        return []
    settings = record.settings
    neutral_names = [result.name for result in record.classes if result.side == "unstated"]
    blocks: list[Block] = []
    if len(record.classes) - len(neutral_names) > 1:
        text = (
            "A shortfall in one class that is made up in another is left inconclusive, as the data "
            "does not say which is better. To judge one class, audit again with that value alone."
        )
        blocks.append(Paragraph(text))
    if neutral_names:
        names = join_words(neutral_names, "or", max_count=len(neutral_names))
        text = f"You did not call {names} good or bad, so gaps there give no finding."
        blocks.append(Paragraph(text))
    blocks += [_build_class_chart(record, index) for index in range(len(settings.groups))]
    for result in record.classes:
        tables = build_step_tables(result.tables, settings, f"{_format_class_name(result)} by")
        blocks += map(_drop_verdict_column, tables) if result.side == "unstated" else tables
    return [Section("Classes", blocks)]


def _format_class_name(result: ClassResult) -> str:
    """Name what the rates count: for an adverse class, those who are not in it."""
    return f"Not {result.name}" if result.side == "adverse" else result.name


def _drop_verdict_column(table: Table) -> Table:
    return replace(table, columns=table.columns[:-1], rows=[row[:-1] for row in table.rows])


def _build_class_chart(record: AuditRecord, table_index: int) -> BarChart:
    table = record.tables[table_index]
    series = []
    for result in record.classes:
        rates = list(map(get_rate_estimate, result.tables[table_index].groups))
        series.append(Series(_format_class_name(result), rates))
    return BarChart(
        title=f"Classes by {format_intersection(table.attributes)}",
        description="The share of each group in each class.",
        labels=list_group_labels(table),
        series=series,
        axis_title="Share of the group",
    )
