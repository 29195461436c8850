"""Calibration by group: whether the same score predicts the same outcome rate in every group."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.auditing.schema import POOLED_COMPARATOR, CalibrationPoint, CalibrationResult
from evenhand.auditing.scoring.binned_scores import BinnedScores, merge_bins
from evenhand.comparison.conversion import to_counts, to_estimates, to_optional_float
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rule import get_gap_limit, get_gap_severity
from evenhand.results.schema import Finding, FindingSide
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.distributions import compute_chi_squared_p_value, get_critical_z
from evenhand.stats.intervals import compute_wilson_interval
from evenhand.stats.multiplicity import apply_holm
from evenhand.stats.stratified import compute_cmh_p_value, compute_excess_and_variance

_MIN_ASYMPTOTIC_VARIANCE = 5
_SLOPE_RADIUS = 3  # The non-empty bins on either side that estimate a bin's slope.


class _BinSums(NamedTuple):
    """Sums by group (rows) and bin (columns), scaled to each group's effective sample size."""

    person_counts: FloatArray  # Not scaled.
    n: FloatArray
    k: FloatArray
    score_sums: FloatArray
    excess: FloatArray  # Events beyond those expected at the other groups' rate.
    variance: FloatArray
    overlap: FloatArray  # The Mantel-Haenszel weight, n1 n0 / (n1 + n0).


def assess_calibration(
    binned: BinnedScores, outcome: IntArray, design_effects: FloatArray, alpha: float
) -> tuple[list[CalibrationResult], list[Finding]]:
    """Compare each group with all others at the same scores, testing at `alpha`.

    `outcome` is that of the binned cube, which does not link a person's rows. Each group's
    sample is divided by its entry in `design_effects` instead.
    """
    groups = binned.groups
    z_critical = get_critical_z(binned.settings.alpha)
    known_mask = outcome >= 0
    event_mask = binned.get_event_mask(outcome)
    rates = groups.compute_rates(event_mask, known_mask)
    rates = replace(rates, k=rates.k / design_effects, n=rates.n / design_effects)
    fine = _sum_fine_bins(binned, event_mask, known_mask, rates.n)
    coarse_bins = merge_bins(binned.sum_by_bin(binned.cube.weights * known_mask))
    merge_matrix = np.eye(coarse_bins.max() + 1)[coarse_bins]
    coarse = _BinSums(*(sums @ merge_matrix for sums in fine))

    # Two tests, with Bonferroni's correction: of the average gap, and of a gap in any coarse bin.
    excess = fine.excess.sum(axis=1)
    variance = fine.variance.sum(axis=1)
    overlap = fine.overlap.sum(axis=1)
    testable_mask = variance >= _MIN_ASYMPTOTIC_VARIANCE
    average_p_values = np.where(testable_mask, compute_cmh_p_value(excess, variance), np.nan)
    shape_p_values = _test_bin_excess(coarse.excess, coarse.variance)
    p_values = np.minimum(2 * np.fmin(average_p_values, shape_p_values), 1)
    gaps = divide_or_nan(excess, overlap)
    margins = np.where(
        testable_mask, z_critical * divide_or_nan(np.sqrt(variance), overlap), np.nan
    )
    gap_estimates = to_estimates(
        gaps, gaps - margins, gaps + margins, "nobody else has the same scores"
    )

    low, high = compute_wilson_interval(rates.k, rates.n, z_critical)
    actual_rates = to_estimates(
        rates.rate, low, high, "nobody in the group has both a score and an outcome"
    )
    mean_predictions, errors, fit_p_values = np.full((3, groups.group_count), np.nan)
    if binned.is_probability:
        residuals = coarse.k - coarse.score_sums
        residual_variance = coarse.score_sums * (1 - divide_or_nan(coarse.score_sums, coarse.n))
        mean_predictions = divide_or_nan(fine.score_sums.sum(axis=1), rates.n)
        errors = divide_or_nan(np.abs(residuals).sum(axis=1), rates.n)
        fit_p_values = _test_bin_excess(residuals, residual_variance)
    results = [
        CalibrationResult(
            n=round(rates.size[group]),
            mean_prediction=to_optional_float(mean_predictions[group]),
            actual_rate=actual_rates[group],
            error=to_optional_float(errors[group]),
            fit_p_value=to_optional_float(fit_p_values[group]),
            gap=gap_estimates[group],
            p_value=to_optional_float(p_values[group]),
            curve=curve,
        )
        for group, curve in enumerate(_build_reliability_curves(coarse, z_critical))
    ]

    # The harm is to be underrated: to have better outcomes than others with the same score.
    harm_sign = 1 if binned.settings.higher_is == "favorable" else -1
    underrated_mask = coarse.excess * harm_sign > z_critical * np.sqrt(coarse.variance)
    underrated_mask |= (gaps * harm_sign > margins)[:, None]
    weights = np.full(groups.group_count, 1 / max(np.isfinite(p_values).sum(), 1))
    significant_mask = apply_holm(np.nan_to_num(p_values, nan=1), weights, alpha)
    findings = [
        _build_finding(binned, coarse, group, underrated_mask[group], float(p_values[group]))
        for group in np.flatnonzero(significant_mask & underrated_mask.any(axis=1)).tolist()
    ]
    return results, findings


def _sum_fine_bins(
    binned: BinnedScores, event_mask: BoolArray, known_mask: BoolArray, effective_sizes: FloatArray
) -> _BinSums:
    cube = binned.cube
    group_weights = binned.groups.sum_by_group(cube.weights * known_mask)
    scale = np.nan_to_num(divide_or_nan(effective_sizes, group_weights))[:, None]
    n, k, score_sums = (
        binned.sum_by_group_and_bin(values * known_mask) * scale
        for values in (cube.weights, cube.weights * event_mask, cube.sums["score"])
    )
    person_counts = binned.sum_by_group_and_bin(cube.person_counts * known_mask)
    excess, variance, overlap = _compare_with_other_groups(binned.groups, n, k, score_sums)
    return _BinSums(person_counts, n, k, score_sums, excess, variance, overlap)


def _compare_with_other_groups(
    groups: GroupIndex, n: FloatArray, k: FloatArray, score_sums: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compute the `excess`, `variance` and `overlap` of `_BinSums`."""
    excess, variance, overlap = np.zeros((3, *n.shape))
    for table in groups.tables:
        rows = table.group_slice
        n1 = n[rows]
        k1 = k[rows]
        total_n = n1.sum(axis=0)
        total_k = k1.sum(axis=0)
        mean_scores = np.nan_to_num(divide_or_nan(score_sums[rows].sum(axis=0), total_n))
        raw_excess, variance[rows] = compute_excess_and_variance(k1, n1, total_k - k1, total_n - n1)
        # A group may sit at one end of a bin, which the overall slope accounts for.
        slopes = _estimate_local_slopes(mean_scores, total_k, total_n)
        excess[rows] = raw_excess - slopes * (score_sums[rows] - n1 * mean_scores)
        overlap[rows] = np.nan_to_num(divide_or_nan(n1 * (total_n - n1), total_n))
    return excess, np.maximum(variance, 0), overlap


def _estimate_local_slopes(mean_scores: FloatArray, k: FloatArray, n: FloatArray) -> FloatArray:
    """Estimate the derivative of the outcome rate by the score, across each bin's neighbours."""
    slopes = np.zeros(len(mean_scores))
    bins = np.flatnonzero(n > 0)
    if len(bins) > 1:
        indices = np.arange(len(bins))
        left = bins[np.maximum(indices - _SLOPE_RADIUS, 0)]
        right = bins[np.minimum(indices + _SLOPE_RADIUS, len(bins) - 1)]
        rate_changes = k[right] / n[right] - k[left] / n[left]
        score_changes = mean_scores[right] - mean_scores[left]
        slopes[bins] = np.nan_to_num(divide_or_nan(rate_changes, score_changes))
    return slopes


def _test_bin_excess(excess: FloatArray, variance: FloatArray) -> FloatArray:
    """Compute each group's chi-squared p-value, over the bins with enough variance for it."""
    large_mask = variance >= _MIN_ASYMPTOTIC_VARIANCE
    statistic = np.where(large_mask, divide_or_nan(excess**2, variance), 0).sum(axis=1)
    return compute_chi_squared_p_value(statistic, large_mask.sum(axis=1))


def _build_reliability_curves(sums: _BinSums, z_critical: float) -> list[list[CalibrationPoint]]:
    mean_scores = divide_or_nan(sums.score_sums, sums.n)
    rates = divide_or_nan(sums.k, sums.n)
    low, high = compute_wilson_interval(sums.k, sums.n, z_critical)
    curves = []
    for group, person_counts in enumerate(sums.person_counts):
        estimates = to_estimates(rates[group], low[group], high[group], "")
        scores = mean_scores[group].tolist()
        points = map(CalibrationPoint, scores, to_counts(person_counts), estimates, strict=True)
        curves.append([point for point in points if point.n])
    return curves


def _build_finding(
    binned: BinnedScores, sums: _BinSums, group: int, bin_mask: BoolArray, p_value: float
) -> Finding:
    """Build the finding of `group`, on the bins in which it is underrated."""
    settings = binned.settings
    person_count, n, k, _, excess, variance, overlap = (
        float(values[group] @ bin_mask) for values in sums
    )
    gap = excess / overlap
    margin = get_critical_z(settings.alpha) * variance**0.5 / overlap
    return Finding(
        attributes=binned.groups.get_attributes(group),
        group=binned.groups.labels[group],
        against=[POOLED_COMPARATOR],
        measure="calibration",
        severity=get_gap_severity(gap, get_gap_limit("calibration", settings.limits)),
        value=gap,
        interval=(gap - margin, gap + margin),
        p_value=p_value,
        own=FindingSide(None, round(person_count), k / n),
        other=FindingSide(None, 0, min(max(k / n - gap, 0.0), 1.0)),
    )
