"""The "Findings" and "Every finding" sections, for every feature that has findings."""

import datetime
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Protocol

from evenhand.config.tables import Acceptance
from evenhand.reporting.document import Block, Callout, Cell, Column, Paragraph, Section, Table
from evenhand.reporting.phrases import format_group_name, format_intersection
from evenhand.reporting.statuses import SEVERITY_TONES
from evenhand.results.gate import describe_coverage_failure, find_acceptance
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material

MAX_CALLOUT_COUNT = 5
MAX_LISTED_FINDINGS = 100
_OMITTED_TEMPLATE = "Further findings: {count:,}. The full report lists them under “Every finding”."
P_VALUE_COLUMN = Column("p, uncorrected", "p_value", is_detail=True)


class HasGroup(Protocol):
    """A finding or an alarm: one label in `group` for each of `attributes`."""

    @property
    def attributes(self) -> Sequence[str]: ...

    @property
    def group(self) -> Sequence[str]: ...


def drop_redundant_intersections[T: HasGroup](
    items: Sequence[T],
    *,
    get_scope: Callable[[T], Hashable] = attrgetter("measure"),
    get_rank: Callable[[T], int] = lambda _: 0,
) -> list[T]:
    """Drop each intersection that repeats an item on one of its own single-attribute groups.

    Only items with equal `get_scope` are compared. An intersection is kept if its `get_rank`
    is lower, meaning more severe, than that of every such item.
    """
    rank_by_group = {
        (item.attributes[0], item.group[0], get_scope(item)): get_rank(item)
        for item in items
        if len(item.attributes) == 1
    }

    def is_redundant(item: T) -> bool:
        return len(item.attributes) > 1 and any(
            rank_by_group.get((attribute, label, get_scope(item)), math.inf) <= get_rank(item)
            for attribute, label in zip(item.attributes, item.group, strict=True)
        )

    return [item for item in items if not is_redundant(item)]


def build_finding_callout(
    finding: Finding,
    acceptances: Iterable[Acceptance],
    *,
    category: str = "",
    lead: str = "",
    today: datetime.date | None = None,
) -> Callout:
    """Build the callout of `finding`, with a note that gives `category` and any acceptance.

    `lead` is set in bold. It defaults to the text up to the name of the group.
    """
    notes = [category] if category else []
    if acceptance := find_acceptance(finding, acceptances, today):
        notes.append(_describe_acceptance(finding, acceptance, today))
    if not notes and not is_material(finding):
        notes.append("A small but real gap: more than chance explains, but within the limit.")
    tone = SEVERITY_TONES[finding.severity]
    name = f"{format_group_name(finding.attributes, finding.group)}:"
    prefix, separator, _ = finding.text.partition(name)
    if separator and not lead:
        lead = prefix + name
    return Callout(finding.severity, tone, finding.text, ". ".join(notes), lead)


def _describe_acceptance(
    finding: Finding, acceptance: Acceptance, today: datetime.date | None
) -> str:
    size = "" if acceptance.size is None else f", up to a size of {acceptance.size:.12g}"
    terms = f"by {acceptance.approver} until {acceptance.expires}{size}: {acceptance.reason}"
    if failure := describe_coverage_failure(finding, acceptance, today):
        return f"No longer accepted. It was accepted {terms.removesuffix('.')}. {failure}"
    return f"Accepted {terms}"


def build_findings_section(
    callouts: Sequence[Callout],
    *,
    empty_text: str,
    omitted_count: int,
    omitted_template: str = _OMITTED_TEMPLATE,
    unused_acceptances: Iterable[Acceptance] = (),
    notes: Iterable[str] = (),
) -> Section:
    """Build the "Findings" section from `callouts`, or from `empty_text` if there are none.

    If `omitted_count` findings have no callout, `omitted_template` says so, with `{count}` filled.
    """
    blocks: list[Block] = [*callouts] or [Paragraph(empty_text)]
    blocks += map(_build_unused_acceptance_callout, unused_acceptances)
    if omitted_count:
        blocks.append(Paragraph(omitted_template.format(count=omitted_count)))
    blocks += map(Paragraph, notes)
    return Section("Findings", blocks)


def _build_unused_acceptance_callout(acceptance: Acceptance) -> Callout:
    step = f" at {acceptance.step}" if acceptance.step else ""
    segment = f" in {acceptance.segment}" if acceptance.segment else ""
    text = (
        f"The policy accepts a finding on {acceptance.measure}{step}{segment} for "
        f"{format_intersection(acceptance.group)} by {format_intersection(acceptance.attributes)}, "
        "but there is no such finding."
    )
    note = "Check its spelling against the tables, or remove it."
    return Callout("UNUSED", "neutral", text, note)


def build_all_findings_section(
    findings: Sequence[Finding],
    *,
    get_source_name: Callable[[Finding], str] | None = None,
    p_value_column: Column | None = P_VALUE_COLUMN,
) -> Section:
    """Build the appendix that lists `findings`. It is empty for one, which has its callout."""
    fields: list[tuple[Column, Callable[[Finding], Cell]]] = [
        (Column("Severity"), attrgetter("severity"))
    ]
    if get_source_name:
        fields.append((Column("Source"), get_source_name))
    fields.append((Column("Finding"), attrgetter("text")))
    if p_value_column:
        fields.append((p_value_column, attrgetter("p_value")))
    columns = [column for column, _ in fields]
    rows = [[get_cell(finding) for _, get_cell in fields] for finding in findings]
    table = Table("All findings", columns, rows, max_rows=MAX_LISTED_FINDINGS)
    return Section("Every finding", [table] if len(rows) > 1 else [], is_appendix=True)
