"""Two groups' rates side by side, pooled or within strata.

Each method takes two parallel arrays of indices into a `GroupIndex`, one entry per pair.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from evenhand.comparison.conversion import to_counts, to_optional_floats
from evenhand.comparison.group_index import GroupIndex, GroupRates, compute_effective_squares
from evenhand.preprocessing.attributes import Attribute
from evenhand.results.schema import FindingSide
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import compute_normal_p_value
from evenhand.stats.exact import (
    compute_fisher_p_value,
    compute_stratified_exact_p_value,
    compute_table_probability,
)
from evenhand.stats.intervals import compute_pooled_z
from evenhand.stats.stratified import compute_cmh_p_value, compute_excess_and_variance

ROUNDING_TOLERANCE = 1e-12
_MIN_ASYMPTOTIC_VARIANCE = 5  # Under it, the stratified test is exact.
_MAX_BATCH_ENTRY_COUNT = 200_000  # Bounds the memory that pairs times strata take.

type PairCounts = tuple[FloatArray, FloatArray, FloatArray, FloatArray]  # k1, n1, k0, n0.


class PooledContrast:
    """Compares the groups' overall rates, by Fisher's exact test."""

    def __init__(self, rates: GroupRates, *, has_integer_counts: bool) -> None:
        self.rates = rates
        self.has_integer_counts = has_integer_counts

    def get_counts(self, group_index: IntArray, comparator_index: IntArray) -> PairCounts:
        """Return the effective counts, from which every ratio, gap and interval follows."""
        k = self.rates.k
        n = self.rates.n
        return k[group_index], n[group_index], k[comparator_index], n[comparator_index]

    def get_compared_size(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        """Return how many of each group's people enter the comparison."""
        return self.rates.size[group_index]

    def compute_gap(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        k1, n1, k0, n0 = self.get_counts(group_index, comparator_index)
        return divide_or_nan(k1, n1) - divide_or_nan(k0, n0)

    def compute_z(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        return compute_pooled_z(*self.get_counts(group_index, comparator_index))

    def compute_p_value(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        return compute_fisher_p_value(*np.round(self.get_counts(group_index, comparator_index)))

    def compute_p_value_bounds(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Bound the p-value cheaply. It sums this table and others that are no more probable."""
        k1, n1, k0, n0 = np.round(self.get_counts(group_index, comparator_index))
        probability = compute_table_probability(k1, n1, k0, n0)
        return probability, probability * (np.minimum(n1, n0) + 2)

    def is_ratio_below(
        self, group_index: IntArray, comparator_index: IntArray, limit: float
    ) -> BoolArray:
        """Return whether the ratio is strictly under `limit`, exactly so for integer counts."""
        k1, n1, k0, n0 = self.get_counts(group_index, comparator_index)
        ratio = divide_or_nan(k1 * n0, k0 * n1)
        below_mask = ratio < limit - ROUNDING_TOLERANCE
        if self.has_integer_counts:
            for pair in np.flatnonzero(np.abs(ratio - limit) <= 2 * ROUNDING_TOLERANCE):
                exact_ratio = Fraction(int(k1[pair]) * int(n0[pair]), int(k0[pair]) * int(n1[pair]))
                below_mask[pair] = exact_ratio < Fraction(str(limit))
        return below_mask


class _MantelHaenszelSums(NamedTuple):
    """Sums over the strata that a group (1) shares with its comparator (0)."""

    weight: FloatArray
    weighted_rate1: FloatArray
    weighted_rate0: FloatArray
    variance_factor1: FloatArray  # The sum of weight squared over n1.
    variance_factor0: FloatArray
    rate_variance1: FloatArray  # The same sum, with each term times its binomial variance.
    rate_variance0: FloatArray
    size1: FloatArray
    excess: FloatArray
    variance: FloatArray
    scaled_variance: FloatArray  # With each stratum's sampling weight to the first power.
    informative_count: FloatArray


class StratifiedContrast(PooledContrast):
    """Compares Mantel-Haenszel averages of the strata's rates, with weights n1 n0 / (n1 + n0).

    With sampling weights, n1 and n0 are populations, and each stratum has its own effective size.
    `numerator_mask` is None if the values are not binary.

    The effective size of such an average lets the pooled intervals apply to it. The `entry_` arrays
    have one element per non-empty combination of group and stratum, sorted in that order.
    """

    def __init__(
        self,
        rates: GroupRates,
        groups: GroupIndex,
        strata: Attribute,
        weighted_values: FloatArray,
        denominator_mask: BoolArray,
        numerator_mask: BoolArray | None = None,
    ) -> None:
        super().__init__(rates, has_integer_counts=False)
        cube = groups.cube
        self.groups = groups
        self.stratum_labels = strata.labels
        self.stratum_count = len(strata.labels)
        self.is_weighted = not cube.has_exact_counts
        self.design_effect = np.broadcast_to(rates.design_effect, groups.group_count)

        tables, cells = np.nonzero((groups.membership < groups.group_count) & denominator_mask)
        cell_keys = groups.membership[tables, cells] * self.stratum_count + strata.codes[cells]
        self.entry_keys, cell_entries = np.unique(cell_keys, return_inverse=True)
        self.entry_groups, self.entry_strata = np.divmod(self.entry_keys, self.stratum_count)

        def sum_by_entry(values: FloatArray) -> FloatArray:
            return sum_by_key(cell_entries, values[cells])

        self.entry_n = sum_by_entry(cube.person_counts)
        self._entry_populations = sum_by_entry(cube.weights)
        self.entry_k = sum_by_entry(weighted_values)
        self._entry_rates = self.entry_k / self._entry_populations
        self.entry_effective_n = self.entry_n
        self._has_stratum_variances = False
        if cube.squared_weights is not None:
            squares = sum_by_entry(cube.squared_weights)
            if numerator_mask is not None:
                success_squares = sum_by_entry(cube.squared_weights * numerator_mask)
                failure_squares = sum_by_entry(cube.squared_weights * ~numerator_mask)
                squares = compute_effective_squares(
                    self._entry_rates, success_squares, failure_squares
                )
                self._has_stratum_variances = True
            self.entry_effective_n = self._entry_populations**2 / squares
            self.entry_k = self._entry_rates * self.entry_effective_n
        self._entry_counts = np.bincount(self.entry_groups, minlength=groups.group_count)
        self._entry_stops = np.cumsum(self._entry_counts)
        self._pair_keys = np.empty(0, dtype=np.intp)
        self._pair_sums = np.empty((len(_MantelHaenszelSums._fields), 0))

    def get_stratum_counts(self, group: int, comparator: int) -> tuple[IntArray, PairCounts]:
        """Return the strata that contain both groups, and the effective counts in each."""
        _, entries1, entries0 = self._match_entries(np.array([group]), np.array([comparator]))
        k = self.entry_k
        n = self.entry_effective_n
        return self.entry_strata[entries1], (k[entries1], n[entries1], k[entries0], n[entries0])

    def get_counts(self, group_index: IntArray, comparator_index: IntArray) -> PairCounts:
        sums = self._get_sums(group_index, comparator_index)
        rates = np.nan_to_num(
            divide_or_nan([sums.weighted_rate1, sums.weighted_rate0], sums.weight)
        )
        factors = np.array([sums.variance_factor1, sums.variance_factor0])
        if self._has_stratum_variances:
            # A thinly sampled stratum can vary more than the average rate implies.
            rate_variances = [sums.rate_variance1, sums.rate_variance0]
            factors = np.fmax(factors, divide_or_nan(rate_variances, rates * (1 - rates)))
        n = np.nan_to_num(divide_or_nan(sums.weight**2, factors))
        n /= self.design_effect[np.array([group_index, comparator_index])]
        return rates[0] * n[0], n[0], rates[1] * n[1], n[1]

    def get_compared_size(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        return self._get_sums(group_index, comparator_index).size1

    def count_informative_strata(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> FloatArray:
        """Count the strata that contain both groups and both decisions."""
        return self._get_sums(group_index, comparator_index).informative_count

    def compute_z(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        excess, variance = self._get_excess_and_variance(group_index, comparator_index)
        return divide_or_nan(excess, np.sqrt(variance))

    def compute_p_value(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        excess, variance = self._get_excess_and_variance(group_index, comparator_index)
        p_values = compute_cmh_p_value(excess, variance)
        sparse_mask = (variance > ROUNDING_TOLERANCE) & (variance < _MIN_ASYMPTOTIC_VARIANCE)
        for pair in np.flatnonzero(sparse_mask):
            counts = np.round(self.get_stratum_counts(group_index[pair], comparator_index[pair])[1])
            informative = counts[:, compute_excess_and_variance(*counts)[1] > 0]
            exact = compute_stratified_exact_p_value(*informative) if informative.size else 1.0
            # Weights make the counts approximate, so the more conservative test applies.
            p_values[pair] = max(exact, p_values[pair]) if self.is_weighted else exact
        return p_values

    def compute_p_value_bounds(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        excess, variance = self._get_excess_and_variance(group_index, comparator_index)
        max_z = divide_or_nan(np.abs(excess) + 0.5, np.sqrt(variance))
        lower_bound = np.nan_to_num(compute_normal_p_value(max_z), nan=1)
        return lower_bound, np.ones_like(lower_bound)

    def _get_excess_and_variance(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        sums = self._get_sums(group_index, comparator_index)
        inflation = np.maximum(
            self.design_effect[group_index], self.design_effect[comparator_index]
        )
        # Rescaling to effective people keeps the continuity correction at half a person.
        scale = np.nan_to_num(divide_or_nan(sums.scaled_variance, sums.variance))
        return sums.excess * scale, sums.scaled_variance * scale * inflation

    def _get_sums(self, group_index: IntArray, comparator_index: IntArray) -> _MantelHaenszelSums:
        keys = group_index * self.groups.group_count + comparator_index
        new_keys = np.setdiff1d(keys, self._pair_keys)
        if new_keys.size:
            pairs = np.divmod(new_keys, self.groups.group_count)
            batch_indices = np.cumsum(self._entry_counts[pairs[0]]) // _MAX_BATCH_ENTRY_COUNT
            batches = np.split(pairs, np.flatnonzero(np.diff(batch_indices)) + 1, axis=1)
            sums = np.hstack([self._pair_sums, *(self._compute_sums(*batch) for batch in batches)])
            pair_keys = np.concatenate([self._pair_keys, new_keys])
            order = np.argsort(pair_keys)
            self._pair_keys = pair_keys[order]
            self._pair_sums = sums[:, order]
        return _MantelHaenszelSums(*self._pair_sums[:, np.searchsorted(self._pair_keys, keys)])

    def _match_entries(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[IntArray, IntArray, IntArray]:
        """Return for each stratum that a pair shares: the pair, and the entry of each side."""
        counts = self._entry_counts[group_index]
        pairs = np.repeat(np.arange(len(counts)), counts)
        offsets = self._entry_stops[group_index] - np.cumsum(counts)
        entries1 = np.arange(len(pairs)) + offsets[pairs]
        keys = comparator_index[pairs] * self.stratum_count + self.entry_strata[entries1]
        entries0 = np.minimum(np.searchsorted(self.entry_keys, keys), len(self.entry_keys) - 1)
        shared_mask = self.entry_keys[entries0] == keys
        return pairs[shared_mask], entries1[shared_mask], entries0[shared_mask]

    def _compute_sums(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        """Compute each sum (rows) for each pair (columns)."""
        pairs, *entries = self._match_entries(group_index, comparator_index)
        rate1, rate0 = (self._entry_rates[side] for side in entries)
        n1, n0 = (self.entry_effective_n[side] for side in entries)
        population1, population0 = (self._entry_populations[side] for side in entries)
        k1, k0 = (self.entry_k[side] for side in entries)
        weight = population1 * population0 / (population1 + population0)
        sampling_weight = weight * (n1 + n0) / (n1 * n0)  # 1 without sampling weights.
        excess, variance = compute_excess_and_variance(k1, n1, k0, n0)
        informative_mask = variance > ROUNDING_TOLERANCE
        variance *= informative_mask
        factor1 = weight**2 / n1
        factor0 = weight**2 / n0
        terms = _MantelHaenszelSums(
            weight=weight,
            weighted_rate1=weight * rate1,
            weighted_rate0=weight * rate0,
            variance_factor1=factor1,
            variance_factor0=factor0,
            rate_variance1=factor1 * rate1 * (1 - rate1),
            rate_variance0=factor0 * rate0 * (1 - rate0),
            size1=self.entry_n[entries[0]],
            excess=sampling_weight * excess,
            variance=sampling_weight**2 * variance,
            scaled_variance=sampling_weight * variance,
            informative_count=informative_mask.astype(float),
        )
        return np.array([sum_by_key(pairs, term, len(group_index)) for term in terms])


def build_rate_contrast(
    groups: GroupIndex, numerator_mask: BoolArray, denominator_mask: BoolArray
) -> PooledContrast:
    """Build the contrast of the rate of `numerator_mask`: stratified, if the cube has strata."""
    cube = groups.cube
    rates = groups.compute_rates(numerator_mask, denominator_mask)
    if cube.strata is None:
        return PooledContrast(rates, has_integer_counts=cube.has_exact_counts)
    weighted_values = cube.weights * numerator_mask
    return StratifiedContrast(
        rates, groups, cube.strata, weighted_values, denominator_mask, numerator_mask
    )


def build_finding_sides(
    contrast: PooledContrast, group_index: IntArray, comparator_index: IntArray
) -> tuple[list[FindingSide], list[FindingSide], list[float | None]]:
    """Return each pair's group, its comparator, and the number of people that the gap affects."""

    def build_sides(indices: IntArray, rates: FloatArray) -> list[FindingSide]:
        counts = to_counts(contrast.rates.count[indices])
        sizes = to_counts(contrast.rates.size[indices])
        return list(map(FindingSide, counts, sizes, to_optional_floats(rates), strict=True))

    k1, n1, k0, n0 = contrast.get_counts(group_index, comparator_index)
    rate1 = divide_or_nan(k1, n1)
    rate0 = divide_or_nan(k0, n0)
    affected = np.abs(rate0 - rate1) * contrast.get_compared_size(group_index, comparator_index)
    return (
        build_sides(group_index, rate1),
        build_sides(comparator_index, rate0),
        to_optional_floats(affected),
    )
