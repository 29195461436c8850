"""The limits on a gap between means, on the scale of its fit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evenhand.comparison.mean_gaps import MeanGaps
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan

_NEGLIGIBLE_ERROR_SHARE = 0.01  # Of the mean amount.
_MIN_RELATIVE_LIMIT = 1e-6  # Of the baseline: under it, a gap is rounding error.


class MeanLimits(Protocol):
    def compute_limits(
        self, gaps: MeanGaps, pairs: tuple[IntArray, IntArray], multiple: float, /
    ) -> FloatArray:
        """Compute the size of each pair's gap at `multiple` times the limit."""


@dataclass(frozen=True)
class GapLimits:
    """A gap is past the limit if it is past either of these. None does not apply."""

    standard_deviations: float
    relative_gap: float | None  # A share of the comparator's amount.
    is_log: bool
    lower_is_worse: bool

    def compute_limits(
        self, gaps: MeanGaps, _pairs: tuple[IntArray, IntArray], multiple: float
    ) -> FloatArray:
        unit = 1.0 if self.is_log else np.abs(gaps.baseline)
        limits = np.maximum(
            multiple * self.standard_deviations * gaps.residual_sd, _MIN_RELATIVE_LIMIT * unit
        )
        if self.relative_gap is None:
            return limits
        share = multiple * self.relative_gap
        if self.is_log:
            with np.errstate(divide="ignore"):
                share = -np.log1p(-min(share, 1)) if self.lower_is_worse else np.log1p(share)
        return np.fmin(limits, share * unit)


@dataclass(frozen=True)
class ErrorSizeLimits:
    """The limit on the ratio of two groups' mean absolute errors."""

    max_ratio: float
    mean_amounts: FloatArray  # By group.
    is_proportional: bool  # Whether amounts are positive, so that larger ones have larger errors.

    def compute_limits(
        self, gaps: MeanGaps, pairs: tuple[IntArray, IntArray], multiple: float, /
    ) -> FloatArray:
        group_amounts, comparator_amounts = np.abs(self.mean_amounts[np.array(pairs)])
        ratios = np.full(len(group_amounts), 1 + multiple * (self.max_ratio - 1))
        if self.is_proportional:
            ratios *= np.fmax(divide_or_nan(group_amounts, comparator_amounts), 1)
        min_limits = _NEGLIGIBLE_ERROR_SHARE * group_amounts
        limits: FloatArray = np.maximum((ratios - 1) * gaps.baseline, min_limits)
        return limits
