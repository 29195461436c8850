"""Compatibility with scikit-learn's checks, meta-estimators and metadata routing."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from evenhand.mitigate import (
    AdversarialClassifier,
    FairBoostClassifier,
    FairClassifier,
    FairLogisticRegression,
    GroupThresholdClassifier,
)
from tests.mitigate.datasets import compute_ratio, make_sample

TRAIN = make_sample(3_000)
TEST = make_sample(10_000, seed=1)
GROUP_BLIND_ESTIMATORS = [
    FairBoostClassifier(n_estimators=30),
    AdversarialClassifier(n_estimators=30),
    FairLogisticRegression(),
    FairClassifier(LogisticRegression()),
]


class SyntheticGroupsMixin:
    """The checks pass no groups, so these are derived from the row index."""

    def fit(self, X, y, sample_weight=None):
        row_count = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        if y is not None and not {*np.asarray(y).flat} <= {0, 1}:
            self.favorable = np.asarray(y).flat[0]
        try:
            groups = np.array(["A", "B"])[np.arange(row_count) // 3 % 2]
            return super().fit(X, y, sensitive_features=groups, sample_weight=sample_weight)
        finally:
            self.favorable = None


class BoostAdapter(SyntheticGroupsMixin, FairBoostClassifier): ...


class AdversarialAdapter(SyntheticGroupsMixin, AdversarialClassifier): ...


class LogisticAdapter(SyntheticGroupsMixin, FairLogisticRegression): ...


class FairClassifierAdapter(SyntheticGroupsMixin, FairClassifier): ...


class GroupThresholdAdapter(SyntheticGroupsMixin, GroupThresholdClassifier):
    def decision_function(self, X, sensitive_features=None):
        row_count = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().decision_function(X, np.full(row_count, "A"))


# Rows are held out at random, and repeating a row is more evidence than weighting it.
EXPECTED_FAILURES = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "Weights are not counts",
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        BoostAdapter(n_estimators=12),
        pytest.param(AdversarialAdapter(n_estimators=12), marks=pytest.mark.slow),
        LogisticAdapter(),
        pytest.param(FairClassifierAdapter(LogisticRegression()), marks=pytest.mark.slow),
        GroupThresholdAdapter(LogisticRegression(), cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimator_passes_scikit_learn_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=EXPECTED_FAILURES, on_fail=None)
    assert len(results) > 40
    failures = [result for result in results if result["status"] == "failed"]
    assert [(failure["check_name"], failure["exception"]) for failure in failures] == []


@pytest.mark.parametrize(
    "estimator", GROUP_BLIND_ESTIMATORS, ids=lambda estimator: type(estimator).__name__
)
def test_estimator_supports_clone_pickle_pipeline_and_routing(estimator):
    X, y, groups = TRAIN
    pipeline = make_pipeline(StandardScaler(), clone(estimator))
    name = pipeline.steps[-1][0]
    by_name = clone(pipeline).fit(X, y, **{f"{name}__sensitive_features": groups})
    with config_context(enable_metadata_routing=True):
        routed = clone(pipeline).fit(X, y, sensitive_features=groups)
        decisions = routed.predict(TEST.X)
    assert (decisions == pickle.loads(pickle.dumps(by_name)).predict(TEST.X)).all()
    assert compute_ratio(decisions, TEST.groups) > 0.78


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator", [GROUP_BLIND_ESTIMATORS[0], GROUP_BLIND_ESTIMATORS[3]], ids=["builtin", "wrapped"]
)
def test_grid_search_splits_groups_with_rows(estimator, routing):
    with config_context(enable_metadata_routing=routing):
        grid = GridSearchCV(estimator, {"min_ratio": [0.95, 0.5]}, cv=2, error_score="raise")
        assert TRAIN.fit(grid).best_params_ == {"min_ratio": 0.5}


def test_cross_validate_routes_weights_and_groups():
    X, y, groups = TRAIN
    with config_context(enable_metadata_routing=True):
        model = FairClassifier(make_pipeline(StandardScaler(), LogisticRegression()))
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        params = {"sensitive_features": groups, "sample_weight": 1 + y}
        folds = cross_validate(model, X, y, params=params, cv=2, return_estimator=True)
    for fitted in folds["estimator"]:
        assert fitted.certificate_.rates[-1].measure == "weighted selection rate"


def test_group_thresholds_support_grid_search_with_attribute_column():
    model = GroupThresholdClassifier(LogisticRegression(), cv=2)
    grid = GridSearchCV(model, {"estimator__alpha": [1, 100]}, cv=2, error_score="raise")
    grid.fit(TRAIN.X.assign(race=TRAIN.groups), TRAIN.y, sensitive_features="race")
    assert compute_ratio(grid.predict(TEST.X.assign(race=TEST.groups)), TEST.groups) > 0.78
    assert "race" not in grid.best_estimator_.estimator_.feature_names_in_


def test_group_thresholds_receive_routed_groups_in_predict():
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(StandardScaler(), GroupThresholdClassifier(LogisticRegression()))
        decisions = TRAIN.fit(model).predict(TEST.X, sensitive_features=TEST.groups)
    assert compute_ratio(decisions, TEST.groups) > 0.78
