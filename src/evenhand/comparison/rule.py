"""The verdict rule: who is a comparator, and how severe a gap is.

`rate_limits` holds a pair of rates to its limits, `pairwise` decides which gaps are significant,
`pass_test` decides what passes, and `results.verdict` combines the findings.
"""

from collections.abc import Iterable
from typing import get_args, overload

import numpy as np

from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.ratios import RatioEstimates
from evenhand.config.tables import Limits
from evenhand.config.types import AuditMeasure, Measure
from evenhand.preprocessing.labels import get_label_key
from evenhand.preprocessing.vocabulary import is_residual_label
from evenhand.results.schema import Finding, GroupVerdict, Severity
from evenhand.results.verdict import (
    HIGH_SEVERITY_LIMIT_MULTIPLE,
    HIGH_SEVERITY_RATIO,
    SELECTION_MEASURES,
    get_severity,
    is_material,
)
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray
from evenhand.stats.distributions import get_critical_z

SUSPECTED_GAP_Z = 2  # The number of standard deviations that the field takes as evidence.
DEFAULT_GAP_LIMIT = 0.1
DEFAULT_MEAN_GAP_LIMIT = 0.2  # Standard deviations.
DEFAULT_RELATIVE_GAP_LIMIT = 0.05
_SMALL_SAMPLE_SIZE = 30
_INVERSE_MIN_SHARE = 50  # 2%. Multiplying by it is exact for counts, unlike by 0.02.
_DECIMAL_COUNT = 12  # Further digits are rounding error.


# Comparators.


@overload
def has_minimum_share(size: float, total: float) -> bool: ...
@overload
def has_minimum_share(size: FloatArray, total: FloatArray | float) -> BoolArray: ...
def has_minimum_share(size: FloatArray | float, total: FloatArray | float) -> BoolArray | bool:
    """Return whether `size` is at least 2% of `total`."""
    return size * _INVERSE_MIN_SHARE >= total


def get_reference_pool_mask(groups: GroupIndex, sizes: FloatArray) -> BoolArray:
    """Return each table's eligible references or, if those are empty, all non-empty groups."""
    eligible_mask = groups.reference_eligible_mask & (sizes > 0)
    return np.where(groups.get_table_totals(eligible_mask) > 0, eligible_mask, sizes > 0)


def get_large_comparator_mask(groups: GroupIndex, sizes: FloatArray) -> BoolArray:
    """Return the groups of the reference pool that have at least 2% of their table."""
    large_mask = has_minimum_share(sizes, groups.get_table_totals(sizes))
    return get_reference_pool_mask(groups, sizes) & large_mask


def get_reference_candidate_mask(groups: GroupIndex, sizes: FloatArray) -> BoolArray:
    """Return the groups of the pool that have 2% or, if a table has none, the larger half."""
    pool_mask = get_reference_pool_mask(groups, sizes)
    if groups.allows_small_reference:
        return pool_mask
    candidate_mask = get_large_comparator_mask(groups, sizes)
    unserved_mask = pool_mask & (groups.get_table_totals(candidate_mask) == 0)
    candidate_mask |= _select_larger_half(groups, sizes, unserved_mask)
    # "Other" is a poor reference, unless the one other group would be compared with only itself.
    specific_mask = candidate_mask & ~_get_residual_mask(groups)
    return np.where(groups.get_table_totals(specific_mask) >= 2, specific_mask, candidate_mask)


def _get_residual_mask(groups: GroupIndex) -> BoolArray:
    labels = {label for attribute in groups.cube.attributes for label in attribute.labels}
    residual_labels = {label for label in labels if is_residual_label(get_label_key(label))}
    if not residual_labels:
        return np.zeros(len(groups.labels), dtype=bool)
    return np.array([not residual_labels.isdisjoint(group) for group in groups.labels], dtype=bool)


def get_named_reference_mask(groups: GroupIndex, sizes: FloatArray) -> BoolArray:
    """Return the reference candidates that `settings.reference` names."""
    named_mask = np.array([table.has_named_reference for table in groups.tables], dtype=bool)
    named_mask = named_mask[groups.table_indices] & groups.reference_eligible_mask
    return (
        named_mask & get_reference_candidate_mask(groups, sizes) if named_mask.any() else named_mask
    )


def get_comparator_mask(groups: GroupIndex, sizes: FloatArray) -> BoolArray:
    """Return the groups that have 2% of their table, and the named references.

    If most of a table's people are in smaller groups, the larger half of those is added.
    """
    totals = groups.get_table_totals(sizes)
    large_mask = (sizes > 0) & has_minimum_share(sizes, totals)
    fragmented_mask = (sizes > 0) & (2 * groups.get_table_totals(sizes * large_mask) < totals)
    return (
        large_mask
        | _select_larger_half(groups, sizes, fragmented_mask)
        | get_named_reference_mask(groups, sizes)
    )


def _select_larger_half(groups: GroupIndex, sizes: FloatArray, mask: BoolArray) -> BoolArray:
    """Return the groups of `mask` whose size is at least the median of those in their table."""
    selected_mask = np.zeros_like(mask)
    for table_index in np.flatnonzero(groups.sum_by_table(mask)):
        members = groups.tables[table_index].group_slice
        median = np.median(sizes[members][mask[members]])
        selected_mask[members] = mask[members] & (sizes[members] >= median)
    return selected_mask


def get_intersection_mask(groups: GroupIndex) -> BoolArray:
    """Return the groups whose table crosses several attributes."""
    table_mask = np.array([len(table.crossing) > 1 for table in groups.tables], dtype=bool)
    return table_mask[groups.table_indices]


def select_reference(
    groups: GroupIndex,
    values: FloatArray,
    sizes: FloatArray,
    candidate_mask: BoolArray | None = None,
) -> IntArray:
    """Return for each group (the last axis) its table's candidate with the highest of `values`.

    The larger group wins a tie. `candidate_mask` defaults to `get_reference_candidate_mask`.
    """
    if candidate_mask is None:
        candidate_mask = get_reference_candidate_mask(groups, sizes)
    priority = np.where(np.isnan(values), -1e300, values.round(_DECIMAL_COUNT))
    priority = np.where(candidate_mask, priority, -np.inf)
    order = np.lexsort(np.broadcast_arrays(-sizes, -priority, groups.table_indices))
    return order[..., np.searchsorted(groups.table_indices, groups.table_indices)]


# Materiality.


def get_gap_limit(measure: Measure, limits: Limits) -> float:
    """Return the largest tolerated gap between two rates on `measure`."""
    limit: float | None = getattr(limits, measure)
    if measure == "equal_opportunity":  # Equalized odds covers the same gap.
        limit = min(filter(None, (limit, limits.equalized_odds)), default=None)
    return limit or DEFAULT_GAP_LIMIT


def get_mean_gap_limit(measure: Measure, limits: Limits) -> float:
    """Return the largest tolerated gap between two means, in standard deviations."""
    return getattr(limits, measure) or DEFAULT_MEAN_GAP_LIMIT


def get_relative_gap_limit(limits: Limits) -> float | None:
    """Return the largest tolerated gap in an amount as a share, unless only `mean_gap` is set."""
    return limits.relative_gap or (None if limits.mean_gap else DEFAULT_RELATIVE_GAP_LIMIT)


def get_gap_severity(gap: float, limit: float) -> Severity:
    """Return the severity of a significant gap in either direction."""
    magnitude = round(abs(gap), _DECIMAL_COUNT)
    return get_severity(
        exceeds_limit=magnitude > limit,
        exceeds_high_limit=magnitude > HIGH_SEVERITY_LIMIT_MULTIPLE * limit,
    )


def get_ratio_severity(ratio: float, threshold: float) -> Severity:
    """Return the severity of a significant ratio."""
    return get_severity(
        exceeds_limit=ratio < threshold, exceeds_high_limit=ratio < HIGH_SEVERITY_RATIO
    )


def is_reliably_high(finding: Finding) -> bool:
    """Return whether `finding` is HIGH, and not in a small sample, which inflates estimates."""
    own_count = finding.own.n if finding.own else None
    return finding.severity == "HIGH" and (own_count is None or own_count >= _SMALL_SAMPLE_SIZE)


def get_finding_sort_key(finding: Finding) -> tuple[object, ...]:
    """Rank single attributes first, as a finding in an intersection often only repeats one."""
    return (
        not is_material(finding),
        len(finding.attributes),
        finding.measure not in SELECTION_MEASURES,
        not is_reliably_high(finding),
        -round(finding.people or 0, 6),
    )


# The pass.


def is_within_threshold(ratios: RatioEstimates, threshold: float) -> BoolArray:
    """Return whether each ratio is defined and its whole interval is at or above `threshold`."""
    return (ratios.low >= threshold) & np.isfinite(ratios.value)


def get_one_sided_z(alpha: float) -> float:
    """Return the critical value of the uncorrected one-sided bounds that a pass needs."""
    return get_critical_z(2 * alpha)


def get_group_verdict(finding: Finding | None, *, passes: bool, is_reference: bool) -> GroupVerdict:
    """Return a disparity for a material `finding`. Otherwise only a pass is conclusive."""
    if finding is not None and is_material(finding):
        return "disparity"
    if not passes:
        return "inconclusive"
    return "reference" if is_reference else "within_threshold"


def is_measure_decided(
    groups: GroupIndex, within_limit: Iterable[bool], findings: list[Finding], measure: Measure
) -> bool:
    """Return whether every group is `within_limit` or has a material finding on `measure`."""
    material_groups = {
        (*finding.attributes, *finding.group)
        for finding in findings
        if finding.measure == measure and is_material(finding)
    }
    return all(
        is_within or (*groups.get_attributes(group), *groups.labels[group]) in material_groups
        for group, is_within in enumerate(within_limit)
    )


def list_required_measures(limits: Limits) -> list[AuditMeasure]:
    """Return the measures with an explicit limit, which must be decided for a pass."""
    return [measure for measure in get_args(AuditMeasure) if getattr(limits, measure, None)]
