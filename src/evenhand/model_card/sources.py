"""Open the records of a card, and assign each to a system."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from evenhand.config.tables import ReportDetails
from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.preprocessing.labels import get_label_key
from evenhand.records import load
from evenhand.reporting.result import Result

type RecordsLike = PathLike | Result[Any] | Iterable[PathLike | Result[Any]]


class NamedResult(NamedTuple):
    name: str
    result: Result[Any]

    @property
    def settings(self) -> Any:
        """The record's settings, or None if its kind has none."""
        return getattr(self.result.record, "settings", None)

    @property
    def report(self) -> ReportDetails:
        return getattr(self.settings, "report", ReportDetails())

    @property
    def system_key(self) -> str:
        """The system that the record names, in comparable form, or "" if it names none."""
        return get_label_key(self.report.system or "")


def open_records(records: RecordsLike) -> list[NamedResult]:
    """Open each of `records` once, under a distinct name."""
    is_collection = isinstance(records, Iterable) and not isinstance(records, str | bytes)
    items: list[Any] = list(records) if is_collection else [records]  # type: ignore[arg-type]
    if not items:
        raise InputError(t"{Parameter('records')} is empty; expected at least one saved record.")
    sources: list[NamedResult] = []
    for number, item in enumerate(items, 1):
        result = item if isinstance(item, Result) else load(item)
        name = Path(item).name if isinstance(item, str | os.PathLike) else f"result {number}"
        if result.record.kind == "model_card":
            raise InputError(
                f"{quote_value(name)} is a model card, not evidence.",
                hint="Give the records that it was built from.",
                field="records",
            )
        if result.record.kind == "pay_statement":
            raise InputError(
                f"{quote_value(name)} is a pay statement, which holds no verdict.",
                hint=t"Save the pay audit without {Parameter('statement')}.",
                field="records",
            )
        if any(source.name == name for source in sources):
            name = f"{name} ({number})"
        if all(source.result.record != result.record for source in sources):
            sources.append(NamedResult(name, result))
    return sources


def group_by_system(
    sources: list[NamedResult], given_name: str | None
) -> dict[str, list[NamedResult]]:
    """Group `sources` by the key of their system.

    A record that names none goes to the one system with the same input file, or else to
    `given_name`, or else to the only system.
    """
    given_key = get_label_key(given_name or "")
    names = {source.system_key: source.report.system for source in sources if source.system_key}
    default_key = given_key or (None if len(names) > 1 else next(iter(names), ""))
    sources_by_key: dict[str, list[NamedResult]] = {}
    for source in sources:
        key = source.system_key or _find_system_by_input(source, sources) or default_key
        if key is None:
            raise InputError(
                f"{quote_value(source.name)} names no system, and the other records name several.",
                hint=t"Name its system with {Parameter('report', {'system': 'NAME'})}.",
            )
        sources_by_key.setdefault(key, []).append(source)
    if given_key and given_key not in sources_by_key:
        raise InputError(
            t"{Parameter('report')} names the system {quote_value(given_name)}, but the records "
            t"are of {format_values(list(names.values()))}."
        )
    return sources_by_key


def _find_system_by_input(source: NamedResult, sources: list[NamedResult]) -> str | None:
    record = source.result.record
    sha256 = getattr(record, "saved_input", record.input).sha256
    keys = {
        other.system_key
        for other in sources
        if other.system_key and sha256 and other.result.record.input.sha256 == sha256
    }
    return keys.pop() if len(keys) == 1 else None
