"""Evaluation bias: the smallest gap that an audit could detect in each group."""

import numpy as np

from evenhand.auditing.analyses import allocate_audit_alpha, error_rates, selection_rates
from evenhand.comparison.conversion import to_counts, to_optional_floats
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.pairwise import PairwiseTestPlan
from evenhand.comparison.rule import select_reference
from evenhand.diagnosis.context import CheckContext
from evenhand.diagnosis.evidence import Evidence
from evenhand.diagnosis.schema import DetectableGap
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z

POWER = 0.8
_TESTED_ERROR_RATE_COUNT = 3  # The audit divides the error rates' alpha among these.
_BISECTION_STEP_COUNT = 30


def check_power(context: CheckContext, _alpha: float) -> Evidence:
    """Compute each group's minimum detectable gap under the audit's own tests. It tests nothing."""
    settings = context.settings
    groups = context.audit_groups
    cube = groups.cube
    allocation = allocate_audit_alpha(context.aggregation_settings, settings.alpha)
    decided_mask = cube.favorable >= 0
    sizes, overall_rate, gaps = _compute_detectable_gaps(
        groups, cube.favorable == 1, decided_mask, allocation[selection_rates]
    )
    tpr_gaps = np.full(groups.group_count, np.nan)
    if cube.outcome is not None:
        positive_code = int(context.aggregation_settings.positive_side == "favorable")
        _, _, tpr_gaps = _compute_detectable_gaps(
            groups,
            cube.favorable == positive_code,
            decided_mask & (cube.outcome == 1),
            allocation[error_rates] / _TESTED_ERROR_RATE_COUNT,
        )
    ratios = 1 - divide_or_nan(gaps, overall_rate)
    too_small_mask = ~(ratios >= settings.threshold)  # Includes undefined ratios.
    entries = list(
        map(
            DetectableGap,
            map(groups.get_attributes, range(groups.group_count)),
            groups.labels,
            to_counts(sizes),
            to_optional_floats(ratios),
            to_optional_floats(gaps),
            to_optional_floats(tpr_gaps),
            too_small_mask.tolist(),
            strict=True,
        )
    )
    if not too_small_mask.any():
        return Evidence([], entries, has_enough_data=bool(entries))
    scope = "groups and intersections" if len(groups.tables) > 1 else "groups"
    reason = f"too small: {too_small_mask.sum():,} of the {len(entries):,} {scope}"
    return Evidence([], entries, has_enough_data=False, incomplete_reason=reason)


def _compute_detectable_gaps(
    groups: GroupIndex, numerator_mask: BoolArray, denominator_mask: BoolArray, alpha: float
) -> tuple[FloatArray, float, FloatArray]:
    """Return the group sizes, the overall rate and each group's detectable gap below that rate.

    Each group is compared with the largest other group.
    """
    rates = groups.compute_rates(numerator_mask, denominator_mask)
    sizes = rates.size
    weights = groups.cube.weights
    numerator = weights @ (numerator_mask & denominator_mask)
    overall_rate = float(divide_or_nan(numerator, weights @ denominator_mask))
    group_index = np.arange(groups.group_count)
    largest_index = select_reference(groups, sizes, sizes)
    largest_mask = group_index == largest_index
    second_largest_index = select_reference(groups, sizes, np.where(largest_mask, 0, sizes))
    comparator_index = np.where(largest_mask, second_largest_index, largest_index)
    pair_alphas = alpha * PairwiseTestPlan(groups, sizes).get_weights(group_index, comparator_index)
    tested_mask = (pair_alphas > 0) & (group_index != comparator_index)
    z_critical = np.array(list(map(get_critical_z, np.where(tested_mask, pair_alphas, 1).tolist())))
    gaps = _solve_minimum_gap(overall_rate, rates.n, rates.n[comparator_index], z_critical)
    return sizes, overall_rate, np.where(tested_mask, gaps, np.nan)


def _solve_minimum_gap(
    rate: float, n1: FloatArray, n0: FloatArray, z_critical: FloatArray
) -> FloatArray:
    """Bisect the normal approximation of power, with a continuity correction for the exact test."""
    inverse_n1 = divide_or_nan(1, n1)
    inverse_n0 = divide_or_nan(1, n0)
    z_power = get_critical_z(2 * (1 - POWER))
    continuity_correction = (inverse_n1 + inverse_n0) / 2

    def is_detectable(gap: FloatArray) -> BoolArray:
        group_rate = rate - gap
        pooled_rate = rate - gap * divide_or_nan(n1, n1 + n0)
        null_error = np.sqrt(pooled_rate * (1 - pooled_rate) * (inverse_n1 + inverse_n0))
        error = np.sqrt(group_rate * (1 - group_rate) * inverse_n1 + rate * (1 - rate) * inverse_n0)
        return np.asarray(gap >= z_critical * null_error + z_power * error + continuity_correction)

    low = np.zeros(len(n1))
    high = np.full(len(n1), rate)
    for _ in range(_BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        detectable_mask = is_detectable(middle)
        low = np.where(detectable_mask, low, middle)
        high = np.where(detectable_mask, middle, high)
    return np.where(is_detectable(high), high, np.nan)
