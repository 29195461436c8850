"""Arrays to a record's plain values, in which undefined is None."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.results.schema import Interval, IntervalEstimate
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan


def to_optional_float(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def to_optional_floats(values: FloatArray) -> list[float | None]:
    return _to_optional_values(values, np.isfinite(values))


def to_optional_counts(values: FloatArray) -> list[int | None]:
    defined_mask = np.isfinite(values)
    return _to_optional_values(np.where(defined_mask, values, 0).astype(np.int64), defined_mask)


def to_optional_bools(values: BoolArray, defined_mask: BoolArray) -> list[bool | None]:
    return _to_optional_values(values, defined_mask)


def _to_optional_values(values: NDArray[Any], defined_mask: BoolArray) -> list[Any]:
    items = values.astype(object)
    items[~defined_mask] = None
    return list(items.tolist())


def _replace_undefined(
    values: Iterable[object], defined_mask: BoolArray, replacement: object = None
) -> list[Any]:
    items = list(values)
    for index in np.flatnonzero(~defined_mask).tolist():
        items[index] = replacement
    return items


def to_counts(values: FloatArray) -> list[int]:
    counts: list[int] = np.round(values).astype(np.int64).tolist()
    return counts


def to_intervals(low: FloatArray, high: FloatArray) -> list[Interval | None]:
    """Pair the bounds. An interval is None if both of its bounds are undefined."""
    bounds = zip(to_optional_floats(low), to_optional_floats(high), strict=True)
    return _replace_undefined(bounds, np.isfinite(low) | np.isfinite(high))


def to_estimates(
    values: FloatArray, low: FloatArray, high: FloatArray, undefined_reason: str
) -> list[IntervalEstimate]:
    """Pair `values` with their intervals. A non-finite value gets `undefined_reason` instead."""
    with np.errstate(invalid="ignore"):
        intervals = _replace_undefined(
            zip(low.tolist(), high.tolist(), strict=True), high - low >= 0
        )
    estimates = map(IntervalEstimate, values.tolist(), intervals, strict=True)
    undefined = IntervalEstimate(None, None, undefined_reason)
    return _replace_undefined(estimates, np.isfinite(values), undefined)


def transpose_columns[T](columns: dict[str, list[T]]) -> list[dict[str, T]]:
    """Turn a list per name into a mapping per row."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def compute_weighted_share(
    weights: FloatArray, numerator_mask: BoolArray, denominator_mask: BoolArray
) -> float | None:
    """Divide the weight in `numerator_mask` by that in `denominator_mask`; None if that is 0."""
    share = divide_or_nan(weights @ numerator_mask, weights @ denominator_mask)
    return to_optional_float(float(share))
