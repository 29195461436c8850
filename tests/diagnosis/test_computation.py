"""All checks together: power on planted flaws, false alarms on fair data, and the verdict."""

from typing import NamedTuple

import polars as pl
import pytest

import evenhand
from evenhand import progress
from tests.diagnosis.datasets import (
    FEATURES,
    get_check,
    get_findings,
    get_statuses,
    make_dataset,
    run_basic_diagnosis,
    run_full_diagnosis,
)


class PlantedFlaw(NamedTuple):
    """A flaw, and the measure, group and one column of the finding that must report it."""

    flaw: str
    measure: str
    group: list[str]
    column: str | None = None


PLANTED_FLAWS = [
    PlantedFlaw("history", "past_gap", ["Black"], "past"),
    PlantedFlaw("amplified", "amplification", ["Black"], "past"),
    PlantedFlaw("label", "merit_gap", ["Black"], "merit"),
    PlantedFlaw("representation", "representation", ["Black"]),
    PlantedFlaw("missing", "missing", ["Female"], "commute"),
    PlantedFlaw("mismeasured", "measurement_error", ["Black"], "test"),
    PlantedFlaw("noisy", "measurement_noise", ["Black"], "test"),
    PlantedFlaw("aggregation", "slope", ["Black"], "skill"),
    PlantedFlaw("override", "override_against", ["Female"], "final"),
    PlantedFlaw("proxy", "proxy", ["Black"], "commute"),
    PlantedFlaw("pair", "proxy", ["Black"], "break_months"),
    PlantedFlaw("driver", "impact_ratio", ["Black"]),
    PlantedFlaw("direct", "adjusted_gap", ["Black"], "skill"),
    PlantedFlaw("subgroup", "subgroup_rate", ["Female", "North"]),
    PlantedFlaw("errors", "subgroup_errors", ["Night", "South"]),
]
parametrize_flaws = pytest.mark.parametrize("case", PLANTED_FLAWS, ids=lambda case: case.flaw)


def is_detected(case, seed):
    result = run_full_diagnosis(make_dataset(seed, 3000, case.flaw))
    return any(
        sorted(finding.group) == case.group and case.column in (None, *finding.columns)
        for finding in get_findings(result, case.measure)
    )


@parametrize_flaws
def test_compute_diagnosis_detects_a_planted_flaw(case):
    assert is_detected(case, seed=0)


@pytest.mark.slow
@parametrize_flaws
def test_compute_diagnosis_detects_a_planted_flaw_with_five_more_seeds(case):
    assert sum(is_detected(case, seed) for seed in range(1, 6)) == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row_count", "noise", "run_count"), [(300, 1, 200), (2000, 1, 120), (2000, 0, 80)]
)
def test_compute_diagnosis_keeps_false_alarms_within_alpha(row_count, noise, run_count):
    frames = (make_dataset(seed, row_count, noise=noise) for seed in range(run_count))
    alarm_count = sum(bool(run_full_diagnosis(frame).findings) for frame in frames)
    print(f"\n{row_count} fair people, noise {noise}: a finding in {alarm_count} of {run_count}")
    assert alarm_count <= 0.05 * run_count


@pytest.mark.slow
def test_compute_diagnosis_keeps_false_alarms_within_alpha_for_a_non_additive_rule():
    is_qualified = (pl.col("skill") > 1) | ((pl.col("tenure") > 5) & (pl.col("shift") == "Day"))
    decision = pl.when(is_qualified).then(pl.lit("Yes")).otherwise(pl.lit("No"))
    frames = (make_dataset(seed, 2000).with_columns(decision=decision) for seed in range(100))
    results = (run_basic_diagnosis(frame, features=FEATURES) for frame in frames)
    alarm_count = sum(bool(result.findings) for result in results)
    print(f"\nA fair rule of ands and ors: a finding in {alarm_count} of 100")
    assert alarm_count <= 5


def test_compute_diagnosis_passes_a_large_fair_dataset_with_every_input():
    steps = []
    with progress.listen_to_progress(steps.append):
        result = run_full_diagnosis(make_dataset(0, 12_000))
    assert "Checking subgroups" in steps
    assert set(get_statuses(result).values()) == {"nothing_found"}
    assert result.verdict == "nothing_found"
    assert sum(check.alpha for check in result.record.checks) == pytest.approx(0.05)
    result.check("inconclusive")


@pytest.mark.parametrize("row_count", [1, 2, 12, 45])
def test_compute_diagnosis_clears_no_check_on_a_tiny_sample(row_count):
    rows = make_dataset(3, 400).sort("past", "final", descending=True)
    rows = rows.gather_every(400 // row_count).head(row_count)
    result = run_full_diagnosis(rows, population=None, controls=None)
    assert (result.findings, result.verdict) == ([], "inconclusive")
    assert set(get_statuses(result).values()) <= {"too_few", "not_checked"}
    assert result.to_polars().is_empty()
    assert result.to_bytes(".html")


@pytest.mark.parametrize(
    ("column", "value"), [("race", "White"), ("race", "Unknown"), ("decision", "No")]
)
def test_compute_diagnosis_clears_no_gap_with_one_group_or_one_decision(column, value):
    rows = make_dataset(0, 600).with_columns(pl.lit(value).alias(column))
    statuses = get_statuses(run_full_diagnosis(rows, groups="race", population=None))
    assert {statuses[name] for name in ("gap", "controls", "power")} == {"too_few"}


def test_compute_diagnosis_does_not_clear_groups_past_max_group_count():
    rows = make_dataset(0, 1500).select("skill", origin=pl.int_range(1500) % 10)
    check = get_check(evenhand.diagnose(rows, "origin"), "proxies")
    assert check.status == "not_checked"
    assert "8 largest groups of origin" in check.reason


def test_compute_diagnosis_does_not_clear_errors_if_only_the_selected_have_outcomes():
    rows = make_dataset(0, 1000).with_columns(success=pl.when(decision="Yes").then("success"))
    statuses = get_statuses(run_basic_diagnosis(rows, features="skill", outcome="success"))
    assert statuses["errors"] == statuses["amplification"] == "not_checked"


def test_compute_diagnosis_corrects_a_sampling_bias_with_weights():
    is_undersampled = (pl.col("race") == "Black") & (pl.col("decision") == "Yes")
    sample = make_dataset(0, 12_000).filter(~is_undersampled | (pl.int_range(pl.len()) % 3 == 0))
    sample = sample.with_columns(w=pl.when(is_undersampled).then(3.0).otherwise(1.0))
    settings = {
        "features": ["skill", "tenure"],
        "controls": "skill",
        "outcome": "success",
        "population": {"White": 55, "Black": 25, "Asian": 20},
    }
    measures = {finding.measure for finding in run_basic_diagnosis(sample, **settings).findings}
    assert measures >= {"impact_ratio", "adjusted_gap", "representation"}
    assert run_basic_diagnosis(sample, weight="w", **settings).findings == []
