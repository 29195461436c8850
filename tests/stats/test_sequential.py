"""The sequential statistics against exact sums, fitted models and simulation."""

import numpy as np
import pytest
from scipy import optimize, stats

from evenhand.stats import sequential
from evenhand.stats.stratified import compute_excess_and_variance


@pytest.mark.parametrize(
    ("n1", "n0", "k"), [(1, 1, 1), (1, 500, 3), (5, 400, 398), (30, 70, 30), (300, 700, 12)]
)
def test_excess_e_value_has_null_expectation_up_to_one(n1, n0, k):
    distribution = stats.hypergeom(n1 + n0, n1, k)
    min_count, max_count = distribution.support()
    counts = np.arange(min_count, max_count + 1.0)
    excess, variance = compute_excess_and_variance(counts, n1, k - counts, n0)
    cumulant = sequential.compute_third_cumulant(variance, n1, n0, k)
    assert cumulant[0] == pytest.approx(distribution.pmf(counts) @ excess**3, abs=1e-9)
    for sign in (1, -1):
        log_e = sequential.compute_excess_log_e_value(sign * excess, variance, sign * cumulant)
        assert 0.1 < distribution.pmf(counts) @ np.exp(log_e) <= 1


def test_excess_e_value_is_close_to_the_likelihood_ratio():
    excess, variance = compute_excess_and_variance(54.0, 300.0, 210.0, 700.0)
    cumulant = sequential.compute_third_cumulant(variance, 300, 700, 264)
    deviance = stats.chi2_contingency([[54, 246], [210, 490]], False, "log-likelihood")[0]
    log_e = sequential.compute_excess_log_e_value(-3 * excess, 3 * variance, -3 * cumulant)
    assert 0.92 < log_e / (3 * deviance / 2) < 1


@pytest.mark.parametrize(
    ("k", "n"),
    [
        ([90, 210, 54, 210], [300, 700, 300, 700]),
        ([15, 200, 0, 220], [50, 700, 50, 700]),
        ([98, 97, 80, 99], [100, 100, 100, 100]),
        ([3e5, 7e5, 2.9e5, 7e5], [1e6, 2e6, 1e6, 2e6]),
    ],
)
def test_change_deviance_matches_a_fitted_model(k, n):
    k = np.array(k, float)
    n = np.array(n, float)

    def compute_deviance(log_parameters):
        ratio, before, after = log_parameters
        rates = np.exp([ratio + before, before, ratio + after, after])
        if rates.max() >= 1:
            return 1e12
        return 2 * (stats.binom.logpmf(k, n, k / n) - stats.binom.logpmf(k, n, rates)).sum()

    fit = optimize.minimize(compute_deviance, [-0.1, -1, -1], method="Nelder-Mead", tol=1e-9)
    assert sequential.compute_change_deviance(k, n) == pytest.approx(fit.fun, rel=1e-4)


def test_start_weights_sum_to_just_under_one():
    assert 0.9999 < sequential.compute_start_weights(np.arange(1e6), 12).sum() < 1


def test_start_weights_are_equal_within_the_horizon():
    weights = sequential.compute_start_weights(np.arange(200.0), 120)
    assert np.ptp(weights[1:120]) == 0
    assert weights[0] > weights[1] > weights[120] > weights[199] > 0


def test_shiryaev_statistic_matches_a_direct_sum_over_start_periods():
    rng = np.random.default_rng(0)
    excess = rng.normal(1.5, 2, (20, 300))
    variance = np.full(excess.shape, 4.0)
    log_ratios = sequential.compute_tilted_log_ratios(excess, variance, 0.1 * variance)
    statistic = sequential.ShiryaevStatistic(300)
    for period_ratios in log_ratios:
        statistic.add_period(np.arange(300), np.full(300, np.log(1e-3)), period_ratios)
    suffix_sums = (values[::-1].cumsum(axis=0) for values in (excess, variance, 0.1 * variance))
    e_values = np.exp(sequential.compute_excess_log_e_value(*suffix_sums))
    expected = 1e-3 * e_values.sum(axis=0) >= 1
    assert 0.1 < expected.mean() < 0.9
    assert (statistic.get_significance_mask() == expected).all()


def test_sequential_critical_z_bounds_a_random_walk_where_a_fixed_z_fails():
    steps = np.arange(1.0, 1001)
    walks = np.random.default_rng(0).normal(size=(2000, 1000)).cumsum(axis=1)
    z = np.abs(walks) / steps**0.5
    z_critical = sequential.compute_sequential_critical_z(steps, 0.05)
    assert 0.02 < (z > z_critical).any(axis=1).mean() <= 0.05
    assert (z > 1.96).any(axis=1).mean() > 0.4


def test_compare_ramp_with_step_matches_least_squares():
    rng = np.random.default_rng(0)
    time = np.arange(20)
    precision = rng.uniform(50, 150, 20)
    values = 0.05 * np.maximum(time - 7, 0) + rng.normal(0, 0.05, 20)

    def compute_residual_squares(regressor):
        return np.polyfit(regressor, values, 1, w=precision**0.5, full=True)[1][0]

    steps = [compute_residual_squares(1.0 * (time >= start)) for start in range(1, 20)]
    ramps = [compute_residual_squares(np.maximum(time - start + 1, 0)) for start in range(1, 20)]
    difference, start_index = sequential.compare_ramp_with_step(values, precision)
    assert difference == pytest.approx(min(steps) - min(ramps))
    assert start_index == np.argmin(ramps) + 1
