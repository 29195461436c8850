import numpy as np
import polars as pl
import pytest

from evenhand import InputError
from evenhand.mitigate import FairBoostClassifier, FairLogisticRegression, load, save
from tests.mitigate.datasets import MODEL_DIRECTORY


@pytest.fixture(scope="module", params=[FairBoostClassifier, FairLogisticRegression])
def estimator(request, sample):
    labels = np.where(sample.y, "cleared", "flagged")
    return sample._replace(y=labels).fit(request.param(adverse="flagged"))


def test_model_matches_estimator_on_any_source(estimator, sample, applicants_path, tmp_path):
    model = load(save(estimator, tmp_path / "model.json"))
    expected = -estimator.decision_function(sample.X)
    assert model.certificate == estimator.certificate_
    for data in (sample.X, pl.from_pandas(sample.X), applicants_path):
        assert (model.compute_margins(data) == expected).all()
    assert (model.predict(sample.X.to_numpy()) == estimator.predict(sample.X)).all()
    for index in range(0, 60, 7):  # In a file of one row, a blank leaves its column empty.
        sample.X[index : index + 1].to_csv(applicants_path, index=False)
        assert model.compute_margins(applicants_path) == expected[index]


def test_apply_ranks_reasons_by_contribution_toward_decision(estimator, sample, tmp_path):
    table = load(save(estimator, tmp_path / "model.json")).apply(sample.X, reasons=2).to_polars()
    contributions = estimator.contributions(sample.X)
    for row, is_favorable, *reasons in zip(
        contributions, table["favorable"], table["reason_1"], table["reason_2"], strict=True
    ):
        pushes = row if is_favorable else estimator.reason_offsets_ - row
        if not is_favorable:
            pushes[(row >= 0) & (pushes < pushes.max() / 2)] = 0
        expected = [
            sample.X.columns[index] if pushes[index] > 0 else None for index in np.argsort(-pushes)
        ]
        assert reasons == expected[:2]


def test_apply_imputes_median_if_training_had_no_missing_values(sample, tmp_path):
    X = sample.X.assign(savings=sample.X["savings"] + 50)
    model = load(save(sample._replace(X=X).fit(FairBoostClassifier()), tmp_path / "model.json"))
    missing, median, zero = (
        X[:50].assign(savings=value) for value in (np.nan, X["savings"].median(), 0)
    )
    assert (model.compute_margins(missing) == model.compute_margins(median)).all()
    assert (model.compute_margins(missing) != model.compute_margins(zero)).any()
    assert "'savings' counted as missing for 50 people." in model.apply(missing).record.notes


def test_apply_notes_unseen_categories_and_rejects_recoded_or_absent_column(sample):
    model = load(MODEL_DIRECTORY / "trees.json")
    X = sample.X.assign(trade=sample.X["trade"].replace("cook", "chef"))
    assert "training never saw 'chef'" in " ".join(model.apply(X).record.notes)
    with pytest.raises(InputError, match="'trade' has no value that the model knows"):
        model.apply(sample.X.assign(trade=3))
    with pytest.raises(InputError, match="skill"):
        model.apply(sample.X.drop(columns="skill"))


def test_apply_uses_read_settings(sample, tmp_path):
    model = load(MODEL_DIRECTORY / "trees.json")
    X = sample.X[:50].round(3)
    path = tmp_path / "applicants.csv"
    X.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16-be")
    margins = model.compute_margins(path, decimal=",", encoding="utf-16-be")
    assert (margins == model.compute_margins(X)).all()
    with pytest.raises(InputError) as raised:
        model.apply(path, decimal=";")
    assert raised.value.field == "decimal"
