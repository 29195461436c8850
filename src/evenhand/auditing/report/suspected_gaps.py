"""The text on a group that is past a limit, but not significantly so."""

from evenhand.auditing.report.queries import find_reference_group, get_gap_z, get_verdict_ratio
from evenhand.comparison.rule import SUSPECTED_GAP_Z
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.features import AuditSettings
from evenhand.reporting.document import Callout
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    describe_adverse_decision,
    describe_decision,
    format_group_name,
    format_multiple,
    format_standard_deviations,
)


def summarize_suspected_gap(table: GroupTable, group: GroupResult, settings: AuditSettings) -> str:
    """Return the banner's sentence on `group`."""
    name = format_group_name(table.attributes, group.group)
    reference_name = format_group_name(table.attributes, table.reference or group.group)
    rate = "rate" if _is_below_threshold(group, settings) else "unfavourable rate"
    return (
        f"{name} is at {_format_ratio(group, settings)} the {rate} of {reference_name}"
        f"{_describe_evidence(group)}."
    )


def build_suspected_gap_callout(
    table: GroupTable, group: GroupResult, settings: AuditSettings
) -> Callout:
    # Both groups' counts are given, because it is often the reference that is small.
    reference = find_reference_group(table) or group
    name = format_group_name(table.attributes, group.group)
    decision = describe_decision(settings)
    counts = [group.favorable, reference.favorable]
    if not _is_below_threshold(group, settings):
        decision = describe_adverse_decision(settings)
        counts = [group.n - group.favorable, reference.n - reference.favorable]
    qualifier = ""
    if settings.strata_name:
        qualifier = f" within each {settings.strata_name}"
    elif settings.weight:
        qualifier = " when weighted"
    text = (
        f"{name}: {counts[0]:,} of {group.n:,} {decision}, against {counts[1]:,} of "
        f"{reference.n:,} for {format_group_name(table.attributes, reference.group)}. That is "
        f"{_format_ratio(group, settings)} the rate{qualifier}{_describe_evidence(group)}."
    )
    return Callout("UNSURE", "unsure", text, lead=f"{name}:")


def _is_below_threshold(group: GroupResult, settings: AuditSettings) -> bool:
    ratio = get_verdict_ratio(group).value
    return ratio is not None and round(ratio, 12) < settings.threshold


def _format_ratio(group: GroupResult, settings: AuditSettings) -> str:
    adverse_ratio = group.adverse_ratio.value if group.adverse_ratio else None
    if adverse_ratio is not None and not _is_below_threshold(group, settings):
        return format_multiple(adverse_ratio, settings)
    return f"{format_number(get_verdict_ratio(group).value, 'ratio', settings.threshold)} times"


def _describe_evidence(group: GroupResult) -> str:
    """Return a clause on the standard deviations. Chance is never named without them."""
    z = get_gap_z(group)
    if group.severity:  # Its finding is against another comparator, and within the limits.
        return ", though the gap is not shown to be that large"
    if z is None:
        return ", on too little evidence to test"
    deviations = format_standard_deviations(z)
    if abs(z) < SUSPECTED_GAP_Z:
        return f", a gap of {deviations} that chance could explain"
    return (
        f", a gap of {deviations}: past the usual two, but not confirmed by the stricter test "
        "that allows for every comparison made"
    )
