"""The most accurate cutoff for each group that satisfies a bound, from cumulative counts.

Rates within a bound all lie in a band under some ceiling. Given the ceiling, each group has a range
of cutoffs and is optimized independently. So the cost is ceilings times groups, not exponential.
"""

from functools import reduce

import numpy as np

from evenhand.mitigate.bound import SLICE_OUTCOMES
from evenhand.mitigate.cutoff import RateRange
from evenhand.mitigate.targets import TrainingTargets
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan

_MAX_CUTOFF_COUNT = 400
_MAX_CEILINGS_BY_SLICE_COUNT = {1: 2_000, 2: 100}  # The limit applies to each slice.
_MIN_RATE_TOLERANCE = 0.002


class GroupCutoffOptimizer:
    """Counts at each cutoff of a shared grid, which descends from +inf to -inf.

    A solution is an array with one index into `cutoffs` for each group.
    """

    def __init__(self, scores: FloatArray, targets: TrainingTargets, constraint: str) -> None:
        ascending_cutoffs = _build_cutoff_grid(scores)
        self.cutoffs: FloatArray = np.r_[np.inf, ascending_cutoffs[::-1], -np.inf]
        group_count = len(targets.groups.names)
        cutoff_count = len(self.cutoffs)

        shape = (2, group_count + 1, cutoff_count)  # Group 0 is unknown.
        first_selecting_indices = cutoff_count - 1 - np.searchsorted(ascending_cutoffs, scores)
        label_group_indices = targets.favorable_mask * shape[1] + targets.groups.codes + 1
        flat_indices = label_group_indices * cutoff_count + first_selecting_indices
        counts = np.bincount(flat_indices, targets.weights, np.prod(shape)).reshape(shape)
        false_positives, true_positives = counts[:, 1:].cumsum(axis=2)
        self._selected_counts = false_positives + true_positives
        self._correct_counts = true_positives + false_positives[:, -1:] - false_positives
        self._total_count = self._selected_counts[:, -1].sum()
        self._group_indices = np.arange(group_count)

        by_outcome = {None: self._selected_counts, True: true_positives, False: false_positives}
        numerators = np.array([by_outcome[outcome] for outcome in SLICE_OUTCOMES[constraint]])
        self.rates = divide_or_nan(numerators, numerators[..., -1:])

        # _best_ranks[group, i, j] is the accuracy rank of the best cutoff from index i to j.
        self._index_by_rank = np.argsort(self._correct_counts, axis=1, kind="stable")
        ranks = np.argsort(self._index_by_rank, axis=1).astype(np.int16)
        upper_triangle = np.tri(cutoff_count, dtype=bool).T
        self._best_ranks = np.maximum.accumulate(ranks[:, None, :] * upper_triangle, axis=2)

    def find_solution(
        self, ratio: float, gap: float, margins: FloatArray, rate_range: RateRange
    ) -> IntArray | None:
        """Find the most accurate solution within the limits, or None if there is none."""
        low, high = self._find_feasible_ranges(ratio, gap, margins)
        best_ranks = self._best_ranks[self._group_indices, low, high]
        solutions = self._index_by_rank[self._group_indices, best_ranks]
        best_solution = self._select_best_solution(solutions)
        rate = float(self._compute_selection_rates(best_solution))
        if rate_range.low <= rate <= rate_range.high:
            return best_solution

        # To hold the selection rate, bisect on one common cutoff, clipped to each group's range.
        target_rate = float(np.clip(rate, *rate_range))
        common_indices = np.zeros((len(low), 1), dtype=np.intp)
        for bit in reversed(range(len(self.cutoffs).bit_length())):
            trial_indices = common_indices + (1 << bit)
            trial_rates = self._compute_selection_rates(np.clip(trial_indices, low, high))
            common_indices = np.where(
                trial_rates[:, None] <= target_rate, trial_indices, common_indices
            )
        bracketing_solutions = [np.clip(common_indices + step, low, high) for step in (0, 1)]
        solutions = np.concatenate([solutions, *bracketing_solutions])
        rates = self._compute_selection_rates(solutions)
        rate_errors = np.abs(rates - rates.clip(*rate_range))
        max_rate_step = np.diff(self._selected_counts.sum(axis=0)).max() / self._total_count
        tolerance = max(min(rate_errors.min(), max_rate_step), _MIN_RATE_TOLERANCE)
        usable_mask = (rate_errors <= tolerance) & (rates > 0) & (rates < 1)
        return self._select_best_solution(solutions[usable_mask]) if usable_mask.any() else None

    def _compute_selection_rates(self, solutions: IntArray) -> FloatArray:
        selected_counts = self._selected_counts[self._group_indices, solutions].sum(axis=-1)
        return np.asarray(selected_counts / self._total_count)

    def _select_best_solution(self, solutions: IntArray) -> IntArray:
        correct_counts = self._correct_counts[self._group_indices, solutions].sum(axis=1)
        return np.asarray(solutions[correct_counts.argmax()])

    def _find_feasible_ranges(
        self, ratio: float, gap: float, margins: FloatArray
    ) -> tuple[IntArray, IntArray]:
        """Find each group's first and last allowed index, for each feasible set of ceilings."""
        group_count = len(self._group_indices)
        max_ceiling_count = _MAX_CEILINGS_BY_SLICE_COUNT[len(self.rates)]
        lows = []
        highs = []
        for rates, slice_margins in zip(self.rates, margins, strict=True):
            ceilings = np.unique(np.nan_to_num(rates) + slice_margins[:, None])
            ceilings = _sample_evenly(ceilings, min(max_ceiling_count, len(ceilings)))
            low = np.zeros((len(ceilings), group_count), dtype=np.intp)
            high = low + len(self.cutoffs) - 1
            for group_index in np.flatnonzero(~np.isnan(rates[:, 0])):
                min_rates = ratio * ceilings - gap + slice_margins[group_index] - 1e-12
                max_rates = ceilings - slice_margins[group_index] + 1e-12
                low[:, group_index] = np.searchsorted(rates[group_index], min_rates)
                high[:, group_index] = np.searchsorted(rates[group_index], max_rates, "right") - 1
            lows.append(low)
            highs.append(high)
        low = reduce(lambda a, b: np.maximum(a[:, None], b).reshape(-1, group_count), lows)
        high = reduce(lambda a, b: np.minimum(a[:, None], b).reshape(-1, group_count), highs)
        feasible_mask = (low <= high).all(axis=1)
        # Selecting no rows is always feasible, so the result is never empty.
        empty_selection = np.zeros((1, group_count), dtype=np.intp)
        return (
            np.r_[empty_selection, low[feasible_mask]],
            np.r_[empty_selection, high[feasible_mask]],
        )


def _build_cutoff_grid(scores: FloatArray) -> FloatArray:
    """Build ascending midpoints between distinct scores, at quantiles if there are too many."""
    sorted_scores = np.sort(scores)
    distinct_scores = sorted_scores[np.r_[True, sorted_scores[1:] != sorted_scores[:-1]]]
    upper_indices = np.arange(1, len(distinct_scores))
    if len(upper_indices) > _MAX_CUTOFF_COUNT:
        quantiles = _sample_evenly(sorted_scores, _MAX_CUTOFF_COUNT)
        upper_indices = np.unique(np.searchsorted(distinct_scores, quantiles).clip(1))
    return np.asarray((distinct_scores[upper_indices] + distinct_scores[upper_indices - 1]) / 2)


def _sample_evenly(values: FloatArray, count: int) -> FloatArray:
    return values[np.linspace(0, len(values) - 1, count).astype(int)]
