"""Which columns become features, and which rows are distinct people."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.diagnosis.datasets import get_findings, make_dataset, run_basic_diagnosis

ROWS = make_dataset(0, 3000, "direct").select(
    "race", "sex", "skill", "tenure", "region", "decision"
)
UNIFORM = pl.lit(pl.Series(np.random.default_rng(1).random(3000)))
IS_HIRED = pl.col("decision") == "Yes"


def test_load_context_selects_usable_columns():
    row_count = 200
    rng = np.random.default_rng(0)
    columns = {
        "sex": rng.choice(["F", "M"], row_count),
        "pay": [f"${value:,}" for value in rng.integers(20_000, 90_000, row_count)],
        "balance": [
            f"USD {value}" if value > 0 else f"−{-value}" for value in rng.normal(size=row_count)
        ],
        "zip": rng.choice(["02139", "10001"], row_count),
        "applied": [f"{day % 12 + 1}/{day % 28 + 1}/2026" for day in range(row_count)],
        "email": [f"person{index}@example.com" for index in range(row_count)],
        "site": ["Leeds"] * row_count,
        "years": ["about ten", *map(str, rng.integers(0, 9, row_count - 1))],
    }
    result = evenhand.diagnose(columns, "sex")
    excluded = result.record.features_left_out
    assert result.record.features == ["pay", "balance", "zip"]
    assert excluded.keys() == {"applied", "email", "site", "years"}
    assert "mixes numbers with text" in excluded["years"]
    assert all(name in str(result) for name in excluded)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        (
            "starting_pay",
            pl.when(IS_HIRED & (UNIFORM < 0.8)).then((UNIFORM * 9000).round()),
            "filled",
        ),
        ("final_decision", IS_HIRED ^ (UNIFORM < 0.06), "another decision"),
        ("points", pl.when(UNIFORM > 0.1).then(IS_HIRED + UNIFORM / 2), "reproduces"),
        ("Model score", IS_HIRED + UNIFORM * 1.1, "a model's score"),
    ],
)
def test_load_context_excludes_a_leak_of_the_decision_unless_named(name, values, reason):
    rows = ROWS.with_columns(values.alias(name))
    result = run_basic_diagnosis(rows)
    assert reason in result.record.features_left_out[name]
    assert result.record.drivers[0].left.value < -0.15
    assert run_basic_diagnosis(rows, features=name).record.features == [name]


def test_load_context_keeps_a_strong_binary_feature():
    licence = pl.when(IS_HIRED ^ (UNIFORM < 0.06)).then(pl.lit("Yes")).otherwise(pl.lit("No"))
    assert "licence" in run_basic_diagnosis(ROWS.with_columns(licence=licence)).record.features


def test_load_context_excludes_a_named_feature_with_another_role():
    record = run_basic_diagnosis(ROWS, features=["skill", "race"]).record
    assert record.features == ["skill"]
    assert record.features_left_out == {"race": "it is given as --group"}


def test_load_context_keeps_a_copy_of_the_attribute_as_a_proxy():
    result = run_basic_diagnosis(ROWS.with_columns(ethnicity=pl.col("race").str.slice(0, 2)))
    (decomposition,) = result.record.drivers
    assert result.proxies[0].features == ["ethnicity"]
    assert decomposition.set_aside == ["ethnicity"]
    expected = run_basic_diagnosis(ROWS).record.drivers[0].left.value
    assert decomposition.left.value == pytest.approx(expected, abs=0.005)
    assert "but ethnicity held equal" in get_findings(result, "impact_ratio")[0].text


def test_load_context_converts_dates_of_many_years_to_years():
    rows = ROWS.select("skill", age=(22 + 40 * UNIFORM).floor(), applied=pl.date(2026, 1, 1))
    rows = rows.with_columns(graduated=pl.date(2048 - pl.col("age"), 6, 1))
    result = evenhand.diagnose(rows, "age", bands={"age": [40]})
    assert result.proxies[0].features == ["year of graduated"]
    assert list(result.record.features_left_out) == ["applied"]


def test_load_context_excludes_rates_in_a_table_of_counts():
    table = {"race": ["A", "B"], "n": [400, 500], "k": [200, 251], "rate": [0.5, 0.502]}
    result = evenhand.diagnose(table, "race", total="n", selected="k")
    assert result.findings == []
    assert list(result.record.features_left_out) == ["rate"]


def test_load_context_excludes_ids_issued_in_batches():
    rows = make_dataset(0, 1000).select("race", "skill", "decision").sort("race")
    row_index = pl.int_range(pl.len())
    ids = {"ref": "A" + row_index.cast(str), "EmployeeID": 37 * row_index, "x": 500 + row_index}
    rows = rows.with_columns(**ids)
    for features in (None, ["skill", *ids]):
        result = run_basic_diagnosis(rows, features=features)
        assert result.proxies == []
        assert result.record.features_left_out.keys() == ids.keys()


@pytest.mark.parametrize("column", ["applicant_id", "EmployeeID", "Email"])
def test_load_context_keeps_one_row_of_a_repeated_person(column):
    people = make_dataset(0, 600).select("race", "skill", "tenure", "region", "decision")
    result = run_basic_diagnosis(pl.concat([people.with_row_index(column)] * 6))
    assert (result.proxies, result.subgroups, result.record.people) == ([], [], 600)
    assert column not in result.record.features
    assert "3,600 rows are 600 people" in " ".join(result.record.notes)


def test_load_context_keeps_the_id_of_a_segregated_site_as_a_feature():
    site = (UNIFORM * 60).floor() + 60 * ((pl.col("race") == "Black") ^ (pl.col("skill") > 1.3))
    result = run_basic_diagnosis(ROWS.with_columns(site_id=site))
    assert result.record.people == 3000
    assert result.proxies[0].features[-1] == "site_id"
