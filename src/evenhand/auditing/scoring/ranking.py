"""How well a score ranks and predicts the outcome in each group: AUC and the Brier score."""

import numpy as np

from evenhand.auditing.scoring.binned_scores import BinnedScores
from evenhand.comparison.conversion import to_estimates
from evenhand.comparison.group_index import GroupIndex
from evenhand.results.schema import IntervalEstimate
from evenhand.stats.arrays import IntArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_wilson_interval


def compute_ranking_metrics(
    groups: GroupIndex, outcome: IntArray, binned: BinnedScores
) -> dict[str, list[IntervalEstimate]]:
    """Estimate both metrics for each of `groups`, whose cube has the cells of `outcome`."""
    cube = groups.cube
    z_critical = get_critical_z(binned.settings.alpha)
    known_mask = (outcome >= 0) & (cube.sums["has_score"] > 0)
    event_mask = known_mask & binned.get_event_mask(outcome)
    non_event_mask = known_mask & ~event_mask
    event_weights = groups.sum_by_group(cube.weights * event_mask)
    non_event_weights = groups.sum_by_group(cube.weights * non_event_mask)
    event_n = groups.compute_rates(known_mask, event_mask).n
    non_event_n = groups.compute_rates(known_mask, non_event_mask).n

    concordant_weights = [
        binned.distribution.concordance[groups.get_table(group).crossing].get(codes, 0.0)
        for group, codes in enumerate(groups.codes)
    ]
    auc = np.clip(divide_or_nan(concordant_weights, event_weights * non_event_weights), 0, 1)
    if not binned.predicts_outcome:
        auc = 1 - auc
    # Hanley and McNeil's variance, as the size of a binomial sample with that variance.
    inflation = 1 + (event_n - 1) * (1 - auc) / (2 - auc) + (non_event_n - 1) * auc / (1 + auc)
    auc_n = divide_or_nan(event_n * non_event_n, inflation)
    auc_bounds = compute_wilson_interval(auc * auc_n, auc_n, z_critical)

    cell_losses = cube.sums["score_squared"] + event_mask * (cube.weights - 2 * cube.sums["score"])
    losses = groups.sum_by_group(cell_losses * known_mask)
    brier = np.maximum(divide_or_nan(losses, event_weights + non_event_weights), 0)
    undefined_reason = "nobody in the group has both a score and an outcome"
    if not binned.is_probability:
        brier = np.full_like(brier, np.nan)
        undefined_reason = "the score is not a probability"
    n = event_n + non_event_n
    brier_bounds = compute_wilson_interval(brier * n, n, z_critical)
    return {
        "auc": to_estimates(auc, *auc_bounds, "the group has only one outcome"),
        "brier": to_estimates(brier, *brier_bounds, undefined_reason),
    }
