"""The behaviour that every estimator shares."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand import InputError
from evenhand.mitigate import (
    AdversarialClassifier,
    FairBoostClassifier,
    FairClassifier,
    FairLogisticRegression,
    GroupThresholdClassifier,
    relabel,
    resample,
    reweigh,
)
from tests.mitigate.datasets import (
    Sample,
    compute_disparity,
    compute_ratio,
    make_mixed_sample,
    make_sample,
)


def make_fair_pipeline(**params):
    return FairClassifier(make_pipeline(StandardScaler(), LogisticRegression()), **params)


def make_group_thresholds(**params):
    return GroupThresholdClassifier(LogisticRegression(), **params)


BUILTIN_FACTORIES = [FairBoostClassifier, AdversarialClassifier, FairLogisticRegression]
GROUP_BLIND_FACTORIES = [*BUILTIN_FACTORIES, make_fair_pipeline]
ALL_FACTORIES = [*GROUP_BLIND_FACTORIES, make_group_thresholds]
SMALL = make_sample(1_500)
TRAIN = make_sample(8_000)
LARGE = make_sample(20_000)
TEST = make_sample(20_000, seed=1)


def predict_sample(model, sample, method="predict"):
    group_arguments = [sample.groups] if isinstance(model, GroupThresholdClassifier) else []
    return getattr(model, method)(sample.X, *group_arguments)


def test_sample_violates_every_bound_without_mitigation():
    decisions = LogisticRegression().fit(TRAIN.X, TRAIN.y).predict(TEST.X)
    assert compute_disparity("demographic_parity", decisions, TEST) < 0.6
    assert compute_disparity("equal_opportunity", decisions, TEST) > 0.12


@pytest.mark.parametrize("factory", ALL_FACTORIES)
@pytest.mark.parametrize(
    "constraint", ["demographic_parity", "equal_opportunity", "equalized_odds"]
)
def test_fit_meets_bound_on_new_rows_and_stays_accurate(factory, constraint):
    is_parity = constraint == "demographic_parity"
    model = LARGE.fit(factory(constraint=constraint, max_gap=None if is_parity else 0.1))
    decisions = predict_sample(model, TEST)
    disparity = compute_disparity(constraint, decisions, TEST)
    assert model.certificate_.met
    assert disparity >= 0.78 if is_parity else disparity <= 0.11  # TEST has sampling error too.
    assert np.mean(decisions == TEST.y) > 0.72


def add_sex_attribute(sample):
    sex = np.where(np.random.default_rng(5).random(len(sample.y)) < 0.5, "F", "M")
    X = sample.X.assign(savings=sample.X["savings"] - 0.5 * (sex == "F"))
    return Sample(X, sample.y, pd.DataFrame({"race": sample.groups, "sex": sex}))


@pytest.mark.parametrize("factory", ALL_FACTORIES)
def test_fit_constrains_intersections(factory):
    model = add_sex_attribute(TRAIN).fit(factory())
    test = add_sex_attribute(TEST)
    expected_groups = {(race, sex) for race in "AB" for sex in "FM"}
    assert {rate.group for rate in model.certificate_.rates} == expected_groups
    intersections = test.groups["race"] + test.groups["sex"]
    assert compute_ratio(predict_sample(model, test), intersections) >= 0.78


@pytest.mark.parametrize("factory", ALL_FACTORIES)
def test_predict_is_independent_of_batch_order_and_run(factory):
    model = SMALL.fit(factory())
    expected = predict_sample(model, SMALL, "decision_function")
    order = np.random.default_rng(0).permutation(len(expected))
    for indices in (order, order[:7], order[:1]):
        batch = Sample(SMALL.X.iloc[indices], SMALL.y[indices], SMALL.groups.iloc[indices])
        assert (predict_sample(model, batch) == (expected[indices] > 0)).all()
        if factory in BUILTIN_FACTORIES:
            assert (predict_sample(model, batch, "decision_function") == expected[indices]).all()
    assert (predict_sample(SMALL.fit(factory()), SMALL, "decision_function") == expected).all()
    assert ((predict_sample(model, SMALL, "predict_proba")[:, 1] > 0.5) == (expected > 0)).all()


def test_predict_encodes_category_independently_of_batch():
    X = SMALL.X.assign(trade=SMALL.X["trade"].map({0: "Y", 1: "Z", 2: "1"}))
    model = SMALL._replace(X=X).fit(FairLogisticRegression())
    mask = (X["trade"] != "Z").to_numpy()  # Without Z, an audit would merge Y and 1.
    assert (model.decision_function(X[mask]) == model.decision_function(X)[mask]).all()


@pytest.mark.parametrize("factory", [FairBoostClassifier, FairLogisticRegression])
def test_contributions_sum_to_score_in_any_batch(factory):
    sample = make_mixed_sample(1_500)
    model = sample.fit(factory())
    contributions = model.contributions(sample.X)
    assert np.ptp(model.decision_function(sample.X) - contributions.sum(axis=1)) < 1e-9
    assert (model.contributions(sample.X[5:6]) == contributions[5:6]).all()
    assert np.abs(contributions.mean(axis=0)).max() < 0.1


@pytest.mark.parametrize("factory", ALL_FACTORIES)
@pytest.mark.parametrize("selection_rate", [0.15, 0.7])
def test_fit_reaches_selection_rate(factory, selection_rate):
    decisions = predict_sample(TRAIN.fit(factory(selection_rate=selection_rate)), TEST)
    assert decisions.mean() == pytest.approx(selection_rate, abs=0.025)
    assert compute_ratio(decisions, TEST.groups) > 0.75


@pytest.mark.parametrize("factory", ALL_FACTORIES)
def test_fit_avoids_constant_classifier(factory):
    # The only feature nearly determines the group, so a constant is the easiest solution.
    X, y, groups = make_sample(3_000, shift=6)
    sample = Sample(X[["savings"]], y, groups)
    assert 0.1 < predict_sample(sample.fit(factory(min_ratio=0.95)), sample).mean() < 0.9


@pytest.mark.parametrize("factory", BUILTIN_FACTORIES)
def test_fit_does_not_certify_constant_features(factory):
    certificate = SMALL._replace(X=SMALL.X * 0).fit(factory()).certificate_
    assert not certificate.met
    assert "alike for everyone" in certificate.reason


@pytest.mark.parametrize("factory", ALL_FACTORIES)
def test_certificate_lists_lowered_groups(factory):
    certificate = TRAIN.fit(factory(selection_rate=0.5)).certificate_
    assert certificate.lowered == [("A",)]
    assert "went down for A" in str(certificate)


@pytest.mark.parametrize("factory", ALL_FACTORIES)
def test_fit_with_adverse_label_selects_same_rows(factory):
    expected = predict_sample(SMALL.fit(factory()), SMALL) == 1
    labels = np.where(SMALL.y, "cleared", "flagged")
    model = SMALL._replace(y=labels).fit(factory(adverse="flagged"))
    assert np.mean((predict_sample(model, SMALL) == "cleared") == expected) > 0.99
    assert model.classes_.tolist() == ["cleared", "flagged"]


def test_fair_classifier_preserves_class_order():
    def make_monotone(sign):
        return LGBMClassifier(
            n_estimators=20, monotone_constraints=[sign] * 3, verbose=-1, n_jobs=1
        )

    inverted = SMALL._replace(y=1 - SMALL.y).fit(FairClassifier(make_monotone(-1), adverse=1))
    original = SMALL.fit(FairClassifier(make_monotone(1)))
    assert np.mean(inverted.predict(TEST.X) == 1 - original.predict(TEST.X)) > 0.99


@pytest.mark.parametrize("factory", BUILTIN_FACTORIES)
def test_fit_accepts_text_and_missing_values_in_any_container(factory):
    X, y, groups = make_mixed_sample(2_000)
    model = Sample(X, y, groups).fit(factory())
    expected = model.decision_function(X)
    assert model.features_[2].categories
    assert model.score(X, y) > 0.7
    samples = [
        Sample(pl.from_pandas(X), pl.Series(y), pl.from_pandas(groups)),
        Sample(X.astype({"trade": "category"}), pd.Series(y), groups.astype("category")),
        Sample(X.convert_dtypes(), y.astype(bool), groups.to_frame()),
        Sample(X.convert_dtypes().astype(object), y, groups.to_numpy()),
        Sample(X.to_numpy().tolist(), y.tolist(), groups.tolist()),
    ]
    for sample in samples:
        assert (sample.fit(factory()).decision_function(sample.X) == expected).all()
    assert (model.decision_function(X[X.columns[::-1]].assign(extra=1)) == expected).all()
    unseen_scores = model.decision_function(X.assign(trade="pilot"))
    assert (unseen_scores == model.decision_function(X.assign(trade=None))).all()


@pytest.mark.parametrize("factory", [make_fair_pipeline, make_group_thresholds])
def test_meta_estimators_accept_polars(factory):
    sample = Sample(pl.from_pandas(SMALL.X), pl.Series(SMALL.y), pl.from_pandas(SMALL.groups))
    expected = predict_sample(SMALL.fit(factory()), SMALL)
    assert (predict_sample(sample.fit(factory()), sample) == expected).all()


@pytest.mark.parametrize("factory", ALL_FACTORIES)
def test_fit_ignores_rows_with_zero_weight(factory):
    weights = (np.arange(len(SMALL.y)) % 3 > 0).astype(float)
    corrupted = SMALL._replace(y=np.where(weights, SMALL.y, 1 - SMALL.y))
    expected = predict_sample(SMALL.fit(factory(), sample_weight=weights), TEST)
    assert (predict_sample(corrupted.fit(factory(), sample_weight=weights), TEST) == expected).all()


@pytest.mark.parametrize("factory", ALL_FACTORIES)
def test_fit_uses_weights_and_meets_bound_with_and_without_them(factory):
    model = TRAIN.fit(factory(), sample_weight=np.where(TRAIN.y, 3, 1))
    decisions = predict_sample(model, TEST)
    assert decisions.mean() > predict_sample(TRAIN.fit(factory()), TEST).mean() + 0.05
    measures = {rate.measure for rate in model.certificate_.rates}
    assert measures == {"selection rate", "weighted selection rate"}
    assert compute_ratio(decisions, TEST.groups) >= 0.78


def test_fit_trains_on_unknown_group_without_constraining_it():
    groups = TRAIN.groups.mask(np.arange(len(TRAIN.y)) % 10 == 0)
    groups[::13] = "Prefer not to say"
    certificate = TRAIN._replace(groups=groups).fit(FairLogisticRegression()).certificate_
    assert [rate.group for rate in certificate.rates] == [("A",), ("B",)]
    assert certificate.met
    assert certificate.rows == 2_000


def test_estimators_compose_with_repairs_and_thresholds():
    X, y, groups = TRAIN
    repairs = [
        (TRAIN, reweigh(y, groups)),
        (Sample(*resample(X, y, groups)), None),
        (Sample(X, relabel(X, y, groups).y, groups), None),
    ]
    for sample, weights in repairs:
        model = sample.fit(FairLogisticRegression(), sample_weight=weights)
        ratio = compute_ratio(model.predict(TEST.X), TEST.groups)
        assert ratio > (0.78 if model.certificate_.met else 0.7)
    model = SMALL.fit(GroupThresholdClassifier(FairLogisticRegression(min_ratio=0.7), cv=2))
    assert compute_ratio(predict_sample(model, TEST), TEST.groups) > 0.78


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"constraint": "equalised_odds"}, "Did you mean 'equalized_odds'"),
        ({"min_ratio": 80}, "min_ratio must be a number between 0 and 1"),
        ({"min_ratio": 0.8, "max_gap": 0.1}, "not both"),
        ({"selection_rate": 1}, "selection_rate must be"),
        ({"confidence": 95}, "confidence must be"),
        ({"favorable": "yes"}, "y has no value 'yes'"),
        ({"n_estimators": 0}, "n_estimators must be"),
        ({"lightgbm_params": {"num_leaves": -4}}, "lightgbm_params"),
    ],
)
def test_fit_rejects_invalid_parameters(params, message):
    with pytest.raises(InputError, match=message):
        SMALL.fit(FairBoostClassifier(**params))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": None}, "sensitive_features="),
        ({"groups": "race"}, "sensitive_features must have 1 or 2 dimensions"),
        ({"groups": SMALL.groups[:-1]}, "same number of rows"),
        ({"groups": SMALL.groups[::-1]}, "indexes .* differ"),
        ({"groups": ["A"] * 1_500}, "2 to 200 known groups"),
        ({"groups": SMALL.X["skill"].rename("age")}, "numbers, not groups"),
        ({"y": np.where(SMALL.y, "good", "bad")}, "Set favorable to the one that is good"),
        ({"y": np.where(SMALL.y, 1, np.nan)}, "one of two labels in every row"),
        ({"y": SMALL.X["trade"]}, "Only binary"),
        ({"X": SMALL.X.assign(day=pd.Timestamp("2026-01-01"))}, "'day' holds dates"),
    ],
)
def test_fit_rejects_invalid_data(change, message):
    with pytest.raises(InputError, match=message):
        SMALL._replace(**change).fit(FairBoostClassifier())


@pytest.mark.parametrize("factory", GROUP_BLIND_FACTORIES)
@pytest.mark.parametrize(
    "column", [{"race": SMALL.groups}, {"Race": 1.0}, {"flag": (SMALL.groups == "B") * 1.0}]
)
def test_fit_rejects_protected_attribute_under_any_name(factory, column):
    with pytest.raises(InputError, match="is the protected attribute 'race'"):
        SMALL._replace(X=SMALL.X.assign(**column)).fit(factory())


def test_predict_rejects_absent_and_retyped_columns():
    model = SMALL.fit(FairLogisticRegression())
    with pytest.raises(InputError, match="needs 'skill'"):
        model.predict(SMALL.X.drop(columns="skill"))
    with pytest.raises(InputError, match="'skill' held numbers in training"):
        model.predict(SMALL.X.assign(skill="high"))


def test_fair_classifier_rejects_unsupported_estimators():
    with pytest.raises(InputError, match="KNeighborsClassifier takes no sample_weight"):
        SMALL.fit(FairClassifier(KNeighborsClassifier()))
    with pytest.raises(InputError, match="Ridge is not a classifier"):
        SMALL.fit(FairClassifier(Ridge()))
