"""Missing data that could hide a breach in a recent window, which a whole year would dilute."""

import numpy as np

from evenhand.comparison.pass_test import find_imputed_gaps
from evenhand.comparison.rate_limits import get_selection_limits
from evenhand.comparison.rate_test import SelectionRateTest
from evenhand.comparison.schema import PassBlocker
from evenhand.comparison.unknown_bounds import (
    MIN_UNKNOWN_Z,
    compute_unknown_share_z,
    find_unknown_sensitive_pairs,
)
from evenhand.preprocessing.uneven_missing import find_unevenly_missing_cells
from evenhand.stats.arrays import BoolArray
from evenhand.stats.distributions import get_critical_z

_MAX_UNDECIDED_SHARE_GAP = 0.02


def find_window_blockers(
    test: SelectionRateTest, undecided_mask: BoolArray, attribute_index: int
) -> dict[PassBlocker, BoolArray]:
    """Mask the groups of `test` that uneven missing data could put past a limit.

    A window is too small to pass alone, so only significantly uneven missing data counts.
    """
    groups = test.groups
    cube = groups.cube.restore_blank_cells()
    uneven_mask = find_unevenly_missing_cells(
        cube.attributes[attribute_index],
        cube.person_counts * undecided_mask,
        cube.person_counts * (undecided_mask | (test.favorable >= 0)),
        _MAX_UNDECIDED_SHARE_GAP,
        groups.segments,
    )
    missing_mask = groups.get_table_totals(groups.sum_by_group(uneven_mask.astype(float))) > 0
    if missing_mask.any():
        missing_mask &= find_imputed_gaps(test, undecided_mask)
    limits = get_selection_limits(test.settings)
    pair_mask = find_unknown_sensitive_pairs(groups, test.favorable, test.plan.pairs, limits)
    unknown_mask = ~test.plan.is_true_for_all(~pair_mask)
    if unknown_mask.any():
        min_z = max(MIN_UNKNOWN_Z, get_critical_z(test.settings.alpha / len(groups.tables)))
        z = compute_unknown_share_z(groups, test.favorable)
        unknown_mask &= np.abs(z[groups.table_indices]) >= min_z
    return {"missing_decisions": missing_mask, "unknown_group": unknown_mask}
