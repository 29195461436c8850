"""Regression on plain arrays, against statsmodels."""

from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm

from evenhand.stats.design_matrix import Predictor, build_design_matrix
from evenhand.stats.regression import LinearRegression, predict_log_odds

ROW_COUNT = 900


@pytest.fixture(scope="module")
def dataset():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 3, ROW_COUNT)
    grade = np.clip(rng.integers(0, 4, ROW_COUNT) + (group == 1), 0, 3)
    return SimpleNamespace(
        group=group,
        indicators=np.eye(4)[grade],
        targets=1.0 * (rng.random(ROW_COUNT) < 0.2 + 0.15 * grade - 0.1 * (group == 2)),
        weights=rng.gamma(4, 0.25, ROW_COUNT),
        design=build_design_matrix([Predictor(1.0 * grade, 4)], ROW_COUNT, keep_rare_levels=True),
    )


def test_estimate_group_effects_matches_statsmodels(dataset):
    regression = LinearRegression(dataset.design, dataset.targets, dataset.weights)
    actual = regression.estimate_group_effects(dataset.group, np.arange(3))
    matrix = np.c_[dataset.group == 1, dataset.group == 2, dataset.indicators]
    oracle = sm.WLS(dataset.targets, matrix, dataset.weights).fit(cov_type="HC1")
    expected_covariance = oracle.cov_params()[:2, :2]
    assert actual.effects[1:3] == pytest.approx(oracle.params[:2], abs=1e-6)
    assert actual.robust_covariance[1:3, 1:3] == pytest.approx(expected_covariance, rel=0.005)


def test_estimate_gap_is_undefined_where_a_predictor_determines_the_group(dataset):
    design = build_design_matrix([Predictor(1.0 * (dataset.group == 2), 2)], ROW_COUNT)
    regression = LinearRegression(design, dataset.targets, dataset.weights)
    effects = regression.estimate_group_effects(dataset.group, np.arange(3))
    gap, standard_error = effects.estimate_gap(np.array([1, 2]), np.array([0, 0]))
    assert np.isnan(gap).tolist() == np.isnan(standard_error).tolist() == [False, True]


def test_linear_regression_fits_a_line_and_its_missing_values_exactly():
    values = np.random.default_rng(0).normal(size=ROW_COUNT)
    values[::10] = np.nan
    targets = np.nan_to_num(3 * values + 1, nan=40)
    design = build_design_matrix([Predictor(values)], ROW_COUNT)
    regression = LinearRegression(design, targets, np.ones(ROW_COUNT))
    assert regression.residuals == pytest.approx(np.zeros(ROW_COUNT), abs=1e-5)


def test_predict_log_odds_matches_statsmodels(dataset):
    expected = dataset.indicators @ sm.Logit(dataset.targets, dataset.indicators).fit(disp=0).params
    actual = predict_log_odds(dataset.design.matrix, dataset.targets, np.ones(ROW_COUNT), ROW_COUNT)
    assert actual == pytest.approx(expected, abs=0.02)
