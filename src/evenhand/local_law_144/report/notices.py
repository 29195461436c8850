"""What a reader must know before relying on the summary: its date, rate and references."""

import datetime
from collections.abc import Iterator

from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.rule import has_minimum_share
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.features import LocalLaw144Settings
from evenhand.local_law_144.report.tables import is_scoring_rate
from evenhand.periods import is_over_a_year_old
from evenhand.reporting.document import Callout
from evenhand.reporting.phrases import format_intersection, format_people


def iterate_notices(record: AuditRecord, today: datetime.date) -> Iterator[Callout]:
    """Yield a callout for each point of `record` that needs the auditor's attention."""
    settings = record.settings
    if text := _describe_date_problem(settings, today):
        yield Callout("DATE", "unsure", text)
    if is_scoring_rate(settings) and settings.higher_is == "adverse":
        text = (
            "A higher score is worse here, so the scoring rate is the share below the median. "
            "That departs from the rule, which defines it as the share above the median."
        )
        yield Callout("RATE", "unsure", text)
    tables = [*record.tables, *(table for entry in record.classes for table in entry.tables)]
    references = filter(None, (_find_small_reference(table, record.people) for table in tables))
    for name, size in dict.fromkeys((format_intersection(g.group), g.n) for g in references):
        text = (
            f"{name} has the highest rate, so its table's ratios are measured against it, though "
            f"it is under 2% of the data ({format_people(size)})."
        )
        note = (
            "The auditor may leave it out of the ratios, with a justification that is published: "
            f'--leave-out "{name}=JUSTIFICATION", or leave_out in Python or a policy.'
        )
        yield Callout("SMALL", "unsure", text, note)


def _describe_date_problem(settings: LocalLaw144Settings, today: datetime.date) -> str | None:
    audit_date = settings.audit_date
    if audit_date and audit_date > today:
        return f"The date of the audit, {audit_date}, is in the future. Today is {today}."
    if audit_date and is_over_a_year_old(audit_date, today):
        return (
            f"The date of the audit, {audit_date}, is more than a year before today, {today}. "
            "The rule asks for an audit that is at most a year old."
        )
    return None


def _find_small_reference(table: GroupTable, person_count: int) -> GroupResult | None:
    reference = next((group for group in table.groups if group.group == table.reference), None)
    return reference if reference and not has_minimum_share(reference.n, person_count) else None
