"""The charts and the table of gap decompositions."""

from evenhand.diagnosis.report.finding_text import describe_decomposition
from evenhand.diagnosis.report.limits import MAX_BAR_COUNT, MAX_CHART_COUNT, MAX_ROW_COUNT
from evenhand.diagnosis.schema import DiagnosisRecord, GapDecomposition
from evenhand.reporting.adjusted.statements import HEADLINE_UNITS
from evenhand.reporting.document import BarChart, Block, Column, Estimate, Paragraph, Series, Table
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import format_group_name


def build_driver_blocks(record: DiagnosisRecord) -> list[Block]:
    """Build a paragraph for each unconfirmed gap, then a chart for each of the largest gaps."""
    paragraphs = [
        Paragraph(
            f"Not confirmed: {_format_pair(decomposition)}. "
            f"{describe_decomposition(decomposition, record.settings)}"
        )
        for decomposition in record.drivers
        if not any(map(decomposition.is_for, record.findings))
    ]
    chartable = [decomposition for decomposition in record.drivers if decomposition.contributions]
    # In the order of the findings, so that a LOW gap cannot displace a HIGH one.
    confirmed = [
        decomposition
        for finding in record.findings
        for decomposition in chartable
        if decomposition.is_for(finding)
    ]
    charts = [_build_chart(item, record) for item in (confirmed or chartable)[:MAX_CHART_COUNT]]
    return [*paragraphs[:MAX_CHART_COUNT], *charts]


def build_driver_table(record: DiagnosisRecord) -> Table:
    """Build the table of every term of every decomposition."""
    unit = HEADLINE_UNITS[record.drivers[0].scale if record.drivers else "logit"]
    columns = [Column("Groups"), Column("Feature"), Column("Part of the gap", unit)]
    rows = [
        (_format_pair(decomposition), *term)
        for decomposition in record.drivers
        for term in [("(the whole gap)", Estimate(decomposition.gap)), *_list_terms(decomposition)]
    ]
    note = "A negative part goes with a lower figure for the first group."
    return Table("Gaps by feature", columns, rows, note, 2 * MAX_ROW_COUNT)


def _format_pair(decomposition: GapDecomposition) -> str:
    group = format_group_name(decomposition.attributes, decomposition.group)
    comparator = format_group_name(decomposition.attributes, decomposition.against)
    stage = f" in {decomposition.step}" if decomposition.step else ""
    return f"{group} against {comparator}{stage}"


def _list_terms(
    decomposition: GapDecomposition, max_feature_count: int | None = None
) -> list[tuple[str, Estimate]]:
    """List the largest contributions, then the remaining terms, so that all sum to the gap."""
    contributions = decomposition.contributions
    by_size = sorted(contributions, key=lambda contribution: -abs(contribution.gap.value or 0))
    terms = [
        (contribution.feature, Estimate.from_record(contribution.gap))
        for contribution in contributions
        if contribution in by_size[:max_feature_count]
    ]
    if omitted := by_size[len(terms) :]:
        remainder = sum(contribution.gap.value or 0 for contribution in omitted)
        terms.append(("(other features)", Estimate(remainder)))
    if len(contributions) > 1 and decomposition.scale == "logit":
        terms.append(("(features in combination)", Estimate(decomposition.in_combination)))
    return [*terms, ("(left, with all held equal)", Estimate.from_record(decomposition.left))]


def _build_chart(decomposition: GapDecomposition, record: DiagnosisRecord) -> BarChart:
    unit = HEADLINE_UNITS[decomposition.scale]
    quantity = "the favourable rate" if decomposition.scale == "logit" else record.settings.amount
    labels, values = zip(*_list_terms(decomposition, MAX_BAR_COUNT), strict=True)
    return BarChart(
        f"Drivers of the gap: {_format_pair(decomposition)}",
        f"The gap of {format_number(decomposition.gap, unit)} in {quantity}, as a "
        "part that goes with each feature and a part that is left: "
        f"{format_number(decomposition.left.value, unit)}.",
        labels,
        [Series("Part of the gap", values)],
        f"Part of the gap in {quantity}",
        unit,
    )
