"""Alarms from detected events: one for each group and episode, however many pairs show it."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from evenhand.comparison.conversion import to_optional_floats
from evenhand.monitoring.design_effects import WindowDesignEffects
from evenhand.monitoring.detection import ChangePoint, detect_changes, detect_widening
from evenhand.monitoring.metric_series import MetricSeries
from evenhand.monitoring.pairs import compute_period_weights
from evenhand.monitoring.panel import Panel
from evenhand.monitoring.schema import Alarm, AlarmKind
from evenhand.monitoring.sums import PairDesign, PairSums, PrefixSums, build_share_sums
from evenhand.stats.arrays import BoolArray, divide_or_nan

UNKNOWN_GROUP_LABEL = "(unknown)"
_MIN_SHARE_SHIFT = 0.02
_MIN_RELATIVE_SHARE_SHIFT = 0.1


class _Event(NamedTuple):
    kind: AlarmKind
    change: ChangePoint


def list_metric_alarms(series: MetricSeries) -> list[Alarm]:
    """List one metric's alarms, improvements included."""
    groups = series.pairs.groups
    changes_by_group: dict[int, list[_Event]] = defaultdict(list)
    for event in _classify_changes(series):
        changes_by_group[int(groups[event.change.pair])].append(event)
    events: list[_Event] = []
    for changes in changes_by_group.values():
        events += _select_change_events(series, changes)
    for group in np.unique(groups[(series.disparities.starts >= 0).any(axis=1)]).tolist():
        events += _select_disparity_events(series, group)
    return [_build_metric_alarm(series, event) for event in events]


def _classify_changes(series: MetricSeries) -> Iterator[_Event]:
    """Attribute each change to the disadvantaged group, so one's recovery is no other's alarm."""
    changes = series.change_points
    rows = [(item.pair, item.baseline_start, item.start, item.detected_at) for item in changes]
    pairs, baseline_starts, starts, lasts = np.array(rows, np.intp).reshape(-1, 4).T
    old = series.compute_disadvantage(pairs, baseline_starts, starts - 1)
    new = series.compute_disadvantage(pairs, starts, lasts)
    advantage = np.minimum(np.abs(np.minimum(old, new)), series.metric.max_disadvantage)
    for index in np.flatnonzero(np.maximum(old, new) > advantage):
        if new[index] > old[index]:
            yield _Event("change", changes[index])
        elif _compute_pooled_improvement(series, changes[index]) > (old[index] - new[index]) / 2:
            yield _Event("improvement", changes[index])


def _compute_pooled_improvement(series: MetricSeries, change: ChangePoint) -> float:
    """Pool all of the group's comparators, because a fall in one of them is no improvement."""
    groups = series.pairs.groups
    active_mask = series.pairs.active_mask[:, change.detected_at]
    pairs = np.flatnonzero((groups == groups[change.pair]) & active_mask)
    firsts = np.array([[change.baseline_start, change.start]])
    lasts = np.array([[change.start - 1, change.detected_at]])
    pooled = PairSums(series.sums.sum_window(pairs, firsts, lasts).terms.sum(axis=1))
    old, new = series.metric.compute_disadvantage(pooled)
    return float(old - new)


def _select_change_events(series: MetricSeries, events: list[_Event]) -> Iterator[_Event]:
    """Keep the first of one group's `events` in each episode, and add any widening."""

    def get_sort_key(event: _Event) -> tuple[object, ...]:
        period = event.change.detected_at
        return period, _rank_comparator(series, event.change.pair, period)

    recoveries = [change.detected_at for kind, change in events if kind == "improvement"]
    last_raised: dict[AlarmKind, int] = {}
    ramps = []
    for event in sorted(events, key=get_sort_key):
        kind, change = event
        if change.start <= last_raised.get(kind, -1):
            continue
        last_raised[kind] = change.detected_at
        yield event
        if kind == "change":
            later_recoveries = (period for period in recoveries if period > change.detected_at)
            stop = min(later_recoveries, default=series.panel.period_count)
            if ramp := detect_widening(series.sums, series.metric, change, stop):
                ramps.append(ramp)
    previous = None
    for ramp in sorted(ramps, key=attrgetter("detected_at")):
        if previous is None or any(previous < period <= ramp.detected_at for period in recoveries):
            previous = ramp.detected_at
            yield _Event("widening", ramp)


def _select_disparity_events(series: MetricSeries, group: int) -> Iterator[_Event]:
    starts = series.disparities.starts
    pairs = np.flatnonzero(series.pairs.groups == group)
    open_mask = starts[pairs] >= 0
    is_open = open_mask.any(axis=0)
    was_open = np.pad(is_open, (1, 0))[:-1]
    last_raised = -1
    for period in np.flatnonzero(is_open & ~was_open).tolist():
        open_pairs = pairs[open_mask[:, period]].tolist()
        pair = min(open_pairs, key=lambda pair: _rank_comparator(series, pair, period))
        start = int(starts[pair, period])
        # An earlier start means that the same disparity only dipped within the limit.
        if start > last_raised:
            last_raised = period
            yield _Event("disparity", ChangePoint(pair, period, baseline_start=0, start=start))


def _rank_comparator(series: MetricSeries, pair: int, period: int) -> tuple[float, list[str]]:
    """Return a sort key that puts the largest comparator first."""
    comparator = series.pairs.comparators[pair]
    return -series.panel.trailing_sizes[comparator, period], series.panel.labels[comparator]


def _build_metric_alarm(series: MetricSeries, event: _Event) -> Alarm:
    panel = series.panel
    kind, change = event
    first_after = change.start
    if kind == "widening":  # The mean of a whole ramp would understate where it has got to.
        first_after = change.detected_at - (change.detected_at - change.start) // 4
    metric = series.metric
    sums = _sum_before_and_after(series.sums, change, first_after)
    measure = metric.measure
    values = metric.compute_value(sums)
    assessment = metric.assess(sums)
    if metric.is_ratio and assessment.adverse_only_mask[0 if kind == "improvement" else 1]:
        measure = "adverse_ratio"
        k1, n1, k0, n0 = assessment.adverse_counts
        values = divide_or_nan(k1 * n0, k0 * n1)
    before, value = to_optional_floats(values.round(12))
    group = int(series.pairs.groups[change.pair])
    return Alarm(
        period=panel.period_labels[change.detected_at],
        attributes=panel.get_attributes(group),
        group=panel.labels[group],
        kind=kind,
        measure=measure,
        step=metric.step,
        segment=panel.get_segment(group),
        against=panel.labels[series.pairs.comparators[change.pair]],
        began=panel.period_labels[change.start],
        began_between=_get_start_interval_labels(panel, change),
        before=before,
        value=value,
    )


def _sum_before_and_after(sums: PrefixSums, change: ChangePoint, first_after: int) -> PairSums:
    firsts = np.array([change.baseline_start, first_after])
    lasts = np.array([change.start - 1, change.detected_at])
    return sums.sum_window(change.pair, firsts, lasts)


def _get_start_interval_labels(panel: Panel, change: ChangePoint) -> tuple[str, str] | None:
    if change.start_interval is None:
        return None
    earliest, latest = change.start_interval
    return panel.period_labels[earliest], panel.period_labels[latest]


def iterate_mix_alarms(panel: Panel, alpha: float) -> Iterator[Alarm]:
    """Yield an alarm for each shift in a group's share of people, the unknown group included."""
    names: list[tuple[list[str], list[str]]] = []
    rows = []
    for table in panel.tables:
        if len(table.attributes) == 1:
            sizes = panel.group_sizes[table.group_slice]
            known_sizes = sizes.sum(axis=0)
            names += [(table.attributes, labels) for labels in panel.labels[table.group_slice]]
            rows += [(group_sizes, known_sizes) for group_sizes in sizes]
            names.append((table.attributes, [UNKNOWN_GROUP_LABEL]))
            rows.append((panel.period_sizes - known_sizes, panel.period_sizes))
    counts, totals = np.array(rows).swapaxes(0, 1)
    sums = build_share_sums(counts, totals, _build_share_design(panel, len(rows)))
    present_mask = panel.sum_trailing_year(counts) > 0
    present_counts = np.maximum(present_mask.sum(axis=0), 1)
    row_alpha = alpha * compute_period_weights(panel) * present_mask / present_counts

    last_raised: dict[int, int] = {}
    for change in detect_changes(sums, row_alpha, _is_material_shift).change_points:
        if change.start <= last_raised.get(change.pair, -1):
            continue
        last_raised[change.pair] = change.detected_at
        shares, _ = _sum_before_and_after(sums, change, change.start).rates
        before, value = to_optional_floats(shares.round(12))
        attributes, labels = names[change.pair]
        yield Alarm(
            period=panel.period_labels[change.detected_at],
            attributes=attributes,
            group=labels,
            kind="mix",
            measure="share",
            step=None,
            against=None,
            began=panel.period_labels[change.start],
            began_between=_get_start_interval_labels(panel, change),
            before=before,
            value=value,
        )


def _build_share_design(panel: Panel, row_count: int) -> PairDesign | None:
    """Take a person's rows to be copies, as their group is the same on all of them."""
    if panel.cube.repeats is None:
        return None
    residuals = (panel.cube.favorable >= 0).astype(float)
    membership = np.zeros((1, len(residuals)), dtype=np.intp)
    effects = WindowDesignEffects(
        panel.cube, membership, 1, panel.period_indices, panel.period_count, residuals
    )
    keys = np.zeros(row_count, dtype=np.intp)
    return PairDesign(effects, keys, keys)


def _is_material_shift(before: PairSums, after: PairSums) -> BoolArray:
    old_share, _ = before.rates
    new_share, _ = after.rates
    minority_share = np.minimum(old_share, 1 - old_share)
    min_shift = np.maximum(_MIN_SHARE_SHIFT, _MIN_RELATIVE_SHARE_SHIFT * minority_share)
    return np.asarray(np.abs(new_share - old_share) >= min_shift)
