"""The text of the monitor's report."""

import polars as pl

import evenhand
from tests.monitoring.histories import (
    make_history,
    run_monitor,
)


def test_summary_does_not_call_favored_group_worse_off():
    settings = evenhand.datasets.DEMO_SETTINGS["lending"]
    result = evenhand.monitor(evenhand.datasets.lending(), time="date", **settings)
    summary = result.build_document().summary
    assert summary.startswith("All along, for group B, ")
    assert summary.split(". ")[0].endswith("for group A (0.37 times the rate)")


def test_summary_without_findings_reports_the_widest_gap():
    result = run_monitor(make_history(0.9, month_count=1))
    [ratio] = [group.impact_ratio for group in result.record.tables[0].groups if group.against]
    assert not result.findings
    assert f" B: {ratio:.2f} times the favourable rate of " in result.build_document().summary


def test_summary_does_not_call_equal_rates_a_gap():
    counts = pl.DataFrame(
        {"sex": ["F", "M"], "month": "2026-01-01", "n": 3000, "kept": [2995, 3000]}
    )
    result = evenhand.monitor(
        counts, "sex", time="month", every="month", total="n", selected="kept"
    )
    assert result.verdict == "inconclusive"
    assert "widest" not in result.build_document().summary


def test_status_table_distinguishes_highest_group_from_larger_reference():
    result = run_monitor(make_history({"A": 1, "B": 1.08}))
    table_text = str(result).split("Where each group stands")[1]
    rows = [line.split() for line in table_text.splitlines() if line[:2] in ("A ", "B ")]
    assert result.record.tables[0].reference == ["A"]
    assert [row[0] for row in rows] == ["A", "B"]
    assert (rows[0][-2:], rows[1][-1]) == (["small", "gap"], "highest")


def test_finding_text_marks_rates_as_standardized_without_strata():
    (finding,) = run_monitor(make_history(0.6, month_count=3)).findings
    assert finding.text.count("like for like") == 2
