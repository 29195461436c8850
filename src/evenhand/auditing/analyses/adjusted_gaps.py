"""Adjusted gaps: whether a gap remains among people who are alike in the controls."""

from collections.abc import Sequence

from msgspec.structs import replace

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.adjusted_gaps import build_sections as build_sections
from evenhand.auditing.report.adjusted_gaps import list_incomplete_groups
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.adjusted.schema import AdjustedGap
from evenhand.config.features import AggregationSettings, AuditSettings
from evenhand.results.schema import Finding
lazy from evenhand.auditing.step_samples import list_model_samples
lazy from evenhand.comparison.adjusted.gaps import compare_adjusted, compare_within_strata

_RAW_MEASURES = ("impact_ratio", "adverse_ratio", "mean_gap")
_MIN_EXCESS_Z = 3  # The worst of many strata overstates a gap that they share.


def is_enabled(settings: AggregationSettings) -> bool:
    return isinstance(settings, AuditSettings) and settings.fits_model


def spends_alpha(_settings: AggregationSettings) -> bool:
    return True


def select_aggregates(aggregates: Aggregates) -> Aggregates | None:
    return None if aggregates.rows is None else aggregates


def analyze_aggregates(aggregates: Aggregates, context: AnalysisContext) -> AnalysisResult:
    settings = context.settings
    # This one pass tests the segments too, so it also spends its share of the segments' pass.
    alpha = context.alpha * (2 if aggregates.cube.segments else 1)
    comparisons = [
        compare_adjusted(sample, settings, share)
        for sample, share in list_model_samples(aggregates, settings, alpha)
    ]
    gaps = [gap for comparison in comparisons for gap in comparison.gaps]
    findings = [finding for comparison in comparisons for finding in comparison.findings]
    models = [model for comparison in comparisons for model in comparison.adjustment.models]
    is_decided = all(comparison.is_decided for comparison in comparisons)
    if settings.classes:
        gaps, findings = _withdraw_offset_class_gaps(gaps, findings)
        is_decided &= len(findings) == sum(len(item.findings) for item in comparisons)
    return AnalysisResult(
        {"adjusted": gaps, "adjustment": replace(comparisons[0].adjustment, models=models)},
        findings,
        {"adjusted_gap": is_decided},
        [] if is_decided else ["adjusted_gap"],
    )


def _withdraw_offset_class_gaps(
    gaps: Sequence[AdjustedGap], findings: Sequence[Finding]
) -> tuple[list[AdjustedGap], list[Finding]]:
    """Make a class's gap inconclusive unless half of it remains in the whole decision."""
    whole_gaps = {}
    for gap in gaps:
        if gap.step is None and gap.gap.value is not None:
            whole_gaps[gap.segment, *gap.attributes, *gap.group, *gap.reference] = gap.gap.value
            whole_gaps[gap.segment, *gap.attributes, *gap.reference, *gap.group] = -gap.gap.value

    def is_offset(item: AdjustedGap | Finding, reference: list[str], value: float | None) -> bool:
        whole_gap = whole_gaps.get((item.segment, *item.attributes, *item.group, *reference))
        return bool(item.step and value and whole_gap is not None and whole_gap > value / 2)

    return [
        replace(gap, verdict="inconclusive")
        if gap.verdict == "disparity" and is_offset(gap, gap.reference, gap.gap.value)
        else gap
        for gap in gaps
    ], [item for item in findings if not is_offset(item, item.against, item.value)]


def find_stratum_disparities(
    record: AuditRecord, aggregates: Aggregates, alpha: float
) -> list[tuple[AdjustedGap, Finding]]:
    """List the adjusted disparities in single strata that no overall one in `record` covers."""
    settings = record.settings
    assert aggregates.cube.strata is not None
    # A group's last entry is against the comparator of its finding.
    overall_sizes = {
        (gap.step, *gap.attributes, *gap.group): abs(gap.coefficient or 0)
        for gap in record.adjusted
        if gap.verdict == "disparity" and gap.segment is None
    }

    def is_covered(gap: AdjustedGap) -> bool:
        min_size = abs(gap.coefficient or 0) - _MIN_EXCESS_Z * (gap.standard_error or 0)
        overall_size = overall_sizes.get((gap.step, *gap.attributes, *gap.group))
        return overall_size is not None and min_size <= overall_size

    return [
        (gap, finding)
        for sample, share in list_model_samples(aggregates, settings, alpha)
        if not (settings.classes and sample.step)
        for gap, finding in compare_within_strata(
            sample, aggregates.cube.strata.name, settings, share
        )
        if not is_covered(gap)
    ]


def supersede_raw_results(record: AuditRecord) -> AuditRecord:
    """Take the raw gaps out of the verdict of `record`, if it has adjusted ones."""
    if record.adjustment is None:
        return record
    raw_findings = list(filter(is_superseded, record.findings))
    undecided = [measure for measure in record.undecided if measure != "mean_gap"]
    if list_incomplete_groups(record) and "adjusted_gap" not in undecided:
        undecided.append("adjusted_gap")
    return replace(
        record,
        findings=[finding for finding in record.findings if not is_superseded(finding)],
        undecided=undecided,
        adjustment=replace(record.adjustment, raw_findings=raw_findings),
    )


def is_superseded(finding: Finding) -> bool:
    """Return whether `finding` is on a raw gap that the controls adjust."""
    return finding.measure in _RAW_MEASURES
