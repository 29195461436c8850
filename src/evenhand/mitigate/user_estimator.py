"""Fitting and scoring a user's scikit-learn classifier."""

from typing import Any

import numpy as np
from scipy.special import logit
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from evenhand.exceptions import InputError
from evenhand.mitigate.task import TrainingTask
from evenhand.stats.arrays import BoolArray, FloatArray


def fit_clone(
    estimator: BaseEstimator,
    X: Any,
    favorable_mask: BoolArray,
    task: TrainingTask,
    **fit_params: Any,
) -> BaseEstimator:
    """Fit a seeded clone, with those `fit_params` that it accepts. Weights are required.

    The classes keep the user's order, to which monotone constraints refer.
    """
    model = clone(estimator)
    params = model.get_params()
    y = (favorable_mask == (task.score_sign > 0)).astype(int)
    # Class weights are keyed by the user's labels. XGBoost has none, and takes only 0 and 1.
    if any(name.endswith("class_weight") for name in params):
        y = task.classes[y]
    seeds = {
        name: task.seed
        for name, value in params.items()
        if name.endswith("random_state") and value is None
    }
    model.set_params(**seeds)
    final_name = type(_get_final_step(model)).__name__
    fit_params = {name: value for name, value in fit_params.items() if value is not None}
    if "sample_weight" in fit_params and not find_fit_keyword(model, "sample_weight"):
        raise InputError(f"{final_name} takes no sample_weight, which is required.")
    accepted_params = {
        keyword: value
        for name, value in fit_params.items()
        if (keyword := find_fit_keyword(model, name))
    }
    with config_context(enable_metadata_routing=False):
        model.fit(X, y, **accepted_params)
    if not hasattr(model, "classes_"):
        raise InputError(f"{final_name} is not a classifier.", field="estimator")
    return model


def find_fit_keyword(estimator: BaseEstimator, name: str) -> str | None:
    """Return the keyword that passes the parameter `name` to the classifier in `estimator`."""
    if isinstance(estimator, Pipeline):
        step_name, step = estimator.steps[-1]
        keyword = find_fit_keyword(step, name)
        return keyword and f"{step_name}__{keyword}"
    # These forward keywords that their signatures do not list.
    if isinstance(estimator, BaseSearchCV):
        return find_fit_keyword(estimator.estimator, name)
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        members = [member for _, member in estimator.estimators if member != "drop"]
        is_accepted = all(find_fit_keyword(member, name) == "sample_weight" for member in members)
        return name if is_accepted else None
    return name if has_fit_parameter(estimator, name) else None


def _get_final_step(estimator: BaseEstimator) -> BaseEstimator:
    return _get_final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def compute_classifier_scores(model: BaseEstimator, X: Any) -> FloatArray:
    """Compute a fitted classifier's score for `classes_[1]`: above 0 where it predicts that."""
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), dtype=float)
    if hasattr(model, "predict_proba"):
        return np.asarray(logit(0.0005 + 0.999 * model.predict_proba(X)[:, 1].astype(float)))
    return np.asarray(np.where(model.predict(X) == model.classes_[1], 1.0, -1.0))
