"""Ratios of two groups' rates, with their intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenhand.comparison.contrasts import PairCounts, PooledContrast, StratifiedContrast
from evenhand.comparison.group_index import GroupIndex
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.intervals import compute_ratio_interval


class RatioEstimates(NamedTuple):
    value: FloatArray
    low: FloatArray
    high: FloatArray


def estimate_count_ratios(counts: PairCounts, z_critical: FloatArray | float) -> RatioEstimates:
    """Estimate each pair's ratio of rates, which is NaN if the comparator's rate is 0."""
    k1, n1, k0, n0 = counts
    ratio = divide_or_nan(k1 * n0, k0 * n1)
    return RatioEstimates(ratio, *compute_ratio_interval(*counts, z_critical))


@dataclass(frozen=True)
class RatioEstimator:
    """Estimates the ratios of `contrast`, with intervals at each group's `z_critical`."""

    groups: GroupIndex
    contrast: PooledContrast
    z_critical: FloatArray

    @cached_property
    def isolated_mask(self) -> BoolArray:
        """The groups whose table has fewer than two non-empty groups."""
        return self.groups.get_table_totals(self.contrast.rates.size > 0) < 2

    def estimate_ratios(self, group_index: IntArray, comparator_index: IntArray) -> RatioEstimates:
        """Estimate each pair's ratio, which is NaN where the pair cannot be compared."""
        k1, n1, k0, n0 = self.contrast.get_counts(group_index, comparator_index)
        self_mask = group_index == comparator_index
        ratio = np.where(self.isolated_mask[group_index], np.nan, divide_or_nan(k1 * n0, k0 * n1))
        if isinstance(self.contrast, StratifiedContrast):
            stratum_counts = self.contrast.count_informative_strata(group_index, comparator_index)
            informative_mask = stratum_counts > 0
            # The reference has its ratio of 1 if any other group can be compared with it.
            tables = self.groups.table_indices[group_index]
            compared_mask = np.isin(tables, tables[informative_mask & ~self_mask])
            ratio[~np.where(self_mask, compared_mask, informative_mask)] = np.nan
        bounds = compute_ratio_interval(k1, n1, k0, n0, self.z_critical[group_index])
        low, high = np.where(np.isnan(ratio), np.nan, np.where(self_mask, 1, bounds))
        return RatioEstimates(ratio, low, high)
