import json

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import evenhand
from tests.diagnosis.datasets import get_findings

SETTINGS = {"amount": "salary", "higher_is": "favorable"}


def make_payroll(*, log_gap, grade_step, spread):
    rng = np.random.default_rng(0)
    is_female = rng.random(3000) < 0.5
    grade = rng.binomial(4, np.where(is_female, 0.4, 0.6))
    log_salary = 11 + grade_step * grade + log_gap * is_female + rng.normal(0, spread, 3000)
    return pl.DataFrame(
        {
            "sex": np.where(is_female, "Female", "Male"),
            "grade": [f"G{level}" for level in grade],
            "site": rng.choice(["North", "South"], 3000),
            "salary": np.exp(log_salary),
        }
    )


def test_gap_equals_the_audits_and_its_parts_add_up(tmp_path):
    rows = make_payroll(log_gap=-0.06, grade_step=0.15, spread=0.1)
    result = evenhand.diagnose(rows, "sex", **SETTINGS)
    [finding] = get_findings(result, "mean_gap")
    [expected] = evenhand.audit(rows, "sex", **SETTINGS).findings
    assert finding.relative_gap.interval == pytest.approx(expected.relative_gap.interval)
    assert finding.severity == expected.severity
    assert not get_findings(result, "impact_ratio")

    [decomposition] = result.record.drivers
    model = smf.ols("np.log(salary) ~ sex + grade + site", rows.to_pandas()).fit()
    assert decomposition.left.value == pytest.approx(np.expm1(-model.params["sex[T.Male]"]), 1e-4)
    explained = sum(part.gap.value for part in decomposition.contributions)
    assert explained + decomposition.left.value == pytest.approx(finding.relative_gap.value)
    assert decomposition.contributions[0].feature == "grade"
    assert "% goes with grade" in finding.text
    assert str(evenhand.load(result.save(tmp_path / "diagnosis.json"))) == str(result)


def test_gap_above_the_median_is_found():
    rows = make_payroll(log_gap=0, grade_step=0, spread=0.1)
    is_raised = (pl.col("sex") == "Male") & (pl.col("salary") > pl.col("salary").median())
    rows = rows.with_columns(salary=pl.col("salary") * (1 + 0.4 * is_raised))
    [finding] = get_findings(evenhand.diagnose(rows, "sex", **SETTINGS), "mean_gap")
    assert (finding.group, finding.severity) == (["Female"], "HIGH")


def test_limits_on_the_gap_are_the_audits():
    rows = make_payroll(log_gap=-0.06, grade_step=0, spread=0.1)
    for limits, expected in [(None, "HIGH"), ({"relative_gap": 0.1, "mean_gap": 1}, "LOW")]:
        results = [
            run(rows, "sex", limits=limits, **SETTINGS)
            for run in (evenhand.audit, evenhand.diagnose)
        ]
        assert [get_findings(result, "mean_gap")[0].severity for result in results] == [
            expected
        ] * 2


def test_gap_above_a_cutoff_is_found():
    rows = make_payroll(log_gap=0, grade_step=0, spread=0.1)
    is_raised = (pl.col("sex") == "Male") & (pl.col("salary") > 60_000)
    rows = rows.with_columns(salary=pl.col("salary") * (1 + 0.4 * is_raised))
    result = evenhand.diagnose(rows, "sex", cutoff=60_000, **SETTINGS)
    assert [finding.group for finding in get_findings(result, "mean_gap")] == [["Female"]]
    assert not get_findings(result, "impact_ratio")


def test_adjusted_gap_of_an_old_record_is_shown_as_a_rate(tmp_path):
    rows = make_payroll(log_gap=-0.06, grade_step=0, spread=0.1)
    settings = {"controls": "site", "features": "site", **SETTINGS}
    record = evenhand.diagnose(rows, "sex", cutoff=58_000, **settings).to_dict()
    record["version"] = "0.1.0"
    record["settings"]["cutoff"] = None
    path = tmp_path / "diagnosis.json"
    path.write_text(json.dumps(record))
    text = " ".join(str(evenhand.load(path)).split())
    assert "after controls, the favourable rate is" in text and "Raw rate" in text


def test_gap_in_one_segment_is_found():
    rows = make_payroll(log_gap=0, grade_step=0, spread=0.1)
    is_lowered = (pl.col("sex") == "Female") == (pl.col("site") == "North")
    rows = rows.with_columns(salary=pl.col("salary") * (1 - 0.1 * is_lowered))
    findings = get_findings(evenhand.diagnose(rows, "sex", by="site", **SETTINGS), "mean_gap")
    assert {(finding.segment, *finding.group) for finding in findings} == {
        ("North", "Female"),
        ("South", "Male"),
    }
