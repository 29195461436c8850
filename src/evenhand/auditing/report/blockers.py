"""Why an audit is not a pass, as clauses."""

from collections.abc import Iterator
from typing import NamedTuple

from evenhand.auditing.report.estimated_groups import describe_estimate_blockers
from evenhand.auditing.report.queries import (
    describe_failing_strata,
    get_single_attribute_tables,
    get_verdict_ratio,
)
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.schema import GroupResult, GroupTable, PassBlocker
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    MEASURE_NAMES,
    format_group_name,
    format_people,
    format_segment,
    join_words,
)
from evenhand.results.verdict import SELECTION_MEASURES, is_material


class _BlockedTable(NamedTuple):
    table: GroupTable
    groups: list[GroupResult]


def describe_blockers(record: AuditRecord) -> Iterator[str]:
    """Yield a clause per reason. Those that a larger sample cannot cure come first."""
    yield from _describe_undefined_ratios(record)
    for blocked in _find_blocked_tables(record, "no_comparator")[:1]:
        yield from _describe_uncompared_people(blocked.table, record)
    for blocked in _find_blocked_tables(record, "unknown_group")[:1]:
        yield _describe_unknown_people(blocked.table, record)
    for blocked in _find_blocked_tables(record, "missing_decisions")[:1]:
        yield _describe_missing_decisions(blocked.table)
    if strata := describe_failing_strata(record):
        yield f"the average could hide a gap past a limit for {join_words(strata, None, 2)}"
    if names := _join_blocked_names(record, "blank_stratum"):
        column = record.settings.strata_name
        yield f"{column} is unevenly missing for {names}, which could hide a disparity"
    if names := _join_blocked_names(record, "small_favored_group"):
        yield f"the other groups fare much worse than {names}, too small a group to be judged by"
    if names := _join_blocked_names(record, "suspected_gap"):
        yield f"there is a sign of a gap past a limit for {names}"
    if names := _join_blocked_names(record, "sample_size"):
        yield f"the data does not rule out a gap past a limit for {names}"
    yield from describe_estimate_blockers(record)
    if labels := [item.label for item in record.segments if item.verdict == "inconclusive"]:
        segments = format_segment(record.settings.by, join_words(labels, max_count=3))
        yield f"the data does not rule out a gap past a limit in {segments}"
    material_measures = {finding.measure for finding in record.findings if is_material(finding)}
    measure_names = [
        MEASURE_NAMES[measure]
        for measure in record.undecided
        if measure not in (*SELECTION_MEASURES, *material_measures)
    ]
    if measure_names:
        yield f"the gap in {join_words(measure_names)} is not shown to be within its limit"


def _find_blocked_tables(record: AuditRecord, blocker: PassBlocker) -> list[_BlockedTable]:
    """Return the tables that have `blocker`: those of single attributes, if there are any."""
    blocked_tables = [
        _BlockedTable(table, groups)
        for table in record.get_verdict_tables()
        if (groups := [g for g in (*table.groups, *table.outside) if g.blocker == blocker])
    ]
    single_tables = [blocked for blocked in blocked_tables if len(blocked.table.attributes) == 1]
    return single_tables or blocked_tables


def _join_blocked_names(record: AuditRecord, blocker: PassBlocker) -> str:
    names = {
        format_group_name(table.attributes, group.group): None
        for table, groups in _find_blocked_tables(record, blocker)
        for group in sorted(groups, key=lambda group: group.n)
    }
    return join_words(list(names), max_count=3)


def _describe_undefined_ratios(record: AuditRecord) -> Iterator[str]:
    attributes_by_reason: dict[str, list[str]] = {}
    for table in get_single_attribute_tables(record):
        if reason := _get_undefined_ratio_reason(table):
            attributes_by_reason.setdefault(reason, []).extend(table.attributes)
    for reason, attributes in attributes_by_reason.items():
        yield f"there is no ratio for {join_words(attributes, 'or')}, as {reason}"


def _get_undefined_ratio_reason(table: GroupTable) -> str | None:
    """Return why no group of `table` has a ratio, or None if one has."""
    if not table.groups:
        return "every group is hidden" if table.hidden else "nobody's group is known"
    if all(group.impact_ratio is None for group in table.groups):
        return max(table.groups, key=lambda group: group.n).reason
    if all(get_verdict_ratio(group).value is None for group in table.groups):
        return "no stratum holds both decisions and more than one group"
    return None


def _describe_uncompared_people(table: GroupTable, record: AuditRecord) -> Iterator[str]:
    if uncompared_count := sum(group.uncompared or 0 for group in table.groups):
        share = uncompared_count / sum(group.n for group in table.groups)
        yield (
            f"{format_people(uncompared_count)} ({format_number(share, 'percent')}) are compared "
            f"with nobody, as their {record.settings.strata_name} holds no comparison group by "
            f"{table.attributes[0]}"
        )
    elif not _get_undefined_ratio_reason(table) or table not in record.tables:
        yield f"most people of one group by {table.attributes[0]} are compared with nobody"


def _describe_unknown_people(table: GroupTable, record: AuditRecord) -> str:
    attribute = table.attributes[0]
    if table not in record.tables or record.favorable is None or record.settings.min_cell:
        return f"whether {attribute} is known depends on the decision, which could hide a disparity"
    groups = (*table.groups, *table.outside)
    unknown_count = table.unknown or 0
    unknown_favorable = record.favorable - sum(group.favorable for group in groups)
    adverse_count = sum(group.n for group in groups) + unknown_count - record.favorable
    return (
        f"{attribute} is missing for {unknown_count - unknown_favorable:,} of {adverse_count:,} "
        f"unfavourable decisions and {unknown_favorable:,} of {record.favorable:,} favourable "
        "ones, which could hide a disparity"
    )


def _describe_missing_decisions(table: GroupTable) -> str:
    counts = [(group, group.undecided) for group in table.groups if group.undecided]
    items = [
        f"{format_group_name(table.attributes, group.group)}: {count:,} of {group.n + count:,}"
        for group, count in sorted(counts, key=lambda entry: entry[0].n / entry[1])
    ]
    details = f" ({join_words(items, None, 2)})" if items else ""
    return f"the people who have no decision{details} could put a group past a limit"
