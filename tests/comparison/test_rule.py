"""The verdict rule: comparators, materiality and the pass."""

import json

import pytest

from tests.helpers import audit_counts, get_groups_by_label


@pytest.mark.parametrize(
    ("table", "expected_verdict", "expected_severities"),
    [
        ({"a": (5000, 10_000), "b": (4250, 10_000)}, "within_threshold", ["LOW"]),
        ({"a": (5000, 10_000), "b": (3500, 10_000)}, "disparity", ["MEDIUM"]),
        ({"a": (5000, 10_000), "b": (3000, 10_000)}, "disparity", ["MEDIUM"]),
        ({"a": (5000, 10_000), "b": (2999, 10_000)}, "disparity", ["HIGH"]),
        ({"a": (5000, 10_000), "b": (4000, 10_000)}, "inconclusive", ["LOW"]),
        ({"a": (7500, 10_000), "b": (6000, 10_000)}, "disparity", ["MEDIUM"]),
        ({"a": (9000, 10_000), "b": (8500, 10_000)}, "inconclusive", ["LOW"]),
        ({"a": (9000, 10_000), "b": (8001, 10_000)}, "disparity", ["MEDIUM"]),
        ({"a": (9000, 10_000), "b": (8000, 10_000)}, "disparity", ["HIGH"]),
        ({"a": (1000, 1000), "b": (970, 1000)}, "disparity", ["HIGH"]),
        ({"a": (990, 1000), "b": (990, 1000)}, "inconclusive", []),
        ({"a": (1000, 1000), "b": (1000, 1000)}, "within_threshold", []),
        ({"a": (5, 10), "b": (5, 10)}, "inconclusive", []),
        ({"a": (2, 2), "b": (2, 2)}, "inconclusive", []),
        ({"a": (0, 5000), "b": (0, 5000)}, "inconclusive", []),
        ({"a": (3000, 5000)}, "inconclusive", []),
    ],
)
def test_verdict_and_severity_follow_the_counts(table, expected_verdict, expected_severities):
    result = audit_counts(table)
    assert result.verdict == expected_verdict
    assert [finding.severity for finding in result.findings] == expected_severities
    json.loads(result.to_json(), parse_constant=pytest.fail)
    assert max(map(len, str(result).splitlines())) <= 80


def test_below_threshold_is_exact_at_four_fifths():
    at_threshold = audit_counts({"a": (75, 100), "b": (60, 100)})
    assert get_groups_by_label(at_threshold)["b"].below_threshold is False
    just_below = audit_counts({"a": (750_000_000_001, 10**12), "b": (600_000_000_000, 10**12)})
    assert get_groups_by_label(just_below)["b"].below_threshold is True


def test_select_reference_skips_a_group_under_two_percent():
    result = audit_counts({"a": (300, 1000), "b": (280, 1000), "tiny": (3, 3)})
    assert result.tables[0].reference == ["a"]
    assert get_groups_by_label(result)["tiny"].impact_ratio > 3


def test_finding_names_the_significant_comparator_instead_of_the_reference():
    result = audit_counts({"large": (600, 2000), "low": (90, 500), "small": (18, 56)})
    assert result.tables[0].reference == ["small"]
    assert [(finding.group, finding.against) for finding in result.findings] == [
        (["low"], ["large"])
    ]


def test_finding_names_one_of_hundreds_of_groups():
    table = {f"g{index}": (30_000, 100_000) for index in range(400)} | {"low": (10_000, 50_000)}
    assert [finding.group for finding in audit_counts(table).findings] == [["low"]]
