import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from evenhand import InputError, datasets


def compute_min_ratio(frame, group, decision, favorable):
    rates = frame.group_by(group).agg(rate=(pl.col(decision) == favorable).mean())["rate"]
    return rates.min() / rates.max()


@pytest.mark.parametrize("make_dataset", [datasets.hiring, datasets.lending])
def test_dataset_is_determined_by_its_seed(make_dataset):
    assert make_dataset(300, seed=1).equals(make_dataset(300, seed=1))
    assert not make_dataset(300, seed=1).equals(make_dataset(300, seed=2))
    assert make_dataset(300)["applicant_id"].n_unique() == 300
    assert make_dataset(300).schema["date"] == pl.Date
    with pytest.raises(InputError, match="at least 50"):
        make_dataset(3)


@pytest.mark.parametrize(
    ("decision", "favorable"), [("past_decision", "Hired"), ("model_decision", "Advance")]
)
def test_hiring_is_biased_only_by_age_and_degree(decision, favorable):
    frame = datasets.hiring(100_000)
    assert compute_min_ratio(frame, pl.col("age") >= 40, decision, favorable) < 0.75
    assert compute_min_ratio(frame, "degree", decision, favorable) < 0.75
    assert compute_min_ratio(frame, "sex", decision, favorable) > 0.97
    assert compute_min_ratio(frame, "race", decision, favorable) > 0.95


def test_hiring_score_predicts_past_decisions():
    frame = datasets.hiring()
    assert roc_auc_score(frame["past_decision"] == "Hired", frame["model_score"]) > 0.75


def test_lending_is_calibrated_with_unequal_rates():
    group_a, group_b = (
        datasets.lending()
        .group_by("group")
        .agg(
            share=pl.len() / 10_000,
            repaid=pl.col("repaid").mean(),
            score=pl.col("score").mean(),
            approved=(pl.col("decision") == "Approved").mean(),
            tpr=(pl.col("decision") == "Approved").filter(pl.col("repaid") == 1).mean(),
        )
        .sort("group")
        .to_dicts()
    )
    assert group_a["share"] == pytest.approx(0.68, abs=0.02)
    assert [group_a["repaid"], group_b["repaid"]] == pytest.approx([0.58, 0.40], abs=0.02)
    assert [group_a["score"], group_b["score"]] == pytest.approx(
        [group_a["repaid"], group_b["repaid"]], abs=0.02
    )
    assert [group_a["approved"], group_b["approved"]] == pytest.approx([0.73, 0.27], abs=0.03)
    assert group_a["tpr"] - group_b["tpr"] == pytest.approx(0.40, abs=0.05)


def test_lending_score_matches_a_logistic_regression_without_the_group():
    frame = datasets.lending()
    features = frame.select(
        pl.col("income").log(), "debt_ratio", "credit_history_years", "prior_defaults"
    )
    oracle = LogisticRegression(alpha=0, solver="newton-cholesky").fit(features, frame["repaid"])
    np.testing.assert_allclose(frame["score"], oracle.predict_proba(features)[:, 1], atol=1e-3)


def test_lending_does_not_import_scikit_learn():
    code = "import sys, evenhand.datasets as d; d.lending(); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
