"""A report's next steps as the page shows them, with its own fields in place of commands."""

from msgspec.structs import replace

from evenhand.auditing.report.next_steps import OUTCOME_STEP, REFERENCE_STEP, STRATA_STEP
from evenhand.reporting.document import Document
from evenhand.reporting.phrases import DIAGNOSIS_NEXT_STEP, join_words
from evenhand.web.field_labels import FIELD_LABELS, JOB_LABEL
from evenhand.web.jobs import DEFAULT_JOB_NAME, JOBS
from evenhand.web.questions.local_law_144 import SUMMARY_FIELDS
from evenhand.web.uploads import AuditPlan, Keywords

# A downloaded report has these steps too, so they say where the fields are.
_PREFIX = "go back to “Columns” in the Evenhand page, then"
_LABEL_STEP_PREFIX = "go back to “Meanings” in the Evenhand page, then"


def adapt_next_steps(document: Document, plan: AuditPlan, settings: Keywords) -> Document:
    """Return `document` with next steps that the user can take in the page."""
    replacements = {
        DIAGNOSIS_NEXT_STEP: _describe_follow_up(plan),
        STRATA_STEP: "If people were considered for different jobs, sites or products, "
        + _describe_field(plan, "strata" if "strata" in plan.job.optional_keywords else "by"),
        OUTCOME_STEP: "Equal rates can hide unequal errors. If you know how things turned out, "
        + _describe_field(plan, "outcome"),
        REFERENCE_STEP: "To judge the others against the small favoured group, "
        f"{_LABEL_STEP_PREFIX} choose that group under “{FIELD_LABELS['reference']}”.",
    }
    steps = [replacements.get(step, step) for step in document.next_steps]
    if plan.job.command == "pay" and steps and plan.settings.keys().isdisjoint(("by", "controls")):
        steps = [
            f"To compare like with like, {_PREFIX} tick columns such as job and grade under "
            f"“{FIELD_LABELS['controls']}”."
        ]
    if plan.job.command == "ll144" and steps:
        labels = [f"“{FIELD_LABELS[name]}”" for name, *_ in SUMMARY_FIELDS if name not in settings]
        steps = [f"Before publishing, {_LABEL_STEP_PREFIX} fill in {join_words(labels)}."]
    return replace(document, next_steps=steps)


def _describe_field(plan: AuditPlan, keyword: str) -> str:
    instruction = f"fill in “{FIELD_LABELS[keyword]}”."
    if keyword in plan.job.optional_keywords:
        return f"{_PREFIX} {instruction}"
    return (
        f"{_PREFIX} choose “{JOBS[DEFAULT_JOB_NAME].title}” under “{JOB_LABEL}”, and {instruction}"
    )


def _describe_follow_up(plan: AuditPlan) -> str:
    labels = [
        f"“{FIELD_LABELS[keyword]}”"
        for keyword in ("by", "controls")
        if keyword not in plan.settings
    ]
    if not labels:
        return "Give the record to an analyst, who can find where the gap comes from."
    return f"To see where the gap comes from, {_PREFIX} fill in {' or '.join(labels)}."
