"""Assembles the pay report. Its banner gives both gaps, where they sit and the cost."""

from collections.abc import Iterator

from evenhand.pay.bonus_gaps import describe_bonus_gaps
from evenhand.pay.report.tables import (
    build_bonus_table,
    build_quartile_table,
    build_raw_table,
    list_period_details,
)
from evenhand.pay.schema import PayRecord, Remediation
from evenhand.reporting.adjusted.sections import (
    build_gap_section,
    build_model_section,
    list_adjusted_method_points,
)
from evenhand.reporting.adjusted.statements import describe_outliers, format_direction
from evenhand.reporting.adjusted.summary import (
    RAW_GAP_HEADLINE,
    list_adjusted_next_steps,
    summarize_adjusted_result,
)
from evenhand.reporting.amount_text import format_amount
from evenhand.reporting.document import (
    Block,
    BulletList,
    Cell,
    Column,
    Document,
    Estimate,
    Paragraph,
    Section,
    Status,
    Table,
)
from evenhand.reporting.findings import (
    MAX_CALLOUT_COUNT,
    build_all_findings_section,
    build_finding_callout,
    build_findings_section,
)
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    format_group_name,
    format_people,
    format_sample_size,
    join_words,
)
from evenhand.reporting.sections import (
    assemble_document,
    build_method_section,
    build_reading_section,
    list_report_details,
)
from evenhand.reporting.statuses import VERDICT_HEADLINES
from evenhand.results.gate import find_unused_acceptances


def build_document(record: PayRecord) -> Document:
    settings = record.settings
    name = settings.pay_name
    gaps = record.adjusted if record.adjustment.controls else []
    sections = [
        _build_findings_section(record),
        _build_notice_section(record),
        _build_remediation_section(record.remediation, settings.budget),
        build_gap_section(gaps, record.adjustment, name),
        _build_raw_section(record),
        build_all_findings_section(record.findings),
        build_model_section(record.adjustment, name),
        build_reading_section(record.rows, record.notes),
        build_method_section(list_adjusted_method_points(record.adjustment, settings)),
        build_legal_section("eu_pay", "uk_pay"),
    ]
    next_steps = ["Audit again with controls, such as job and grade, to compare like with like."]
    return assemble_document(
        record,
        title="Pay equity audit",
        subtitle_parts=[
            format_sample_size(record.rows.used, record.repeated_people),
            f"by {join_words(settings.groups)}",
        ],
        verdict=_get_headline(record),
        summary=_build_summary(record),
        sections=sections,
        next_steps=list_adjusted_next_steps(record) if gaps else next_steps,
        details=[*list_report_details(settings.report), *list_period_details(settings.period)],
        signature_label="Reviewed by",
    )


def _get_headline(record: PayRecord) -> Status:
    if record.verdict != "within_threshold":
        return VERDICT_HEADLINES[record.verdict]
    if any(gap.reaches_five_percent for gap in record.raw):
        return RAW_GAP_HEADLINE
    if record.findings:
        return Status("A small but real gap", "unsure")
    if any(describe_bonus_gaps(record)):
        return Status("Basic pay is within the threshold, but bonuses differ", "unsure")
    return VERDICT_HEADLINES[record.verdict]


def _build_summary(record: PayRecord) -> str:
    """Return at most three sentences: both gaps, where the gap sits, and the cost to close it."""
    name = record.settings.pay_name
    candidates = [*record.blockers, *_describe_cost(record), *_describe_notices(record)]
    if record.adjustment.controls:
        if record.verdict == "within_threshold" and not record.categories:
            candidates.append(
                "That is on average: give a category of worker to test each one alone."
            )
        return summarize_adjusted_result(record, name, candidates)
    gaps = [
        f"{format_group_name(gap.attributes, gap.group)}: {name} is "
        f"{format_direction(gap.mean_gap, 'percent')} than for {gap.reference[0]} on "
        f"average, and {format_direction(gap.median_gap, 'percent')} at the median."
        for gap in sorted(record.raw, key=lambda gap: gap.mean_gap or 0)
        if gap.mean_gap is not None and gap.median_gap is not None
    ]
    basis = "No controls were given, so the verdict is on the raw gap."
    return " ".join([*gaps[:1], basis, *[*candidates, *gaps[1:]][:1]])


def _describe_notices(record: PayRecord) -> Iterator[str]:
    """Yield a sentence on each raw gap that the verdict does not cover."""
    yield from describe_bonus_gaps(record)
    categories = {gap.segment for gap in record.categories}
    compared = {gap.segment for gap in record.categories if gap.mean_gap is not None}
    marked = {gap.segment for gap in record.categories if gap.reaches_five_percent}
    if categories:
        text = f"The raw gap is 5% or more in {len(marked):,} of {len(compared):,} categories"
        if small_count := len(categories) - len(compared):
            text += f", not counting {small_count:,} with too few people to compare"
        yield f"{text}."


def _describe_cost(record: PayRecord) -> Iterator[str]:
    remediation = record.remediation
    if not (remediation and remediation.gaps):
        return
    share = format_number(remediation.full_cost / remediation.payroll, "percent")
    cost = format_amount(remediation.full_cost)
    text = f"Closing the adjusted gap would cost {cost}, or {share} of the payroll"
    budget = record.settings.budget
    first = remediation.gaps[0]
    if budget is not None and budget >= remediation.full_cost:
        text += f", which is within the budget of {format_amount(budget)}"
    elif budget is not None and first.after.value is not None:
        name = format_group_name(first.attributes, first.group)
        name += "" if first.segment is None else f" in {first.segment}"
        text += (
            f"; the budget of {format_amount(budget)} leaves {name} "
            f"{format_direction(first.after.value, 'percent')}"
        )
    yield f"{text}."


def _build_notice_section(record: PayRecord) -> Section:
    outliers = describe_outliers(record.adjusted, record.adjustment)
    notices = [*record.blockers, *outliers[:1], *_describe_notices(record)]
    return Section("Also note", [BulletList(notices)] if notices else [])


def _build_findings_section(record: PayRecord) -> Section:
    accept = record.settings.accept
    shown = record.findings[:MAX_CALLOUT_COUNT]
    return build_findings_section(
        [
            build_finding_callout(
                item, accept, lead=f"{format_group_name(item.attributes, item.group)}:"
            )
            for item in shown
        ],
        empty_text="None. No gap between people who are alike is shown to be more than chance.",
        omitted_count=len(record.findings) - len(shown),
        omitted_template="Further findings: {count:,}. They are listed under “Every finding”.",
        unused_acceptances=find_unused_acceptances(record.findings, accept),
    )


def _build_remediation_section(remediation: Remediation | None, budget: float | None) -> Section:
    title = "Closing the gap"
    if not (remediation and remediation.gaps):
        return Section(title, [])
    method = "Each is in proportion to the person's shortfall."
    if budget is not None and budget < remediation.full_cost:
        method = (
            f"To keep to the budget of {format_amount(budget)}, they go where they narrow the gap "
            "most, which favours the lower paid and leaves others below expectation."
        )
    text = (
        f"In the groups with a gap, {format_people(remediation.below_expected)} are paid less than "
        f"the model expects. Raises for {remediation.raised:,} of them cost "
        f"{format_amount(remediation.cost)}, for the period of the pay column and before employer "
        f"charges. {method} Nobody's pay goes down. Review each case before acting."
    )
    rows: list[list[Cell]] = [
        [
            format_group_name(gap.attributes, gap.group),
            gap.reference[0],
            gap.segment or "Overall",
            gap.before,
            Estimate.from_record(gap.after),
        ]
        for gap in remediation.gaps
    ]
    columns = [Column("Group"), Column("Against"), Column("Where")]
    columns += [Column("Now", "percent"), Column("After the raises", "percent")]
    return Section(title, [Paragraph(text), Table("Adjusted gap, refitted", columns, rows)])


def _build_raw_section(record: PayRecord) -> Section:
    has_bonus = bool(record.settings.bonus)
    title = f"Gaps in {record.settings.pay_name}"
    blocks: list[Block] = [build_raw_table(title, record.raw, has_bonus=False)]
    if has_bonus:
        blocks.append(build_bonus_table(record.raw))
    blocks.append(build_quartile_table(record.quartiles))
    if record.categories:
        title = "By category of worker"
        blocks.append(build_raw_table(title, record.categories, has_bonus=has_bonus))
    return Section("Raw gaps", blocks if record.raw else [])
