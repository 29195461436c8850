"""The banner's summary, in at most three sentences: who, how much, and how certain."""

from evenhand.auditing.report.blockers import describe_blockers
from evenhand.auditing.report.bounds import describe_bounds, describe_excluded_gaps
from evenhand.auditing.report.findings import rank_findings
from evenhand.auditing.report.queries import has_constant_decision, list_suspected_groups
from evenhand.auditing.report.suspected_gaps import summarize_suspected_gap
from evenhand.auditing.schema import AuditRecord
from evenhand.config.features import AuditSettings
from evenhand.reporting.finding_clauses import format_amount_gap, format_gap_clause, format_subject
from evenhand.reporting.finding_text import summarize_certainty
from evenhand.reporting.phrases import (
    MEASURE_NAMES,
    describe_decision,
    format_confidence_level,
    format_people,
    format_threshold,
    join_words,
)
from evenhand.results.schema import Finding
from evenhand.results.verdict import SELECTION_MEASURES, is_material


def build_summary(record: AuditRecord, closing_sentence: str | None = None) -> str:
    """Join the sentences. `closing_sentence` displaces the second of three."""
    if record.verdict == "disparity":
        statements = _describe_disparity(record)
    elif record.verdict == "inconclusive":
        statements = _describe_inconclusive_result(record)
    else:
        statements = _describe_pass(record)
    endings = [closing_sentence] if closing_sentence else []
    if not record.has_current_rule:
        statements = statements[:2]  # The size of the gap matters more than its certainty.
        endings.insert(0, f"Evenhand {record.version} gave this verdict, by a rule since replaced.")
    first, *others = filter(None, statements)
    return " ".join([first, *[*others, *endings][-2:]])


def _describe_disparity(record: AuditRecord) -> list[str]:
    worst, *others = filter(is_material, rank_findings(record))
    single_findings = [finding for finding in (worst, *others) if len(finding.attributes) == 1]
    findings = [worst, *(finding for finding in single_findings or others if finding is not worst)]
    details_by_name: dict[str, dict[str, None]] = {}
    for finding in _drop_repeated_findings(findings):
        details = details_by_name.setdefault(format_subject(finding), {})
        if detail := _format_detail(finding, record.settings):
            details[detail] = None
    items = [
        f"{name} ({join_words(list(details), None, 3)})" if details else name
        for name, details in details_by_name.items()
    ]
    clause = format_gap_clause(worst, record.settings)
    return [
        f"Treated worse: {join_words(items, None, 3)}.",
        clause and f"{clause[0].upper()}{clause[1:]}.",
        summarize_certainty(worst),
    ]


def _format_detail(finding: Finding, settings: AuditSettings) -> str:
    """Format what stands in parentheses after a group's name, or return "" if it is hidden."""
    if finding.measure == "mean_gap" and finding.value is not None:
        return f"{settings.amount} {format_amount_gap(finding)}"
    if finding.measure not in SELECTION_MEASURES:
        return MEASURE_NAMES[finding.measure]
    if finding.step:
        return f"at {finding.step}"
    if not (finding.people and round(finding.people)):
        return ""
    noun = "an excess" if finding.measure == "adverse_ratio" else "a shortfall"
    scope = " over all stages" if len(settings.stages) > 1 else ""
    return f"{noun} of about {format_people(finding.people)}{scope}"


def _drop_repeated_findings(findings: list[Finding]) -> list[Finding]:
    """Drop a segment's finding if the same one holds overall, which counts its people already."""
    keys = [
        (item.step, item.measure, item.severity, *item.attributes, *item.group) for item in findings
    ]
    pairs = list(zip(findings, keys, strict=True))
    overall_keys = {key for finding, key in pairs if finding.segment is None}
    return [finding for finding, key in pairs if finding.segment is None or key not in overall_keys]


def _describe_inconclusive_result(record: AuditRecord) -> list[str]:
    if has_constant_decision(record):
        return [_describe_constant_decision(record), "This is not a pass."]
    reason = next(describe_blockers(record), "a disparity is neither shown nor ruled out")
    suspected = list_suspected_groups(record)
    return [
        f"This is not a pass: {reason}.",
        summarize_suspected_gap(*suspected[0], record.settings) if suspected else "",
        describe_excluded_gaps(record),
    ]


def _describe_pass(record: AuditRecord) -> list[str]:
    settings = record.settings
    if has_constant_decision(record):
        return [_describe_constant_decision(record), "Check that the data leaves nobody out."]
    claim = f"favourable rate is at least {format_threshold(settings)} of the reference group's"
    if record.has_current_rule and record.tables:
        claim = (
            f"favourable rate is at least {format_threshold(settings)} of each comparison "
            f"group's, and its unfavourable rate at most {settings.max_adverse_ratio:g} "
            "times theirs"
        )
    attributes = [table.attributes[0] for table in record.tables if len(table.attributes) == 1]
    scope = f"By {join_words(attributes)}, every" if attributes else "Every"
    single_findings = [finding for finding in record.findings if len(finding.attributes) == 1]
    names = list(dict.fromkeys(map(format_subject, single_findings or record.findings)))
    return [
        f"{scope} group's {claim}, with {format_confidence_level(settings)} confidence.",
        describe_bounds(record),
        f"There is a small but real gap for {join_words(names, None, 3)}." if names else "",
    ]


def _describe_constant_decision(record: AuditRecord) -> str:
    return (
        f"{'All' if record.rate else 'None'} of the {record.people:,} people "
        f"{describe_decision(record.settings)}, so the rates cannot differ."
    )
