"""The end-to-end examples run and produce the expected results."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
lazy import nbclient
lazy import nbformat

import evenhand

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def test_local_law_144_example_accounts_for_every_row():
    subprocess.run(["bash", EXAMPLES_DIRECTORY / "local_law_144/run.sh"], check=True)
    result = evenhand.load("record.json")
    lines = Path("export.csv").read_text("cp1252").splitlines()
    decision_lines = [line for line in lines if line.endswith(("Moved forward", "Not selected"))]
    assert result.record.rows.used == len(decision_lines)
    assert result.tables[0].unknown == sum("Decline" in line for line in decision_lines)
    assert not result.findings  # Neither sex nor race affects the synthetic decisions.


def test_compas_example_audits_and_diagnoses(real_data):
    stdout = subprocess.check_output(
        [sys.executable, EXAMPLES_DIRECTORY / "compas.py", real_data / "compas.csv"],
        encoding="utf-8",
    )
    assert stdout.startswith("African-American: 1,522 of 3,696")
    assert "priors_count" in Path("diagnosis.html").read_text("utf-8")


def test_lending_notebook_finds_a_monotone_improvement():
    notebook = nbformat.read(EXAMPLES_DIRECTORY / "lending.ipynb", 4)
    nbclient.execute(notebook, cwd=".")
    html_outputs = [
        cell.outputs[-1].data["text/html"] for cell in notebook.cells if cell.get("outputs")
    ]
    assert "Disparity found" in html_outputs[0]
    model = evenhand.mitigate.load("model.json")
    assert model.monotone["income"] == 1
    assert "was found, but it is not certified" in html_outputs[1]
    assert "Disparity found" in html_outputs[-1]


def test_fair_lending_example_finds_the_planted_gaps_and_an_alternative():
    subprocess.run([sys.executable, EXAMPLES_DIRECTORY / "fair_lending.py"], check=True)
    for name in ("denials", "prices"):
        findings = evenhand.load(f"{name}.json").findings
        assert [(item.group, item.measure) for item in findings] == [(["Black"], "adjusted_gap")]
    assert findings[0].value == pytest.approx(0.3, abs=0.06)
    assert evenhand.load("alternative.json").verdict == "certified"
    assert "credit_score" in Path("decisions.csv").read_text()
