"""Dated rows, settings and the command."""

import datetime
import json

import polars as pl
import pytest

import evenhand
from evenhand import InputError
from evenhand.cli import main
from tests.monitoring.histories import (
    SCORE_SETTINGS,
    make_history,
    make_scored_rows,
    make_step_series,
    run_monitor,
)

OPTIONS = ["--group", "race", "--decision", "status", "--favorable", "Hired", "--count", "n"]


def test_monitor_assigns_timestamp_to_its_local_day():
    times = ["2026-06-30T23:30:00-07:00", "2026-07-01T00:30:00+09:00", "", "2026-07-31"]
    rows = {"date": times, "race": ["A", "B"] * 2, "status": ["Hired", "No"] * 2, "n": [1] * 4}
    result = run_monitor(pl.DataFrame(rows))
    assert {period.period: period.people for period in result.periods} == {
        "2026-06": 1,
        "2026-07": 2,
    }
    assert result.record.rows.read == 4
    assert result.record.rows.excluded == {"no date": 1}


@pytest.mark.parametrize(
    "date_format", ["%F", "%FT23:59:59Z", "%d/%m/%Y 00:01", "%-m/%-d/%y", "%d %B %Y"]
)
def test_monitor_returns_same_periods_for_each_date_format(tmp_path, date_format):
    rows = make_history(0.6, month_count=3)
    formatted = rows.with_columns(pl.col("date").dt.strftime(date_format))
    formatted.write_csv(tmp_path / "rows.csv")
    expected = run_monitor(rows).periods
    assert run_monitor(formatted).periods == expected
    assert run_monitor(tmp_path / "rows.csv").periods == expected


@pytest.mark.parametrize(
    ("settings", "field", "message"),
    [
        ({"time": None}, "time", "Set time"),
        ({"time": "race"}, "time", "both groups and time"),
        ({"time": "dat"}, "time", "Did you mean 'date'"),
        ({"every": "day"}, "every", "every cannot be 'day'"),
        ({"decision": None, "favorable": None, **SCORE_SETTINGS}, "cutoff", "Set cutoff"),
        ({"higher_is": "adverse"}, "score", r"higher_is requires score\.$"),
    ],
)
def test_monitor_rejects_invalid_settings(settings, field, message):
    with pytest.raises(InputError, match=message) as raised:
        run_monitor(make_scored_rows(month_count=1), **settings)
    assert raised.value.field == field


@pytest.mark.parametrize("key", ["min_cell", "top"])
def test_monitor_rejects_audit_only_setting_as_keyword_and_in_policy(tmp_path, key):
    rows = make_history(1, month_count=2)
    with pytest.raises(TypeError, match=key):
        run_monitor(rows, **{key: 5})
    policy = tmp_path / "evenhand.toml"
    policy.write_text(f"{key} = 5")
    with pytest.raises(InputError, match="does not support") as raised:
        run_monitor(rows, policy=policy)
    assert raised.value.field == key


@pytest.mark.parametrize(
    ("dates", "field", "message"),
    [
        (pl.lit(None, pl.Date), "time", "no dates"),
        (pl.lit("soon"), "time", "not dates"),
        (pl.lit("2026-Q1"), "every", "quarters.*every='quarter'"),
        (
            pl.when(pl.col("race") == "A").then(pl.date(1900, 1, 1)).otherwise("date"),
            "every",
            "from 1900-01 to 2024-02.*placeholder dates",
        ),
    ],
)
def test_monitor_rejects_invalid_dates(dates, field, message):
    with pytest.raises(InputError, match=message) as raised:
        run_monitor(make_history(1, month_count=2).with_columns(date=dates))
    assert raised.value.field == field


def test_monitor_rejects_too_many_comparisons():
    ratios = {f"site {index}": 1 for index in range(900)}
    dates = [datetime.date(2018, 1, 1) + datetime.timedelta(weeks=weeks) for weeks in (0, 400)]
    rows = make_history(
        ratios, size=9000, shares=[1 / 900] * 900, month_count=2, get_date=dates.__getitem__
    )
    with pytest.raises(InputError, match="the limit is 3,000,000") as raised:
        run_monitor(rows, every="week")
    assert raised.value.field == "groups"


def test_monitor_shares_policy_with_audit(tmp_path):
    policy = tmp_path / "evenhand.toml"
    policy.write_text(
        'groups = "race"\ndecision = "status"\nfavorable = "Hired"\ncount = "n"\n'
        'time = "date"\nevery = "year"\n'
    )
    result = evenhand.monitor(make_history(1), policy=policy)
    assert result.to_polars()["period"].unique().sort().to_list() == ["2024", "2025", "2026"]
    audit = evenhand.audit(make_history(1).drop("date"), policy=policy, period=2024)
    assert evenhand.monitor(audit, policy=policy).record.people == 36_000


def test_monitor_command_prints_saves_and_gates(tmp_path, capsys):
    path = tmp_path / "hires.csv"
    make_history(make_step_series(1, 0.6, 15)).write_csv(path)
    command = ["monitor", str(path), "--time", "date", *OPTIONS]
    outputs = [f"--out={tmp_path}/report.{suffix}" for suffix in ("html", "pdf", "xlsx", "md")]
    assert main([*command, "--every", "quarter", "--format", "json", *outputs]) == 0
    record = json.loads(capsys.readouterr().out)
    assert len(record["periods"]) == 12
    first_alarm = [record["alarms"][0][key] for key in ("period", "attributes", "group", "kind")]
    assert first_alarm == ["2025-Q2", ["race"], ["B"], "disparity"]
    assert "Impact ratio by race" in (tmp_path / "report.html").read_text()
    assert main([*command, "--fail-on", "disparity"]) == 1
    assert main(["monitor", str(path), *OPTIONS]) == 2
    assert "--time" in capsys.readouterr().err
