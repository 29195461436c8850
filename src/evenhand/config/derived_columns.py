"""The settings that `furthest_stage` and `birth_date` imply, and the partners that they require."""

from collections.abc import Collection
from typing import Any

from evenhand.config.columns import ROLE_KEYWORDS, list_columns
from evenhand.exceptions import InputError, Parameter, format_values

AGE_COLUMN = "age"
REACHED = "Reached"
NOT_REACHED = "Not reached"

_PAIRED_KEYS = (("join", "on"), ("birth_date", "as_of"))
_OTHER_COLUMN_KEYS = ("by", "controls", "features")


def add_implied_settings(values: dict[str, Any], keywords: Collection[str]) -> dict[str, Any]:
    """Return `values` with the roles of derived columns. `keywords` are the feature's settings."""
    for pair in _PAIRED_KEYS:
        given = [key for key in pair if _is_given(values.get(key))]
        if len(given) == 1:
            (missing,) = set(pair) - set(given)
            raise InputError(t"{Parameter(given[0])} requires {Parameter(missing)}.", field=missing)
    if values.get("join_sheet") and values.get("join") is None:
        raise InputError(t"{Parameter('join_sheet')} requires {Parameter('join')}.", field="join")
    if values.get("furthest_stage"):
        values = values | _get_funnel_settings(values)
    if values.get("birth_date") and "groups" in keywords:
        keys = (*ROLE_KEYWORDS, *_OTHER_COLUMN_KEYS)
        if not any(AGE_COLUMN in list_columns(values.get(key)) for key in keys):
            values = values | {"groups": (*values.get("groups", ()), AGE_COLUMN)}
    return values


def _is_given(value: Any) -> bool:
    """Unlike `bool`, this accepts a data frame."""
    return bool(value) if isinstance(value, str | tuple) else value is not None


def _get_funnel_settings(values: dict[str, Any]) -> dict[str, Any]:
    stages, *others = values["furthest_stage"].values()
    if (
        others
        or len(stages) < 2
        or len({stage.strip().casefold() for stage in stages}) < len(stages)
    ):
        raise InputError(
            t"{Parameter('furthest_stage')} takes one column with 2 or more distinct stages, "
            t"from first to last; got {format_values(values['furthest_stage'].keys())} with "
            t"{format_values(stages)}."
        )
    implied = {"stages": stages[1:], "favorable": (REACHED,), "adverse": (), "decision": None}
    for key, value in implied.items():
        if values.get(key) and values[key] != value:  # A saved record holds the implied values.
            raise InputError(t"Give {Parameter('furthest_stage')} or {Parameter(key)}, not both.")
    return implied
