"""Amounts: gaps in pay or a price, and in the errors of an amount that is a prediction."""

import numpy as np
from msgspec.structs import replace

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.amounts import build_sections as build_sections
from evenhand.comparison import rule
from evenhand.comparison.amount_scale import uses_log_scale
from evenhand.comparison.conversion import to_optional_floats
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.mean_gaps import MeanGapModel
from evenhand.comparison.mean_limits import ErrorSizeLimits, GapLimits
from evenhand.comparison.mean_test import MeanTest
from evenhand.comparison.schema import AmountResult, GroupTable
from evenhand.comparison.tables import replace_group_fields
from evenhand.config.features import AggregationSettings, AuditSettings
from evenhand.config.types import AuditMeasure
from evenhand.preprocessing.cube import Cube
from evenhand.results.schema import Finding, GroupVerdict
from evenhand.results.verdict import is_material
from evenhand.stats.arrays import BoolArray


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.amount and settings.groups)


def spends_alpha(_settings: AggregationSettings) -> bool:
    return True


def select_aggregates(aggregates: Aggregates) -> Cube | None:
    return aggregates.cube if "log_score" in aggregates.cube.sums else None


def analyze_aggregates(_cube: Cube, context: AnalysisContext) -> AnalysisResult:
    amount_test = build_amount_test(context.groups, context.settings)
    error_tests = _build_error_tests(amount_test, context) if context.settings.actual else []
    error_alpha = context.alpha / 4
    amount_findings = amount_test.find_disparities(context.alpha - error_alpha * len(error_tests))
    results = _build_results(amount_test, amount_findings)
    results = _add_split_blockers(results, context.tables)
    tables = context.tables and replace_group_fields(context.tables, amount=results)
    if tables and context.settings.uses_mean_gaps:
        tables = _replace_verdicts(tables, results)
    # The amount is the decision, so its gap must be decided even without an explicit limit.
    decided_mask = np.array([result.blocker is None for result in results], dtype=bool)
    is_decided_by_measure: dict[AuditMeasure, BoolArray] = {"mean_gap": decided_mask}
    findings = list(amount_findings.values())
    for test in error_tests:
        error_findings = test.find_disparities(error_alpha)
        blockers = test.run_pass_test(error_findings)[1]
        is_decided_by_measure[test.measure] = ~np.array(blockers, dtype=bool)
        # Larger amounts have larger errors, so a gap in size that is within the limit is expected.
        is_size = test.measure == "error_size"
        findings += filter(is_material if is_size else None, error_findings.values())
    undecided: list[AuditMeasure] = [] if decided_mask.all() else ["mean_gap"]
    return AnalysisResult({"tables": tables}, findings, is_decided_by_measure, undecided)


def build_amount_test(groups: GroupIndex, settings: AuditSettings) -> MeanTest:
    """Build the test of the gaps in `settings.amount` between `groups`."""
    cube = groups.cube
    lower_is_worse = settings.higher_is == "favorable"
    is_log = uses_log_scale(cube, settings)
    has_negative = not is_log and bool(cube.sums["is_negative"].any())
    limits = GapLimits(
        rule.get_mean_gap_limit("mean_gap", settings.limits),
        None if has_negative else rule.get_relative_gap_limit(settings.limits),
        is_log=is_log,
        lower_is_worse=lower_is_worse,
    )
    return MeanTest(
        model=MeanGapModel(groups, "score", is_log=is_log),
        measure="mean_gap",
        limits=limits,
        lower_is_worse=lower_is_worse,
        has_relative_gap=not has_negative,
        interval_alpha=settings.alpha,
    )


def _build_error_tests(amount_test: MeanTest, context: AnalysisContext) -> list[MeanTest]:
    settings = context.settings
    lower_is_worse = amount_test.lower_is_worse
    standard_deviations = rule.get_mean_gap_limit("mean_error", settings.limits)
    mean_test = MeanTest(
        model=MeanGapModel(context.groups, "error"),
        measure="mean_error",
        limits=GapLimits(standard_deviations, None, is_log=False, lower_is_worse=lower_is_worse),
        lower_is_worse=lower_is_worse,
        has_relative_gap=False,
        interval_alpha=settings.alpha,
    )
    size_test = MeanTest(
        model=MeanGapModel(context.groups, "absolute_error"),
        measure="error_size",
        limits=ErrorSizeLimits(
            settings.limits.error_size or settings.max_adverse_ratio,
            amount_test.model.means,
            is_proportional=amount_test.has_relative_gap,
        ),
        lower_is_worse=False,
        has_relative_gap=True,
        interval_alpha=settings.alpha,
    )
    return [mean_test, size_test]


def _build_results(test: MeanTest, findings: dict[int, Finding]) -> list[AmountResult]:
    gaps, relative_gaps = test.estimate_reference_gaps()
    pass_mask, blockers = test.run_pass_test(findings)
    means = to_optional_floats(test.model.means)
    return [
        AmountResult(
            reference=test.model.groups.labels[reference],
            mean=means[group],
            gap=gaps[group],
            relative_gap=relative_gaps[group] if test.has_relative_gap else None,
            is_log=test.model.is_log,
            verdict=rule.get_group_verdict(
                findings.get(group), passes=pass_mask[group], is_reference=group == reference
            ),
            severity=findings[group].severity if group in findings else None,
            blocker=blockers[group],
            nonpositive=round(test.model.nonpositive_counts[group]),
        )
        for group, reference in enumerate(test.reference_index.tolist())
    ]


def _add_split_blockers(
    results: list[AmountResult], tables: list[GroupTable]
) -> list[AmountResult]:
    """Prevent a pass where the split shows that missing groups or strata depend on the amount."""
    results = list(results)
    for index, group in enumerate(group for table in tables for group in table.groups):
        result = results[index]
        if group.blocker in ("unknown_group", "blank_stratum") and result.verdict != "disparity":
            verdict: GroupVerdict = "reference" if result.verdict == "reference" else "inconclusive"
            results[index] = replace(result, verdict=verdict, blocker=group.blocker)
    return results


def _replace_verdicts(tables: list[GroupTable], results: list[AmountResult]) -> list[GroupTable]:
    """Give each group the verdict on its amounts, in place of that on the median split."""
    tables = replace_group_fields(
        tables,
        verdict=[result.verdict for result in results],
        severity=[result.severity for result in results],
        blocker=[None] * len(results),
        bounds=[None] * len(results),
        people_needed=[None] * len(results),
    )
    return [replace(table, decided_share=_compute_decided_share(table)) for table in tables]


def _compute_decided_share(table: GroupTable) -> float | None:
    known_count = sum(group.n for group in table.groups)
    decided_count = sum(group.n for group in table.groups if group.verdict != "inconclusive")
    return decided_count / known_count if known_count else None
