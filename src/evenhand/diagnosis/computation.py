"""Run every check, and assemble the record."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from evenhand.config.features import RecordSettings
from evenhand.config.options import project_settings
from evenhand.diagnosis import schema
from evenhand.diagnosis.checks.registry import Check, list_available_inputs, list_checks
from evenhand.diagnosis.context import CheckContext, find_testable_groups
from evenhand.diagnosis.evidence import Evidence, merge_evidence
from evenhand.diagnosis.report.finding_text import describe_finding
from evenhand.progress import report_progress
from evenhand.results.schema import Finding, InputIdentity
from evenhand.results.verdict import SEVERITIES, allocate_alpha, compute_verdict


def compute_diagnosis(
    context: CheckContext, input_identity: InputIdentity
) -> schema.DiagnosisRecord:
    """Run the checks on `context`, and return the record with the text of every finding."""
    checks, parts = zip(*_run_checks(context), strict=True)
    evidence = merge_evidence(parts)
    findings = sorted(evidence.findings, key=_get_finding_sort_key)
    verdict = compute_verdict(findings, is_undecided=any(check.is_undecided for check in checks))

    def list_entries[T: Struct](entry_type: type[T]) -> list[T]:
        return [entry for entry in evidence.entries if isinstance(entry, entry_type)]

    dataset = context.dataset
    record = schema.DiagnosisRecord(
        input=input_identity,
        settings=project_settings(context.settings, RecordSettings),
        rows=dataset.row_counts,
        people=len(dataset),
        verdict="nothing_found" if verdict == "within_threshold" else verdict,
        findings=findings,
        checks=list(checks),
        features=[feature.name for feature in dataset.features],
        features_left_out={
            column: exclusion.description for column, exclusion in dataset.excluded_features.items()
        },
        proxies=sorted(list_entries(schema.Proxy), key=lambda proxy: -proxy.auc),
        recovery=list_entries(schema.AttributeRecovery),
        subgroups=list_entries(schema.Subgroup),
        drivers=list_entries(schema.GapDecomposition),
        comparisons=list_entries(schema.GroupComparison),
        amplification=list_entries(schema.Amplification),
        representation=list_entries(schema.PopulationShare),
        aggregation=list_entries(schema.SlopeDifference),
        evaluation=list_entries(schema.DetectableGap),
        notes=dataset.notes,
        repeated_people=dataset.repeated_people,
    )
    described = [replace(finding, text=describe_finding(finding, record)) for finding in findings]
    return replace(record, findings=described)


def _get_finding_sort_key(finding: Finding) -> tuple[int, float]:
    """Within a severity, rank by the shortfall, which only a gap in the decision has."""
    return SEVERITIES.index(finding.severity), -round(finding.people or 0, 6)


def _run_checks(context: CheckContext) -> Iterator[tuple[schema.CheckResult, Evidence]]:
    """Run each check that has its inputs. Their shares of alpha depend on no result."""
    available = list_available_inputs(context)
    checks = list_checks(context)
    testing = [check for check in checks if check.uses_alpha and available >= set(check.inputs)]
    allocation = allocate_alpha(context.settings.alpha, None, testing)
    for check in checks:
        alpha = allocation.get(check, 0.0)
        missing_inputs = [key for key in check.inputs if key not in available]
        evidence = Evidence()
        status: schema.CheckStatus = "not_checked"
        reason = None
        if not missing_inputs:
            report_progress(f"Checking {check.source}")
            evidence = check.run(context, alpha)
            reason = evidence.incomplete_reason or _describe_omitted_groups(context, check)
            status = _get_status(evidence, is_incomplete=bool(reason))
        result = schema.CheckResult(check.source, check.name, status, missing_inputs, reason, alpha)
        yield result, evidence


def _get_status(evidence: Evidence, *, is_incomplete: bool) -> schema.CheckStatus:
    if evidence.findings:
        return "found"
    if not evidence.has_enough_data:
        return "too_few"
    return "not_checked" if is_incomplete else "nothing_found"


def _describe_omitted_groups(context: CheckContext, check: Check) -> str | None:
    max_count = check.max_group_count
    for attribute in context.cube.attributes:
        if max_count and len(find_testable_groups(attribute.codes, max_count + 1)) > max_count:
            return f"only the {max_count} largest groups of {attribute.name} were examined"
    return None
