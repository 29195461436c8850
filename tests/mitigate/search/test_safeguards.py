"""What a model validator would check in a search's recommendation."""

import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import BaggingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from evenhand.cli import main
from evenhand.config.features import SearchSettings
from evenhand.config.loading import build_settings
from evenhand.mitigate import search_alternatives
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.search.dataset import load_search_dataset
from evenhand.mitigate.search.descriptions import build_headline, build_summary
from evenhand.mitigate.search.flip_test import FlipTest
from evenhand.mitigate.search.gap_changes import list_gap_changes
from evenhand.mitigate.search.pipeline import split_dataset
from evenhand.mitigate.search.schema import JOINT_PROXY
from evenhand.mitigate.targets import CrossedGroups, TrainingTargets
from tests.mitigate.datasets import make_sample

SMALL = make_sample(1_200).to_frame()


def run_search(frame, **settings):
    return search_alternatives(frame, "race", target="repaid", favorable=1, **settings)


def get_text(result):
    return " ".join(str(result).split())


def make_proxy_frame(agreement, seed=0):
    """`club` says nothing about repayment beyond the group that it reveals."""
    frame = make_sample(4_000, seed).to_frame()
    is_flipped = np.random.default_rng(seed + 100).random(len(frame)) > agreement
    return frame.assign(club=np.where((frame["race"] == "B") ^ is_flipped, "north", "south"))


def compute_club_effect(model):
    X = make_sample(2_000, seed=9).X
    return (
        model.predict(X.assign(club="north")).mean() - model.predict(X.assign(club="south")).mean()
    )


def test_search_leaves_out_near_copy_of_attribute():
    result = run_search(make_proxy_frame(0.93)[:1_500], max_cost=0.1)
    assert result.record.left_out == {"club": "it nearly is 'race'"}
    assert "club" not in [feature.name for feature in result.model.features]


def test_search_rejects_candidates_that_decode_group_from_proxy(monkeypatch):
    frame = make_proxy_frame(0.78)
    result = run_search(frame, max_cost=0.1)
    assert abs(compute_club_effect(result.model)) < 0.08
    assert "club" in {trial.proxy for trial in result.record.candidates}
    assert "from 'south' to 'north'" in get_text(result)
    monkeypatch.setattr(FlipTest, "find_overused_proxy", lambda *_: None)
    assert compute_club_effect(run_search(frame, max_cost=0.1).model) > 0.15


def add_weak_proxies(frame, is_member):
    """Add 14 flags, each of which agrees with `is_member` in only 64% of rows."""
    is_flipped = np.random.default_rng(7).random((14, len(frame))) < 0.36
    return frame.assign(
        **{f"flag_{i}": np.where(is_member ^ row, "c", "d") for i, row in enumerate(is_flipped)}
    )


def test_search_rejects_candidates_that_decode_group_from_weak_proxies_together():
    frame = make_sample(8_000, seed=1).to_frame()
    result = run_search(add_weak_proxies(frame, (frame["race"] == "B").to_numpy()), max_cost=0.1)
    X = make_sample(3_000, seed=9).X
    rates = [result.model.predict(add_weak_proxies(X, each)).mean() for each in (False, True)]
    assert abs(rates[1] - rates[0]) < 0.08
    assert JOINT_PROXY in {trial.proxy for trial in result.record.candidates}


def test_search_flips_missing_values_of_monotone_feature():
    frame = make_sample(4_000).to_frame()
    missing_rates = np.where(frame["race"] == "B", 0.28, 0.04)
    frame["skill"] = frame["skill"].mask(np.random.default_rng(3).random(4_000) < missing_rates)
    record = run_search(frame, max_cost=0.1).record
    assert record.monotone["skill"] == 1
    assert ("skill", "to blank") in {(flip.feature, flip.change) for flip in record.flips}


def test_search_leaves_out_numeric_code_that_nearly_is_attribute():
    frame = make_sample(6_000).to_frame()
    rng = np.random.default_rng(3)
    frame["office"] = 2 * rng.integers(100, size=6_000) + (
        (frame["race"] == "B") ^ (rng.random(6_000) < 0.03)
    )
    settings = build_settings(
        SearchSettings, {"groups": "race", "target": "repaid", "favorable": 1}
    )
    dataset = load_search_dataset(frame, "repaid", settings, keep_column_order=False)
    assert dataset.excluded_features == {"office": "it nearly is 'race'"}


@pytest.mark.parametrize(
    ("shares", "expected_sizes"),
    [((0.6, 0.4), (100_000, 100_000, 300_000)), ((0.998, 0.002), (250_000, 125_000, 125_000))],
)
def test_split_dataset_bounds_sample_unless_a_group_is_small(shares, expected_sizes):
    sample = make_sample(500_000, shares=shares)
    groups = CrossedGroups([("A",), ("B",)], (sample.groups == "B").to_numpy().astype(int))
    dataset = SimpleNamespace(targets=TrainingTargets(sample.y == 1, groups), labels=(0, 1))
    bound = Bound.from_parameters("demographic_parity", None, None)
    task, test_indices = split_dataset(dataset, SearchSettings(), bound)
    parts = (task.train_indices, task.holdout_indices, test_indices)
    assert tuple(map(len, parts)) == pytest.approx(expected_sizes, abs=2)
    assert len(np.unique(np.concatenate(parts))) == 500_000


def test_search_does_not_recommend_model_that_loses_to_constant():
    frame = make_sample(3_000).to_frame()
    frame["repaid"] |= np.random.default_rng(1).random(len(frame)) < 0.8
    result = run_search(frame, selection_rate=0.6, max_cost=0.2)
    assert result.verdict == "none_found"
    assert {trial.rejection for trial in result.record.candidates[1:]} == {"constant"}
    assert "--metric auc" in get_text(result)
    assert "The baseline is less accurate than that too" in get_text(result)

    result = run_search(frame, selection_rate=0.6, max_cost=0.2, metric="auc")
    record = result.record
    refused = frame["repaid"][result.model.predict(frame) == 0]
    stated_ratio = re.search(r"a bad outcome loses over ([\d.]+) times", get_text(result))[1]
    assert float(stated_ratio) == pytest.approx(refused.sum() / (1 - refused).sum(), rel=0.3)
    assert record.is_baseline_replaced
    assert record.auc_cost.value == pytest.approx(record.baseline.auc - record.alternative.auc)
    assert 0 < record.baseline.bad_rate < 1 - record.constant_accuracy


def test_search_headline_names_group_that_gains_and_gap_that_widens():
    frame = make_sample(4_000).to_frame()
    # Skill replaces savings in a fairer model, and here it goes with sex.
    frame["sex"] = np.where(frame["skill"] - frame["savings"] > 0, "F", "M")
    result = run_search(frame, max_cost=0.1)
    assert "Selection rises most for race B. The gap widens" in get_text(result)
    assert re.search(r"The gap widens by (race and )?sex in", get_text(result))
    gap = next(gap for gap in result.record.gaps if gap.measure == "selection rate")
    assert gap.after == pytest.approx(np.ptp([swaps.rate_after for swaps in result.record.swaps]))


def test_search_banner_omits_insignificant_widening_and_tiny_groups():
    frame = make_sample(4_000).to_frame()
    frame.loc[:27, "race"] = "C"
    frame["religion"] = np.random.default_rng(0).choice(list("PQRSTU"), len(frame))
    record = run_search(frame, max_cost=0.1).record
    assert any(gap.is_widened for gap in record.gaps if gap.attribute == "religion")
    assert "religion" not in build_headline(record).text
    assert build_summary(record).endswith("1 group has under 30 test rows.")


def test_gap_change_standard_error_matches_simulation():
    rng = np.random.default_rng(0)
    changes = []
    for _ in range(300):
        codes = rng.integers(0, 2, 600)
        before, after, favorable = rng.normal(size=600) + rng.normal(size=(3, 600)) + codes > 0.5
        targets = TrainingTargets(favorable, CrossedGroups([("A",), ("B",)], codes))
        changes.append(list_gap_changes({"race": codes}, targets, before, after)[0])
    expected = np.std([gap.after - gap.before for gap in changes])
    assert np.mean([gap.standard_error for gap in changes]) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (KNeighborsClassifier(25), "takes no sample_weight"),
        (BaggingClassifier(DecisionTreeClassifier(max_depth=8), 2), "does not keep the direction"),
    ],
)
def test_search_skips_estimator_that_cannot_be_constrained(estimator, reason):
    frame = SMALL.assign(weight=np.arange(len(SMALL)) % 2 + 1)
    result = run_search(frame, estimator=estimator, weight="weight")
    assert reason in result.record.skipped["Your estimator, constrained"]
    assert reason in get_text(result)


def test_search_summary_names_disparity_that_the_bound_does_not_cover():
    result = run_search(make_sample(4_000).to_frame(), selection_rate=0.9, min_ratio=0.7)
    assert result.verdict == "not_needed"
    assert "adverse_ratio" in {each.measure for each in result.record.baseline.audit.findings}
    assert "its audit below still finds a disparity" in get_text(result)


def test_search_counts_people_and_not_rows():
    frame = SMALL.assign(customer_id=range(len(SMALL))).loc[np.repeat(SMALL.index, 4)]
    record = run_search(frame).record
    assert record.repeated_people.people == 1_200
    assert sum(rate.n for rate in record.baseline.certificate.rates) == pytest.approx(300)
    assert record.baseline.audit.repeated_people.people == 300


def test_mitigate_command_sets_and_prints_directions(tmp_path, capsys):
    SMALL.to_csv(path := tmp_path / "loans.csv", index=False)
    options = "--group race --target repaid --favorable 1 --monotone trade=decreasing"
    assert main(["mitigate", str(path), *options.split(), "--monotone", "skill=none"]) == 0
    output = capsys.readouterr().out
    assert "never lowers the score: 'savings'." in output
    assert "never raises the score: 'trade'." in output
    assert "No direction is enforced: 'skill'." in output


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"selection_rate": 0.7}, {"seed": 1, "max_cost": 0.2}])
def test_search_never_refuses_a_better_law_school_score(real_data, settings):
    frame = pl.read_csv(real_data / "law_school.csv")
    result = search_alternatives(
        frame, "race", target="passed", favorable=1, metric="auc", **settings
    )
    margins = result.model.compute_margins(frame)
    for name, step in {"lsat": 5, "gpa": 0.2, "first_year": 0.3}.items():
        better = frame.with_columns(pl.col(name) + step)
        assert (result.model.compute_margins(better) >= margins - 1e-12).all()
