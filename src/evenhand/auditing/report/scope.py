"""The section on what the verdict covers, and on what the data shows beyond it."""

from collections.abc import Iterator

from evenhand.auditing.report.blockers import describe_blockers
from evenhand.auditing.report.queries import get_single_attribute_tables, get_verdict_ratio
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.rule import has_minimum_share
from evenhand.comparison.schema import GroupTable
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    Block,
    BulletList,
    Cell,
    Column,
    Section,
    Table,
)
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    format_group_name,
    format_people,
    format_threshold,
    join_words,
)


def build_section(record: AuditRecord) -> Section:
    clauses = list(describe_blockers(record))
    if record.verdict == "inconclusive" and clauses:
        del clauses[0]  # The banner has it.
    points = [
        *_describe_coverage(record),
        *(f"{clause[0].upper()}{clause[1:]}." for clause in clauses),
        *_describe_small_favored_groups(record),
        *_describe_caveats(record),
    ]
    blocks: list[Block] = [BulletList(points)] if points else []
    return Section("What the verdict covers", blocks + _build_undecided_tables(record))


def _describe_coverage(record: AuditRecord) -> Iterator[str]:
    settings = record.settings
    tables = get_single_attribute_tables(record)
    if settings.strata_name:
        yield f"People are compared within each {settings.strata_name}."
    if record.estimated:
        yield "Results by estimated group rest on probabilities, not on known groups."
    if record.verdict == "within_threshold" and record.has_current_rule:
        if len(tables) < len(record.tables):
            yield (
                "The pass is for each attribute alone. No intersection shows a gap past a limit, "
                "but one marked inconclusive has too few people to be cleared itself."
            )
        if settings.outcome:
            yield (
                "No error rate shows a gap past a limit. Such a gap is ruled out only on a measure "
                "for which the policy sets a limit."
            )
        for table in tables:
            if table.unknown:
                yield (
                    f"The pass does not cover {format_people(table.unknown)} whose "
                    f"{table.attributes[0]} is unknown."
                )
    shares = {
        table.attributes[0]: table.decided_share
        for table in tables
        if table.decided_share is not None
    }
    if any(share < 1 for share in shares.values()):
        items = [f"{format_number(share, 'percent')} by {name}" for name, share in shares.items()]
        yield f"Share of people whose group has enough evidence: {join_words(items)}."


def _describe_small_favored_groups(record: AuditRecord) -> Iterator[str]:
    """Yield one note on the groups under 2% that are favoured past a limit."""
    settings = record.settings
    items = []
    for table in get_single_attribute_tables(record) if record.has_current_rule else []:
        total = sum(group.n for group in table.groups)
        for group in table.groups:
            is_favored = (get_verdict_ratio(group).value or 0) * settings.threshold > 1
            is_small = not has_minimum_share(group.n, total) and group.group != table.reference
            if group.blocker == "small_favored_group" or (is_small and is_favored):
                name = format_group_name(table.attributes, group.group)
                items.append(f"{name} ({group.favorable:,} of {group.n:,})")
    if items:
        yield (
            f"Favoured well above the rest: {join_words(items, None, 3)}. A group with under 2% of "
            "the people is not a comparison group, so this is no finding against the others."
        )


def _describe_caveats(record: AuditRecord) -> Iterator[str]:
    if record.stages and record.stages[-1].pending:
        yield (
            "People who passed a stage and have no later decision are left out of the whole "
            "funnel's rates. A finding on those stands only if it would with them all through."
        )
    if not record.has_current_rule:
        yield from _describe_unjudged_references(record)
    compared_names = [
        format_group_name(table.attributes, group.group)
        for table in (record.comparison.tables if record.comparison else [])
        for group in table.groups
        if group.verdict == "disparity"
    ]
    if compared_names:
        yield (
            f"Under {record.settings.compare}, which the verdict does not cover, there is a "
            f"disparity for {join_words(compared_names, None, 2)}."
        )
    if any(
        group.unknown_bounds and group.unknown_bounds.could_flip
        for table in get_single_attribute_tables(record)
        for group in table.groups
    ):
        yield "People of unknown group could move a ratio across the threshold."


def _describe_unjudged_references(record: AuditRecord) -> Iterator[str]:
    """Yield a sentence for each named reference below the threshold, which 0.1 gave no finding."""
    settings = record.settings
    for table in get_single_attribute_tables(record):
        lows = [get_verdict_ratio(group).low or 0 for group in table.groups]
        is_named = table.attributes[0] in settings.reference
        if table.reference and is_named and max(lows, default=0) * settings.threshold > 1:
            yield (
                f"Your reference, {format_group_name(table.attributes, table.reference)}, is "
                f"itself below {format_threshold(settings)} of another group's rate."
            )


def _build_undecided_tables(record: AuditRecord) -> list[Block]:
    """Build the table of each group's people who have no decision, if there are any."""
    steps: list[tuple[str, list[GroupTable]]] = [
        (f"No decision at {stage.name}", stage.tables) for stage in record.stages
    ] or [("No decision", record.tables)]
    counts_by_name: dict[str, list[int]] = {}
    for _, tables in steps:
        for table in tables:
            for group in table.groups if len(table.attributes) == 1 else []:
                name = format_group_name(table.attributes, group.group)
                # Two attributes may share a label, so the key has both.
                key = f"{table.attributes[0]}: {group.group[0]}" if name == group.group[0] else name
                counts_by_name.setdefault(key, []).append(group.undecided or 0)
    if not any(map(any, counts_by_name.values())):
        return []
    columns = [Column("Group"), *(Column(header, "count") for header, _ in steps)]
    rows: list[list[Cell]] = [[name, *counts] for name, counts in counts_by_name.items()]
    note = "They are in no rate. A pass must hold with all of them refused, and with all through."
    return [Table("People with no decision", columns, rows, note, MAX_TABLE_ROWS)]
