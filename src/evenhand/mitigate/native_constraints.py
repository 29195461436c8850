"""The monotone constraints of LightGBM, XGBoost and scikit-learn. They refer to class 1."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from evenhand.exceptions import InputError, quote_value
from evenhand.mitigate.training_data import get_named_columns

_PARAMETER_NAMES = ("monotone_constraint", "mc", "monotonic_cst", "monotone_constraints")
_SCALER_TYPES = (MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler)


def parse_constraints(constraints: Any, names: Sequence[str]) -> dict[str, int]:
    """Convert a sequence, a mapping or text such as "(1,0,-1)" to the non-zero directions."""
    if constraints is None:
        return {}
    if isinstance(constraints, str):
        constraints = re.findall(r"-?\d+", constraints)
    if not isinstance(constraints, Mapping):
        if len(constraints) != len(names):
            raise InputError(
                f"The monotone constraints must have one value for each of {len(names)} features; "
                f"got {quote_value(constraints)}."
            )
        constraints = dict(zip(names, constraints, strict=True))
    return {name: int(value) for name, value in constraints.items() if int(value)}


def read_native_constraints(
    estimator: BaseEstimator, names: Sequence[str], score_sign: int
) -> dict[str, int]:
    """Return the directions of the favourable score that `estimator` itself enforces."""
    if not names:
        return {}
    first, *others = (_read_own_constraints(each, names) for each in _iterate_members(estimator))
    return {
        name: score_sign * value
        for name, value in first.items()
        if all(other.get(name) == value for other in others)
    }


def apply_native_constraints(
    estimator: BaseEstimator, X: Any, directions: Mapping[str, int], score_sign: int
) -> BaseEstimator:
    """Return a clone whose members enforce `directions`, where they have a parameter for it."""
    if not directions:
        return estimator
    estimator = clone(estimator)
    names = list(get_named_columns(X))
    for member in _iterate_members(estimator):
        if parameter := _find_parameter(member):
            own = _read_own_constraints(member, names)
            constraints = (own.get(name, score_sign * directions.get(name, 0)) for name in names)
            member.set_params(**{parameter: tuple(constraints)})
    return estimator


def _iterate_members(estimator: BaseEstimator) -> Iterator[BaseEstimator]:
    """Yield the innermost classifiers that get the same columns, each with its order kept."""
    members = []
    if isinstance(estimator, BaseSearchCV | CalibratedClassifierCV):
        members = [] if estimator.estimator is None else [estimator.estimator]
    elif isinstance(estimator, VotingClassifier):
        members = [member for _, member in estimator.estimators if member != "drop"]
    elif isinstance(estimator, Pipeline):
        *transformers, classifier = (step for _, step in estimator.steps)
        if all(isinstance(transformer, _SCALER_TYPES) for transformer in transformers):
            members = [classifier]
    if not members:
        yield estimator
    for member in members:
        yield from _iterate_members(member)


def _read_own_constraints(estimator: BaseEstimator, names: Sequence[str]) -> dict[str, int]:
    parameter = _find_parameter(estimator)
    return parse_constraints(parameter and estimator.get_params().get(parameter), names)


def _find_parameter(estimator: BaseEstimator) -> str | None:
    params = estimator.get_params(deep=False)
    default = "monotone_constraints" if isinstance(estimator, LGBMClassifier) else None
    return next((name for name in _PARAMETER_NAMES if name in params), default)
