"""Labels as people type them give the same result as clean ones."""

import unicodedata

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import evenhand
from tests.preprocessing.samples import (
    APPLICANTS,
    audit_labels,
    get_group_sizes,
    get_selection_counts,
)


@pytest.mark.parametrize(
    ("positive", "negative", "dtype", "favorable"),
    [
        (2, 1, "int64", 2),
        (1, -1, "Int8", 1),
        (True, False, "bool", 1),
        (True, False, "boolean", "yes"),
        (1.0, 0.0, "float32", True),
        (1.0, 0.0, "Float64", "1"),
        ("TRUE", "FALSE", "object", 1.0),
        ("Yes", "No", "category", np.int64(1)),
        ("1.0", "0.0", "string", "y"),
    ],
)
def test_build_labels_joins_spellings_of_a_decision(positive, negative, dtype, favorable):
    hired_mask = (APPLICANTS["status"] == "Hired").to_numpy()
    decisions = pd.Series(np.where(hired_mask, positive, negative)).astype(dtype)
    frame = pd.DataFrame({"race": APPLICANTS["race"].to_list(), "d": decisions})
    result = evenhand.audit(frame, "race", decision="d", favorable=favorable)
    assert get_selection_counts(result) == {"Black": (12, 40), "White": (48, 80)}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Male", "M", "male ", "F", "Female", "Male"], {"Male": 4, "Female": 2}),
        (["M", "S", "Single", "M"], {"M": 2, "S": 1, "Single": 1}),
        (
            ["Québec", unicodedata.normalize("NFD", "Québec"), "A\u00a0B", "a b"],
            {"Québec": 2, "A B": 2},
        ),
        (["01", "1", "1.0", "001"], {"01": 1, "1": 2, "001": 1}),
        (
            ["None", "BA", "Prefer not to say", "Decline to self-identify", None],
            {"None": 1, "BA": 1},
        ),
        (["White", "White", "White.", "Black", "n.a."], {"White": 3, "Black": 1}),
        (["M", "F", "NA", "M"], {"M": 2, "F": 1}),
        (["White", "Black", "White Total", "Grand Total"], {"White": 1, "Black": 1}),
    ],
)
def test_build_labels_joins_spellings_of_a_group(labels, expected):
    result = audit_labels(labels)
    assert get_group_sizes(result) == expected
    row_counts = result.record.rows
    ungrouped_count = result.tables[0].unknown + sum(row_counts.excluded.values())
    assert row_counts.read == len(labels) == sum(expected.values()) + ungrouped_count


@pytest.mark.parametrize("suffix", ["json", "ndjson", "parquet"])
def test_multi_select_race_may_be_stored_as_a_list(suffix, tmp_path):
    races = [["White"], ["Asian"], ["White", "Asian"], []] * 6
    path = tmp_path / f"a.{suffix}"
    getattr(pl.DataFrame({"race": races, "y": [0, 0, 1] * 8}), f"write_{suffix}")(path)
    table = evenhand.audit(path, "race", decision="y", favorable=1).tables[0]
    assert {group.group[0] for group in table.groups} == {"White", "Asian", "Two or More Races"}
    assert table.unknown == 6


@pytest.mark.parametrize("kind", ["polars", "categorical", "pandas", "duckdb", "json"])
def test_list_of_races_returns_the_same_groups_from_every_source(kind, tmp_path):
    races = [["White"], ["White", None], ["White", "Asian"], ["Asian", "White"], []]
    frame = pl.DataFrame({"race": races * 4, "y": [0, 1] * 10})
    frame.write_json(tmp_path / "a.json")
    data = {
        "polars": frame,
        "categorical": frame.cast({"race": pl.List(pl.Categorical)}),
        "pandas": frame.to_pandas(),
        "duckdb": duckdb.from_arrow(frame.to_arrow()),
        "json": tmp_path / "a.json",
    }[kind]
    groups = evenhand.audit(data, "race", decision="y", favorable=1).tables[0].groups
    assert {group.group[0]: group.n for group in groups} == {"White": 8, "Two or More Races": 8}
