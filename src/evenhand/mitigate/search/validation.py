"""Validation of a search's settings, before any data is read."""

from evenhand.config.features import SearchSettings
from evenhand.config.validation import (
    reject_mixed_groups,
    validate_columns,
    validate_dependencies,
    validate_groups_or_probabilities,
    validate_score,
)
from evenhand.exceptions import InputError, Parameter, quote_value


def validate_search_settings(settings: SearchSettings, estimator: object) -> str:
    """Return the target column. Raises InputError unless the arguments describe one search."""
    target = settings.target
    if not target:
        raise InputError(t"{Parameter('target')} must name the column to predict.")
    if not (settings.favorable or settings.adverse):
        raise InputError(
            f"The direction of {quote_value(target)} is not given, and a guess could help the "
            "wrong group.",
            hint=t"Set {Parameter('favorable')} to the value that calls for a good decision, such "
            t"as repaid, or {Parameter('adverse')} to the one that calls for a bad decision.",
        )
    if estimator is not None:
        if not hasattr(estimator, "get_params"):
            raise InputError(
                t"{Parameter('estimator')} must be a scikit-learn classifier; "
                t"got a {type(estimator).__name__}."
            )
        if settings.score:
            cause = t"Give {Parameter('estimator')} or {Parameter('score')}, not both."
            raise InputError(cause)
    validate_groups_or_probabilities(settings)
    reject_mixed_groups(settings)
    validate_dependencies(settings)
    validate_score(settings, settings.score)
    validate_columns(settings, other_columns=(target,))
    _validate_column_roles(settings, target)
    return target


def _validate_column_roles(settings: SearchSettings, target: str) -> None:
    protected_columns = [*settings.groups, *settings.probabilities.values()]
    if target in (*protected_columns, settings.score, settings.weight):
        raise InputError(t"{Parameter('target')} {quote_value(target)} has another role too.")
    role_by_column = dict.fromkeys(protected_columns, "a protected attribute")
    role_by_column[target] = "the target"
    for column, role in role_by_column.items():
        if column in settings.features:
            cause = f"{quote_value(column)} is {role}, so it cannot be a feature."
            raise InputError(cause, field="features")
