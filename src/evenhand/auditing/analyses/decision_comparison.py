"""Comparison: the audited decision against a second one, on the people who have both."""

import numpy as np

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.comparison import build_sections as build_sections
from evenhand.auditing.schema import DecisionChanges, DecisionComparison
from evenhand.comparison.confusion import TN, TP, classify_cells, get_category_mask
from evenhand.comparison.conversion import to_counts, to_optional_floats
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rates import compare_selection_rates
from evenhand.comparison.rule import select_reference
from evenhand.config.features import AggregationSettings
from evenhand.config.types import Side
from evenhand.preprocessing.cube import UNDECIDED
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.compare)


def spends_alpha(_settings: AggregationSettings) -> bool:
    return False


def select_aggregates(aggregates: Aggregates) -> IntArray | None:
    return aggregates.cube.compared


def analyze_aggregates(compared: IntArray, context: AnalysisContext) -> AnalysisResult:
    """Describe the second decision. It gives no findings, as the verdict is on the first."""
    groups = context.groups
    cube = groups.cube
    paired_mask = (cube.favorable >= 0) & (compared >= 0)
    before = np.where(paired_mask, cube.favorable, UNDECIDED)
    after = np.where(paired_mask, compared, UNDECIDED)

    def count_people(mask: BoolArray) -> list[int]:
        return to_counts(_sum_with_overall(groups, cube.person_counts * mask))

    *group_changes, overall_changes = map(
        DecisionChanges,
        [*map(groups.get_attributes, range(groups.group_count)), []],
        [*groups.labels, []],
        count_people(paired_mask),
        count_people(after > before),
        count_people(after < before),
        [*_compute_impact_ratios(groups, before), None],
        [*_compute_impact_ratios(groups, after), None],
        _compute_accuracies(groups, before, context.settings.positive_side),
        _compute_accuracies(groups, after, context.settings.positive_side),
        strict=True,
    )
    settings = context.settings
    undecided_mask = after == UNDECIDED
    rates = compare_selection_rates(
        groups, after, settings, settings.alpha, undecided_mask=undecided_mask
    )
    comparison = DecisionComparison(
        missing=cube.count_people(~paired_mask),
        overall=overall_changes,
        groups=group_changes,
        tables=rates.tables,
    )
    return AnalysisResult({"comparison": comparison})


def _sum_with_overall(groups: GroupIndex, values: FloatArray) -> FloatArray:
    """Sum a value per cell in each group, and append the sum over all cells."""
    return np.append(groups.sum_by_group(values), values.sum())


def _compute_impact_ratios(groups: GroupIndex, favorable: IntArray) -> list[float | None]:
    rates = groups.compute_rates(favorable == 1, favorable >= 0)
    reference_index = select_reference(groups, rates.rate, rates.size)
    return to_optional_floats(divide_or_nan(rates.rate, rates.rate[reference_index]))


def _compute_accuracies(
    groups: GroupIndex, favorable: IntArray, positive_side: Side
) -> list[float | None]:
    cube = groups.cube
    outcome = np.full_like(favorable, UNDECIDED) if cube.outcome is None else cube.outcome
    categories = classify_cells(favorable, outcome, positive_side)
    correct = _sum_with_overall(groups, cube.weights * get_category_mask(categories, (TP, TN)))
    total = _sum_with_overall(groups, cube.weights * (categories >= 0))
    return to_optional_floats(divide_or_nan(correct, total))
