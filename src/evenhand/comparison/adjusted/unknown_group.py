"""The adjusted gaps that people of unknown group could be hiding."""

import numpy as np

from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE, GroupModel
from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.comparison.unknown_bounds import MIN_UNKNOWN_Z
from evenhand.stats.arrays import BoolArray, IntArray, divide_or_nan
from evenhand.stats.factor_design import Factor


def find_unknown_sensitive_gaps(
    sample: ModelSample, known_mask: BoolArray, known_codes: IntArray, reference: int, bound: float
) -> BoolArray:
    """Mask the groups (rows) whose harm against a comparator (columns) could pass `bound`.

    The rows outside `known_mask` are fitted as one more group. If it differs significantly from
    both sides of a pair, it is merged into the side that widens the gap.
    """
    group_count = int(known_codes.max()) + 1
    sensitive_mask = np.zeros((group_count, group_count), dtype=bool)
    complete_mask = sample.complete_mask
    if np.count_nonzero(complete_mask & ~known_mask) < MIN_GROUP_SIZE:
        return sensitive_mask
    codes = np.full(len(sample), group_count)
    codes[known_mask] = known_codes
    groups = Factor(codes[complete_mask], group_count + 1, reference)
    model = GroupModel(sample.select_rows(complete_mask), groups)
    harm = -sample.direction * model.estimates.difference
    unknown_z = divide_or_nan(harm[-1, :-1], model.estimates.standard_error[-1, :-1])
    sizes = model.sum_by_group(model.sample.weights)
    shifts = harm[-1, :-1] * sizes[-1] / (sizes[:-1] + sizes[-1])
    for sign, side_shifts in ((1, shifts[:, None]), (-1, -shifts[None, :])):
        distant_mask = sign * unknown_z >= MIN_UNKNOWN_Z
        pair_mask = np.logical_and.outer(distant_mask, distant_mask)
        sensitive_mask |= pair_mask & (harm[:-1, :-1] + side_shifts > bound)
    return sensitive_mask
