"""Regression on membership probabilities, from their Gram matrix of weighted cross-products."""

import numpy as np

from evenhand.stats.arrays import FloatArray, divide_or_nan

MIN_RETAINED_SHARE = 0.8
"""A pass needs at least this much from `compute_retained_shares`."""

_MAX_CONDITION_NUMBER = 1e10


def invert_gram_matrix(gram_matrix: FloatArray) -> FloatArray:
    """Invert it. Entries are NaN for an empty group, and all are if the groups are collinear."""
    inverse = np.full_like(gram_matrix, np.nan)
    non_empty_mask = gram_matrix.diagonal() > 0
    block = np.ix_(non_empty_mask, non_empty_mask)
    if non_empty_mask.any() and np.linalg.cond(gram_matrix[block]) < _MAX_CONDITION_NUMBER:
        inverse[block] = np.linalg.inv(gram_matrix[block])
    return inverse


def compute_mean_weights(probabilities: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each row's weight in each group's estimated mean. Both arrays are groups by rows.

    A group's weights add up to 1, or are NaN if its mean is not identified. Some are negative.
    """
    weighted = probabilities * weights
    inverse = invert_gram_matrix(weighted @ probabilities.T)
    mean_weights: FloatArray = np.nan_to_num(inverse) @ weighted
    mean_weights[np.isnan(inverse.diagonal())] = np.nan
    return mean_weights


def compute_pair_variances(covariance: FloatArray) -> FloatArray:
    """Compute the variance of the difference between every two estimates."""
    variances = covariance.diagonal()
    return np.maximum(np.add.outer(variances, variances) - 2 * covariance, 0)


def compute_independent_sizes(covariance: FloatArray) -> FloatArray:
    """Return sample sizes that, taken as independent, never understate a pair's variance.

    `covariance` is that of the groups' means, for values with a variance of 1.
    """
    variances = covariance.diagonal()
    correlations = divide_or_nan(covariance, np.sqrt(np.outer(variances, variances)))
    factors = 1 + np.fmax.reduce(-correlations, axis=1, initial=0)
    return np.nan_to_num(divide_or_nan(1, variances * factors))


def compute_retained_shares(gram_matrix: FloatArray, inflation: FloatArray) -> FloatArray:
    """Estimate the share of each pair's true gap that a regression with controls retains.

    A control that follows the group also predicts the part of it that the probabilities miss, and
    takes credit for that part of the gap. `inflation` is of each pair's variance, by the controls.
    """
    inverse_sizes = divide_or_nan(1, gram_matrix.sum(axis=1))
    reliability = divide_or_nan(
        np.add.outer(inverse_sizes, inverse_sizes),
        compute_pair_variances(invert_gram_matrix(gram_matrix)),
    )
    return inflation - divide_or_nan(inflation - 1, reliability)
