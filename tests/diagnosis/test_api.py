"""`diagnose` on each form of input, on real data and from the command line."""

import json
import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.cli import main
from tests.diagnosis.datasets import (
    BASIC_COLUMNS,
    get_finding_texts,
    get_findings,
    make_dataset,
    run_basic_diagnosis,
)


def test_diagnose_is_invariant_to_engine_and_to_row_and_column_order(frame, tmp_path):
    path = tmp_path / "rows.csv"
    frame.write_csv(path)
    reordered = frame.sort("decision", "race").select(BASIC_COLUMNS[::-1])
    expected = get_finding_texts(run_basic_diagnosis(frame))
    for data in (path, frame.to_pandas(), duckdb.from_arrow(frame.to_arrow()), reordered):
        assert get_finding_texts(run_basic_diagnosis(data)) == expected


def test_diagnose_normalizes_labels_and_numbers(frame):
    is_altered = pl.int_range(pl.len()) % 5 == 0
    altered = frame.with_columns(
        pl.when(is_altered).then(pl.col(name).str.to_uppercase() + " ").otherwise(name).alias(name)
        for name in ("race", "region", "decision")
    ).with_columns(commute=("$" + pl.col("commute").fill_nan(None).cast(str)).fill_null("n/a"))
    expected = get_finding_texts(run_basic_diagnosis(frame))
    assert get_finding_texts(run_basic_diagnosis(altered)) == expected


def test_diagnose_expands_counts_to_people(frame):
    rows = frame.select("race", "region", "decision", able=pl.col("skill") > 0)
    expected = get_finding_texts(run_basic_diagnosis(rows))
    counted = rows.group_by(pl.all()).len("n")
    assert get_finding_texts(run_basic_diagnosis(counted, count="n")) == expected
    table = rows.group_by("race", "region", "able").agg(
        n=pl.len(), k=pl.col("decision").eq("Yes").sum()
    )
    texts = get_finding_texts(evenhand.diagnose(table, "race", total="n", selected="k"))
    assert [text.replace("were selected", "had decision = Yes") for text in texts] == expected


def test_diagnose_treats_adverse_as_the_complement_of_favorable():
    rows = make_dataset(0, 3000, "override")
    settings = {"decision": "decision", "features": "skill", "final": "final"}
    by_favorable = evenhand.diagnose(rows, "sex", favorable="Yes", **settings)
    by_adverse = evenhand.diagnose(rows, "sex", adverse="No", **settings)
    assert get_findings(by_favorable, "override_against")
    assert by_adverse.record.comparisons == by_favorable.record.comparisons


@pytest.mark.parametrize("split", [{}, {"cutoff": 0.5}, {"top": 200}])
def test_diagnose_splits_a_score_as_audit_does(split):
    rows = make_dataset(0, 1500, "direct")
    settings = {"score": "score", "higher_is": "favorable", **split}
    expected = evenhand.audit(rows, "race", **settings).findings[0]
    actual = evenhand.diagnose(rows, "race", features="skill", **settings).findings[0]
    assert (actual.own, actual.other) == (expected.own, expected.other)


def test_diagnose_reproduces_the_compas_disparity(real_data):
    result = evenhand.diagnose(
        real_data / "compas.csv",
        "race",
        decision="score_text",
        adverse=["Medium", "High"],
        outcome="two_year_recid",
        reference={"race": "Caucasian"},
    )
    finding = get_findings(result, "impact_ratio")[0]
    assert (finding.group, round(finding.value, 3)) == (["African-American"], 0.632)
    largest = result.record.drivers[0].contributions[:2]
    assert {contribution.feature for contribution in largest} == {"priors_count", "age"}
    assert get_findings(result, "amplification")[0].group == ["African-American"]


def test_diagnose_command_writes_every_format_and_applies_the_gate(frame, tmp_path, capsys):
    input_path = tmp_path / "rows.csv"
    frame.write_csv(input_path)
    paths = {suffix: tmp_path / f"out.{suffix}" for suffix in ("html", "md", "xlsx", "pdf", "json")}
    arguments = ["diagnose", str(input_path), "--group=race", "--decision=decision"]
    arguments += ["--favorable=Yes", "--feature=skill", "--control=skill"]
    arguments += [f"--out={path}" for path in paths.values()]
    assert main([*arguments, "--format=json", "--fail-on=disparity"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads(paths["json"].read_text())
    assert printed["proxies"][0].keys() >= {"attribute", "features", "auc"}
    assert "by skill, with an AUC" in paths["html"].read_text()
    assert "by skill, with an AUC" in paths["md"].read_text()
    assert paths["xlsx"].read_bytes().startswith(b"PK")
    assert paths["pdf"].read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_diagnose_runs_without_pandas():
    script = (
        "import sys; sys.modules['pandas'] = sys.modules['pyarrow'] = None; import evenhand;"
        "from evenhand.datasets import DEMO_SETTINGS, lending;"
        "print(evenhand.diagnose(lending(2000), **DEMO_SETTINGS['lending']))"
    )
    assert b"AUC" in subprocess.run([sys.executable, "-c", script], capture_output=True).stdout


def test_diagnose_returns_no_percentage_for_a_signed_amount():
    generator = np.random.default_rng(0)
    data = pl.DataFrame(
        {
            "sex": ["F", "M"] * 200,
            "profit": generator.normal([-40, 30] * 200, 50),
            "tenure": generator.normal(size=400),
        }
    )
    result = evenhand.diagnose(
        data, "sex", amount="profit", higher_is="favorable", controls="tenure"
    )
    assert {finding.measure for finding in result.findings} == {"mean_gap", "adjusted_gap"}
    assert "%" not in result.build_document().summary
