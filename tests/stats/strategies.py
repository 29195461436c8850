"""Hypothesis strategies for the statistics' tests."""

from hypothesis import strategies as st

MAX_GROUP_SIZE = 3000


@st.composite
def draw_table(draw, min_cell=0):
    """Draw (k1, n1, k0, n0) with at least `min_cell` successes and failures in each group."""
    n1, n0 = (draw(st.integers(1 + 2 * min_cell, MAX_GROUP_SIZE)) for _ in range(2))
    k1, k0 = (draw(st.integers(min_cell, n - min_cell)) for n in (n1, n0))
    return k1, n1, k0, n0
