"""The limits on an adjusted gap."""

import math
from typing import NamedTuple

import numpy as np

from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.comparison.adjusted.schema import ModelScale
from evenhand.config.tables import Limits

# A rate that can be 0 or less has no percentages, so its limits are shares of this typical rate.
NOMINAL_RATE_BASIS_POINTS = 500


class GapLimits(NamedTuple):
    """A significant gap is MEDIUM from `material` and HIGH from `high`. A pass is in `bound`."""

    material: float
    high: float
    bound: float


def get_gap_limits(scale: ModelScale, limits: Limits) -> GapLimits:
    """Return the limits as odds ratios for a decision, and otherwise as relative gaps."""
    if scale == "logit":
        ratio = limits.odds_ratio or 1.25
        return GapLimits(ratio, max(2.0, ratio**2), limits.odds_ratio_bound or max(1.5, ratio))
    gap = limits.adjusted_gap or 0.01
    return GapLimits(gap, max(0.05, 2 * gap), limits.adjusted_gap_bound or max(0.05, gap))


def get_model_limits(sample: ModelSample, limits: Limits) -> GapLimits:
    """Return the limits as disadvantages on the scale of `sample`."""

    def convert_limit(limit: float) -> float:
        if sample.scale == "logit":
            return math.log(limit)
        if sample.scale == "linear" and sample.basis_point_factor:
            return limit * NOMINAL_RATE_BASIS_POINTS / sample.basis_point_factor
        if sample.scale == "linear":
            return limit * (float(np.nanmean(np.abs(sample.values))) or 1)
        if sample.direction < 0:
            return math.log1p(limit)
        return -math.log1p(-limit) if limit < 1 else math.inf

    return GapLimits(*map(convert_limit, get_gap_limits(sample.scale, limits)))
