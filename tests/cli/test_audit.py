import json
import subprocess
import sys

import pytest

import evenhand
from evenhand import datasets
from evenhand.cli import main
from tests.helpers import HIRED, make_applicants

OPTIONS = ["--group", "race", "--decision", "status", "--favorable", "Hired"]


@pytest.fixture
def hires_path(tmp_path):
    path = tmp_path / "hires.csv"
    make_applicants({"White": (48, 80), "Black": (12, 40)}).write_csv(path)
    return str(path)


def test_audit_json_is_the_same_in_stdout_file_and_python(hires_path, tmp_path, capsys):
    out = tmp_path / "audit.json"
    assert main(["audit", hires_path, *OPTIONS, "--format", "json", "--out", str(out)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (
        printed
        == json.loads(out.read_text())
        == evenhand.audit(hires_path, "race", **HIRED).to_dict()
    )


def test_audit_report_leads_with_the_verdict_and_counts(hires_path, capsys):
    assert main(["audit", hires_path, *OPTIONS, "--fail-on", "disparity"]) == 1
    out, err = capsys.readouterr()
    assert out.index("Disparity found") < out.index("12 of 40") < out.index("Next steps")
    assert "\x1b" not in out and "gate failed" in err


@pytest.mark.parametrize(
    ("extra_options", "message"),
    [
        (["--gruop", "sex"], "Did you mean '--group'"),
        (["--band", "race"], "COL=40,55"),
        (["--band", "race=x"], "--band cannot be"),
        (["--decision", "race"], "only once"),
        (["--alpha", "5%"], "--alpha cannot be"),
        (["--top", "5"], "--top requires --score or --amount"),
        (["--wording", "x"], "Unrecognized"),
        (["--fail-on", "bias"], "choices are 'disparity', 'inconclusive'"),
        (["--out", "report.docx"], ".html"),
    ],
)
def test_audit_rejects_bad_usage(hires_path, capsys, extra_options, message):
    assert main(["audit", hires_path, *OPTIONS, *extra_options]) == 2
    out, err = capsys.readouterr()
    assert not out and message in err


def test_audit_imports_no_slow_library(hires_path):
    script = (
        "import sys; from evenhand.cli import main; main(sys.argv[1:]);"
        "sys.exit(' '.join({'scipy', 'pandas', 'matplotlib', 'sklearn'} & set(sys.modules)) or 0)"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, "audit", hires_path, *OPTIONS], capture_output=True
    )
    assert (process.returncode, process.stderr) == (0, b"")


def test_audit_applies_the_gate_after_a_closed_pipe(hires_path):
    command = [
        sys.executable,
        "-m",
        "evenhand",
        "audit",
        hires_path,
        *OPTIONS,
        "--fail-on",
        "disparity",
    ]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    with process.stderr:
        assert process.stderr.read().startswith(b"The gate failed")
    assert process.wait() == 1


@pytest.mark.parametrize(
    ("options", "chart_titles"),
    [
        ("--stage past_decision --favorable Hired", ["funnel"]),
        (
            "--decision model_decision --favorable Advance --strata requisition --classes",
            ["stratified", "classes"],
        ),
        (
            "--score model_score --higher-is favorable --cutoff 0.5 --compare new_score",
            ["cutoff", "before"],
        ),
        (
            "--score model_score --higher-is favorable --top 99 "
            "--outcome past_decision --outcome-positive Hired",
            ["outcome rate", "error"],
        ),
        (
            "--amount interview_score --actual management_score --higher-is favorable "
            "--unknown Asian",
            ["mean", "unknown"],
        ),
    ],
)
def test_audit_prints_and_plots_every_analysis(tmp_path, capsys, options, chart_titles):
    hiring = datasets.hiring()
    hiring.with_columns(new_score=hiring["model_score"] ** 2).write_csv(tmp_path / "hiring.csv")
    out = tmp_path / "audit.json"
    command = [
        "audit",
        str(tmp_path / "hiring.csv"),
        "--group",
        "race",
        "--group",
        "sex",
        "--out",
        str(out),
    ]
    assert main([*command, *options.split()]) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 80
    result = evenhand.load(out)
    assert all(result.plot(words).axes for words in chart_titles)
