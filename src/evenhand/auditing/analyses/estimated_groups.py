"""Estimated groups: selection and error rates from the probability of being in each group."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report import estimated_groups, unknown_groups
from evenhand.auditing.schema import (
    AuditRecord,
    EstimateBlocker,
    EstimatedGroup,
    EstimatedRates,
)
from evenhand.comparison import rule
from evenhand.comparison.confusion import METRICS_BY_MEASURE
from evenhand.comparison.contrasts import build_finding_sides
from evenhand.comparison.conversion import to_estimates, to_optional_float
from evenhand.comparison.estimated_errors import compare_error_rates
from evenhand.comparison.estimated_rates import (
    MIN_COMPLETE_SHARE,
    RateRegression,
    RegressionContrast,
    build_estimated_index,
    fit_rate_regression,
    mark_as_estimated,
)
from evenhand.comparison.pairwise import PairwiseTestPlan, compute_simultaneous_z
from evenhand.comparison.rate_findings import build_rate_findings
from evenhand.comparison.rate_limits import RateAssessment, get_selection_limits
from evenhand.comparison.ratios import RatioEstimator
from evenhand.config.features import AggregationSettings
from evenhand.config.types import AuditMeasure
from evenhand.preprocessing.cube import Cube
from evenhand.reporting.document import Section
from evenhand.results.schema import Finding
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_wilson_interval
from evenhand.stats.membership import MIN_RETAINED_SHARE

_MIN_COMPARATOR_SHARE = 0.04
_MIN_STRATUM_SIZE = 100
_UNDEFINED_REASON = "the probabilities do not tell the groups apart"


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.probabilities)


def spends_alpha(_settings: AggregationSettings) -> bool:
    return True


def select_aggregates(aggregates: Aggregates) -> Cube | None:
    return aggregates.cube if "has_probabilities" in aggregates.cube.sums else None


def analyze_aggregates(cube: Cube, context: AnalysisContext) -> AnalysisResult:
    """Analyse the whole cube or, if the group index has segments, each of them."""
    groups = context.groups
    if groups.segments is None:
        estimated, findings = _analyze_cube(cube, context)
        # With known groups too, their own analyses say whether a measure is decided for them.
        measures = () if context.settings.groups else METRICS_BY_MEASURE
        is_decided_by_measure = dict.fromkeys(measures, True)
        return AnalysisResult(
            {"estimated": estimated}, findings, is_decided_by_measure, estimated.undecided
        )
    sizes = groups.sum_cells_by_segment(cube.person_counts)
    segments = np.flatnonzero(sizes >= (0 if groups.needs_tables else _MIN_STRATUM_SIZE))
    context = dataclasses.replace(context, alpha=context.alpha / max(len(segments), 1))
    estimates = []
    findings = []
    for segment in segments.tolist():
        estimated, found = _analyze_cube(
            cube.select_cells(groups.cell_segments == segment), context
        )
        estimates.append(estimated)
        findings += [replace(finding, segment=groups.segment_labels[segment]) for finding in found]
    return AnalysisResult({"estimated": estimates}, findings)


def _analyze_cube(cube: Cube, context: AnalysisContext) -> tuple[EstimatedRates, list[Finding]]:
    settings = context.settings
    if settings.outcome:
        context = dataclasses.replace(context, alpha=context.alpha / 2)
    estimated, findings = _analyze_selection_rates(cube, context)
    if not settings.outcome:
        return estimated, findings
    errors = compare_error_rates(cube, settings, context.alpha)
    groups = [
        replace(group, metrics=metrics)
        for group, metrics in zip(estimated.groups, errors.metrics, strict=True)
    ]
    estimated = replace(estimated, groups=groups, undecided=estimated.undecided + errors.undecided)
    return estimated, findings + errors.findings


def _find_blocker(
    cube: Cube, regression: RateRegression, plan: PairwiseTestPlan
) -> EstimateBlocker | None:
    all_counts = cube.restore_blank_cells().person_counts
    if regression.expected_sizes.sum() < MIN_COMPLETE_SHARE * all_counts.sum():
        return "incomplete"
    if (regression.retained_shares[plan.pairs] < MIN_RETAINED_SHARE).any():
        return "attenuated"
    return None


def _analyze_selection_rates(
    cube: Cube, context: AnalysisContext
) -> tuple[EstimatedRates, list[Finding]]:
    settings = context.settings
    labels = list(settings.probabilities)
    regression = fit_rate_regression(cube, len(labels), cube.favorable == 1, cube.favorable >= 0)
    sizes, weighted_rates, rates, _, n, _ = regression
    contrast = RegressionContrast(regression)
    groups = build_estimated_index(labels, sizes)
    plan = PairwiseTestPlan(groups, _get_comparator_sizes(regression))
    # A group that the probabilities barely identify often has the highest rate by chance.
    reference_index = rule.select_reference(
        groups, np.where(np.isnan(rates), weighted_rates, rates), n if n.any() else sizes
    )
    reference = int(reference_index[0])
    findings = _find_disparities(regression, contrast, plan, reference_index, context)
    assessment = RateAssessment(contrast.get_counts(*plan.pairs), get_selection_limits(settings))
    pass_mask = plan.is_true_for_all(assessment.is_cleared(rule.get_one_sided_z(settings.alpha)))
    pass_mask &= (n > 0) & (np.count_nonzero(n) > 1)
    blocker = _find_blocker(cube, regression, plan)
    pass_mask &= blocker is None

    table_contrast = RegressionContrast(regression, is_conservative=True)
    z_critical = compute_simultaneous_z(groups, sizes, settings.alpha)
    estimator = RatioEstimator(groups, table_contrast, z_critical)
    ratios = estimator.estimate_ratios(np.arange(len(labels)), reference_index)
    ratio_estimates = to_estimates(*ratios, _UNDEFINED_REASON)
    low, high = compute_wilson_interval(rates * n, n, get_critical_z(settings.alpha))
    rate_estimates = to_estimates(rates, low, high, _UNDEFINED_REASON)
    weighted_ratios = divide_or_nan(weighted_rates, weighted_rates[reference])
    results = [
        EstimatedGroup(
            group=[label],
            expected_n=float(sizes[group]),
            weighted_rate=to_optional_float(weighted_rates[group]),
            weighted_ratio=to_optional_float(weighted_ratios[group]),
            regression_rate=rate_estimates[group],
            regression_ratio=ratio_estimates[group],
            verdict=rule.get_group_verdict(
                findings.get(group), passes=pass_mask[group], is_reference=group == reference
            ),
            effective_n=float(n[group]),
        )
        for group, label in enumerate(labels)
    ]
    undecided: list[AuditMeasure] = []
    if settings.fits_model:  # The raw rates then set no verdict.
        undecided += ["adjusted_gap"] if blocker == "incomplete" else []
    elif any(result.verdict == "inconclusive" for result in results):
        undecided.append("impact_ratio")
    estimated = EstimatedRates(
        reference=[labels[reference]] if sizes.any() else None,
        unknown=cube.count_people(cube.sums["has_probabilities"] == 0),
        groups=results,
        undecided=undecided,
        blocker=blocker,
    )
    return estimated, list(findings.values())


def build_sections(record: AuditRecord) -> list[Section]:
    """Build both sections on people of unrecorded group: the worst cases, then the estimates."""
    return [*unknown_groups.build_sections(record), *estimated_groups.build_sections(record)]


def _get_comparator_sizes(regression: RateRegression) -> FloatArray:
    """Return the effective sizes, raised so that any group of 2% of the people is a comparator."""
    sizes = regression.expected_sizes
    min_size = _MIN_COMPARATOR_SHARE * regression.effective_sizes.sum()
    large_mask = rule.has_minimum_share(sizes, float(sizes.sum()))
    return np.maximum(regression.effective_sizes, min_size * large_mask)


def _find_disparities(
    regression: RateRegression,
    contrast: RegressionContrast,
    plan: PairwiseTestPlan,
    reference_index: IntArray,
    context: AnalysisContext,
) -> dict[int, Finding]:
    """Find gaps in the regression estimates, and check each against the weighted estimates."""
    settings = context.settings
    limits = get_selection_limits(settings)
    z_critical = rule.get_one_sided_z(settings.alpha)

    def assess_pairs(*pairs: IntArray) -> RateAssessment:
        return RateAssessment(contrast.get_counts(*pairs), limits)

    pairs = plan.find_significant_pairs(
        contrast,
        context.alpha,
        reference_index,
        is_material=lambda *pairs: assess_pairs(*pairs).exceeds_mask,
        is_crossing_shown=lambda *pairs: assess_pairs(*pairs).is_crossing_shown(z_critical),
    )
    indices = (pairs.group_index, pairs.comparator_index)
    findings = build_rate_findings(
        plan.groups,
        contrast.get_counts(*indices),
        build_finding_sides(contrast, *indices),
        pairs,
        settings,
        z=contrast.compute_z(*indices),
    )
    rates1, rates0 = regression.weighted_rates[np.array(indices)]
    ones = np.ones(len(findings))
    weighted_flags = RateAssessment((rates1, ones, rates0, ones), limits).exceeds_mask.tolist()
    adverse_mask = [finding.measure == "adverse_ratio" for finding in findings]
    weighted_values = np.where(
        adverse_mask, divide_or_nan(1 - rates1, 1 - rates0), divide_or_nan(rates1, rates0)
    )
    return {
        group: replace(
            mark_as_estimated(findings[pair]),
            weighted_value=to_optional_float(weighted_values[pair]),
            holds_when_weighted=weighted_flags[pair],
        )
        for pair, group in enumerate(pairs.group_index.tolist())
    }
