import numpy as np
import polars as pl
import pytest

import evenhand
from tests.diagnosis.datasets import (
    get_findings,
    get_statuses,
    make_dataset,
    make_linear_dataset,
    run_basic_diagnosis,
)


def test_check_gaps_tests_each_stage_despite_overall_parity():
    rng = np.random.default_rng(0)
    is_group_b = rng.random(3000) < 0.3
    skill = rng.normal(size=3000)
    exam, panel = rng.random((2, 3000)) < np.where(is_group_b, [[0.4], [0.8]], [[0.8], [0.4]])
    rows = pl.DataFrame({"race": np.where(is_group_b, "B", "A"), "skill": skill, "exam": exam})
    rows = rows.with_columns(panel=pl.when("exam").then(pl.Series(panel)))
    result = evenhand.diagnose(rows, "race", stages=["exam", "panel"], favorable=True)
    findings = get_findings(result, "impact_ratio")
    assert [(finding.step, finding.group) for finding in findings] == [
        ("panel", ["A"]),  # The larger shortfall.
        ("exam", ["B"]),
    ]
    gaps = [decomposition.gap for decomposition in result.record.drivers]
    assert gaps == pytest.approx([-0.4, -0.4], abs=0.05)


def test_check_gaps_leaves_undecided_a_gap_that_only_an_audit_confirms():
    table = {"race": list("AABB"), "site": list("XYXY"), "n": [100] * 4, "k": [50, 50, 38, 39]}
    assert evenhand.audit(table, "race", total="n", selected="k").verdict == "disparity"
    result = evenhand.diagnose(table, "race", total="n", selected="k", features="site")
    assert result.findings == []
    assert get_statuses(result)["gap"] == "too_few"
    assert "Not confirmed: race B against race A. Of the gap of -11.5 pts" in str(result)


def test_check_gaps_compares_within_strata():
    rows = make_dataset(0, 6000, "driver", noise=0).with_columns(desk=pl.col("score") > 0)
    uniform = np.random.default_rng(1).random(6000)  # Seed 0 would repeat the draws of race.
    is_selected = uniform < 0.3 + 0.5 * rows["desk"].to_numpy()
    rows = rows.select("race", "desk", "shift", decision=np.where(is_selected, "Yes", "No"))
    assert get_findings(run_basic_diagnosis(rows), "impact_ratio")
    assert not get_findings(run_basic_diagnosis(rows, strata="desk"), "impact_ratio")


@pytest.mark.parametrize("noise", [0, 1])
def test_check_adjusted_gaps_finds_nothing_if_the_controls_explain_the_gap(noise):
    frame = make_dataset(0, 20_000, "driver", noise)
    result = run_basic_diagnosis(frame, features="skill", controls=["skill", "tenure"])
    assert get_findings(result, "impact_ratio")[0].value < 0.8
    assert get_statuses(result)["controls"] == "nothing_found"


def test_check_adjusted_gaps_is_undefined_if_a_control_determines_the_group():
    frame = make_linear_dataset(0).with_columns(site=pl.col("race") + " office")
    result = run_basic_diagnosis(frame, features="a", controls="site")
    (comparison,) = (
        entry for entry in result.record.comparisons if entry.measure == "adjusted_gap"
    )
    assert comparison.groups[1].gap.value is None
    assert get_statuses(result)["controls"] == "not_checked"
