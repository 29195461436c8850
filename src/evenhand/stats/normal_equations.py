"""The normal equations of a `FactorDesign`, solved with collinear columns dropped in order."""

import numpy as np

from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan
from evenhand.stats.factor_design import CrossProducts, FactorDesign

_MIN_PIVOT = 1e-10  # The share of a column's sum of squares that earlier columns must leave.
_BLOCK_SIZE = 64


class NormalEquations:
    """X'WX with the absorbed factor eliminated, and a generalized inverse of what remains."""

    def __init__(self, design: FactorDesign, weights: FloatArray) -> None:
        self.design = design
        products = design.compute_cross_products(weights)
        self.inverse_totals = np.nan_to_num(divide_or_nan(1, products.level_totals))
        self.level_means = products.level_sums * self.inverse_totals[:, None]
        self.column_squares = products.inner.diagonal()
        self._scales = np.sqrt(np.where(self.column_squares > 0, self.column_squares, 1))
        outer_scales = np.outer(self._scales, self._scales)
        self._scaled = (products.inner - products.level_sums.T @ self.level_means) / outer_scales
        candidate_mask = np.ones(design.column_count, dtype=bool)
        for factor, block in zip(design.factors, design.factor_slices, strict=True):
            candidate_mask[block.start + factor.baseline] = False
        self.kept_mask = _select_independent_columns(self._scaled, candidate_mask)
        kept = np.ix_(self.kept_mask, self.kept_mask)
        self.inverse = np.zeros_like(self._scaled)
        self.inverse[kept] = np.linalg.inv(self._scaled[kept]) / outer_scales[kept]
        self.rank = int(self.kept_mask.sum() + np.count_nonzero(products.level_totals))

    def solve_for(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the level effects and coefficients that solve X'WX b = X'`values`."""
        level_sums, column_sums = self.design.compute_column_sums(values)
        coefficients = self.inverse @ (column_sums - level_sums @ self.level_means)
        return level_sums * self.inverse_totals - self.level_means @ coefficients, coefficients

    def center_products(self, products: CrossProducts) -> FloatArray:
        """Convert `products`, under any weights, to those of columns centered within levels."""
        mixed = products.level_sums.T @ self.level_means
        between = (self.level_means.T * products.level_totals) @ self.level_means
        centered: FloatArray = products.inner - mixed - mixed.T + between
        return centered

    def get_estimable_mask(self, columns: slice) -> BoolArray:
        """Return for each pair of `columns` whether the data identifies their difference."""
        dropped_mask = ~self.kept_mask
        # A contrast is estimable if it is orthogonal to the null vector of each dropped column.
        null_vectors = (self.inverse[columns] * self._scales) @ self._scaled[:, dropped_mask]
        null_vectors -= np.diag(1 / self._scales)[columns][:, dropped_mask]
        tolerance = 1e-5 / self._scales[columns].min()
        return np.array(
            [np.abs(null_vectors - row).max(axis=1, initial=0) < tolerance for row in null_vectors]
        )


def _select_independent_columns(matrix: FloatArray, candidate_mask: BoolArray) -> BoolArray:
    """Run a blocked Cholesky factorization that skips each column with a negligible pivot."""
    kept_mask = candidate_mask.copy()
    lower = np.zeros_like(matrix)
    for start in range(0, len(matrix), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        panel = matrix[start:, block] - lower[start:, :start] @ lower[block, :start].T
        for offset, column in enumerate(range(start, start + panel.shape[1])):
            remainder = panel[offset:, offset] - (
                lower[column:, start:column] @ lower[column, start:column]
            )
            kept_mask[column] &= remainder[0] > _MIN_PIVOT
            if kept_mask[column]:
                lower[column:, column] = remainder / np.sqrt(remainder[0])
    return kept_mask
