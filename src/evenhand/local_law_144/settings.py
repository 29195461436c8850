"""Build and validate the settings of `ll144`, whose policy may also serve `audit`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evenhand.config.columns import get_columns
from evenhand.config.features import AggregationSettings, LocalLaw144Settings
from evenhand.config.loading import build_settings, read_policy
from evenhand.config.options import project_settings
from evenhand.config.validation import (
    build_role_conflict_error,
    validate_aggregation_settings,
    validate_dependencies,
)
from evenhand.exceptions import InputError, Parameter
from evenhand.local_law_144.categories import CATEGORY_SCHEMES, parse_category_name
from evenhand.periods import parse_period
from evenhand.reporting.phrases import format_intersection

_SELECTION_KEYS = ("decision", "favorable", "adverse", "otherwise", "exclude", "classes")
_SCORING_KEYS = ("score", "higher_is", "cutoff", "top")


def build_law_settings(arguments: Mapping[str, Any]) -> LocalLaw144Settings:
    """Build validated settings from the `locals()` of `ll144`.

    A `decision` or `score` keyword selects that summary, so the policy's keys for the other one are
    ignored. So are its merges of columns that only an audit reads.
    """
    if arguments["policy"] is not None and read_policy(arguments["policy"]).get("probabilities"):
        raise build_probabilities_error()
    keywords = build_settings(LocalLaw144Settings, {**arguments, "policy": None})
    ignored_keys: tuple[str, ...] = ()
    if bool(keywords.decision) != bool(keywords.score):
        ignored_keys = _SCORING_KEYS if keywords.decision else _SELECTION_KEYS
    settings = build_settings(LocalLaw144Settings, arguments, ignored_policy_keys=ignored_keys)
    columns = {*keywords.merge, *get_columns(settings), *get_category_columns(settings)}
    settings = replace(
        settings,
        merge={column: labels for column, labels in settings.merge.items() if column in columns},
        leave_out={
            format_intersection(parse_category_name(name)): justification
            for name, justification in settings.leave_out.items()
        },
    )
    _validate_settings(settings)
    return settings


def build_probabilities_error() -> InputError:
    """Build the error for membership probabilities, which the law does not accept."""
    return InputError(
        t"{Parameter('probabilities')} cannot be used: New York City's FAQ on Local Law 144 bars "
        t"imputed or inferred demographics from a bias audit.",
        hint=t"Remove it, from any policy too, and give {Parameter('sex')} and "
        t"{Parameter('race')} as people reported them.",
    )


def get_category_columns(settings: LocalLaw144Settings) -> dict[str, str]:
    """Map the sex, race and any ethnicity column, in that order, to its keyword."""
    return {column: key for key in CATEGORY_SCHEMES if (column := getattr(settings, key))}


def get_aggregation_settings(settings: LocalLaw144Settings) -> AggregationSettings:
    """Return the settings of the group-by, whose attributes are the category columns."""
    groups = tuple(get_category_columns(settings))
    return project_settings(settings, AggregationSettings, groups=groups)


def has_neutral_classes(settings: LocalLaw144Settings) -> bool:
    """Return whether no class is favourable or adverse, as with leadership styles."""
    return settings.classes and not (settings.favorable or settings.adverse)


def is_left_out(labels: list[str], settings: LocalLaw144Settings) -> bool:
    """Return whether `leave_out` names this group, or a category that it is an intersection of."""
    return any(name in settings.leave_out for name in (format_intersection(labels), *labels))


def _validate_settings(settings: LocalLaw144Settings) -> None:
    for key in ("sex", "race"):
        if not getattr(settings, key):
            raise InputError(t"{Parameter(key)} is required: the column that holds {key}.")
    roles = get_columns(settings)
    for key in CATEGORY_SCHEMES:
        column = getattr(settings, key)
        if column and roles.setdefault(column, key) != key:
            raise build_role_conflict_error(column, roles[column], key)
    if settings.decision and settings.score:
        raise InputError(
            "Selection rates and scoring rates are separate summaries.",
            hint=t"Run once with {Parameter('decision')} and once with {Parameter('score')}.",
            field="score",
        )
    if not (settings.decision or settings.score or settings.has_count_columns):
        raise InputError(
            "No column is given for the tool's output.",
            hint=t"Set {Parameter('decision')}, {Parameter('score')}, or {Parameter('total')} with "
            t"{Parameter('selected')}.",
        )
    validate_dependencies(settings)  # First, so that its hints name only ll144's keywords.
    validate_aggregation_settings(
        get_aggregation_settings(settings), require_side=not has_neutral_classes(settings)
    )
    if settings.period is not None:
        parse_period(settings.period)
