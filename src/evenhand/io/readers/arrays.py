"""Converts lists and NumPy, pandas and Arrow arrays to polars Series."""

import sys
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.exceptions import InputError, quote_value

_SAMPLE_ROW_COUNT = 2_000


def convert_arrays(arrays: Mapping[str, Any]) -> dict[str, pl.Series]:
    """Convert each of `arrays`, which must have equal lengths and equal pandas indexes."""
    columns = {name: _convert_array(name, array) for name, array in arrays.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = (f"{quote_value(name)} has {len(column):,}" for name, column in columns.items())
        raise InputError(f"The arrays differ in length: {', '.join(lengths)}.")
    indexed = [name for name, array in arrays.items() if nw.dependencies.is_pandas_series(array)]
    for name in indexed[1:]:
        if not arrays[name].index.equals(arrays[indexed[0]].index):
            raise InputError(
                f"{quote_value(indexed[0])} and {quote_value(name)} have different pandas indexes, "
                "so their rows may not be the same people.",
                hint="Align them, or use .to_numpy() to match rows by position.",
            )
    return columns


def convert_pandas_series(series: Any) -> pl.Series:
    """Convert `series` without requiring PyArrow."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _convert_numpy_array(series.to_numpy())
    if dtype.name == "category":
        categories = convert_pandas_series(dtype.categories.to_series())
        return _gather_categories(categories, series.cat.codes.to_numpy())
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(series.array.__arrow_array__())
    if getattr(dtype, "tz", None) is not None:  # Keep the local time.
        return _convert_numpy_array(series.dt.tz_localize(None).to_numpy())
    if hasattr(dtype, "numpy_dtype"):  # Nullable numbers and booleans.
        values = pl.Series(series.to_numpy(dtype.numpy_dtype, na_value=0))
        return values.set(pl.Series(series.isna().to_numpy()), None) if series.hasnans else values
    return _convert_numpy_array(series.to_numpy(object, na_value=None))


def _convert_array(name: str, array: Any) -> pl.Series:
    if isinstance(array, pl.Series):
        return array
    if nw.dependencies.is_pandas_series(array):
        return convert_pandas_series(array)
    if type(array).__module__.startswith("pandas") and getattr(array, "ndim", 0) == 1:
        return convert_pandas_series(sys.modules["pandas"].Series(array))
    if hasattr(array, "__arrow_c_array__") or nw.dependencies.is_pyarrow_chunked_array(array):
        return pl.Series(array)
    values = np.asarray(array, dtype=None if hasattr(array, "__array__") else object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(
            f"{quote_value(name)} must be a list or an array with one value per person; "
            f"got shape {values.shape}."
        )
    return _convert_numpy_array(values)


def _convert_numpy_array(values: np.ndarray) -> pl.Series:
    if values.dtype.kind in "biuf":
        native_values = values.astype(values.dtype.newbyteorder("="), copy=False)
        return pl.Series(native_values, nan_to_null=True)
    if values.dtype.kind == "M":
        return pl.Series(values.astype("datetime64[us]"))
    values = values.astype(str if values.dtype.kind == "S" else object, copy=False)
    pandas = sys.modules.get("pandas")
    if pandas is not None and len(values) > _SAMPLE_ROW_COUNT and values.dtype.kind == "O":
        # A column of labels usually points to a few shared objects, and addresses hash fastest.
        addresses = np.frombuffer(values.tobytes(), np.intp)
        if len(np.unique(addresses[:_SAMPLE_ROW_COUNT])) < _SAMPLE_ROW_COUNT // 2:
            codes, distinct_addresses = pandas.factorize(addresses, size_hint=_SAMPLE_ROW_COUNT)
            example_indices = np.empty(len(distinct_addresses), np.intp)
            example_indices[codes] = np.arange(len(codes))
            return _gather_categories(_convert_objects(values[example_indices]), codes)
    return _convert_objects(values)


def _convert_objects(values: np.ndarray) -> pl.Series:
    """Convert Python objects to their common numeric or boolean type, or else to text."""
    if len(values) and isinstance(values[0], str):
        try:
            return pl.Series(values, dtype=pl.String)
        except TypeError, pl.exceptions.PolarsError:
            pass
    items = [_convert_scalar(value) for value in values.tolist()]
    types = set(map(type, items)) - {type(None)}
    is_int64 = types == {int} and all(abs(item or 0) < 2**63 for item in items)
    if is_int64 or types in ({bool}, {float}, {int, float}):
        return pl.Series(items, strict=False)
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)


def _convert_scalar(value: Any) -> Any:
    """Convert a NumPy scalar to a Python one, and NaN, NA and NaT to None."""
    if isinstance(value, np.floating):
        value = float(str(value))  # Through its digits, so that a float32 0.7 stays 0.7.
    elif isinstance(value, np.generic):
        value = value.item()
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _gather_categories(categories: pl.Series, codes: np.ndarray) -> pl.Series:
    """Look up each of `codes` in `categories`, with null for -1. Text becomes an Enum."""
    if categories.dtype == pl.String:
        categories = categories.cast(pl.Enum(categories.drop_nulls().unique(maintain_order=True)))
    return categories.extend_constant(None, 1).gather(codes)
