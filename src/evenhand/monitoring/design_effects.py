"""How much repeated people inflate the variance of a sum over any window of periods.

A person who is rescored correlates periods, so the effect grows with the window, until it spans
their stay. One effect per group would understate it for long windows, or hide short changes.
"""

import numpy as np
lazy from scipy import sparse

from evenhand.exceptions import InputError, Parameter
from evenhand.preprocessing.cube import Cube
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan, sum_by_key

MAX_COVARIANCE_COUNT = 50_000_000


class WindowDesignEffects:
    """The Rao-Scott effect of each key, from the covariance between periods of people's residuals.

    `membership` holds the key of each crossing (rows) and cell (columns), or `key_count` for none.
    `residuals` and `period_indices` have an entry per cell of `cube`, which must have `repeats`.
    """

    def __init__(
        self,
        cube: Cube,
        membership: IntArray,
        key_count: int,
        period_indices: IntArray,
        period_count: int,
        residuals: FloatArray,
    ) -> None:
        repeats = cube.repeats
        assert repeats is not None
        _validate_size(key_count, period_count)
        crossings, cells = np.nonzero((membership < key_count) & (residuals != 0))
        rows = membership[crossings, cells] * period_count + period_indices[cells]
        raw_cells = cube.raw_indices[cells]
        row_count = key_count * period_count

        def sum_squares(squared_weights: FloatArray) -> FloatArray:
            sums = sum_by_key(rows, residuals[cells] ** 2 * squared_weights, row_count)
            return sums.reshape(key_count, period_count)

        shape = (row_count, repeats.cell_count)
        totals = sparse.csr_array((residuals[cells], (rows, raw_cells)), shape)
        totals = totals @ repeats.weight_matrix
        own_squares = sum_squares(repeats.squared_weights[raw_cells])
        # The last key is the sum of all the others.
        products = np.zeros((key_count + 1, period_count + 1, period_count + 1))
        for key in np.flatnonzero(own_squares.any(axis=1)).tolist():
            block = totals[key * period_count : (key + 1) * period_count]
            products[key, 1:, 1:] = (block @ block.T).toarray() - np.diag(own_squares[key])
        products[-1] = products.sum(axis=0)
        self._product_sums = products.cumsum(axis=1).cumsum(axis=2) * repeats.sampling_interval

        squared_weights = cube.weights if cube.squared_weights is None else cube.squared_weights
        squares = sum_squares(squared_weights[cells])
        squares = np.vstack([squares, squares.sum(axis=0)])
        self._square_sums = np.pad(squares.cumsum(axis=1), ((0, 0), (1, 0)))

    def compute_effects(self, keys: IntArray, first: IntArray, last: IntArray) -> FloatArray:
        """Compute the effect, at least 1, over periods `first` to `last` inclusive.

        A small group cannot show its own correlation, so that of all keys is its floor.
        """
        own = self._compute_inflation(keys, first, last + 1)
        pooled = self._compute_inflation(-1, first, last + 1)
        return 1 + np.fmax(np.fmax(own, pooled), 0)

    def _compute_inflation(
        self, keys: IntArray | int, start: IntArray, stop: IntArray
    ) -> FloatArray:
        sums = self._product_sums
        products = sums[keys, stop, stop] - 2 * sums[keys, start, stop] + sums[keys, start, start]
        squares = self._square_sums[keys, stop] - self._square_sums[keys, start]
        return divide_or_nan(products, squares)


def _validate_size(key_count: int, period_count: int) -> None:
    covariance_count = key_count * period_count**2
    if covariance_count > MAX_COVARIANCE_COUNT:
        raise InputError(
            f"Repeated people in {key_count:,} groups over {period_count:,} periods require "
            f"{covariance_count:,} covariances; the limit is {MAX_COVARIANCE_COUNT:,}.",
            hint=t"Name fewer attributes in {Parameter('groups')}, or set {Parameter('every')} "
            t"to a longer period.",
            field="every",
        )
