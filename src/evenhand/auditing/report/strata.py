"""The section on strata, and the notes on where stratifying changes the result."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from evenhand.auditing.report.queries import (
    format_reference_label,
    get_single_attribute_tables,
    get_verdict_ratio,
    list_group_labels,
)
from evenhand.auditing.schema import AuditRecord, StrataTable
from evenhand.comparison.schema import GroupResult, GroupTable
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
from evenhand.reporting.phrases import build_threshold_line, format_group_name, format_intersection

_MAX_NOTE_COUNT = 4


def build_sections(record: AuditRecord) -> list[Section]:
    if record.strata is None:
        return []
    column = record.settings.strata_name or ""
    method = "the Mantel-Haenszel method" if record.settings.groups else "regression"
    introduction = Paragraph(
        f"The verdict compares people within each of the {record.strata.count:,} values of "
        f"{column}, and combines them by {method}."
    )
    blocks: list[Block] = [introduction]
    # Only the single-attribute tables, which come first, have counts by stratum.
    for counts, table in zip(record.strata.tables, record.tables, strict=False):
        if len(table.groups) > 1:
            blocks.append(_build_ratio_chart(table, record.settings))
            blocks.append(_build_test_table(table))
            blocks.append(_build_stratum_table(counts, table, column))
    return [Section("Strata", blocks)]


def list_stratification_notes(record: AuditRecord) -> list[str]:
    """List notes on groups whose stratified ratio contradicts the pooled one, or varies."""
    tables = get_single_attribute_tables(record)
    comparison_count = max(sum(len(table.groups) - 1 for table in tables), 1)
    notes = (
        note
        for table in tables
        for group in table.groups
        for note in _describe_stratification(table, group, record.settings, comparison_count)
    )
    return list(islice(notes, _MAX_NOTE_COUNT))


def _describe_stratification(
    table: GroupTable, group: GroupResult, settings: AuditSettings, comparison_count: int
) -> Iterator[str]:
    stratified = group.stratified
    if not table.reference or stratified is None or stratified.impact_ratio is None:
        return
    column = settings.strata_name
    name = format_group_name(table.attributes, group.group)
    reference_name = format_group_name(table.attributes, table.reference)

    is_significant = min(group.p_value or 0, stratified.p_value or 0) <= settings.alpha
    crosses_threshold = (stratified.impact_ratio < settings.threshold) != group.below_threshold
    if is_significant and (stratified.reversal or crosses_threshold):
        lead = "The direction reverses (Simpson's paradox), as" if stratified.reversal else "So"
        yield (
            f"Pooled, {name} has {format_number(group.impact_ratio, 'ratio')} times the rate of "
            f"{reference_name}; within each {column} it has "
            f"{format_number(stratified.impact_ratio, 'ratio')} times. {lead} the pooled figure "
            f"reflects how the groups are spread across {column}. Ask why they are spread that way."
        )

    p_value = stratified.breslow_day_p
    if p_value is not None and p_value <= settings.alpha / comparison_count:
        outlier = stratified.deviating_stratum
        outlier_clause = f": {outlier} stands apart from the rest" if outlier else ""
        yield (
            f"The gap between {name} and {reference_name} is not the same in every {column} "
            f"(Breslow-Day p {format_number(p_value, 'p_value')}){outlier_clause}. "
            "An average can hide that, so read the table of strata."
        )


def _build_ratio_chart(table: GroupTable, settings: AuditSettings) -> BarChart:
    pooled_ratios = [
        Estimate.from_interval(group.impact_ratio, group.impact_ratio_interval)
        for group in table.groups
    ]
    return BarChart(
        title=f"Pooled and stratified ratios by {format_intersection(table.attributes)}",
        description=f"Each group's impact ratio overall, and within each {settings.strata_name}.",
        labels=list_group_labels(table),
        series=[
            Series("Pooled", pooled_ratios),
            Series(
                f"Within each {settings.strata_name}", list(map(get_verdict_ratio, table.groups))
            ),
        ],
        axis_title="Impact ratio",
        unit="ratio",
        reference_line=build_threshold_line(settings),
    )


def _build_test_table(table: GroupTable) -> Table:
    attribute = format_intersection(table.attributes)
    columns = [
        Column(attribute),
        Column("Strata that inform", "count"),
        Column("CMH p", "p_value"),
        Column("Breslow-Day p", "p_value"),
    ]
    rows = [
        (label, stratified.informative_strata, stratified.p_value, stratified.breslow_day_p)
        for label, group in zip(list_group_labels(table), table.groups, strict=True)
        if (stratified := group.stratified) and group.group != table.reference
    ]
    note = f"Against {format_reference_label(table)}, uncorrected."
    return Table(f"Stratified tests by {attribute}", columns, rows, note, MAX_TABLE_ROWS)


def _build_stratum_table(counts: StrataTable, table: GroupTable, column: str) -> Table:
    columns = [
        Column(column),
        Column(counts.attribute),
        Column("People", "count"),
        Column("Favourable", "count"),
        Column("Rate", "percent"),
        Column("Ratio", "ratio"),
    ]
    note = ""
    if counts.uninformative:
        note = (
            "Strata with one group or one decision, which no test can use: "
            f"{counts.uninformative:,}."
        )
    rows = _build_stratum_rows(counts, table)
    return Table(f"Each {column} by {counts.attribute}", columns, rows, note, MAX_TABLE_ROWS)


def _build_stratum_rows(counts: StrataTable, table: GroupTable) -> list[list[Cell]]:
    cells_by_stratum: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    cells = zip(counts.stratum, counts.group, counts.n, counts.favorable, strict=True)
    for stratum, label, size, favorable_count in cells:
        cells_by_stratum[stratum][label] = (size, favorable_count)
    outliers = {group.stratified.deviating_stratum for group in table.groups if group.stratified}

    def get_priority(stratum: str) -> tuple[bool, int]:
        return stratum not in outliers, -sum(size for size, _ in cells_by_stratum[stratum].values())

    strata = list(cells_by_stratum)
    if len(counts.n) > MAX_TABLE_ROWS:  # The table will be truncated.
        strata.sort(key=get_priority)
    reference_label = format_reference_label(table)
    rows: list[list[Cell]] = []
    for stratum in strata:
        reference_size, reference_count = cells_by_stratum[stratum].get(reference_label, (0, 0))
        for label, (size, favorable_count) in cells_by_stratum[stratum].items():
            ratio = None
            if reference_count:
                ratio = favorable_count * reference_size / (reference_count * size)
            rows.append([stratum, label, size, favorable_count, favorable_count / size, ratio])
    return rows
