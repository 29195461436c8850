import datetime
from collections import Counter

import numpy as np
import polars as pl
import pytest

from evenhand import InputError
from evenhand.aggregation.group_by import aggregate_rows
from evenhand.preprocessing.arrays import load_arrays
from evenhand.preprocessing.columns import SizeLimit
from evenhand.preprocessing.exclusions import ExclusionReason
from evenhand.preprocessing.row_order import shuffle_rows
from tests.preprocessing.samples import get_reasons, load_dataset, make_settings, make_source

ROWS = pl.DataFrame(
    [
        ("White", "Hired", 1.0, 0.9),
        ("white ", "No", 2.0, 0.8),
        ("Black", "Withdrew", 1.0, 0.7),
        ("Black", "No", None, 0.6),
        ("Declined", "hired", 3.0, None),
        ("Black", None, 1.0, 0.4),
        ("Black", "Hired", 2.0, 0.3),
        ("Total", None, 9.0, 0.2),
    ],
    ["race", "status", "w", "score"],
    orient="row",
)
LABELS = {"groups": "race", "favorable": "Hired", "exclude": "Withdrew"}
COUNT_TABLE = {"race": ["A", "B", "A"], "k": [2, 0, 1], "n": [3, 2, 1], "site": ["x", "x", "y"]}
COUNT_SETTINGS = make_settings(groups="race", total="n", selected="k")


def get_group_labels(dataset):
    (attribute,) = dataset.attributes
    return [attribute.labels[code] if code >= 0 else None for code in attribute.codes]


def test_load_rows_interprets_values_as_the_group_by_does():
    settings = make_settings(decision="status", weight="w", score="score", **LABELS)
    dataset = load_dataset(ROWS, settings)
    assert dataset.source_indices.tolist() == [0, 1, 4, 6]
    assert get_group_labels(dataset) == ["White", "White", None, "Black"]
    assert dataset.favorable.tolist() == [1, 0, 1, 1]
    assert dataset.cube.weights.tolist() == [0.5, 1, 1.5, 1]
    np.testing.assert_array_equal(dataset.numbers["score"], [0.9, 0.8, np.nan, 0.3])
    aggregates = aggregate_rows(make_source(ROWS, settings), settings)
    assert dataset.row_counts == aggregates.row_counts
    assert dataset.notes == aggregates.notes


def test_load_rows_with_a_target_counts_each_dropped_row_under_its_first_reason():
    dataset = load_dataset(
        ROWS, make_settings(target="status", weight="w", score="score", **LABELS)
    )
    assert dataset.source_indices.tolist() == [0, 1, 6]
    assert dataset.target_labels == ("No", "Hired")
    reasons = ["total row", "no target", "excluded target", "no score", "no weight"]
    assert list(dataset.row_counts.excluded.items()) == [(reason, 1) for reason in reasons]


def test_load_rows_with_an_adverse_target_swaps_the_sides():
    settings = make_settings(groups="race", target="status", adverse="No", exclude="Withdrew")
    dataset = load_dataset(ROWS, settings)
    assert dataset.favorable.tolist() == [1, 0, 0, 1, 1]
    assert dataset.target_labels == ("No", "Hired")


def test_load_rows_expands_a_count_table_to_people():
    dataset = load_dataset(COUNT_TABLE, COUNT_SETTINGS)
    (site,) = dataset.features
    sites = [site.levels[int(value)] for value in site.values]
    people = Counter(zip(get_group_labels(dataset), sites, dataset.favorable.tolist(), strict=True))
    assert people == {("A", "x", 1): 2, ("A", "x", 0): 1, ("B", "x", 0): 2, ("A", "y", 1): 1}


def test_load_rows_applies_the_size_limit_to_the_people_in_a_count_table():
    with pytest.raises(InputError, match=r"There are 6 .* is 5") as error:
        load_dataset(COUNT_TABLE, COUNT_SETTINGS, size_limit=SizeLimit(5))
    assert error.value.field == "data"


@pytest.mark.parametrize("dates_as_years", [False, True])
def test_load_rows_excludes_unusable_features_with_a_reason(dates_as_years):
    data = {
        "race": ["A", "B"] * 30,
        "graduated": [datetime.date(1990 + index % 9, 6, 1) for index in range(60)],
        "applied": ["2026-01-31"] * 60,
        "serial": range(60),
        "comment": [f"note {index}" for index in range(60)],
        "blank": ["n/a"] * 60,
        "country": ["US"] * 60,
        "zip": [10001, 10002, 10003] * 20,
    }
    dataset = load_dataset(data, make_settings(groups="race"), dates_as_years=dates_as_years)
    expected_reasons = {
        "applied": ExclusionReason.DATE,
        "serial": ExclusionReason.ID,
        "comment": ExclusionReason.ID_OR_TEXT,
        "blank": ExclusionReason.EMPTY,
        "country": ExclusionReason.CONSTANT,
    }
    expected_levels = {"zip": ["10001", "10002", "10003"]}
    if dates_as_years:
        expected_levels["year of graduated"] = None
    else:
        expected_reasons["graduated"] = ExclusionReason.DATE
    assert get_reasons(dataset.excluded_features) == expected_reasons
    assert {feature.name: feature.levels for feature in dataset.features} == expected_levels


def test_shuffle_rows_does_not_depend_on_the_order_of_the_file():
    values = np.random.default_rng(0).random(200)
    frame = pl.DataFrame({"race": ["A", "B"] * 100, "skill": values})
    forward, backward = (
        shuffle_rows(load_dataset(rows, make_settings(groups="race")))
        for rows in (frame, frame.reverse())
    )
    assert forward.source_indices.tolist() == (199 - backward.source_indices).tolist()
    assert sorted(forward.source_indices) == list(range(200)) != forward.source_indices.tolist()
    np.testing.assert_array_equal(forward.features[0].values, values[forward.source_indices])


def test_load_arrays_keeps_every_row():
    favorable_mask = np.array([True, False, True, False])
    dataset = load_arrays(favorable_mask, ["Male", "F", "Declined", "Female"], [1, 1, 2, 4])
    assert get_group_labels(dataset) == ["Male", "Female", None, "Female"]
    assert dataset.favorable.tolist() == [1, 0, 1, 0]
    assert dataset.cube.weights.tolist() == [0.5, 0.5, 1, 2]
