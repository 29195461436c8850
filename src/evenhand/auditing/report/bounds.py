"""What the data rules out, from the one-sided bounds that the pass uses."""

import math

from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.schema import GroupTable
from evenhand.reporting.phrases import format_confidence_level, format_group_name, join_words

_MAX_INFORMATIVE_ADVERSE_RATIO = 10
_MIN_INFORMATIVE_IMPACT_RATIO = 0.1
_SAMPLING_BLOCKERS = (None, "sample_size", "suspected_gap")


def describe_bounds(record: AuditRecord) -> str:
    """Return a pass's sentence on the bounds that the data supports, or "" if it has none."""
    ratios = _describe_excluded_ratios(_get_single_attribute_tables(record))
    return f"The data rules out {ratios}." if ratios else ""


def describe_excluded_gaps(record: AuditRecord) -> str:
    """Return an inconclusive audit's sentence on what it rules out, or "" if it has no bounds."""
    tables = _get_single_attribute_tables(record)
    groups = [group for table in tables for group in table.groups]
    if not any(group.bounds for group in groups):
        return ""
    if any(group.blocker == "unknown_group" for group in groups):
        return "The people whose group is known are not typical, so they rule out no gap."
    is_cleared_by_name: dict[str, bool] = {}
    for table in tables:
        for group in sorted(table.groups, key=lambda group: -group.n):
            name = format_group_name(table.attributes, group.group)
            is_cleared = bool(group.bounds) and not group.blocker
            is_cleared_by_name[name] = is_cleared_by_name.get(name, True) and is_cleared
    clauses = []
    is_complete = all(group.blocker in _SAMPLING_BLOCKERS for group in groups)
    if is_complete and (names := [name for name, flag in is_cleared_by_name.items() if flag]):
        clauses.append(f"a rate past either limit for {join_words(names, max_count=3)}")
    if ratios := _describe_excluded_ratios(tables):
        clauses.append(f"{ratios} for any main group")
    if not clauses:
        return "The data is too thin to rule out even a large gap."
    scope = "" if is_complete else ", and only among the people who were compared"
    level = format_confidence_level(record.settings)
    return f"With {level} confidence{scope}, the data does rule out {', and '.join(clauses)}."


def _get_single_attribute_tables(record: AuditRecord) -> list[GroupTable]:
    return [table for table in record.get_verdict_tables() if len(table.attributes) == 1]


def _describe_excluded_ratios(tables: list[GroupTable]) -> str:
    """Describe the worst bound of each ratio, rounded outward, if every group has that bound."""
    bounds = [group.bounds for table in tables for group in table.groups if group.bounds]
    if not bounds:
        return ""
    low = min(entry.min_impact_ratio or 0 for entry in bounds)
    high = max(entry.max_adverse_ratio or math.inf for entry in bounds)
    parts = []
    if low >= _MIN_INFORMATIVE_IMPACT_RATIO:
        parts.append(f"an impact ratio under {math.floor(low * 100) / 100:.2f}")
    if high <= _MAX_INFORMATIVE_ADVERSE_RATIO:
        parts.append(f"an unfavourable ratio over {math.ceil(high * 100) / 100:.2f}")
    return join_words(parts)
