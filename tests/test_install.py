"""Installation into a new environment outside the checkout. UV_PYTHON selects the interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from evenhand import datasets
from evenhand.cli import COMMANDS

ROOT = Path(__file__).parents[1]
UV_PATH = Path(sys.executable).with_name("uv")
LENDING_ARGUMENTS = "lending.csv --group group --decision decision --favorable Approved"
HIRING_ARGUMENTS = "hiring.csv --sex sex --race race --decision model_decision --favorable Advance"
CORE_COMMANDS = [
    "demo hiring --save-data hiring.csv",
    "demo lending --save-data lending.csv --out demo.html",
    f"audit {LENDING_ARGUMENTS} --score score --higher-is favorable --outcome repaid "
    "--out audit.json",
    "report audit.json --out audit.xlsx --out audit.md",
    "verify audit.json lending.csv",
    f"ll144 {HIRING_ARGUMENTS} --out ll144.html",
    f"monitor {LENDING_ARGUMENTS} --time date --out monitor.html",
    "demo pay --save-data staff.csv",
    "pay staff.csv --group sex --pay salary --control grade --adjustments raises.xlsx",
    "bisg people.csv --surname surname --geography zip --surname-table surnames.csv "
    "--geography-table areas.csv --out estimated.csv",
    "demo resumes --save-data resumes.csv",
    "counterfactual --log hiring.csv --group sex --item requisition --score model_score "
    "--higher-is favorable",
    "model-card audit.json --out card.html",
]
EXTRA_BY_COMMAND = {
    "report audit.json --out audit.pdf": "pdf",
    f"diagnose {LENDING_ARGUMENTS} --out diagnosis.html": "models",
    "mitigate lending.csv --group group --target repaid --favorable 1 --save model.json": "models",
    "predict model.json lending.csv --out decisions.csv": "models",
}

pytestmark = pytest.mark.slow


def install_package(directory, *arguments):
    """Install into a new virtual environment, and return the path of its `evenhand` executable."""
    python = os.environ.get("UV_PYTHON", sys.executable)
    subprocess.run([UV_PATH, "venv", "--quiet", "--python", python, directory / "env"], check=True)
    options = ["--quiet", "--python", directory / "env/bin/python"]
    subprocess.run([UV_PATH, "pip", "install", *options, *arguments], cwd=directory, check=True)
    return directory / "env/bin/evenhand"


@pytest.fixture(autouse=True)
def write_bisg_inputs(tmp_path):
    surnames, areas = datasets.bisg_tables()
    surnames.write_csv(tmp_path / "surnames.csv")
    areas.write_csv(tmp_path / "areas.csv")
    (tmp_path / "people.csv").write_text(f"surname,zip\n{surnames[0, 0]},{areas[0, 0]}\n")


def run_command(executable, command_line, expected_status=0):
    process = subprocess.run(
        [executable, *command_line.split()],
        cwd=executable.parents[2],
        capture_output=True,
        text=True,
    )
    assert process.returncode == expected_status, f"{command_line}\n{process.stderr}"
    assert "Warning" not in process.stderr
    return process.stderr


def test_the_command_lines_cover_every_command():
    tested = {line.split()[0] for line in (*CORE_COMMANDS, *EXTRA_BY_COMMAND)}
    assert tested | {"serve"} == set(COMMANDS)


def test_wheel_without_extras_runs_and_names_each_missing_extra(tmp_path):
    subprocess.run([UV_PATH, "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    executable = install_package(tmp_path, *tmp_path.glob("*.whl"))
    assert list(tmp_path.glob("env/lib/*/site-packages/evenhand/py.typed"))
    for command_line in CORE_COMMANDS:
        run_command(executable, command_line)
    for command_line, extra in (EXTRA_BY_COMMAND | {"serve --no-browser": "web"}).items():
        stderr = run_command(executable, command_line, expected_status=2)
        assert f"pip install '.[{extra}]'" in stderr


@pytest.mark.parametrize("resolution", ["highest", "lowest-direct"])
def test_git_install_with_all_extras_runs_every_command(tmp_path, resolution):
    source = f"evenhand[all] @ git+{ROOT.as_uri()}"
    # lowest-direct applies only to direct requirements, so pass the project's as direct.
    requirement_options = ["--requirements", ROOT / "pyproject.toml", "--all-extras"]
    executable = install_package(tmp_path, "--resolution", resolution, *requirement_options, source)
    for command_line in (*CORE_COMMANDS, *EXTRA_BY_COMMAND):
        run_command(executable, command_line)
    serve_command = [executable, "serve", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        serve_command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as server:
        output = server.stdout.readline() + server.stdout.readline()
        server.terminate()
    assert b"http://127.0.0.1:" in output
