"""The audit's first section: its main findings, and the groups that are undecided."""

from evenhand.auditing.report.queries import (
    list_suspected_groups,
)
from evenhand.auditing.report.strata import list_stratification_notes
from evenhand.auditing.report.suspected_gaps import build_suspected_gap_callout
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.rule import is_reliably_high
from evenhand.reporting.document import Section
from evenhand.reporting.findings import (
    MAX_CALLOUT_COUNT,
    build_finding_callout,
    build_findings_section,
    drop_redundant_intersections,
)
from evenhand.results.gate import find_acceptance, find_unused_acceptances
from evenhand.results.schema import Finding
from evenhand.results.verdict import SELECTION_MEASURES, SEVERITIES


def build_section(record: AuditRecord) -> Section:
    settings = record.settings
    findings = _select_findings(record)
    callouts = [build_finding_callout(finding, settings.accept) for finding in findings]
    max_inconclusive_count = max(MAX_CALLOUT_COUNT - len(findings), 1)
    for table, group in list_suspected_groups(record)[:max_inconclusive_count]:
        callouts.append(build_suspected_gap_callout(table, group, settings))
    return build_findings_section(
        callouts,
        empty_text="None. No gap is significant once every comparison is allowed for.",
        omitted_count=len(record.findings) - len(findings),
        unused_acceptances=find_unused_acceptances(record.findings, settings.accept),
        notes=list_stratification_notes(record),
    )


def rank_findings(record: AuditRecord) -> list[Finding]:
    """List the findings that are not redundant, in the record's order but with the worst first.

    The record puts single attributes first, so a HIGH intersection could miss the first page.
    """
    findings = drop_redundant_intersections(
        record.findings, get_scope=_get_scope, get_rank=_get_severity_rank
    )
    worst = next(filter(is_reliably_high, findings), None)
    return sorted(findings, key=lambda finding: finding is not worst)


def _get_severity_rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)


def _select_findings(record: AuditRecord) -> list[Finding]:
    """Return the leading findings by severity, then every other one that is accepted."""
    selected = sorted(rank_findings(record)[:MAX_CALLOUT_COUNT], key=_get_severity_rank)
    accepted = [
        finding
        for finding in record.findings
        if find_acceptance(finding, record.settings.accept) and finding not in selected
    ]
    return selected + accepted


def _get_scope(finding: Finding) -> tuple[str | None, ...]:
    measure = None if finding.measure in SELECTION_MEASURES else finding.measure
    return measure, finding.step, finding.segment
