"""Assembles an audit's document from the sections of its analyses."""

import dataclasses
import re

from msgspec.structs import replace

from evenhand.auditing.analyses import ANALYSES, selection_rates, strata
from evenhand.auditing.report import adjusted_gaps, findings, scope, segments, suppression
from evenhand.auditing.report.amounts import describe_amount_verdict, list_amount_method_points
from evenhand.auditing.report.method import list_method_points
from evenhand.auditing.report.next_steps import list_next_steps
from evenhand.auditing.report.queries import has_amount_results, has_amount_verdicts
from evenhand.auditing.report.summary import build_summary
from evenhand.auditing.schema import AuditRecord
from evenhand.reporting.document import Document, Section
from evenhand.reporting.findings import build_all_findings_section
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.phrases import describe_repeated_people, format_sample_size, join_words
from evenhand.reporting.sections import (
    assemble_document,
    build_method_section,
    build_reading_section,
    list_report_details,
)
from evenhand.reporting.statuses import get_headline

# The word "age" in a snake_case, camelCase or spaced column name, but not in "stage" or "Agency".
_AGE_COLUMN_PATTERN = re.compile(r"(?<![A-Za-z])(age|AGE)(?![a-z])|Age(?![a-z])")


def build_document(record: AuditRecord) -> Document:
    settings = record.settings
    analysis_sections = _build_analysis_sections(record)
    age_note = ["age"] if any(map(_AGE_COLUMN_PATTERN.search, settings.groups)) else []
    notes = [*describe_repeated_people(record.repeated_people), *record.notes]
    # A median split that sets no verdict is left out of everything that explains the verdict.
    is_unjudged = has_amount_verdicts(record) or record.adjustment is not None  # Raw rates too.
    evaluated = replace(record, tables=[], favorable=None) if is_unjudged else record
    sections = [
        segments.build_grid_section(record),
        findings.build_section(evaluated),
        scope.build_section(evaluated),
        suppression.build_section(record),
        *(section for section in analysis_sections if not section.is_appendix),
        build_all_findings_section(record.findings),
        segments.build_detail_section(record),
        *(section for section in analysis_sections if section.is_appendix),
        build_reading_section(record.rows, notes),
        build_method_section(_list_method_points(record)),
        build_legal_section("four_fifths", *age_note, "eu_ai_act"),
    ]
    subtitle_parts = [format_sample_size(record.people, record.repeated_people)]
    if settings.groups:
        subtitle_parts.append(f"by {join_words(settings.groups, max_count=6)}")
    details = list_report_details(settings.report)
    if settings.period:
        details.append(("Period", settings.period))
    document = assemble_document(
        record,
        title="Bias audit",
        subtitle_parts=subtitle_parts,
        verdict=get_headline(record.verdict, record.findings),
        summary=" ".join(describe_amount_verdict(record)) or build_summary(evaluated),
        sections=sections,
        next_steps=list_next_steps(evaluated),
        details=details,
        signature_label="Reviewed by",
    )
    return adjusted_gaps.apply_adjusted_verdict(document, record)


def _list_method_points(record: AuditRecord) -> list[str]:
    if adjusted_points := adjusted_gaps.list_method_points(record):
        return adjusted_points
    if has_amount_verdicts(record):
        return list_amount_method_points(record.settings)
    amount_points = list_amount_method_points(record.settings) if has_amount_results(record) else []
    return list_method_points(record) + amount_points


def _build_analysis_sections(record: AuditRecord) -> list[Section]:
    if record.settings.min_cell:  # Suppression withholds the results of these two settings.
        settings = dataclasses.replace(record.settings, outcome=None, by=(), strata=None)
        record = replace(record, settings=settings)
    analyses = list(ANALYSES)
    if has_amount_verdicts(record) and has_amount_results(record):
        analyses = [analysis for analysis in analyses if analysis not in (selection_rates, strata)]
    return [section for analysis in analyses for section in analysis.build_sections(record)]
