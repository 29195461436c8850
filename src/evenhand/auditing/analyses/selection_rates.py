"""Selection rates: which groups get the favourable decision less often."""

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.rates import build_sections as build_sections
from evenhand.comparison.rates import compare_selection_rates
from evenhand.config.features import AggregationSettings
from evenhand.preprocessing.cube import UNDECIDED, Cube


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.groups)


def spends_alpha(settings: AggregationSettings) -> bool:
    return not settings.uses_mean_gaps


def select_aggregates(aggregates: Aggregates) -> Cube:
    return aggregates.cube


def analyze_aggregates(cube: Cube, context: AnalysisContext) -> AnalysisResult:
    comparison = compare_selection_rates(
        context.groups,
        cube.favorable,
        context.settings,
        context.alpha,
        undecided_mask=cube.favorable == UNDECIDED,
        pending_mask=cube.get_pending_mask(),
    )
    findings = comparison.findings
    if context.settings.uses_mean_gaps:
        # Only a gap that missing data could hide in a stratum, which has no p-value, still counts.
        findings = [finding for finding in findings if finding.p_value is None]
    return AnalysisResult({"tables": comparison.tables}, findings)
