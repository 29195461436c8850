"""Settings, policies and the command."""

import json

import pytest

import evenhand
from evenhand import InputError
from evenhand.cli import main
from tests.helpers import HIRED
from tests.local_law_144.helpers import (
    BLACK,
    LARGE_GROUPS,
    PACIFIC,
    get_disclosures,
    run_ll144_on_counts,
)
from tests.storage.datasets import make_people


@pytest.mark.parametrize(
    ("settings", "field", "message"),
    [
        ({"race": None, **HIRED}, "race", "race is required"),
        ({"ethnicity": "race", **HIRED}, "ethnicity", "both race and ethnicity"),
        ({"race": "rase", **HIRED}, "race", "Did you mean 'race'"),
        ({}, "decision", "the tool's output"),
        ({"decision": "status"}, "favorable", "Set favorable"),
        ({**HIRED, "score": "score", "higher_is": "favorable"}, "score", "Run once"),
        ({**HIRED, "cutoff": 0.5}, "score", r"cutoff requires score\.$"),
        ({**HIRED, "audit_date": "01/02/2026"}, "audit_date", "audit_date cannot be"),
        ({**HIRED, "period": "July"}, "period", "like 2026-07"),
    ],
)
def test_ll144_rejects_invalid_settings(settings, field, message):
    with pytest.raises(InputError, match=message) as raised:
        evenhand.ll144(make_people(), **{"sex": "sex", "race": "race"} | settings)
    assert raised.value.field == field


def test_ll144_rejects_audit_only_keyword():
    with pytest.raises(TypeError, match="strata"):
        evenhand.ll144(make_people(), "sex", "race", strata="site", **HIRED)


def test_ll144_shares_policy_with_audit_for_both_kinds_of_summary(tmp_path):
    policy = tmp_path / "evenhand.toml"
    policy.write_text(
        'groups = ["age"]\nbands = {age = 40}\nstrata = "site"\nsex = "sex"\nrace = "race"\n'
        'decision = "status"\nfavorable = "Hired"\naudit_date = 2026-12-01\n'
    )
    people = make_people()
    assert evenhand.audit(people, policy=policy).record.strata
    selection = evenhand.ll144(people, policy=policy)
    assert get_disclosures(selection)["Date of the audit"] == "2026-12-01"
    scoring = evenhand.ll144(people, policy=policy, score="score", higher_is="favorable")
    assert "Median score" in get_disclosures(scoring)


def test_ll144_ignores_merge_of_unused_column_only_in_policy(tmp_path):
    policy = tmp_path / "evenhand.toml"
    policy.write_text('[merge]\nsite = {East = "West"}\nrace = {Black = "White"}\n')
    result = run_ll144_on_counts(*LARGE_GROUPS, policy=policy)
    assert result.record.settings.merge == {"race": {"Black": "White"}}
    with pytest.raises(InputError, match="merge names 'site'"):
        run_ll144_on_counts(*LARGE_GROUPS, merge={"site": {"East": "West"}})


@pytest.mark.parametrize("min_cell", [None, 5])
def test_ll144_record_survives_save_and_load(tmp_path, min_cell):
    result = run_ll144_on_counts(*LARGE_GROUPS, ("F", "Asian", 1, 3), min_cell=min_cell)
    assert evenhand.load(result.save(tmp_path / "summary.json")).record == result.record


def test_ll144_command_prints_mapping_and_missing_disclosures(tmp_path, capsys):
    input_path = tmp_path / "people.csv"
    output_path = tmp_path / "summary.json"
    make_people().write_csv(input_path)
    command = ["ll144", str(input_path), "--sex", "gender", "--race", "race"]
    command += ["--ethnicity", "hispanic", "--decision", "status", "--favorable", "Hired"]
    command += ["--in-use-since", "2025-03-01", "--leave-out", "NHPI=n = 9"]
    assert main([*command, "--out", str(output_path)]) == 0
    stdout = " ".join(capsys.readouterr().out.split())
    assert stdout.count("[Not provided]") == 3
    assert "2025-03-01" in stdout
    assert f"race Black {BLACK}" in stdout
    assert "no pass mark" in stdout
    assert json.loads(output_path.read_text())["settings"]["leave_out"] == {PACIFIC: "n = 9"}
    with pytest.raises(SystemExit, match="0"):
        main(["ll144", "--help"])
