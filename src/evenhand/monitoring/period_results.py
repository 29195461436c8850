"""Each period's estimates, all against one reference so that they are comparable over time."""

from collections.abc import Sequence

import numpy as np

from evenhand.comparison.conversion import (
    to_counts,
    to_estimates,
    to_intervals,
    to_optional_float,
    to_optional_floats,
)
from evenhand.comparison.rule import select_reference
from evenhand.monitoring.completeness import PeriodCompleteness
from evenhand.monitoring.metric_series import MetricSeries
from evenhand.monitoring.panel import Panel
from evenhand.monitoring.schema import (
    GAP_KEYS,
    GroupPeriodResult,
    OutcomeStatus,
    PeriodResult,
    PeriodTable,
)
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_ratio_interval

_MIN_REFERENCE_RATIO = 0.9
_UNDEFINED_REASON = "this period has too little to compare"

type _FlatEstimates = tuple[FloatArray, FloatArray, FloatArray]


def select_trend_references(panel: Panel) -> IntArray:
    """Return, for each group, the largest group of its table whose rate is near the highest.

    The highest rate is often a small group's, whose sampling noise would enter every ratio.
    """
    counts = panel.selection_rates
    rates = divide_or_nan(counts.k.sum(axis=1), counts.n.sum(axis=1))
    sizes = panel.current_sizes
    candidate_mask = panel.reference_candidate_mask
    highest_rates = rates[select_reference(panel, rates, sizes, candidate_mask)]
    near_highest_mask = rates >= _MIN_REFERENCE_RATIO * highest_rates
    return select_reference(panel, sizes * near_highest_mask, sizes, candidate_mask)


def list_period_results(
    all_series: Sequence[MetricSeries],
    completeness: PeriodCompleteness,
    references: IntArray,
    alpha: float,
) -> list[PeriodResult]:
    """List every period's result. The first of `all_series` is the overall selection rate."""
    panel = completeness.panel
    cube = panel.cube
    favorable_mask = cube.favorable == 1
    favorable_counts = panel.sum_distinct_by_period(cube.person_counts * favorable_mask)
    rates = divide_or_nan(
        panel.sum_distinct_by_period(cube.weights * favorable_mask),
        panel.sum_distinct_by_period(cube.weights * (cube.favorable >= 0)),
    )
    group_results = _list_group_results(all_series, references, alpha)
    results = []
    for period, label in enumerate(panel.period_labels):
        size = round(panel.period_sizes[period])
        offset = period * panel.group_count
        period_groups = group_results[offset : offset + panel.group_count]
        tables = []
        for table in panel.tables:
            groups = [group for group in period_groups[table.group_slice] if group.n]
            unknown_count = size - round(panel.group_sizes[table.group_slice, period].sum())
            tables.append(PeriodTable(table.attributes, unknown_count, groups))
        outcome_status: OutcomeStatus | None = None
        if cube.outcome is not None and size:
            outcome_status = "counted" if completeness.mature_mask[period] else "waiting"
        result = PeriodResult(
            period=label,
            people=size,
            favorable=round(favorable_counts[period]),
            rate=to_optional_float(rates[period]),
            outcomes=outcome_status,
            tables=tables,
        )
        results.append(result)
    return results


def _list_group_results(
    all_series: Sequence[MetricSeries], references: IntArray, alpha: float
) -> list[GroupPeriodResult]:
    """List one result for each period and group, in period-major order."""
    selection = all_series[0]
    panel = selection.panel
    pairs = np.flatnonzero(selection.pairs.comparators == references[selection.pairs.groups])
    periods = np.arange(panel.period_count)[None, :]

    def flatten_estimates(pair_estimates: FloatArray, reference_value: float) -> _FlatEstimates:
        estimates = np.full((3, panel.group_count, panel.period_count), np.nan)
        estimates[:, selection.pairs.groups[pairs]] = pair_estimates
        # A reference has a value wherever some group is compared with it.
        defined_groups, defined_periods = np.nonzero(np.isfinite(estimates[0]))
        estimates[:, references[defined_groups], defined_periods] = reference_value
        return estimates[0].T.ravel(), estimates[1].T.ravel(), estimates[2].T.ravel()

    def estimate_each_period(series: MetricSeries) -> _FlatEstimates:
        sums = series.sums.sum_window(pairs, periods, periods)
        estimates = series.metric.estimate_interval(sums, get_critical_z(alpha))
        return flatten_estimates(estimates, 1 if series.metric.is_ratio else 0)

    ratios, low, high = estimate_each_period(selection)
    segment_starts = np.minimum(selection.segment_starts[pairs], periods)
    segment_sums = selection.sums.sum_window(pairs, segment_starts, periods)
    running_estimates = selection.metric.estimate_sequential_interval(segment_sums, alpha)
    running_ratios = to_estimates(*flatten_estimates(running_estimates, 1), _UNDEFINED_REASON)
    gaps_by_key = {
        GAP_KEYS[series.metric.measure]: to_estimates(
            *estimate_each_period(series), _UNDEFINED_REASON
        )
        for series in all_series
        if not series.metric.is_ratio
    }
    adverse_counts = selection.metric.assess(
        selection.sums.sum_window(pairs, periods, periods)
    ).adverse_counts
    k1, n1, k0, n0 = adverse_counts
    adverse_values = divide_or_nan(k1 * n0, k0 * n1)
    adverse_bounds = compute_ratio_interval(*adverse_counts, get_critical_z(alpha))
    adverse_estimates = flatten_estimates(np.array([adverse_values, *adverse_bounds]), 1)
    shares = divide_or_nan(panel.group_sizes, panel.get_period_table_totals(panel.group_sizes))
    # One column for each field of GroupPeriodResult.
    columns = (
        panel.labels * panel.period_count,
        to_counts(panel.group_sizes.T.ravel()),
        to_counts(panel.selection_rates.count.T.ravel()),
        to_optional_floats(panel.selection_rates.rate.T.ravel()),
        to_optional_floats(shares.T.ravel()),
        to_optional_floats(ratios),
        to_intervals(low, high),
        running_ratios,
        ({key: gaps[index] for key, gaps in gaps_by_key.items()} for index in range(len(ratios))),
        to_estimates(*adverse_estimates, _UNDEFINED_REASON),
    )
    return list(map(GroupPeriodResult, *columns, strict=True))
