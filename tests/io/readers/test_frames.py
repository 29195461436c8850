from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from evenhand.exceptions import InputError
from evenhand.io.opening import open_source
from tests.io.helpers import read_rows

LABELS = ["b", None, "a"]
COLUMNS = {
    "objects": (pd.Series(["b", np.nan, "a"], dtype=object), LABELS),
    "objects with NA first": (pd.Series([pd.NA, "b", pd.NaT], dtype=object), [None, "b", None]),
    "mixed": (pd.Series(["b", 1, 2.5], dtype=object), ["b", "1", "2.5"]),
    "booleans with a gap": (pd.Series([True, None, False]), [True, None, False]),
    "decimals": (pd.Series([Decimal("0.70"), None]), ["0.70", None]),
    "arrow strings": (pd.Series(LABELS, dtype="string[pyarrow]"), LABELS),
    "python strings": (pd.Series(LABELS, dtype="string[python]"), LABELS),
    "categories": (pd.Series(pd.Categorical(LABELS, ["unused", "a", "b"])), LABELS),
    "no categories": (pd.Series(pd.Categorical([None, None])), [None, None]),
    "coded numbers": (pd.Series(pd.Categorical([2, None, 1])), [2, None, 1]),
    "intervals": (pd.cut(pd.Series([30, 50]), [0, 40, 99]), ["(0, 40]", "(40, 99]"]),
    "nullable": (pd.Series([2**60 + 1, None], dtype="Int64"), [2**60 + 1, None]),
    "nullable booleans": (pd.Series([True, None], dtype="boolean"), [True, None]),
    "arrow numbers": (pd.Series([1, None], dtype="int8[pyarrow]"), [1, None]),
    "floats": (pd.Series([0.5, np.nan]), [0.5, None]),
    "sparse": (pd.Series([0, 1], dtype="Sparse[int]"), [0, 1]),
    "periods": (pd.Series(pd.period_range("2026-01", periods=1, freq="M")), ["2026-01"]),
}


@pytest.mark.parametrize("repeat_count", [1, 3_000])
@pytest.mark.parametrize("case", COLUMNS)
def test_convert_pandas_series_keeps_values(case, repeat_count):
    series, expected = COLUMNS[case]
    frame = series.to_frame("x").iloc[list(range(len(series))) * repeat_count]
    assert [value for (value,) in read_rows(frame, {"x": "groups"})] == expected * repeat_count


def test_convert_pandas_series_merges_equal_strings_at_different_addresses():
    copies = np.array(["White", "Black"] * 50).astype(object)
    for values in (np.tile(copies, 50), np.array(["White", "Black"] * 2_500).astype(object)):
        frame = pd.DataFrame({"x": pd.Series(values, dtype=object)})
        assert read_rows(frame, {"x": "groups"}) == [("White",), ("Black",)] * 2_500


def test_open_frame_selects_a_pandas_index_and_integer_column_names():
    frame = pd.DataFrame({"race": ["a"], 0: [1]}).set_index("race")
    assert read_rows(frame, {"race": "groups", "0": "decision"}) == [("a", 1)]


def test_convert_arrays_accepts_a_mix_of_libraries():
    arrays = {
        "list": ["a", float("nan")],
        "numpy": np.array(["a", "b"]),
        "column": np.array([[1], [0]]),
        "polars": pl.Series([1, 2]),
        "arrow": pa.array([True, None]),
        "categorical": pd.Categorical(["x", None]),
    }
    rows = read_rows(arrays, dict.fromkeys(arrays, "groups"))
    assert rows == [("a", "a", 1, 1, True, "x"), (None, "b", 0, 2, None, None)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"race": [1, 2], "status": [1]}, "'race' has 2, 'status' has 1"),
        ({"race": pd.Series([1, 2]), "status": pd.Series([1, 2], [1, 0])}, "indexes"),
        ({"race": "White", "status": [1]}, "one value per person"),
        ({"race": [], "status": []}, "no rows"),
        (pd.DataFrame([[1, 2, 3]], columns=["race", "race", "status"]), "repeated"),
        (np.zeros((2, 2)), "cannot read a ndarray"),
        (None, "cannot read"),
        ([], "No files"),
    ],
)
def test_open_frame_rejects_invalid_data(data, message):
    with pytest.raises(InputError, match=message):
        read_rows(data)


@pytest.mark.parametrize("label_count", [2, 30, 6_000])
def test_enum_encoder_keeps_labels_absent_from_its_sample(label_count):
    values = [f"label {n % label_count}" for n in range(100_000)]
    values[1] = "rare"
    values[2] = None
    values[-1] = "late"
    with open_source(pl.DataFrame({"x": values}), {"x": "groups"}) as source:
        assert source.collect(source.frame)["x"].to_list() == values
