import itertools

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from evenhand import InputError
from evenhand.mitigate import GroupThresholdClassifier
from evenhand.mitigate.bound import SLICE_OUTCOMES
from tests.mitigate.datasets import compute_ratio, make_sample

TRAIN = make_sample(4_000)
TEST = make_sample(20_000, seed=1)


class FirstColumnClassifier(ClassifierMixin, BaseEstimator):
    classes_ = np.array([0, 1])

    def fit(self, X, y):
        return self

    def __sklearn_is_fitted__(self):
        return True

    def decision_function(self, X):
        return X[:, 0]


def find_best_accuracy(scores, y, groups, constraint, min_ratio, max_gap):
    """Try every combination of cutoffs."""
    cutoffs = np.array(list(itertools.product([-np.inf, *np.unique(scores)], repeat=3)))
    decisions = scores > cutoffs[:, groups]
    selection_rates = decisions.mean(axis=1)
    feasible_mask = (y.mean() / 2 <= selection_rates) & (selection_rates <= (1 + y.mean()) / 2)
    for outcome in SLICE_OUTCOMES[constraint]:
        slice_mask = np.ones(len(y), bool) if outcome is None else y == outcome
        rates = np.array(
            [decisions[:, slice_mask & (groups == group)].mean(axis=1) for group in range(3)]
        )
        feasible_mask &= rates.min(axis=0) >= min_ratio * rates.max(axis=0) - max_gap - 1e-9
    return (decisions == y).mean(axis=1)[feasible_mask].max()


def make_integer_scores(seed):
    X, y, names = make_sample(400, seed, [0.4, 0.3, 0.3])
    scores = np.rint(2 * (1.2 * X["savings"] + 1.5 * X["skill"])).to_numpy().clip(-8, 8)
    return scores, y, names.map("ABC".index).to_numpy()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("constraint", "min_ratio", "max_gap"),
    [
        ("demographic_parity", 0.8, None),
        ("demographic_parity", None, 0.08),
        ("equal_opportunity", None, 0.08),
        ("equalized_odds", None, 0.15),
    ],
)
def test_fit_matches_exhaustive_search(seed, constraint, min_ratio, max_gap):
    scores, y, groups = make_integer_scores(seed)
    estimator = FrozenEstimator(FirstColumnClassifier())
    model = GroupThresholdClassifier(
        estimator, constraint, min_ratio=min_ratio, max_gap=max_gap, confidence=None
    ).fit(scores[:, None], y, sensitive_features=groups)
    expected = find_best_accuracy(scores, y, groups, constraint, min_ratio or 1, max_gap or 0)
    assert np.mean(model.predict(scores[:, None], groups) == y) == pytest.approx(expected)
    estimate = model.certificate_.estimate
    assert estimate >= min_ratio - 1e-9 if min_ratio else estimate <= max_gap + 1e-9


def test_fit_uses_out_of_fold_scores():
    forest = ExtraTreesClassifier(20)  # It scores its own training rows 0 or 1.
    model = TRAIN.fit(GroupThresholdClassifier(forest, cv=3, confidence=None))
    decisions = model.predict(TEST.X, TEST.groups)
    assert compute_ratio(decisions, TEST.groups) == pytest.approx(0.8, abs=0.05)


def test_fit_handles_fourteen_groups():
    train, test = (make_sample(40_000, seed, [1 / 14] * 14) for seed in (0, 1))
    fitted = LogisticRegression().fit(TRAIN.X, TRAIN.y)
    model = train.fit(GroupThresholdClassifier(fitted, prefit=True))
    assert len(model.cutoffs_) == 14
    assert model.certificate_.met
    assert compute_ratio(model.predict(test.X, test.groups), test.groups) >= 0.8


def test_predict_looks_up_known_unknown_and_unseen_groups():
    model = TRAIN.fit(GroupThresholdClassifier(LogisticRegression()))
    X = TEST.X[:500]
    assert "2000e-2(l)" in model.legal_note
    assert model.cutoffs_["B",] < model.unknown_cutoff_ < model.cutoffs_["A",]
    assert (model.predict(X, [" b"] * 500) == model.predict(X, ["B"] * 500)).all()
    expected = model.estimator_.decision_function(X) > model.unknown_cutoff_
    assert (model.predict(X, [None] * 500) == expected).all()
    with pytest.raises(InputError, match=r"no cutoff for 'Z' \(500\) in .*saw only 'A', 'B'"):
        model.predict(X, ["Z"] * 500)
    with pytest.raises(InputError, match="requires each row's group"):
        model.predict(X)
    with pytest.raises(InputError, match="Did you mean 'race'"):
        model.predict(X.assign(race="A"), "rase")
