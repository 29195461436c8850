"""The same dated rows must give the same periods and alarms on every engine."""

import datetime
import functools
from collections import Counter

import polars as pl
import pytest

from evenhand.periods import Period
from tests.monitoring.histories import SCORE_SETTINGS, make_scored_rows, run_monitor

STAGGERED_DATE = pl.col("date") + pl.duration(days=pl.int_range(pl.len()) % 14)
ROWS = make_scored_rows(month_count=6, rows_per_month=600, underrated_from=2).with_columns(
    date=pl.when(pl.int_range(pl.len()) % 50 > 0).then(STAGGERED_DATE)
)
DATE_FORMATS = {
    "date": pl.col("date"),
    "timestamp": pl.col("date").dt.combine(datetime.time(23, 30)),
    "text": pl.col("date").dt.strftime("%d/%m/%Y 23:30"),
}


def summarize_result(result):
    points = result.to_polars().with_columns(pl.col(pl.Float64).round(9))
    return result.verdict, result.alarms, result.record.rows, points.rows()


@functools.cache
def compute_expected(has_scores):
    return summarize_result(run_monitor(ROWS, every="week", **SCORE_SETTINGS if has_scores else {}))


@pytest.mark.parametrize("date_format", DATE_FORMATS)
def test_monitor_weeks_are_identical_on_every_engine(engine, date_format):
    has_scores = date_format == "date"
    rows = engine(ROWS.with_columns(date=DATE_FORMATS[date_format]))
    assert compute_expected(has_scores)[1]
    assert summarize_result(
        run_monitor(rows, every="week", **SCORE_SETTINGS if has_scores else {})
    ) == compute_expected(has_scores)


def test_monitor_dates_a_zoned_time_in_its_own_zone(engine):
    if engine.name in ("duckdb", "ibis", "spark"):
        pytest.skip("These keep no zone with a column, and use the connection's.")
    zoned = DATE_FORMATS["timestamp"].dt.replace_time_zone("America/Los_Angeles")
    assert summarize_result(
        run_monitor(engine(ROWS.with_columns(date=zoned)), every="week")
    ) == compute_expected(False)


@pytest.mark.parametrize("every", ["week", "quarter"])
def test_monitor_assigns_days_to_calendar_periods(engine, every):
    days = [datetime.date(2020, 12, 20) + datetime.timedelta(3 * index) for index in range(400)]
    rows = {"date": days, "race": ["A", "B"] * 200, "status": ["Hired"] * 400, "n": [1] * 400}
    actual = {
        entry.period: entry.people for entry in run_monitor(engine(rows), every=every).periods
    }
    assert actual == Counter(Period.from_date(day, every).label for day in days)


@pytest.mark.parametrize(
    ("every", "labels"), [("quarter", ["2025-Q4", "2026 q1"]), ("year", [2025, 2026])]
)
def test_monitor_accepts_a_column_of_period_labels(engine, every, labels):
    rows = {"date": labels * 2, "race": list("AABB"), "status": ["Hired"] * 4, "n": [1, 2, 3, 4]}
    actual = [
        (entry.period, entry.people) for entry in run_monitor(engine(rows), every=every).periods
    ]
    assert actual == [(str(labels[0]), 4), (str(labels[1]).replace(" q", "-Q"), 6)]
