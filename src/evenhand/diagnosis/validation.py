"""Validation of the settings that only a diagnosis has."""

from evenhand.config.columns import get_columns, list_columns
from evenhand.config.features import AggregationSettings, DiagnosisSettings
from evenhand.config.options import project_settings
from evenhand.config.validation import (
    build_role_conflict_error,
    validate_aggregation_settings,
    validate_dependencies,
)
from evenhand.exceptions import InputError, Parameter, quote_value

_DECISION_KEYWORDS = ("decision", "stages", "score", "amount")


def validate_diagnosis_settings(settings: DiagnosisSettings) -> None:
    """Raise InputError unless `settings` describe one diagnosis. The decision is optional."""
    aggregation_settings = project_settings(settings, AggregationSettings)
    validate_aggregation_settings(aggregation_settings, require_decision=False)
    validate_dependencies(settings)
    if not (settings.favorable or settings.adverse):
        _require_favorable_values(settings.past, settings.past_favorable, "past_favorable")
        _require_favorable_values(settings.final, settings.final_favorable, "final_favorable")
    for column, reference_column in settings.measurements.items():
        if column == reference_column:
            raise InputError(
                t"{Parameter('measurements')} compares {quote_value(column)} with itself.",
                hint="Map it to the column that holds its true value.",
            )
    _reject_decision_columns(settings)


def _require_favorable_values(column: str | None, values: tuple[str, ...], keyword: str) -> None:
    if column and not values:
        raise InputError(
            f"The direction of {quote_value(column)} is not given.",
            hint=t"Set {Parameter(keyword)} to the values that are good for the person.",
        )


def _reject_decision_columns(settings: DiagnosisSettings) -> None:
    """Raise InputError if a check would compare the decision with itself."""
    roles = get_columns(settings)
    for keyword in ("controls", "past", "final", "merit"):
        for column in list_columns(getattr(settings, keyword)):
            # Beside a decision, a score decides nothing, so it may be a control.
            if keyword == "controls" and column == settings.score and settings.decision:
                continue
            if roles.get(column) in _DECISION_KEYWORDS:
                raise build_role_conflict_error(column, roles[column], keyword)
