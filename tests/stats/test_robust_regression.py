import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.stats.factor_design import Factor, FactorDesign
from evenhand.stats.robust_regression import (
    find_separated_rows,
    fit_linear_model,
    fit_logistic_model,
)

# The level counts cover both the per-cell and the per-row path.
PROBLEMS = {
    "seed": st.integers(0, 10_000),
    "level_counts": st.lists(st.integers(1, 9), min_size=1, max_size=4),
    "number_count": st.integers(1, 3),
    "is_weighted": st.booleans(),
    "is_clustered": st.booleans(),
}
ROW_COUNT = 500


def make_problem(seed, level_counts, number_count, is_weighted, is_clustered):
    rng = np.random.default_rng(seed)
    factors = [Factor(rng.integers(0, count, ROW_COUNT), count) for count in level_counts]
    numbers = [
        rng.normal(50, 1, ROW_COUNT) * 10.0**index + factors[0].codes
        for index in range(number_count)
    ]
    indicators = [np.eye(factor.level_count)[factor.codes] for factor in factors]
    dense = np.column_stack([indicators[0], *(block[:, 1:] for block in indicators[1:]), *numbers])
    weights = rng.uniform(0.3, 3, ROW_COUNT) if is_weighted else np.ones(ROW_COUNT)
    clusters = rng.integers(0, 150, ROW_COUNT) if is_clustered else None
    signal = 0.3 * (numbers[0] - numbers[0].mean()) - 0.4 * (factors[-1].codes % 2)
    design = FactorDesign(factors[0], factors[1:], numbers)
    return rng, design, dense, signal, weights / weights.mean(), clusters


def assert_matches(fit, expected):
    kept_mask = fit.equations.kept_mask
    count = kept_mask.sum()
    assert fit.equations.rank == len(expected.params)
    np.testing.assert_allclose(fit.coefficients[kept_mask], expected.params[-count:], atol=1e-7)
    errors = np.sqrt(fit.covariance.diagonal()[kept_mask])
    np.testing.assert_allclose(errors, expected.bse[-count:], rtol=1e-4)


@settings(max_examples=40, deadline=None)
@given(**PROBLEMS)
def test_fit_linear_model_matches_statsmodels(**problem):
    rng, design, dense, signal, weights, clusters = make_problem(**problem)
    targets = signal + rng.normal(size=ROW_COUNT) * (1 + np.abs(signal))
    options = {"cov_type": "HC3"}
    if clusters is not None:
        options = {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}
    expected = sm.WLS(targets, dense, weights).fit(**options)
    fit = fit_linear_model(design, targets, weights, clusters)
    assert_matches(fit, expected)
    assert fit.r_squared == pytest.approx(expected.rsquared)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@settings(max_examples=40, deadline=None)
@given(**PROBLEMS)
def test_fit_logistic_model_matches_statsmodels(**problem):
    rng, design, dense, signal, weights, clusters = make_problem(**problem)
    targets = (signal + rng.logistic(size=ROW_COUNT) > 0).astype(float)
    options = {"cov_type": "HC0"}
    if clusters is not None:
        options = {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}
    model = sm.GLM(targets, dense, sm.families.Binomial(), var_weights=weights)
    assert_matches(fit_logistic_model(design, targets, weights, clusters), model.fit(**options))


def test_fit_linear_model_drops_collinear_columns_and_flags_aliased_levels():
    rng = np.random.default_rng(0)
    job = rng.integers(0, 100, 2000)
    group = np.where(job < 10, 2, rng.integers(0, 2, 2000))  # Group 2 fills jobs 0 to 9 alone.
    tenure = rng.normal(size=2000)
    targets = tenure + 0.2 * group + rng.normal(size=2000)
    factors = [Factor(job, 100), Factor(group, 3)]
    design = FactorDesign(Factor(job // 10, 10), factors, [tenure, 12 * tenure + 3])
    fit = fit_linear_model(design, targets, np.ones(2000))
    dense = np.column_stack([np.eye(100)[job], group == 1, tenure])
    expected = sm.OLS(targets, dense).fit(cov_type="HC3")
    assert fit.equations.rank == 102
    assert fit.coefficients[101] == pytest.approx(expected.params[100])
    assert fit.covariance[101, 101] == pytest.approx(expected.bse[100] ** 2)
    assert fit.equations.get_estimable_mask(design.factor_slices[1])[0].tolist() == [1, 1, 0]


def test_fit_linear_model_takes_probabilities_as_group_columns():
    rng = np.random.default_rng(1)
    probabilities = rng.dirichlet([0.4, 0.4, 0.4], 1000)
    targets = probabilities @ [0, -0.3, 0.1] + rng.normal(size=1000)
    design = FactorDesign(Factor(np.zeros(1000, np.intp), 1), [], list(probabilities.T))
    fit = fit_linear_model(design, targets, np.ones(1000))
    expected = sm.OLS(targets, probabilities).fit(cov_type="HC3").t_test([-1, 1, 0])
    contrast = np.array([-1, 1, 0])
    assert fit.equations.get_estimable_mask(design.number_slice).all()
    assert contrast @ fit.coefficients == pytest.approx(expected.effect.item())
    assert contrast @ fit.covariance @ contrast == pytest.approx(expected.sd.item() ** 2)


def test_find_separated_rows_repeats_until_no_level_is_constant():
    first = np.array([0, 0, 1, 1, 1, 1])
    second = np.array([0, 1, 0, 1, 1, 1])
    targets = np.array([1.0, 1, 0, 1, 0, 1])
    assert find_separated_rows([second, first], targets).tolist() == [1, 1, 1, 0, 0, 0]
