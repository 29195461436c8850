"""Each row's group at prediction time, among the groups seen in training."""

from typing import Any

import numpy as np

from evenhand.config.groups import LabelSettings
from evenhand.exceptions import InputError, format_values, quote_value, suggest_match
from evenhand.mitigate.targets import CrossedGroups
from evenhand.preprocessing.arrays import build_array_labels, get_frame_columns, get_row_count
from evenhand.preprocessing.attributes import Attribute, find_unknown_codes
from evenhand.preprocessing.labels import find_label_indices
from evenhand.reporting.phrases import format_intersection
from evenhand.stats.arrays import IntArray


def resolve_sensitive_features(X: Any, sensitive_features: Any) -> Any:
    """Return the columns of `X` that `sensitive_features` names, or else the argument unchanged."""
    names = [sensitive_features] if isinstance(sensitive_features, str) else sensitive_features
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        return sensitive_features
    columns = get_frame_columns(X) or {}
    absent_names = [name for name in names if name not in columns]
    if not absent_names:
        return {name: columns[name] for name in names}
    if names is sensitive_features and len(names) == get_row_count(X):
        return sensitive_features
    raise InputError(
        f"X has no column {quote_value(absent_names[0])}.",
        hint=suggest_match(absent_names[0], map(str, columns)).strip(),
        field="sensitive_features",
    )


def find_group_indices(columns: dict[str, Any], known_groups: list[tuple[str, ...]]) -> IntArray:
    """Find each row's index in `known_groups`, or -1 if undisclosed. A new group is an error."""
    attribute_count = len(known_groups[0])
    if len(columns) != attribute_count:
        raise InputError(
            f"sensitive_features must have {attribute_count} attributes, as in training; "
            f"got {len(columns)}."
        )
    attributes = [
        _recode_attribute(name, column, sorted({group[index] for group in known_groups}))
        for index, (name, column) in enumerate(columns.items())
    ]
    groups = CrossedGroups.from_attributes(attributes)
    if unseen := [format_intersection(name) for name in groups.names if name not in known_groups]:
        raise InputError(
            f"There is no cutoff for {format_values(unseen)}, which had no rows in training."
        )
    return np.asarray(np.array([*map(known_groups.index, groups.names), -1])[groups.codes])


def _recode_attribute(name: str, column: Any, known_labels: list[str]) -> Attribute:
    labels = build_array_labels(name, column)
    indices = find_label_indices(labels.names, known_labels)
    unknown_codes = find_unknown_codes(labels, LabelSettings())
    if unseen_codes := [
        code for code in np.flatnonzero(indices < 0).tolist() if code not in unknown_codes
    ]:
        raise InputError(
            f"There is no cutoff for {format_values(labels.get_counts(unseen_codes))} in "
            f"{quote_value(name)}. Training saw only {format_values(known_labels)}."
        )
    return Attribute(name, known_labels, indices[labels.codes])
