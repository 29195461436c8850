import json

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import evenhand
from evenhand import GateError, InputError
from evenhand.mitigate import load, search_alternatives
from evenhand.mitigate.search import pipeline
from evenhand.mitigate.search.methods import CandidateTrainer
from evenhand.progress import listen_to_progress
from tests.helpers import get_simulation_tolerance
from tests.mitigate.datasets import compute_ratio, make_mixed_sample, make_sample

TARGET_SETTINGS = {"target": "repaid", "favorable": 1}
LARGE = make_mixed_sample(8_000).to_frame()
SMALL = make_sample(1_200).to_frame()
TEST = make_mixed_sample(20_000, seed=2)


def run_search(frame, **settings):
    return search_alternatives(frame, "race", **(TARGET_SETTINGS | settings))


def make_positional_pipeline():
    columns = make_column_transformer((OneHotEncoder(), [0]), (StandardScaler(), [1, 2]))
    return make_pipeline(columns, LogisticRegression())


@pytest.fixture(scope="module")
def certified_result():
    return run_search(LARGE, max_cost=0.1)


def test_search_model_keeps_bound_rate_and_accuracy_on_new_rows(certified_result):
    baseline = certified_result.record.baseline
    model = certified_result.model
    decisions = model.predict(TEST.X)
    assert certified_result.verdict == "certified"
    assert baseline.disparity < 0.6
    assert compute_ratio(decisions, TEST.groups) >= 0.8
    assert decisions.mean() == pytest.approx(baseline.certificate.selection_rate, abs=0.03)
    assert np.mean(decisions == TEST.y) == pytest.approx(model.certificate.accuracy, abs=0.025)
    certified_result.check("inconclusive")


def test_search_record_is_consistent(certified_result):
    record = certified_result.record
    assert record.split == {"training": 4_000, "validation": 2_000, "test": 2_000}
    accuracy_loss = record.baseline.certificate.accuracy - record.alternative.certificate.accuracy
    swap_count = sum(swaps.swapped_in + swaps.swapped_out for swaps in record.swaps)
    correct_swap_count = sum(
        swaps.favorable_in + swaps.swapped_out - swaps.favorable_out for swaps in record.swaps
    )
    expected_loss = (swap_count - 2 * correct_swap_count) / 2_000
    assert record.accuracy_cost.value == pytest.approx(accuracy_loss) == expected_loss
    groups_before = record.baseline.audit.tables[0].groups
    groups_after = record.alternative.audit.tables[0].groups
    for swaps, before, after in zip(record.swaps, groups_before, groups_after, strict=True):
        assert (swaps.rate_before, swaps.rate_after) == (before.rate, after.rate)
        assert swaps.swapped_in - swaps.swapped_out == after.favorable - before.favorable
    assert record.lowered == [("A",)]
    savings = next(each for each in record.importances if each.feature == "savings")
    assert savings.after < savings.before / 2


def test_search_tries_every_method_and_selects_one_candidate(certified_result):
    trials = certified_result.to_polars()
    assert {
        "Constrained boosting",
        "Adversarial boosting",
        "Fair logistic regression",
        "Reweighed",
        "Oversampled",
        "Relabelled",
        "Without 'savings'",
    } <= set(trials["method"])
    assert trials.filter("chosen")["method"].to_list() == [certified_result.model.method]
    assert (trials["selection_rate"] - certified_result.record.selection_rate).abs().max() < 0.05


def test_search_result_saves_every_section_and_format(certified_result, tmp_path):
    page = certified_result.save(tmp_path / "search.html").read_text()
    for text in ("frontier", "swapped in and out", "Feature importance", "Every candidate"):
        assert text in page
    assert "used in training" in page
    assert "goes down for race A" in str(certified_result)
    assert certified_result.save(tmp_path / "search.pdf").read_bytes().startswith(b"%PDF")
    assert certified_result.save(tmp_path / "search.xlsx").stat().st_size
    assert json.loads(certified_result.to_json())["kind"] == "mitigate"


def test_search_result_reopens_without_its_model(certified_result, tmp_path):
    reopened = evenhand.load(certified_result.save(tmp_path / "search.json"))
    assert reopened.record == certified_result.record
    assert reopened.to_bytes(".html") == certified_result.to_bytes(".html")
    with pytest.raises(InputError, match="record does not contain its model"):
        reopened.save_model(tmp_path / "model.json")


def test_search_is_independent_of_row_order_column_order_and_engine():
    steps = []
    with listen_to_progress(steps.append):
        expected = run_search(SMALL).record
    shuffled = SMALL.sample(frac=1, random_state=1)[SMALL.columns[::-1]]
    actual = run_search(pl.from_pandas(shuffled)).record
    assert actual.candidates == expected.candidates
    assert actual.swaps == expected.swaps
    assert "Trying 1 of 10: Constrained boosting" in steps


def test_search_does_not_select_on_test_rows(monkeypatch):
    expected = run_search(SMALL).record
    split_dataset = pipeline.split_dataset

    def split_and_corrupt(dataset, *arguments):
        task, test_indices = split_dataset(dataset, *arguments)
        dataset.matrix[test_indices] = dataset.matrix[test_indices[::-1]]
        return task, test_indices

    monkeypatch.setattr(pipeline, "split_dataset", split_and_corrupt)
    corrupted = run_search(SMALL).record
    assert corrupted.candidates == expected.candidates
    assert corrupted.baseline.certificate.accuracy < 0.6


def test_search_keeps_certified_baseline():
    result = run_search(make_sample(6_000, shift=0).to_frame())
    assert result.verdict == "not_needed"
    assert result.model is None
    result.check("inconclusive")


def test_search_reports_none_found(tmp_path):
    frame = make_sample(2_000, shift=3).to_frame()[["savings", "race", "repaid"]]
    result = run_search(frame, max_cost=0.001, features="savings")
    assert result.verdict == "none_found"
    assert "No less discriminatory model" in str(result)
    with pytest.raises(GateError, match=r"at least 0\.8, but on the test rows it is 0\.[0-3]"):
        result.check()
    with pytest.raises(InputError, match="no model to save, since no alternative"):
        result.save_model(tmp_path / "model.json")


def test_search_with_small_group_is_improved_but_not_certified():
    frame = make_sample(3_000).to_frame()
    frame.loc[frame["skill"].nsmallest(12).index, "race"] = "C"
    result = run_search(frame, max_cost=0.1)
    assert result.verdict == "improved"
    assert result.record.alternative.certificate.estimate == 0
    assert result.record.alternative.disparity > 0.75
    assert "too few people to judge C" in " ".join(str(result).split())
    result.check("disparity")
    with pytest.raises(GateError, match="Could not show"):
        result.check()


def test_search_supports_adverse_score_and_target():
    frame = make_sample(3_000).to_frame()
    frame["risk"] = np.rint(5 - frame["savings"] - frame["skill"])
    frame["fate"] = np.where(frame.pop("repaid"), "repaid", "default")
    settings = {"score": "risk", "higher_is": "adverse", "cutoff": 6, "max_cost": 0.1}
    result = search_alternatives(frame, "race", target="fate", adverse="default", **settings)
    assert result.record.selection_rate == pytest.approx(np.mean(frame["risk"] < 6), abs=0.025)
    assert result.record.features == ["savings", "skill", "trade"]
    assert np.mean(result.model.predict(frame) == frame["fate"]) > 0.68
    assert "fate = repaid" in str(result)
    assert "fate = yes" not in str(result)


def test_search_supports_bands_weights_and_gap_constraint():
    frame = make_sample(3_000).to_frame().assign(people=np.arange(3_000) % 3 + 1)
    frame["age"] = np.where(frame.pop("race") == "A", 25, 55) + np.arange(3_000) % 10
    settings = {"constraint": "equal_opportunity", "max_gap": 0.1, "selection_rate": 0.3}
    record = search_alternatives(
        frame, "age", bands={"age": [40]}, weight="people", **settings, **TARGET_SETTINGS
    ).record
    assert record.features == ["savings", "skill", "trade"]
    assert [swaps.group for swaps in record.swaps] == [("under 40",), ("40 and over",)]
    assert record.alternative.certificate.selection_rate == pytest.approx(0.3, abs=0.05)
    assert record.alternative.disparity < record.baseline.disparity


@pytest.mark.parametrize(
    "estimator", [make_positional_pipeline(), LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)]
)
def test_search_preserves_column_order_and_dtypes_for_estimator(estimator, monkeypatch, tmp_path):
    frame = LARGE.dropna()[["trade", "skill", "savings", "race", "repaid"]][:4_000]
    frame = frame.astype({"trade": "category"})
    list_methods = CandidateTrainer.list_methods

    def list_estimator_methods(*arguments):
        return [method for method in list_methods(*arguments) if method[0].startswith("Your")]

    monkeypatch.setattr(CandidateTrainer, "list_methods", list_estimator_methods)
    result = run_search(frame, estimator=estimator, max_cost=0.15)
    assert result.record.baseline.certificate.accuracy > 0.75
    assert result.model.method == "Your estimator, constrained"
    loaded = load(result.save_model(tmp_path / "model.json"))
    assert (loaded.compute_margins(frame) == result.model.compute_margins(frame)).all()
    assert compute_ratio(loaded.predict(frame), frame["race"]) > 0.75


def test_search_defaults_to_features_of_fitted_estimator():
    estimator = LogisticRegression().fit(SMALL[["skill", "savings"]], SMALL["repaid"])
    assert run_search(SMALL, estimator=estimator).record.features == ["skill", "savings"]


def test_search_excludes_leaking_columns_with_reasons():
    rng = np.random.default_rng(0)
    frame = SMALL.assign(
        customer_id=range(len(SMALL)),
        gender=rng.choice(["F", "M"], len(SMALL)),
        segment=SMALL["race"].map({"A": 7, "B": 9}),
        late_fees=np.where(SMALL["repaid"], 0, rng.random(len(SMALL))),
        decision=rng.choice(["yes", "no"], len(SMALL)),
    )
    record = run_search(frame).record
    assert record.features == ["savings", "skill", "trade"]
    phrases = ["an ID", "a decision", "a protected", "gives the target away", "follows from 'race'"]
    for phrase, reason in zip(phrases, record.left_out.values(), strict=True):
        assert phrase in reason
    with pytest.raises(InputError, match="'segment' cannot be a feature, as it follows"):
        run_search(frame, features=["skill", "segment"])


@pytest.mark.parametrize(
    ("settings", "field", "message"),
    [
        ({"target": None}, "target", "must name the column to predict"),
        ({"target": "repayed"}, "target", "Did you mean 'repaid'"),
        ({"target": "race"}, "target", "another role"),
        ({"favorable": None}, "favorable", "a guess could help the wrong group"),
        ({"features": ["skill", "race"]}, "features", "'race' is a protected attribute"),
        ({"constraint": "parity"}, "constraint", "constraint cannot be 'parity'"),
        ({"score": "skill"}, "higher_is", "higher_is='favorable'"),
        ({"score": "skill", "higher_is": "favorable", "cutoff": 99}, "cutoff", "Check cutoff"),
        ({"max_cost": 5}, "max_cost", "max_cost cannot be '5'"),
        ({"seed": -1}, "seed", "seed cannot be '-1'"),
        (
            {"estimator": make_positional_pipeline(), "features": ["skill"]},
            "estimator",
            "could not be fitted on 'skill'",
        ),
        ({"estimator": "forest"}, "estimator", "scikit-learn classifier"),
    ],
)
def test_search_rejects_invalid_settings(settings, field, message):
    with pytest.raises(InputError, match=message) as raised:
        run_search(SMALL, **settings)
    assert raised.value.field == field


def test_search_rejects_strata_as_keyword_or_in_policy(tmp_path):
    with pytest.raises(TypeError, match="strata"):
        run_search(SMALL, strata="trade")
    (tmp_path / "policy.toml").write_text('strata = "trade"')
    with pytest.raises(InputError, match="does not support") as raised:
        run_search(SMALL, policy=tmp_path / "policy.toml")
    assert raised.value.field == "strata"


def test_search_rejects_too_few_rows():
    with pytest.raises(InputError, match="at least 200 usable rows"):
        run_search(SMALL[:150])


@pytest.mark.slow
def test_search_certificate_holds_in_population():
    population = make_sample(60_000, 10_000)
    run_count = 60
    frames = (make_sample(4_000, seed).to_frame() for seed in range(run_count))
    results = [run_search(frame, max_cost=0.15) for frame in frames]
    models = [result.model for result in results if result.verdict == "certified"]
    ratios = [compute_ratio(model.predict(population.X), population.groups) for model in models]
    violation_count = sum(ratio < 0.8 for ratio in ratios)
    assert len(models) >= run_count / 2
    assert violation_count / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)
