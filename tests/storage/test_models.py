"""Every kind of model that 0.1.0 saved loads and makes the same decisions."""

import json

import msgspec
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evenhand import mitigate
from tests.storage.cases import FORMAT_1_DIRECTORY
from tests.storage.json_comparison import find_differences

MODEL_DIRECTORY = FORMAT_1_DIRECTORY / "models"

# The first three were saved from fitted estimators and the others from searches. `estimator`
# holds a user's LogisticRegression, stored through skops.
for_each_model = pytest.mark.parametrize(
    "name", ["trees", "linear", "adversarial", "search", "estimator"]
)


@for_each_model
def test_model_reproduces_decisions_scores_and_reasons(name):
    model = mitigate.load(MODEL_DIRECTORY / f"{name}.json")
    actual = model.apply(MODEL_DIRECTORY / "applicants.csv").to_polars()
    expected = pl.read_csv(MODEL_DIRECTORY / f"{name}.csv")
    assert_frame_equal(
        actual.select(expected.columns), expected, check_dtypes=False, rel_tol=0, abs_tol=1e-12
    )


@for_each_model
def test_model_preserves_certificate_and_attributes(name):
    path = MODEL_DIRECTORY / f"{name}.json"
    stored = json.loads(path.read_bytes())["model"]
    model = mitigate.load(path)
    certificate = json.loads(msgspec.json.encode(model.certificate))
    assert list(find_differences(stored["certificate"], certificate)) == []
    assert model.attributes == stored["attributes"]
