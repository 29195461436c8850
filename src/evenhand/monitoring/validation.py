"""Validation of the settings for monitoring dated rows."""

from evenhand.config.columns import get_columns
from evenhand.config.features import AggregationSettings, MonitorSettings
from evenhand.config.options import project_settings
from evenhand.config.validation import (
    build_role_conflict_error,
    reject_mixed_groups,
    validate_aggregation_settings,
    validate_dependencies,
)
from evenhand.exceptions import InputError, Parameter, quote_value


def validate_row_settings(settings: MonitorSettings) -> None:
    """Raise InputError unless `settings` name a time column and a decision that is stable in it."""
    if not settings.time:
        raise InputError(
            "No column of dates is given.", hint=t"Set {Parameter('time')}, or give saved audits."
        )
    validate_dependencies(settings)  # First, so that its hints name only monitor's keywords.
    aggregation = project_settings(settings, AggregationSettings)
    validate_aggregation_settings(aggregation)
    reject_mixed_groups(aggregation)
    if settings.probabilities and aggregation.strata_columns:
        raise InputError(
            t"Monitoring by {Parameter('probabilities')} does not support "
            t"{Parameter('by' if settings.by else 'strata')}.",
            hint="Monitor each segment's rows on their own, or audit them.",
        )
    if role := get_columns(settings).get(settings.time):
        raise build_role_conflict_error(settings.time, role, "time")
    if settings.score and not (settings.decision or settings.stages) and settings.cutoff is None:
        raise InputError(
            f"Score {quote_value(settings.score)} has no cutoff, and a median would move with each "
            "new period, changing earlier results.",
            hint=t"Set {Parameter('cutoff')} or {Parameter('decision')}.",
        )
