"""Score intervals for a rate, and for the ratio and the difference of two rates.

A rate is `k` successes in `n` trials. Suffix 1 is the group and suffix 0 its comparator.
"""

import numpy as np
from numpy.typing import ArrayLike

from evenhand.stats.arrays import FloatArray, divide_or_nan

_NEWTON_STEP_COUNT = 6


def compute_wilson_interval(
    k: ArrayLike, n: ArrayLike, z_critical: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """Compute Wilson's interval for k/n."""
    k, n, z = (np.asarray(value, dtype=float) for value in (k, n, z_critical))
    margin = z * np.sqrt(divide_or_nan(k * np.maximum(n - k, 0), n) + z * z / 4)
    center = k + z * z / 2
    scale = n + z * z
    low = divide_or_nan(center - margin, scale)
    high = divide_or_nan(center + margin, scale)
    return low * (k > 0), np.where((k >= n) & (n > 0), 1.0, high)


def compute_difference_interval(
    k1: ArrayLike, n1: ArrayLike, k0: ArrayLike, n0: ArrayLike, z_critical: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """Compute Newcombe's hybrid score interval for k1/n1 - k0/n0."""
    rate1 = divide_or_nan(k1, n1)
    rate0 = divide_or_nan(k0, n0)
    low1, high1 = compute_wilson_interval(k1, n1, z_critical)
    low0, high0 = compute_wilson_interval(k0, n0, z_critical)
    gap = rate1 - rate0
    return gap - np.hypot(rate1 - low1, high0 - rate0), gap + np.hypot(high1 - rate1, rate0 - low0)


def compute_ratio_interval(
    k1: ArrayLike, n1: ArrayLike, k0: ArrayLike, n0: ArrayLike, z_critical: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """Compute Koopman's score interval for (k1/n1) / (k0/n0). The upper bound is NaN if k0 = 0."""
    arrays = (np.asarray(value, float) for value in (k1, n1, k0, n0, z_critical))
    k1, n1, k0, n0, z = np.broadcast_arrays(*arrays)
    # The upper bound is the inverse ratio's lower bound, so one solve gives both.
    k = np.array([k1, k0])
    n = np.array([n1, n0])
    low, inverse_low = _compute_ratio_lower_bound(k, n, k[::-1], n[::-1], z)
    return low, divide_or_nan(1, inverse_low)


def _compute_ratio_lower_bound(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray, z_critical: FloatArray
) -> FloatArray:
    """Find by Newton's method the ratio at which Pearson's statistic equals `z_critical` squared.

    Under a fixed ratio the maximum-likelihood rates are (k1-t)/(n1-t) and (k0+t)/(n0+t) for some
    t, and the statistic is increasing and convex in t.
    """
    failure_rate1 = divide_or_nan(np.maximum(n1 - k1, 0), n1)
    failure_rate0 = divide_or_nan(np.maximum(n0 - k0, 0), n0)
    target = z_critical * z_critical
    with np.errstate(divide="ignore", invalid="ignore"):
        # Each term of the statistic alone gives an upper bound, from which the steps descend.
        bound1 = 2 * k1 / (1 + np.sqrt(1 + 4 * failure_rate1 * k1 / target))
        bound0 = (target + np.sqrt(target**2 + 4 * failure_rate0 * target * k0)) / 2 / failure_rate0
        t = np.fmin(bound1, bound0)
        for _ in range(_NEWTON_STEP_COUNT):
            inverse1 = 1 / np.maximum(k1 - t, 1e-100)
            inverse0 = 1 / (k0 + t)
            term1 = t * failure_rate1 * inverse1
            term0 = t * failure_rate0 * inverse0
            slope = term1 * (2 + t * inverse1) + term0 * (2 - t * inverse0)
            t = t - np.fmax((t * (term1 + term0) - target) / slope, 0)
        # Deriving the first rate from the remainder of the statistic also covers k1 = n1.
        remaining_z = np.sqrt(np.maximum(target - t * t * failure_rate0 / (k0 + t), 0))
        low = compute_wilson_interval(k1, n1, remaining_z)[0] * (n0 + t) / (k0 + t)
    bound: FloatArray = np.where((k1 == 0) & (n1 > 0) & (n0 > 0), 0.0, low)
    return bound


def compute_ratio_z(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray, ratio: float
) -> FloatArray:
    """Compute the score z of (k1/n1) / (k0/n0) against `ratio`: the test that Koopman's inverts."""
    # The maximum-likelihood rate of the comparator under `ratio` is a root of a quadratic.
    linear = ratio * (n1 + k0) + n0 + k1
    discriminant = np.maximum(linear**2 - 4 * ratio * (n1 + n0) * (k1 + k0), 0)
    rate0 = divide_or_nan(2 * (k1 + k0), linear + np.sqrt(discriminant))
    rate1 = ratio * rate0
    variance = divide_or_nan(rate1 * (1 - rate1), n1)
    variance += ratio**2 * divide_or_nan(rate0 * (1 - rate0), n0)
    gap = divide_or_nan(k1, n1) - ratio * divide_or_nan(k0, n0)
    return divide_or_nan(gap, np.sqrt(np.maximum(variance, 0)))


def compute_pooled_z(k1: ArrayLike, n1: ArrayLike, k0: ArrayLike, n0: ArrayLike) -> FloatArray:
    """Compute the two-sample z of k1/n1 - k0/n0, which reports call "standard deviations"."""
    pooled_rate = divide_or_nan(np.add(k1, k0), np.add(n1, n0))
    variance = pooled_rate * (1 - pooled_rate) * (divide_or_nan(1, n1) + divide_or_nan(1, n0))
    return divide_or_nan(divide_or_nan(k1, n1) - divide_or_nan(k0, n0), np.sqrt(variance))
