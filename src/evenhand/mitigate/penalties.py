"""Gradient terms that move training toward equal rates: Lagrangian and adversarial."""

import numpy as np
from scipy.special import softmax

from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import RateCells, compute_safety_margins, get_measurable_mask
from evenhand.stats.arrays import FloatArray, IntArray

# Per standard deviation of the scores, since tightly packed scores respond more sharply.
_PROPORTIONAL_GAIN = 2.5
_INTEGRAL_GAIN = 0.2
_MAX_MULTIPLIER = 3.0
_SMOOTHING_WIDTH = 0.3  # In standard deviations of the scores, around the cutoff.
# The adversary's input is quantized to these, so that it trains on a histogram.
_DECISION_LEVELS = np.linspace(0, 1, 17)


class LagrangianPenalty:
    """An augmented Lagrangian, whose multipliers are updated once per training step.

    The most accurate rule that satisfies a bound is the one that best predicts the outcome plus a
    constant for each cell. This finds those constants while the model trains.
    """

    def __init__(
        self, cells: RateCells, bound: Bound, holdout_sizes: FloatArray, z_critical: float
    ) -> None:
        self.cells = cells
        self.bound = bound
        self.holdout_sizes = holdout_sizes
        self.z_critical = z_critical
        # A very small group can only be memorized, which would not generalize.
        self.cell_weights = cells.total_weights * get_measurable_mask(cells.sizes)
        self.multipliers: FloatArray = np.zeros(cells.shape)
        self.midpoint_multipliers = self.multipliers  # Their values when `progress` reached 0.5.

    def update_offsets(self, margins: FloatArray, progress: float) -> FloatArray:
        """Update the multipliers, and return the offset to add to each row's target.

        `margins` are the scores minus the cutoff. As `progress` goes from 0 to 1, the constraint
        tightens from the bound to equal rates.
        """
        soft_decisions, scale = _compute_soft_decisions(margins)
        rates = self.cells.compute_rates(soft_decisions)
        gain = _PROPORTIONAL_GAIN * max(scale, 0.1)
        shifted_rates = self._discount_rates(rates, progress) - self.multipliers / gain
        offsets = gain * self.compute_correction(shifted_rates, rates, progress)
        offsets = np.clip(offsets, -_MAX_MULTIPLIER, _MAX_MULTIPLIER)
        self.multipliers = self.multipliers + _INTEGRAL_GAIN * (offsets - self.multipliers)
        if progress <= 0.5:
            self.midpoint_multipliers = self.multipliers
        return self.cells.expand_to_rows(offsets)

    def compute_correction(
        self, rates: FloatArray, observed_rates: FloatArray, progress: float
    ) -> FloatArray:
        """Compute the least weighted change that makes `rates` satisfy the tightened constraint.

        `observed_rates` determine the safety margins.
        """
        ratio, gap = self.bound.interpolate_limits(progress)
        z_critical = self.z_critical * min(1, 4 * progress)
        margins = compute_safety_margins(observed_rates, self.holdout_sizes, z_critical, ratio, gap)
        correction = np.zeros_like(rates)
        for slice_index, weights in enumerate(self.cell_weights):
            low = rates[slice_index] - margins[slice_index] + gap
            high = rates[slice_index] + margins[slice_index]
            # The cost's gradient is piecewise linear in the band's ceiling, so this root is exact.
            knots = np.sort(np.concatenate([low / ratio, high]))[:, None]
            deficits = np.maximum(ratio * knots - low, 0)
            excesses = np.maximum(high - knots, 0)
            ceiling = np.interp(0, (ratio * deficits - excesses) @ weights, knots[:, 0])
            increase = np.maximum(ratio * ceiling - low, 0)
            correction[slice_index] = increase - np.maximum(high - ceiling, 0)
        return correction * (self.cell_weights > 0)

    def _discount_rates(self, rates: FloatArray, progress: float) -> FloatArray:
        """Estimate the rates on new rows, to which the largest offsets generalize least.

        The path thus ends past equal training rates, but by only half of what the bound allows.
        """
        rates = np.fmax(rates, 0)  # An empty cell has no rate, and no effect.
        if not progress:
            return rates
        ratio, gap = self.bound.interpolate_limits(0)
        band_widths = (1 - ratio) * rates.mean(axis=1, keepdims=True) + gap
        multiplier_range = np.maximum(np.ptp(self.multipliers, axis=1, keepdims=True), 0.3)
        return np.asarray(rates - progress * band_widths / 2 * self.multipliers / multiplier_range)


class AdversarialPenalty(LagrangianPenalty):
    """A softmax regression that predicts each row's group from the model's soft decision.

    It takes one Newton step per round in each slice, and the model ascends its loss. Against the
    latest adversary alone the two would oscillate, so the model also faces the sum of past ones,
    which grows while the constraint is violated and decays while it is satisfied.
    """

    def __init__(
        self, cells: RateCells, bound: Bound, holdout_sizes: FloatArray, z_critical: float
    ) -> None:
        super().__init__(cells, bound, holdout_sizes, z_critical)
        slice_weights = np.maximum(self.cell_weights.sum(axis=1, keepdims=True), 1e-9)
        self.group_shares = self.cell_weights / slice_weights
        self.intercepts = np.log(self.group_shares + 1e-12)
        self.coefficients = np.zeros(cells.shape)
        self.row_weights_by_slice = [
            cells.expand_to_rows(indicator[:, None] * (self.cell_weights > 0))
            for indicator in np.eye(cells.shape[0])
        ]

    def update_offsets(self, margins: FloatArray, progress: float) -> FloatArray:
        """Update the adversaries, and return the offset to add to each row's target."""
        soft_decisions, scale = _compute_soft_decisions(margins)
        level_indices = np.rint(soft_decisions * (len(_DECISION_LEVELS) - 1)).astype(np.intp)
        rates = self._discount_rates(self.cells.compute_rates(soft_decisions), progress)
        probabilities_by_slice = [
            self._update_adversary(slice_index, level_indices, slice_rates)
            for slice_index, slice_rates in enumerate(rates)
        ]

        correction = self.compute_correction(rates, rates, progress)
        violation = np.abs(correction).max(axis=1, keepdims=True)
        max_coefficient = np.abs(self.coefficients).max(axis=1, keepdims=True) + 1e-9
        gain = _PROPORTIONAL_GAIN * max(scale, 0.1)
        latest_multipliers = -gain * violation * self.coefficients / max_coefficient
        accumulated = self.multipliers + _INTEGRAL_GAIN * latest_multipliers
        multipliers = np.where(violation > 1e-6, accumulated, 0.97 * self.multipliers)
        self.multipliers = np.clip(multipliers, -_MAX_MULTIPLIER, _MAX_MULTIPLIER)

        total_multipliers = self.multipliers + latest_multipliers
        offsets = self.cells.expand_to_rows(total_multipliers)
        for row_weights, probabilities, slice_multipliers in zip(
            self.row_weights_by_slice, probabilities_by_slice, total_multipliers, strict=True
        ):
            offsets -= row_weights * (probabilities @ slice_multipliers)[level_indices]
        return offsets

    def _update_adversary(
        self, slice_index: int, level_indices: IntArray, rates: FloatArray
    ) -> FloatArray:
        """Take one Newton step, and return the probability of each group at each level."""
        row_weights = self.row_weights_by_slice[slice_index]
        shares = self.group_shares[slice_index]
        histogram = np.bincount(level_indices, row_weights, len(_DECISION_LEVELS))
        density = histogram / max(row_weights.sum(), 1e-9)
        centered_levels = (_DECISION_LEVELS - density @ _DECISION_LEVELS)[:, None]
        logits = self.intercepts[slice_index] + centered_levels * self.coefficients[slice_index]
        probabilities = softmax(logits, axis=1)
        gradient = shares * (rates - rates @ shares) - density @ (probabilities * centered_levels)
        hessian = density @ (probabilities * centered_levels**2) + 1e-4
        self.coefficients[slice_index] += np.clip(gradient / hessian, -1, 1)
        self.intercepts[slice_index] += np.log((shares + 1e-12) / (density @ probabilities + 1e-12))
        return np.asarray(probabilities)


def _compute_soft_decisions(margins: FloatArray) -> tuple[FloatArray, float]:
    """Return decisions smoothed to the range 0 to 1, and the standard deviation of `margins`."""
    scale = float(margins.std()) + 1e-9
    return np.clip(margins / (_SMOOTHING_WIDTH * scale) + 0.5, 0, 1), scale
