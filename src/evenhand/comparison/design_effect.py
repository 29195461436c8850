"""The Rao-Scott design effect: how much a person's repeated rows inflate a variance.

It is the variance of a mean with people as the sampling units, over that with rows as the units.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy import sparse

from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.repeated_rows import RepeatedRows
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key

_MIN_SAMPLED_ROW_COUNT = 100
_RELATIVE_TOLERANCE = 1e-12


def compute_design_effects(
    cube: Cube,
    membership: IntArray,
    key_count: int,
    values: BoolArray | str,
    denominator_mask: BoolArray,
    strata: IntArray | None = None,
) -> FloatArray:
    """Compute the design effect, at least 1, of each key's rate or mean.

    Args:
        cube: The cells. Without `repeats`, every effect is 1.
        membership: The key of each table (rows) and cell (columns), or `key_count` for none.
        key_count: The number of keys, such as groups.
        values: The numerator mask of a rate, or the name in `cube.sums` of a mean.
        denominator_mask: The cells that the rate or mean covers.
        strata: A code per cell. The effect then covers a comparison within strata too.
    """
    if cube.repeats is None:
        return np.ones(key_count)
    included_mask = denominator_mask & (cube.weights > 0)
    tables, cells = np.nonzero((membership < key_count) & included_mask)
    entries = _Entries(cube, cube.repeats, membership[tables, cells], cells, key_count, values)
    effects = entries.compute_effects(np.zeros(len(cells)))
    if strata is None:
        return effects
    # Differences between strata would hide the correlation of a person who is in several.
    sums = cube.sums[values] if isinstance(values, str) else cube.weights * values
    stratum_sums = sum_by_key(strata, sums * included_mask)
    stratum_means = divide_or_nan(stratum_sums, sum_by_key(strata, cube.weights * included_mask))
    return np.maximum(effects, entries.compute_effects(stratum_means[strata[cells]]))


@dataclass(frozen=True)
class _Entries:
    """One entry for each cell of each key."""

    cube: Cube
    repeats: RepeatedRows
    keys: IntArray
    cells: IntArray
    key_count: int
    values: BoolArray | str

    def compute_effects(self, baselines: FloatArray) -> FloatArray:
        """Compute each key's effect on the mean of the residuals from each entry's baseline."""
        cube = self.cube
        weights = cube.weights[self.cells]
        squared_weights = weights
        if cube.squared_weights is not None:
            squared_weights = cube.squared_weights[self.cells]
        if isinstance(self.values, str):
            means = cube.sums[self.values][self.cells] / weights
            mean_squares = cube.sums[f"{self.values}_squared"][self.cells] / weights
        else:
            means = mean_squares = self.values[self.cells].astype(float)
        offsets = self._sum_by_key(weights * (means - baselines)) / self._sum_nonzero(weights)
        centers = baselines + offsets[self.keys]
        cell_variances = np.maximum(mean_squares - means**2, 0)
        squares = self._sum_by_key(squared_weights * (cell_variances + (means - centers) ** 2))
        rounding_error = _RELATIVE_TOLERANCE * self._sum_by_key(squared_weights * mean_squares)
        has_variance = squares > rounding_error

        if isinstance(self.values, str):
            products = self._sum_value_products(self.repeats.sums[self.values], centers)
        else:
            products = self._sum_weight_products(means - centers)
        pair_weights = self._sum_weight_products(np.ones(len(self.cells)))
        other_row_counts = self._count_other_rows(pair_weights, squared_weights)
        # A key with few people or a constant value cannot show its own correlation, so the
        # correlation over all keys is its floor. With no variance at all, rows are copies.
        max_products = (squares * pair_weights / self._sum_nonzero(squared_weights)) @ has_variance
        correlation = min(products @ has_variance / max_products, 1) if max_products > 0 else 1
        own_inflation = np.where(has_variance, divide_or_nan(products, squares), 0)
        effects: FloatArray = 1 + np.maximum(own_inflation, max(correlation, 0) * other_row_counts)
        return effects.round(10)  # The order of rows, which varies by run, changes the last bits.

    def _count_other_rows(self, pair_weights: FloatArray, squares: FloatArray) -> FloatArray:
        """Average over each key's rows the number of other rows that the same person has there."""
        counts = np.maximum(pair_weights, 0) / self._sum_nonzero(squares)
        interval = self.repeats.sampling_interval
        if interval == 1:
            return counts
        row_counts = self._sum_by_key(self.cube.person_counts[self.cells])
        unsampled_mask = row_counts < _MIN_SAMPLED_ROW_COUNT * interval
        overall_count = pair_weights.sum() / max(squares.sum(), 1e-300)
        return np.where(unsampled_mask, np.maximum(counts, overall_count), counts)

    def _sum_weight_products(self, factors: FloatArray) -> FloatArray:
        """Sum the product of weight times factor over the ordered pairs of one person's rows."""
        totals = self._build_matrix(factors) @ self.repeats.weight_matrix
        squares = factors**2 * self.repeats.squared_weights[self.cube.raw_indices[self.cells]]
        return self._sum_pair_products(totals, squares)

    def _sum_value_products(self, sums: FloatArray, centers: FloatArray) -> FloatArray:
        """Sum the product of weighted residuals over the ordered pairs of one person's rows."""
        repeats = self.repeats
        raw_cells = self.cube.raw_indices[self.cells]
        totals = self._build_matrix(np.ones(len(centers))) @ repeats.sum_by_cell_and_person(sums)
        totals -= self._build_matrix(centers) @ repeats.weight_matrix
        squares = (
            repeats.sum_by_cell(sums**2)[raw_cells]
            - 2 * centers * repeats.sum_by_cell(sums * repeats.weights)[raw_cells]
            + centers**2 * repeats.squared_weights[raw_cells]
        )
        return self._sum_pair_products(totals, squares)

    def _sum_pair_products(self, person_totals: Any, entry_squares: FloatArray) -> FloatArray:
        person_totals.data **= 2
        products: FloatArray = person_totals.sum(axis=1) - self._sum_by_key(entry_squares)
        return products * self.repeats.sampling_interval

    def _build_matrix(self, factors: FloatArray) -> Any:
        indices = (self.keys, self.cube.raw_indices[self.cells])
        return sparse.csr_array((factors, indices), (self.key_count, self.repeats.cell_count))

    def _sum_by_key(self, values: FloatArray) -> FloatArray:
        return sum_by_key(self.keys, values, self.key_count)

    def _sum_nonzero(self, values: FloatArray) -> FloatArray:
        """Sum positive `values` by key, with 1 for an empty key so that it can be a divisor."""
        sums = self._sum_by_key(values)
        return np.where(sums > 0, sums, 1)
