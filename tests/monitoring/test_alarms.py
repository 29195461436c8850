"""The alarms that each kind of history raises."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.helpers import HIRED
from tests.monitoring.histories import (
    RAMP,
    SCORE_SETTINGS,
    get_month_date,
    get_month_label,
    list_alarm_kinds,
    make_history,
    make_scored_rows,
    make_step_series,
    run_monitor,
)


def test_monitor_passes_equal_rates_without_alarms():
    result = run_monitor(make_history(1))
    assert result.alarms == []
    assert result.verdict == "within_threshold"
    result.check("inconclusive")


def test_monitor_reports_constant_gap_as_lasting_disparity():
    result = run_monitor(make_history(0.6))
    assert list_alarm_kinds(result) == ["disparity"]
    (finding,) = result.findings
    assert (finding.group, finding.pattern, finding.since) == (["B"], "lasting", get_month_label(0))
    with pytest.raises(evenhand.GateError, match="lasting"):
        result.check()


def test_monitor_detects_and_locates_step_change():
    result = run_monitor(make_history(make_step_series(1, 0.6, 14)))
    assert sorted(list_alarm_kinds(result)) == ["change", "disparity"]
    assert {alarm.began for alarm in result.alarms} == {get_month_label(14)}
    (finding,) = result.findings
    assert finding.pattern == "changed"
    assert finding.interval[0] < 0.6 < finding.interval[1] < 0.7


def test_monitor_classifies_ramp_as_widening():
    result = run_monitor(make_history(RAMP, seed=1))
    assert list_alarm_kinds(result).count("widening") == 1
    assert result.findings[0].pattern == "widening"


def test_monitor_does_not_classify_mid_period_step_as_widening():
    ratios = make_step_series(1, 0.6, 14)
    ratios[14] = 0.8
    result = run_monitor(make_history(ratios, size=1e6))
    assert set(list_alarm_kinds(result)) == {"change", "disparity"}


def test_monitor_passes_after_recovery_without_alarm_for_other_group():
    result = run_monitor(make_history(make_step_series(0.5, 1, 14)))
    assert [(alarm.group, alarm.kind) for alarm in result.alarms] == [(["B"], "disparity")]
    (improvement,) = result.record.improvements
    assert (improvement.group, improvement.began) == (["B"], get_month_label(14))
    assert result.verdict == "within_threshold"
    assert "alarms were raised" in str(result)
    result.check("inconclusive")


def test_monitor_raises_second_alarm_for_recurring_disparity():
    result = run_monitor(make_history(np.repeat([0.5, 1, 0.5], 12)))
    starts = [alarm.began for alarm in result.alarms if alarm.kind == "disparity"]
    assert starts == [get_month_label(0), get_month_label(24)]
    assert result.findings[0].since == get_month_label(24)


def test_monitor_detects_small_step_across_threshold_after_long_history():
    result = run_monitor(make_history(make_step_series(0.82, 0.78, 34), size=1e6))
    assert result.verdict == "disparity"
    assert result.findings[0].since == get_month_label(34)


def test_monitor_ignores_significant_but_immaterial_gap_and_change():
    result = run_monitor(make_history(make_step_series(0.95, 0.93, 18), size=1e6))
    assert result.alarms == []
    assert result.verdict == "within_threshold"


def test_monitor_raises_alarm_but_passes_change_within_threshold():
    result = run_monitor(make_history(make_step_series(1, 0.88, 18), size=1e5))
    assert list_alarm_kinds(result) == ["change"]
    assert result.verdict == "within_threshold"


def test_monitor_ignores_gap_created_by_pooling_periods():
    share = np.linspace(0.05, 0.8, 36)
    shares = np.column_stack([1 - share, share])
    rows = make_history(1, shares=shares, rate=np.linspace(0.7, 0.1, 36), size=5000)
    assert evenhand.audit(rows, "race", count="n", **HIRED).verdict == "disparity"
    result = run_monitor(rows)
    assert result.verdict == "within_threshold"
    assert set(list_alarm_kinds(result)) == {"mix"}


def test_monitor_compares_within_strata():
    easy = make_history(1, seed=1, rate=0.6, shares=[0.9, 0.1]).with_columns(site=pl.lit("easy"))
    hard = make_history(1, seed=2, rate=0.2, shares=[0.3, 0.7]).with_columns(site=pl.lit("hard"))
    rows = pl.concat([easy, hard])
    assert run_monitor(rows).verdict == "disparity"
    assert run_monitor(rows, strata="site").alarms == []


def test_monitor_raises_mix_alarm_for_shift_in_share():
    share = make_step_series(0.3, 0.15, 20)
    result = run_monitor(make_history(1, shares=np.column_stack([1 - share, share])))
    (alarm,) = [alarm for alarm in result.alarms if alarm.group == ["B"]]
    assert (alarm.kind, alarm.began) == ("mix", get_month_label(20))
    assert (alarm.before, alarm.value) == pytest.approx((0.3, 0.15), abs=0.03)
    result.check("inconclusive")


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]
)
def test_monitor_alarms_do_not_depend_on_later_periods_or_groups(seed):
    months = np.arange(36)
    shares = np.where(months[:, None] < 22, [0.6, 0.37, 0, 0.03], [0.4, 0.27, 0.3, 0.03])
    ratios = {"A": 1, "B": RAMP, "C": 0.5, "D": make_step_series(0.3, 1, 9)}
    rows = make_history(ratios, seed, shares=shares, rate=0.4 + 0.3 * np.sin(months / 3))
    full = run_monitor(rows)
    assert {alarm.kind for alarm in full.alarms} == {"disparity", "change", "widening", "mix"}
    assert "disparity" in list_alarm_kinds(full, "C")
    for last_month in range(seed, 36, 5):
        truncated = run_monitor(rows.filter(pl.col("date") <= get_month_date(last_month)))
        expected = [alarm for alarm in full.alarms if alarm.period <= get_month_label(last_month)]
        assert truncated.alarms == expected


def test_monitor_alarms_do_not_depend_on_later_scores():
    rows = make_scored_rows(month_count=12, underrated_from=5, merit_shift=np.linspace(0, 1, 12))
    full = run_monitor(rows, **SCORE_SETTINGS)
    truncated = run_monitor(rows.filter(pl.col("date") <= get_month_date(7)), **SCORE_SETTINGS)
    assert "calibration" in {alarm.measure for alarm in truncated.alarms}
    expected = [alarm for alarm in full.alarms if alarm.period <= get_month_label(7)]
    assert truncated.alarms == expected


def test_monitor_detects_change_in_one_of_many_equal_groups():
    ratios = {f"site {index}": 1 for index in range(400)}
    ratios["site 7"] = make_step_series(1, 0.1, 12)
    (finding,) = run_monitor(make_history(ratios, size=40_000, shares=[1 / 400] * 400)).findings
    assert (finding.group, finding.pattern) == (["site 7"], "changed")


def test_monitor_reports_no_improvement_when_a_comparator_falls():
    ratios = {"A": 1, "B": make_step_series(1, 0.6, 8), "C": make_step_series(1, 0.6, 20), "D": 1}
    result = run_monitor(make_history(ratios, size=8000, shares=[0.4, 0.2, 0.2, 0.2]))
    assert result.record.improvements == []
    assert [finding.pattern for finding in result.findings] == ["changed", "changed"]
