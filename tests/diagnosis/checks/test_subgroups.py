import polars as pl
import pytest

from tests.diagnosis.datasets import (
    get_findings,
    make_dataset,
    run_basic_diagnosis,
    run_full_diagnosis,
)


def test_check_subgroup_rates_confirms_three_conditions_on_the_holdout_half():
    frame = make_dataset(0, 6000, "triple")
    (subgroup,) = run_basic_diagnosis(frame, "sex", ignore=["score", "final"]).subgroups
    assert subgroup.where.keys() == {"sex", "shift", "commute"}
    assert (subgroup.where["sex"], subgroup.where["shift"]) == ("Female", "Night")
    assert subgroup.where["commute"] in [f"{edge} and over" for edge in range(32, 39)]
    assert 0.4 < subgroup.confirmed_on / subgroup.n < 0.6
    assert subgroup.rate.value < 0.15
    assert subgroup.expected > 0.4


@pytest.mark.parametrize(("flaw", "falls_on"), [(None, {}), ("proxy", {"race": "Black"})])
def test_check_subgroup_rates_reports_a_neutral_rule_only_if_it_affects_a_group(flaw, falls_on):
    is_rejected = (pl.col("commute") >= 45) & (pl.col("shift") == "Night")
    rows = make_dataset(0, 4000, flaw).with_columns(
        decision=pl.when(is_rejected).then(pl.lit("No")).otherwise("decision")
    )
    result = run_basic_diagnosis(rows, features=["skill", "commute", "shift"])
    (subgroup,) = result.subgroups
    assert subgroup.where.keys() == {"commute", "shift"}
    assert subgroup.falls_on == falls_on
    assert len(get_findings(result, "subgroup_rate")) == len(falls_on)


def test_check_subgroup_rates_ignores_a_uniform_gap():
    result = run_full_diagnosis(make_dataset(0, 8000, "direct"))
    assert get_findings(result, "impact_ratio")
    assert not get_findings(result, "subgroup_rate")
