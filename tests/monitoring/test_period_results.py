"""Each period's estimates."""

import json

import polars as pl
import pytest

import evenhand
from tests.helpers import HIRED
from tests.monitoring.histories import (
    get_month_date,
    get_month_label,
    list_alarm_kinds,
    make_history,
    make_scored_rows,
    run_monitor,
)


def test_monitor_lists_empty_period_with_undefined_rate():
    is_removed = pl.col("date").is_in([get_month_date(3), get_month_date(4)])
    result = run_monitor(make_history(0.6).filter(~is_removed))
    empty = json.loads(result.to_json())["periods"][3]
    assert (empty["period"], empty["people"], empty["rate"]) == (get_month_label(3), 0, None)
    assert len(result.periods) == 36
    assert list_alarm_kinds(result) == ["disparity"]


def test_monitor_period_matches_audit_of_that_period():
    rows = make_scored_rows(month_count=3, underrated_from=0)
    result = run_monitor(rows, outcome="good", reference={"race": "A"})
    actual = result.periods[1].tables[0].groups[1]
    period_rows = rows.filter(pl.col("date") == get_month_date(1))
    expected = evenhand.audit(period_rows, "race", outcome="good", **HIRED).tables[0].groups[1]
    assert (actual.n, actual.favorable) == (expected.n, expected.favorable)
    assert actual.impact_ratio_interval == pytest.approx(expected.impact_ratio_interval)
    assert len(actual.gaps) == 3
    for key, gap in actual.gaps.items():
        assert gap.interval == pytest.approx(expected.gaps[key].interval)
