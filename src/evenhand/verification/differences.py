"""The differences between two audit records, each described in words."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from evenhand.reporting.phrases import MEASURE_NAMES, format_intersection
from evenhand.verification.schema import Difference

# Engines add up in different orders.
RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-9

_LEADING_KEYS = ["verdict", "people", "favorable", "rows", "tables", "findings"]
_METADATA_KEYS = {"format_version", "version", "input", "settings", "notes", "withheld"}
_TEXT_KEYS = {"text", "reason"}
_VERDICT_KEYS = {
    *("verdict", "severity", "findings", "undecided"),
    *("decided_share", "people_needed", "failing_stratum"),
}
_DISPLAY_NAMES = {"n": "people", "favorable": "number favoured", "p_value": "p-value"}
_MAX_LISTED_ITEMS = 6


def find_differences(
    saved: dict[str, Any], current: dict[str, Any], *, compare_text: bool, compare_verdicts: bool
) -> list[Difference]:
    """Compare two records as dictionaries. Verdicts come first, then counts, then other figures.

    Without `compare_verdicts`, only the counts and figures that `saved` holds are compared.
    """
    keys = [key for key in [*_LEADING_KEYS, *saved] if key not in _METADATA_KEYS]
    skipped_keys = set() if compare_text else _TEXT_KEYS
    differences = _compare_values(
        [],
        {key: saved[key] for key in keys},
        {key: current[key] for key in keys},
        skipped_keys if compare_verdicts else skipped_keys | _VERDICT_KEYS,
    )
    if not compare_verdicts:
        differences = (entry for entry in differences if not _is_addition(entry))
    return sorted(differences, key=_get_sort_rank)


def format_value(value: Any) -> str:
    """Format a value of a record for a reader."""
    if isinstance(value, list):
        items = ", ".join(map(format_value, value[:_MAX_LISTED_ITEMS]))
        return f"[{items}{', …' if value[_MAX_LISTED_ITEMS:] else ''}]"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.7g}"
    if value is None:
        return "absent"
    return "present" if isinstance(value, dict) else f"“{value}”"


def _compare_values(
    path: list[str], saved: Any, current: Any, skipped_keys: set[str]
) -> Iterator[Difference]:
    if _are_object_lists(saved, current):
        saved = _index_by_name(saved)
        current = _index_by_name(current)
        path = path[:-1] if path[-1] in ("tables", "groups") else path
    if isinstance(saved, dict) and isinstance(current, dict):
        for key in saved | current:
            if key not in skipped_keys:
                name = _DISPLAY_NAMES.get(key, key.replace("_", " ") if key.islower() else key)
                yield from _compare_values(
                    [*path, name], saved.get(key), current.get(key), skipped_keys
                )
    elif not _are_equal(saved, current):
        location = ", ".join(path)
        text = f"{location[:1].upper()}{location[1:]}: {_describe_change(saved, current)}."
        yield Difference(location, saved, current, text)


def _is_addition(difference: Difference) -> bool:
    """Return whether a later release added the value: a new field, or a group with no decisions."""
    is_group = isinstance(difference.now, dict) and "group" in difference.now
    return difference.saved is None and not (is_group and difference.now.get("n"))


def _describe_change(saved: Any, current: Any) -> str:
    if not (isinstance(saved, dict) or isinstance(current, dict)):
        return f"was {format_value(saved)}, and is now {format_value(current)}"
    return "in the record, but not now" if current is None else "there now, but not in the record"


def _get_sort_rank(difference: Difference) -> int:
    field = difference.where.rpartition(", ")[2]
    values = (difference.saved, difference.now)
    if field in ("verdict", "severity") or any(isinstance(value, dict) for value in values):
        return 0
    if field in _TEXT_KEYS:
        return 3
    is_count = field != "people needed" and all(type(value) is int for value in values)
    return 1 if is_count else 2


def _are_object_lists(saved: Any, current: Any) -> bool:
    are_lists = isinstance(saved, list) and isinstance(current, list)
    return are_lists and any(isinstance(item, dict) for item in saved[:1] + current[:1])


def _index_by_name(items: list[dict[str, Any]]) -> dict[str, Any]:
    """Key items by name, so that one new group does not make every later one differ."""
    items_by_name = {}
    name_counts = Counter[str]()
    for item in items:
        words = [item.get("attribute") or format_intersection(item.get("group", []))]
        words += [f"by {format_intersection(item['attributes'])}"] if "attributes" in item else []
        words += [f"on {MEASURE_NAMES[item['measure']]}"] if "measure" in item else []
        words += [item.get(key) or "" for key in ("step", "segment", "name", "column", "label")]
        name = " ".join(filter(None, words)) or "point"
        name_counts[name] += 1
        items_by_name[name if name_counts[name] == 1 else f"{name} {name_counts[name]}"] = item
    return items_by_name


def _are_equal(saved: Any, current: Any) -> bool:
    if isinstance(saved, list) and isinstance(current, list):
        return len(saved) == len(current) and all(map(_are_equal, saved, current, strict=True))
    if isinstance(saved, float) and isinstance(current, float):
        return math.isclose(saved, current, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(saved == current)
