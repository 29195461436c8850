"""The significant gaps that hold at the last period, as findings."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from evenhand.comparison.conversion import to_intervals, to_optional_floats
from evenhand.comparison.estimated_rates import mark_as_estimated
from evenhand.comparison.group_index import GroupRates
from evenhand.comparison.pairwise import SignificantPairs
from evenhand.comparison.rate_findings import (
    FindingSides,
    build_rate_findings,
    estimate_finding_ratios,
)
from evenhand.comparison.rule import get_one_sided_z
from evenhand.config.groups import SignificanceSettings
from evenhand.monitoring.current_status import CurrentStatus
from evenhand.monitoring.estimated import has_estimated_groups
from evenhand.monitoring.metric_series import MetricSeries
from evenhand.monitoring.schema import Alarm, AlarmKind
from evenhand.monitoring.sums import PairSums
from evenhand.results.schema import Finding, FindingSide, TimePattern
from evenhand.results.verdict import is_material
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z

# These rates are conditional on the decision or the score, so a gap is no number of people.
_MEASURES_WITHOUT_SHORTFALL = ("predictive_parity", "calibration")


def list_findings(
    status: CurrentStatus, alarms: Sequence[Alarm], settings: SignificanceSettings
) -> list[Finding]:
    """List a finding for each group with a significant gap. `alarms` are the same metric's."""
    series = status.series
    panel = series.panel
    pairs, starts = _select_pairs(status)
    if not pairs.size:
        return []
    sums = series.sums.sum_window(pairs, starts, panel.last_period)
    significant_pairs = SignificantPairs(
        series.pairs.groups[pairs],
        series.pairs.comparators[pairs],
        np.minimum(np.exp(-series.disparities.log_e_values[pairs]), 1),
    )
    sides = _build_sides(series, significant_pairs, starts, sums)
    excess, variance, _ = sums.moments
    z = divide_or_nan(excess, np.sqrt(variance))
    if series.metric.is_ratio:
        findings = build_rate_findings(
            panel, sums.counts, sides, significant_pairs, settings, series.metric.step, z=z
        )
    else:
        findings = _build_gap_findings(series, sums, sides, significant_pairs, settings, z)
    if has_estimated_groups(panel.cube):
        findings = list(map(mark_as_estimated, findings))
    return [
        replace(
            finding,
            since=panel.period_labels[start],
            pattern=_classify_pattern(status, group, alarms) if is_material(finding) else None,
        )
        for finding, group, start in zip(
            findings, significant_pairs.group_index, starts, strict=True
        )
    ]


def _select_pairs(status: CurrentStatus) -> tuple[IntArray, IntArray]:
    """Return the pairs in disparity, then those of other groups' lesser gaps, with their starts."""
    series = status.series
    open_pairs = status.worst_pairs[status.disparity_mask]
    starts = series.disparities.significant_starts
    minor_pairs = np.flatnonzero((starts >= 0) & ~status.disparity_mask[series.pairs.groups])
    return (
        np.concatenate([open_pairs, minor_pairs]),
        np.concatenate([status.starts[open_pairs], starts[minor_pairs]]),
    )


def _build_sides(
    series: MetricSeries, pairs: SignificantPairs, starts: IntArray, sums: PairSums
) -> FindingSides:
    metric = series.metric
    counts = series.panel.compute_rates(metric.numerator_mask, metric.denominator_mask)
    own, other = (
        [_build_side(counts, *values) for values in zip(groups, starts, rates, strict=True)]
        for groups, rates in zip(pairs[:2], sums.rates, strict=True)
    )
    shortfalls = np.abs(np.subtract(*sums.rates)) * [side.n for side in own]
    if metric.measure in _MEASURES_WITHOUT_SHORTFALL:
        shortfalls[:] = np.nan
    return own, other, to_optional_floats(shortfalls)


def _build_side(counts: GroupRates, group: int, start: int, rate: float) -> FindingSide:
    count = round(counts.count[group, start:].sum())
    return FindingSide(count, round(counts.size[group, start:].sum()), float(rate))


def _build_gap_findings(
    series: MetricSeries,
    sums: PairSums,
    sides: FindingSides,
    pairs: SignificantPairs,
    settings: SignificanceSettings,
    z: FloatArray,
) -> list[Finding]:
    panel = series.panel
    metric = series.metric
    assessment = metric.assess(sums)
    severities = assessment.get_severities()
    shown_flags = assessment.is_crossing_shown(get_one_sided_z(settings.alpha)).tolist()
    gaps, low, high = metric.estimate_interval(sums, get_critical_z(settings.alpha))
    intervals = to_intervals(low, high)
    error_ratios = estimate_finding_ratios(metric.get_error_counts(sums), settings.alpha)
    own, other, shortfalls = sides
    return [
        Finding(
            attributes=panel.get_attributes(group),
            group=panel.labels[group],
            against=panel.labels[pairs.comparator_index[index]],
            measure=metric.measure,
            severity=severities[index],
            value=float(gaps[index]),
            interval=intervals[index],
            p_value=float(pairs.p_values[index]),
            own=own[index],
            other=other[index],
            people=shortfalls[index],
            segment=panel.get_segment(group),
            z=float(z[index]),
            crossing_shown=shown_flags[index],
            error_ratio=error_ratios[index] if metric.limits.max_adverse_ratio else None,
        )
        for index, group in enumerate(pairs.group_index.tolist())
    ]


def _classify_pattern(status: CurrentStatus, group: int, alarms: Sequence[Alarm]) -> TimePattern:
    series = status.series
    panel = series.panel
    key = (panel.get_attributes(group), panel.labels[group], panel.get_segment(group))
    kinds_since_improvement: set[AlarmKind] = set()
    for alarm in sorted(alarms, key=attrgetter("period")):
        if (alarm.attributes, alarm.group, alarm.segment) == key:
            if alarm.kind == "improvement":
                kinds_since_improvement.clear()
            else:
                kinds_since_improvement.add(alarm.kind)
    if "widening" in kinds_since_improvement:
        return "widening"
    if "change" in kinds_since_improvement:
        return "changed"
    pair = int(status.worst_pairs[group])
    overall = series.sums.sum_window(pair, 0, panel.last_period)
    earlier = series.compute_disadvantage(pair, 0, status.starts[pair] - 1)[0]
    current = series.compute_disadvantage(pair, status.starts[pair], panel.last_period)[0]
    # An adverse ratio can be past its limit at a much smaller disadvantage.
    was_smaller = earlier < min(series.metric.max_disadvantage, current) / 2
    is_lasting = series.metric.assess(overall).exceeds_mask[0] and not was_smaller
    return "lasting" if is_lasting else "recent"
