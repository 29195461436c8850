import html
import json
import re
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand import cli
from evenhand.web import reproduction
from tests.web.driver import make_csv


def get_displayed_command(client, element_id):
    match = re.search(rf'<pre id="{element_id}">(.*?)</pre>', client.html, re.DOTALL)
    return match and html.unescape(re.sub("</?span>", "", match[1]))


def run_shell_command(command, capsys):
    """Return the JSON that `command` prints, with its arguments split by a real shell."""
    assert command.startswith("evenhand ")
    split_command = ["sh", "-c", "printf '%s\\0' " + command.removeprefix("evenhand ")]
    arguments = subprocess.check_output(split_command, text=True).split("\0")[:-1]
    assert cli.main([*arguments, "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def assert_commands_reproduce_record(client, filename, content, directory, capsys):
    record = client.download_record()
    (directory / filename).write_bytes(content)
    (directory / "evenhand.toml").write_bytes(client.download_file("evenhand.toml").content)
    for command in filter(
        None,
        (get_displayed_command(client, "policy-command"), get_displayed_command(client, "command")),
    ):
        reproduced = run_shell_command(command, capsys)
        assert reproduced | {"created": None} == record | {"created": None}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(("column", "has_command"), [("race d'origine", True), ("race=a:b", False)])
def test_commands_reproduce_audit_with_special_characters(
    client, tmp_path, monkeypatch, capsys, column, has_command
):
    monkeypatch.chdir(tmp_path)
    races = ("Māori", "$HOME *", "-9", "a=b\\")
    statuses = ("-1", "it's `ok`", "", "--help")
    lines = [
        (f"{race},{20 + 3 * i + 10 * j},{status}", 3 + i * j)
        for i, race in enumerate(races)
        for j, status in enumerate(statuses)
    ]
    filename = "-Q1 'final' [v2] $x.csv"
    content = make_csv(f"{column},age,status", *lines)
    client.upload_file(content, filename).submit_form().submit_form(
        {
            "it's `ok`": "Good",
            "-1": "Bad",
            "(blank)": "Bad",
            "--help": "Leave out",
            "-9": "Not disclosed",
            "$HOME *": "Count as a=b\\",
            "Compare each group with": "Māori",
            "Cut into bands at": "30.5 45",
            "Chance of a false alarm": "0.00001",
            "Reviewer": 'The "people" team',
        }
    )
    assert bool(get_displayed_command(client, "command")) == has_command
    assert_commands_reproduce_record(client, filename, content, tmp_path, capsys)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_commands_reproduce_local_law_144(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    races = {"White": 30, "Afro-Caribbean": 30, "Asian": 1}
    lines = [
        (f"{sex},{race},{hispanic},{score}", count)
        for sex in "FM"
        for race, count in races.items()
        for hispanic in ("Yes", "")
        for score in (-2, 0, 3)
    ]
    content = make_csv("sex,race,hispanic,score", *lines)
    client.upload_file(content, job="ll144").submit_form().submit_form(
        {
            "For the person, a higher number is": "Better",
            "Cutoff (optional)": "0",
            "Afro-Caribbean": "Black or African American",
            "(blank)": "Not Hispanic or Latino",
            "Date the tool came into use": "2025-01-31",
            ("Leave out", "Asian"): "Six people, under 2%",
        }
    )
    assert "--cutoff 0" in get_displayed_command(client, "command")
    assert_commands_reproduce_record(client, "people.csv", content, tmp_path, capsys)


@given(st.text(), st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_format_policy_round_trips_any_text(column, label, number):
    settings = {"groups": [column, "\x7f"], "merge": {column: {label: label}}, "cutoff": number}
    assert tomllib.loads(reproduction.format_policy(settings)) == settings


def test_format_command_on_windows_uses_double_quotes_or_returns_none(monkeypatch):
    monkeypatch.setattr(reproduction, "_IS_WINDOWS", True)
    command = reproduction.format_command("audit", "Q1 hires.csv", {"bands": {"age": [40, 55]}})
    assert command == 'evenhand audit "Q1 hires.csv" --band "age=40,55"'
    assert reproduction.format_command("audit", "hires.csv", {"favorable": ["100%"]}) is None
