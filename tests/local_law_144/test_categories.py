"""The parsing of labels into the rule's categories."""

import pytest

from evenhand.local_law_144.categories import parse_ethnicity, parse_sex
from evenhand.preprocessing.races import RACES, parse_race
from tests.local_law_144.helpers import ASIAN, BLACK, HISPANIC, MULTIRACIAL, NATIVE, PACIFIC, WHITE


@pytest.mark.parametrize(
    ("category", "labels"),
    [
        (HISPANIC, ["Latino", "Hispanic/Latino", "Latinx", "Hispanic or Latino/a"]),
        (HISPANIC, ["White; Hispanic"]),
        (WHITE, ["Caucasian", "White (Not Hispanic or Latino)", "Non-Hispanic White"]),
        (WHITE, ["White alone", "White/Caucasian", "White, not of Hispanic origin"]),
        (WHITE, ["White - Not Hispanic/Latino"]),
        (BLACK, ["African-American", "Black/African American", "BLACK"]),
        (BLACK, ["black_or_african_american"]),
        (PACIFIC, ["Native Hawaiian or Other Pacific Islander", "Hawaiian/Pacific Islander"]),
        (PACIFIC, ["NHPI"]),
        (ASIAN, ["Asian American", "South Asian", "Asian Indian"]),
        (NATIVE, ["American Indian or Alaska Native", "AI/AN", "American Indian/Alaskan Native"]),
        (MULTIRACIAL, ["2+ races", "Multiracial", "Two or more races (not Hispanic)"]),
        (MULTIRACIAL, ["Black, White"]),
        (None, ["Other", "Indian", "Asian/Pacific Islander", "Asian and Pacific Islander"]),
        (None, ["A", "1"]),
        (None, ["Not Hispanic or Latino", "Non-white", "White or Asian", "Middle Eastern"]),
    ],
)
def test_parse_race_maps_common_labels(category, labels):
    assert {label: parse_race(label) for label in labels} == dict.fromkeys(labels, category)


def test_parse_race_maps_each_category_to_itself():
    assert list(map(parse_race, RACES)) == RACES


def test_parse_sex_maps_common_labels():
    expected = {"woman": "Female", "M": "Male", "Genderqueer": "Non-binary", "1": None}
    assert {label: parse_sex(label) for label in expected} == expected


def test_parse_ethnicity_maps_common_labels():
    labels = ["Not Hispanic or Latino", "Non-Hispanic", "N", "Hispanic/Latino", "True", "2"]
    assert list(map(parse_ethnicity, labels)) == [f"Not {HISPANIC}"] * 3 + [HISPANIC] * 2 + [None]
