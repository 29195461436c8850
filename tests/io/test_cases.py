"""Files that 0.1.0 misread, through the command."""

import json
import shlex
import subprocess
import sys

import pytest

from evenhand.cli import main
from tests.conftest import get_shared_directory

HIRED = "--group race --decision hired --favorable 1"


@pytest.fixture
def run_case(capsys):
    def run_command(name, options):
        path = get_shared_directory("cases") / name
        status = main(["audit", str(path), *shlex.split(options), "--format", "json"])
        output = capsys.readouterr()
        return output.err if status else json.loads(output.out)

    return run_command


def get_groups(record):
    return {group["group"][0]: group for group in record["tables"][0]["groups"]}


def test_utf8_bands(run_case):
    record = run_case("utf8_bands.csv", "--group age --decision decision --favorable Advance")
    assert get_groups(record).keys() == {"<40", "≥40"}


def test_cp1252_pounds(run_case):
    record = run_case("cp1252_pounds.csv", "--group band --decision hired --favorable 1")
    assert get_groups(record).keys() == {"<£20k", "£20k+"}


def test_stray_cell(run_case):
    assert "column CV and row 950000" in run_case("stray_cell.xlsx", HIRED)


@pytest.mark.parametrize("column", ["race", "column 1"])
def test_blank_corner(column, run_case):
    record = run_case(
        "blank_corner.xlsx", f"--group '{column}' --total Applicants --selected Hired"
    )
    assert record["verdict"] == "disparity"
    assert get_groups(record)["Black"]["impact_ratio"] == pytest.approx(0.5)


def test_surname_sum(run_case):
    record = run_case("surname_sum.csv", HIRED)
    assert (record["people"], record["rows"]["excluded"]) == (61, {})
    assert sum(group["n"] for group in get_groups(record).values()) == 60
    assert "Sum" not in json.dumps(record)


def test_pending_at_end(run_case):
    record = run_case("pending_at_end.csv", "--group race --decision status --favorable Hired")
    assert record["rows"]["excluded"] == {"no decision": 2}
    assert "Person 9" not in json.dumps(record)
    assert "example.com" not in json.dumps(record)


@pytest.mark.parametrize("is_pipe", [False, True])
def test_output_does_not_overwrite_standard_input(is_pipe, tmp_path):
    path = tmp_path / "a.xlsx"
    content = (get_shared_directory("cases") / "blank_corner.xlsx").read_bytes()
    path.write_bytes(content)
    options = f"audit - --group race --total Applicants --selected Hired --out {path.name}"
    with path.open("rb") as stream:
        process = subprocess.run(
            [sys.executable, "-m", "evenhand", *options.split()],
            cwd=tmp_path,
            capture_output=True,
            **({"input": content} if is_pipe else {"stdin": stream}),
        )
    assert process.returncode == 2
    assert b"holds the piped input" in process.stderr
    assert path.read_bytes() == content
