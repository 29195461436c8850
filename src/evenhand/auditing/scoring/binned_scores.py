"""Scores in fine bins, indexed by the groups of each single attribute."""

import numpy as np

from evenhand.aggregation.scores import ScoreDistribution
from evenhand.comparison.group_index import GroupIndex
from evenhand.config.features import AuditSettings
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, sum_by_key

COARSE_BIN_COUNT = 10
MAX_UNMERGED_BIN_COUNT = 20


class BinnedScores:
    def __init__(self, distribution: ScoreDistribution, settings: AuditSettings) -> None:
        self.distribution = distribution
        self.settings = settings
        self.cube = distribution.binned_cube
        self.groups = GroupIndex(
            self.cube, [(index,) for index in range(len(self.cube.attributes))]
        )
        self.bin_count = len(distribution.edges)
        self.cell_bins = self.cube.sums["bin"].astype(np.intp)
        minimum = distribution.edges[self.cell_bins.min()]
        self.is_probability = bool(settings.score and minimum >= 0 and distribution.maximum <= 1)
        # False for a risk score beside an approval, which predicts the outcome's absence.
        self.predicts_outcome = settings.higher_is == settings.positive_side

    def get_event_mask(self, outcome: IntArray) -> BoolArray:
        """Return which cells have the value of `outcome` that a higher score predicts."""
        event_mask: BoolArray = outcome == self.predicts_outcome
        return event_mask

    def sum_by_bin(self, values: FloatArray) -> FloatArray:
        return sum_by_key(self.cell_bins, values, self.bin_count)

    def sum_by_group_and_bin(self, values: FloatArray) -> FloatArray:
        return self.groups.sum_by_group_and_key(values, self.cell_bins, self.bin_count)


def merge_bins(bin_sizes: FloatArray) -> IntArray:
    """Map each fine bin to its decile or, if few are non-empty, to a bin of its own."""
    keys = np.maximum(np.cumsum(bin_sizes > 0), 1)
    if keys[-1] > MAX_UNMERGED_BIN_COUNT:
        share_below = (np.cumsum(bin_sizes) - bin_sizes) / bin_sizes.sum()
        keys = np.minimum(np.floor(share_below * COARSE_BIN_COUNT + 1e-9), COARSE_BIN_COUNT - 1)
    coarse_bins: IntArray = np.searchsorted(np.unique(keys), keys)
    return coarse_bins
