"""Error rates of groups that are known only by probabilities."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.comparison import rule
from evenhand.comparison.confusion import (
    CONFUSION_METRICS,
    MEASURE_BY_METRIC,
    METRICS_BY_MEASURE,
    classify_cells,
    get_category_mask,
)
from evenhand.comparison.conversion import to_estimates, transpose_columns
from evenhand.comparison.error_test import ErrorRateTest
from evenhand.comparison.estimated_rates import (
    RegressionContrast,
    build_estimated_index,
    fit_rate_regression,
    mark_as_estimated,
)
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.one_sided_outcomes import find_one_sided_groups
from evenhand.config.features import AuditSettings
from evenhand.config.types import AuditMeasure
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import Cube
from evenhand.results.schema import Finding, IntervalEstimate
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_wilson_interval
from evenhand.stats.membership import MIN_RETAINED_SHARE

_UNDEFINED_REASON = "too few people have this decision and an outcome"


class EstimatedErrors(NamedTuple):
    metrics: list[dict[str, IntervalEstimate]]  # For each group.
    findings: list[Finding]
    undecided: list[AuditMeasure]  # Among the measures with an explicit limit.


def compare_error_rates(cube: Cube, settings: AuditSettings, alpha: float) -> EstimatedErrors:
    """Regress each tested metric on the probabilities, among the people of its denominator."""
    assert cube.outcome is not None
    labels = list(settings.probabilities)
    categories = classify_cells(cube.favorable, cube.outcome, settings.positive_side)
    selection = fit_rate_regression(cube, len(labels), cube.favorable == 1, cube.favorable >= 0)
    groups = build_estimated_index(labels, selection.expected_sizes)
    reference_index = np.full(len(labels), selection.effective_sizes.argmax())
    all_cells = Attribute("", [""], np.zeros_like(cube.favorable))
    pooled_index = GroupIndex(replace(cube, attributes=[all_cells]))
    is_one_sided = find_one_sided_groups(pooled_index, cube.outcome).any()

    metrics = {}
    findings: list[Finding] = []
    decided_names = set()
    for name in MEASURE_BY_METRIC:
        metric = CONFUSION_METRICS[name]
        denominator_mask = get_category_mask(categories, metric.denominator)
        denominator_mask &= name == "ppv" or not is_one_sided
        numerator_mask = get_category_mask(categories, metric.numerator)
        regression = fit_rate_regression(cube, len(labels), numerator_mask, denominator_mask)
        rates = regression.rates
        n = regression.effective_sizes
        low, high = compute_wilson_interval(rates * n, n, get_critical_z(settings.alpha))
        metrics[name] = to_estimates(rates, low, high, _UNDEFINED_REASON)
        test = ErrorRateTest(groups, name, RegressionContrast(regression), n > 0, settings)
        found = test.find_disparities(
            alpha / len(MEASURE_BY_METRIC), reference_index, selection.rates
        )
        findings += map(mark_as_estimated, found.values())
        is_attenuated = (regression.retained_shares < MIN_RETAINED_SHARE).any()
        if test.get_decided_mask(found).all() and not is_attenuated:
            decided_names.add(name)
    undecided = [
        measure
        for measure in rule.list_required_measures(settings.limits)
        if not decided_names.issuperset(METRICS_BY_MEASURE.get(measure, ()))
    ]
    return EstimatedErrors(transpose_columns(metrics), findings, undecided)
