import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from evenhand import InputError
from evenhand.cli import main
from evenhand.mitigate import (
    FairBoostClassifier,
    FairLogisticRegression,
    load,
    save,
    search_alternatives,
)
from evenhand.mitigate.reasons import ReasonFeature, build_reason_columns
from evenhand.mitigate.search.methods import CandidateTrainer
from tests.mitigate.datasets import MODEL_DIRECTORY, make_sample

APPLICANTS = pl.DataFrame(
    {
        "savings": [0.0, 0.0, 0.0],
        "skill": [-3.0, 3.0, None],
        "trade": ["cook", "nurse", "cook"],
        "owner": [False, True, False],
    }
)


@pytest.fixture(scope="module")
def model_path(sample, tmp_path_factory):
    estimator = sample.fit(FairBoostClassifier(min_ratio=0.3))
    return save(estimator, tmp_path_factory.mktemp("model") / "model.json")


def list_reasons(row):
    fields = ("_value", "_direction", "_text")
    return {
        row[f"reason_{rank}"]: tuple(row[f"reason_{rank}{field}"] for field in fields)
        for rank in range(1, 5)
        if f"reason_{rank}" in row
    }


def test_apply_yields_value_direction_and_text(model_path):
    denied, approved, _ = map(list_reasons, load(model_path).apply(APPLICANTS).table.to_dicts())
    assert denied["skill"] == ("-3", "low", "skill is low (-3)")
    assert denied["trade"] == ("cook", None, "trade is cook")
    assert approved["skill"] == ("3", "high", "skill is high (3)")


def test_apply_never_quotes_an_imputed_value(model_path, sample):
    table = load(model_path).apply(sample.X.assign(savings=np.nan)[:99]).table
    reasons = {list_reasons(row).get("savings") for row in table.to_dicts()}
    assert reasons - {None} == {(None, "missing", "savings is missing")}


def test_apply_uses_wording_for_unfavorable_decisions_only(model_path):
    wording = {"skill": "Score of {value} {0} $1", "trade": {"missing": "No trade"}, "zip": "Area"}
    result = load(model_path).apply(APPLICANTS, wording=wording)
    denied, approved, _ = map(list_reasons, result.table.to_dicts())
    assert denied["skill"][2] == "Score of -3 {0} $1"
    assert denied["trade"][2] == "trade is cook"
    assert approved["skill"][2] == "skill is high (3)"
    assert "Your wording has no text for 'savings', 'owner'." in result.notes
    assert "Your wording names 'zip', which the model does not use." in result.notes


def test_apply_yields_no_direction_for_model_without_medians():
    table = load(MODEL_DIRECTORY / "trees.json").apply(APPLICANTS).table
    assert list_reasons(table.row(0, named=True))["skill"] == ("-3", None, "skill is -3")


def test_predict_command_reads_wording(model_path, applicants_path, tmp_path, capsys):
    path = tmp_path / "wording.toml"
    path.write_text('skill.low = "Too little skill"')
    assert main(["predict", str(model_path), str(applicants_path), "--wording", str(path)]) == 0
    assert "Too little skill" in capsys.readouterr().out


@pytest.mark.parametrize("wording", [{"skill": 3}, {"skill": {"lo": "x"}}, "absent.toml", 7])
def test_apply_rejects_invalid_wording(model_path, wording):
    with pytest.raises(InputError, match="Cannot read wording"):
        load(model_path).apply(APPLICANTS, wording=wording)


@pytest.mark.parametrize("estimator_type", [FairBoostClassifier, FairLogisticRegression])
def test_apply_returns_a_reason_for_every_denial(estimator_type, tmp_path):
    sample = make_sample(3_000)
    estimator = sample.fit(estimator_type(min_ratio=0.2, selection_rate=0.1))
    table = load(save(estimator, tmp_path / "model.json")).apply(sample.X).table
    refused_mask = ~table["favorable"].to_numpy()
    # These people are above average in everything, and are still refused.
    assert (estimator.contributions(sample.X)[refused_mask] > 0).all(axis=1).sum() > 20
    refusals = table.filter(refused_mask)
    assert refusals["reason_1"].null_count() == 0
    assert "trade is low (2)" not in refusals["reason_1_text"]  # The highest value is 2.


def test_apply_returns_reasons_for_users_estimator(tmp_path, monkeypatch):
    def list_methods(trainer, _):
        return [("Your estimator, constrained", trainer._run_user_estimator)]

    monkeypatch.setattr(CandidateTrainer, "list_methods", list_methods)
    frame = make_sample(3_000).to_frame()
    result = search_alternatives(
        frame, "race", target="repaid", favorable=1, estimator=LogisticRegression(), max_cost=0.2
    )
    model = load(result.save_model(tmp_path / "model.json"))
    applicants = pl.DataFrame({"savings": [1.0, 0.0], "skill": [-3.0, 0.2], "trade": [2.0, 0.0]})
    table = model.apply(applicants).table
    assert table["reason_1_text"].to_list() == ["skill is low (-3)", "trade is low (0)"]
    assert table["reason_2"][0] is None


def test_reason_omits_spaces_around_category():
    feature = ReasonFeature("home", pl.Series([" rent "]), 0, None)
    columns = build_reason_columns([feature], np.array([[-1.0]]), None, np.array([False]), 1, {})
    assert columns["reason_1_text"].to_list() == ["home is rent"]
