"""The verdict of a card in words, and the table of several systems."""

import datetime

from evenhand.model_card.acceptances import EXPIRY_NOTICE, list_acceptance_states
from evenhand.model_card.report.blocks import (
    describe_accepted_finding,
    list_disadvantaged_groups,
    list_earlier_disparities,
    list_worst_findings,
)
from evenhand.model_card.schema import AUDIT_KINDS, ModelCardRecord, SystemCard
from evenhand.reporting.document import Cell, Column, Section, Status, Table
from evenhand.reporting.phrases import format_group_name, join_words
from evenhand.reporting.renderers.common import MISSING_VALUE_TEXT
from evenhand.reporting.statuses import GROUP_STATUSES, get_headline


def get_card_headline(record: ModelCardRecord) -> Status:
    """Return the worst system's status. A pass with evidence missing is amber, never green."""
    headline = get_headline(record.verdict, record.findings)
    if headline.tone == "good" and any(map(list_earlier_disparities, record.systems)):
        return Status(f"{headline.text}, after an earlier disparity", "unsure")
    has_gaps = any(system.gaps for system in record.systems)
    if headline.tone == "good" and (has_gaps or record.settings.template == "annex-iv"):
        return Status(f"{headline.text}, with evidence missing", "unsure")
    return headline


def build_summary(record: ModelCardRecord) -> str:
    systems = record.systems
    worst = systems[0]
    statements = []
    if len(systems) > 1:
        verdicts = [system.verdict for system in systems]
        statements.append(
            f"Of {len(systems):,} systems, {verdicts.count('disparity'):,} with a disparity, "
            f"{verdicts.count('inconclusive'):,} inconclusive and "
            f"{verdicts.count('within_threshold'):,} within the threshold."
        )
    if findings := list_worst_findings(worst):
        scope = f" in {worst.details.system}" if len(systems) > 1 else ""
        statements.append(f"Among the most severe findings{scope}: {findings[0][0].text}")
        if names := list_disadvantaged_groups(worst, except_for=findings[0][0]):
            statements.append(f"Also treated worse: {join_words(names, None, max_count=6)}.")
    for system in filter(list_earlier_disparities, systems):
        statements.append(_describe_earlier_disparities(system, is_named=len(systems) > 1))
    if len(systems) == 1:
        statements += [gap.text for gap in worst.gaps if gap.prevents_pass][:1]
        statements.append(f"Gaps in the evidence: {len(worst.gaps):,}.")
    if record.settings.template == "annex-iv":
        statements.append(
            "This is not complete technical documentation: the provider must add each item "
            f"marked “{MISSING_VALUE_TEXT}”."
        )
    return " ".join(statements)


def _describe_earlier_disparities(system: SystemCard, *, is_named: bool) -> str:
    """Name the input files, as no record says whether a later one is of the same population."""
    pairs = list_earlier_disparities(system)
    groups = dict.fromkeys(format_group_name(f.attributes, f.group) for f, _ in pairs if f.group)
    inputs = dict.fromkeys(item.input.name for _, item in pairs)
    scope = f" of {system.details.system}" if is_named else ""
    subject = f" for {join_words(list(groups), None, max_count=6)}" if groups else ""
    return (
        f"Earlier data{scope} ({join_words(list(inputs), None)}) showed a disparity{subject}. "
        "Later data does not, which clears it only if both are of the same population."
    )


def describe_last_audit(system: SystemCard) -> str:
    """Give the stated date and the last period audited. One never stands for the other."""
    if not system.list_current(*AUDIT_KINDS):
        return "none"
    date = str(system.last_audit or "date not recorded")
    return f"{date}; latest data {system.last_period}" if system.last_period else date


def build_systems_section(record: ModelCardRecord) -> Section:
    """Build the table of systems. It has no blocks if there is only one."""
    headers = ("System", "Verdict", "Owner", "Last audit", "Acceptances about to expire")
    columns = [*map(Column, headers), Column("Evidence gaps", "count")]
    rows: list[list[Cell]] = [
        [
            system.details.system,
            _get_system_status(system),
            system.details.owner or MISSING_VALUE_TEXT,
            describe_last_audit(system),
            _describe_expiring_acceptances(system, record.date),
            len(system.gaps),
        ]
        for system in record.systems
    ]
    note = f"An acceptance is listed {EXPIRY_NOTICE.days} days before it expires, or if it fails."
    return Section("Systems", [Table("All systems", columns, rows, note)] if len(rows) > 1 else [])


def _get_system_status(system: SystemCard) -> Status:
    status = GROUP_STATUSES[system.verdict]
    has_caveat = system.gaps or any(item.findings for item in system.evidence)
    return status._replace(tone="unsure") if status.tone == "good" and has_caveat else status


def _describe_expiring_acceptances(system: SystemCard, today: datetime.date) -> str:
    texts = []
    for acceptance, is_used, failure, is_expiring in list_acceptance_states(system, today):
        if is_used and acceptance.expires < today:
            state = f"expired {acceptance.expires}"
        elif failure:
            state = "does not cover the gap"
        elif is_expiring:
            state = str(acceptance.expires)
        else:
            continue
        texts.append(f"{describe_accepted_finding(acceptance)}: {state}")
    return "; ".join(texts) or "none"
