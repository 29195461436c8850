"""An encoded feature as a few ordered bins."""

import numpy as np

from evenhand.preprocessing.encoding import Encoding
from evenhand.stats.arrays import FloatArray, IntArray

MAX_BIN_COUNT = 32


def bin_feature(encoding: Encoding, values: FloatArray) -> IntArray:
    """Return each row's category or quantile bin, in ascending order. Code 0 is a missing value."""
    present_mask = ~np.isnan(values)
    _, ranks, counts = np.unique(values[present_mask], return_inverse=True, return_counts=True)
    if encoding.categories is None and len(counts) > MAX_BIN_COUNT:
        midpoints = np.cumsum(counts) - counts / 2
        ranks = (midpoints * MAX_BIN_COUNT / len(ranks)).astype(np.intp)[ranks]
    codes = np.zeros(len(values), dtype=np.intp)
    codes[present_mask] = ranks + 1
    return codes
