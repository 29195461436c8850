"""Each group's status, the verdict and the gate at the last period."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.monitoring.histories import (
    get_month_date,
    get_month_label,
    list_alarm_kinds,
    make_history,
    make_step_series,
    run_monitor,
)


def get_statuses_by_label(result):
    return {" ".join(status.group): status for status in result.record.tables[0].groups}


@pytest.mark.parametrize(
    "rows",
    [
        make_history(1, size=12, month_count=6),
        make_history(1, rate=0),
        make_history({"A": 1}, shares=[1]),
        make_history(1, size=100, month_count=1),
        make_history(1, month_count=3).with_columns(race=pl.lit("Declined")),
    ],
    ids=["small sample", "no hires", "one group", "one period", "no known group"],
)
def test_monitor_is_inconclusive_with_insufficient_evidence(rows):
    result = run_monitor(rows)
    assert result.alarms == []
    assert result.verdict == "inconclusive"
    assert "not a pass" in str(result)
    assert b"<svg" in result.to_bytes(".html") or not result.record.tables[0].groups[1:]
    with pytest.raises(evenhand.GateError, match="too little evidence"):
        result.check("inconclusive")


def test_monitor_is_inconclusive_when_last_period_breaches_limit_without_alarm():
    last_month = pl.DataFrame(
        {
            "date": get_month_date(35),
            "race": list("AABB"),
            "status": ["Hired", "Rejected"] * 2,
            "n": [210, 490, 63, 237],
        }
    )
    result = run_monitor(pl.concat([make_history(1, month_count=35), last_month]))
    assert result.alarms == []
    assert result.verdict == "inconclusive"
    assert get_statuses_by_label(result)["B"].slipping


def test_monitor_does_not_pass_on_old_evidence_alone():
    rows = make_history(1, size=make_step_series(5000, 5, 24))
    assert run_monitor(rows).verdict == "inconclusive"


def test_monitor_excludes_group_absent_for_a_year_from_verdict():
    shares = np.where(np.arange(36)[:, None] < 10, [0.5, 0.3, 0.2], [0.6, 0.4, 0])
    result = run_monitor(make_history({"A": 1, "B": 1, "C": 0.4}, shares=shares))
    assert list_alarm_kinds(result, "C") == ["disparity", "mix"]
    assert get_statuses_by_label(result)["C"].verdict == "absent"
    assert result.verdict == "within_threshold"


@pytest.mark.parametrize("lapsed_groups", [["B"], ["A", "B", "C"]])
def test_monitor_does_not_pass_groups_that_are_no_longer_recorded(lapsed_groups):
    ratios = {"A": 1, "B": make_step_series(1, 0.4, 30), "C": 1}
    rows = make_history(ratios, shares=[0.5, 0.3, 0.2])
    is_unrecorded = pl.col("race").is_in(lapsed_groups) & (pl.col("date") >= get_month_date(30))
    result = run_monitor(rows.with_columns(race=pl.when(~is_unrecorded).then("race")))
    assert result.verdict == "inconclusive"
    statuses = get_statuses_by_label(result)
    assert [label for label, status in statuses.items() if status.lapsed] == lapsed_groups
    (alarm,) = [alarm for alarm in result.alarms if alarm.group == ["(unknown)"]]
    assert (alarm.kind, alarm.began) == ("mix", get_month_label(30))
    assert "No longer appearing" in result.build_document().summary


def test_monitor_passes_despite_barely_started_last_period():
    rows = make_history(1)
    last_month = pl.DataFrame([[get_month_date(36)], ["A"], ["Hired"], [5]], rows.schema)
    assert run_monitor(rows.vstack(last_month)).verdict == "within_threshold"


def test_monitor_keeps_disparity_despite_one_mistyped_year():
    rows = make_history(0.6, month_count=6)
    mistyped = rows.head(1).with_columns(date=pl.date(2042, 3, 1), n=pl.lit(1, pl.Int64))
    assert run_monitor(pl.concat([rows, mistyped])).verdict == "disparity"


def test_monitor_does_not_count_sampling_weights_as_people():
    rows = make_history(0.6, size=15, month_count=4).with_columns(weight=1000.0)
    assert run_monitor(rows, weight="weight").verdict == "inconclusive"
    assert run_monitor(rows.with_columns(pl.col("n") * 1000)).verdict == "disparity"


def test_monitor_prefers_named_reference_but_compares_with_every_large_group():
    rows = make_history({"A": 1, "B": 1, "C": 1.5}, shares=[0.4, 0.3, 0.3])
    assert {finding.group[0] for finding in run_monitor(rows).findings} == {"A", "B"}
    findings = run_monitor(rows, reference={"race": "A"}).findings
    assert sorted((*item.group, *item.against) for item in findings) == [("A", "C"), ("B", "C")]


def test_check_passes_accepted_finding_until_it_expires():
    rows = make_history(0.6)
    entry = {"attributes": "race", "group": "B", "reason": "Under review", "approver": "Counsel"}
    entry["size"] = 0.5
    run_monitor(rows, accept=entry | {"expires": "2999-01-01"}).check()
    expired = run_monitor(rows, accept=entry | {"expires": "2020-01-01"})
    assert "No longer accepted" in expired.to_bytes(".md").decode()
    with pytest.raises(evenhand.GateError, match="expired on 2020-01-01"):
        expired.check()
