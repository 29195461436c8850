import numpy as np
import polars as pl

from evenhand.preprocessing.exclusions import ExclusionReason
from evenhand.preprocessing.leakage import find_leaking_features
from tests.preprocessing.samples import get_reasons, load_dataset, make_settings


def make_rows(row_count=2_000):
    rng = np.random.default_rng(0)
    label = rng.random(row_count) < 0.5
    race = rng.choice(["A", "B"], row_count)
    return pl.DataFrame(
        {
            "race": race,
            "y": label,
            "skill": label + rng.normal(size=row_count),
            "exact": label + rng.random(row_count) / 2,
            "near": label ^ (rng.random(row_count) < 0.03),
            "prediction": label ^ (rng.random(row_count) < 0.15),
            "dummy": race == "A",
            "age": rng.integers(20, 60, row_count),
        }
    )


def find_reasons(**keywords):
    settings = make_settings(groups="race", favorable=True, **keywords)
    return get_reasons(find_leaking_features(load_dataset(make_rows(), settings), settings))


def test_find_leaking_features_for_a_decision_keeps_strong_features_and_proxies():
    assert find_reasons(decision="y") == {
        "exact": ExclusionReason.DECISION_COPY,
        "prediction": ExclusionReason.MODEL_OUTPUT,
    }


def test_find_leaking_features_for_a_target_excludes_near_copies_and_protected_columns():
    assert find_reasons(target="y") == {
        "exact": ExclusionReason.TARGET_LEAKAGE,
        "near": ExclusionReason.TARGET_LEAKAGE,
        "prediction": ExclusionReason.DECISION_NAME,
        "dummy": ExclusionReason.PROTECTED_COPY,
        "age": ExclusionReason.PROTECTED_NAME,
    }


def test_find_leaking_features_trusts_named_features_except_copies_of_an_attribute():
    features = ["exact", "dummy", "age"]
    assert find_reasons(decision="y", features=features) == {}
    assert find_reasons(target="y", features=features) == {"dummy": ExclusionReason.PROTECTED_COPY}


def test_find_leaking_features_judges_values_as_well_as_names():
    rng = np.random.default_rng(1)
    values_by_name = {
        "MARRIAGE": [1, 2, 3],
        "relationship": ["Husband", "Wife", "Own-child"],
        "action": ["Approved", "Denied"],
        "result": [0, 1],
        "status": ["no checking account", "under 200", "200 or more"],
        "car_model": ["Golf", "Polo", "Up"],
        "account_age": [1, 5, 9],
    }
    rows = make_rows().select("race", "y")
    rows = rows.with_columns(
        *(
            pl.Series(name, rng.choice(values, len(rows)))
            for name, values in values_by_name.items()
        ),
        area=(rows["race"] == "A") ^ pl.Series(rng.random(len(rows)) < 0.08),
        shop=(rows["race"] == "A") ^ pl.Series(rng.random(len(rows)) < 0.25),
    )
    settings = make_settings(groups="race", favorable=True, target="y")
    assert get_reasons(find_leaking_features(load_dataset(rows, settings), settings)) == {
        "MARRIAGE": ExclusionReason.PROTECTED_NAME,
        "relationship": ExclusionReason.PROTECTED_VALUES,
        "action": ExclusionReason.MODEL_OUTPUT,
        "result": ExclusionReason.DECISION_NAME,
        "area": ExclusionReason.PROTECTED_NEAR_COPY,
    }


def test_find_leaking_features_for_a_target_excludes_estimates_of_race():
    names = ["p_aian", "pctBlack", "bisg_source", "last_name"]
    rng = np.random.default_rng(1)
    columns = {name: rng.choice(5, 2_000) / 4 for name in [*names, "black_marks", "pct_utilized"]}
    rows = make_rows().select("race", "y").with_columns(**columns)
    settings = make_settings(groups="race", favorable=True, target="y")
    reasons = get_reasons(find_leaking_features(load_dataset(rows, settings), settings))
    assert reasons == dict.fromkeys(names, ExclusionReason.PROTECTED_NAME)
