"""An audit's next steps. They name no option, because a report may come from any interface."""

from evenhand.auditing.report.queries import (
    describe_failing_strata,
    has_constant_decision,
    list_suspected_groups,
)
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.schema import PassBlocker
from evenhand.reporting.phrases import DIAGNOSIS_NEXT_STEP, format_group_name

STRATA_STEP = (
    "If people applied for different jobs, sites or products, compare like with like: "
    "audit again with that column as the strata."
)
OUTCOME_STEP = (
    "Equal rates can hide unequal errors. If you know what happened later, audit again "
    "with that column as the outcome."
)
REFERENCE_STEP = (
    "To judge the others against the small favoured group, audit again with it as the reference."
)
_MORE_DATA_STEP = "Gather more data, for example from earlier periods"
_MAX_UNKNOWN_PERCENT = 5
_STEP_BY_BLOCKER: dict[PassBlocker, str] = {
    "no_comparator": "Find out why some groups have nobody to be compared with. If groups are "
    "steered to different jobs, sites or products, audit that choice.",
    "unknown_group": "Record people's groups when they apply, not after the decision.",
    "blank_stratum": "Record each person's job, site or product, whatever the decision.",
    "missing_decisions": "Find out why some people have no decision, and audit again when they do.",
    "small_favored_group": REFERENCE_STEP,
}


def list_next_steps(record: AuditRecord) -> list[str]:
    if has_constant_decision(record):
        return [
            "Check that the data holds people with each result, and that any cutoff is on the "
            "same scale as the score. Then audit again."
        ]
    settings = record.settings
    steps = []
    if record.verdict == "disparity":
        steps.append(
            "Have counsel review these findings, and ask whether each criterion behind the gap "
            "is needed."
        )
        if not settings.strata_name:
            steps.append(STRATA_STEP)
        steps.append(DIAGNOSIS_NEXT_STEP)
    if describe_failing_strata(record):
        steps.append(f"Audit each {settings.strata_name} that is named above on its own.")
    blockers = {group.blocker for table in record.get_verdict_tables() for group in table.groups}
    steps += [step for blocker, step in _STEP_BY_BLOCKER.items() if blocker in blockers]
    if inconclusive_groups := list_suspected_groups(record):
        table, group = inconclusive_groups[0]
        if group.people_needed:
            steps.append(
                f"{_MORE_DATA_STEP}. At today's rates, a verdict on "
                f"{format_group_name(table.attributes, group.group)} would need about "
                f"{group.people_needed:,} more people in that group, with the others growing alike."
            )
    if record.verdict == "inconclusive" and not steps:
        steps.append(f"{_MORE_DATA_STEP}, and audit again.")
    unknown_count = max((table.unknown or 0 for table in record.tables), default=0)
    if 100 * unknown_count > _MAX_UNKNOWN_PERCENT * record.people:
        steps.append(
            "Ask more people to say which group they are in: "
            f"over {_MAX_UNKNOWN_PERCENT}% are unknown."
        )
    can_add_outcome = not (settings.outcome or settings.amount or settings.has_count_columns)
    if record.verdict != "disparity" and can_add_outcome:
        steps.append(OUTCOME_STEP)
    steps.append("Keep this report and its JSON record, and audit again as new decisions come.")
    return steps
