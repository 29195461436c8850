"""One system's card: its details, which evidence is current, and its verdict."""

import datetime
from typing import Any

from msgspec.structs import replace

from evenhand.config.features import ModelCardSettings
from evenhand.model_card.evidence import extract_evidence
from evenhand.model_card.gaps import list_evidence_gaps
from evenhand.model_card.schema import AUDIT_KINDS, Evidence, SystemCard, SystemDetails
from evenhand.model_card.sources import NamedResult
from evenhand.preprocessing.labels import get_label_key
from evenhand.results.verdict import compute_verdict, is_material

# These do not change what a record tests.
_DESCRIPTIVE_SETTINGS = {
    *("period", "audit_date", "in_use_since", "data_source", "auditor"),
    *("report", "accept", "fail_on"),
}


def build_system_card(
    sources: list[NamedResult], overrides: ModelCardSettings, today: datetime.date
) -> SystemCard:
    """Build the card of one system. Values in `overrides` replace those of its records."""
    evidence = [extract_evidence(source.name, source.result) for source in sources]
    evidence = _mark_superseded(evidence, list(map(_get_test_settings, sources)), today)
    evidence = [_apply_overrides(item, overrides) for item in evidence]
    newest_first = sorted(
        zip(evidence, sources, strict=True), key=lambda pair: _get_recency(pair[0]), reverse=True
    )
    evidence = [item for item, _ in newest_first]
    # A superseded record's auditor or reviewer has not seen the current evidence.
    current_settings = [source.settings for item, source in newest_first if not item.is_superseded]
    details = _merge_details([overrides, *current_settings])
    gaps = list_evidence_gaps(evidence, details, today)
    current = [item for item in evidence if not item.is_superseded]
    is_undecided = any(gap.prevents_pass for gap in gaps) or any(
        item.undecided or any(map(is_material, item.findings)) for item in current
    )
    disparities = [finding for item in current for finding in item.list_disparities()]
    verdict = compute_verdict(disparities, is_undecided=is_undecided)
    audits = [item for item in evidence if item.kind in AUDIT_KINDS and _is_past(item, today)]
    return SystemCard(
        details=details,
        verdict=verdict,
        last_audit=max((item.audit_date for item in audits if item.audit_date), default=None),
        last_period=next((item.period for item in audits if item.period), None),
        evidence=evidence,
        gaps=gaps,
    )


def _get_test_settings(source: NamedResult) -> dict[str, Any]:
    values = vars(source.settings) if source.settings else {}
    return {key: value for key, value in values.items() if key not in _DESCRIPTIVE_SETTINGS}


def _get_recency(item: Evidence) -> datetime.date:
    return item.date_range[1] if item.date_range else datetime.date.min


def _is_past(item: Evidence, today: datetime.date) -> bool:
    """Return whether `item` is dated, and not in the future."""
    if item.date_range is None:
        return False
    return item.date_range[0] <= today and (item.audit_date or today) <= today


def _mark_superseded(
    evidence: list[Evidence], test_settings: list[dict[str, Any]], today: datetime.date
) -> list[Evidence]:
    """Mark each record whose test was repeated later. Only records' own dates order them."""
    pairs = list(zip(evidence, test_settings, strict=True))

    def is_superseded(item: Evidence, settings: dict[str, Any]) -> bool:
        return any(
            _is_past(other, today) and _can_supersede(other, item)
            for other, other_settings in pairs
            if (other.kind, other_settings) == (item.kind, settings)
        )

    return [replace(item, is_superseded=is_superseded(item, settings)) for item, settings in pairs]


def _can_supersede(newer: Evidence, older: Evidence) -> bool:
    if not (newer.date_range and older.date_range) or newer.date_range[0] <= older.date_range[1]:
        return False
    # Neither another population nor too little evidence shows that a disparity has gone.
    absent_keys = set(map(get_label_key, older.labels)) - set(map(get_label_key, newer.labels))
    labels = [*(*f.group, f.segment or "") for f in older.list_disparities()]
    if not absent_keys.isdisjoint(map(get_label_key, labels)):
        return False
    is_decided = newer.has_current_rule and not newer.undecided
    return is_decided or older.index_disparities().keys() <= newer.index_disparities().keys()


def _apply_overrides(item: Evidence, overrides: ModelCardSettings) -> Evidence:
    is_dated_here = item.kind in AUDIT_KINDS and not (item.audit_date or item.is_superseded)
    return replace(
        item,
        audit_date=overrides.audit_date if is_dated_here else item.audit_date,
        acceptances=overrides.accept or item.acceptances,
    )


def _merge_details(settings: list[Any]) -> SystemDetails:
    """Take each detail from the first of `settings` that has it."""
    holders = [holder for item in settings if item for holder in (item.report, item)]

    def find_value(key: str) -> Any:
        values = (getattr(holder, key, None) for holder in holders)
        return next((value for value in values if str(value or "").strip()), None)

    return SystemDetails(**{key: find_value(key) for key in SystemDetails.__struct_fields__})
