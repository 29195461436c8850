"""The sections on favorable rates, and the rate table and chart that other sections reuse."""

from collections.abc import Sequence

from msgspec.structs import astuple

from evenhand.auditing.report.queries import (
    find_reference_group,
    format_reference_label,
    get_rate_estimate,
    get_single_attribute_tables,
    get_verdict_ratio,
    is_past_limit,
    list_group_labels,
)
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.features import AuditSettings
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Block,
    Cell,
    Column,
    HeatMap,
    Paragraph,
    ReferenceLine,
    Section,
    Series,
    Table,
    Tone,
)
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    describe_adverse_decision,
    describe_decision,
    format_group_name,
    format_intersection,
    format_people,
    format_threshold,
)
from evenhand.reporting.statuses import get_group_status

_MAX_HEAT_MAP_COUNT = 4
_VERDICT_ORDER = ("reference", "disparity", "inconclusive", "within_threshold")


def build_sections(record: AuditRecord) -> list[Section]:
    if not record.tables:
        return []
    return [
        _build_attribute_section(record),
        _build_intersection_section(record),
        _build_statistics_appendix(record),
    ]


def _build_attribute_section(record: AuditRecord) -> Section:
    settings = record.settings
    tables = get_single_attribute_tables(record)
    introduction = Paragraph(
        f"The rate is the share who {describe_decision(settings)}. The impact ratio divides it by "
        f"the reference group's rate, and the line marks {format_threshold(settings)}. "
        f"{_describe_adverse_ratio(record)}The intervals of ratios are simultaneous."
    )
    blocks: list[Block] = [introduction]
    blocks += [build_rate_chart(table, settings) for table in tables if table.groups]
    blocks += [build_rate_table(table, settings) for table in tables]
    return Section("Rates by group", blocks)


def _describe_adverse_ratio(record: AuditRecord) -> str:
    settings = record.settings
    if settings.strata_name or not record.has_current_rule:
        return ""
    decision = describe_adverse_decision(settings)
    return (
        f"The unfavourable ratio does the same for those who {decision}, and its limit is "
        f"{settings.max_adverse_ratio:g}. "
    )


def _build_intersection_section(record: AuditRecord) -> Section:
    settings = record.settings
    tables = [
        table
        for table in record.tables
        if len(table.attributes) > 1 and (table.groups or table.hidden)
    ]
    labels_by_attribute = {
        table.attributes[0]: list_group_labels(table) + [label for (label,) in table.hidden]
        for table in get_single_attribute_tables(record)
    }
    pair_tables = [table for table in tables if len(table.attributes) == 2 and table.reference]
    pair_tables.sort(key=lambda table: -sum(group.verdict == "disparity" for group in table.groups))
    blocks: list[Block] = [
        _build_heat_map(table, labels_by_attribute, settings.threshold)
        for table in pair_tables[:_MAX_HEAT_MAP_COUNT]
    ]
    blocks += [build_rate_table(table, settings) for table in tables]
    return Section("Intersections", blocks)


def build_rate_table(table: GroupTable, settings: AuditSettings, title_prefix: str = "By") -> Table:
    """Build a row per group with its counts, rate, impact ratio and, last, its verdict."""
    attribute = format_intersection(table.attributes)
    ratio_columns = [Column("Impact ratio", "ratio", settings.threshold)]
    if settings.strata_name:
        ratio_columns = [
            Column("Pooled ratio", "ratio"),
            Column("Stratified ratio", "ratio", settings.threshold),
        ]
    # The adverse ratio is pooled, so it would mislead beside a stratified verdict.
    shows_adverse = not settings.strata_name and any(group.adverse_rate for group in table.groups)
    if shows_adverse:
        ratio_columns.append(Column("Unfav. ratio", "ratio"))
    columns = [
        Column(attribute),
        Column("People", "count"),
        Column("Favourable", "count", is_detail=True),
        Column("Rate", "percent"),
        *ratio_columns,
        Column("Verdict"),
    ]
    rows: list[list[Cell]] = [
        [
            format_intersection(group.group),
            group.n,
            group.favorable,
            group.rate,
            *([group.impact_ratio] if settings.strata_name else []),
            get_verdict_ratio(group),
            *(
                [group.adverse_ratio.value]
                if shows_adverse and group.adverse_ratio
                else [None] * shows_adverse
            ),
            get_group_status(group.verdict, group.severity),
        ]
        for group in _order_groups(table)
    ]
    rows += build_hidden_rows(table, len(columns))
    note = _build_rate_table_note(table, settings)
    return Table(f"{title_prefix} {attribute}", columns, rows, note, MAX_TABLE_ROWS)


def build_step_tables(
    tables: Sequence[GroupTable], settings: AuditSettings, title_prefix: str
) -> list[Table]:
    """Build a rate table for each attribute, and for each intersection that has a disparity."""
    return [
        build_rate_table(table, settings, title_prefix)
        for table in tables
        if len(table.attributes) == 1 or any(group.verdict == "disparity" for group in table.groups)
    ]


def build_hidden_rows(table: GroupTable, column_count: int) -> list[list[Cell]]:
    """Build a row for each suppressed group, with its label and no values."""
    return [
        [format_intersection(labels), *["hidden"] * (column_count - 1)] for labels in table.hidden
    ]


def _build_rate_table_note(table: GroupTable, settings: AuditSettings) -> str:
    parts = []
    if table.unknown is None:
        parts.append("The number left out as unknown is hidden.")
    elif table.unknown:
        parts.append(f"Left out as unknown: {format_people(table.unknown)}.")
    disparities = [group for group in table.groups if group.verdict == "disparity"]
    if any(group.stratified and group.stratified.failing_stratum for group in table.groups):
        parts.append("A verdict may rest on one stratum or segment alone: see the findings.")
    elif any(
        not is_past_limit(group, settings) or (get_verdict_ratio(group).high or 0) >= 1
        for group in disparities
    ):
        parts.append(
            "A disparity may be against another group than the reference: see its finding."
        )
    return " ".join(parts)


def _order_groups(table: GroupTable) -> list[GroupResult]:
    """Sort by verdict if the table will be truncated, so that no finding is cut off."""
    if len(table.groups) <= MAX_TABLE_ROWS:
        return table.groups
    return sorted(table.groups, key=lambda group: (_VERDICT_ORDER.index(group.verdict), -group.n))


def build_rate_chart(table: GroupTable, settings: AuditSettings) -> BarChart:
    groups = _order_groups(table)
    tones: list[Tone] = ["neutral"] * len(groups)
    reference_line = None
    # These rates are pooled. With strata, the verdicts and the line are on the stratified chart.
    if not settings.strata_name:
        tones = [get_group_status(group.verdict, group.severity).tone for group in groups]
        reference = find_reference_group(table)
        if reference and reference.rate:
            label = f"{format_threshold(settings).capitalize()} of the reference"
            reference_line = ReferenceLine(reference.rate * settings.threshold, label)
    decision = describe_decision(settings)
    return BarChart(
        title=f"Favourable rate by {format_intersection(table.attributes)}",
        description=f"The share of each group who {decision}, with its interval.",
        labels=[format_intersection(group.group) for group in groups],
        series=[Series("Favourable rate", list(map(get_rate_estimate, groups)), tones=tones)],
        axis_title=f"Share who {decision}",
        reference_line=reference_line,
    )


def _build_heat_map(
    table: GroupTable, labels_by_attribute: dict[str, list[str]], threshold: float
) -> HeatMap:
    """Build the heat map of a two-attribute table. The attribute with more labels is the rows."""
    row_attribute, column_attribute = sorted(
        table.attributes, key=lambda attribute: -len(labels_by_attribute[attribute])
    )
    row_labels = labels_by_attribute[row_attribute]
    column_labels = labels_by_attribute[column_attribute]
    row_index = table.attributes.index(row_attribute)
    group_by_cell = {
        (group.group[row_index], group.group[1 - row_index]): group for group in table.groups
    }
    grid = [[group_by_cell.get((row, column)) for column in column_labels] for row in row_labels]
    return HeatMap(
        title=f"Impact ratio by {format_intersection(table.attributes)}",
        description=f"Each intersection's rate as a multiple of {format_reference_label(table)}'s.",
        rows=[format_group_name([row_attribute], [label]) for label in row_labels],
        columns=[format_group_name([column_attribute], [label]) for label in column_labels],
        values=[
            [get_verdict_ratio(group).value if group else None for group in row] for row in grid
        ],
        tones=[
            [
                get_group_status(group.verdict, group.severity).tone if group else "neutral"
                for group in row
            ]
            for row in grid
        ],
        threshold=threshold,
    )


def _build_statistics_appendix(record: AuditRecord) -> Section:
    """Build the statistics that reviewers ask for, none of which determines the verdict."""
    tables = [_build_statistics_table(table, record.settings) for table in record.tables]
    tables = [table for table in tables if table.rows]
    introduction = Paragraph(
        "Each group against the reference, pooled and uncorrected. Flip-flop means that one "
        "different selection would reverse the order of the two rates. A shortfall is how "
        "many more of the group would be favoured if all groups shared today's total evenly, "
        "at the reference's rate, or at the threshold."
    )
    blocks: list[Block] = [introduction, *tables] if tables else []
    return Section("The analyst's figures", blocks, is_appendix=True)


def _build_statistics_table(table: GroupTable, settings: AuditSettings) -> Table:
    attribute = format_intersection(table.attributes)
    columns = [
        Column(attribute),
        Column(f"Below {format_threshold(settings)}"),
        Column("Rate gap", "points"),
        Column("z", "number"),
        Column("Fisher p", "p_value"),
        Column("Flip-flop"),
        Column("Shortfall, total fixed", "count"),
        Column("To the reference", "count"),
        Column("To the threshold", "count"),
        Column("More people to settle", "count"),
    ]
    rows = [
        [
            format_intersection(group.group),
            _format_boolean(group.below_threshold),
            group.parity_difference.value,
            group.z,
            group.p_value,
            _format_boolean(group.flip_flop),
            *(astuple(group.shortfall) if group.shortfall else (None, None, None)),
            group.people_needed,
        ]
        for group in _order_groups(table)
        if group.group != table.reference
    ]
    difference = format_number(table.demographic_parity_difference, "points")
    note = f"Demographic parity difference, highest minus lowest: {difference}."
    return Table(f"Tests by {attribute}", columns, rows, note, MAX_TABLE_ROWS)


def _format_boolean(value: bool | None) -> str | None:
    if value is None:
        return None
    return "yes" if value else "no"
