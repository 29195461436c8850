"""The sections that hold the rule's tables of rates and impact ratios."""

from collections.abc import Iterator
from itertools import product

from evenhand.auditing.report.rates import build_hidden_rows
from evenhand.auditing.schema import AuditRecord, ClassResult
from evenhand.comparison.rule import has_minimum_share
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.features import LocalLaw144Settings
from evenhand.local_law_144.categories import SEXES
from evenhand.local_law_144.settings import is_left_out
from evenhand.preprocessing.races import RACES
from evenhand.reporting.document import Block, Cell, Column, Paragraph, Section, Table
from evenhand.reporting.phrases import describe_decision, format_intersection, format_people

_TABLE_NAMES = ("sex", "race/ethnicity", "sex and race/ethnicity")
_TABLE_HEADERS = ("Sex", "Race/ethnicity", "Sex × race/ethnicity")
_CATEGORY_NAMES = [*SEXES, *RACES, *map(format_intersection, product(SEXES, RACES))]
_INDEX_BY_CATEGORY = {name: index for index, name in enumerate(_CATEGORY_NAMES)}


def is_scoring_rate(settings: LocalLaw144Settings) -> bool:
    """Return whether rates are of scoring beyond the median, rather than of being selected."""
    return bool(settings.score and settings.cutoff is None and not settings.top)


def format_count(count: int | None) -> str:
    """Format a number of people, which is None if it is suppressed."""
    return "hidden" if count is None else f"{count:,}"


def _get_rate_name(settings: LocalLaw144Settings) -> str:
    return "Scoring rate" if is_scoring_rate(settings) else "Selection rate"


def iterate_rate_sections(record: AuditRecord) -> Iterator[Section]:
    """Yield the section of the decision itself, if it has tables, then one for each class."""
    if record.tables:
        yield _build_decision_section(record)
    for decision_class in record.classes:
        yield _build_class_section(decision_class, record.settings)


def _build_decision_section(record: AuditRecord) -> Section:
    settings = record.settings
    rate_name = _get_rate_name(settings)
    introduction = Paragraph(
        f"The {rate_name.lower()} is the share who {describe_decision(settings)}. The impact ratio "
        "divides it by the highest rate in the same table. People who are Hispanic or Latino count "
        "in that category and in no other."
    )
    count_header = "Selected"
    if is_scoring_rate(settings):
        count_header = "Above median" if settings.higher_is == "favorable" else "Below median"
    tables = _build_tables(record.tables, "By", count_header, settings)
    return Section(f"{rate_name}s and impact ratios", [introduction, *tables])


def _build_class_section(decision_class: ClassResult, settings: LocalLaw144Settings) -> Section:
    tables = _build_tables(
        decision_class.tables,
        f"{decision_class.name} by",
        "In the class",
        settings,
    )
    return Section(f"Class: {decision_class.name}", tables)


def _build_tables(
    tables: list[GroupTable],
    title_prefix: str,
    count_header: str,
    settings: LocalLaw144Settings,
) -> list[Block]:
    """Build the rule's three tables, then one for any groups outside its categories."""
    columns = [
        Column("People", "count"),
        Column(count_header, "count", is_detail=True),
        Column(_get_rate_name(settings), "percent"),
        Column("Impact ratio", "ratio"),
    ]
    if any(group.undecided for table in tables for group in (*table.groups, *table.outside)):
        columns.append(Column("No score" if settings.score else "No decision", "count"))

    def build_row(group: GroupResult, table: GroupTable) -> list[Cell]:
        # An empty category, or one whose reference is suppressed, has no ratio in any case.
        is_omitted = group.n and table.reference and is_left_out(group.group, settings)
        ratio = "left out" if is_omitted else group.impact_ratio
        name = format_intersection(group.group)
        row: list[Cell] = [name, group.n, group.favorable, group.rate, ratio, group.undecided or 0]
        return row[: len(columns) + 1]

    blocks: list[Block] = []
    for name, header, table in zip(_TABLE_NAMES, _TABLE_HEADERS, tables, strict=True):
        rows = [build_row(group, table) for group in table.groups]
        rows += build_hidden_rows(table, len(columns) + 1)
        rows = [row for row in rows if row[0] in _INDEX_BY_CATEGORY or len(table.attributes) == 1]
        rows.sort(key=lambda row: _INDEX_BY_CATEGORY.get(str(row[0]), len(_INDEX_BY_CATEGORY)))
        if rows:
            title = f"{title_prefix} {name}"
            blocks.append(Table(title, [Column(header), *columns], rows, _build_table_note(table)))
    # The rule does not require their intersections, which would often publish one person's result.
    outside_rows = [
        build_row(group, table)
        for table in tables
        for group in table.outside
        if len(group.group) == 1
    ]
    if outside_rows:
        title = f"{title_prefix} group outside the rule's categories"
        note = "Each is set against the highest category of the table that it would belong to."
        blocks.append(Table(title, [Column("Group"), *columns], outside_rows, note))
    return blocks


def _build_table_note(table: GroupTable) -> str:
    unknown = format_count(table.unknown)
    note = f"People with a result who are not counted, as their category is unknown: {unknown}."
    reference = next((group for group in table.groups if group.group == table.reference), None)
    if reference and not has_minimum_share(reference.n, sum(group.n for group in table.groups)):
        note += (
            f" The highest rate is among only {format_people(reference.n)}, so chance moves every "
            "ratio here a good deal."
        )
    return note
