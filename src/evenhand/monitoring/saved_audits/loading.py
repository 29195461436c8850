"""Find and load the saved audits that the `data` argument names."""

import glob
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evenhand.auditing.result import AuditResult
from evenhand.auditing.schema import AuditRecord
from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, quote_path, quote_value
from evenhand.monitoring.result import MonitorResult
from evenhand.reporting.result import Result
lazy from evenhand.records import load

_HEADER_BYTE_COUNT = 200


@dataclass(frozen=True)
class SavedAudit:
    """An audit's record, with the `name` that errors and notes call it by."""

    name: str
    record: AuditRecord
    path: Path | None
    period_label: str | None  # Its key, if `data` is a mapping.


def load_saved_audits(data: object, *, has_time_column: bool) -> list[SavedAudit]:
    """Load the audits in `data`. Returns an empty list if `data` is rows."""
    audits = []
    row_sources: list[object] = []
    monitor_paths = []
    for number, (label, item) in enumerate(_list_items(data), 1):
        if isinstance(item, AuditResult):
            audits.append(SavedAudit(label or f"audit {number}", item.record, None, label))
        elif isinstance(item, Result):
            raise _build_not_an_audit_error(label or f"item {number}")
        elif not isinstance(item, str | os.PathLike):
            row_sources.append(f"item {number}")
        elif paths := _find_record_paths(item, has_time_column=has_time_column):
            for path in paths:
                result = load(path)
                if isinstance(result, AuditResult):
                    audits.append(SavedAudit(path.name, result.record, path, label))
                elif isinstance(result, MonitorResult):  # Often saved beside its own input.
                    monitor_paths.append(path)
                else:
                    raise _build_not_an_audit_error(path)
        else:
            row_sources.append(item)
    if monitor_paths and not audits:
        raise _build_not_an_audit_error(monitor_paths[0])
    if audits and row_sources:
        raise InputError(
            f"{quote_value(row_sources[0], 200)} is not a saved audit, but the other inputs are.",
            hint="Give either dated rows or saved audits.",
            field="data",
        )
    return audits


def _list_items(data: object) -> list[tuple[str | None, object]]:
    """Return (period label or None, item) for each item of `data`."""
    if isinstance(data, Mapping):
        return [(str(label), item) for label, item in data.items()]
    return [(None, item) for item in (data if isinstance(data, list | tuple) else [data])]


def _build_not_an_audit_error(name: object) -> InputError:
    return InputError(
        f"{quote_value(name, 200)} is the result of another command, not of an audit.",
        hint="Give only results of audit or ll144, or dated rows.",
        field="record",
    )


def _find_record_paths(pattern: PathLike, *, has_time_column: bool) -> list[Path]:
    """Return all matching paths if any is a record, so that a damaged one is never skipped."""
    path = Path(pattern).expanduser()
    if path.is_dir():
        paths = sorted(path.glob("[!.]*.json"))
        if has_time_column and len(paths) < len(list(path.glob("[!.]*"))):
            return []  # A directory of rows, which may also hold a record.
    elif path.exists():
        paths = [path]
    else:
        paths = sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    return paths if any(map(_is_record_file, paths)) else []


def _is_record_file(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            header = stream.read(_HEADER_BYTE_COUNT).replace(b"\0", b"")  # It may be UTF-16.
    except OSError as error:
        raise InputError(f"Cannot read {quote_path(path)}: {error.strerror}.") from None
    return b"{" in header[:8] and b'"format_version"' in header
