import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from evenhand.stats.matched_contrasts import MatchedModel


def fit_model(values, cells, items, stimuli=None, controls=None):
    controls = np.empty((len(values), 0)) if controls is None else controls
    return MatchedModel(
        values,
        cells,
        cells.max() + 1,
        items,
        clusterings=[items],
        stimuli=stimuli,
        controls=controls,
    )


def test_contrast_of_pairs_equals_the_paired_t_test():
    values = np.random.default_rng(0).normal(size=(40, 2))
    model = fit_model(values.ravel(), np.tile([0, 1], 40), np.arange(40).repeat(2))
    estimate = model.estimate_contrast(np.array([1.0, -1.0]))
    expected = stats.ttest_rel(*values.T)
    assert estimate.value / estimate.standard_error == pytest.approx(expected.statistic)
    assert estimate.degrees_of_freedom <= expected.df


def test_contrast_matches_clustered_least_squares_with_item_dummies():
    rng = np.random.default_rng(1)
    items = np.arange(30).repeat(6)
    cells = rng.integers(3, size=180)
    controls = rng.normal(size=(180, 1))
    values = rng.normal(size=180) + items + cells + controls[:, 0]
    design = np.column_stack([cells == 1, cells == 2, controls, items[:, None] == np.arange(30)])
    expected = sm.OLS(values, design).fit(
        cov_type="cluster", cov_kwds={"groups": items, "use_correction": False}
    )
    estimate = fit_model(values, cells, items, controls=controls).estimate_contrast(
        np.array([-1.0, 1, 0])
    )
    assert estimate.value == pytest.approx(expected.params[0])
    assert estimate.standard_error == pytest.approx(expected.bse[0] * np.sqrt(30 / 29))


def test_contrast_is_undefined_for_cells_that_share_no_item():
    cells = np.array([0, 0, 1, 1] * 5)
    model = fit_model(np.arange(20.0), cells, np.arange(10).repeat(2))
    assert np.isnan(model.estimate_contrast(np.array([1.0, -1.0])).value)


@pytest.mark.parametrize(("item_count", "name_count"), [(400, 8), (400, 60), (60, 60)])
def test_interval_covers_when_names_dominate_pairs(item_count, name_count):
    rng = np.random.default_rng(name_count)
    cells = np.tile([0, 1], item_count)
    items = np.arange(item_count).repeat(2)
    t_ratios = []
    for _ in range(400):
        names = rng.integers(name_count, size=len(cells)) + name_count * cells
        values = rng.normal(size=2 * name_count)[names] + rng.normal(0, 0.3, len(cells))
        estimate = fit_model(values, cells, items, names).estimate_contrast(np.array([1.0, -1.0]))
        margin = stats.t.isf(0.025, estimate.degrees_of_freedom) * estimate.standard_error
        t_ratios.append(abs(estimate.value) / margin)
    assert 0.01 <= np.mean(np.array(t_ratios) > 1) <= 0.075
