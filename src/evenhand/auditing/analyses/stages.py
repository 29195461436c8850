"""Stages: each step of a funnel, on those who entered it. Overall parity clears no stage."""

import numpy as np

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.stages import build_sections as build_sections
from evenhand.auditing.schema import StageResult
from evenhand.comparison.rates import compare_selection_rates
from evenhand.config.features import AggregationSettings
from evenhand.preprocessing.cube import NOT_ENTERED, UNDECIDED
from evenhand.results.schema import Finding
from evenhand.stats.arrays import IntArray


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.stages)


def spends_alpha(settings: AggregationSettings) -> bool:
    """Return False for a single stage, which is the audit's own decision."""
    return len(settings.stages) > 1


def select_aggregates(aggregates: Aggregates) -> list[IntArray] | None:
    return aggregates.cube.stages or None


def analyze_aggregates(decisions: list[IntArray], context: AnalysisContext) -> AnalysisResult:
    groups = context.groups
    settings = context.settings
    cube = groups.cube
    last_index = len(decisions) - 1
    # One test per stage and, except within segments, a cumulative one per inner stage.
    is_cumulative = groups.segments is None
    alpha = context.alpha / (max(2 * last_index, 1) if is_cumulative else len(decisions))
    stages = []
    findings: list[Finding] = []
    for index, (name, decision) in enumerate(zip(settings.stages, decisions, strict=True)):
        tables = cumulative_tables = context.tables
        undecided_mask = cube.get_undecided_mask(index)
        if last_index:
            comparison = compare_selection_rates(
                groups, decision, settings, alpha, name, undecided_mask=undecided_mask
            )
            tables = comparison.tables
            findings += comparison.findings
        if not is_cumulative:
            cumulative_tables = []
        elif index == 0:
            cumulative_tables = tables
        elif index < last_index:
            cumulative = compare_selection_rates(
                groups,
                np.where(decision == NOT_ENTERED, 0, decision),
                settings,
                alpha,
                f"{settings.stages[0]} to {name}",
                undecided_mask=undecided_mask,
                pending_mask=cube.get_pending_mask(index),
            )
            cumulative_tables = cumulative.tables
            findings += cumulative.findings
        stages.append(
            StageResult(
                name=name,
                entered=cube.count_people(decision >= 0),
                passed=cube.count_people(decision == 1),
                pending=cube.count_people(decision == UNDECIDED),
                tables=tables,
                cumulative=cumulative_tables,
            )
        )
    return AnalysisResult({"stages": stages}, findings)
