import numpy as np
import polars as pl
import pytest

import evenhand
from tests.auditing.helpers import get_report_text
from tests.helpers import HIRED, get_groups_by_label, make_applicants


def audit_by_site(rows):
    frame = pl.DataFrame(rows, ["site", "g", "k", "n"], orient="row")
    return evenhand.audit(frame, "g", total="n", selected="k", strata="site")


def test_uninformative_strata_are_inconclusive():
    frame = make_applicants({"a": (500, 1000), "b": (500, 1000)}).with_columns(site="race")
    result = evenhand.audit(frame, "race", strata="site", **HIRED)
    assert result.verdict == "inconclusive"
    assert result.record.strata.tables[0].uninformative == 2
    assert get_groups_by_label(result)["b"].stratified.impact_ratio is None


def test_strata_give_a_finding_for_the_pooled_reference():
    result = audit_by_site(
        [
            ("easy", "a", 540, 900),
            ("easy", "b", 90, 100),
            ("hard", "a", 10, 100),
            ("hard", "b", 270, 900),
        ]
    )
    assert result.tables[0].reference == ["a"]
    findings = {(finding.segment, *finding.group, finding.severity) for finding in result.findings}
    assert findings == {(segment, "a", "HIGH") for segment in (None, "easy", "hard")}


def test_stratified_interval_covers_with_ten_thousand_small_strata():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(10_000), 6)
    group = rng.integers(0, 2, 60_000)
    hired = rng.random(60_000) < rng.uniform(0.1, 0.5, 10_000)[site] * np.where(group, 0.7, 1)
    frame = pl.DataFrame({"site": site, "group": group, "hired": hired})
    result = evenhand.audit(frame, "group", decision="hired", favorable=True, strata="site")
    low, high = get_groups_by_label(result)["1"].stratified.impact_ratio_interval
    assert low < 0.7 < high
    assert result.verdict == "disparity"


@pytest.mark.parametrize(
    ("rows", "expected_strata"),
    [
        ([("A", 150, 300), ("B", 0, 300), ("A", 2500, 5000), ("B", 2500, 5000)], [None, "x"]),
        ([("A", 600, 1000), ("B", 200, 1000), ("A", 200, 1000), ("B", 600, 1000)], ["y", "x"]),
    ],
)
def test_failing_stratum_is_a_finding(rows, expected_strata):
    result = audit_by_site([(site, *row) for site, row in zip("xxyy", rows, strict=True)])
    groups = get_groups_by_label(result).values()
    assert [group.stratified.failing_stratum for group in groups] == expected_strata
    assert [group.verdict == "disparity" for group in groups] == [*map(bool, expected_strata)]
    assert result.verdict == "disparity"
    assert "B: in site x" in get_report_text(result)


def test_adverse_ratio_within_strata_finds_refusals_in_one_stratum():
    rows = [
        ("x", "A", 300, 300),
        ("x", "B", 20, 300),
        ("y", "A", 3000, 3000),
        ("y", "B", 3000, 3000),
    ]
    finding = audit_by_site(rows).findings[0]
    assert (finding.group, finding.severity) == (["B"], "HIGH")


def test_failing_stratum_is_not_triggered_by_noise_in_many_small_strata():
    rng = np.random.default_rng(0)
    for _ in range(20):
        sizes = rng.integers(1, 40, 1_000)
        selected = rng.binomial(sizes, np.repeat(rng.uniform(0.1, 0.9, 500), 2))
        sites = np.arange(1_000) // 2
        rows = zip(sites.tolist(), "AB" * 500, selected.tolist(), sizes.tolist(), strict=True)
        assert audit_by_site(list(rows)).verdict == "within_threshold"
