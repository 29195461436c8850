import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from evenhand.stats.multiplicity import apply_holm


@given(st.lists(st.floats(0, 0.06), min_size=1, max_size=8))
def test_apply_holm_matches_statsmodels_with_equal_weights(p_values):
    p_values = np.array(p_values) + 1e-7  # Off the exact boundaries, where rounding decides.
    weights = np.full(len(p_values), 1 / len(p_values))
    expected = multipletests(p_values, 0.05, "holm")[0]
    assert apply_holm(p_values, weights, 0.05).tolist() == expected.tolist()
