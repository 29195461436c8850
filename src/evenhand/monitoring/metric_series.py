"""One metric over all periods, for every pair of groups."""

import numpy as np

from evenhand.comparison.rule import get_one_sided_z
from evenhand.monitoring.detection import detect_changes, detect_disparities
from evenhand.monitoring.metrics import MonitoredMetric
from evenhand.monitoring.pairs import PairIndex
from evenhand.monitoring.sums import PairSums
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

# As a fraction of the limit. With millions of people, any fluctuation is significant.
_MIN_RELATIVE_CHANGE = 0.25
# Only disparities set the verdict, and at small volumes only their test has any power.
_CHANGE_ALPHA_SHARE = 0.08


class MetricSeries:
    """A metric's sums, change points and disparities. All its tests share `alpha`."""

    def __init__(
        self, pairs: PairIndex, metric: MonitoredMetric, alpha: float, interval_alpha: float
    ) -> None:
        self.panel = pairs.panel
        self.pairs = pairs
        self.metric = metric
        self.sums = pairs.compute_sums(metric)
        pair_alpha = pairs.alpha_weights * alpha
        change_alpha = pair_alpha * _CHANGE_ALPHA_SHARE
        segmentation = detect_changes(self.sums, change_alpha, self._is_material_change)
        self.change_points = segmentation.change_points
        self.segment_starts = segmentation.segment_starts
        # A change is one event for both directions of a pair, but a disparity is one for each.
        disparity_alpha = (pair_alpha - change_alpha) / 2
        self.disparities = detect_disparities(
            pairs,
            self.sums,
            metric,
            self.segment_starts,
            disparity_alpha,
            get_one_sided_z(interval_alpha),
        )

    def compute_disadvantage(
        self, pairs: IntArray | int, first: IntArray | int, last: IntArray | int
    ) -> FloatArray:
        """Compute the disadvantage of `pairs` over periods `first` to `last` inclusive."""
        return self.metric.compute_disadvantage(self.sums.sum_window(pairs, first, last))

    def _is_material_change(self, before: PairSums, after: PairSums) -> BoolArray:
        metric = self.metric
        limit = metric.max_disadvantage
        old = metric.compute_disadvantage(before)
        new = metric.compute_disadvantage(after)
        crosses_limit = metric.is_either_past_limit(before) != metric.is_either_past_limit(after)
        is_large = np.abs(new - old) >= _MIN_RELATIVE_CHANGE * limit
        # The test is of the ratio, so a gap must have moved in the same direction.
        old_rate1, old_rate0 = before.rates
        new_rate1, new_rate0 = after.rates
        ratio_direction = metric.sign * (old_rate1 * new_rate0 - new_rate1 * old_rate0)
        is_consistent: BoolArray = ratio_direction * (new - old) > 0
        return is_consistent & (crosses_limit | is_large)
