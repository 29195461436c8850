"""Monotone directions: their inference, and that no estimator reverses one."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from evenhand import InputError
from evenhand.mitigate import (
    AdversarialClassifier,
    FairBoostClassifier,
    FairClassifier,
    FairLogisticRegression,
)
from tests.mitigate.datasets import Sample, make_sample

# A ratio of 0.95 is cheapest to reach by inverting savings.
SAMPLE = make_sample(3_000, shift=2)
STRICT = {"min_ratio": 0.95}


def make_lightgbm(**params):
    return LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1, **params)


def make_xgboost(**params):
    return XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1, **params)


def compute_worst_drop(model):
    """The largest fall in any row's score as savings rises."""
    scores = [
        model.decision_function(SAMPLE.X[:200].assign(savings=value))
        for value in np.linspace(-4, 4, 25)
    ]
    return -np.diff(scores, axis=0).min()


def test_fit_infers_only_clear_directions():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6_000, 4)), columns=["up", "down", "u_shaped", "noise"])
    X["redundant"] = X["up"] + rng.normal(size=len(X))
    log_odds = X["up"] - X["down"] + X["u_shaped"] ** 2 + 0.3 * X["u_shaped"] - 1
    y = (log_odds + rng.logistic(size=len(X)) > 0).astype(int)
    sample = Sample(X, y, rng.choice(["A", "B"], len(X)))
    assert sample.fit(FairLogisticRegression()).monotone_ == {"up": 1, "down": -1, "redundant": 1}
    model = sample.fit(FairLogisticRegression(monotone={"up": "none", "noise": -1}))
    assert model.monotone_ == {"down": -1, "noise": -1, "redundant": 1}


def test_fit_infers_no_direction_for_nominal_code():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 400, (10_000, 2)), columns=["code", "months"])
    code_effects = rng.normal(scale=0.7, size=400) + np.linspace(-1, 1, 400)
    log_odds = code_effects[X["code"]] + X["months"] / 200 - 1
    y = (log_odds + rng.logistic(size=len(X)) > 0).astype(int)
    sample = Sample(X, y, rng.choice(["A", "B"], len(X)))
    assert sample.fit(FairLogisticRegression()).monotone_ == {"months": 1}


@pytest.mark.parametrize(
    "model",
    [
        FairBoostClassifier(**STRICT),
        AdversarialClassifier(**STRICT),
        FairClassifier(make_lightgbm(), **STRICT),
        FairClassifier(HistGradientBoostingClassifier(max_iter=10), **STRICT),
        FairClassifier(RandomForestClassifier(5, max_depth=5), **STRICT),
        FairClassifier(make_pipeline(StandardScaler(), make_lightgbm()), **STRICT),
        FairClassifier(GridSearchCV(make_lightgbm(), {"num_leaves": [8]}, cv=2), **STRICT),
        FairClassifier(VotingClassifier([("a", make_lightgbm())], voting="soft"), **STRICT),
        FairClassifier(make_xgboost(), **STRICT),
    ],
    ids=lambda model: type(getattr(model, "estimator", model)).__name__,
)
def test_fit_keeps_direction_that_it_reverses_without_monotone(model):
    assert compute_worst_drop(SAMPLE.fit(model)) <= 1e-9
    assert model.monotone_["savings"] == 1
    assert compute_worst_drop(SAMPLE.fit(model.set_params(monotone=None))) > 1e-6


@pytest.mark.parametrize(
    "model",
    [
        FairClassifier(make_lightgbm(monotone_constraints=[1, 0, 0]), monotone=None, **STRICT),
        FairClassifier(make_pipeline(StandardScaler(), make_lightgbm(mc=[1, 0, 0])), monotone=None),
        FairClassifier(make_pipeline(StandardScaler(), LogisticRegression()), **STRICT),
        FairClassifier(make_xgboost(monotone_constraints="(1,0,0)"), monotone=None, **STRICT),
        FairClassifier(make_xgboost(monotone_constraints={"savings": 1}), monotone=None, **STRICT),
        FairBoostClassifier(lightgbm_params={"mc": [1, 0, 0]}, monotone=None, **STRICT),
    ],
)
def test_fit_keeps_estimators_own_direction(model):
    assert compute_worst_drop(SAMPLE.fit(model)) <= 1e-9


def test_fair_classifier_claims_no_direction_that_reverses_over_small_steps():
    model = SAMPLE.fit(FairClassifier(GradientBoostingClassifier(n_estimators=30), min_ratio=0.3))
    assert compute_worst_drop(model) > 1e-3
    assert "savings" not in model.monotone_


def test_logistic_regression_keeps_slope_that_it_inverts_without_monotone():
    # With skill tied to the group too, only a negative weight on savings equalizes the rates.
    sample = SAMPLE._replace(X=SAMPLE.X.assign(skill=SAMPLE.X["skill"] + (SAMPLE.groups == "A")))
    assert compute_worst_drop(sample.fit(FairLogisticRegression(**STRICT))) <= 0
    assert compute_worst_drop(sample.fit(FairLogisticRegression(monotone=None, **STRICT))) > 0.01


def test_monotone_boosting_certifies_the_model_that_predicts():
    model = SAMPLE.fit(FairBoostClassifier(random_state=1))
    seed = np.random.RandomState(1).randint(2**31 - 1)
    targets = model._load_data(*SAMPLE, None, None).targets
    _, indices = targets.split_rows(0.25, np.random.default_rng(seed))
    accuracy = model.score(SAMPLE.X.iloc[indices], SAMPLE.y[indices])
    assert model.certificate_.accuracy == accuracy


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FairBoostClassifier(monotone=True), "must be 'auto', None or a mapping"),
        (FairBoostClassifier(monotone={"saving": 1}), "Did you mean 'savings'"),
        (FairBoostClassifier(monotone={"savings": "up"}), "must be 'increasing'"),
        (FairClassifier(make_lightgbm(mc=[1, 0, 0]), monotone={"savings": -1}), "own constraint"),
        (
            FairClassifier(BaggingClassifier(DecisionTreeClassifier(), 2), monotone={"savings": 1}),
            "does not keep the direction of 'savings'",
        ),
    ],
)
def test_fit_rejects_invalid_directions(model, message):
    with pytest.raises(InputError, match=message):
        SAMPLE.fit(model)


def test_fit_rejects_direction_of_category(sample):
    with pytest.raises(InputError, match="'trade' has categories"):
        sample.fit(FairBoostClassifier(monotone={"trade": 1}))
