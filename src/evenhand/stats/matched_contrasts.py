"""Contrasts between groups in a matched experiment, with errors that cover items and stimuli.

Each item (a résumé) is scored under several stimuli (names). Items are fixed effects.
Both are samples, so the variance is clustered on both (Cameron, Gelbach and Miller's two-way form).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan, sum_by_key

_RANK_TOLERANCE = 1e-10
_ESTIMABILITY_TOLERANCE = 1e-6
_ROUNDING_ERROR = 1e-12  # Relative to the largest value.


class ContrastEstimate(NamedTuple):
    """All are NaN if the design does not identify the contrast."""

    value: float
    standard_error: float
    degrees_of_freedom: float


class MatchedModel:
    """A least-squares fit of `values` on `cells` and `controls`, within `items`.

    `clusterings` are the ways in which items depend on each other; the one with the largest
    variance counts. `stimuli` is None where they are fixed, as when each cell has one.

    `spillover` is the whole effect of a row on a contrast, over its effect through that row alone.
    It exceeds 1 in a ranking, where one text's gain is its rivals' loss. It scales the errors from
    the stimuli and from the first clustering, whose clusters leave the rivals out.
    """

    def __init__(
        self,
        values: FloatArray,
        cells: IntArray,
        cell_count: int,
        items: IntArray,
        *,
        clusterings: Sequence[IntArray],
        stimuli: IntArray | None,
        controls: FloatArray,
        spillover: float = 1,
    ) -> None:
        item_sizes = sum_by_key(items, None)[items]
        design = np.column_stack([cells[:, None] == np.arange(cell_count), controls, values])
        design -= divide_or_nan(_sum_rows(design, items)[items], item_sizes[:, None])
        targets = design[:, -1]
        self._rounding_error = _ROUNDING_ERROR * np.abs(values).max(initial=0)
        design = design[:, :-1]
        gram = design.T @ design
        inverse_gram = np.linalg.pinv(gram, rtol=_RANK_TOLERANCE, hermitian=True)
        coefficients = inverse_gram @ (design.T @ targets)
        self._effects = coefficients[:cell_count]
        self._null_space = (np.eye(len(gram)) - gram @ inverse_gram)[:, :cell_count]

        residuals = targets - design @ coefficients
        influence = design @ inverse_gram[:, :cell_count] * residuals[:, None]
        self._cluster_sums = [_sum_rows(influence, clusters) for clusters in clusterings]
        self._cluster_sums[0] *= spillover
        informative_mask = item_sizes > 1
        self._cluster_counts = [
            len(np.unique(clusters[informative_mask])) for clusters in clusterings
        ]
        self._stimulus_parts = None
        if stimuli is not None:
            self._stimulus_parts = _StimulusParts(influence, cells, stimuli, item_sizes)
            self._stimulus_parts.between *= spillover**2

    def estimate_contrast(self, weights: FloatArray) -> ContrastEstimate:
        """Estimate the sum of the cells' effects times `weights`, which add up to 0."""
        if not np.abs(self._null_space @ weights).max() <= _ESTIMABILITY_TOLERANCE:
            return ContrastEstimate(np.nan, np.nan, np.nan)
        item_variance, item_freedom = max(
            _compute_cluster_variance(sums @ weights, count)
            for sums, count in zip(self._cluster_sums, self._cluster_counts, strict=True)
        )
        variance = item_variance
        freedom = item_freedom
        if self._stimulus_parts is not None:
            variance, freedom = self._stimulus_parts.add_variance(weights, variance, freedom)
        value = float(self._effects @ weights)
        if abs(value) <= self._rounding_error:  # With no noise, it would be significant.
            value = 0.0
        if freedom < 1:
            return ContrastEstimate(value, np.nan, np.nan)
        return ContrastEstimate(value, float(np.sqrt(variance)), float(freedom))


class _StimulusParts:
    """The covariances from which the variance between stimuli follows."""

    def __init__(
        self, influence: FloatArray, cells: IntArray, stimuli: IntArray, item_sizes: FloatArray
    ) -> None:
        cell_count = influence.shape[1]
        _, first_rows, clusters = np.unique(stimuli * cell_count + cells, True, True)
        cluster_cells = cells[first_rows]
        # A stimulus's share of its cell is its leverage. Unequal shares act as fewer stimuli.
        shares = sum_by_key(clusters, None) / sum_by_key(cells, None)[cluster_cells]
        self.counts = divide_or_nan(1, sum_by_key(cluster_cells, shares**2, cell_count))
        correction = np.where(shares < 1, 1 - shares, 1)[:, None] ** -0.5
        plain_sums = _sum_rows(influence, clusters) * correction
        self.plain = plain_sums.T @ plain_sums
        # An item's mean absorbs part of each stimulus's effect: half of it, in a pair. Residuals
        # against the item's other rows restore that.
        restored = influence * (item_sizes / np.maximum(item_sizes - 1, 1))[:, None]
        restored_sums = _sum_rows(restored, clusters) * correction
        self.between = restored_sums.T @ restored_sums - restored.T @ restored

    def add_variance(
        self, weights: FloatArray, item_variance: float, item_freedom: float
    ) -> tuple[float, float]:
        """Return the total variance, and its degrees of freedom by Satterthwaite's rule."""
        # Welch's rule for the cells, of which one with few stimuli can dominate.
        sampled_mask = (weights != 0) & (self.counts > 1)
        if not sampled_mask.any():
            return item_variance, item_freedom
        shares = weights[sampled_mask] ** 2 / self.counts[sampled_mask]
        stimulus_freedom = shares.sum() ** 2 / (shares**2 / (self.counts[sampled_mask] - 1)).sum()
        variance = max(
            item_variance + max(weights @ self.between @ weights, 0),
            weights @ self.plain @ weights,
        )
        if item_freedom < 1 or not variance:
            return variance, stimulus_freedom
        item_share = item_variance / variance
        freedom = 1 / (item_share**2 / item_freedom + (1 - item_share) ** 2 / stimulus_freedom)
        return variance, min(freedom, stimulus_freedom)


def _compute_cluster_variance(sums: FloatArray, cluster_count: int) -> tuple[float, float]:
    """Return the variance from each cluster's sum of influence, and its degrees of freedom."""
    if cluster_count < 2:
        return 0.0, 0.0
    squares = sums**2
    if not squares.any():
        return 0.0, cluster_count - 1.0
    # Where a few clusters carry the variance, as with rare flips, fewer degrees of freedom do.
    effective_count = 3 / ((squares / squares.sum()) ** 2).sum()
    variance = squares.sum() * cluster_count / (cluster_count - 1)
    return float(variance), float(min(cluster_count, effective_count) - 1)


def _sum_rows(matrix: FloatArray, keys: IntArray) -> FloatArray:
    return np.column_stack([sum_by_key(keys, column) for column in matrix.T])
