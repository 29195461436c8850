"""The sections of a diagnosis's report, in order."""

from collections import defaultdict
from collections.abc import Iterable

from evenhand.config.features import RecordSettings
from evenhand.diagnosis.report import tables
from evenhand.diagnosis.report.descriptions import (
    CHECK_STATUSES,
    CHECK_TITLES,
    SOURCE_TITLES,
    describe_undecided_check,
    get_source_title,
)
from evenhand.diagnosis.report.drivers import build_driver_blocks, build_driver_table
from evenhand.diagnosis.report.proxies import build_proxy_blocks
from evenhand.diagnosis.report.summary import (
    build_summary,
    describe_small_groups,
    get_headline,
    list_next_steps,
)
from evenhand.diagnosis.schema import DiagnosisRecord
from evenhand.reporting.document import Block, Column, Document, Section, Table
from evenhand.reporting.findings import (
    MAX_CALLOUT_COUNT,
    P_VALUE_COLUMN,
    build_all_findings_section,
    build_finding_callout,
    build_findings_section,
)
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.phrases import (
    describe_weighting,
    format_alpha,
    format_confidence_level,
    format_people,
    join_words,
)
from evenhand.reporting.sections import (
    assemble_document,
    build_method_section,
    build_reading_section,
    list_report_details,
)
from evenhand.results.schema import BiasSource, Finding
from evenhand.results.verdict import is_material

_MAX_CALLOUTS_PER_MEASURE = 2
# The findings of these sources already state their figures, so the terminal omits their tables.
_APPENDIX_SOURCES = ("history", "measurement", "aggregation", "deployment")


def build_document(record: DiagnosisRecord) -> Document:
    """Build the report of `record`, independent of any output format."""
    settings = record.settings
    sections = [
        _build_findings_section(record),
        _build_checks_section(record),
        *_build_source_sections(record),
        build_all_findings_section(
            record.findings,
            get_source_name=get_source_title,
            p_value_column=Column(P_VALUE_COLUMN.header, "p_value"),
        ),
        _build_appendix_section(record),
        build_reading_section(record.rows, [*_describe_features(record), *record.notes]),
        build_method_section(_describe_method(settings)),
        build_legal_section("four_fifths", "eu_ai_act"),
    ]
    attributes = join_words(settings.groups, max_count=6)
    return assemble_document(
        record,
        title="Bias diagnosis",
        subtitle_parts=[format_people(record.people), f"by {attributes}"],
        verdict=get_headline(record),
        summary=build_summary(record),
        sections=sections,
        next_steps=list_next_steps(record),
        details=list_report_details(settings.report),
    )


def _build_findings_section(record: DiagnosisRecord) -> Section:
    callouts = [
        build_finding_callout(finding, record.settings.accept, category=get_source_title(finding))
        for finding in _select_callout_findings(record.findings)
    ]
    return build_findings_section(
        callouts,
        empty_text="The checks that ran found nothing.",
        omitted_count=len(record.findings) - len(callouts),
        notes=describe_small_groups(record),
    )


def _select_callout_findings(findings: list[Finding]) -> list[Finding]:
    """Select findings of every measure and attribute, so that many of one cannot hide another."""
    selected: list[Finding] = []
    for finding in findings:
        shown_attributes = [
            earlier.attributes for earlier in selected if earlier.measure == finding.measure
        ]
        is_new = len(finding.attributes) == 1 and finding.attributes not in shown_attributes
        max_count = MAX_CALLOUT_COUNT if finding.severity == "HIGH" else _MAX_CALLOUTS_PER_MEASURE
        is_under_cap = len(shown_attributes) < max_count
        if not shown_attributes or (is_material(finding) and (is_new or is_under_cap)):
            selected.append(finding)
    return selected


def _build_checks_section(record: DiagnosisRecord) -> Section:
    columns = [Column("Source", is_detail=True), Column("Check"), Column("Result"), Column("Note")]
    rows = [
        (
            SOURCE_TITLES[check.source],
            CHECK_TITLES[check.name],
            CHECK_STATUSES[check.status],
            describe_undecided_check(check),
        )
        for check in record.checks
    ]
    note = "Nothing found means that this data does not show it, not that it is absent."
    return Section("What was checked", [Table("Checks", columns, rows, note)])


def _build_source_sections(record: DiagnosisRecord) -> list[Section]:
    blocks: dict[BiasSource, list[Block]] = defaultdict(list)
    blocks["drivers"] += build_driver_blocks(record)
    for source, table in tables.build_comparison_tables(record):
        blocks[source].append(table)
    blocks["proxies"] += build_proxy_blocks(record)
    blocks["subgroups"].append(tables.build_subgroup_table(record))
    blocks["history"].append(tables.build_amplification_table(record))
    blocks["representation"].append(tables.build_representation_table(record))
    blocks["aggregation"].append(tables.build_slope_table(record))
    blocks["evaluation"].append(tables.build_detectable_gap_table(record, for_intersections=False))
    return [
        Section(title, _drop_empty_tables(blocks[source]), is_appendix=source in _APPENDIX_SOURCES)
        for source, title in SOURCE_TITLES.items()
    ]


def _build_appendix_section(record: DiagnosisRecord) -> Section:
    blocks = [
        build_driver_table(record),
        tables.build_detectable_gap_table(record, for_intersections=True),
    ]
    return Section("Further tables", _drop_empty_tables(blocks), is_appendix=True)


def _drop_empty_tables(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if not isinstance(block, Table) or block.rows]


def _describe_features(record: DiagnosisRecord) -> list[str]:
    columns_by_reason = defaultdict(list)
    for column, reason in record.features_left_out.items():
        columns_by_reason[reason].append(column)
    exclusions = [
        f"Not a feature: {join_words(columns, max_count=8)} ({reason})."
        for reason, columns in columns_by_reason.items()
    ]
    return [f"Features: {join_words(record.features, max_count=20) or 'none'}.", *exclusions]


def _describe_method(settings: RecordSettings) -> list[str]:
    return [
        "The checks that ran share one false-alarm budget. Data with none of these biases gets "
        f"any finding in at most {format_alpha(settings)} of diagnoses. Intervals are "
        f"{format_confidence_level(settings)} intervals, each on its own.",
        "Drivers come from one regression of the decision on the group and the features, each "
        "allowed to bend. The parts and what is left add up to the gap, in any order of features.",
        "A control can itself carry bias, such as a rating by the same managers. A gap that "
        "controls account for is not thereby justified, and one that is left may be due to "
        "something unrecorded.",
        "Proxies are learnt on half of the people and scored on the other half. An AUC of 0.5 is "
        "a coin toss, and 1 is certainty. A pair is named only if it beats both of its features.",
        "Subgroups of up to three columns are sought on one half and tested on the other. One "
        "must fare worse than its columns predict singly, and than those who miss any one of "
        "its conditions.",
        "Groups of fewer than 20 people are left out of regressions and proxies. Rates are "
        "compared by the audit's exact tests, at any size.",
        *describe_weighting(settings, subject="Figures"),
    ]
