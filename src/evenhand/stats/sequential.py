"""Anytime-valid inference: e-values, and critical values for confidence sequences.

By Ville's inequality, the probability that an e-value ever reaches 1/alpha under the null
hypothesis is at most alpha, however many periods are tested.
"""

import numpy as np

from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan

# The alternative log odds ratios and their prior. Its mode is where a gap becomes HIGH: a ratio
# of 0.6, or an adverse ratio of 2, is 0.55 to 1 at most rates.
_TILTS = np.array([0.15, 0.3, 0.62, 1, 2, 4])
_TILT_PRIOR = np.array([0.03, 0.09, 0.6, 0.22, 0.045, 0.015])
_CHANGE_PRIOR_VARIANCE = 0.5  # Of a change in a log ratio.
_LEVEL_PRIOR_VARIANCE = 0.25
_FIRST_START_WEIGHT = 0.04
_TAIL_WEIGHT = 0.06
_BISECTION_COUNT = 30


def compute_start_weights(start_index: FloatArray, horizon: float) -> FloatArray:
    """Compute the share of alpha for an effect that starts at index 0, 1, 2... They sum to 1.

    The first `horizon` indices have equal shares, so power does not depend on when an effect
    starts. Index 0 has more, as it also covers effects that predate the data.
    """
    uniform_weight = (1 - _FIRST_START_WEIGHT - _TAIL_WEIGHT) / horizon
    tail_index = np.maximum(start_index, horizon)
    tail_weights = _TAIL_WEIGHT * horizon / (tail_index * (tail_index + 1))
    weights = np.where(start_index < horizon, uniform_weight, tail_weights)
    return weights + np.where(start_index == 0, _FIRST_START_WEIGHT, 0)


def compute_third_cumulant(
    variance: FloatArray, n1: FloatArray, n0: FloatArray, k: FloatArray
) -> FloatArray:
    """Compute the third cumulant of group 1's count when `k` of n1 + n0 are drawn at random."""
    n = n1 + n0
    skew = (n - 2 * k) * (n0 - n1) / np.maximum(n * (n - 2), 1)
    return variance * np.clip(skew, -1, 1)


def compute_tilted_log_ratios(
    excess: FloatArray, variance: FloatArray, third_cumulant: FloatArray
) -> FloatArray:
    """Compute a log e-value for each tilt (a new last axis) that a count exceeds its expectation.

    The arguments are sums over tables. A hypergeometric count is a sum of independent Bernoulli
    variables, whose cumulant function is at most V (cosh t - 1) + K (sinh t - t) for its variance
    V and third cumulant K. So this is valid at any sample size and any overall rate.
    """
    coefficients = np.array([_TILTS, 1 - np.cosh(_TILTS), _TILTS - np.sinh(_TILTS)])
    log_ratios: FloatArray = np.stack([excess, variance, third_cumulant], axis=-1) @ coefficients
    return log_ratios


def mix_tilts(log_ratios: FloatArray) -> FloatArray:
    """Average the e-values of the tilts (the last axis) under their prior, on the log scale."""
    log_e_values: FloatArray = np.logaddexp.reduce(log_ratios + np.log(_TILT_PRIOR), axis=-1)
    return log_e_values


def compute_excess_log_e_value(
    excess: FloatArray, variance: FloatArray, third_cumulant: FloatArray
) -> FloatArray:
    """Compute the log e-value that a count exceeds its expectation, given each table's margins."""
    return mix_tilts(compute_tilted_log_ratios(excess, variance, third_cumulant))


class ShiryaevStatistic:
    """For each of `series_count` series, the sum over start periods of alpha times the e-value.

    Adding the alpha of later periods makes it a supermartingale, so under the null hypothesis it
    ever reaches 1 with probability at most the total alpha. A sum reaches 1 sooner than any term.
    """

    def __init__(self, series_count: int) -> None:
        self._log_sums = np.full((series_count, len(_TILTS)), -np.inf)

    def add_period(self, series: IntArray, log_alpha: FloatArray, log_ratios: FloatArray) -> None:
        """Start a term at `log_alpha` in each of `series`, then apply one period's `log_ratios`."""
        log_sums = np.logaddexp(self._log_sums[series], log_alpha[:, None])
        self._log_sums[series] = log_sums + log_ratios

    def reset(self, series: IntArray) -> None:
        """Drop every term of `series`."""
        self._log_sums[series] = -np.inf

    def get_significance_mask(self) -> BoolArray:
        return mix_tilts(self._log_sums) >= 0


def compute_change_log_e_value(k: FloatArray, n: FloatArray) -> FloatArray:
    """Compute the log e-value that the ratio of two rates differs between two time ranges.

    The first axis holds four counts: both groups before, then both groups after. This is Robbins's
    normal mixture on the likelihood-ratio statistic, so it is a large-sample e-value.
    """
    rate = (k + 1) / (n + 2)
    variance = ((1 - rate) / (k + 1)).sum(axis=0)
    wald_statistic = np.log(rate[0] * rate[3] / (rate[1] * rate[2])) ** 2 / variance
    # A cheap screen. Wald's statistic understates the evidence only where a count is small.
    screen_threshold = np.where(k.min(axis=0) < 10, 3, 9)
    candidate_mask = (wald_statistic > screen_threshold) & (n.min(axis=0) > 0)
    log_e_value = np.full(candidate_mask.shape, -np.inf)
    if candidate_mask.any():
        k = k[:, candidate_mask]
        n = n[:, candidate_mask]
        pooled_rate = (k[:2] + k[2:] + 0.5) / (n[:2] + n[2:] + 1)
        null_variance = ((1 - pooled_rate) / pooled_rate * (1 / n[:2] + 1 / n[2:])).sum(axis=0)
        variance_ratio = _CHANGE_PRIOR_VARIANCE / null_variance
        shrunk_deviance = compute_change_deviance(k, n) * variance_ratio / (1 + variance_ratio)
        log_e_value[candidate_mask] = (shrunk_deviance - np.log1p(variance_ratio)) / 2
    return log_e_value


def compute_change_deviance(k: FloatArray, n: FloatArray) -> FloatArray:
    """Compute the likelihood-ratio statistic for a common ratio of rates in both time ranges.

    Under that constraint the maximum-likelihood rates are (k + t) / (n + t), with the sign of t
    alternating. Any other t gives a lower value, so an inexact bisection is conservative.
    """
    sign = np.array([1.0, -1.0, -1.0, 1.0]).reshape(4, *[1] * (k.ndim - 1))
    low = -np.minimum(k[0], k[3])
    high = np.minimum(k[1], k[2])
    for _ in range(_BISECTION_COUNT):
        t = (low + high) / 2
        shifted_k = k + sign * t
        shifted_n = n + sign * t
        numerator = shifted_k[0] * shifted_k[3] * shifted_n[1] * shifted_n[2]
        denominator = shifted_k[1] * shifted_k[2] * shifted_n[0] * shifted_n[3]
        is_too_high = numerator > denominator
        low = np.where(is_too_high, low, t)
        high = np.where(is_too_high, t, high)
    terms = _x_log_x(k) - _x_log_x(shifted_k) - _x_log_x(n) + _x_log_x(shifted_n)
    deviance: FloatArray = np.maximum(2 * terms.sum(axis=0), 0)
    return deviance


def _x_log_x(x: FloatArray) -> FloatArray:
    return x * np.log(np.maximum(x, 1e-300))


def compute_sequential_critical_z(information: FloatArray, alpha: FloatArray | float) -> FloatArray:
    """Compute the z that an estimate exceeds in any period with probability at most `alpha`."""
    variance_ratio = np.maximum(information, 1) * _LEVEL_PRIOR_VARIANCE
    z_squared = (1 + 1 / variance_ratio) * (np.log1p(variance_ratio) - 2 * np.log(alpha))
    z_critical: FloatArray = np.sqrt(z_squared)
    return z_critical


def compare_ramp_with_step(values: FloatArray, precision: FloatArray) -> tuple[float, int]:
    """Compare the best fit of a constant followed by a linear rise with that of one step up.

    Returns the ramp's chi-squared statistic minus the step's, and the index where the ramp starts.
    """
    time = np.arange(len(values), dtype=float)
    residuals = precision * (values - precision @ values / precision.sum())

    def compute_suffix_sums(terms: FloatArray) -> FloatArray:
        return np.cumsum(terms[::-1])[::-1]

    def compute_explained_squares(
        cross_product: FloatArray, regressor_sum: FloatArray, square_sum: FloatArray
    ) -> FloatArray:
        variance = square_sum - regressor_sum**2 / precision.sum()
        valid_mask = (cross_product > 0) & (variance > 1e-9 * square_sum)
        return np.where(valid_mask, divide_or_nan(cross_product**2, variance), 0)[1:]

    moment0, moment1, moment2 = (compute_suffix_sums(precision * time**power) for power in range(3))
    residual_sums = compute_suffix_sums(residuals)
    step_fit = compute_explained_squares(residual_sums, moment0, moment0)
    knot = time - 1
    ramp_fit = compute_explained_squares(
        compute_suffix_sums(residuals * time) - knot * residual_sums,
        moment1 - knot * moment0,
        moment2 - 2 * knot * moment1 + knot**2 * moment0,
    )
    return float(ramp_fit.max() - step_fit.max()), int(ramp_fit.argmax()) + 1
