"""Classes: a table per value of the decision. Only a class with a stated side gives findings."""

from typing import NamedTuple

import numpy as np

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.classes import build_sections as build_sections
from evenhand.auditing.schema import ClassResult
from evenhand.comparison.rates import compare_selection_rates
from evenhand.config.features import AggregationSettings
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import UNDECIDED
from evenhand.results.schema import Finding

MAX_CLASS_COUNT = 20


class DecisionClasses(NamedTuple):
    attribute: Attribute
    sides: list[int]  # 1 for each class that `favorable` or `adverse` names.


def is_enabled(settings: AggregationSettings) -> bool:
    return settings.classes


def spends_alpha(settings: AggregationSettings) -> bool:
    """Return False for a single stated class, which is the audit's own decision."""
    return len(settings.favorable or settings.adverse) > 1


def select_aggregates(aggregates: Aggregates) -> DecisionClasses | None:
    attribute = aggregates.cube.classes
    return None if attribute is None else DecisionClasses(attribute, aggregates.class_sides)


def analyze_aggregates(classes: DecisionClasses, context: AnalysisContext) -> AnalysisResult:
    attribute, sides = classes
    settings = context.settings
    cube = context.groups.cube
    codes = np.unique(attribute.codes[cube.person_counts > 0]).tolist()
    if len(codes) > MAX_CLASS_COUNT:
        raise InputError(
            t"{Parameter('classes')} supports at most {MAX_CLASS_COUNT} values of the decision; "
            t"column {quote_value(settings.decision)} has {len(codes):,}."
        )
    stated_count = sum(sides[code] == 1 for code in codes)
    # A table that gives no finding has the verdicts of an audit of its own.
    alpha = context.alpha / stated_count if context.alpha and stated_count else settings.alpha
    undecided_mask = cube.get_blank_mask()
    results = []
    findings: list[Finding] = []
    for code in codes:
        name = attribute.labels[code]
        is_stated = sides[code] == 1
        class_mask = attribute.codes == code
        favorable_mask = ~class_mask if is_stated and settings.adverse else class_mask
        comparison = compare_selection_rates(
            context.groups,
            np.where(undecided_mask, UNDECIDED, favorable_mask),
            settings,
            alpha,
            name,
            undecided_mask=undecided_mask if is_stated else None,
            parent_decision=cube.favorable if is_stated else None,
        )
        results.append(
            ClassResult(
                name=name,
                side=settings.positive_side if is_stated else "unstated",
                tables=comparison.tables,
                n=cube.count_people(class_mask),
            )
        )
        if is_stated and context.alpha and stated_count > 1:
            findings += comparison.findings
    return AnalysisResult({"classes": results}, findings)
