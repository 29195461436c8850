"""What missing data can hide from a stratified comparison. It only prevents a pass."""

from copy import copy

import numpy as np
from msgspec.structs import replace

from evenhand.comparison.contrasts import PooledContrast
from evenhand.comparison.rate_limits import get_selection_limits
from evenhand.comparison.rate_test import SelectionRateTest
from evenhand.comparison.unknown_bounds import (
    MIN_UNKNOWN_SHARE_GAP,
    compute_unknown_share_z,
    find_unknown_sensitive_pairs,
)
from evenhand.results.schema import Finding
from evenhand.stats.arrays import BoolArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_pooled_z

_MIN_BLANK_SHARE_GAP = 0.01
_MIN_BLANK_SHARE_Z = 3


def find_hidden_stratum_gaps(
    test: SelectionRateTest, step: str | None, undecided_mask: BoolArray | None
) -> list[Finding]:
    """Return the gaps that blank decisions or unknown groups could be hiding in one stratum.

    `test` is on a `StratumIndex`. No gap has a p-value or `crossing_shown`, so none is reported.
    """
    gaps = _find_gaps_with_unknown_groups(test, step)
    if undecided_mask is not None and undecided_mask.any():
        groups = copy(test.groups)
        groups.cube = groups.cube.restore_blank_cells()
        alpha = test.alpha or test.settings.alpha  # An amount's median split has no share.
        for decision in (0, 1):
            imputed = np.where(undecided_mask, decision, test.favorable)
            imputed_test = SelectionRateTest(groups, imputed, test.settings, alpha)
            gaps += imputed_test.find_disparities(step).values()
    return [replace(gap, p_value=None, crossing_shown=False) for gap in gaps]


def _find_gaps_with_unknown_groups(test: SelectionRateTest, step: str | None) -> list[Finding]:
    groups = test.groups
    limits = get_selection_limits(test.settings)
    pair_mask = find_unknown_sensitive_pairs(groups, test.favorable, test.plan.pairs, limits)
    if not pair_mask.any():
        return []
    # In a small stratum, the unknown share differs between the decisions by chance.
    table_mask = np.abs(compute_unknown_share_z(groups, test.favorable)) > get_critical_z(
        test.settings.alpha / len(groups.tables)
    )
    group_index = np.unique(test.plan.pairs[0][pair_mask])
    return [
        Finding(
            attributes=groups.get_attributes(group),
            group=groups.labels[group],
            measure="impact_ratio",
            severity="MEDIUM",
            value=None,
            interval=None,
            p_value=None,
            step=step,
            segment=groups.get_segment(group),
        )
        for group in group_index[table_mask[groups.table_indices[group_index]]].tolist()
    ]


def find_blank_stratum_groups(test: SelectionRateTest) -> BoolArray:
    """Mask the groups whose stratum is blank more often than a comparator's, or by decision.

    If a job is recorded only for the hired, the refused form a stratum that shows no gap.
    """
    groups = test.groups
    blank_mask = groups.cube.blank_stratum_mask
    if blank_mask is None or groups.cube.strata is None or not blank_mask.any():
        return np.zeros(groups.group_count, dtype=bool)
    rates = groups.compute_rates(blank_mask, test.favorable >= 0)
    contrast = PooledContrast(rates, has_integer_counts=False)
    pairs = test.plan.pairs
    # Small weights must not conceal the blanks of a small stratum.
    row_shares = divide_or_nan(rates.count, rates.size)
    gaps = np.fmax(contrast.compute_gap(*pairs), row_shares[pairs[0]] - row_shares[pairs[1]])
    pair_mask = gaps >= _MIN_BLANK_SHARE_GAP
    pair_mask &= contrast.compute_z(*pairs) >= _MIN_BLANK_SHARE_Z
    refused, favored = (groups.compute_rates(blank_mask, test.favorable == side) for side in (0, 1))
    z = compute_pooled_z(refused.k, refused.n, favored.k, favored.n)
    dependent_mask = np.abs(refused.rate - favored.rate) >= MIN_UNKNOWN_SHARE_GAP
    dependent_mask &= np.abs(z) >= _MIN_BLANK_SHARE_Z
    return dependent_mask | (sum_by_key(pairs[0], pair_mask, groups.group_count) > 0)
