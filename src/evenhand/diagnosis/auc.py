"""The AUC of weighted scores, with its standard error and a one-sided test."""

from typing import NamedTuple

import numpy as np

from evenhand.stats.arrays import FloatArray, sum_by_key
from evenhand.stats.distributions import compute_normal_p_value


class AucEstimate(NamedTuple):
    value: float
    standard_error: float
    p_value: float  # Against an AUC of 0.5 or less.


def estimate_auc(
    scores: FloatArray, member_weights: FloatArray, other_weights: FloatArray, n1: float, n0: float
) -> AucEstimate:
    """Estimate the AUC from the weight of members and of others at each of `scores`.

    `n1` and `n0` are their effective sample sizes. The test takes the larger of DeLong's variance
    and the null variance, as each alone is too small for some rare levels.
    """
    ranks = np.unique(scores, return_inverse=True)[1]
    member_shares = sum_by_key(ranks, member_weights) / member_weights.sum()
    other_shares = sum_by_key(ranks, other_weights) / other_weights.sum()
    others_below = np.cumsum(other_shares) - other_shares / 2
    members_above = 1 - np.cumsum(member_shares) + member_shares / 2
    auc = float(np.clip(member_shares @ others_below, 0, 1))
    delong_variance = (
        member_shares @ (others_below - auc) ** 2 / n1
        + other_shares @ (members_above - auc) ** 2 / n0
    )
    tie_correction = (((member_shares * n1 + other_shares * n0) / (n1 + n0)) ** 3).sum()
    null_variance = (1 - tie_correction) / 12 * (1 / n1 + 1 / n0)
    z = (auc - 0.5) / np.sqrt(max(delong_variance, null_variance, 1e-18))
    p_value = float(compute_normal_p_value(z)) / 2 if auc > 0.5 else 1.0
    return AucEstimate(auc, float(np.sqrt(delong_variance)), p_value)
