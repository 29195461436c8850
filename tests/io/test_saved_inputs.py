"""One list of applicants, saved in many ways, through the command."""

import json

import pytest

from evenhand.cli import main

HIRED = "--group race --decision status --favorable Hired"


@pytest.fixture
def run_audit(saved_inputs, capsys):
    def run_command(name, options):
        status = main(["audit", str(saved_inputs / name), *options.split(), "--format", "json"])
        output = capsys.readouterr()
        return status, output.err if status else json.loads(output.out)

    return run_command


@pytest.mark.parametrize(
    ("name", "options", "excluded_count", "unknown_count"),
    [
        ("clean.csv", HIRED, 0, 0),
        ("excel_utf8_bom.csv", HIRED, 0, 0),
        ("excel_unicode.txt", HIRED, 0, 0),
        ("excel_europe.csv", HIRED, 0, 0),
        ("title_and_total.csv", HIRED, 1, 0),
        ("case_and_spaces.csv", HIRED, 0, 0),
        ("second_sheet.xlsx", HIRED, 0, 0),
        ("counts.csv", "--group race --total applicants --selected hired", 1, 0),
        ("declined.csv", HIRED, 0, 6),
        ("blank_decisions.csv", HIRED, 5, 0),
        ("withdrawn.csv", f"{HIRED} --exclude Withdrew", 7, 0),
    ],
)
def test_audit_command_reads_each_export_alike(
    name, options, excluded_count, unknown_count, run_audit
):
    status, audit = run_audit(name, options)
    assert status == 0
    (table,) = audit["tables"]
    groups = {g["group"][0]: (g["favorable"], g["n"], g["impact_ratio"]) for g in table["groups"]}
    assert groups == {"White": (48, 80, 1), "Black": (12, 40, 0.5)}
    assert (sum(audit["rows"]["excluded"].values()), table["unknown"]) == (
        excluded_count,
        unknown_count,
    )


@pytest.mark.parametrize(
    ("name", "fragments"),
    [
        ("withdrawn.csv", ["'Rejected' (60)", "'Withdrew' (7)", "--exclude", "--otherwise"]),
        ("race_codes.csv", ["--known race=NA", "--unknown race=NA"]),
        ("stray_comma.csv", ["Line 121"]),
        ("two_race_columns.csv", ["'race' is repeated"]),
        ("header_only.csv", ["no rows"]),
    ],
)
def test_audit_command_rejects_an_invalid_export_with_the_cause(name, fragments, run_audit):
    status, message = run_audit(name, HIRED)
    assert status == 2
    assert [fragment for fragment in fragments if fragment not in message] == []


@pytest.mark.parametrize(("option", "unknown_count"), [("--known", 0), ("--unknown", 24)])
def test_audit_command_treats_na_as_the_option_says(option, unknown_count, run_audit):
    assert (
        run_audit("race_codes.csv", f"{HIRED} {option} NA")[1]["tables"][0]["unknown"]
        == unknown_count
    )


def test_audit_command_keeps_european_accents_and_decimals(run_audit):
    options = "--group office --score score --higher-is favorable --cutoff 70.5"
    european, clean = (
        run_audit(name, options)[1]["tables"] for name in ("excel_europe.csv", "clean.csv")
    )
    assert european == clean
    assert ["Montréal"] in [group["group"] for group in european[0]["groups"]]
