"""The headline, summary and next steps of a result whose verdict follows adjusted gaps."""

from collections.abc import Sequence
from typing import Protocol

from evenhand.comparison.adjusted.limits import get_gap_limits
from evenhand.comparison.adjusted.schema import AdjustedGap, Adjustment
from evenhand.config.features import GapVerdictSettings
from evenhand.reporting.adjusted.statements import (
    describe_caveats,
    describe_gap_pair,
    describe_limit,
    format_gap_name,
    format_gap_sizes,
    is_main_gap,
    select_headline_gaps,
)
from evenhand.reporting.document import Status
from evenhand.reporting.phrases import format_confidence_level, format_group_name, join_words
from evenhand.results.schema import Finding, Verdict

RAW_GAP_HEADLINE = Status("Within the limit after controls, but there is a raw gap", "unsure")
_MAX_NAME_COUNT = 3


class AdjustedRecord(Protocol):
    """A record with adjusted gaps."""

    @property
    def adjusted(self) -> Sequence[AdjustedGap]: ...
    @property
    def adjustment(self) -> Adjustment | None: ...
    @property
    def findings(self) -> Sequence[Finding]: ...
    @property
    def verdict(self) -> Verdict: ...
    @property
    def settings(self) -> GapVerdictSettings: ...


def summarize_adjusted_result(
    record: AdjustedRecord, quantity: str, final_statements: Sequence[str]
) -> str:
    """Return at most three statements: both gaps, the verdict, and the first thing to add.

    That is one of `final_statements`, unless a caveat is why the result is inconclusive.
    """
    adjustment = record.adjustment
    assert adjustment is not None
    caveats = describe_caveats(record.adjusted, adjustment)
    candidates = [*final_statements, *caveats]
    if record.verdict == "inconclusive":
        candidates = [*caveats, *final_statements]
    gaps = select_headline_gaps(record.adjusted, 1)
    statements = [describe_gap_pair(gap, adjustment, quantity) for gap in gaps]
    statements += filter(None, [_describe_verdict(record, adjustment), *candidates[:1]])
    return " ".join(statements)


def _describe_verdict(record: AdjustedRecord, adjustment: Adjustment) -> str:
    if record.verdict == "disparity":
        return _describe_disparities(record.adjusted, adjustment)
    limits = get_gap_limits(adjustment.scale, record.settings.limits)
    bound = describe_limit(limits.bound, adjustment)
    if record.verdict == "inconclusive":
        gaps = [gap for gap in record.adjusted if gap.verdict == "inconclusive"]
        gaps = list(filter(is_main_gap, gaps)) or [gap for gap in gaps if len(gap.attributes) == 1]
        names = join_words(list(dict.fromkeys(map(format_gap_name, gaps))), None, _MAX_NAME_COUNT)
        if adjustment.models and not record.adjusted:
            return "This is not a pass: there are not two groups to compare."
        if not names:
            return "This is not a pass: no disparity is shown, but one is not ruled out."
        return f"This is not a pass: a gap past {bound} is not ruled out for {names}."
    level = format_confidence_level(record.settings)
    claim = f"Every main group's adjusted gap is inside {bound}, with {level} confidence"
    groups = dict.fromkeys(
        format_group_name(item.attributes, item.group) for item in record.findings
    )
    if names := join_words(list(groups), None, _MAX_NAME_COUNT):
        return f"{claim}, but there is a small but real gap for {names}."
    return f"{claim}."


def _describe_disparities(gaps: Sequence[AdjustedGap], adjustment: Adjustment) -> str:
    """Name who is worse off, and where. Return "" if no adjusted gap is a disparity."""
    disparities = [gap for gap in gaps if gap.verdict == "disparity"]
    disparities = [gap for gap in disparities if len(gap.attributes) == 1] or disparities
    disparities.sort(key=lambda gap: -abs(gap.coefficient or 0))
    overall = [gap for gap in disparities if gap.segment is None and gap.step is None]
    parts = [gap for gap in disparities if gap.segment is not None or gap.step is not None]

    def list_gaps(selected: Sequence[AdjustedGap], prefix: str = "") -> str:
        items = [
            f"{format_gap_name(gap).removeprefix(prefix)} ({format_gap_sizes(gap, adjustment)[1]})"
            for gap in selected
        ]
        return join_words(items, None, _MAX_NAME_COUNT)

    if not disparities:
        return ""
    names = list_gaps(overall or parts)
    if len(overall) == 1:  # The first sentence has its figure.
        names = format_gap_name(overall[0])
    if overall and parts:
        names += f", notably {list_gaps(parts, prefix=f'{names} ')}"
    return f"Worse off, by more than chance explains: {names}."


def list_adjusted_next_steps(record: AdjustedRecord) -> list[str]:
    """List what to do about the adjusted gaps."""
    steps = []
    if record.verdict == "disparity":
        steps.append(
            "Have counsel review these findings. Ask whether a legitimate factor that is not "
            "among the controls explains them, and correct what it does not."
        )
    if record.verdict == "inconclusive":
        has_caveat = any(gap.caveats for gap in filter(is_main_gap, record.adjusted))
        steps.append(
            "Read the notes under the table of gaps, mend their causes, and audit again."
            if has_caveat
            else "Gather more data, for example from earlier periods, and audit again."
        )
    steps.append(
        "Check that each control is a legitimate reason for the decision, and that groups have "
        "equal access to it. Unequal promotion, for example, hides in a control for grade."
    )
    return steps
