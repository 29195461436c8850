"""Features discretised into a few bins."""

import numpy as np

from evenhand.preprocessing.features import Feature
from evenhand.stats.arrays import FloatArray, IntArray
from evenhand.stats.binning import QUANTILE_SAMPLE_SIZE, compute_sample_quantiles, pool_rare_levels


def compute_bin_edges(values: FloatArray, bin_count: int) -> FloatArray:
    """Compute the lower edge of every bin but the first. A very frequent value gets its own bin."""
    distinct = np.unique(values[:QUANTILE_SAMPLE_SIZE])
    distinct = distinct[~np.isnan(distinct)]
    if len(distinct) <= bin_count:
        return distinct[1:]
    edges = compute_sample_quantiles(values, np.arange(bin_count) / bin_count)
    return edges[1:] if len(edges) == bin_count else np.union1d(edges[1:], distinct[1:2])


def bin_feature(feature: Feature, bin_count: int, max_level_count: int) -> IntArray:
    """Code a number from 1 to `bin_count`, and a category to `max_level_count`. Missing is 0."""
    if feature.levels is not None:
        return pool_rare_levels(feature.values, len(feature.levels), max_level_count)
    edges = compute_bin_edges(feature.values, bin_count)
    codes = np.searchsorted(edges, feature.values, side="right") + 1
    return np.where(feature.missing_mask, 0, codes)


def cross_bins(first_codes: IntArray, second_codes: IntArray) -> IntArray:
    """Give each pair of codes one cell index. `second_codes` must be under 32."""
    return first_codes * 32 + second_codes
