"""An audit's sections and summary where the verdict follows adjusted gaps."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evenhand.auditing.report.estimated_groups import describe_estimate_blockers
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.adjusted.schema import Adjustment
from evenhand.reporting.document import Document, Section
from evenhand.reporting.phrases import describe_undecided_gaps, format_group_name, join_words
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material
lazy from evenhand.reporting.adjusted.sections import (
    build_gap_section,
    build_model_section,
    list_adjusted_method_points,
)
lazy from evenhand.reporting.adjusted.summary import (
    RAW_GAP_HEADLINE,
    list_adjusted_next_steps,
    summarize_adjusted_result,
)

_MAX_UNDECIDED_RATIO = 0.1


def _get_quantity(record: AuditRecord, adjustment: Adjustment) -> str:
    return "the favourable rate" if adjustment.scale == "logit" else str(record.settings.amount)


def build_sections(record: AuditRecord) -> list[Section]:
    if (adjustment := record.adjustment) is None:
        return []
    quantity = _get_quantity(record, adjustment)
    return [
        build_gap_section(record.adjusted, adjustment, quantity),
        build_model_section(adjustment, quantity),
    ]


def list_incomplete_groups(record: AuditRecord) -> list[str]:
    """Name the groups whose missing decisions or unknown members no control can make up for."""
    return [
        format_group_name(table.attributes, group.group)
        for table in record.tables
        for group in table.groups
        if len(table.attributes) == 1
        and (
            group.blocker in ("unknown_group", "missing_decisions")
            or (group.amount is not None and group.amount.blocker == "missing_decisions")
            or (group.undecided or 0) > _MAX_UNDECIDED_RATIO * group.n
        )
    ]


def list_method_points(record: AuditRecord) -> list[str]:
    """List the points of the "Method" appendix, or none if no gap is adjusted."""
    if record.adjustment is None:
        return []
    return [
        *list_adjusted_method_points(record.adjustment, record.settings),
        "Tables of rates and means are raw, and are judged as in an audit without controls. Each "
        "stage and stated class has its own adjusted gap. Error rates are not adjusted, and count "
        "toward the verdict.",
    ]


def apply_adjusted_verdict(document: Document, record: AuditRecord) -> Document:
    """Put the raw and the adjusted gaps in the banner of `document`, if `record` has them."""
    if (adjustment := record.adjustment) is None:
        return document
    final_statements = list(_iterate_final_statements(record, adjustment))
    summary = summarize_adjusted_result(record, _get_quantity(record, adjustment), final_statements)
    verdict = document.verdict
    if record.verdict == "within_threshold" and any(map(is_material, adjustment.raw_findings)):
        verdict = RAW_GAP_HEADLINE
    next_steps = list_adjusted_next_steps(record)
    return replace(document, verdict=verdict, summary=summary, next_steps=next_steps)


def _iterate_final_statements(record: AuditRecord, adjustment: Adjustment) -> Iterator[str]:
    """Yield what the banner could add to the adjusted gaps, the most important first."""
    if not record.adjusted:  # `min_cell` withholds them.
        if names := _list_material_groups(record.findings):
            yield f"See the findings on {names}."
    elif names := _list_material_groups(
        [finding for finding in record.findings if finding.measure != "adjusted_gap"]
    ):
        yield f"Findings on errors are not adjusted, and count too: see those on {names}."
    if record.verdict == "inconclusive":
        if names := join_words(list_incomplete_groups(record), None, 3):
            yield f"Missing decisions or groups could hide a gap for {names}."
        yield from (f"Note that {clause}." for clause in describe_estimate_blockers(record))
        yield from describe_undecided_gaps(
            measure for measure in record.undecided if measure != "adjusted_gap"
        )
    if record.verdict != "disparity" and (names := _list_material_groups(adjustment.raw_findings)):
        yield f"Without the controls there is a disparity for {names}."


def _list_material_groups(findings: Sequence[Finding]) -> str:
    names = dict.fromkeys(
        format_group_name(finding.attributes, finding.group)
        for finding in filter(is_material, findings)
    )
    return join_words(list(names), None, 3)
