"""One run of the analyses on one group index: overall, by segment or by stratum."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses import allocate_audit_alpha
from evenhand.auditing.analyses.protocol import Analysis, AnalysisContext, AnalysisResult
from evenhand.comparison.group_index import GroupIndex
from evenhand.config.features import AuditSettings
from evenhand.results.schema import Finding


@dataclass(frozen=True)
class AnalysisRun:
    record_fields: Mapping[str, Any]
    findings: list[Finding]
    results: list[AnalysisResult]


def execute_analyses(
    analyses: Iterable[Analysis[Any]],
    aggregates: Aggregates,
    groups: GroupIndex,
    settings: AuditSettings,
    alpha: float,
) -> AnalysisRun:
    """Run those of `analyses` that `settings` enable, under one `alpha`."""
    alpha_by_analysis = allocate_audit_alpha(settings, alpha)
    record_fields: dict[str, Any] = {"tables": []}
    results = []
    for analysis in analyses:
        selected = analysis.select_aggregates(aggregates) if analysis.is_enabled(settings) else None
        if selected is not None:
            tables = record_fields["tables"]
            context = AnalysisContext(groups, settings, alpha_by_analysis[analysis], tables)
            result = analysis.analyze_aggregates(selected, context)
            record_fields |= result.record_fields
            results.append(result)
    findings = [finding for result in results for finding in result.findings]
    return AnalysisRun(record_fields, findings, results)
