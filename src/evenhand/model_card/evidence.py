"""Reduce a result of any kind to the evidence that a card shows."""

from typing import Any

from msgspec.structs import replace

from evenhand.auditing.report.summary import build_summary
from evenhand.auditing.schema import AuditRecord
from evenhand.model_card.facts import list_facts
from evenhand.model_card.schema import Evidence, GroupFigures
from evenhand.reporting.result import Result
from evenhand.reporting.statuses import get_headline


def extract_evidence(name: str, result: Result[Any]) -> Evidence:
    """Copy the conclusions of `result`, in the words of its own report."""
    record = result.record
    settings = getattr(record, "settings", None)
    document = result.build_document()
    is_monitor = record.kind == "monitor"
    period = record.periods[-1].period if is_monitor else getattr(settings, "period", None)
    evidence = Evidence(
        name=name,
        kind=record.kind,
        title=document.title,
        input=record.input,
        rows=getattr(record, "rows", None),
        version=record.version,
        has_current_rule=record.has_current_rule,
        audit_date=getattr(settings, "audit_date", None),
        period=period,
        headline=document.verdict.text,
        summary=document.summary,
        facts=list_facts(record),
    )
    if record.kind == "verify":
        matches = not result.list_gate_failures("inconclusive")
        return replace(evidence, verified_input=record.saved_input, matches=matches)
    if not hasattr(record, "findings"):  # A search or a prediction does not judge the system.
        return evidence
    evidence = replace(
        evidence,
        findings=record.findings,
        undecided=_list_undecided_reasons(result),
        acceptances=record.settings.accept,
        labels=_list_labels(record),
        groups=_list_group_figures(record) if isinstance(record, AuditRecord) else [],
    )
    if record.kind == "diagnosis":
        return replace(evidence, undecided=[], undecided_check_count=len(evidence.undecided))
    if record.kind != "ll144":
        return evidence
    if not record.tables:
        reason = "No class is favourable or adverse, so the gaps are not judged."
        return replace(evidence, undecided=[reason])
    # The public summary has no verdict, but a review board needs Evenhand's.
    headline = get_headline(record.verdict, record.findings).text
    return replace(evidence, headline=headline, summary=build_summary(record))


def _list_undecided_reasons(result: Result[Any]) -> list[str]:
    finding_failures = result.list_gate_failures("disparity")
    return [
        text for text in result.list_gate_failures("inconclusive") if text not in finding_failures
    ]


def _list_labels(record: Any) -> list[str]:
    """List the labels of the groups and segments in `record`, of whichever kind."""
    labels = [segment.label for segment in getattr(record, "segments", ())]
    for table in getattr(record, "tables", ()):
        labels += [*group.group for group in (*table.groups, *getattr(table, "outside", ()))]
    for field in ("raw", "adjusted", "effects"):
        labels += [*(*gap.group, *gap.reference, gap.segment) for gap in getattr(record, field, ())]
    return list(dict.fromkeys(filter(None, labels)))


def _list_group_figures(record: AuditRecord) -> list[GroupFigures]:
    if record.settings.uses_mean_gaps:  # Its rates are of a split that nobody decided.
        return []
    figures = []
    for table in record.tables:
        for group in (*table.groups, *table.outside) if len(table.attributes) == 1 else ():
            accuracy = group.metrics.get("accuracy")
            figures.append(
                GroupFigures(
                    attribute=table.attributes[0],
                    group=group.group[0],
                    n=group.n,
                    rate=group.rate,
                    impact_ratio=group.impact_ratio,
                    accuracy=accuracy.value if accuracy else None,
                )
            )
    return figures
