"""The parts of one system's card, which each template arranges under its own headings."""

import datetime

from msgspec.structs import replace

from evenhand.config.tables import Acceptance
from evenhand.model_card.acceptances import AcceptanceState, list_acceptance_states
from evenhand.model_card.schema import Evidence, SystemCard
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Block,
    Callout,
    Cell,
    Column,
    DefinitionList,
    Estimate,
    Paragraph,
    Series,
    SignOff,
    Status,
    Table,
)
from evenhand.reporting.findings import (
    MAX_CALLOUT_COUNT,
    build_finding_callout,
    drop_redundant_intersections,
)
from evenhand.reporting.phrases import format_group_name
from evenhand.results.gate import find_acceptance
from evenhand.results.schema import Finding
from evenhand.results.verdict import SEVERITIES


def list_worst_findings(system: SystemCard) -> list[tuple[Finding, Evidence]]:
    """List the current findings by severity, without intersections that repeat a group's."""
    pairs = [
        (finding, item)
        for item in system.list_current()
        for finding in drop_redundant_intersections(
            item.findings,
            get_scope=lambda finding: (finding.measure, finding.step, finding.segment),
            get_rank=lambda finding: SEVERITIES.index(finding.severity),
        )
    ]
    return sorted(
        pairs, key=lambda pair: (SEVERITIES.index(pair[0].severity), pair[1].kind == "diagnosis")
    )


def list_disadvantaged_groups(system: SystemCard, except_for: Finding) -> list[str]:
    """Name each group with a current disparity, the most severe first."""
    names = dict.fromkeys(
        format_group_name(finding.attributes, finding.group)
        for finding, item in list_worst_findings(system)
        if finding.group not in ([], except_for.group) and finding in item.list_disparities()
    )
    return list(names)


def build_finding_blocks(system: SystemCard, today: datetime.date) -> list[Block]:
    current = system.list_current()
    callout_by_key: dict[tuple[object, ...], Block] = {}
    for finding, item in list_worst_findings(system):
        # Several records often show the same gap. It is repeated only if accepted differently.
        acceptance = find_acceptance(finding, item.acceptances, today)
        scope = (finding.measure, finding.step, finding.segment, *finding.columns)
        key = (*finding.attributes, *finding.group, *scope, acceptance)
        if key not in callout_by_key and len(callout_by_key) < MAX_CALLOUT_COUNT:
            callout_by_key[key] = build_finding_callout(
                finding, item.acceptances, category=f"From {item.name}", today=today
            )
    blocks = list(callout_by_key.values())
    if omitted_count := sum(len(item.findings) for item in current) - len(blocks):
        blocks.append(Paragraph(f"Further findings, under “Every finding”: {omitted_count:,}."))
    blocks += [
        Callout("UNSURE", "unsure", " ".join(item.undecided), f"From {item.name}")
        for item in current
        if item.undecided and not item.list_disparities()
    ]
    blocks = blocks or [Paragraph("The current records hold no finding.")]
    return [*blocks, *_build_superseded_blocks(system)]


def _build_superseded_blocks(system: SystemCard) -> list[Block]:
    """Call out the disparities that have gone. A table has all, if that leaves any out."""
    blocks: list[Block] = []
    for finding, item in list_earlier_disparities(system)[:MAX_CALLOUT_COUNT]:
        source = f"From {item.name} ({item.input.name}, {item.describe_date()}), now superseded."
        blocks.append(Callout("EARLIER", "neutral", finding.text, source))
    rows: list[list[Cell]] = [
        [item.input.name, item.describe_date(), finding.text]
        for item in system.evidence
        if item.is_superseded
        for finding in item.index_disparities().values()
    ]
    if len(rows) > len(blocks):
        columns = [Column("Input"), Column("Date"), Column("Finding")]
        blocks.append(Table("Disparities in superseded records", columns, rows))
    return blocks


def list_earlier_disparities(system: SystemCard) -> list[tuple[Finding, Evidence]]:
    """List the latest instance of each disparity that only superseded records show."""
    seen_keys = {*item.index_disparities() for item in system.list_current()}
    pairs = []
    for item in system.evidence:
        for key, finding in item.index_disparities().items():
            if key not in seen_keys:
                seen_keys.add(key)
                pairs.append((finding, item))
    return pairs


def build_gap_blocks(system: SystemCard) -> list[Block]:
    return [
        Callout(
            gap.kind.upper(),
            "bad" if gap.kind == "failed" else "unsure",
            gap.text,
            "This prevents a pass." if gap.prevents_pass else "",
        )
        for gap in system.gaps
    ] or [Paragraph("None.")]


def build_evidence_blocks(system: SystemCard, *kinds: str) -> list[Block]:
    """Give the conclusion and the scope of each current record of `kinds`."""
    blocks: list[Block] = []
    for item in system.list_current(*kinds):
        lead = f"{item.title} ({item.name}, {item.describe_date()})."
        blocks.append(Callout("RECORD", "neutral", f"{lead} {item.headline}.", item.summary, lead))
        if item.facts:
            blocks.append(DefinitionList(item.facts))
    return blocks


def build_group_blocks(system: SystemCard) -> list[Block]:
    blocks: list[Block] = []
    for item in filter(lambda item: item.groups, system.list_current()):
        columns = [
            Column("Attribute"),
            Column("Group"),
            Column("People", "count"),
            Column("Favourable rate", "percent"),
            Column("Impact ratio", "ratio"),
        ]
        if any(group.accuracy is not None for group in item.groups):
            columns.append(Column("Accuracy", "percent"))
        rows = [
            (group.attribute, group.group, group.n, group.rate, group.impact_ratio, group.accuracy)[
                : len(columns)
            ]
            for group in item.groups
        ]
        note = "Estimates before any controls or strata. The record's own report has the intervals."
        if item.kind == "ll144":
            note += " The rule's reference is the highest category, however few people it has."
        blocks.append(Table(f"By group, in {item.name}", columns, rows, note, MAX_TABLE_ROWS))
        if len(blocks) == 1:  # Evidence is newest first.
            blocks.append(_build_rate_chart(item))
    return blocks


def _build_rate_chart(item: Evidence) -> BarChart:
    return BarChart(
        title=f"Favourable rate by group, in {item.name}",
        description="A bar for each group's favourable rate, as in the table above.",
        labels=[format_group_name([group.attribute], [group.group]) for group in item.groups],
        series=[Series("Favourable rate", [Estimate(group.rate) for group in item.groups])],
        axis_title="Share with the favourable result",
    )


def build_data_table(system: SystemCard) -> Table:
    columns = [
        Column("Record"),
        Column("Input"),
        Column("Date"),
        Column("Rows used", "count"),
        Column("Result"),
    ]
    rows: list[list[Cell]] = [
        [
            item.name,
            item.input.name,
            item.describe_date(),
            item.rows.used if item.rows else None,
            f"Superseded. It was: {item.headline}" if item.is_superseded else item.headline,
        ]
        for item in system.evidence
    ]
    return Table("Records and their data", columns, rows)


def describe_accepted_finding(acceptance: Acceptance) -> str:
    scope = [acceptance.measure.replace("_", " "), acceptance.step, acceptance.segment]
    name = format_group_name(acceptance.attributes, acceptance.group)
    return f"{name} ({', '.join(filter(None, scope))})"


def build_acceptance_blocks(system: SystemCard, today: datetime.date) -> list[Block]:
    callouts: list[Block] = []
    for state in list_acceptance_states(system, today):
        acceptance = state.acceptance
        lead = f"{describe_accepted_finding(acceptance)}:"
        size = "" if acceptance.size is None else f", up to a size of {acceptance.size:.12g}"
        text = (
            f"{lead} accepted by {acceptance.approver} until {acceptance.expires}{size}. "
            f"{acceptance.reason}"
        )
        status = _get_acceptance_status(state)
        callouts.append(Callout(status.text, status.tone, text, state.failure or "", lead))
    return callouts or [Paragraph("No risk has been accepted.")]


def _get_acceptance_status(state: AcceptanceState) -> Status:
    if state.failure:
        return Status("NOT COVERED", "bad")
    if state.is_expiring:
        return Status("EXPIRING", "unsure")
    return Status("IN FORCE" if state.is_used else "UNUSED", "neutral")


def build_sign_off(system: SystemCard) -> SignOff:
    details = system.details
    return SignOff(
        [
            ("Builder", details.builder),
            ("Reviewer", details.reviewer),
            ("Independent auditor", details.auditor),
        ]
    )


def list_all_findings(system: SystemCard) -> list[Finding]:
    """List the current findings by severity, each with its record's name in its text."""
    findings = [
        replace(finding, text=f"{finding.text} ({item.name})")
        for item in system.list_current()
        for finding in item.findings
    ]
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
