import json

import pytest
from polars.testing import assert_frame_equal

import evenhand
from evenhand import InputError
from evenhand.mitigate import PredictionResult, load
from tests.mitigate.datasets import MODEL_DIRECTORY


@pytest.fixture(scope="module")
def model():
    return load(MODEL_DIRECTORY / "trees.json")


def test_to_csv_escapes_formulas(model, sample):
    X = sample.X[:3].assign(id=["=1+1", "-5", "@x"], **{"+note": ["-2+3", "a", "b"]})
    text = model.apply(X, keep=["id", "+note"]).to_csv()
    rows = [line.split(",")[1:3] for line in text.splitlines()]
    assert rows == [["id", "'+note"], ["'=1+1", "'-2+3"], ["-5", "a"], ["'@x", "b"]]


@pytest.mark.parametrize("row_count", [1, 300])  # One row leaves a column of reasons empty.
def test_prediction_result_is_rebuilt_from_record(model, sample, row_count, tmp_path):
    X = sample.X[:row_count].assign(id=[f"{index:05}" for index in range(row_count)])
    result = model.apply(X)
    for rebuilt in (
        PredictionResult(result.record),
        evenhand.load(result.save(tmp_path / "decisions.json")),
    ):
        assert_frame_equal(rebuilt.to_polars(), result.to_polars(), check_exact=True)
        assert str(rebuilt) == str(result)
        assert rebuilt.to_csv() == result.to_csv()
        assert rebuilt.to_dict() == result.to_dict()


@pytest.mark.parametrize("decisions", [[{"row": 1}], [1], "text", None])
def test_prediction_result_rejects_malformed_decisions(model, sample, decisions, tmp_path):
    stored = model.apply(sample.X[:3]).to_dict() | {"decisions": decisions}
    (tmp_path / "decisions.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="damaged") as raised:
        evenhand.load(tmp_path / "decisions.json")
    assert raised.value.field == "record"
