"""Read-only queries on an audit's record that several parts of its report share."""

from evenhand.auditing.schema import AuditRecord, ScoreTable
from evenhand.comparison.rule import SUSPECTED_GAP_Z
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.groups import SignificanceSettings
from evenhand.reporting.document import Estimate
from evenhand.reporting.phrases import format_group_name, format_intersection, format_segment
from evenhand.stats.distributions import get_critical_z


def get_single_attribute_tables(record: AuditRecord) -> list[GroupTable]:
    return [table for table in record.tables if len(table.attributes) == 1]


def list_group_labels(table: GroupTable | ScoreTable) -> list[str]:
    return [format_intersection(group.group) for group in table.groups]


def format_reference_label(table: GroupTable | ScoreTable) -> str:
    return format_intersection(table.reference or [])


def find_reference_group(table: GroupTable) -> GroupResult | None:
    return next((group for group in table.groups if group.group == table.reference), None)


def get_rate_estimate(group: GroupResult) -> Estimate:
    return Estimate.from_interval(group.rate, group.rate_interval)


def get_verdict_ratio(group: GroupResult) -> Estimate:
    """Return the impact ratio that the verdict is based on: the stratified one, if there is one."""
    result = group.stratified or group
    return Estimate.from_interval(result.impact_ratio, result.impact_ratio_interval)


def has_constant_decision(record: AuditRecord) -> bool:
    """Return whether all decisions are equal, as when the cutoff is outside the score's range."""
    return record.favorable in (0, record.people) and not record.findings


def list_suspected_groups(record: AuditRecord) -> list[tuple[GroupTable, GroupResult]]:
    """List the inconclusive groups that are past a limit, coarsest and best evidenced first.

    An intersection is omitted if one of its single-attribute groups has a disparity, or if
    the audit has one and the intersection's own gap is under two standard deviations.
    """
    min_intersection_z = SUSPECTED_GAP_Z if record.verdict == "disparity" else 0
    disparity_keys = {
        (table.attributes[0], group.group[0])
        for table in get_single_attribute_tables(record)
        for group in table.groups
        if group.verdict == "disparity"
    }
    pairs = [
        (table, group)
        for table in record.tables
        for group in table.groups
        if group.verdict == "inconclusive"
        and disparity_keys.isdisjoint(zip(table.attributes, group.group, strict=True))
        and is_past_limit(group, record.settings)
        and (len(group.group) == 1 or abs(get_gap_z(group) or 0) >= min_intersection_z)
    ]
    return sorted(pairs, key=lambda pair: (len(pair[0].attributes), -abs(get_gap_z(pair[1]) or 0)))


def get_gap_z(group: GroupResult) -> float | None:
    """Return the gap to the reference in standard deviations, within strata if there are any."""
    if not group.stratified:
        return group.z
    p_value = group.stratified.p_value
    return get_critical_z(p_value) if p_value else None


def is_past_limit(group: GroupResult, settings: SignificanceSettings) -> bool:
    """Return whether either of the ratios of `group` to its reference is past its limit."""
    ratio = get_verdict_ratio(group).value
    if ratio is not None and round(ratio, 12) < settings.threshold:
        return True
    # The adverse ratio in a table is pooled, so it says nothing of a stratified comparison.
    adverse_ratio = group.adverse_ratio.value if group.adverse_ratio else None
    return not group.stratified and round(adverse_ratio or 0, 12) > settings.max_adverse_ratio


def describe_failing_strata(record: AuditRecord) -> list[str]:
    """Name each inconclusive group that may be past a limit in one stratum."""
    columns = record.settings.strata_columns
    names = [
        f"{format_group_name(table.attributes, group.group)} in {format_segment(columns, stratum)}"
        for table in record.get_verdict_tables()
        for group in table.groups
        if group.verdict == "inconclusive"
        and group.stratified
        and (stratum := group.stratified.failing_stratum)
    ]
    return list(dict.fromkeys(names))


def has_amount_results(record: AuditRecord) -> bool:
    """Return whether the groups hold tests of an amount. Those that 0.1.0 saved do not."""
    return any(group.amount for table in record.tables for group in table.groups)


def has_amount_verdicts(record: AuditRecord) -> bool:
    """Return whether the groups' verdicts are on their amounts, and not on the median split."""
    return record.settings.uses_mean_gaps and record.has_current_rule
