"""scikit-learn's `y`, `sensitive_features` and `sample_weight` as training targets."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.mitigate.targets import TrainingTargets, renumber_by_first_row
from evenhand.preprocessing.arrays import (
    factorize_column,
    get_attribute_columns,
    get_feature_columns,
    get_frame_columns,
    load_arrays,
    validate_alignment,
)
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.labels import is_null_label, normalize_label
from evenhand.stats.arrays import IntArray


class TrainingData(NamedTuple):
    classes: np.ndarray  # The two values of y, sorted.
    favorable_index: int  # In `classes`.
    attributes: list[Attribute]
    targets: TrainingTargets


def load_training_data(
    X: Any,
    y: Any,
    sensitive_features: Any,
    sample_weight: Any = None,
    *,
    person_id: Any = None,
    favorable: object = None,
    adverse: object = None,
) -> TrainingData:
    """Validate and load the arguments of `fit`. `X` is only checked for alignment."""
    labels, classes = _read_binary_labels(y)
    favorable_index = _find_favorable_index(classes.tolist(), favorable, adverse)
    dataset = load_arrays(labels == classes[favorable_index], sensitive_features, sample_weight)
    targets = TrainingTargets.from_dataset(dataset)
    first_attribute = next(iter(get_attribute_columns(sensitive_features).values()))
    validate_alignment(X=X, y=y, sensitive_features=first_attribute, sample_weight=sample_weight)
    if person_id is not None:
        targets = replace(targets, person_codes=_read_person_codes(person_id, y))
    return TrainingData(classes, favorable_index, dataset.attributes, targets)


def get_named_columns(X: Any) -> dict[str, Any]:
    """Return the columns of a frame or a dense matrix. Other input, such as texts, has none."""
    is_matrix = isinstance(X, np.ndarray) and X.ndim == 2
    return get_feature_columns(X) if is_matrix or get_frame_columns(X) else {}


def select_rows(X: Any, indices: IntArray) -> Any:
    """Select rows by position, keeping the type of container."""
    return _safe_indexing(indexable(X)[0], indices)


def _read_person_codes(person_id: Any, y: Any) -> IntArray:
    """Return one code for each distinct ID. A row without an ID is a person of its own."""
    if np.ndim(person_id) != 1:
        raise InputError(
            t"{Parameter('person_id')} must have one ID for each row; got {quote_value(person_id)}."
        )
    validate_alignment(y=y, person_id=person_id)
    distinct, codes = factorize_column(person_id)
    null_mask = np.array([is_null_label(normalize_label(value)) for value in distinct])[codes]
    return renumber_by_first_row(np.where(null_mask, len(distinct) + np.arange(len(codes)), codes))


def _read_binary_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return `y` as an array, and its two classes. scikit-learn's checks match these errors."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    try:
        target_type = type_of_target(labels, input_name="y", raise_unknown=True)
        classes = np.unique(labels)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must have one of two labels in every row. {error}") from None
    if target_type != "binary":
        raise InputError(
            "Only binary classification is supported. "
            f"y is {target_type}: {format_values(classes, 5)}."
        )
    if len(classes) < 2:
        raise InputError(f"y must have two classes; got one class, {format_values(classes)}.")
    return labels, classes


def _find_favorable_index(classes: list[object], favorable: object, adverse: object) -> int:
    if favorable is not None and adverse is not None:
        raise InputError(t"Give {Parameter('favorable')} or {Parameter('adverse')}, not both.")
    if favorable is None and adverse is None:
        if classes not in ([0, 1], [-1, 1]):
            raise InputError(
                f"y has the classes {format_values(classes)}, and their direction is not given.",
                hint=t"Set {Parameter('favorable')} to the one that is good for the person, or "
                t"{Parameter('adverse')} to the one that is bad.",
            )
        return 1
    label = favorable if adverse is None else adverse
    if label not in classes:
        raise InputError(
            f"y has no value {quote_value(label)}; its classes are {format_values(classes)}."
        )
    return classes.index(label) if adverse is None else 1 - classes.index(label)
