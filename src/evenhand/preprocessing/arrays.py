"""The in-memory inputs of estimators: arrays, series and frames that are matched by position."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
lazy from sklearn.utils.validation import check_array

from evenhand.config.features import AttributeSettings
from evenhand.exceptions import InputError, format_values
from evenhand.preprocessing.attributes import build_attribute
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.features import Feature
from evenhand.preprocessing.labels import Labels, build_labels
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.results.schema import RowCounts
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

UNNAMED_ATTRIBUTE = "sensitive_features"


def load_arrays(
    favorable_mask: BoolArray, sensitive_features: Any, sample_weight: Any = None
) -> RowDataset:
    """Load an estimator's targets, groups and weights, with labels read as an audit reads them.

    No row is dropped, since the rows must stay aligned with the caller's features.
    """
    weights = None if sample_weight is None else _parse_weights(sample_weight)
    columns = get_attribute_columns(sensitive_features)
    validate_alignment(**columns)
    attributes = [
        build_attribute(build_array_labels(name, column), AttributeSettings(), [])
        for name, column in columns.items()
    ]
    first_column = next(iter(columns.values()), None)
    validate_alignment(y=favorable_mask, sensitive_features=first_column, sample_weight=weights)
    row_count = len(favorable_mask)
    indices = np.arange(row_count)
    ones = np.ones(row_count)
    cube = Cube(
        attributes=attributes,
        person_counts=ones,
        weights=ones if weights is None else weights,
        squared_weights=None if weights is None else weights**2,
        favorable=favorable_mask.astype(np.intp),
        raw_indices=indices,
    )
    return RowDataset(
        cell_cube=cube,
        cell_indices=indices,
        source_indices=indices,
        row_counts=RowCounts(row_count, row_count, {}),
        weight_column=None if weights is None else Feature("sample_weight", weights),
    )


def get_frame_columns(data: Any) -> dict[Any, Any] | None:
    """Return a dataframe's columns by name, or None if `data` is not a dataframe."""
    if is_pandas_dataframe(data):
        if not data.columns.is_unique:
            duplicates = data.columns[data.columns.duplicated()]
            raise InputError(f"More than one column is named {format_values(duplicates)}.")
        return {name: data[name] for name in data.columns}
    if isinstance(data, np.ndarray) or is_pandas_series(data):
        return None
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {column.name: column for column in frame.to_polars()}
    return None


def get_feature_columns(X: Any) -> dict[str, Any]:
    """Return the columns of a frame by name, or those of an array as x0, x1 and so on."""
    columns = get_frame_columns(X)
    if columns and all(isinstance(name, str) for name in columns):
        return columns
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # Otherwise one string turns every number into text.
    array = check_array(X, dtype=None, ensure_all_finite=False)
    unnamed_columns = columns.values() if columns else array.T
    return {f"x{index}": column for index, column in enumerate(unnamed_columns)}


def get_attribute_columns(sensitive_features: Any) -> dict[str, Any]:
    """Return the columns of a mapping, frame, series or array of protected attributes by name."""
    if sensitive_features is None:
        raise InputError(
            "Give each person's group with sensitive_features=. Without it nothing is constrained.",
            field="sensitive_features",
        )
    is_mapping = isinstance(sensitive_features, dict)
    columns = sensitive_features if is_mapping else get_frame_columns(sensitive_features)
    if columns is not None:
        return {str(name): column for name, column in columns.items()}
    if is_pandas_series(sensitive_features) or isinstance(sensitive_features, pl.Series):
        return {str(sensitive_features.name or UNNAMED_ATTRIBUTE): sensitive_features}
    array = np.asarray(sensitive_features, dtype=object)
    if array.ndim == 1:
        return {UNNAMED_ATTRIBUTE: array}
    if array.ndim != 2:
        raise InputError(f"sensitive_features must have 1 or 2 dimensions; got {array.ndim}.")
    return {f"{UNNAMED_ATTRIBUTE}[{index}]": column for index, column in enumerate(array.T)}


def factorize_column(values: Any) -> tuple[list[Any], IntArray]:
    """Return the distinct values of a column, and each row's index among them."""
    if is_pandas_series(values):
        codes, uniques = values.factorize()
        null_mask = codes < 0
        distinct = [*uniques.tolist(), *([None] if null_mask.any() else [])]
        return distinct, np.where(null_mask, len(uniques), codes)
    if isinstance(values, pl.Series):
        texts = values.cast(pl.String).fill_null("")
        distinct = texts.unique().to_list()
        return distinct, texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.intp)
    code_by_text: dict[str, int] = {}
    codes = [
        code_by_text.setdefault("" if value is None else str(value), len(code_by_text))
        for value in np.asarray(values).tolist()
    ]
    return list(code_by_text), np.array(codes, dtype=np.intp)


def build_array_labels(name: str, values: Any) -> Labels:
    """Build the labels of a column, with one code per row."""
    distinct, codes = factorize_column(values)
    counts = np.bincount(codes, minlength=len(distinct)).astype(float)
    labels = build_labels(name, distinct, counts)
    return replace(labels, codes=labels.codes[codes])


def get_row_count(values: Any) -> int:
    """Return the length of an array, frame, sparse matrix or other array-like."""
    if hasattr(values, "shape"):
        return int(values.shape[0])
    return len(values if hasattr(values, "__len__") else np.asarray(values))


def validate_alignment(**arrays: Any) -> None:
    """Raise InputError if the `arrays` that are not None differ in length or in pandas index."""
    arrays = {name: values for name, values in arrays.items() if values is not None}
    row_counts = {name: get_row_count(values) for name, values in arrays.items()}
    if len(set(row_counts.values())) > 1:
        sizes = ", ".join(f"{name} has {count:,}" for name, count in row_counts.items())
        raise InputError(f"The inputs need the same number of rows, but {sizes}.")
    pandas_names = [
        name
        for name, values in arrays.items()
        if is_pandas_series(values) or is_pandas_dataframe(values)
    ]
    for name in pandas_names[1:]:
        if not arrays[name].index.equals(arrays[pandas_names[0]].index):
            raise InputError(
                f"The pandas indexes of {pandas_names[0]} and {name} differ, so their rows may "
                "not be the same people.",
                hint="Align them, or reset both indexes.",
            )


def normalize_weights(sample_weight: Any) -> FloatArray | None:
    """Scale the weights so that the positive ones average 1. Returns None if all are equal."""
    if sample_weight is None:
        return None
    weights = _parse_weights(sample_weight)
    return None if np.ptp(weights) == 0 else weights / weights[weights > 0].mean()


def _parse_weights(sample_weight: Any) -> FloatArray:
    weights = np.asarray(sample_weight, dtype=float)
    is_valid = weights.ndim == 1 and np.isfinite(weights).all() and (weights >= 0).all()
    if not (is_valid and weights.any()):
        raise InputError(
            "sample_weight needs one finite number per row, none negative and not all zero.",
            field="sample_weight",
        )
    return weights
