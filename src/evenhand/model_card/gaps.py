"""The evidence that a system lacks, or that is too old or has failed."""

import datetime
from collections.abc import Iterator

from evenhand.model_card.schema import AUDIT_KINDS, Evidence, EvidenceGap, SystemDetails
from evenhand.periods import is_over_a_year_old, parse_period
from evenhand.reporting.phrases import join_words

MAX_MONITORING_AGE = datetime.timedelta(days=92)  # From the end of the first unmonitored period.

_DETAIL_NAMES = {
    "system": "name",
    "purpose": "purpose",
    "owner": "owner",
    "data_source": "source of the data",
    "builder": "builder",
    "reviewer": "reviewer",
    "auditor": "independent auditor",
}


def list_evidence_gaps(
    evidence: list[Evidence], details: SystemDetails, today: datetime.date
) -> list[EvidenceGap]:
    """List the gaps in `evidence` as of `today`, starting with those that prevent a pass."""
    current = [item for item in evidence if not item.is_superseded]
    gaps = [gap for item in current for gap in _iterate_record_gaps(item, today)]
    gaps += _iterate_missing_records(current)
    if names := [name for key, name in _DETAIL_NAMES.items() if getattr(details, key) is None]:
        text = f"Not provided: the system's {join_words(names, max_count=len(names))}."
        gaps.append(EvidenceGap("missing", text))
    return sorted(gaps, key=lambda gap: not gap.prevents_pass)


def _iterate_record_gaps(item: Evidence, today: datetime.date) -> Iterator[EvidenceGap]:
    has_verdict = item.kind in (*AUDIT_KINDS, "monitor")
    if item.matches is False:
        text = f"{item.name}: the data is not that of the saved audit, or gives other figures."
        yield EvidenceGap("failed", text, prevents_pass=True)
    if item.undecided_check_count:
        text = f"Checks in {item.name} that could not run or decide: {item.undecided_check_count}."
        yield EvidenceGap("missing", text)
    if not item.has_current_rule and item.kind not in ("verify", "predict"):
        text = f"{item.name} is from Evenhand {item.version}, whose rule for verdicts has changed."
        yield EvidenceGap("stale", text, has_verdict)
    if item.date_range is None:
        if has_verdict:
            text = (
                f"{item.name} has no date, so it may be out of date. Give the card the date of "
                "the audit, or audit with a period."
            )
            yield EvidenceGap("missing", text, prevents_pass=True)
        return
    start_date, end_date = item.date_range
    dated = f"{item.name} ({item.describe_date()})"
    if max(start_date, item.audit_date or start_date) > today:
        yield EvidenceGap("failed", f"{dated} is dated in the future.", has_verdict)
    elif item.kind == "monitor" and item.period:
        period = parse_period(item.period)
        if today - period._replace(ordinal=period.ordinal + 1).end_date > MAX_MONITORING_AGE:
            text = f"The monitoring in {item.name} ends at {item.period}."
            yield EvidenceGap("stale", text, prevents_pass=True)
    elif is_over_a_year_old(min(end_date, item.audit_date or end_date), today):
        yield EvidenceGap("stale", f"{dated} is over a year old.", has_verdict)


def _iterate_missing_records(current: list[Evidence]) -> Iterator[EvidenceGap]:
    kinds = {item.kind for item in current}
    audits = [item for item in current if item.kind in AUDIT_KINDS]
    has_disparity = any(item.list_disparities() for item in current)
    if not audits:
        yield EvidenceGap("missing", "There is no audit (evenhand audit).", prevents_pass=True)
    elif all(item.kind == "counterfactual" for item in audits):
        yield EvidenceGap("missing", "There is no audit of real decisions (evenhand audit).")
    if has_disparity and "diagnosis" not in kinds:
        text = "There is no diagnosis of where the disparity comes from (evenhand diagnose)."
        yield EvidenceGap("missing", text)
    is_payroll = kinds == {"pay"}  # Neither command below takes a pay audit's data.
    if "mitigate" not in kinds and not is_payroll:
        text = "There is no search for a less discriminatory alternative (evenhand mitigate)."
        yield EvidenceGap("missing", text)
    if "monitor" not in kinds and not is_payroll:
        yield EvidenceGap("missing", "There is no monitoring over time (evenhand monitor).")
    verified_inputs = [item.verified_input for item in current]
    unverified_names = [
        item.name
        for item in audits
        if item.kind in ("audit", "ll144") and item.input not in verified_inputs
    ]
    if unverified_names:
        names = join_words(unverified_names)
        text = f"There is no check of {names} against the data (evenhand verify)."
        yield EvidenceGap("missing", text)
