"""Worst-case bounds on each impact ratio, over every assignment of the people of unknown group."""

import numpy as np

from evenhand.comparison.contrasts import ROUNDING_TOLERANCE
from evenhand.comparison.conversion import to_optional_float
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rate_limits import RateAssessment, RateLimits
from evenhand.comparison.schema import UnknownBounds
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.intervals import compute_pooled_z

MIN_UNKNOWN_SHARE_GAP = 0.2  # Between favourable and unfavourable decisions.
MIN_UNKNOWN_Z = 3
_MIN_UNKNOWN_SHARE_RATIO = 2


def find_unknown_sensitive_pairs(
    groups: GroupIndex, favorable: IntArray, pairs: tuple[IntArray, IntArray], limits: RateLimits
) -> BoolArray:
    """Mask the `pairs` of single-attribute groups that the unknown people could put past a limit.

    All of them count where being unknown depends on the decision, by MIN_UNKNOWN_SHARE_GAP or
    more, or significantly and by a factor of _MIN_UNKNOWN_SHARE_RATIO. Where the dependence is
    smaller but significant, only the excess over the lower share counts.
    """
    group_index, comparator_index = pairs
    if not (groups.membership == groups.group_count).any():
        return np.zeros(len(group_index), dtype=bool)
    side_weights = [groups.cube.weights * (favorable == side) for side in (0, 1)]
    known = np.array([groups.sum_by_group(weights) for weights in side_weights])
    totals = np.array([groups.sum_cells_by_table(weights) for weights in side_weights])
    totals = totals[:, groups.table_indices]
    unknown = np.maximum(totals - [groups.get_table_totals(weights) for weights in known], 0)
    shares = divide_or_nan(unknown, totals)
    dependent_mask = np.abs(shares[1] - shares[0]) >= MIN_UNKNOWN_SHARE_GAP - ROUNDING_TOLERANCE
    # The unknown people may all be of one group, so a few points can hide a large gap.
    z = compute_unknown_share_z(groups, favorable)[groups.table_indices]
    multiple_mask = shares.max(axis=0) >= _MIN_UNKNOWN_SHARE_RATIO * shares.min(axis=0)
    significant_mask = np.abs(z) >= MIN_UNKNOWN_Z
    dependent_mask |= multiple_mask & significant_mask
    # Random blanks raise both shares, which would otherwise keep their ratio under the factor.
    unknown = np.where(dependent_mask, unknown, totals * (shares - shares.min(axis=0)).clip(0))
    sizes = known.sum(axis=0)
    worst_counts = (
        known[1, group_index],
        (sizes + unknown[0])[group_index],
        (known[1] + unknown[1])[comparator_index],
        (sizes + unknown[1])[comparator_index],
    )
    sensitive_mask: BoolArray = (dependent_mask | significant_mask)[group_index]
    return sensitive_mask & RateAssessment(worst_counts, limits).exceeds_mask


def compute_unknown_share_z(groups: GroupIndex, favorable: IntArray) -> FloatArray:
    """Compute each table's z for the gap in its unknown share between the two decisions."""
    counts = []
    for side in (0, 1):
        people = groups.cube.person_counts * (favorable == side)
        counts.append(groups.sum_by_table(groups.sum_by_group(people)))
        counts.append(groups.sum_cells_by_table(people))
    return compute_pooled_z(*counts)


def compute_unknown_bounds(
    groups: GroupIndex,
    favorable: IntArray,
    reference_index: IntArray,
    ratios: FloatArray,
    threshold: float,
) -> list[UnknownBounds | None]:
    """Bound each group's ratio. None for a reference, and in a table with no unknown people.

    The ratio is lowest if every unfavourable unknown is in the group and every favourable one is
    in the reference, and highest in the opposite case.
    """
    bounds: list[UnknownBounds | None] = [None] * groups.group_count
    unknown_masks = (groups.membership == groups.group_count) & (favorable >= 0)
    if not unknown_masks.any():
        return bounds
    weights = groups.cube.weights
    k = groups.sum_by_group(weights * (favorable == 1))
    n = groups.sum_by_group(weights * (favorable >= 0))
    assignable = np.zeros((2, groups.group_count))
    for row, unknown_mask in enumerate(unknown_masks):
        for side in (0, 1):
            unknown_weights = weights * unknown_mask * (favorable == side)
            assignable[side] += _sum_assignable(groups, row, unknown_weights)
    min_rate = divide_or_nan(k, n + assignable[0])
    max_rate = divide_or_nan(k + assignable[1], n + assignable[1])
    low = divide_or_nan(min_rate, max_rate[reference_index])
    high = divide_or_nan(max_rate, min_rate[reference_index])
    # Above 1 / threshold, it is the reference that would fall below the threshold.
    overtake_mask = (high * threshold > 1) & groups.reference_eligible_mask
    below_mask = ratios < threshold - ROUNDING_TOLERANCE
    flip_mask = np.where(below_mask, ~(high < threshold), (low < threshold) | overtake_mask)
    compared_mask = np.isfinite(ratios) & (np.arange(groups.group_count) != reference_index)
    unknown_counts = np.concatenate(list(map(groups.sum_cells_by_segment, unknown_masks)))
    for group in np.flatnonzero(compared_mask & (unknown_counts > 0)[groups.table_indices]):
        interval = (to_optional_float(low[group]), to_optional_float(high[group]))
        bounds[group] = UnknownBounds(interval, bool(flip_mask[group]))
    return bounds


def _sum_assignable(groups: GroupIndex, row: int, unknown_weights: FloatArray) -> FloatArray:
    """Sum for each group of crossing `row` the `unknown_weights` of the cells that match it."""
    cells = np.flatnonzero(unknown_weights)
    attributes = [groups.cube.attributes[index] for index in groups.crossings[row]]
    # Codes are shifted by 1, so that 0 means unknown.
    shape = [len(groups.segment_labels), *(len(attribute.labels) + 1 for attribute in attributes)]
    cell_codes = np.array([groups.cell_segments, *(item.codes + 1 for item in attributes)])
    cell_keys = np.ravel_multi_index(tuple(cell_codes[:, cells]), shape)
    keys, key_indices = np.unique(cell_keys, return_inverse=True)
    key_weights = np.append(np.bincount(key_indices, unknown_weights[cells], len(keys)), 0)
    padded_keys = np.append(keys, -1)
    members, first_cells = np.unique(groups.membership[row], return_index=True)
    sums = np.zeros(groups.group_count + 1)
    for known_flags in np.ndindex(*[2] * len(attributes)):
        partial_codes = cell_codes[:, first_cells] * np.array([1, *known_flags])[:, None]
        partial_keys = np.ravel_multi_index(tuple(partial_codes), shape)
        indices = np.searchsorted(keys, partial_keys)
        sums[members] += key_weights[indices] * (padded_keys[indices] == partial_keys)
    return sums[:-1]
