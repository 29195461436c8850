"""A Local Law 144 record as the summary of results to publish."""

import datetime

from evenhand.auditing.report import suppression
from evenhand.auditing.schema import AuditRecord
from evenhand.config.features import LocalLaw144Settings
from evenhand.exceptions import quote_value
from evenhand.local_law_144.report.notices import iterate_notices
from evenhand.local_law_144.report.tables import (
    format_count,
    is_scoring_rate,
    iterate_rate_sections,
)
from evenhand.local_law_144.schema import LocalLaw144Record
from evenhand.local_law_144.settings import get_category_columns
from evenhand.preprocessing.labels import get_label_key
from evenhand.reporting.document import (
    BulletList,
    Column,
    DefinitionList,
    Document,
    Paragraph,
    Section,
    Status,
    Table,
)
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    describe_ties,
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

_NO_PASS_MARK_NOTE = "The rule sets no pass mark, so this summary gives no verdict."


def build_document(record: LocalLaw144Record) -> Document:
    """Build the summary of results of `record`. Its verdict and findings are not published."""
    settings = record.settings
    disclosures = _list_disclosures(record)
    notices = iterate_notices(record, datetime.date.today())
    sections = [
        Section("Summary of results", [DefinitionList(disclosures), *notices]),
        suppression.build_section(record),
        *iterate_rate_sections(record),
        _build_left_out_section(settings),
        _build_mapping_section(record),
        build_reading_section(record.rows, record.notes),
        build_method_section(_list_method_points(record)),
        build_legal_section("local_law_144"),
    ]
    next_steps = []
    if missing_labels := [label.lower() for label, value in disclosures if value is None]:
        labels = join_words(missing_labels, conjunction=None)
        next_steps.append(f"Before publishing, fill in: {labels}.")
    return assemble_document(
        record,
        title="Local Law 144 bias audit",
        subtitle_parts=[format_people((record.assessed or record).people)],
        verdict=Status("Rates and impact ratios", "neutral"),
        summary=f"{_describe_lowest_ratios(record)} {_NO_PASS_MARK_NOTE}".strip(),
        sections=sections,
        next_steps=next_steps,
        details=list_report_details(settings.report),
        signature_label="Independent auditor",
    )


def _describe_lowest_ratios(record: AuditRecord) -> str:
    """Name the category with the lowest ratio in each of the three tables, lowest first."""
    entries = []
    for table in record.tables:
        ratios = [
            (group.impact_ratio, group.group, group.n)
            for group in table.groups
            if group.impact_ratio is not None and group.group != table.reference
        ]
        if ratios and table.reference:
            ratio, labels, size = min(ratios)
            text = (
                f"{format_number(ratio, 'ratio')} for {format_intersection(labels)} "
                f"({format_people(size)}) against {format_intersection(table.reference)}"
            )
            entries.append((ratio, text))
    texts = [text for _, text in sorted(entries)]
    return f"The lowest impact ratio in each table: {'; '.join(texts)}." if texts else ""


def _describe_assessed(record: LocalLaw144Record) -> str:
    result_name = "score" if record.settings.score else "decision"
    assessed = record.assessed
    if assessed is None:
        blank_count = record.rows.excluded.get(f"no {result_name}")
        addition = f" with a {result_name}. Rows with none: {blank_count:,}" if blank_count else ""
        return f"{record.people:,}{addition}"
    if not assessed.without_decision:
        return f"{assessed.people:,}"
    return (
        f"{assessed.people:,}, including {assessed.without_decision:,} with no {result_name}. "
        f"The rates are among the other {record.people:,}."
    )


def _list_disclosures(record: LocalLaw144Record) -> list[tuple[str, str | None]]:
    """List what the rule requires a summary to state. None is a value that was not given."""
    settings = record.settings
    tables = record.tables or record.classes[0].tables
    counts = record.assessed.unknown if record.assessed else [table.unknown for table in tables]
    unknown_counts = (
        f"{name}: {format_count(count)}"
        for name, count in zip(("sex", "race/ethnicity", "either"), counts, strict=True)
    )
    items = [
        ("Date of the audit", str(settings.audit_date or "") or None),
        ("Tool in use since", str(settings.in_use_since or "") or None),
        ("Independent auditor", (settings.auditor or "").strip() or None),
        ("Source and explanation of the data", (settings.data_source or "").strip() or None),
        ("People assessed", _describe_assessed(record)),
        ("Of unknown category", "; ".join(unknown_counts)),
    ]
    exclusions = [
        f"{count:,} {reason}"
        for reason, count in record.rows.excluded.items()
        if reason not in ("no decision", "no score")
    ]
    if exclusions:
        items.append(("Rows not counted", "; ".join(exclusions)))
    if (scores := record.scores) and is_scoring_rate(settings):
        ties = describe_ties(scores.tied_at_median)
        items.append(("Median score", f"{scores.median:.12g}, {ties}"))
    elif scores:
        ties = describe_ties(scores.tied_at_cutoff)
        items.append(("Cutoff", f"{scores.cutoff:.12g}, {ties}"))
    return items


def _build_left_out_section(settings: LocalLaw144Settings) -> Section:
    items = [f"{name}: {justification}" for name, justification in settings.leave_out.items()]
    introduction = Paragraph(
        "Each is under 2% of the data, and has no impact ratio at the auditor's request. Its count "
        "and rate are in the tables above."
    )
    return Section("Categories left out", [introduction, BulletList(items)] if items else [])


def _build_mapping_section(record: AuditRecord) -> Section:
    columns = [Column("Column"), Column("Label"), Column("Counted as")]
    if not record.settings.min_cell:
        columns.append(Column("People", "count"))
    rows = [
        (entry.column, entry.label, entry.category, entry.n)[: len(columns)]
        for entry in record.mapping
    ]
    note = "Counts are of people with a result." if not record.settings.min_cell else ""
    if ethnicity := record.settings.ethnicity:
        note += (
            " Each column is counted alone here. In the tables, anyone whom "
            f"{quote_value(ethnicity)} shows as Hispanic or Latino is in that category, whatever "
            "their race. Everyone else, including those who did not answer there, is counted by "
            "race."
        )
    table = Table("The mapping", columns, rows, note.strip())
    tables = [table, _build_merge_table(record)]
    return Section("Labels and categories", [table for table in tables if table.rows])


def _build_merge_table(record: AuditRecord) -> Table:
    """List the labels that `merge` renamed, which `record.mapping` has only by their new names."""
    category_by_key = {
        (entry.column, get_label_key(entry.label)): entry.category for entry in record.mapping
    }
    rows = [
        (column, label, category_by_key.get((column, get_label_key(target)), target))
        for column in get_category_columns(record.settings)
        for label, target in record.settings.merge.get(column, {}).items()
    ]
    columns = [Column("Column"), Column("Label in the data"), Column("Counted as")]
    note = "In the mapping above, these people are included in the count of the new label."
    return Table("Labels that the auditor placed", columns, rows, note)


def _list_method_points(record: AuditRecord) -> list[str]:
    points = [
        "Categories are those of the EEO-1 report. Each table's reference is its own category with "
        "the highest rate, however few people it has. Someone is left out of a table only if their "
        "category in it is unknown.",
    ]
    if is_scoring_rate(record.settings):
        points.append(
            "The median is that of the full sample, with people of unknown category. A score "
            "exactly at the median does not count toward the scoring rate."
        )
    return points
