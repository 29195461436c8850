"""Assign each saved audit its period, and validate that together they form one series."""

from collections.abc import Iterable
from typing import NamedTuple

from evenhand.auditing.schema import AuditRecord
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.monitoring.saved_audits.loading import SavedAudit
from evenhand.monitoring.saved_audits.settings import (
    COUNT_DEFINITION_KEYS,
    UNSUPPORTED_KEYS,
    find_differing_key,
)
from evenhand.periods import PERIOD_LABEL_EXAMPLES, Period, parse_period


class AuditSeries(NamedTuple):
    """One record for each period, in chronological order, and notes on how they were read."""

    records: dict[Period, AuditRecord]
    notes: list[str]


def build_series(audits: Iterable[SavedAudit]) -> AuditSeries:
    """Order `audits` by period. A duplicate counts once, and a conflict raises InputError."""
    notes: list[str] = []
    audit_by_period: dict[Period, SavedAudit] = {}
    period_by_digest: dict[str, Period] = {}
    for audit in audits:
        _validate_counts(audit)
        period = _resolve_period(audit, notes)
        if (earlier := audit_by_period.setdefault(period, audit)) is not audit:
            _validate_duplicate(earlier, audit, period)
            name = quote_value(audit.name)
            notes.append(f"{period.label} was given twice ({name}), and counts once.")
        digest = audit.record.input.sha256
        if digest and period_by_digest.setdefault(digest, period) != period:
            _validate_shared_input(audit_by_period[period_by_digest[digest]], audit)
    label_by_frequency = {period.frequency: period.label for period in audit_by_period}
    if len(label_by_frequency) > 1:
        labels = format_values(list(label_by_frequency.values()))
        raise InputError(f"The records mix lengths of period: {labels}.")
    periods = sorted(audit_by_period)
    for period in periods[1:]:
        _validate_same_settings(audit_by_period[periods[0]], audit_by_period[period])
    return AuditSeries({period: audit_by_period[period].record for period in periods}, notes)


def _validate_counts(audit: SavedAudit) -> None:
    keys = [key for key in UNSUPPORTED_KEYS if getattr(audit.record.settings, key)]
    if any(table.hidden or table.unknown is None for table in audit.record.tables):
        keys.append("min_cell")
    if keys:
        raise InputError(
            t"{quote_value(audit.name)} was audited with {Parameter(keys[0])}, so it lacks the "
            t"counts that monitoring requires.",
            hint=t"Monitor the dated rows, with {Parameter('time')}.",
        )


def _resolve_period(audit: SavedAudit, notes: list[str]) -> Period:
    """Never infer a period from the order of files, in which April precedes January."""
    if label := audit.period_label or audit.record.settings.period:
        return parse_period(label)
    for name in (audit.path.name if audit.path else "", audit.record.input.name):
        if period := Period.from_filename(name):
            notes.append(f"The period {period.label} is taken from the name {quote_value(name)}.")
            return period
    alternative = "put it in the file's name" if audit.path else "pass {period: audit}"
    raise InputError(
        f"{quote_value(audit.name)} does not say which period it covers.",
        hint=t"Audit with {Parameter('period')}, or {alternative}. Write it like "
        t"{PERIOD_LABEL_EXAMPLES}.",
    )


def _validate_duplicate(first: SavedAudit, second: SavedAudit, period: Period) -> None:
    if first.record.tables != second.record.tables:
        raise InputError(
            f"{_format_names(first, second)} both cover {period.label}, with different results.",
            hint="Give only the later one.",
            field="data",
        )


def _validate_shared_input(first: SavedAudit, second: SavedAudit) -> None:
    """Allow different results from one file, because a workbook may have a sheet per period."""
    if first.record.tables == second.record.tables:
        raise InputError(
            f"{_format_names(first, second)} audit the same file under different periods, so its "
            "people would count twice.",
            field="data",
        )


def _validate_same_settings(first: SavedAudit, second: SavedAudit) -> None:
    key = find_differing_key(first.record.settings, second.record.settings, COUNT_DEFINITION_KEYS)
    if key is None and _get_attribute_sets(first) != _get_attribute_sets(second):
        key = "groups"
    if key:
        raise InputError(
            t"{_format_names(first, second)} were audited with different {Parameter(key)}, so they "
            t"are not comparable.",
            hint="Audit both with the same settings.",
        )


def _get_attribute_sets(audit: SavedAudit) -> set[frozenset[str]]:
    return {frozenset(table.attributes) for table in audit.record.tables}


def _format_names(first: SavedAudit, second: SavedAudit) -> str:
    return f"{quote_value(first.name)} and {quote_value(second.name)}"
