"""Monitoring groups that are known only by probabilities."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.helpers import get_simulation_tolerance

SETTINGS = {
    "probabilities": {"A": "p_a", "B": "p_b", "C": "p_c"},
    "time": "date",
    "decision": "approved",
    "favorable": True,
}


def make_year(seed, person_count, ratio=1, first_month=1):
    """From `first_month`, B has `ratio` times the others' rate. C is barely identified."""
    rng = np.random.default_rng(seed)
    third = rng.uniform(0, 0.03, person_count)
    second = rng.beta(0.4, 0.8, person_count) * (1 - third)
    months = rng.integers(1, 13, person_count)
    is_affected = (rng.random(person_count) < second) & (months >= first_month)
    return pl.DataFrame(
        {
            "p_a": 1 - second - third,
            "p_b": second,
            "p_c": third,
            "date": np.datetime64("2025-01-15") + (months - 1) * np.timedelta64(30, "D"),
            "approved": rng.random(person_count) < 0.6 * np.where(is_affected, ratio, 1),
            "repaid": rng.random(person_count) < 0.7,
        }
    )


def test_a_new_gap_is_found_at_its_true_size(tmp_path):
    result = evenhand.monitor(make_year(0, 60_000, 0.7, first_month=7), **SETTINGS)
    (finding,) = result.findings
    assert (finding.group, finding.since, finding.estimated) == (["B"], "2025-07", True)
    assert finding.value == pytest.approx(0.7, abs=0.04)
    assert "an estimated" in finding.text
    assert {period.tables[0].unknown for period in result.record.periods} == {0}
    assert evenhand.load(result.save(tmp_path / "monitor.json")).to_dict() == result.to_dict()


def test_equal_rates_pass_unless_many_decisions_are_missing():
    people = make_year(1, 60_000).with_columns(p_a=1 - pl.col("p_b"))
    settings = SETTINGS | {"probabilities": {"A": "p_a", "B": "p_b"}}
    assert evenhand.monitor(people, **settings).verdict == "within_threshold"
    people = people.with_columns(approved=pl.when(pl.col("p_b") < 0.5).then("approved"))
    assert evenhand.monitor(people, **settings).verdict == "inconclusive"


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"by": "repaid"}, "does not support by"),
        ({"groups": "repaid"}, "not both"),
        ({"person_id": "person"}, "one row per person"),
    ],
)
def test_unsupported_combinations_are_rejected(settings, message):
    people = make_year(2, 1000).with_columns(person=pl.int_range(1000) // 2)
    with pytest.raises(evenhand.InputError, match=message):
        evenhand.monitor(people, **SETTINGS, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("person_count", [600, 12_000])
def test_false_alarms_stay_within_alpha(person_count):
    run_count = 100
    results = [
        evenhand.monitor(make_year(seed, person_count), **SETTINGS, outcome="repaid")
        for seed in range(run_count)
    ]
    share = np.mean([bool(result.record.alarms or result.findings) for result in results])
    print(share)
    assert share <= 0.05 + get_simulation_tolerance(0.05, run_count)
