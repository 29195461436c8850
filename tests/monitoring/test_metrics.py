"""Error rates, calibration and the stages of a funnel."""

import polars as pl
import pytest

import evenhand
from tests.monitoring.histories import (
    SCORE_SETTINGS,
    get_month_date,
    get_month_label,
    make_scored_rows,
    run_monitor,
)


def run_funnel_monitor(rows):
    frame = pl.DataFrame(rows, ["date", "race", "screen", "offer", "n"], orient="row")
    return run_monitor(frame, decision=None, stages=["screen", "offer"], favorable="Pass")


def test_monitor_detects_change_in_error_rates_and_calibration():
    result = run_monitor(make_scored_rows(month_count=12, underrated_from=6), **SCORE_SETTINGS)
    expected = {"impact_ratio", "equal_opportunity", "equalized_odds", "calibration"}
    assert {alarm.measure for alarm in result.alarms if alarm.kind == "change"} >= expected
    assert {(*alarm.group, alarm.began) for alarm in result.alarms} == {("B", get_month_label(6))}


def test_monitor_names_same_group_for_adverse_score():
    rows = make_scored_rows(month_count=6, underrated_from=0).with_columns(
        score=1 - pl.col("score"), good=1 - pl.col("good")
    )
    settings = {"score": "score", "higher_is": "adverse", "cutoff": 0.5, "outcome": "good"}
    result = evenhand.monitor(rows, "race", time="date", **settings)
    assert [finding.group for finding in result.findings] == [["B"]] * 5


def test_monitor_excludes_periods_with_incomplete_outcomes():
    is_b_failure = (pl.col("race") == "B") & (pl.col("good") == 0)
    arrives_early = is_b_failure | (pl.int_range(pl.len()) % 9 == 0)
    is_known = (pl.col("date") < get_month_date(9)) | arrives_early
    rows = make_scored_rows(month_count=12).with_columns(good=pl.when(is_known).then("good"))
    result = run_monitor(rows, **SCORE_SETTINGS)
    assert [period.outcomes for period in result.periods] == ["counted"] * 9 + ["waiting"] * 3
    assert result.alarms == []
    assert result.periods[-1].tables[0].groups[1].gaps["predictive_parity"].value is None


def test_monitor_computes_only_precision_with_outcomes_for_one_decision():
    outcome_if_hired = pl.when(pl.col("status") == "Hired").then("good")
    rows = make_scored_rows(month_count=6).with_columns(good=outcome_if_hired)
    result = run_monitor(rows, outcome="good", limits={"equal_opportunity": 0.1})
    gaps = result.periods[0].tables[0].groups[1].gaps
    assert gaps["equal_opportunity"].value is None
    assert gaps["predictive_parity"].value is not None
    assert result.record.undecided == ["equal_opportunity"]
    result = run_monitor(rows, outcome="good", limits={"predictive_parity": 0.1})
    assert result.record.undecided == []


def test_monitor_finds_stage_disparity_despite_equal_overall_rates():
    pass_rates = {"A": (0.6, 0.5), "B": (0.35, 0.6 * 0.5 / 0.35)}
    result = run_funnel_monitor(
        [
            (get_month_date(month), race, screen, offer, round(1000 * share))
            for month in range(3)
            for race, (screen_rate, offer_rate) in pass_rates.items()
            for screen, offer, share in (
                ("Fail", None, 1 - screen_rate),
                ("Pass", "Fail", screen_rate * (1 - offer_rate)),
                ("Pass", "Pass", screen_rate * offer_rate),
            )
        ]
    )
    assert (["B"], "screen") in [(finding.group, finding.step) for finding in result.findings]


@pytest.mark.parametrize(
    ("pending_in_a", "verdict"), [(0, "inconclusive"), (400, "within_threshold")]
)
def test_monitor_raises_no_alarm_for_pending_decisions(pending_in_a, verdict):
    result = run_funnel_monitor(
        [
            (get_month_date(month), race, screen, offer, count)
            for month in range(6)
            for race, pending_count in (("A", pending_in_a), ("B", 400))
            for screen, offer, count in (
                ("Fail", None, 800),
                ("Pass", None, pending_count),
                ("Pass", "Fail", 400 - pending_count // 2),
                ("Pass", "Pass", 400 - pending_count // 2),
            )
        ]
    )
    assert result.alarms == []
    assert result.verdict == verdict
    assert ("no later decision" in " ".join(str(result).split())) == (pending_in_a == 0)
