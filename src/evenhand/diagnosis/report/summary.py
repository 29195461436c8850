"""The headline, the summary and the next steps of a diagnosis."""

from evenhand.config.types import Measure
from evenhand.diagnosis.report.descriptions import describe_undecided_check, format_subgroup_name
from evenhand.diagnosis.schema import DetectableGap, DiagnosisRecord, DiagnosisVerdict
from evenhand.reporting.adjusted.statements import format_direction
from evenhand.reporting.document import Status, Unit
from evenhand.reporting.finding_clauses import (
    format_amount_gap,
    format_gap_clause,
    format_subject,
    iterate_gap_statements,
)
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import describe_decision, format_group_name, join_words
from evenhand.results.schema import BiasSource, Finding
from evenhand.results.verdict import SELECTION_MEASURES, is_material

_HEADLINES: dict[DiagnosisVerdict, Status] = {
    "disparity": Status("Possible sources of bias found", "bad"),
    "inconclusive": Status("Inconclusive: some sources could not be checked", "unsure"),
    "nothing_found": Status("No source of bias found past its limit", "good"),
}
# `value` has the unit given, and `own` and `other` are percentages.
_CLAUSE_BY_MEASURE: dict[Measure, tuple[str, Unit]] = {
    "proxy": ("{name} can be told from others by {columns} (AUC {value})", "ratio"),
    "subgroup_rate": ("among those with {name}, {own} {decision} ({other} expected)", "number"),
    "subgroup_errors": (
        "among those with {name}, {own} got a wrong decision ({other} expected)",
        "number",
    ),
    "past_gap": ("for {name}, the rate in {column} is {own}, {against}", "points"),
    "amplification": ("{name} is {own} of those favoured now, but {other} in {column}", "points"),
    "merit_gap": ("for {name} at the same score, {column} is {size} than {for_other}", "number"),
    "representation": ("{name} is {own} of the data, but {other} of the population", "number"),
    "missing": ("for {name}, {column} is missing in {own} of cases, {against}", "points"),
    "measurement_error": ("for {name}, the error in {column} is {size} than {for_other}", "number"),
    "measurement_noise": ("for {name}, the noise in {column} is {size} than {for_other}", "number"),
    "slope": ("for {name}, the effect of {column} differs by {value} from others'", "points"),
    "override_against": ("for {name}, {own} of approvals were overturned, {against}", "points"),
    "override_for": ("for {name}, {own} of refusals were lifted, {against}", "points"),
}
_NEXT_STEPS: dict[BiasSource, str] = {
    "drivers": "Ask whether each feature that goes with a gap is needed for the job or the risk. "
    "A gap that no feature accounts for calls for a review of individual decisions.",
    "proxies": "Ask whether each proxy is needed. Dropping one seldom helps while others remain: "
    "evenhand mitigate looks for a less discriminatory model.",
    "subgroups": "Read a sample of the cases in each subgroup, to see what they share.",
    "history": "Find out how the labels came about, and train on a direct measure of what you "
    "want to predict if there is one.",
    "representation": "Look at who never reaches the data: outreach, eligibility and sampling.",
    "measurement": "Find out why values are missing or wrong for a group, and what the decision "
    "does with them.",
    "aggregation": "Test the model's accuracy for each group, and replace features that work for "
    "only some.",
    "deployment": "Record a reason for each override, and review the reasons by group.",
}


def get_headline(record: DiagnosisRecord) -> Status:
    """Return the verdict's headline, which is not green beside a finding within its limit."""
    if record.verdict == "nothing_found" and record.findings:
        return Status("Nothing past its limit, but a small but real gap", "unsure")
    return _HEADLINES[record.verdict]


def build_summary(record: DiagnosisRecord) -> str:
    """Build at most three sentences: the worst findings, and how sure they are."""
    coverage = ""
    if unchecked_count := sum(check.status == "not_checked" for check in record.checks):
        share = f"{unchecked_count} of the {len(record.checks)}"
        coverage = f"; {share} checks could not run, and are not cleared"
    material = list(filter(is_material, record.findings))
    if not (findings := material or record.findings):
        first = f"The checks that ran found nothing beyond chance{coverage}."
        gap_reasons = [
            f"This is not a pass. {describe_undecided_check(check)}"
            for check in record.checks
            if check.name == "gap" and check.reason
        ]
        return " ".join([first, *(gap_reasons or describe_small_groups(record))])
    clauses = [_format_clause(finding, record) for finding in findings]
    lead = "Most serious: " if material else "There is a small but real gap: "
    subject = "These associations are" if len(findings) > 1 else "This association is"
    certainty = f"{subject} beyond chance, but not proof of cause{coverage}."
    return " ".join([*iterate_gap_statements(lead, clauses), certainty])


def _format_clause(finding: Finding, record: DiagnosisRecord) -> str:
    settings = record.settings
    if finding.measure in (*SELECTION_MEASURES, "mean_gap"):
        return format_gap_clause(finding, settings)
    other_name = finding.against and format_group_name(finding.attributes, finding.against)
    if finding.measure == "adjusted_gap":
        size = format_direction(finding.value or 0, "points")
        if record.has_amount_gaps:
            size = format_amount_gap(finding)
        quantity = settings.amount if record.has_amount_gaps else "the favourable rate"
        subject = format_subject(finding)
        return f"for {subject} after controls, {quantity} is {size} than for {other_name}"
    template, unit = _CLAUSE_BY_MEASURE[finding.measure]
    format_name = format_subgroup_name if finding.source == "subgroups" else format_group_name
    other_rate = format_number(finding.other.value if finding.other else None, "percent")
    return template.format(
        name=format_name(finding.attributes, finding.group),
        value=format_number(finding.value, unit),
        size=format_amount_gap(finding),
        own=format_number(finding.own.value if finding.own else None, "percent"),
        other=other_rate,
        against=f"against {other_rate} for {other_name}",
        for_other=f"for {other_name}",
        decision=describe_decision(settings),
        column=next(iter(finding.columns), ""),
        columns=join_words(finding.columns, max_count=3) or "the features",
    )


def describe_small_groups(record: DiagnosisRecord) -> list[str]:
    """Return a sentence on the groups in which a disparity could go undetected, if any."""
    rows = [row for row in record.evaluation if row.too_small]
    return [f"Small enough to hide a disparity: {_format_small_groups(rows)}."] if rows else []


def _format_small_groups(rows: list[DetectableGap]) -> str:
    names = [format_group_name(row.attributes, row.group) for row in rows if len(row.group) == 1]
    parts = [join_words(names, max_count=3)] if names else []
    if intersection_count := len(rows) - len(names):
        parts.append(f"{intersection_count:,} of the intersections")
    return "; ".join(parts)


def list_next_steps(record: DiagnosisRecord) -> list[str]:
    """Return a step for each source with a material finding, and for undecided checks."""
    sources = dict.fromkeys(finding.source for finding in record.findings if is_material(finding))
    steps = [_NEXT_STEPS[source] for source in sources if source]
    if any(check.needs for check in record.checks):
        steps.append("Add the columns that the unchecked sources need, and diagnose again.")
    if any(check.status == "too_few" for check in record.checks):
        steps.append("Gather more data on the smallest groups, for example from earlier periods.")
    return steps or ["Keep this result (--out diagnosis.json), and watch new decisions."]
