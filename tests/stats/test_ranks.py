import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.stats import ranks


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.integers(0, 9))
def test_sort_with_indices_orders_adjacent_floats(values, seed):
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation([*values, *np.nextafter(values, 0), -0.0, 0.0])
    order, sorted_values = ranks.sort_with_indices(shuffled)
    assert sorted(order) == list(range(len(shuffled)))
    assert sorted_values.tolist() == shuffled[order].tolist() == sorted(shuffled)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("level_count", [1, 7, 300, 10**9])
def test_count_concordant_pairs_matches_brute_force_across_blocks(
    level_count, is_weighted, monkeypatch
):
    monkeypatch.setattr(ranks, "_BLOCK_ROW_COUNT", 37)
    rng = np.random.default_rng(level_count)
    scores = np.sort(rng.integers(0, level_count, 600))
    cell_indices = rng.integers(0, 12, 600)
    weights = rng.lognormal(size=600) if is_weighted else np.ones(600)
    outcomes = np.arange(12) % 3 - 1
    groupings = [np.arange(12) // 3, np.arange(12) % 5]
    is_new_score = np.diff(scores, prepend=-1) > 0

    actual = ranks.count_concordant_pairs(
        is_new_score, cell_indices, weights if is_weighted else None, outcomes, groupings
    )

    concordance = (np.sign(scores[:, None] - scores) + 1) / 2
    for groups, pair_weights in zip(groupings, actual, strict=True):
        for group, pair_weight in enumerate(pair_weights):
            group_weights = weights * (groups[cell_indices] == group)
            events = group_weights * (outcomes[cell_indices] == 1)
            non_events = group_weights * (outcomes[cell_indices] == 0)
            assert pair_weight == pytest.approx(events @ concordance @ non_events)
