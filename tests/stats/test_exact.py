import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evenhand.stats.exact import (
    compute_fisher_p_value,
    compute_stratified_exact_p_value,
    compute_table_probability,
)
from tests.stats.strategies import draw_table


def compute_scipy_p_value(table):
    k1, n1, k0, n0 = table
    return stats.fisher_exact([[k1, n1 - k1], [k0, n0 - k0]]).pvalue


def test_fisher_p_value_matches_scipy_on_every_small_table():
    sizes = itertools.product((1, 2, 5, 8), repeat=2)
    tables = [(k1, n1, k0, n0) for n1, n0 in sizes for k1 in range(n1 + 1) for k0 in range(n0 + 1)]
    actual = compute_fisher_p_value(*np.array(tables, float).T)
    assert actual == pytest.approx(list(map(compute_scipy_p_value, tables)), rel=1e-9)


@given(st.lists(draw_table(), min_size=1, max_size=5))
def test_fisher_p_value_matches_scipy_and_is_at_least_the_table_probability(tables):
    columns = np.array(tables, float).T
    actual = compute_fisher_p_value(*columns)
    assert actual == pytest.approx(list(map(compute_scipy_p_value, tables)), rel=1e-7, abs=1e-290)
    assert (compute_table_probability(*columns) <= actual * (1 + 1e-9) + 1e-300).all()


@pytest.mark.parametrize(
    "table",
    [
        (1_500_000, 5_000_000, 1_503_000, 5_000_000),
        (899_000, 3_000_000, 12_000_000, 40_000_000),
        (3, 20, 9_000_000, 20_000_000),
    ],
)
def test_fisher_p_value_matches_scipy_with_millions(table):
    actual = compute_fisher_p_value(*np.array([table], float).T)[0]
    assert actual == pytest.approx(compute_scipy_p_value(table), rel=1e-5)


def test_stratified_exact_p_value_matches_enumeration():
    strata = np.array([(0, 3, 2, 4), (1, 2, 3, 3), (0, 4, 1, 2), (1, 5, 2, 2)], float)
    pmfs = [
        stats.hypergeom(int(n1 + n0), int(n1), int(k1 + k0)).pmf(np.arange(6))
        for k1, n1, k0, n0 in strata
    ]
    distribution = np.zeros(24)
    for counts in itertools.product(range(6), repeat=4):
        distribution[sum(counts)] += np.prod([pmf[k] for pmf, k in zip(pmfs, counts, strict=True)])
    expected = distribution[distribution <= distribution[2] * (1 + 1e-9)].sum()
    assert compute_stratified_exact_p_value(*strata.T) == pytest.approx(expected)
