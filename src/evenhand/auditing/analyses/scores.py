"""Scores and amounts: their distribution by group, and a score's calibration."""

from dataclasses import dataclass, field

import numpy as np

from evenhand.aggregation.group_by import Aggregates
from evenhand.aggregation.scores import ScoreDistribution
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.scores import build_sections as build_sections
from evenhand.auditing.schema import CalibrationResult, RegressionErrors
from evenhand.auditing.scoring.binned_scores import BinnedScores
from evenhand.auditing.scoring.calibration import assess_calibration
from evenhand.auditing.scoring.ranking import compute_ranking_metrics
from evenhand.auditing.scoring.summary import summarize_scores
from evenhand.comparison import rule
from evenhand.comparison.conversion import to_counts, to_optional_floats, transpose_columns
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.means import GroupMeans
from evenhand.comparison.schema import GroupTable
from evenhand.comparison.tables import replace_group_fields
from evenhand.config.features import AggregationSettings
from evenhand.config.types import AuditMeasure
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material
from evenhand.stats.arrays import divide_or_nan


@dataclass(frozen=True)
class _ScoreTests:
    findings: list[Finding] = field(default_factory=list)
    is_decided_by_measure: dict[AuditMeasure, bool] = field(default_factory=dict)
    undecided_measures: list[AuditMeasure] = field(default_factory=list)
    calibrations: list[CalibrationResult] | None = None


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.numeric_column)


def spends_alpha(settings: AggregationSettings) -> bool:
    """Return whether calibration can give a finding, which it cannot within strata."""
    return bool(settings.outcome and not settings.strata_columns)


def select_aggregates(aggregates: Aggregates) -> ScoreDistribution | None:
    return aggregates.get_scores()


def analyze_aggregates(distribution: ScoreDistribution, context: AnalysisContext) -> AnalysisResult:
    settings = context.settings
    cube = context.groups.cube
    binned = BinnedScores(distribution, settings)
    # Without the cells that have no score, this index has the same groups as the binned one.
    scored_cube = cube.select_cells(cube.sums["has_score"] > 0)
    groups = GroupIndex(scored_cube, [table.crossing for table in binned.groups.tables])
    means = GroupMeans(groups, "score", lower_is_worse=settings.higher_is == "favorable")
    tests = _test_calibration(binned, groups, context)
    errors = None
    if settings.actual:
        errors = _summarize_errors(GroupMeans(groups, "error", lower_is_worse=True), settings.alpha)
    summary = summarize_scores(binned, means, cube.person_counts.sum(), tests.calibrations, errors)
    return AnalysisResult(
        {"scores": summary, "tables": _add_ranking_metrics(binned, context)},
        tests.findings,
        tests.is_decided_by_measure,
        tests.undecided_measures,
    )


def _test_calibration(
    binned: BinnedScores, groups: GroupIndex, context: AnalysisContext
) -> _ScoreTests:
    outcome = binned.cube.outcome
    if outcome is None or not (outcome >= 0).any():
        return _ScoreTests()
    cell_outcomes = groups.cube.outcome
    assert cell_outcomes is not None
    design_effects = groups.compute_design_effects(cell_outcomes == 1, cell_outcomes >= 0)
    # Without a share of alpha, the test can only withhold a pass.
    alpha = context.alpha or context.settings.alpha / 4
    calibrations, findings = assess_calibration(binned, outcome, design_effects, alpha)
    undecided_measures: list[AuditMeasure] = []
    if context.settings.strata_name:  # The test is pooled, so its gap may be one between strata.
        undecided_measures = ["calibration"] if any(map(is_material, findings)) else []
        findings = []
    limit = rule.get_gap_limit("calibration", context.settings.limits)
    within_limit = [calibration.gap.is_within(limit) for calibration in calibrations]
    is_decided = rule.is_measure_decided(binned.groups, within_limit, findings, "calibration")
    return _ScoreTests(findings, {"calibration": is_decided}, undecided_measures, calibrations)


def _summarize_errors(errors: GroupMeans, alpha: float) -> list[RegressionErrors]:
    absolute_sums = errors.groups.sum_by_group(errors.groups.cube.sums["absolute_error"])
    return list(
        map(
            RegressionErrors,
            to_counts(errors.size),
            errors.estimate_means(alpha),
            to_optional_floats(divide_or_nan(absolute_sums, errors.weight)),
            to_optional_floats(np.sqrt(errors.mean_square)),
            strict=True,
        )
    )


def _add_ranking_metrics(binned: BinnedScores, context: AnalysisContext) -> list[GroupTable]:
    outcome = context.groups.cube.outcome
    if outcome is None:
        return context.tables
    ranking_metrics = transpose_columns(compute_ranking_metrics(context.groups, outcome, binned))
    groups = [group for table in context.tables for group in table.groups]
    metrics = [group.metrics | added for group, added in zip(groups, ranking_metrics, strict=True)]
    return replace_group_fields(context.tables, metrics=metrics)
