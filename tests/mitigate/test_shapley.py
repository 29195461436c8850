import lightgbm
import numpy as np
import pytest

from evenhand.mitigate.shapley import explain_function, explain_trees


def make_matrix(rng, missing_rates):
    matrix = np.column_stack([rng.normal(size=(2_000, 3)).round(1), rng.choice(30, 2_000)])
    return np.where(rng.random(matrix.shape) < missing_rates, np.nan, matrix)


@pytest.mark.parametrize(
    "params", [{}, {"num_leaves": 17}, {"num_leaves": 40}, {"zero_as_missing": True}]
)
def test_explain_trees_matches_lightgbm(params):
    rng = np.random.default_rng(0)
    train = make_matrix(rng, [0.1, 0, 0, 0.1])
    test = make_matrix(rng, 0.1)  # Two columns have missing values only here.
    y = np.nansum(np.sin(train), axis=1) + np.isnan(train[:, 0]) + rng.normal(size=2_000)
    params = {"num_leaves": 8, "verbose": -1, "num_threads": 1, **params}
    booster = lightgbm.train(params, lightgbm.Dataset(train, y, categorical_feature=[3]), 25)
    expected = booster.predict(test, pred_contrib=True, num_threads=1)[:, :-1]
    scores, shapley_values = explain_trees(booster, test)
    np.testing.assert_allclose(shapley_values, expected, atol=1e-12)
    np.testing.assert_array_equal(scores, booster.predict(test, num_threads=1))


def test_explain_function_splits_an_interaction_equally():
    def compute_scores(rows):
        return 3 * rows[:, 0] + rows[:, 1] * rows[:, 2]

    scores, contributions = explain_function(compute_scores, np.array([[2.0, 4, 5]]), [1, 0, 0])
    assert scores.tolist() == [26]
    assert contributions.tolist() == [[3, 10, 10]]
