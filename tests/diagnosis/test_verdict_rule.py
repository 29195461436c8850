"""The audit's verdict rule in a diagnosis."""

import re

import polars as pl
import pytest

import evenhand

SETTINGS = {"decision": "status", "favorable": "Kept", "count": "n"}


def list_decisions(group, kept_count, size, site="S0"):
    return [(group, "Kept", kept_count, site), (group, "Cut", size - kept_count, site)]


def run_diagnosis(rows, **settings):
    data = pl.DataFrame(rows, ["race", "status", "n", "site"], orient="row")
    return evenhand.diagnose(data, "race", ignore="site", **SETTINGS | settings)


def get_gap_check(result):
    return next(check for check in result.record.checks if check.name == "gap")


FAIR = [*list_decisions("Asian", 900, 3000), *list_decisions("Black", 900, 3000)]
LAYOFFS = [*list_decisions("Asian", 990, 1000), *list_decisions("Black", 910, 1000)]


def test_diagnose_opens_with_adverse_ratio():
    result = run_diagnosis(LAYOFFS)
    assert (result.findings[0].measure, result.findings[0].severity) == ("adverse_ratio", "HIGH")
    summary = result.build_document().summary
    assert summary.startswith("Most serious: for Black, 9.0% were not marked Kept, against 1.0%")
    assert "for Asian (9 times as often)" in summary
    assert len(re.findall(r"\.(?: |$)", summary)) <= 3


def test_diagnose_applies_adverse_ratio_to_past_decisions():
    result = run_diagnosis(
        LAYOFFS, decision=None, favorable=None, past="status", past_favorable="Kept"
    )
    assert [(item.measure, item.severity) for item in result.findings] == [("past_gap", "HIGH")]


@pytest.mark.parametrize("keyword", ["by", "strata"])
def test_diagnose_finds_harm_in_one_segment(keyword):
    rows = [(*row[:3], f"S{index}") for index in range(3) for row in FAIR]
    rows += [
        *list_decisions("Asian", 120, 400, "Sales"),
        *list_decisions("Black", 50, 400, "Sales"),
    ]
    data = pl.DataFrame(rows, ["race", "status", "n", "site"], orient="row")
    result = evenhand.diagnose(data, "race", **SETTINGS, **{keyword: "site"})
    assert (result.findings[0].segment, result.findings[0].severity) == ("Sales", "HIGH")
    summary = result.build_document().summary
    assert summary.startswith("Most serious: for Black in Sales,") and "(0.42 times" in summary


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (("Black", None, 3000, "S0"), "missing decisions"),
        ((None, "Cut", 9000, "S0"), "unknown group"),
    ],
)
def test_diagnose_does_not_clear_gap_with_missing_data(row, reason):
    assert get_gap_check(run_diagnosis(FAIR)).status == "nothing_found"
    check = get_gap_check(run_diagnosis([*FAIR, row]))
    assert check.is_undecided
    assert reason in check.reason


def test_diagnose_corrects_gap_for_repeated_people():
    people = [
        (f"P{group}{index}", group, "Kept" if index < kept_count else "Cut")
        for group, kept_count in (("Asian", 30), ("Black", 20))
        for index in range(100)
    ]
    data = pl.DataFrame(people * 8, ["applicant_id", "race", "status"], orient="row")
    settings = {"decision": "status", "favorable": "Kept"}
    assert evenhand.diagnose(data, "race", **settings).findings == []
    assert evenhand.diagnose(data, "race", person_id=False, **settings).verdict == "disparity"
