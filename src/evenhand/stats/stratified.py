"""Mantel-Haenszel sums, the Cochran-Mantel-Haenszel test and the Breslow-Day test."""

import numpy as np

from evenhand.stats.arrays import FloatArray, divide_or_nan
from evenhand.stats.distributions import compute_chi_squared_p_value, compute_normal_p_value


def compute_excess_and_variance(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Compute per stratum `k1` minus its expectation, and its hypergeometric variance."""
    n = np.maximum(n1 + n0, 1)
    k = k1 + k0
    return k1 - n1 * k / n, n1 * n0 * k * (n - k) / (n * n * np.maximum(n - 1, 1))


def compute_cmh_p_value(excess: FloatArray, variance: FloatArray) -> FloatArray:
    """Compute the two-sided p-value, with continuity correction, from sums over strata."""
    corrected_excess = np.maximum(np.abs(excess) - 0.5, 0)
    return compute_normal_p_value(divide_or_nan(corrected_excess, np.sqrt(variance)))


def run_breslow_day_test(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray
) -> tuple[float, FloatArray]:
    """Test for a common odds ratio. Returns the p-value and each stratum's chi-squared term."""
    n = n1 + n0
    k = k1 + k0
    odds_ratio = float(divide_or_nan((k1 * (n0 - k0) / n).sum(), (k0 * (n1 - k1) / n).sum()))
    if len(n) < 2 or not odds_ratio > 0:
        return np.nan, np.zeros(len(n))
    # The root of the quadratic for the expected count, in a form that holds at an odds ratio of 1.
    linear = n0 - k + odds_ratio * (n1 + k)
    constant = odds_ratio * n1 * k
    expected = 2 * constant / (linear + np.sqrt(linear**2 + 4 * (1 - odds_ratio) * constant))
    expected_cells = np.array([expected, n1 - expected, k - expected, n0 - k + expected])
    terms = (k1 - expected) ** 2 * (1 / expected_cells).sum(axis=0)
    return float(compute_chi_squared_p_value(terms.sum(), len(n) - 1)), terms
