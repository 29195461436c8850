"""Opening the JSON of any command, which then renders without the data."""

import dataclasses
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from msgspec.structs import replace

from evenhand.auditing.pipeline import finalize_record
from evenhand.auditing.result import AuditResult
from evenhand.auditing.schema import AuditRecord
from evenhand.config.groups import SuppressionSettings
from evenhand.config.loading import build_settings
from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, Parameter, quote_path, quote_value
from evenhand.results.schema import FORMAT_VERSION, VERSION
from evenhand.results.verdict import compute_verdict
lazy from evenhand.counterfactual.result import CounterfactualResult
lazy from evenhand.counterfactual.schema import CounterfactualRecord
lazy from evenhand.diagnosis.result import DiagnosisResult
lazy from evenhand.diagnosis.schema import DiagnosisRecord
lazy from evenhand.local_law_144.result import LocalLaw144Result
lazy from evenhand.local_law_144.schema import LocalLaw144Record
lazy from evenhand.mitigate.predictions import PredictionRecord, PredictionResult
lazy from evenhand.mitigate.search.result import SearchResult
lazy from evenhand.mitigate.search.schema import SearchRecord
lazy from evenhand.model_card.result import ModelCardResult
lazy from evenhand.model_card.schema import ModelCardRecord
lazy from evenhand.monitoring.result import MonitorResult
lazy from evenhand.monitoring.schema import MonitorRecord
lazy from evenhand.pay.result import PayResult
lazy from evenhand.pay.schema import PayRecord, StatementRecord
lazy from evenhand.pay.statement_result import PayStatementResult
lazy from evenhand.verification.result import VerifyResult
lazy from evenhand.verification.schema import VerificationRecord

MAX_RECORD_BYTES = 500_000_000

_COUNT_KEYS = {
    *("n", "count", "people", "favorable", "unknown", "undecided", "read", "used"),
    *("tp", "fp", "tn", "fn"),
}
_USER_DATA_KEYS = {"settings", "decisions", "differences"}  # Their numbers are not counts.

type AnyResult = (
    AuditResult
    | CounterfactualResult
    | DiagnosisResult
    | ModelCardResult
    | MonitorResult
    | SearchResult
    | PayResult
    | PayStatementResult
    | PredictionResult
    | VerifyResult
)

# The union of records, tagged by `kind`. Each entry imports its feature only when it is called.
_TYPES_BY_KIND: dict[str, Callable[[], tuple[type[Any], type[Any]]]] = {
    "audit": lambda: (AuditRecord, AuditResult),
    "ll144": lambda: (LocalLaw144Record, LocalLaw144Result),
    "diagnosis": lambda: (DiagnosisRecord, DiagnosisResult),
    "monitor": lambda: (MonitorRecord, MonitorResult),
    "mitigate": lambda: (SearchRecord, SearchResult),
    "model_card": lambda: (ModelCardRecord, ModelCardResult),
    "pay": lambda: (PayRecord, PayResult),
    "pay_statement": lambda: (StatementRecord, PayStatementResult),
    "predict": lambda: (PredictionRecord, PredictionResult),
    "counterfactual": lambda: (CounterfactualRecord, CounterfactualResult),
    "verify": lambda: (VerificationRecord, VerifyResult),
}


def load(path: PathLike, *, min_cell: int | None = None) -> AnyResult:
    """Open the JSON that any command or result saved.

    Args:
        path: The JSON file.
        min_cell: Hide every count under this. Only for the records of `audit` and `ll144`.

    Returns:
        The result, of the class that saved it. It prints, plots, saves and checks without the data.

    Raises:
        InputError: The file is not a record, is damaged, or is from a newer release.

    Example:
        >>> import evenhand
        >>> hiring = evenhand.datasets.hiring()
        >>> result = evenhand.audit(hiring, "sex", decision="model_decision", favorable="Advance")
        >>> evenhand.load(result.save("audit.json")).record == result.record
        True
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a saved record; got a {type(path).__name__}.")
    name = quote_path(path)
    result = _decode_result(_read_json(Path(path), name), Path(path), name)
    try:  # Each part has the right type by now, but the parts may be inconsistent.
        result.build_document()
    except (LookupError, ValueError, TypeError, ArithmeticError, StopIteration) as error:
        raise _build_damaged_error(name, "its parts do not fit together") from error
    if min_cell := build_settings(SuppressionSettings, {"min_cell": min_cell}).min_cell:
        _apply_min_cell(result, min_cell, name)
    return result


def load_audit(path: PathLike) -> AuditResult:
    """Open a record that must be of `audit` or `ll144`."""
    result = load(path)
    if not isinstance(result, AuditResult):
        raise InputError(
            f"{quote_path(path)} is a record of the kind {quote_value(result.record.kind)}; "
            "expected 'audit' or 'll144'.",
            field="record",
        )
    return result


def _apply_min_cell(result: AnyResult, min_cell: int, name: str) -> None:
    if not isinstance(result, AuditResult):
        raise InputError(
            t"{Parameter('min_cell')} applies to the records of audit and ll144; {name} is of the "
            t"kind {quote_value(result.record.kind)}."
        )
    settings = result.record.settings
    if settings.min_cell == min_cell:
        return
    if settings.min_cell:
        raise InputError(
            f"{name} already hides counts under {settings.min_cell}.",
            hint="Start from a record that hides nothing, or from the data.",
            field="min_cell",
        )
    settings = dataclasses.replace(settings, min_cell=min_cell)
    result.record = finalize_record(replace(result.record, settings=settings))


def _read_json(path: Path, name: str) -> Any:
    def reject_constant(constant: str) -> NoReturn:
        raise _build_damaged_error(name, f"it holds {constant}, which is not a number")

    try:
        is_too_large = path.stat().st_size > MAX_RECORD_BYTES
        content = b"" if is_too_large else path.read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {reason}.", field="record") from None
    if is_too_large:
        cause = f"{name} is larger than a record can be, {MAX_RECORD_BYTES:,} bytes."
        raise InputError(cause, field="record")
    try:
        return json.loads(content, parse_constant=reject_constant)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        if b'"format_version"' in content[:100]:
            raise _build_damaged_error(name, f"it is not whole JSON ({error})") from None
        return None


def _decode_result(stored: Any, path: Path, name: str) -> AnyResult:
    if not isinstance(stored, dict) or not {"format_version", "kind"} <= stored.keys():
        raise InputError(
            f"{name} is not an Evenhand record.",
            hint="Save a result under a name that ends in .json.",
            field="record",
        )
    format_version = stored["format_version"]
    kind = str(stored["kind"])
    is_later_release = _parse_version(stored.get("version")) > _parse_version(VERSION)
    if isinstance(format_version, int) and format_version > FORMAT_VERSION:
        raise _build_newer_error(name)
    if kind not in _TYPES_BY_KIND:
        if is_later_release:
            raise _build_newer_error(name)
        cause = f"{name} is of the kind {quote_value(kind)}, which is not a command's result."
        raise InputError(cause, field="record")
    if format_version != FORMAT_VERSION:
        raise _build_damaged_error(name, f"there is no format {format_version}")
    record_type, result_type = _TYPES_BY_KIND[kind]()
    try:
        record = msgspec.json.decode(msgspec.json.encode(stored), type=record_type)
    except (msgspec.ValidationError, UnicodeError) as error:
        if is_later_release:
            raise _build_newer_error(name) from None
        raise _build_damaged_error(name, str(error)) from None
    if is_later_release and _has_dropped_keys(stored, json.loads(msgspec.json.encode(record))):
        raise _build_newer_error(name)
    if key := _find_invalid_count(stored):
        raise _build_damaged_error(name, f"its {quote_value(key)} is not a possible count")
    if hasattr(record, "undecided"):
        expected_verdict = compute_verdict(record.findings, is_undecided=bool(record.undecided))
        if record.verdict != expected_verdict:
            raise _build_damaged_error(name, "its verdict does not follow from its findings")
    result: AnyResult = result_type(record, [path])
    return result


def _find_invalid_count(stored: Any) -> str | None:
    """Return the key of a count that is negative, or that exceeds the `n` that it is part of."""
    pending = [stored]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += [item for item in value if isinstance(item, dict | list)]
            continue
        counts = {key: item for key, item in value.items() if type(item) is int}
        for key in counts.keys() & _COUNT_KEYS:
            is_part = key in ("favorable", "count") and "n" in counts
            if counts[key] < 0 or (is_part and counts[key] > counts["n"] >= 0):
                return str(key)
        pending += [
            item
            for key, item in value.items()
            if isinstance(item, dict | list) and key not in _USER_DATA_KEYS
        ]
    return None


def _parse_version(version: object) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", str(version))[:3]]


def _has_dropped_keys(stored: Any, decoded: Any) -> bool:
    """Return whether decoding dropped any key of `stored` that has a value."""
    if isinstance(stored, dict):
        return any(
            _has_dropped_keys(value, decoded[key]) if key in decoded else value is not None
            for key, value in stored.items()
        )
    return isinstance(stored, list) and any(map(_has_dropped_keys, stored, decoded, strict=True))


def _build_newer_error(name: str) -> InputError:
    return InputError(
        f"{name} was saved by a newer Evenhand, in a form that {VERSION} cannot read whole.",
        hint="Upgrade Evenhand to open it.",
        field="record",
    )


def _build_damaged_error(name: str, reason: str) -> InputError:
    return InputError(f"The record {name} is damaged: {reason}.", field="record")
