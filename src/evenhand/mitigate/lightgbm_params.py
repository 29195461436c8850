"""Validation of `lightgbm_params`, since LightGBM ignores what it does not understand."""

from collections.abc import Mapping
from typing import Any

lazy from lightgbm.basic import _ConfigAliases

from evenhand.exceptions import InputError, Parameter, quote_value, suggest_match

_LOSS_REASON = "the estimator supplies the loss itself"
_WEIGHT_REASON = "the estimator supplies the loss itself. Weight the classes with sample_weight"
_ROUNDS_REASON = "n_estimators sets the number of trees"
# By main name: the values that are harmless, and why the others are not.
_RESTRICTIONS: dict[str, tuple[tuple[object, ...], str]] = {
    "boosting": (
        ("gbdt", "gbrt", "goss"),
        "it rescales earlier trees, so the model that predicts would not be the one certified",
    ),
    "objective": (("binary", "none", "custom"), _LOSS_REASON),
    "num_class": ((1,), _LOSS_REASON),
    "sigmoid": ((1,), _LOSS_REASON),
    "is_unbalance": ((False,), _WEIGHT_REASON),
    "scale_pos_weight": ((1,), _WEIGHT_REASON),
    "linear_tree": ((False,), "linear trees are not monotone and have no Shapley values"),
    "num_iterations": ((), _ROUNDS_REASON),
    "early_stopping_round": ((0,), _ROUNDS_REASON),
    "categorical_feature": ((), "the columns of X that hold text or categories are categorical"),
}


def normalize_lightgbm_params(params: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return `params` under their main names. Raises InputError for one that would not work."""
    if not params:
        return {}
    # No public function lists them. If this one changes, only `lightgbm_params` is affected.
    aliases_by_name = _ConfigAliases._get_all_param_aliases()
    name_by_alias = {alias: name for name, aliases in aliases_by_name.items() for alias in aliases}
    normalized = {}
    for alias, value in params.items():
        if alias not in name_by_alias:
            raise InputError(
                t"{Parameter('lightgbm_params')} has {quote_value(alias)}, which is not a "
                t"parameter of LightGBM's booster.",
                hint=suggest_match(str(alias), name_by_alias).strip(),
            )
        name = name_by_alias[alias]
        if name in _RESTRICTIONS and value not in _RESTRICTIONS[name][0]:
            raise InputError(
                t"{Parameter('lightgbm_params')} cannot set {alias} to {quote_value(value)}: "
                t"{_RESTRICTIONS[name][1]}."
            )
        if name not in ("objective", "metric"):
            normalized[name] = value
    return normalized
