"""Counts by group and period, and which groups serve as comparators in each period."""

from functools import cached_property
from typing import override

import numpy as np

from evenhand.aggregation.time_series import PeriodAggregates
from evenhand.comparison.group_index import GroupIndex, GroupRates
from evenhand.comparison.rule import (
    get_comparator_mask,
    get_named_reference_mask,
    get_reference_candidate_mask,
    has_minimum_share,
)
from evenhand.monitoring.estimated import has_estimated_groups, regress_blocks
from evenhand.periods import PERIODS_PER_YEAR
from evenhand.preprocessing.attributes import Attribute
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key

_MIN_YEAR_LENGTH = 2  # In periods.
_LARGEST_COMPARATOR_COUNT = 10
# With this many people expected, the probability of observing none is 1 in 22,000.
_MIN_EXPECTED_COUNT_TO_LAPSE = 10


class Panel(GroupIndex):
    """A group index whose sums, and so whose rates, have shape (group_count, period_count)."""

    def __init__(self, aggregates: PeriodAggregates, segments: Attribute | None = None) -> None:
        super().__init__(aggregates.cube, aggregates.crossings, segments)
        self.crossing_masks = aggregates.crossing_masks
        self.period_indices = aggregates.period_indices
        self.score_bands = aggregates.score_bands
        self.distinct_mask = aggregates.distinct_mask
        self.period_labels = [period.label for period in aggregates.periods]
        self.period_count = len(self.period_labels)
        self.last_period = self.period_count - 1
        self.year_length = max(PERIODS_PER_YEAR[aggregates.periods[0].frequency], _MIN_YEAR_LENGTH)
        decided_mask = self.cube.favorable >= 0
        self.selection_rates = self.compute_rates(self.cube.favorable == 1, decided_mask)
        self.group_sizes = self.selection_rates.size
        self.period_sizes = self.sum_distinct_by_period(self.cube.person_counts * decided_mask)

    @override
    def sum_by_group(self, values: FloatArray) -> FloatArray:
        return self.sum_by_group_and_key(values, self.period_indices, self.period_count)

    @override
    def compute_rates(self, numerator_mask: BoolArray, denominator_mask: BoolArray) -> GroupRates:
        rates = super().compute_rates(numerator_mask, denominator_mask)
        if not has_estimated_groups(self.cube):
            return rates
        k, n = regress_blocks(
            self.cube, numerator_mask, denominator_mask, self.period_indices, self.period_count
        )
        k = k.clip(0, n)
        counts = np.where(n > 0, divide_or_nan(k, n) * rates.size, rates.count)
        return GroupRates(counts, rates.size, k, n)

    @override
    def compute_design_effects(
        self, values: BoolArray | str, denominator_mask: BoolArray
    ) -> FloatArray:
        """Return 1, as `WindowDesignEffects` corrects each sum for the window that it covers."""
        return np.ones((self.group_count, self.period_count))

    def sum_by_period(self, values: FloatArray) -> FloatArray:
        """Sum one value per cell within each period."""
        return sum_by_key(self.period_indices, values, self.period_count)

    def sum_distinct_by_period(self, values: FloatArray) -> FloatArray:
        """Sum as `sum_by_period` does, over only the cells that count each person once."""
        return self.sum_by_period(values * self.distinct_mask)

    def get_period_table_totals(self, values: FloatArray) -> FloatArray:
        """Replace each (group, period) value by the total of its table in that period."""
        return np.array([self.get_table_totals(column) for column in values.T]).T

    def sum_trailing_year(self, counts: FloatArray) -> FloatArray:
        """Sum each row of `counts` over the year that ends at each period."""
        prefix_sums = np.pad(np.cumsum(counts, axis=1), ((0, 0), (1, 0)))
        starts = self.get_window_start(self.year_length, np.arange(self.period_count))
        return prefix_sums[:, 1:] - prefix_sums[:, starts]

    def get_window_start(self, length: IntArray | int, last: IntArray | int) -> IntArray:
        """Return the first period of the window of `length` non-empty periods ending at `last`.

        Counting empty periods would let one mistyped year push all other data out of the window.
        """
        non_empty = np.flatnonzero(self.sum_by_period(self.cube.person_counts))
        stop = np.searchsorted(non_empty, last, "right")
        return np.asarray(non_empty[np.maximum(stop - length, 0)])

    @cached_property
    def trailing_sizes(self) -> FloatArray:
        """Each group's size over the year that ends at each period."""
        return self.sum_trailing_year(self.group_sizes)

    @property
    def current_sizes(self) -> FloatArray:
        """Each group's size over the year that ends at the last period."""
        return self.trailing_sizes[:, -1]

    @cached_property
    def comparator_mask(self) -> BoolArray:
        """For each group and period, whether the other groups of its table are compared with it.

        In a table of many small groups, only the largest of its comparators are kept. One is
        displaced only by a group of twice its size. Without this hysteresis, many groups of one
        size would alternate, until each was paired with every other.
        """
        table_starts = np.searchsorted(self.table_indices, self.table_indices)
        selected_mask = np.zeros(self.group_count, dtype=bool)
        columns = []
        for sizes in self.trailing_sizes.T:
            eligible_mask = get_comparator_mask(self, sizes)
            large_mask = has_minimum_share(sizes, self.get_table_totals(sizes))
            priorities = sizes * eligible_mask * (1 + selected_mask)
            ranks = np.argsort(np.lexsort((-priorities, self.table_indices))) - table_starts
            selected_mask = eligible_mask & (large_mask | (ranks < _LARGEST_COMPARATOR_COUNT))
            selected_mask |= get_named_reference_mask(self, sizes)
            columns.append(selected_mask)
        return np.array(columns).T

    @cached_property
    def reference_candidate_mask(self) -> BoolArray:
        """The last period's comparators that may be their table's reference."""
        candidate_mask = get_reference_candidate_mask(self, self.current_sizes)
        return np.asarray(candidate_mask & self.comparator_mask[:, -1])

    @cached_property
    def lapsed_mask(self) -> BoolArray:
        """The groups that have stopped appearing, as when a form no longer records them."""
        last_seen = self.last_period - (self.group_sizes[:, ::-1] > 0).argmax(axis=1)
        groups = np.arange(self.group_count)
        # A segment that has closed, such as a filled requisition, expects nobody.
        totals = self.sum_segment_sizes()[self.table_indices % len(self.segment_labels)]
        last_totals = self.sum_trailing_year(totals)[groups, last_seen]
        last_shares = divide_or_nan(self.trailing_sizes[groups, last_seen], last_totals)
        later_totals = totals.sum(axis=1) - totals.cumsum(axis=1)[groups, last_seen]
        overdue_mask: BoolArray = last_shares * later_totals >= _MIN_EXPECTED_COUNT_TO_LAPSE
        return overdue_mask & (self.current_sizes > 0)

    def sum_segment_sizes(self) -> FloatArray:
        """Count the decided people of each segment (rows) and period (columns)."""
        counts = self.cube.person_counts * (self.cube.favorable >= 0) * self.distinct_mask
        keys = self.cell_segments * self.period_count + self.period_indices
        sizes = sum_by_key(keys, counts, len(self.segment_labels) * self.period_count)
        return sizes.reshape(-1, self.period_count)
