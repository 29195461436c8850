"""A design of factors and numbers whose cross-products come from cross-tabulations.

No indicator matrix is built. One factor is absorbed: its block of X'WX is diagonal, so it is
eliminated exactly, and the dense system holds only the other columns.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from evenhand.stats.arrays import FloatArray, IntArray, sum_by_key


class Factor(NamedTuple):
    """A code in [0, `level_count`) per row. The level `baseline` has a coefficient of 0."""

    codes: IntArray
    level_count: int
    baseline: int = 0


class CrossProducts(NamedTuple):
    """The blocks of a symmetric matrix over the absorbed levels and the dense columns."""

    level_totals: FloatArray  # The diagonal of levels by levels.
    level_sums: FloatArray  # Levels by columns.
    inner: FloatArray  # Columns by columns.


class FactorDesign:
    """The dense columns are every level of each of `factors`, then each of `numbers`, centered.

    `absorbed` takes the place of the intercept; use a factor with one level for a plain intercept.
    Any numbers will do, so membership probabilities can stand in for a factor of groups.
    """

    def __init__(
        self, absorbed: Factor, factors: Sequence[Factor], numbers: Sequence[FloatArray]
    ) -> None:
        self.absorbed = absorbed
        self.factors = factors
        self.row_count = len(absorbed.codes)
        self.numbers = np.empty((len(numbers), self.row_count))
        for centered, values in zip(self.numbers, numbers, strict=True):
            np.subtract(values, values.mean(), out=centered)
        edges = list(accumulate((factor.level_count for factor in factors), initial=0))
        self.factor_slices = [slice(*bounds) for bounds in pairwise(edges)]
        self.column_count = edges[-1] + len(numbers)
        self.number_slice = slice(edges[-1], self.column_count)

        # Rows that agree on every factor form a cell, and work on factors is done once per cell.
        all_factors = [absorbed, *factors]
        shape = [factor.level_count for factor in all_factors]
        self._cell_indices: IntArray | None = None
        cell_codes = [factor.codes for factor in all_factors]
        if math.prod(shape) <= self.row_count // 2:
            self._cell_indices = absorbed.codes.astype(np.intp)
            for factor in factors:
                self._cell_indices *= factor.level_count
                self._cell_indices += factor.codes
            cell_codes = list(np.unravel_index(np.arange(math.prod(shape)), shape))
        self._cell_levels, *self._cell_codes = cell_codes

    def _sum_by_cell(self, values: FloatArray) -> FloatArray:
        if self._cell_indices is None:
            return values
        return sum_by_key(self._cell_indices, values, len(self._cell_levels))

    def _expand_cells(self, values: FloatArray) -> FloatArray:
        return values if self._cell_indices is None else values.take(self._cell_indices)

    def compute_column_sums(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Compute X'`values`, for the absorbed levels and for the dense columns."""
        cell_sums = self._sum_by_cell(values)
        factor_sums = [
            sum_by_key(codes, cell_sums, factor.level_count)
            for codes, factor in zip(self._cell_codes, self.factors, strict=True)
        ]
        level_sums = sum_by_key(self._cell_levels, cell_sums, self.absorbed.level_count)
        return level_sums, np.concatenate([*factor_sums, self.numbers @ values])

    def compute_cross_products(self, weights: FloatArray) -> CrossProducts:
        """Compute X' diag(`weights`) X."""
        level_count = self.absorbed.level_count
        level_sums = np.empty((level_count, self.column_count))
        inner = np.zeros((self.column_count, self.column_count))
        cell_weights = self._sum_by_cell(weights)
        levels = Factor(self._cell_levels, level_count)
        blocks = [
            (Factor(codes, factor.level_count), block)
            for codes, factor, block in zip(
                self._cell_codes, self.factors, self.factor_slices, strict=True
            )
        ]
        for factor, block in blocks:
            level_sums[:, block] = cross_tabulate(levels, factor, cell_weights)
            inner[block, block] = np.diag(level_sums[:, block].sum(axis=0))
        for (first, first_block), (second, second_block) in combinations(blocks, 2):
            inner[first_block, second_block] = cross_tabulate(first, second, cell_weights)
        for index, values in enumerate(self.numbers):
            column = self.number_slice.start + index
            level_sums[:, column], inner[:, column] = self.compute_column_sums(weights * values)
        level_totals = sum_by_key(self._cell_levels, cell_weights, level_count)
        return CrossProducts(level_totals, level_sums, np.triu(inner) + np.triu(inner, 1).T)

    def predict_rows(self, level_effects: FloatArray, coefficients: FloatArray) -> FloatArray:
        """Compute the linear predictor of every row."""
        cell_effects = level_effects[self._cell_levels]
        for codes, block in zip(self._cell_codes, self.factor_slices, strict=True):
            cell_effects += coefficients[block][codes]
        predictions: FloatArray = coefficients[self.number_slice] @ self.numbers
        predictions += self._expand_cells(cell_effects)
        return predictions

    def compute_quadratic_forms(
        self, level_terms: FloatArray, level_means: FloatArray, matrix: FloatArray
    ) -> FloatArray:
        """Compute `level_terms` + (z - m)' `matrix` (z - m), for each row z with level mean m."""
        levels = self._cell_levels
        projected_means = level_means @ matrix
        columns = [
            block.start + codes
            for codes, block in zip(self._cell_codes, self.factor_slices, strict=True)
        ]
        cell_terms = (level_terms + (projected_means * level_means).sum(axis=1))[levels]
        for column in columns:
            cell_terms += matrix.diagonal()[column] - 2 * projected_means[levels, column]
        for first, second in combinations(columns, 2):
            cell_terms += 2 * matrix[first, second]
        forms = self._expand_cells(cell_terms)
        for index, values in enumerate(self.numbers):
            number_column = self.number_slice.start + index
            cell_slopes = -projected_means[:, number_column][levels]
            for column in columns:
                cell_slopes += matrix[number_column][column]
            slopes = matrix[number_column, self.number_slice] @ self.numbers
            slopes += self._expand_cells(2 * cell_slopes)
            slopes *= values
            forms += slopes
        return forms

    def compute_cluster_products(
        self, scores: FloatArray, clusters: IntArray, level_means: FloatArray
    ) -> FloatArray:
        """Sum s s' over `clusters`, where s sums `scores` times (z - m) over a cluster's rows."""
        cluster_count = int(clusters.max()) + 1

        def sum_by_level(factor: Factor) -> sparse.csr_array:
            shape = (cluster_count, factor.level_count)
            return sparse.csr_array((scores, (clusters, factor.codes)), shape=shape)

        number_sums = np.zeros((cluster_count, len(self.numbers)))
        for index, values in enumerate(self.numbers):
            number_sums[:, index] = sum_by_key(clusters, scores * values)
        level_sums = sum_by_level(self.absorbed)
        blocks = [*map(sum_by_level, self.factors), sparse.csr_array(number_sums)]
        column_sums = sparse.hstack(blocks, format="csr")
        mixed = (column_sums.T @ level_sums) @ level_means
        between = level_means.T @ ((level_sums.T @ level_sums) @ level_means)
        return np.asarray((column_sums.T @ column_sums).toarray() - mixed - mixed.T + between)


def cross_tabulate(rows: Factor, columns: Factor, weights: FloatArray | None = None) -> FloatArray:
    """Sum `weights`, or count the entries, for each pair of levels."""
    keys = rows.codes * columns.level_count + columns.codes
    sums = sum_by_key(keys, weights, rows.level_count * columns.level_count)
    return sums.reshape(rows.level_count, columns.level_count)
