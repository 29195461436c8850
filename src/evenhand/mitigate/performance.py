"""How well a model predicts the target: its ranking, and the accuracy that it must exceed."""

from typing import NamedTuple

import numpy as np

from evenhand.mitigate.targets import TrainingTargets
from evenhand.stats.arrays import FloatArray, divide_or_nan, sum_by_key


class RankingQuality(NamedTuple):
    """Each figure is NaN unless both labels occur."""

    auc: float
    ks: float  # The largest gap between the two labels' distributions of scores.
    auc_influences: FloatArray  # Each row's. Their sum of squares is DeLong's variance.


def compute_ranking_quality(scores: FloatArray, targets: TrainingTargets) -> RankingQuality:
    """Compute the weighted AUC and Kolmogorov-Smirnov statistic. Higher scores are favourable."""
    ranks = np.unique(scores, return_inverse=True)[1]
    favorable_weights, other_weights = (
        divide_or_nan(weights := mask * targets.get_weights(), weights.sum())
        for mask in (targets.favorable_mask, ~targets.favorable_mask)
    )
    favorable_shares = sum_by_key(ranks, favorable_weights)
    other_shares = sum_by_key(ranks, other_weights)
    others_below = np.cumsum(other_shares) - other_shares / 2
    favorable_above = 1 - np.cumsum(favorable_shares) + favorable_shares / 2
    auc = float(favorable_shares @ others_below)
    influences = favorable_weights * (others_below[ranks] - auc)
    influences += other_weights * (favorable_above[ranks] - auc)
    ks = float(np.abs(np.cumsum(other_shares - favorable_shares)).max())
    return RankingQuality(auc, ks, influences)


def compute_uninformed_accuracy(
    targets: TrainingTargets, selection_rate: float | None = None
) -> float:
    """Compute the accuracy of the better constant, or of selecting `selection_rate` at random."""
    base_rate = float(np.average(targets.favorable_mask, weights=targets.weights))
    if selection_rate is None:
        return max(base_rate, 1 - base_rate)
    return selection_rate * base_rate + (1 - selection_rate) * (1 - base_rate)
