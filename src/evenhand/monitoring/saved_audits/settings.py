"""Which settings saved audits must share, and which the caller may override."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import ClassVar

from evenhand.auditing.schema import AuditRecord
from evenhand.config.features import AggregationSettings, MonitorSettings, RecordSettings
from evenhand.config.options import Settings, compose_settings, get_setting_specs
from evenhand.config.types import Frequency
from evenhand.exceptions import InputError, Parameter, quote_value

# These define the counts, so they must be equal in all records.
COUNT_DEFINITION_KEYS = (
    *("groups", "bands", "decision", "favorable", "adverse", "score", "higher_is", "cutoff"),
    *("top", "outcome", "outcome_positive"),
)
# A record made with one of these lacks the counts that monitoring requires.
UNSUPPORTED_KEYS = ("by", "strata", "weight", "stages", "classes", "amount", "probabilities")
_OVERRIDABLE_KEYS = (
    *("reference", "threshold", "max_adverse_ratio", "alpha"),
    *("limits", "accept", "report"),
)


@compose_settings
class SavedAuditSettings(MonitorSettings, AggregationSettings):
    """The settings for monitoring saved audits. Their policy may have keys such as `top`."""

    rejected_policy_keys: ClassVar[tuple[str, ...]] = ("min_cell",)


def find_differing_key(first: Settings, second: Settings, keys: Iterable[str]) -> str | None:
    """Return the first of `keys` whose values differ, ignoring order and case within a list."""

    def get_comparable_value(settings: Settings, key: str) -> object:
        value = getattr(settings, key)
        return {text.casefold() for text in value} if isinstance(value, tuple) else value

    for key in keys:
        if get_comparable_value(first, key) != get_comparable_value(second, key):
            return key
    return None


def resolve_settings(
    latest: AuditRecord,
    frequency: Frequency,
    requested: SavedAuditSettings,
    passed_keywords: Collection[str],
) -> RecordSettings:
    """Return the settings of the `latest` record, overridden by those `requested`.

    A setting counts as requested if it is in `passed_keywords` or differs from its default.
    """
    stored = replace(latest.settings, every=frequency, period=None, fail_on=requested.fail_on)
    defaults = SavedAuditSettings()
    requested_keys = [
        key
        for key in get_setting_specs(SavedAuditSettings)
        if key in passed_keywords or getattr(requested, key) != getattr(defaults, key)
    ]
    fixed_keys = {*COUNT_DEFINITION_KEYS, *UNSUPPORTED_KEYS, "every"}
    if key := find_differing_key(
        requested, stored, filter(fixed_keys.__contains__, requested_keys)
    ):
        raise InputError(
            t"The records were audited with a different {Parameter(key)}.",
            hint="Omit it, because records bring their own settings, or monitor the dated rows.",
        )
    overrides = {key: getattr(requested, key) for key in requested_keys if key in _OVERRIDABLE_KEYS}
    settings = replace(stored, **overrides)
    attributes = {name for table in latest.tables for name in table.attributes}
    if unknown_attributes := settings.reference.keys() - attributes:
        raise InputError(
            t"{Parameter('reference')} names {quote_value(min(unknown_attributes))}, which is not "
            t"an attribute of the records."
        )
    return settings
