import polars as pl
import pytest

import evenhand
from evenhand import InputError
from tests.diagnosis.datasets import run_basic_diagnosis


@pytest.mark.parametrize(
    ("settings", "field", "message"),
    [
        ({"features": "skil"}, "features", "Did you mean 'skill'"),
        ({"controls": "decision"}, "controls", "both decision and controls"),
        ({"controls": "name"}, "controls", "cannot be a control, as it looks like an ID"),
        ({"past": "old"}, "past_favorable", "has no value 'Yes'"),
        ({"final_favorable": "Yes"}, "final", "final_favorable requires final"),
        ({"merit": "region"}, "merit", "should hold numbers"),
        ({"measurements": {"skill": "skill"}}, "measurements", "with itself"),
        ({"population": "nowhere.csv"}, "population", "In the population"),
        ({"count": "many"}, "data", "in memory is 10,000,000"),
    ],
)
def test_diagnose_rejects_invalid_settings(frame, settings, field, message):
    rows = frame.with_columns(
        old=pl.col("decision").replace({"Yes": "Hired", "No": "Rejected"}),
        name=pl.int_range(pl.len()).cast(str) + "x",
        many=10**6,
    )
    with pytest.raises(InputError, match=message) as error:
        run_basic_diagnosis(rows, **settings)
    assert error.value.field == field
    assert "--" not in str(error.value)


@pytest.mark.parametrize("keyword", ["past", "final"])
def test_diagnose_requires_the_direction_of_a_second_decision(frame, keyword):
    with pytest.raises(InputError, match="direction of 'decision'") as error:
        evenhand.diagnose(frame, "race", **{keyword: "decision"})
    assert error.value.field == f"{keyword}_favorable"


def test_diagnose_rejects_min_cell_as_a_keyword_and_in_a_policy(frame, tmp_path):
    with pytest.raises(TypeError, match="min_cell"):
        run_basic_diagnosis(frame, min_cell=10)
    policy = tmp_path / "policy.toml"
    policy.write_text("min_cell = 10\n")
    with pytest.raises(InputError) as error:
        run_basic_diagnosis(frame, policy=policy)
    assert error.value.field == "min_cell"
