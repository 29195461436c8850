"""The audit's verdict rule, applied over time."""

import re

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.monitoring.histories import (
    BASE_SETTINGS,
    get_month_date,
    get_month_label,
    make_history,
    run_monitor,
)


def repeat_monthly(rows, columns=("race", "status", "n"), month_count=6):
    dated_rows = [(get_month_date(index), *row) for index in range(month_count) for row in rows]
    return pl.DataFrame(dated_rows, ["date", *columns], orient="row")


def list_decisions(race, hired_count, size):
    return [(race, "Hired", hired_count), (race, "Rejected", size - hired_count)]


def get_blockers(result):
    return {group.group[0]: group.blocker for group in result.record.tables[0].groups}


def monitor_saved_audits(data, tmp_path):
    settings = {key: value for key, value in BASE_SETTINGS.items() if key != "time"}
    for index, month in enumerate(data.partition_by("date")):
        audit = evenhand.audit(month, "race", period=get_month_label(index), **settings)
        audit.save(tmp_path / f"{index}.json")
    return evenhand.monitor(tmp_path)


FAIR = [*list_decisions("A", 3000, 10_000), *list_decisions("B", 1500, 5000)]
LAYOFFS = [*list_decisions("A", 990, 1000), *list_decisions("B", 850, 1000)]


def test_monitor_passes_fair_history_in_green():
    result = run_monitor(repeat_monthly(FAIR))
    assert result.verdict == "within_threshold"
    assert result.build_document().verdict.tone == "good"


def test_monitor_finds_adverse_ratio_within_four_fifths():
    result = run_monitor(repeat_monthly(LAYOFFS))
    (finding,) = result.findings
    assert (finding.measure, finding.severity) == ("adverse_ratio", "HIGH")
    assert finding.value == pytest.approx(15)
    assert [(alarm.measure, alarm.value) for alarm in result.alarms] == [("adverse_ratio", 15)]
    assert re.search(r"for race B, 15.0% .* A \(15 times as often", result.build_document().summary)
    relaxed = run_monitor(repeat_monthly(LAYOFFS), max_adverse_ratio=30)
    assert [finding.severity for finding in relaxed.findings] == ["LOW"]


def test_monitor_finds_error_ratio_within_the_gap_limit():
    rows = [
        (race, status, outcome, count)
        for race, flagged_count in (("A", 20), ("B", 80))
        for status, outcome, count in (
            ("flag", 0, flagged_count),
            ("clear", 0, 1000 - flagged_count),
            ("flag", 1, 80),
            ("clear", 1, 20),
        )
    ]
    data = repeat_monthly(rows, ("race", "status", "fraud", "n"))
    result = run_monitor(data, favorable=None, adverse="flag", outcome="fraud")
    (finding,) = (item for item in result.findings if item.measure == "equalized_odds")
    assert (finding.group, finding.severity) == (["B"], "HIGH")
    assert finding.error_ratio.value == pytest.approx(4)


def test_monitor_shows_small_gap_in_amber():
    rows = [*list_decisions("A", 3000, 10_000), *list_decisions("B", 2700, 10_000)]
    result = run_monitor(repeat_monthly(rows))
    assert result.verdict == "within_threshold"
    assert [finding.severity for finding in result.findings] == ["LOW"]
    assert result.build_document().verdict.tone == "unsure"


def test_monitor_does_not_compare_with_tiny_favored_group():
    result = run_monitor(repeat_monthly([*FAIR, *list_decisions("C", 55, 60)]))
    assert (result.verdict, result.findings) == ("inconclusive", [])
    assert get_blockers(result)["C"] == "small_favored_group"


def test_monitor_finds_named_reference_that_is_treated_worse():
    rows = [*list_decisions("A", 140, 1000), *list_decisions("B", 750, 1000)]
    result = run_monitor(repeat_monthly(rows), reference={"race": "A"})
    assert [(item.group, item.severity) for item in result.findings] == [(["A"], "HIGH")]


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize(
    ("row", "blocker"),
    [(("B", None, 5000), "missing_decisions"), ((None, "Rejected", 20_000), "unknown_group")],
)
def test_monitor_does_not_pass_missing_data(row, blocker, is_saved, tmp_path):
    data = repeat_monthly([*FAIR, row])
    result = monitor_saved_audits(data, tmp_path) if is_saved else run_monitor(data)
    assert result.verdict == "inconclusive"
    assert get_blockers(result)["B"] == blocker


def test_monitor_does_not_pass_undated_people_without_a_decision():
    pending = pl.DataFrame({"race": ["B"], "n": [30_000]})
    result = run_monitor(pl.concat([pending, repeat_monthly(FAIR)], how="diagonal"))
    assert get_blockers(result)["B"] == "missing_decisions"


def test_monitor_widens_intervals_of_saved_audits_with_repeated_people():
    people = [(f"P{index}", "AB"[index % 2], index % 5 < 2) for index in range(200)]
    rows = pl.DataFrame(people, ["applicant_id", "race", "hired"], orient="row")
    intervals = []
    for data in (rows, pl.concat([rows] * 4)):
        audit = evenhand.audit(data, "race", decision="hired", favorable=True, period="2026-01")
        groups = evenhand.monitor([audit]).periods[0].tables[0].groups
        intervals.append(groups[1].impact_ratio_interval)
    assert intervals[0][0] < 0.8
    assert intervals[1] == pytest.approx(intervals[0])


def test_monitor_passes_evenly_missing_data():
    rows = [("A", None, 1000), ("B", None, 500), *list_decisions(None, 900, 3000)]
    assert run_monitor(repeat_monthly([*FAIR, *rows])).verdict == "within_threshold"


def test_monitor_does_not_pass_stalled_funnel():
    rows = [
        *(("A", 0, None, 4000), ("A", 1, 0, 3000), ("A", 1, 1, 3000)),
        *(("B", 0, None, 4000), ("B", 1, 0, 2000), ("B", 1, 1, 2000), ("B", 1, None, 2000)),
    ]
    data = repeat_monthly(rows, ("race", "screen", "offer", "n"))
    result = run_monitor(data, decision=None, stages=["screen", "offer"], favorable=1)
    assert result.verdict == "inconclusive"
    assert get_blockers(result)["B"] is not None


def make_sites(harmed_ratio):
    sites = [make_history(1, seed, size=5000, month_count=12) for seed in range(9)]
    sites.append(make_history(harmed_ratio, 9, size=5000, month_count=12))
    return pl.concat(
        site.with_columns(site=pl.lit(f"S{index}"), region=pl.lit("NS"[index % 2]))
        for index, site in enumerate(sites)
    )


@pytest.mark.parametrize(
    ("settings", "segment"),
    [
        ({"by": "site"}, "S9"),
        ({"strata": "site"}, "S9"),
        ({"strata": ["region", "site"]}, "S × S9"),
        ({"by": "region", "strata": "site"}, "S × S9"),
    ],
)
def test_monitor_finds_harm_in_one_segment(settings, segment, tmp_path):
    assert run_monitor(make_sites(1), **settings).verdict == "within_threshold"
    result = run_monitor(make_sites(0.5), **settings)
    assert result.verdict == "disparity"
    assert (result.findings[0].segment, result.findings[0].severity) == (segment, "HIGH")
    assert segment in result.findings[0].text
    assert re.search(rf"B in {segment}, [^(]*\(0.49 times", result.build_document().summary)
    result.save(tmp_path / "monitor.json")
    assert evenhand.load(tmp_path / "monitor.json").to_dict() == result.to_dict()


def test_monitor_does_not_pass_groups_compared_with_no_group():
    rows = [
        *((*row, "shared") for row in FAIR),
        *((*row, "only A") for row in list_decisions("A", 90_000, 100_000)),
        *((*row, "only B") for row in list_decisions("B", 5000, 100_000)),
    ]
    result = run_monitor(repeat_monthly(rows, ("race", "status", "n", "job")), strata="job")
    assert result.verdict == "inconclusive"
    assert get_blockers(result)["B"] == "no_comparator"


def test_summary_names_worst_gap_first_in_three_statements():
    ratios = {"A": 1, "B": 0.7, "C": 0.4, "D": 0.72, "E": 0.75}
    shares = np.array([0.4, 0.3, 0.05, 0.15, 0.1])
    result = run_monitor(make_history(ratios, size=10_000, shares=shares, month_count=6))
    assert [item.severity for item in result.findings] == ["HIGH", *["MEDIUM"] * 3]
    summary = result.build_document().summary
    assert re.match(r"All along, for race C, [^(]*\(0\.[34]\d times", summary)
    assert len(re.findall(r"\.(?: |$)", summary)) == 3


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([*FAIR[:2], *list_decisions("B", 300, 1000), ("B", None, 4000)], "missing_decisions"),
        ([*FAIR[:2], *list_decisions("B", 300, 1000), (None, "Rejected", 4000)], "unknown_group"),
        ([*FAIR, ("A", None, 8000), ("B", None, 4000)], None),
        ([*FAIR, *list_decisions(None, 1200, 4000)], None),
    ],
)
def test_uneven_missing_data_in_latest_month_prevents_a_pass(rows, expected):
    latest = repeat_monthly(rows, month_count=1).with_columns(date=get_month_date(23))
    result = run_monitor(pl.concat([repeat_monthly(FAIR, month_count=23), latest]))
    assert result.verdict == ("inconclusive" if expected else "within_threshold")
    assert get_blockers(result)["B"] == expected
