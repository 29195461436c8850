import numpy as np
import polars as pl
import pytest

from evenhand.preprocessing.encoding import (
    Encoding,
    decode_matrix,
    encode_columns,
    encode_features,
    fit_encodings,
)
from evenhand.preprocessing.features import Feature


def test_encode_features_orders_categories_by_frequency_and_fills_rare_nulls():
    encodings, matrix = encode_features(
        [
            Feature("trade", np.tile([0, 2, 2, np.nan], 10), ["baker", "mason", "smith"]),
            Feature("years", np.tile([1, 2, 9, np.nan], 10)),
        ]
    )
    assert encodings == [Encoding("trade", ["smith", "baker"]), Encoding("years", fill=2.0)]
    np.testing.assert_array_equal(matrix, [[1, 1], [0, 2], [0, 9], [np.nan, 2]] * 10)


def test_fit_encodings_keeps_only_categories_that_ten_people_share():
    column = pl.Series(["smith"] * 10 + ["baker"] * 9)
    assert fit_encodings({"trade": column}) == [Encoding("trade", ["smith"])]


@pytest.mark.parametrize("level_count", [5, 1_500])
def test_encode_features_matches_encoding_the_same_values_as_text(level_count):
    rng = np.random.default_rng(0)
    values = rng.integers(level_count, size=(24_000, 2)).astype(float)
    values[rng.random(values.shape) < 0.05] = np.nan
    levels = [f"level {index}" for index in range(level_count)]
    frame = decode_matrix([Encoding("code", levels), Encoding("number")], values)
    assert frame.schema == {"code": pl.String, "number": pl.Float64}
    expected_encodings = fit_encodings(frame.to_dict())

    features = [Feature("code", values[:, 0], levels), Feature("number", values[:, 1])]
    encodings, matrix = encode_features(features)
    assert encodings == expected_encodings
    np.testing.assert_array_equal(matrix, encode_columns(expected_encodings, frame.to_dict()))
