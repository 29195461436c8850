"""Quantiles of a numeric column, and pooling of a categorical column's rare levels."""

import numpy as np

from evenhand.stats.arrays import FloatArray, IntArray

QUANTILE_SAMPLE_SIZE = 5_000


def compute_sample_quantiles(values: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Compute the distinct quantiles of the leading `values`, ignoring NaN."""
    sample = np.sort(values[:QUANTILE_SAMPLE_SIZE])
    sample = sample[~np.isnan(sample)]
    if not len(sample):
        return sample
    return np.unique(sample[(probabilities * (len(sample) - 1)).astype(np.intp)])


def find_frequent_levels(
    codes: FloatArray, max_level_count: int, min_level_size: int = 1
) -> IntArray:
    """Return the most frequent of `codes`, in descending order of size. NaN is missing."""
    sizes = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    order = np.argsort(-sizes, kind="stable")[:max_level_count]
    return order[sizes[order] >= min_level_size]


def pool_rare_levels(
    codes: FloatArray, level_count: int, max_code: int, min_level_size: int = 1
) -> IntArray:
    """Renumber `codes` from 1 to at most `max_code`. Rare levels share the last, and NaN is 0."""
    frequent_levels = find_frequent_levels(codes, max_code - 1, min_level_size)
    new_codes: IntArray = np.append(np.full(level_count, len(frequent_levels) + 1), 0)
    new_codes[frequent_levels] = np.arange(len(frequent_levels)) + 1
    return new_codes[np.nan_to_num(codes, nan=-1).astype(np.intp)]
