import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evenhand import InputError
from evenhand.mitigate import relabel, resample, reweigh
from tests.mitigate.datasets import compute_rates, compute_ratio, make_sample

X, Y, GROUPS = make_sample(2_000, shares=[0.5, 0.3, 0.2], shift=2)


def test_reweigh_returns_expected_over_observed_counts():
    frame = pd.DataFrame({"y": Y, "group": GROUPS})
    group_sizes, label_sizes, cell_sizes = (
        frame.groupby(keys).transform("size") for keys in ("group", "y", ["group", "y"])
    )
    assert reweigh(Y, GROUPS) == pytest.approx(group_sizes * label_sizes / len(Y) / cell_sizes)


def test_reweigh_includes_sample_weights_and_crosses_attributes():
    sample_weight = 1 + X["trade"].to_numpy()
    sex = np.where(X["skill"] > 0.3, "F", "M")
    weights = reweigh(Y, {"race": GROUPS, "sex": sex}, sample_weight=sample_weight)
    cells = GROUPS + sex
    rates = compute_rates(weights * Y, cells) / compute_rates(weights, cells)
    assert rates.to_numpy() == pytest.approx(np.full(6, np.average(Y, weights=sample_weight)))


@pytest.mark.parametrize("method", ["over", "under"])
def test_resample_equalizes_rates_and_keeps_rows_aligned(method):
    result = resample(X.assign(row=range(len(Y))), Y, GROUPS, method=method)
    indices = result.X["row"].to_numpy()
    assert (result.y == Y[indices]).all()
    assert (result.sensitive_features == GROUPS[indices].to_numpy()).all()
    rates = compute_rates(result.y, result.sensitive_features)
    assert rates.to_numpy() == pytest.approx(Y.mean(), abs=0.003)
    copy_counts = np.bincount(indices, minlength=len(Y))
    assert copy_counts.min() == 1 if method == "over" else copy_counts.max() == 1
    for _, counts in pd.Series(copy_counts).groupby(GROUPS):  # One label per group is unchanged.
        assert any((counts[Y[counts.index] == label] == 1).all() for label in (0, 1))


@pytest.mark.parametrize("method", ["over", "under"])
def test_reweigh_and_resample_skip_single_label_and_unknown_groups(method):
    y = [1, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 0, 1, 0]
    groups = [*"AAAABBBBCCDD", None, None]
    expected_weights = [2 / 3] * 3 + [2, 2] + [2 / 3] * 3 + [1] * 6
    assert reweigh(y, groups).tolist() == pytest.approx(expected_weights)
    result = resample(pl.DataFrame({"row": range(14)}), y, groups, method=method)
    assert result.X["row"].to_list()[-6:] == list(range(8, 14))
    assert len(result.y) == (18 if method == "over" else 10)


@pytest.mark.parametrize("seed", range(60))
def test_relabel_flips_as_few_labels_as_brute_force(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(4, 13, 3)
    min_ratio = rng.choice([0.6, 0.8, 0.9])
    counts = rng.integers([1, 0, 0], sizes + np.array([0, 1, 1]))
    y = np.concatenate([np.arange(n) < k for k, n in zip(counts, sizes, strict=True)]).astype(int)
    groups = np.repeat(list("ABC"), sizes)
    solutions = np.array(list(itertools.product(*(range(1, n + 1) for n in sizes))))[:-1]
    rates = solutions / sizes
    feasible_mask = rates.min(axis=1) >= min_ratio * rates.max(axis=1) - 1e-9
    min_flip_count = np.abs(solutions[feasible_mask] - counts).sum(axis=1).min()
    new_y, changes = relabel(None, y, groups, min_ratio=min_ratio, scores=rng.random(len(y)))
    assert len(changes) == np.sum(new_y != y) == min_flip_count
    assert compute_ratio(new_y, groups) >= min_ratio - 1e-9


def test_relabel_flips_and_lists_borderline_rows():
    labels = np.where(Y, "repaid", "default")
    new_y, changes = relabel(X, labels, GROUPS, adverse="default")
    assert 0.8 <= compute_ratio(new_y == "repaid", GROUPS) < 0.81
    assert changes["row"].to_list() == np.flatnonzero(new_y != labels).tolist()
    assert changes["old"].to_list() == labels[changes["row"]].tolist()
    log_odds = (1.2 * X["savings"] + 1.5 * X["skill"] + 0.8 * X["trade"]).to_numpy()
    negative_mask = (GROUPS == "C") & (Y == 0)
    flipped_mask = negative_mask & (new_y == "repaid")
    unchanged_mask = negative_mask & ~flipped_mask
    assert np.quantile(log_odds[flipped_mask], 0.05) > np.quantile(log_odds[unchanged_mask], 0.9)


def test_relabel_with_ratio_one_sets_every_group_to_overall_rate():
    new_y = relabel(X, Y, GROUPS, min_ratio=1).y
    assert compute_rates(new_y, GROUPS).to_numpy() == pytest.approx(Y.mean(), abs=0.002)


def test_repairs_reject_invalid_arguments():
    with pytest.raises(InputError, match="'over' or 'under'; got 'smote'"):
        resample(X, Y, GROUPS, method="smote")
    with pytest.raises(InputError, match="same number of rows"):
        reweigh(Y[1:], GROUPS)
    with pytest.raises(InputError, match="one number for every row"):
        relabel(X, Y, GROUPS, scores=np.full(len(Y), np.nan))
