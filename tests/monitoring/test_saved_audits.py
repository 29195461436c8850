"""Saved audits as the input of the monitor."""

import polars as pl
import pytest

import evenhand
from evenhand import InputError
from tests.helpers import HIRED
from tests.monitoring.histories import (
    get_month_date,
    get_month_label,
    make_history,
    make_scored_rows,
    run_monitor,
)

ROWS = make_scored_rows(month_count=8, rows_per_month=1500, underrated_from=4).with_columns(
    race=pl.when(pl.int_range(pl.len()) % 20 > 0).then("race"),
    good=pl.when((pl.col("date") < get_month_date(7)) | (pl.col("score") < 0.1)).then("good"),
)


def get_month_rows(month):
    return ROWS.filter(pl.col("date") == get_month_date(month))


def audit_month(month, groups=("race", "sex"), **settings):
    settings = {"period": get_month_label(month)} | HIRED | settings
    return evenhand.audit(get_month_rows(month), groups, **settings)


def test_monitor_returns_same_result_for_saved_audits_and_rows(tmp_path):
    for month in (5, 0, 1, 3, 4, 6, 7):
        groups = ("sex", "race") if month == 1 else ("race", "sex")
        audit_month(month, groups, outcome="good").save(tmp_path / f"audit {9 - month}.json")
    rows = ROWS.filter(pl.col("date") != get_month_date(2))
    expected = run_monitor(rows, ["race", "sex"], outcome="good")
    actual = evenhand.monitor(tmp_path)
    assert expected.alarms
    for key in ("verdict", "alarms", "findings", "tables", "periods", "rows"):
        assert actual.to_dict()[key] == expected.to_dict()[key]
    actual.save(tmp_path / "monitor.json")
    assert evenhand.monitor(tmp_path / "*.json").to_dict() == actual.to_dict()
    with pytest.raises(InputError):
        actual.save(tmp_path / "audit 9.json")


def test_monitor_skips_own_record_however_long_its_input_name(tmp_path):
    path = tmp_path / f"{'x' * 200}.csv"
    ROWS.write_csv(path)
    run_monitor(path).save(tmp_path / "monitor.json")
    audit_month(0).save(tmp_path / "audit.json")
    assert evenhand.monitor(tmp_path).record.people == 1500


def test_monitor_rejects_record_that_is_not_an_audit(tmp_path):
    audit = audit_month(0)
    audit.save(tmp_path / "audit.json")
    verification = evenhand.verify(audit, get_month_rows(0))
    verification.save(tmp_path / "verification.json")
    monitor_path = evenhand.monitor(audit).save(tmp_path / "monitor.json")
    for data, name in (
        (tmp_path, r"verification\.json"),
        (monitor_path, r"monitor\.json"),
        ([audit, verification], "item 2"),
    ):
        with pytest.raises(InputError, match=f"{name}' is the result of another command") as raised:
            evenhand.monitor(data)
        assert raised.value.field == "record"


def test_monitor_rejects_damaged_record_beside_valid_one(tmp_path):
    audit_month(0).save(tmp_path / "first.json")
    (tmp_path / "second.json").touch()
    for data in (tmp_path, tmp_path / "*.json", sorted(tmp_path.iterdir())):
        with pytest.raises(InputError, match=r"second\.json"):
            evenhand.monitor(data)


def test_monitor_reads_rows_from_directory_that_also_holds_a_record(tmp_path):
    audit_month(0).save(tmp_path / "audit.json")
    make_history(1, month_count=2).write_csv(tmp_path / "rows.csv")
    assert run_monitor(tmp_path).record.people == 2000


def test_monitor_counts_duplicate_record_once():
    result = evenhand.monitor([audit_month(0), audit_month(1), audit_month(0)])
    assert result.periods == evenhand.monitor([audit_month(0), audit_month(1)]).periods
    assert "2024-01 was given twice" in result.record.notes[0]


def test_monitor_takes_missing_period_from_filename_or_key(tmp_path):
    audit = audit_month(0, period=None)
    assert evenhand.monitor(audit.save(tmp_path / "2025-Q2.json")).periods[0].period == "2025-Q2"
    assert evenhand.monitor({2024: audit}).periods[0].period == "2024"


def test_monitor_rejects_missing_or_invalid_period(tmp_path):
    audit = audit_month(0, period=None)
    with pytest.raises(InputError, match=r"'april\.json' does not say which period") as raised:
        evenhand.monitor(audit.save(tmp_path / "april.json"))
    assert raised.value.field == "period"
    with pytest.raises(InputError, match=r"like 2026-07.*'July'"):
        evenhand.monitor({"July": audit})
    with pytest.raises(InputError, match=r"like 2026-07.*'July'"):
        audit_month(0, period="July")


@pytest.mark.parametrize(
    ("settings", "field", "message"),
    [
        ({"period": get_month_label(0)}, "data", "both cover 2024-01"),
        ({"period": "2024-Q2"}, None, "mix lengths"),
        ({"favorable": "Rejected"}, "favorable", "different favorable"),
        ({"groups": ["race"]}, "groups", "different groups"),
        ({"groups": ["race"], "strata": "sex"}, "strata", "audited with strata"),
        ({"min_cell": 500}, "min_cell", "audited with min_cell"),
    ],
)
def test_monitor_rejects_incompatible_records(settings, field, message):
    with pytest.raises(InputError, match=message) as raised:
        evenhand.monitor([audit_month(0), audit_month(1, **settings)])
    assert raised.value.field == field


def test_monitor_rejects_one_file_under_two_periods(tmp_path):
    path = tmp_path / "all.csv"
    ROWS.write_csv(path)
    audits = [evenhand.audit(path, "race", period=year, **HIRED) for year in (2024, 2025)]
    with pytest.raises(InputError, match="count twice"):
        evenhand.monitor(audits)


def test_monitor_overrides_verdict_settings_but_not_count_definitions():
    audits = [audit_month(5), audit_month(6)]
    assert evenhand.monitor(audits, ["sex", "race"], **HIRED).verdict == "disparity"
    assert evenhand.monitor(audits, threshold=0.3, max_adverse_ratio=3).verdict != "disparity"
    assert evenhand.monitor(audits, reference={"race": "b"}).record.tables[0].reference == ["B"]
    with pytest.raises(InputError, match="different favorable"):
        evenhand.monitor(audits, favorable="Rejected")


def test_monitor_checks_policy_top_against_saved_audits(tmp_path):
    policy = tmp_path / "evenhand.toml"
    text = 'groups = "race"\nscore = "score"\nhigher_is = "favorable"\ntop = {}\n'
    policy.write_text(text.format(500))
    audit = evenhand.audit(get_month_rows(0), policy=policy, period="2024-01")
    assert evenhand.monitor(audit, policy=policy).periods[0].favorable == audit.record.favorable
    policy.write_text(text.format(400))
    with pytest.raises(InputError, match="different top"):
        evenhand.monitor(audit, policy=policy)
