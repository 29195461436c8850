import os
import subprocess
import sys

import pytest

from tests.helpers import make_applicants

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# No fixed bytes crash every release of polars, so the child imitates both kinds of crash.
SCRIPT = """
import os, sys
from evenhand.cli.supervisor import run_supervised

def run_command():
    os.write(2, b"thread panicked\\n")
    print("message", file=sys.stderr)
    return os.abort() if sys.argv[1] == "abort" else int(sys.argv[1])

sys.exit(run_supervised(run_command))
"""


def run_python(*arguments, directory):
    return subprocess.run(
        [sys.executable, *arguments], cwd=directory, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("ending", "expected_status", "expected_stderr"),
    [
        ("1", 1, "message\nthread panicked\n"),
        ("2", 2, "message\n"),
        ("abort", 2, "message\nevenhand: Cannot read the data: a Parquet file is damaged"),
    ],
)
def test_run_supervised_replaces_a_crash_with_a_message(
    ending, expected_status, expected_stderr, tmp_path
):
    process = run_python("-c", SCRIPT, ending, directory=tmp_path)
    assert process.returncode == expected_status
    assert process.stderr.startswith(expected_stderr)
    assert ("panicked" in process.stderr) == ("panicked" in expected_stderr)


def test_supervised_command_prints_once_and_keeps_its_status(tmp_path):
    make_applicants({"White": (80, 100), "Black": (20, 100)}).write_parquet(tmp_path / "a.parquet")
    options = "--group race --decision status --favorable Hired --fail-on disparity --format json"
    process = run_python(
        "-m", "evenhand", "audit", "a.parquet", *options.split(), directory=tmp_path
    )
    assert process.returncode == 1
    assert process.stdout.count('"format_version"') == 1
