"""Which parts of a record can be recomputed from its data, and which cannot."""

from collections.abc import Iterator

from evenhand.auditing.schema import AuditRecord
from evenhand.exceptions import quote_value
from evenhand.reporting.phrases import format_intersection
from evenhand.verification.schema import Difference

_EARLIER_VERSIONS = ("0.1.0",)
_MAX_QUOTED_LENGTH = 400


def is_earlier_release(record: AuditRecord) -> bool:
    """Return whether an earlier release wrote `record`. Its `version` alone could be edited."""
    groups = (group for table in record.tables for group in table.groups)
    has_later_field = any(group.adverse_rate is not None for group in groups)
    return record.version in _EARLIER_VERSIONS and not has_later_field


def has_comparable_notes(saved: AuditRecord, current: AuditRecord) -> bool:
    """Return whether the notes must be equal. Some describe a file, which a frame does not have."""
    return not is_earlier_release(saved) and saved.input.sha256 == current.input.sha256


def find_text_differences(saved: AuditRecord, current: AuditRecord) -> Iterator[Difference]:
    """Yield each invented or removed note, and each old finding that omits its own figures."""
    if has_comparable_notes(saved, current):
        for note in _list_extra_notes(saved, current):
            yield Difference("notes", note, None, f"A note that the data does not give: “{note}”")
        for note in _list_extra_notes(current, saved):
            yield Difference("notes", None, note, f"A note that the record lacks: “{note}”")
    if not is_earlier_release(saved):
        return
    for finding in saved.findings:
        is_count = finding.measure == "impact_ratio" and not finding.estimated and finding.text
        size = finding.own.n if finding.own and is_count and not saved.settings.weight else None
        if size and f"{size:,}" not in finding.text:
            name = format_intersection(finding.group)
            text = f"The finding on {name} does not state its own figures: “{finding.text}”"
            yield Difference(f"findings, {name}, text", finding.text, None, text)


def list_unchecked_parts(saved: AuditRecord, current: AuditRecord) -> list[str]:
    """Describe what `saved` says that the data cannot confirm."""
    settings = saved.settings
    parts = ["The settings, such as the columns and limits, which are taken from the record."]
    if settings.accept:
        parts.append("The acceptances, with their reasons, approvers and dates.")
    statements = {
        "period": settings.period,
        "system": settings.report.system,
        "owner": settings.report.owner,
        "reviewer": settings.report.reviewer,
        "auditor": settings.auditor,
        "date of the audit": settings.audit_date,
        "date of first use": settings.in_use_since,
        "source of the data": settings.data_source,
        "reasons for leaving categories out": settings.leave_out,
    }
    if names := [name for name, value in statements.items() if value]:
        parts.append(f"What the author stated: the {', the '.join(names)}.")
    if is_earlier_release(saved) and saved.findings:
        parts.append(f"The wording of the findings, which Evenhand {saved.version} wrote.")
    if not has_comparable_notes(saved, current):
        parts += [
            f"A note that this run does not repeat: {quote_value(note, _MAX_QUOTED_LENGTH)}"
            for note in _list_extra_notes(saved, current)
        ]
    return parts


def _list_extra_notes(record: AuditRecord, other: AuditRecord) -> list[str]:
    """List the notes of `record` that `other` lacks, whatever each input file is called."""
    renamed_notes = {note.replace(other.input.name, record.input.name) for note in other.notes}
    return [note for note in record.notes if note not in {*other.notes, *renamed_notes}]
