"""Each group's status at the last period: past the limit, shown to be within it, or neither."""

from collections.abc import Sequence

import numpy as np

from evenhand.comparison.conversion import to_intervals, to_optional_floats
from evenhand.comparison.pairwise import compute_simultaneous_z
from evenhand.comparison.rule import SUSPECTED_GAP_Z, get_intersection_mask, get_one_sided_z
from evenhand.comparison.schema import PassBlocker
from evenhand.config.groups import SignificanceSettings
from evenhand.monitoring.detection import WINDOW_LENGTHS
from evenhand.monitoring.metric_series import MetricSeries
from evenhand.monitoring.past_year import find_year_blockers
from evenhand.monitoring.schema import GroupStatus
from evenhand.monitoring.sums import PairSums
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan


class CurrentStatus:
    """One metric at the last period. Each group's status is that of its worst pair.

    `starts`, `sums` and `estimates` are indexed by pair. `worst_pairs`, which is -1 for a group
    that has none, `blockers` and the public masks are indexed by group.

    Without `requires_pass`, as in one stratum, only evidence of a gap is a blocker.
    """

    def __init__(
        self, series: MetricSeries, settings: SignificanceSettings, *, requires_pass: bool
    ) -> None:
        panel = series.panel
        pairs = series.pairs
        self.series = series
        self._alpha = settings.alpha
        self.present_mask = panel.current_sizes > 0

        disparity_starts = series.disparities.starts[:, -1]
        open_mask = disparity_starts >= 0
        self.starts = np.where(open_mask, disparity_starts, series.segment_starts[:, -1])
        self.sums = self._sum_since(self.starts)
        disadvantage = series.metric.compute_disadvantage(self.sums)
        candidate_mask = panel.reference_candidate_mask
        comparator_counts = np.maximum(panel.get_table_totals(panel.comparator_mask[:, -1]), 1)
        pair_alpha = settings.alpha / comparator_counts[pairs.groups]
        self.estimates = series.metric.estimate_sequential_interval(self.sums, pair_alpha)

        self._tested_mask = pairs.active_mask[:, -1]
        defined_mask = self.present_mask[pairs.groups] & np.isfinite(disadvantage)
        shown_mask = self.present_mask[pairs.groups] & candidate_mask[pairs.comparators]
        self.worst_pairs = self._find_worst(disadvantage, open_mask, shown_mask & defined_mask)
        self.disparity_mask = self._mask_groups(pairs.groups[open_mask])
        self.recent_breach_mask = self._is_true_for_any(self._find_recent_breaches())
        self.recent_breach_mask &= ~self.disparity_mask

        behind_mask = self._mask_groups(pairs.groups[shown_mask & (disadvantage > 0)])
        compared_mask = self._mask_groups(pairs.comparators[defined_mask])
        self.leader_mask = self._break_ties(
            candidate_mask & compared_mask & ~behind_mask & ~self.disparity_mask
        )
        cleared_mask = compared_mask | self._is_true_for_any(defined_mask)
        self.blockers: dict[int, PassBlocker] = {}
        suspected_mask = self.recent_breach_mask
        if requires_pass:
            year_start = panel.get_window_start(panel.year_length, panel.last_period)
            year_sums = self._sum_since(np.maximum(self.starts, year_start))
            cleared_mask &= ~self._is_true_for_any(~self._find_cleared_pairs(year_sums))
            cleared_mask &= ~panel.lapsed_mask
            suspected_mask = suspected_mask | self._find_suspected_groups(year_sums)
            required_mask = self.present_mask & ~get_intersection_mask(panel)
            self._add_blockers(required_mask & ~cleared_mask, "sample_size")
        self._add_blockers(suspected_mask, "suspected_gap")
        if requires_pass and series.metric.is_ratio:
            self._add_year_blockers(settings)
        blocked_mask = self._mask_groups(np.array([*self.blockers], dtype=np.intp))
        self.pass_mask = cleared_mask & ~blocked_mask & ~self.disparity_mask

    def _sum_since(self, starts: IntArray) -> PairSums:
        series = self.series
        return series.sums.sum_window(np.arange(len(starts)), starts, series.panel.last_period)

    def _add_blockers(self, group_mask: BoolArray, blocker: PassBlocker) -> None:
        groups = np.flatnonzero(group_mask & ~self.disparity_mask).tolist()
        self.blockers |= dict.fromkeys(groups, blocker)

    def _add_year_blockers(self, settings: SignificanceSettings) -> None:
        for group, blocker in find_year_blockers(self.series, settings).items():
            is_less_specific = blocker == "sample_size" and group in self.blockers
            if not (self.disparity_mask[group] or is_less_specific):
                self.blockers[group] = blocker

    def _is_true_for_any(self, pair_mask: BoolArray) -> BoolArray:
        """Return for each group whether `pair_mask` holds against any current comparator."""
        return self._mask_groups(self.series.pairs.groups[pair_mask & self._tested_mask])

    def _mask_groups(self, groups: IntArray) -> BoolArray:
        return np.bincount(groups, minlength=self.series.panel.group_count) > 0

    def _find_worst(
        self, disadvantage: FloatArray, open_mask: BoolArray, tested_mask: BoolArray
    ) -> IntArray:
        """Rank pairs by open disparity, else by disadvantage, then by the comparator's size."""
        panel = self.series.panel
        pairs = self.series.pairs
        comparator_sizes = panel.current_sizes[pairs.comparators]
        order = np.lexsort(
            (-comparator_sizes, -disadvantage * ~open_mask, ~tested_mask, ~open_mask)
        )
        order = order[(open_mask | tested_mask)[order]]
        groups, first_indices = np.unique(pairs.groups[order], return_index=True)
        worst_pairs = np.full(panel.group_count, -1)
        worst_pairs[groups] = order[first_indices]
        return worst_pairs

    def _break_ties(self, leader_mask: BoolArray) -> BoolArray:
        """Keep each table's largest leader. The others must be shown to be within the limit."""
        panel = self.series.panel
        largest_mask = np.zeros_like(leader_mask)
        for table in panel.tables:
            leaders = table.group_slice.start + np.flatnonzero(leader_mask[table.group_slice])
            if leaders.size:
                largest_mask[leaders[panel.current_sizes[leaders].argmax()]] = True
        return largest_mask

    def _find_cleared_pairs(self, year_sums: PairSums) -> BoolArray:
        """Require a one-sided bound that holds at every look, and the past year's own."""
        metric = self.series.metric
        sequential_z = self.sums.compute_sequential_z(2 * self._alpha)
        year_mask = metric.assess(year_sums).is_cleared(get_one_sided_z(self._alpha))
        return year_mask & metric.assess(self.sums).is_cleared(sequential_z)

    def _find_suspected_groups(self, year_sums: PairSums) -> BoolArray:
        return self._is_true_for_any(
            self._is_past_limit(self.sums, SUSPECTED_GAP_Z)
            | self._is_past_limit(year_sums, SUSPECTED_GAP_Z)
        )

    def _is_past_limit(self, sums: PairSums, z_critical: FloatArray | float) -> BoolArray:
        metric = self.series.metric
        excess, variance, _ = metric.compute_adverse_moments(sums)
        is_significant = excess - 0.5 > z_critical * np.sqrt(variance)
        return np.asarray(is_significant & metric.assess(sums).exceeds_mask)

    def _find_recent_breaches(self) -> BoolArray:
        """Mask the pairs for which a fixed-sample test of a recent window is past the limit."""
        series = self.series
        panel = series.panel
        lengths = WINDOW_LENGTHS[panel.year_length >= WINDOW_LENGTHS]
        window_starts = panel.get_window_start(lengths, panel.last_period)
        starts = np.maximum(window_starts, self.starts[:, None])
        sums = series.sums.sum_window(np.arange(series.pairs.pair_count), starts, panel.last_period)
        segment_alpha = self._alpha / len(panel.segment_labels)
        z_critical = compute_simultaneous_z(panel, panel.current_sizes, segment_alpha)
        breach_mask = self._is_past_limit(sums, z_critical[series.pairs.groups, None])
        return np.asarray(breach_mask.any(axis=1))


def list_group_statuses(
    selection: CurrentStatus, stages: Sequence[CurrentStatus]
) -> list[GroupStatus]:
    """List every group's status. A pass on `selection` does not clear any of `stages`."""
    panel = selection.series.panel
    steps = [selection, *stages]
    blocker_by_group = {
        group: blocker for step in reversed(steps) for group, blocker in step.blockers.items()
    }
    blockers = list(map(blocker_by_group.get, range(panel.group_count)))
    mask_by_verdict = {
        "absent": ~selection.present_mask & np.array([not item for item in blockers], bool),
        "disparity": np.any([step.disparity_mask for step in steps], axis=0),
        "inconclusive": ~np.all([step.pass_mask for step in steps], axis=0),
        "reference": selection.leader_mask,
    }
    verdicts = np.select(
        list(mask_by_verdict.values()), list(mask_by_verdict), "within_threshold"
    ).tolist()
    reported_pairs = np.where(selection.leader_mask, -1, selection.worst_pairs)
    # The padding is the column that index -1 selects.
    estimates = np.pad(selection.estimates, ((0, 0), (0, 1)), constant_values=np.nan)
    values, low, high = estimates[:, reported_pairs]
    ratios = to_optional_floats(values)
    intervals = to_intervals(low, high)
    k1, n1, k0, n0 = selection.series.metric.assess(selection.sums).adverse_counts
    pair_adverse_ratios = np.append(divide_or_nan(k1 * n0, k0 * n1), np.nan)
    adverse_ratios = to_optional_floats(pair_adverse_ratios[reported_pairs])
    comparators = selection.series.pairs.comparators
    statuses = []
    for group, pair in enumerate(reported_pairs.tolist()):
        sizes = panel.group_sizes[group]
        periods = np.flatnonzero(sizes) if sizes.any() else [0]
        status = GroupStatus(
            group=panel.labels[group],
            n=round(sizes.sum()),
            first_period=panel.period_labels[periods[0]],
            last_period=panel.period_labels[periods[-1]],
            verdict=verdicts[group],
            against=panel.labels[comparators[pair]] if pair >= 0 else None,
            since=panel.period_labels[selection.starts[pair]] if pair >= 0 else None,
            impact_ratio=ratios[group],
            impact_ratio_interval=intervals[group],
            slipping=any(step.recent_breach_mask[group] for step in steps),
            lapsed=bool(panel.lapsed_mask[group]),
            adverse_ratio=adverse_ratios[group],
            blocker=None if verdicts[group] == "disparity" else blockers[group],
        )
        statuses.append(status)
    return statuses
