"""False alarms and power over seeded histories. `pytest -s` prints the counts."""

import numpy as np
import pytest

from tests.monitoring.histories import (
    RAMP,
    SCORE_SETTINGS,
    get_month_label,
    list_alarm_kinds,
    make_history,
    make_scored_rows,
    make_step_series,
    run_monitor,
)

pytestmark = pytest.mark.slow

MONTHS = np.arange(36)
DRIFT = {"rate": 0.45 + 0.35 * np.sin(MONTHS / 3), "size": np.geomspace(100, 20_000, 36)}
SEVEN_GROUPS = {"shares": [0.58, 0.19, 0.12, 0.06, 0.03, 0.01, 0.01]}


def report_frequency(name, events):
    print(f"\n{name}: {sum(events)} of {len(events)}")
    return np.mean(events)


@pytest.mark.parametrize(
    ("name", "groups", "parameters", "run_count"),
    [
        ("steady", "AB", {}, 200),
        ("ten years, 100 a month", "AB", {"size": 100, "month_count": 120}, 60),
        ("drifting rate and volume", "AB", DRIFT, 60),
        ("seven groups, few people", "ABCDEFG", SEVEN_GROUPS | {"size": 60}, 60),
        ("seven groups, nearly all pass", "ABCDEFG", SEVEN_GROUPS | {"rate": 0.98}, 60),
    ],
)
def test_monitor_false_alarm_rate_is_within_alpha(name, groups, parameters, run_count):
    ratios = dict.fromkeys(groups, 1)
    results = (run_monitor(make_history(ratios, seed, **parameters)) for seed in range(run_count))
    assert report_frequency(name, [bool(result.alarms) for result in results]) <= 0.05


def test_monitor_false_alarm_rate_is_within_alpha_across_all_measures():
    has_alarm = []
    for seed in range(40):
        merit_shift = np.sin(MONTHS / 5)
        rows = make_scored_rows(seed, month_count=36, rows_per_month=300, merit_shift=merit_shift)
        has_alarm.append(bool(run_monitor(rows, ["race", "sex"], **SCORE_SETTINGS).alarms))
    assert report_frequency("scores, outcomes and intersections", has_alarm) <= 0.05


def test_monitor_rarely_reports_change_for_constant_gap_under_drift():
    results = (run_monitor(make_history(0.6, seed, **DRIFT)) for seed in range(100))
    is_only_disparity = [list_alarm_kinds(result) == ["disparity"] for result in results]
    assert report_frequency("lasting gap, nothing but a disparity", is_only_disparity) >= 0.95


def test_monitor_detects_fall_to_six_tenths_within_three_months():
    is_detected = []
    for seed in range(330):
        change_index = 1 + seed % 33
        month_count = change_index + 3
        ratios = make_step_series(1, 0.6, change_index, month_count)
        alarms = run_monitor(make_history(ratios, seed, month_count=month_count)).alarms
        periods = [item.period for item in alarms if item.group == ["B"] and item.kind != "mix"]
        is_detected.append(any(period >= get_month_label(change_index) for period in periods))
    assert report_frequency("fall detected within three months", is_detected) >= 0.9


def test_monitor_detects_fall_within_a_year_at_a_hundred_people_a_month():
    is_detected = []
    for seed in range(480):
        change_index = seed % 48
        month_count = change_index + 12
        ratios = make_step_series(1, 0.6, change_index, month_count)
        alarms = run_monitor(make_history(ratios, seed, size=100, month_count=month_count)).alarms
        periods = [item.period for item in alarms if item.group == ["B"] and item.kind != "mix"]
        is_detected.append(any(period >= get_month_label(change_index) for period in periods))
    assert report_frequency("fall detected within a year, 100 a month", is_detected) >= 0.7


def test_monitor_locates_step_and_rarely_classifies_it_as_widening():
    ratios = make_step_series(1, 0.6, 12)
    results = [run_monitor(make_history(ratios, seed)) for seed in range(100)]
    starts = [
        next((alarm.began for alarm in result.alarms if alarm.kind == "change"), None)
        for result in results
    ]
    is_located = [start in map(get_month_label, (11, 12, 13)) for start in starts]
    assert report_frequency("step located to a month", is_located) >= 0.9
    is_widening = ["widening" in list_alarm_kinds(result) for result in results]
    assert report_frequency("step classified as widening", is_widening) <= 0.05


def test_monitor_usually_classifies_ramp_as_widening():
    results = (run_monitor(make_history(RAMP, seed)) for seed in range(100))
    is_widening = ["widening" in list_alarm_kinds(result) for result in results]
    assert report_frequency("ramp classified as widening", is_widening) >= 0.85


def test_monitor_rarely_passes_ratio_just_under_threshold():
    results = (run_monitor(make_history(0.79, seed)) for seed in range(100))
    is_pass = [result.verdict == "within_threshold" for result in results]
    assert report_frequency("false pass", is_pass) <= 0.05
