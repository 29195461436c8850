"""Validation across settings: which require or exclude each other, and which columns they name."""

import math
from collections.abc import Sequence

from evenhand.config.columns import get_column_roles, get_columns
from evenhand.config.features import AggregationSettings, AttributeSettings, SearchSettings
from evenhand.config.groups import MAX_ATTRIBUTE_COUNT, CutoffSettings
from evenhand.config.options import Settings
from evenhand.exceptions import (
    InputError,
    Parameter,
    format_values,
    join_parameters,
    quote_value,
    suggest_match,
)

_DECISION_KEYS = ("decision", "stages", "target")
_NON_CONTROL_KEYS = (
    "probabilities",
    "groups",
    "decision",
    "stages",
    "score",
    "amount",
    "selected",
    "not_selected",
)
_REQUIRES_ANY = {
    "total": ("selected", "not_selected"),
    "selected": ("total", "not_selected"),
    "not_selected": ("total", "selected"),
    "cutoff": ("score", "amount"),
    "top": ("score", "amount"),
    "higher_is": ("score", "amount"),
    "actual": ("amount",),
    "classes": ("decision",),
    "compare": ("decision", "cutoff"),
    "outcome_positive": ("outcome",),
    "outcome_negative": ("outcome",),
    "favorable": _DECISION_KEYS,
    "adverse": _DECISION_KEYS,
    "otherwise": _DECISION_KEYS,
    "past_favorable": ("past",),
    "final_favorable": ("final",),
}
_CONFLICTS = {
    "favorable": ("adverse",),
    "decision": ("stages", "cutoff", "top"),
    "stages": ("cutoff", "top"),
    "amount": ("score", "decision", "stages", "outcome"),
    "top": ("cutoff", "weight"),
    **dict.fromkeys(
        ("total", "selected"),
        ("decision", "stages", "score", "amount", "count", "weight", "outcome"),
    ),
    "person_id": ("count", "total", "selected"),
    "probabilities": ("total", "selected", "weight", "stages"),
    "min_ratio": ("max_gap",),
}


def validate_aggregation_settings(
    settings: AggregationSettings, *, require_decision: bool = True, require_side: bool = True
) -> None:
    """Raise InputError unless `settings` describe one decision process."""
    validate_groups_or_probabilities(settings)
    validate_dependencies(settings)
    has_labels = settings.decision or settings.stages
    if require_decision and not (
        has_labels or settings.numeric_column or settings.has_count_columns
    ):
        options = join_parameters(["decision", "score", "amount", "stages"], ", ")
        raise InputError(
            "No decision column is given.",
            hint=t"Set {options}, or {Parameter('total')} with {Parameter('selected')}.",
        )
    if require_side and has_labels and not (settings.favorable or settings.adverse):
        raise InputError(
            "The direction of the decision is not given, and a guess could name the wrong group.",
            hint=t"Set {Parameter('favorable')} to the values that are good for the person, or "
            t"{Parameter('adverse')} to those that are bad.",
        )
    validate_score(settings, settings.numeric_column)
    for key in ("classes", "compare", "actual"):
        if _is_set(settings, key) and not settings.groups:
            raise InputError(
                t"{Parameter(key)} requires {Parameter('groups')}. It does not support "
                t"{Parameter('probabilities')}."
            )
    validate_columns(settings)


def validate_controls(settings: Settings, controls: Sequence[str]) -> None:
    """Raise InputError if one of `controls` repeats, or is a group or the decision itself."""
    roles = get_columns(settings)
    for column in controls:
        if controls.count(column) > 1:
            raise InputError(t"{Parameter('controls')} names {quote_value(column)} twice.")
        # Beside a decision, a score decides nothing, so it may be a control.
        is_plain_score = roles.get(column) == "score" and _is_set(settings, "decision")
        if roles.get(column) in _NON_CONTROL_KEYS and not is_plain_score:
            raise build_role_conflict_error(column, roles[column], "controls")
    if controls and not (_is_set(settings, "groups") or _is_set(settings, "probabilities")):
        raise InputError(t"{Parameter('controls')} requires {Parameter('groups')}.")


def validate_groups_or_probabilities(settings: AggregationSettings | SearchSettings) -> None:
    """Raise InputError unless there are attributes, or probabilities of several groups."""
    if not settings.probabilities or settings.groups:
        validate_group_count(settings)
    if len(settings.probabilities) == 1:
        raise InputError(t"{Parameter('probabilities')} requires columns for 2 or more groups.")


def reject_mixed_groups(settings: AggregationSettings | SearchSettings) -> None:
    """Raise InputError for both kinds of group, which only an audit takes together."""
    if settings.groups and settings.probabilities:
        raise InputError(t"Give {Parameter('groups')} or {Parameter('probabilities')}, not both.")


def validate_group_count(settings: AttributeSettings) -> None:
    """Raise InputError unless there are 1 to MAX_ATTRIBUTE_COUNT protected attributes."""
    if not settings.groups:
        raise InputError(t"{Parameter('groups')} must name at least one protected attribute.")
    if len(settings.groups) > MAX_ATTRIBUTE_COUNT:
        raise InputError(
            t"{Parameter('groups')} takes at most {MAX_ATTRIBUTE_COUNT} attributes; "
            t"got {len(settings.groups)}."
        )


def validate_dependencies(settings: Settings) -> None:
    """Raise InputError if a setting lacks one that it requires, or conflicts with another."""
    for key, required in _REQUIRES_ANY.items():
        if _is_set(settings, key) and not any(_is_set(settings, other) for other in required):
            available = [other for other in required if hasattr(settings, other)]
            cause = t"{Parameter(key)} requires {join_parameters(available)}."
            raise InputError(cause, field=available[0])
    for key, conflicting in _CONFLICTS.items():
        for other in conflicting:
            if _is_set(settings, key) and _is_set(settings, other):
                cause = t"Give {Parameter(key)} or {Parameter(other)}, not both."
                raise InputError(cause, field=other)


def _is_set(settings: Settings, key: str) -> bool:
    value = getattr(settings, key, None)
    return bool(value) or isinstance(value, float)


def validate_score(settings: CutoffSettings, column: str | None) -> None:
    """Raise InputError unless the numeric `column` has a direction and its cutoff is finite."""
    if column and not settings.higher_is:
        raise InputError(
            f"The direction of {quote_value(column)} is not given.",
            hint=t"Set {Parameter('higher_is', 'favorable')} if a higher value is good for the "
            t"person, or {Parameter('higher_is', 'adverse')} if it is bad.",
        )
    if settings.cutoff is not None and not math.isfinite(settings.cutoff):
        raise InputError(t"{Parameter('cutoff')} must be finite; got {settings.cutoff}.")


def validate_columns(settings: AttributeSettings, other_columns: tuple[str, ...] = ()) -> None:
    """Raise InputError if a column has two roles, or a per-column setting names an unused one."""
    roles: dict[str, str] = {}
    for column, key in get_column_roles(settings):
        # Comparing against the outcome itself is unusual, but well defined.
        if column in roles and {key, roles[column]} != {"compare", "outcome"}:
            raise build_role_conflict_error(column, roles[column], key)
        roles[column] = key
    allowed_columns = {
        "bands": settings.groups,
        "reference": settings.groups,
        "merge": (*roles, *other_columns, *getattr(settings, "furthest_stage", ())),
    }
    for key, allowed in allowed_columns.items():
        for column in getattr(settings, key):
            if column not in allowed:
                raise InputError(
                    t"{Parameter(key)} names {quote_value(column)}, which is not among "
                    t"{format_values(allowed) or 'the protected attributes'}."
                    t"{suggest_match(column, allowed)}"
                )
    for column, edges in settings.bands.items():
        if not edges or not all(map(math.isfinite, edges)) or list(edges) != sorted(set(edges)):
            raise InputError(
                t"{Parameter('bands')} for {quote_value(column)} must be finite numbers in "
                t"rising order, such as 40,55; got {format_values(edges) or 'none'}."
            )


def build_role_conflict_error(column: str, first_key: str, second_key: str) -> InputError:
    """Build the error for a column that two keywords name."""
    return InputError(
        t"Column {quote_value(column)} is given as both {Parameter(first_key)} and "
        t"{Parameter(second_key)}.",
        field=second_key,
    )
