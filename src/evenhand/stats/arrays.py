"""Array types, and the two array operations that every statistic uses."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]


def divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> FloatArray:
    """Divide elementwise. Where `denominator` is 0 the result is NaN, never zero or infinite."""
    denominator = np.asarray(denominator, dtype=float)
    divisor = np.where(denominator == 0, np.nan, denominator)
    quotient: FloatArray = np.asarray(numerator, dtype=float) / divisor
    return quotient


def sum_by_key(keys: IntArray, values: NDArray[Any] | None, key_count: int = 0) -> FloatArray:
    """Sum `values` for each key, or count the keys if `values` is None.

    The result has at least `key_count` entries.
    """
    return np.bincount(keys, values, key_count).astype(float, copy=False)
