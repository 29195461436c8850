"""Control of the family-wise error rate."""

import numpy as np

from evenhand.stats.arrays import BoolArray, FloatArray


def apply_holm(p_values: FloatArray, weights: FloatArray, alpha: float) -> BoolArray:
    """Return which tests reject under the weighted Holm step-down procedure.

    `weights` must sum to at most 1 and must not depend on the results. A test that was not run
    may be omitted.
    """
    rejected_mask = np.zeros(len(p_values), dtype=bool)
    candidates = np.flatnonzero(p_values <= alpha)
    order = candidates[np.argsort(p_values[candidates] / weights[candidates], kind="stable")]
    sorted_weights = weights[order]
    remaining_weights = np.maximum(1 - np.cumsum(sorted_weights) + sorted_weights, sorted_weights)
    significant_mask = p_values[order] * remaining_weights <= alpha * sorted_weights
    rejected_mask[order] = np.logical_and.accumulate(significant_mask)
    return rejected_mask
