"""Online detection of change points and disparities. No result depends on a later period."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.monitoring.metrics import MonitoredMetric
from evenhand.monitoring.pairs import PairIndex
from evenhand.monitoring.sums import PairSums, PrefixSums
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray
from evenhand.stats.sequential import (
    ShiryaevStatistic,
    compare_ramp_with_step,
    compute_change_deviance,
    compute_change_log_e_value,
    compute_excess_log_e_value,
    compute_tilted_log_ratios,
)

# The window lengths that are tested, in periods. A finer grid would add little power.
WINDOW_LENGTHS = np.unique(np.round(1.4 ** np.arange(21)).astype(np.intp))
# A sum over windows gains from every term, most of all from the recent ones.
_DISPARITY_WINDOW_LENGTHS = np.union1d(WINDOW_LENGTHS, np.arange(1, 15))
_LOCATION_CRITICAL_DEVIANCE = 7.35  # The 95% point of the likelihood ratio for a change point.
_MIN_RAMP_IMPROVEMENT = 6.0  # In chi-squared units.
_MIN_RAMP_LENGTH = 6
_MIN_RAMP_DELAY = 2  # In the first periods after a change, a step and a ramp look alike.

type MaterialityTest = Callable[[PairSums, PairSums], BoolArray]


class ChangePoint(NamedTuple):
    """At `detected_at`, the periods from `start` differed from those from `baseline_start`."""

    pair: int
    detected_at: int
    baseline_start: int
    start: int
    start_interval: tuple[int, int] | None = None


@dataclass(frozen=True)
class Segmentation:
    """The change points of all pairs, in order of detection."""

    change_points: list[ChangePoint]
    segment_starts: IntArray  # By pair and period: the last change point detected by then.


@dataclass(frozen=True)
class DisparityHistory:
    """When each pair was in disparity."""

    starts: IntArray  # By pair and period: the start of the disparity that holds then, or -1.
    log_e_values: FloatArray  # By pair: the value when it was last significant.
    # By pair: the start of a gap that is significant at the last period, or -1. It is set only
    # for each group's largest such comparator.
    significant_starts: IntArray


def detect_changes(
    sums: PrefixSums, alpha: FloatArray, is_material: MaterialityTest
) -> Segmentation:
    """Detect changes in each pair's ratio for which `is_material(before, after)` holds.

    `alpha` has shape (pair, period): the level of the test for a change that starts then.
    """
    all_pairs = np.arange(sums.pair_count)
    baseline_starts = sums.has_data.argmax(axis=1)
    segment_starts = np.repeat(baseline_starts[:, None], sums.period_count, axis=1)
    critical_values = _get_critical_log_e_values(alpha)
    change_points = []
    for period in range(1, sums.period_count):
        splits = period + 1 - WINDOW_LENGTHS[period >= WINDOW_LENGTHS]
        before, after = _split_segments(sums, all_pairs, baseline_starts, splits, period)
        log_e_values = compute_change_log_e_value(*_stack_counts(before, after))
        detected_mask = log_e_values >= critical_values[:, splits]
        if not detected_mask.any():
            continue
        detected_mask &= is_material(before, after) & sums.has_data[:, period, None]
        pairs = np.flatnonzero(detected_mask.any(axis=1))
        if not pairs.size:
            continue
        for change in _locate_changes(sums, pairs, baseline_starts[pairs], period, is_material):
            change_points.append(change)
            baseline_starts[change.pair] = change.start
            segment_starts[change.pair, period:] = change.start
    return Segmentation(change_points, segment_starts)


def _get_critical_log_e_values(alpha: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return -np.log(alpha)


def _split_segments(
    sums: PrefixSums, pairs: IntArray, starts: IntArray, splits: IntArray, last: int
) -> tuple[PairSums, PairSums]:
    """Sum each pair's periods from `starts` to `last`, before and after each of `splits`."""
    splits = splits[None, :]
    before = sums.sum_window(pairs, np.minimum(starts[:, None], splits), splits - 1)
    return before, sums.sum_window(pairs, splits, last)


def _stack_counts(before: PairSums, after: PairSums) -> tuple[FloatArray, FloatArray]:
    """Return k and n, each with four rows: both groups before, then both groups after."""
    counts = np.array([*before.counts, *after.counts])
    return counts[::2], counts[1::2]


def _locate_changes(
    sums: PrefixSums,
    pairs: IntArray,
    baseline_starts: IntArray,
    period: int,
    is_material: MaterialityTest,
) -> list[ChangePoint]:
    """Estimate each pair's change point by maximum likelihood, with its confidence interval."""
    splits = np.arange(baseline_starts.min() + 1, period + 1)
    before, after = _split_segments(sums, pairs, baseline_starts, splits, period)
    valid_mask = sums.has_data[pairs[:, None], splits] & (splits > baseline_starts[:, None])
    deviance = np.where(valid_mask, compute_change_deviance(*_stack_counts(before, after)), -np.inf)
    best_indices = np.where(is_material(before, after), deviance, -np.inf).argmax(axis=1)
    best_deviance = np.take_along_axis(deviance, best_indices[:, None], axis=1)
    interval_mask = deviance >= best_deviance - _LOCATION_CRITICAL_DEVIANCE
    earliest = np.where(interval_mask, splits, period).min(axis=1)
    latest = (splits * interval_mask).max(axis=1)
    rows = np.column_stack([pairs, baseline_starts, splits[best_indices], earliest, latest])
    return [
        ChangePoint(pair, period, baseline_start, start, (low, high))
        for pair, baseline_start, start, low, high in rows.tolist()
    ]


def detect_disparities(
    pairs: PairIndex,
    sums: PrefixSums,
    metric: MonitoredMetric,
    segment_starts: IntArray,
    alpha: FloatArray,
    one_sided_z: float,
) -> DisparityHistory:
    """Detect disparities. One starts when significant, and holds while it is past a limit.

    It starts against the group's largest significant comparator, or against any for which a bound
    at `one_sided_z` is past the limit. `segment_starts` and `alpha` have shape (pair, period).
    """
    log_alpha = -_get_critical_log_e_values(alpha)
    starts = np.full(segment_starts.shape, -1)
    last_log_e_values = np.zeros(sums.pair_count)
    open_starts = np.full(sums.pair_count, -1)
    significant_starts = open_starts
    candidate_masks = _iterate_candidate_masks(sums, metric, segment_starts, log_alpha)
    for period, candidate_mask in enumerate(candidate_masks):
        active_mask = pairs.active_mask[:, period]
        new_starts = np.full(sums.pair_count, -1)
        significant_starts = np.full(sums.pair_count, -1)
        if (tested := np.flatnonzero(candidate_mask & active_mask)).size:
            tested, window_starts, log_e_values = _find_best_windows(
                sums, metric, tested, period, segment_starts, log_alpha
            )
            last_log_e_values[tested] = log_e_values
            new_starts[tested] = window_starts
            largest_mask = pairs.select_largest_comparators(new_starts >= 0, period)
            significant_starts[largest_mask] = new_starts[largest_mask]
            assessment = metric.assess(sums.sum_window(tested, window_starts, period))
            material_mask = largest_mask[tested] | assessment.is_crossing_shown(one_sided_z)
            new_starts[tested[~(material_mask & assessment.exceeds_mask)]] = -1
        if (carried := np.flatnonzero((open_starts >= 0) & active_mask)).size:
            carried_starts = np.maximum(open_starts[carried], segment_starts[carried, period])
            held_mask = metric.assess(sums.sum_window(carried, carried_starts, period)).exceeds_mask
            new_starts[carried[held_mask]] = carried_starts[held_mask]
        starts[:, period] = open_starts = new_starts
    return DisparityHistory(starts, last_log_e_values, significant_starts)


def _find_best_windows(
    sums: PrefixSums,
    metric: MonitoredMetric,
    pairs: IntArray,
    period: int,
    segment_starts: IntArray,
    log_alpha: FloatArray,
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the significant `pairs`, with the start and log e-value of each one's best window."""
    rows = pairs[:, None]
    lengths = _DISPARITY_WINDOW_LENGTHS[
        : np.searchsorted(_DISPARITY_WINDOW_LENGTHS, period + 1) + 1
    ]
    starts = np.minimum(np.maximum(period + 1 - lengths, segment_starts[rows, period]), period)
    moments = metric.compute_adverse_moments(sums.sum_window(pairs, starts, period))
    log_e_values = compute_excess_log_e_value(*moments)
    margins = log_e_values + log_alpha[rows, starts]
    best = np.arange(len(pairs)), margins.argmax(axis=1)
    margins[:, 1:][np.diff(starts) == 0] = -np.inf  # Clipping repeats the longest window.
    significant_mask = (np.logaddexp.reduce(margins, axis=1) >= 0) | (sums.design is None)
    return (
        pairs[significant_mask],
        starts[best][significant_mask],
        log_e_values[best][significant_mask],
    )


def _iterate_candidate_masks(
    sums: PrefixSums, metric: MonitoredMetric, segment_starts: IntArray, log_alpha: FloatArray
) -> Iterator[BoolArray]:
    """Yield for each period the pairs whose rates are shown to differ since their last change.

    The recursion needs independent periods. With repeated people every pair is a candidate, and
    `_find_best_windows` sums over its windows, each with its own design effect.
    """
    if sums.design is not None:
        yield from np.ones((sums.period_count, sums.pair_count), dtype=bool)
        return
    statistic = ShiryaevStatistic(sums.pair_count)

    def add_period(pairs: IntArray, period: int) -> None:
        moments = metric.compute_adverse_moments(sums.sum_window(pairs, period, period))
        statistic.add_period(pairs, log_alpha[pairs, period], compute_tilted_log_ratios(*moments))

    for period, starts in enumerate(segment_starts.T):
        changed_pairs = np.flatnonzero(starts != segment_starts[:, max(period - 1, 0)])
        statistic.reset(changed_pairs)
        for earlier in range(starts[changed_pairs].min(initial=period), period):
            add_period(changed_pairs[starts[changed_pairs] <= earlier], earlier)
        add_period(np.arange(sums.pair_count), period)
        yield statistic.get_significance_mask()


def detect_widening(
    sums: PrefixSums, metric: MonitoredMetric, change: ChangePoint, stop: int
) -> ChangePoint | None:
    """Find the first period before `stop` at which a ramp fits `change` far better than a step.

    This only classifies a change that is already significant, so it spends no alpha.
    """
    periods = np.arange(change.baseline_start, stop)
    periods = periods[sums.has_data[change.pair, periods]]
    k1, n1, k0, n0 = sums.sum_window(change.pair, periods, periods).counts
    rate1 = (k1 + 0.5) / (n1 + 1)
    rate0 = (k0 + 0.5) / (n0 + 1)
    log_ratios = metric.sign * np.log(rate0 / rate1)
    precision = 1 / ((1 - rate1) / (k1 + 0.5) + (1 - rate0) / (k0 + 0.5))
    for index in np.flatnonzero(periods >= change.detected_at)[_MIN_RAMP_DELAY:]:
        length = index + 1
        improvement, ramp_start = compare_ramp_with_step(log_ratios[:length], precision[:length])
        if improvement > _MIN_RAMP_IMPROVEMENT and length - ramp_start >= _MIN_RAMP_LENGTH:
            return ChangePoint(
                change.pair, int(periods[index]), change.baseline_start, int(periods[ramp_start])
            )
    return None
