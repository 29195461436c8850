"""Every gap between groups before and after, since meeting one constraint can widen another."""

from collections.abc import Mapping

import numpy as np

from evenhand.mitigate.bound import MIN_MEASURABLE_SIZE, RATE_NAMES
from evenhand.mitigate.search.schema import GapChange
from evenhand.mitigate.targets import TrainingTargets
from evenhand.preprocessing.memberships import Memberships
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.membership import compute_mean_weights


def list_gap_changes(
    codes_by_attribute: Mapping[str, IntArray | Memberships],
    targets: TrainingTargets,
    baseline_mask: BoolArray,
    alternative_mask: BoolArray,
) -> list[GapChange]:
    """Compute the range of each rate over each attribute's measurable groups."""
    favorable_mask = targets.favorable_mask
    all_mask = np.ones(len(targets), dtype=bool)

    def list_rate_masks(selected_mask: BoolArray) -> dict[str, tuple[BoolArray, BoolArray]]:
        """Return the numerator and the denominator of each rate."""
        return {
            RATE_NAMES[None]: (selected_mask, all_mask),
            RATE_NAMES[True]: (selected_mask, favorable_mask),
            RATE_NAMES[False]: (selected_mask, ~favorable_mask),
            "bad rate": (~favorable_mask, selected_mask),
        }

    masks_before = list_rate_masks(baseline_mask)
    masks_after = list_rate_masks(alternative_mask)
    changes = []
    for attribute, codes in codes_by_attribute.items():
        for measure in masks_before:
            before = _compute_group_rates(codes, targets, *masks_before[measure])
            after = _compute_group_rates(codes, targets, *masks_after[measure])
            group_mask = ~np.isnan(before + after)
            if group_mask.sum() >= 2:
                old_gap, new_gap = (float(np.ptp(rates[group_mask])) for rates in (before, after))
                pair = np.flatnonzero(group_mask)[np.argsort(after[group_mask])[[0, -1]]]
                errors = _compute_row_errors(codes, pair, targets, *masks_after[measure])
                errors -= _compute_row_errors(codes, pair, targets, *masks_before[measure])
                standard_error = float(np.linalg.norm(targets.sum_by_person(errors)))
                changes.append(GapChange(attribute, measure, old_gap, new_gap, standard_error))
    return changes


def _compute_row_errors(
    codes: IntArray | Memberships,
    pair: IntArray,
    targets: TrainingTargets,
    numerator_mask: BoolArray,
    denominator_mask: BoolArray,
) -> FloatArray:
    """Compute each row's share of the sampling error in the gap between the groups in `pair`."""
    weights = targets.get_weights() * denominator_mask
    if isinstance(codes, Memberships):
        mean_weights = compute_mean_weights(codes.probabilities, weights)[pair]
    else:
        mean_weights = weights * (codes == pair[:, None])
        mean_weights /= mean_weights.sum(axis=1, keepdims=True)
    errors = mean_weights * (numerator_mask - (mean_weights @ numerator_mask)[:, None])
    return np.asarray(errors[1] - errors[0])


def _compute_group_rates(
    codes: IntArray | Memberships,
    targets: TrainingTargets,
    numerator_mask: BoolArray,
    denominator_mask: BoolArray,
) -> FloatArray:
    """Compute each group's weighted rate, or NaN if it has too few rows."""
    weights = targets.get_weights() * denominator_mask
    if isinstance(codes, Memberships):
        mean_weights = compute_mean_weights(codes.probabilities, weights)
        is_measurable = (mean_weights**2).sum(axis=1) <= 1 / MIN_MEASURABLE_SIZE
        rates: FloatArray = (mean_weights @ numerator_mask).clip(0, 1)
        return np.where(is_measurable, rates, np.nan)
    known_mask = codes >= 0
    counts, totals, sums = (
        sum_by_key(codes[known_mask], values[known_mask])
        for values in (denominator_mask, weights, weights * numerator_mask)
    )
    return np.where(counts >= MIN_MEASURABLE_SIZE, divide_or_nan(sums, totals), np.nan)
