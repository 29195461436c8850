"""The recoding of the data's columns as the rule's attributes."""

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand import InputError
from tests.helpers import HIRED, get_groups_by_label
from tests.local_law_144.helpers import LARGE_GROUPS, MULTIRACIAL, run_ll144_on_counts


def test_ll144_rejects_unmapped_label_with_hints_that_each_resolve_it():
    rows = [*LARGE_GROUPS, ("F", "Other", 4, 9)]
    message = r"'Other' \(9\).*merge=.*unknown={'race': .'Other'.}.*known={'race': .'Other'.}"
    with pytest.raises(InputError, match=message) as raised:
        run_ll144_on_counts(*rows)
    assert raised.value.field == "merge"
    assert raised.value.column == "race"
    merged = run_ll144_on_counts(*rows, merge={"race": {"Other": "Two or More Races"}})
    assert get_groups_by_label(merged.tables[1:])[MULTIRACIAL].n == 9
    assert run_ll144_on_counts(*rows, unknown="Other").tables[1].unknown == 9
    assert run_ll144_on_counts(*rows, known="Other").tables[1].outside[0].group == ["Other"]


def test_ll144_prefers_hispanic_ethnicity_and_falls_back_to_race():
    rows = [("White", "Yes"), (None, "Y"), ("Latino", "No"), ("White", "No"), ("White", None)]
    rows += [("White", "Declined"), (None, "No"), (None, None)]
    frame = pl.DataFrame(rows, ["race", "hispanic"], orient="row")
    frame = frame.with_columns(sex=pl.lit("F"), status=np.array(["Hired", "Rejected"] * 4))
    result = evenhand.ll144(frame, "sex", "race", "hispanic", **HIRED)
    by_race = result.tables[1]
    assert [group.n for group in by_race.groups[:2]] == [3, 3]
    assert by_race.unknown == 2
    assert any(note.endswith("by race alone: 2.") for note in result.record.notes)
