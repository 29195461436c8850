"""Rates of groups that are known only by probabilities, from a regression on the probabilities."""

from itertools import combinations_with_replacement
from typing import NamedTuple, override

import numpy as np
from msgspec.structs import replace

from evenhand.comparison.contrasts import PairCounts, PooledContrast
from evenhand.comparison.design_effect import compute_design_effects
from evenhand.comparison.group_index import GroupIndex, GroupRates
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.memberships import ESTIMATED_ATTRIBUTE
from evenhand.results.schema import Finding
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import compute_normal_p_value
from evenhand.stats.membership import (
    compute_pair_variances,
    compute_retained_shares,
    invert_gram_matrix,
)

MIN_COMPLETE_SHARE = 0.9
"""A pass needs this share of the people to have probabilities and a decision."""


class RateRegression(NamedTuple):
    """The regression of the decision on the probabilities, which weighting would attenuate."""

    expected_sizes: FloatArray
    weighted_rates: FloatArray
    rates: FloatArray
    covariance: FloatArray
    effective_sizes: FloatArray  # The number of people of known group that each rate is worth.
    retained_shares: FloatArray  # Of each pair's gap, once the strata are allowed for.


def build_estimated_index(labels: list[str], sizes: FloatArray) -> GroupIndex:
    """Index a cube with one cell per estimated group, so that the rule for known groups applies."""
    codes = np.arange(len(labels))
    cube = Cube(
        attributes=[Attribute(ESTIMATED_ATTRIBUTE, labels, codes)],
        person_counts=sizes,
        weights=sizes,
        favorable=np.zeros_like(codes),
        raw_indices=codes,
    )
    return GroupIndex(cube)


def build_cell_products(cube: Cube, group_count: int) -> FloatArray:
    """Return the summed products of probabilities, with the shape (groups, groups, cells)."""
    products = np.zeros((group_count, group_count, len(cube.person_counts)))
    for i, j in combinations_with_replacement(range(group_count), 2):
        products[i, j] = products[j, i] = cube.sums[f"probability{i}_{j}"]
    return products


def fit_rate_regression(
    cube: Cube, group_count: int, numerator_mask: BoolArray, denominator_mask: BoolArray
) -> RateRegression:
    """Fit each group's rate, with a fixed effect for each stratum. It is NaN if not identified."""
    products = build_cell_products(cube, group_count) * denominator_mask
    pooled_gram_matrix = products.sum(axis=2)
    # Each person's probabilities sum to 1, so a row of products sums to the probability itself.
    cell_sizes = products.sum(axis=1)
    sizes = cell_sizes.sum(axis=1)
    gram_matrix = pooled_gram_matrix
    favorable_counts = cell_sizes @ numerator_mask
    strata = cube.strata.codes if cube.strata else None
    if strata is not None and sizes.any():
        # Remove the part of each moment that lies between strata.
        stratum_sizes = np.array([sum_by_key(strata, row) for row in cell_sizes])
        stratum_shares = divide_or_nan(stratum_sizes, stratum_sizes.sum(axis=0))
        deviations = np.nan_to_num(stratum_shares - (sizes / sizes.sum())[:, None])
        stratum_counts = sum_by_key(strata, cell_sizes.sum(axis=0) * numerator_mask)
        gram_matrix = gram_matrix - deviations @ stratum_sizes.T
        favorable_counts = favorable_counts - deviations @ stratum_counts

    inverse = invert_gram_matrix(gram_matrix)
    inflation = divide_or_nan(
        compute_pair_variances(inverse),
        compute_pair_variances(invert_gram_matrix(pooled_gram_matrix)),
    )
    rates = np.clip(np.nan_to_num(inverse) @ favorable_counts, 0, 1)
    rates[np.isnan(np.diag(inverse))] = np.nan
    single_key = np.zeros((1, len(numerator_mask)), np.intp)
    included_mask = denominator_mask & (cube.sums["has_probabilities"] > 0)
    inverse *= compute_design_effects(cube, single_key, 1, numerator_mask, included_mask, strata)
    # Each person's rate lies between the groups', so the value nearest 0.5 bounds the variance.
    overall_rate = float(divide_or_nan(favorable_counts.sum(), sizes.sum()))
    min_rate = np.fmin.reduce(rates, initial=overall_rate)
    max_rate = np.fmax.reduce(rates, initial=overall_rate)
    bounding_rate = np.clip(0.5, min_rate, max_rate)
    return RateRegression(
        expected_sizes=sizes,
        weighted_rates=divide_or_nan(favorable_counts, sizes),
        rates=rates,
        covariance=inverse * bounding_rate * (1 - bounding_rate),
        effective_sizes=np.nan_to_num(divide_or_nan(1, np.diag(inverse))),
        retained_shares=compute_retained_shares(pooled_gram_matrix, inflation),
    )


def mark_as_estimated(finding: Finding) -> Finding:
    """Mark `finding` as one on estimated groups, whose counts are not of known people."""
    own, other = (side and replace(side, count=None) for side in (finding.own, finding.other))
    return replace(finding, estimated=True, own=own, other=other)


class RegressionContrast(PooledContrast):
    """Compares the rates of a `RateRegression`, by a normal test.

    With `is_conservative`, intervals gain nothing from the error that two estimates share.
    """

    def __init__(self, regression: RateRegression, *, is_conservative: bool = False) -> None:
        sizes = regression.expected_sizes
        rates = np.nan_to_num(regression.rates)
        n = regression.effective_sizes
        super().__init__(GroupRates(rates * sizes, sizes, rates * n, n), has_integer_counts=False)
        self.covariance = regression.covariance
        self.is_conservative = is_conservative

    @override
    def get_counts(self, group_index: IntArray, comparator_index: IntArray) -> PairCounts:
        # Negatively correlated estimates widen the interval of their ratio, and positively
        # correlated ones narrow it, by the least that holds for the gap and for both ratios.
        pairs = (group_index, comparator_index)
        scale = divide_or_nan(*self._get_variances(*pairs))
        max_scale = np.ones(len(group_index))
        if not self.is_conservative:
            rates = self.rates.rate[np.array(pairs[::-1])]
            ratio_scales = [
                divide_or_nan(*self._get_variances(*pairs, *factors))
                for factors in (rates, 1 - rates)
            ]
            max_scale = np.fmax(np.fmin(*ratio_scales), 1)
        k1, n1, k0, n0 = np.fmin(scale, max_scale) * super().get_counts(*pairs)
        return k1, n1, k0, n0

    @override
    def compute_z(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        _, variance = self._get_variances(group_index, comparator_index)
        return divide_or_nan(self.compute_gap(group_index, comparator_index), np.sqrt(variance))

    @override
    def compute_p_value(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        return compute_normal_p_value(self.compute_z(group_index, comparator_index))

    @override
    def compute_p_value_bounds(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        p_values = self.compute_p_value(group_index, comparator_index)
        return p_values, p_values.copy()

    def _get_variances(
        self,
        group_index: IntArray,
        comparator_index: IntArray,
        factor1: FloatArray | float = 1.0,
        factor0: FloatArray | float = 1.0,
    ) -> tuple[FloatArray, FloatArray]:
        """Return the variance of `factor1` p1 - `factor0` p0, if independent and as it is."""
        variances = np.diag(self.covariance)
        independent = factor1**2 * variances[group_index] + factor0**2 * variances[comparator_index]
        covariances = factor1 * factor0 * self.covariance[group_index, comparator_index]
        return independent, np.maximum(independent - 2 * covariances, 0)
