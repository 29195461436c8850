"""Features as one float matrix, in which a category is its index in a stored list."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from narwhals.dependencies import is_pandas_series

from evenhand.exceptions import MIN_SHARED_COUNT, InputError, format_values, quote_value
from evenhand.preprocessing.arrays import build_array_labels, factorize_column
from evenhand.preprocessing.features import Feature
from evenhand.preprocessing.labels import find_label_indices, is_null_label, normalize_label
from evenhand.stats.arrays import FloatArray, IntArray

_MAX_CATEGORY_COUNT = 1_000
_MIN_LEARNABLE_NULL_COUNT = 20


class Encoding(Struct, frozen=True):
    """How a model reads one feature. It is saved with the model."""

    name: str
    categories: list[str] | None = None  # None for a number. Any other label counts as null.
    # Replaces a null number if training had too few to learn from. LightGBM would read zero.
    fill: float | None = None


def fit_encodings(columns: Mapping[str, Any]) -> list[Encoding]:
    """Fit an encoding to each pandas, polars or NumPy column."""
    encodings = []
    for name, column in columns.items():
        numbers = _convert_to_floats(name, column)
        # A file spells booleans as words, so they are categories here too.
        if numbers is None or _has_booleans(column):
            counts = build_array_labels(name, column).get_counts()
            encodings.append(_fit_categorical_encoding(name, counts))
        else:
            encodings.append(_fit_numeric_encoding(name, numbers))
    return encodings


def encode_columns(encodings: Sequence[Encoding], columns: Mapping[str, Any]) -> FloatArray:
    """Encode pandas, polars or NumPy `columns` as a matrix with one column per encoding."""
    if absent_names := [encoding.name for encoding in encodings if encoding.name not in columns]:
        raise InputError(
            f"The model needs {format_values(absent_names)}, but X has "
            f"{format_values(columns.keys())}."
        )
    matrix = np.empty((len(columns[encodings[0].name]), len(encodings)), order="F")
    for index, encoding in enumerate(encodings):
        matrix[:, index] = _fill_nulls(encoding, _encode_column(encoding, columns[encoding.name]))
    return matrix


def encode_features(features: Sequence[Feature]) -> tuple[list[Encoding], FloatArray]:
    """Fit an encoding to each loaded feature, and return the encodings and the matrix."""
    encodings = []
    matrix = np.empty((len(features[0].values), len(features)), order="F")
    for index, feature in enumerate(features):
        if feature.levels is None:
            encoding = _fit_numeric_encoding(feature.name, feature.values)
            matrix[:, index] = _fill_nulls(encoding, feature.values)
        else:
            labels = ["", *feature.levels]
            codes = np.nan_to_num(feature.values, nan=-1).astype(np.intp) + 1
            level_counts = np.bincount(codes).tolist()
            counts = {labels[code]: count for code, count in enumerate(level_counts) if count}
            encoding = _fit_categorical_encoding(feature.name, counts)
            matrix[:, index] = _encode_labels(encoding, labels, codes)
        encodings.append(encoding)
    return encodings, matrix


def decode_matrix(encodings: Sequence[Encoding], matrix: FloatArray) -> pl.DataFrame:
    """Convert `matrix` to numbers and text, for an estimator that does its own encoding."""
    columns = {}
    for encoding, values in zip(encodings, matrix.T, strict=True):
        column = pl.Series(values, nan_to_null=True)
        if encoding.categories is not None:
            column = pl.Series(encoding.categories, dtype=pl.String).gather(column.cast(pl.Int32))
        columns[encoding.name] = column
    return pl.DataFrame(columns)


def _fit_categorical_encoding(name: str, counts: Mapping[str, int]) -> Encoding:
    labels = sorted(counts, key=lambda label: -counts[label])[:_MAX_CATEGORY_COUNT]
    # The list is saved with the model, and a rarer label may be one person's name or comment.
    shared_labels = [label for label in labels if counts[label] >= MIN_SHARED_COUNT]
    return Encoding(name, [label for label in shared_labels if not is_null_label(label)])


def _fit_numeric_encoding(name: str, values: FloatArray) -> Encoding:
    finite_values = values[np.isfinite(values)]
    if len(finite_values) and len(values) - len(finite_values) < _MIN_LEARNABLE_NULL_COUNT:
        return Encoding(name, fill=float(np.median(finite_values)))
    return Encoding(name)


def _fill_nulls(encoding: Encoding, values: FloatArray) -> FloatArray:
    return np.where(np.isfinite(values), values, np.nan if encoding.fill is None else encoding.fill)


def _encode_column(encoding: Encoding, column: Any) -> FloatArray:
    is_numeric = encoding.categories is None
    if is_numeric and (numbers := _convert_to_floats(encoding.name, column)) is not None:
        return numbers
    # Not through `Labels`, whose synonyms depend on the other rows in the batch.
    distinct, codes = factorize_column(column)
    if is_numeric and not all(is_null_label(normalize_label(value)) for value in distinct):
        raise InputError(
            f"Feature {quote_value(encoding.name)} held numbers in training, but now has text: "
            f"{format_values(build_array_labels(encoding.name, column).get_counts(), 5)}."
        )
    return _encode_labels(encoding, distinct, codes)


def _encode_labels(encoding: Encoding, labels: Sequence[object], codes: IntArray) -> FloatArray:
    indices = find_label_indices(labels, encoding.categories or ())
    values: FloatArray = np.where(indices < 0, np.nan, indices)
    return values[codes]


def _convert_to_floats(name: str, column: Any) -> FloatArray | None:
    """Convert `column` to floats, or return None if it holds categories."""
    if isinstance(column, pl.Series):
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Float64).to_numpy()
        is_temporal = column.dtype.is_temporal()
    else:
        if is_pandas_series(column) and column.dtype.kind in "biuf":
            return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufO":
            values = column.to_numpy(na_value=np.nan) if is_pandas_series(column) else column
            if values.dtype.kind != "O" or not any(isinstance(value, str) for value in values):
                return np.asarray(values, dtype=float)
        is_temporal = column.dtype.kind in "mM"
    if is_temporal:
        raise InputError(
            f"Feature {quote_value(name)} holds dates or times, and new rows will have later ones.",
            hint="Leave it out, or convert it to a number such as years of service.",
            field="features",
        )
    return None


def _has_booleans(column: Any) -> bool:
    if isinstance(column, pl.Series):
        return column.dtype == pl.Boolean
    if column.dtype.kind == "O":
        return any(isinstance(value, bool) for value in column)
    return bool(column.dtype.kind == "b")
