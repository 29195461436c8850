import datetime
from operator import attrgetter

import pytest

from evenhand.config.tables import Acceptance
from evenhand.reporting.findings import (
    build_all_findings_section,
    build_finding_callout,
    build_findings_section,
    drop_redundant_intersections,
)
from evenhand.results.schema import Finding
from evenhand.results.verdict import SEVERITIES

FUTURE_DATE = datetime.date(2999, 1, 1)
PAST_DATE = datetime.date(2001, 1, 1)


def make_finding(severity="MEDIUM", measure="impact_ratio", **label_by_attribute):
    return Finding(
        attributes=list(label_by_attribute),
        group=list(label_by_attribute.values()),
        measure=measure,
        severity=severity,
        value=0.7,
        interval=None,
        p_value=0.002,
        text="Text.",
    )


def make_acceptance(expires):
    return Acceptance(
        attributes=("sex",),
        group=("F",),
        reason="Under review",
        approver="Legal",
        expires=expires,
        size=0.7,
    )


def test_drop_redundant_intersections_compares_only_the_same_group_and_measure():
    single = make_finding(sex="F")
    redundant = make_finding("HIGH", sex="F", race="Asian")
    other_group = make_finding(sex="M", race="Asian")
    other_measure = make_finding(measure="calibration", sex="F", race="Asian")
    findings = [single, redundant, other_group, other_measure]
    assert drop_redundant_intersections(findings) == [single, other_group, other_measure]


@pytest.mark.parametrize(("severity", "expected_count"), [("HIGH", 2), ("MEDIUM", 1), ("LOW", 1)])
def test_drop_redundant_intersections_keeps_a_more_severe_one(severity, expected_count):
    findings = [make_finding(sex="F"), make_finding(severity, sex="F", race="Asian")]
    kept = drop_redundant_intersections(
        findings, get_rank=lambda finding: SEVERITIES.index(finding.severity)
    )
    assert kept == findings[:expected_count]


@pytest.mark.parametrize(
    ("severity", "expires", "category", "expected"),
    [
        ("HIGH", None, "", ""),
        ("LOW", None, "", "A small but real gap: more than chance explains, but within the limit."),
        ("LOW", None, "Proxies", "Proxies"),
        (
            "LOW",
            FUTURE_DATE,
            "",
            "Accepted by Legal until 2999-01-01, up to a size of 0.7: Under review",
        ),
        (
            "HIGH",
            PAST_DATE,
            "Proxies",
            "Proxies. No longer accepted. It was accepted by Legal until 2001-01-01, up to a size "
            "of 0.7: Under review. Its acceptance expired on 2001-01-01.",
        ),
    ],
)
def test_build_finding_callout_notes_category_and_acceptance(severity, expires, category, expected):
    acceptances = [make_acceptance(expires)] if expires else []
    callout = build_finding_callout(make_finding(severity, sex="F"), acceptances, category=category)
    assert (callout.tag, callout.note) == (severity, expected)


def test_build_findings_section_reports_unused_acceptances_and_omitted_findings():
    section = build_findings_section(
        [],
        empty_text="None.",
        omitted_count=1200,
        omitted_template="More: {count:,}.",
        unused_acceptances=[make_acceptance(FUTURE_DATE)],
        notes=["Note."],
    )
    assert [block.text for block in section.blocks] == [
        "None.",
        "The policy accepts a finding on impact_ratio for F by sex, but there is no such finding.",
        "More: 1,200.",
        "Note.",
    ]


def test_build_all_findings_section_is_empty_for_one_finding():
    assert not build_all_findings_section([make_finding(sex="F")]).blocks


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"Severity": "MEDIUM", "Finding": "Text.", "p, uncorrected": 0.002}),
        (
            {"get_source_name": attrgetter("measure"), "p_value_column": None},
            {"Severity": "MEDIUM", "Source": "impact_ratio", "Finding": "Text."},
        ),
    ],
)
def test_build_all_findings_section_aligns_cells_with_optional_columns(options, expected):
    (table,) = build_all_findings_section([make_finding(sex="F")] * 2, **options).blocks
    assert [column.header for column in table.columns] == list(expected)
    assert table.rows == [list(expected.values())] * 2
