import numpy as np
import pytest
from hypothesis import given
from statsmodels.stats import proportion

from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import (
    compute_difference_interval,
    compute_pooled_z,
    compute_ratio_interval,
    compute_wilson_interval,
)
from tests.stats.strategies import draw_table

Z_CRITICAL = get_critical_z(0.05)


@given(draw_table(min_cell=1))
def test_ratio_interval_matches_statsmodels(table):
    expected = proportion.confint_proportions_2indep(
        *table, compare="ratio", method="score", correction=False
    )
    assert compute_ratio_interval(*table, Z_CRITICAL) == pytest.approx(expected, rel=1e-5)


def test_ratio_interval_has_positive_width_at_rates_of_zero_and_one():
    low, high = compute_ratio_interval([0, 5, 3], 5, [5, 5, 0], [9, 5, 4], Z_CRITICAL)
    assert low[0] == 0 < high[0]
    assert (low[1], high[1]) == pytest.approx((5 / (5 + Z_CRITICAL**2), (5 + Z_CRITICAL**2) / 5))
    assert low[2] > 0
    assert np.isnan(high[2])


@given(draw_table(min_cell=1))
def test_difference_interval_matches_statsmodels(table):
    expected = proportion.confint_proportions_2indep(*table, method="newcomb")
    assert compute_difference_interval(*table, Z_CRITICAL) == pytest.approx(expected)


@given(draw_table(min_cell=1))
def test_wilson_interval_matches_statsmodels(table):
    k, n = table[:2]
    expected = proportion.proportion_confint(k, n, method="wilson")
    assert compute_wilson_interval(k, n, Z_CRITICAL) == pytest.approx(expected)


@given(draw_table(min_cell=1))
def test_pooled_z_matches_statsmodels(table):
    k1, n1, k0, n0 = table
    expected = proportion.proportions_ztest([k1, k0], [n1, n0])[0]
    assert compute_pooled_z(*table) == pytest.approx(expected, abs=1e-9)
