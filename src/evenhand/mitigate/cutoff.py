"""The one cutoff that keeps a model's selection rate within a range."""

import math
from typing import NamedTuple

import numpy as np

from evenhand.mitigate.cells import compute_fraction
from evenhand.mitigate.targets import TrainingTargets
from evenhand.stats.arrays import FloatArray


class RateRange(NamedTuple):
    """The allowed selection rates, with both ends included."""

    low: float
    high: float


def compute_rate_range(targets: TrainingTargets, selection_rate: float | None) -> RateRange:
    """Compute the allowed range, which excludes 0 and 1, where rates are trivially equal."""
    if selection_rate is not None:
        return RateRange(selection_rate, selection_rate)
    base_rate = compute_fraction(targets.favorable_mask, targets.weights)
    return RateRange(base_rate / 2, (1 + base_rate) / 2)


def find_cutoff(scores: FloatArray, weights: FloatArray | None, rate_range: RateRange) -> float:
    """Return 0 if its selection rate is in `rate_range`, else the cutoff that comes closest."""
    rate = compute_fraction(scores > 0, weights)
    if rate_range.low <= rate <= rate_range.high:
        return 0.0
    rejection_rate = 1 - min(max(rate, rate_range.low), rate_range.high)
    if weights is None:  # Several times faster than np.quantile, and this runs at every step.
        index = max(math.ceil(rejection_rate * len(scores)) - 1, 0)
        quantile = np.partition(scores, index)[index]
    else:
        quantile = np.quantile(scores, rejection_rate, weights=weights, method="inverted_cdf")
    below_mask = scores < quantile
    above_mask = scores > quantile
    below_fraction = compute_fraction(below_mask, weights)
    above_fraction = compute_fraction(above_mask, weights)
    # Tied rows stay together, on the side that misses the rate by less.
    is_below_closer = rejection_rate - below_fraction < 1 - above_fraction - rejection_rate
    if below_fraction and (not above_fraction or is_below_closer):
        return float(quantile + scores.compress(below_mask).max()) / 2
    if above_fraction:
        return float(quantile + scores.compress(above_mask).min()) / 2
    return float(quantile)
