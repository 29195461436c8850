"""A search's record as a document."""

from evenhand.auditing.report.rates import build_rate_table
from evenhand.exceptions import format_values, quote_value
from evenhand.mitigate.bound import MIN_MEASURABLE_SIZE
from evenhand.mitigate.search.descriptions import (
    build_headline,
    build_summary,
    get_disparity_metric,
    list_method_points,
    list_next_steps,
    list_small_groups,
)
from evenhand.mitigate.search.frontier import build_all_candidates_section, build_frontier_section
from evenhand.mitigate.search.schema import FeatureImportance, ModelAssessment, SearchRecord
from evenhand.mitigate.search.side_effects import build_gap_section, build_safeguard_section
from evenhand.preprocessing.memberships import list_attribute_names
from evenhand.reporting.document import (
    BarChart,
    Block,
    BulletList,
    Cell,
    Column,
    Document,
    Estimate,
    Paragraph,
    Section,
    Series,
    Status,
    Table,
)
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.phrases import (
    describe_repeated_people,
    format_confidence_level,
    format_intersection,
    format_people,
    join_words,
)
from evenhand.reporting.sections import (
    assemble_document,
    build_method_section,
    build_reading_section,
    list_report_details,
)
from evenhand.reporting.statuses import VERDICT_HEADLINES
from evenhand.results.verdict import is_material

_MAX_SWAP_ROW_COUNT = 40
_MAX_FINDING_COUNT = 6
_MAX_IMPORTANCE_COUNT = 15
_MAX_LISTED_FEATURE_COUNT = 60


def build_document(record: SearchRecord) -> Document:
    return assemble_document(
        record,
        title="Search for a less discriminatory model",
        subtitle_parts=[
            f"predicting {record.target}",
            f"by {join_words(list_attribute_names(record.settings))}",
        ],
        verdict=build_headline(record),
        summary=build_summary(record),
        sections=[
            _build_comparison_section(record),
            _build_swap_section(record),
            build_gap_section(record),
            build_safeguard_section(record),
            build_frontier_section(record),
            _build_audit_section(record),
            _build_feature_section(record),
            build_reading_section(
                record.rows, [*describe_repeated_people(record.repeated_people), *record.notes]
            ),
            build_all_candidates_section(record),
            build_method_section(list_method_points(record)),
            build_legal_section("four_fifths", "attribute_in_training", "group_cutoffs"),
        ],
        next_steps=list_next_steps(record),
        details=list_report_details(record.settings.report),
    )


def _get_assessments_by_role(record: SearchRecord) -> dict[str, ModelAssessment]:
    if record.alternative is None:
        return {"Baseline": record.baseline}
    return {"Baseline": record.baseline, "Alternative": record.alternative}


def _build_comparison_section(record: SearchRecord) -> Section:
    metric = get_disparity_metric(record.bound)
    columns = [
        Column("Model"),
        Column("Accuracy", "percent"),
        Column("Selected", "percent"),
        Column(metric.name, metric.unit),
        Column("At worst", metric.unit),
        Column("Bound"),
    ]
    rows: list[list[Cell]] = []
    for role, assessment in _get_assessments_by_role(record).items():
        certificate = assessment.certificate
        rows.append(
            [
                f"{role}: {assessment.method}",
                certificate.accuracy,
                certificate.selection_rate,
                assessment.disparity,
                certificate.limit,
                Status("Shown", "good") if certificate.met else Status("Not shown", "unsure"),
            ]
        )
    level = format_confidence_level(record.settings)
    note = f"The bound is {record.bound}. At worst is a one-sided {level} limit over all groups."
    if list_small_groups(record.baseline):
        note += f" The {metric.name.lower()} leaves out groups of under {MIN_MEASURABLE_SIZE}."
    row_count = record.split["test"]
    size = f"{row_count:,} rows" if record.repeated_people else format_people(row_count)
    title = f"On {size} kept for the test"
    blocks: list[Block] = [Table(title, columns, rows, note)]
    if record.constant_accuracy is not None:
        blocks.append(_build_performance_table(record, record.constant_accuracy))
    return Section("Before and after", blocks)


def _build_performance_table(record: SearchRecord, constant_accuracy: float) -> Table:
    columns = [
        Column("Model"),
        Column("AUC", "percent"),
        Column("KS", "percent"),
        Column("Bad rate", "percent"),
    ]
    rows: list[list[Cell]] = [
        [role, assessment.auc, assessment.ks, assessment.bad_rate]
        for role, assessment in _get_assessments_by_role(record).items()
    ]
    note = (
        "The bad rate is the share of those selected who had the bad outcome. Deciding alike for "
        f"everyone has an AUC of 50% and an accuracy of {constant_accuracy:.1%}."
    )
    if record.constant_bad_rate is not None:
        note += f" Selecting everyone has a bad rate of {record.constant_bad_rate:.1%}."
    return Table("How well each predicts", columns, rows, note)


def _build_swap_section(record: SearchRecord) -> Section:
    columns = [
        Column(format_intersection(list_attribute_names(record.settings))),
        Column("People", "count"),
        Column("Rate before", "percent"),
        Column("Rate after", "percent"),
        Column("In", "count"),
        Column("Out", "count"),
        Column("In, with the good outcome", "count", is_detail=True),
        Column("Out, with the good outcome", "count", is_detail=True),
    ]
    rows: list[list[Cell]] = [
        [
            "Unknown" if swaps.group is None else format_intersection(swaps.group),
            swaps.n,
            swaps.rate_before,
            swaps.rate_after,
            swaps.swapped_in,
            swaps.swapped_out,
            swaps.favorable_in,
            swaps.favorable_out,
        ]
        for swaps in record.swaps
    ]
    note = "In: selected only by the alternative. Out: selected only by the baseline."
    table = Table("By group", columns, rows, note, _MAX_SWAP_ROW_COUNT)
    return Section("Who is swapped in and out", [table] if rows else [])


def _build_audit_section(record: SearchRecord) -> Section:
    blocks: list[Block] = []
    for role, assessment in _get_assessments_by_role(record).items():
        audit = assessment.audit
        blocks.append(Paragraph(f"{role}: {VERDICT_HEADLINES[audit.verdict].text}"))
        blocks += [build_rate_table(table, audit.settings, f"{role} by") for table in audit.tables]
        if texts := [finding.text for finding in audit.findings if is_material(finding)]:
            blocks.append(BulletList(texts[:_MAX_FINDING_COUNT]))
    return Section("Audits of the test rows", blocks)


def _build_feature_section(record: SearchRecord) -> Section:
    feature_names = format_values(record.features, _MAX_LISTED_FEATURE_COUNT)
    blocks: list[Block] = [Paragraph(f"Learned from {feature_names}.")]
    blocks += _build_importance_blocks(record.importances[:_MAX_IMPORTANCE_COUNT])
    exclusions = [
        f"Left out {quote_value(name)}, as {reason}." for name, reason in record.left_out.items()
    ]
    if exclusions:
        blocks.append(BulletList(exclusions))
    return Section("Features", blocks)


def _build_importance_blocks(importances: list[FeatureImportance]) -> list[Block]:
    shares_by_role = {
        "Baseline": [importance.before for importance in importances],
        "Alternative": [importance.after for importance in importances],
    }
    shares_by_role = {role: shares for role, shares in shares_by_role.items() if None not in shares}
    if not shares_by_role:
        return []
    title = "Feature importance"
    description = "Each feature's share of the average push on a score."
    names = [importance.feature for importance in importances]
    series = [Series(role, [*map(Estimate, shares)]) for role, shares in shares_by_role.items()]
    columns = [Column("Feature"), *(Column(role, "percent") for role in shares_by_role)]
    rows = list(zip(names, *shares_by_role.values(), strict=True))
    return [
        BarChart(title, description, names, series, "Share of the push"),
        Table(title, columns, rows, description),
    ]
