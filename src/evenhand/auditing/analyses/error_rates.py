"""Error rates: with ground truth, which groups get the false positives and false negatives."""

import numpy as np

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.error_rates import build_sections as build_sections
from evenhand.comparison import rule
from evenhand.comparison.confusion import (
    CONFUSION_METRICS,
    FN,
    FP,
    MEASURE_BY_METRIC,
    METRICS_BY_MEASURE,
    TN,
    TP,
    classify_cells,
    get_category_mask,
)
from evenhand.comparison.contrasts import build_rate_contrast
from evenhand.comparison.conversion import (
    compute_weighted_share,
    to_counts,
    to_estimates,
    transpose_columns,
)
from evenhand.comparison.error_test import ErrorRateTest
from evenhand.comparison.one_sided_outcomes import find_one_sided_groups
from evenhand.comparison.schema import ConfusionCounts
from evenhand.comparison.tables import replace_group_fields
from evenhand.config.features import AggregationSettings
from evenhand.results.schema import IntervalEstimate
from evenhand.stats.arrays import IntArray
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_wilson_interval

_ONE_SIDED_REASON = "outcomes are known for only one of the two decisions"
_SINGLE_DECISION_METRICS = ("ppv", "npv")


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.outcome and settings.groups)


def spends_alpha(_settings: AggregationSettings) -> bool:
    return True


def select_aggregates(aggregates: Aggregates) -> IntArray | None:
    return aggregates.cube.outcome


def analyze_aggregates(outcome: IntArray, context: AnalysisContext) -> AnalysisResult:
    groups = context.groups
    settings = context.settings
    cube = groups.cube
    categories = classify_cells(cube.favorable, outcome, settings.positive_side)
    selection_rates = groups.compute_rates(cube.favorable == 1, cube.favorable >= 0)
    reference_index = rule.select_reference(groups, selection_rates.rate, selection_rates.size)
    one_sided_mask = find_one_sided_groups(groups, outcome)

    metrics = {}
    tests = {}
    for name, metric in CONFUSION_METRICS.items():
        numerator_mask = get_category_mask(categories, metric.numerator)
        denominator_mask = get_category_mask(categories, metric.denominator)
        undefined_mask = one_sided_mask & (name not in _SINGLE_DECISION_METRICS)
        rates = groups.compute_rates(numerator_mask, denominator_mask)
        low, high = compute_wilson_interval(rates.k, rates.n, get_critical_z(settings.alpha))
        metrics[name] = to_estimates(rates.rate, low, high, metric.undefined_reason)
        for group in np.flatnonzero(undefined_mask):
            metrics[name][group] = IntervalEstimate(None, None, _ONE_SIDED_REASON)
        if name in MEASURE_BY_METRIC:
            contrast = build_rate_contrast(groups, numerator_mask, denominator_mask)
            tests[name] = ErrorRateTest(groups, name, contrast, ~undefined_mask, settings)

    # A metric that no pair has can give no finding, so it spends no alpha.
    alpha = context.alpha / max(sum(test.plan.pairs[0].size > 0 for test in tests.values()), 1)
    findings_by_metric = {
        name: test.find_disparities(alpha, reference_index, selection_rates.rate)
        for name, test in tests.items()
    }
    gaps_by_metric = {
        name: test.estimate_reference_gaps(reference_index) for name, test in tests.items()
    }
    odds_gaps = map(_get_larger_gap, gaps_by_metric["tpr"], gaps_by_metric["fpr"], strict=True)
    gaps = {
        "equal_opportunity": gaps_by_metric["tpr"],
        "false_positive_rate": gaps_by_metric["fpr"],
        "equalized_odds": list(odds_gaps),
        "predictive_parity": gaps_by_metric["ppv"],
    }
    is_decided_by_measure = {
        measure: np.all(
            [tests[name].get_decided_mask(findings_by_metric[name]) for name in names], axis=0
        )
        for measure, names in METRICS_BY_MEASURE.items()
        if measure in rule.list_required_measures(settings.limits)
    }

    counts = [
        to_counts(groups.sum_by_group(cube.person_counts * (categories == category)))
        for category in (TP, FP, FN, TN)
    ]
    tables = replace_group_fields(
        context.tables,
        confusion=list(map(ConfusionCounts, *counts, strict=True)),
        metrics=transpose_columns(metrics),
        gaps=transpose_columns(gaps),
    )
    correct_mask = get_category_mask(categories, (TP, TN))
    accuracy = compute_weighted_share(cube.weights, correct_mask, categories >= 0)
    record_fields = {
        "tables": tables,
        "accuracy": None if one_sided_mask.all() else accuracy,
        "without_outcome": cube.count_people(outcome < 0),
    }
    findings = [finding for found in findings_by_metric.values() for finding in found.values()]
    return AnalysisResult(record_fields, findings, is_decided_by_measure)


def _get_larger_gap(tpr_gap: IntervalEstimate, fpr_gap: IntervalEstimate) -> IntervalEstimate:
    """Return the equalized odds gap: the larger magnitude, so that opposite gaps never cancel."""
    magnitude = min_magnitude = max_magnitude = 0.0
    for gap in (tpr_gap, fpr_gap):
        if gap.value is None or gap.interval is None:
            return IntervalEstimate(None, None, gap.reason)
        low, high = (bound or 0.0 for bound in gap.interval)
        magnitude = max(magnitude, abs(gap.value))
        min_magnitude = max(min_magnitude, low, -high)
        max_magnitude = max(max_magnitude, -low, high)
    return IntervalEstimate(magnitude, (min_magnitude, max_magnitude))
