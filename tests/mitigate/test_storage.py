from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from evenhand import InputError
from evenhand.mitigate import FairClassifier, load, save
from evenhand.mitigate.blend import Blend, FrameFormat
from evenhand.mitigate.scorers import Linear, Term
from tests.mitigate.datasets import MODEL_DIRECTORY


@pytest.mark.parametrize("name", ["trees", "linear"])
def test_load_reproduces_format_1_decisions(name):
    model = load(MODEL_DIRECTORY / f"{name}.json")
    expected = pl.read_csv(MODEL_DIRECTORY / f"{name}.csv")
    actual = model.apply(MODEL_DIRECTORY / "applicants.csv").to_polars()
    assert actual.columns[: expected.width] == expected.columns
    assert actual[expected.columns].drop("row", "score").equals(expected.drop("row", "score"))
    np.testing.assert_allclose(actual["score"], expected["score"], atol=1e-12)
    assert model.certificate.met
    assert model.attributes == ["race"]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[:-200], "not a complete Evenhand model"),
        (lambda text: text.replace("leaf_value=", "leaf_value=1", 1), "has changed since"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "newer Evenhand"),
        (lambda text: "[1]", "not a complete Evenhand model"),
    ],
)
def test_load_rejects_corrupt_model(corrupt, message, tmp_path):
    (tmp_path / "model.json").write_text(corrupt((MODEL_DIRECTORY / "trees.json").read_text()))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.json")


def test_load_ignores_whitespace_and_byte_order_mark(tmp_path):
    text = (MODEL_DIRECTORY / "linear.json").read_text().replace(',"cutoff"', ',\r\n  "cutoff"')
    (tmp_path / "model.json").write_text(text, encoding="utf-8-sig")
    assert load(tmp_path / "model.json").cutoff == load(MODEL_DIRECTORY / "linear.json").cutoff


class CustomClassifier(LogisticRegression): ...


def test_load_instantiates_custom_type_only_if_trusted(tmp_path):
    model = load(MODEL_DIRECTORY / "linear.json")
    weights = Linear([Term(0, slope=1)], 0)
    scorer = Blend([CustomClassifier()], model.features, weights, FrameFormat())
    path = save(replace(model, scorer=scorer), tmp_path / "model.json")
    with pytest.raises(InputError, match=r"could run code: .*CustomClassifier"):
        load(path)
    loaded = load(path, trusted=[f"{__name__}.CustomClassifier"])
    assert isinstance(loaded.scorer.estimators[0], CustomClassifier)


def test_save_rejects_meta_estimator(tmp_path):
    with pytest.raises(InputError, match="cannot be saved in this format"):
        save(FairClassifier(LogisticRegression()), tmp_path / "model.json")
