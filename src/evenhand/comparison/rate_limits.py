"""Pairs of rates against their limits: which are past one, and which are shown to be within all."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evenhand.comparison.contrasts import PairCounts
from evenhand.config.groups import SignificanceSettings
from evenhand.results.schema import Severity
from evenhand.results.verdict import (
    HIGH_SEVERITY_ADVERSE_RATIO,
    HIGH_SEVERITY_LIMIT_MULTIPLE,
    HIGH_SEVERITY_RATIO,
    get_severity,
)
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan
from evenhand.stats.intervals import (
    compute_difference_interval,
    compute_ratio_z,
    compute_wilson_interval,
)

NEGLIGIBLE_ADVERSE_RATE = 0.01
_TOLERANCE = 1e-12  # A smaller relative difference is rounding error.


class RateLimits(NamedTuple):
    """The limits on a good result's rate against a comparator's. None does not apply."""

    threshold: float | None  # The lowest ratio of the rates.
    max_adverse_ratio: float | None  # The highest ratio of their complements.
    gap: float | None = None  # The largest difference.


def get_selection_limits(settings: SignificanceSettings) -> RateLimits:
    return RateLimits(settings.threshold, settings.max_adverse_ratio)


def get_error_limits(settings: SignificanceSettings, gap_limit: float) -> RateLimits:
    """Return the limits on an error rate. A `gap_limit` of 1 turns the measure off, ratio too."""
    return RateLimits(None, settings.max_adverse_ratio if gap_limit < 1 else None, gap_limit)


def complement_counts(counts: PairCounts) -> PairCounts:
    """Return the counts of the opposite result."""
    k1, n1, k0, n0 = counts
    # Effective counts can leave a remainder where everyone had the result.
    remainder1 = np.where(n1 - k1 > _TOLERANCE * n1, n1 - k1, 0)
    remainder0 = np.where(n0 - k0 > _TOLERANCE * n0, n0 - k0, 0)
    return remainder1, n1, remainder0, n0


@dataclass(frozen=True)
class RateAssessment:
    """Applies `limits` to `counts` of a good result, in a group (1) and its comparator (0).

    Every mask is False where either has no people.
    """

    counts: PairCounts
    limits: RateLimits

    @cached_property
    def adverse_counts(self) -> PairCounts:
        return complement_counts(self.counts)

    @cached_property
    def exceeds_mask(self) -> BoolArray:
        """The pairs whose estimate is strictly past a limit."""
        threshold, max_adverse_ratio, gap = self.limits
        adverse_mask = self._is_adverse_ratio_over(max_adverse_ratio)
        return self._is_ratio_under(threshold) | self._is_gap_over(gap) | adverse_mask

    @cached_property
    def adverse_only_mask(self) -> BoolArray:
        """The pairs that are past `max_adverse_ratio` and no other limit."""
        other_mask = self._is_ratio_under(self.limits.threshold) | self._is_gap_over(
            self.limits.gap
        )
        return self.exceeds_mask & ~other_mask

    @cached_property
    def high_mask(self) -> BoolArray:
        """The pairs that are past a limit, and far enough past that one to be HIGH."""
        threshold, max_adverse_ratio, gap = self.limits
        adverse_mask = self._is_adverse_ratio_over(max_adverse_ratio)
        adverse_mask &= self._is_adverse_ratio_over(
            HIGH_SEVERITY_ADVERSE_RATIO - 1e-9
        )  # Inclusive.
        ratio_mask = self._is_ratio_under(threshold and min(threshold, HIGH_SEVERITY_RATIO))
        gap_mask = self._is_gap_over(gap and gap * HIGH_SEVERITY_LIMIT_MULTIPLE)
        return adverse_mask | ratio_mask | gap_mask

    @cached_property
    def margin_z(self) -> FloatArray:
        """By how many standard errors each pair is within the nearer of its ratio limits."""
        return np.fmin(self._ratio_z, -self._adverse_z)

    def get_severities(self) -> list[Severity]:
        """Return the severity of each pair, given that its gap is significant."""
        masks = zip(self.exceeds_mask.tolist(), self.high_mask.tolist(), strict=True)
        return [
            get_severity(exceeds_limit=exceeds, exceeds_high_limit=is_high)
            for exceeds, is_high in masks
        ]

    def is_crossing_shown(self, z_critical: ArrayLike) -> BoolArray:
        """Return whether a one-sided bound at `z_critical` is past any limit."""
        z = np.asarray(z_critical)
        shown_mask: BoolArray = self.margin_z < -z
        if self.limits.gap is not None:
            shown_mask |= compute_difference_interval(*self.counts, z)[1] < -self.limits.gap
        return shown_mask

    def is_cleared(self, z_critical: ArrayLike) -> BoolArray:
        """Return whether the one-sided bounds at `z_critical` are within every limit."""
        z = np.asarray(z_critical)
        cleared_mask: BoolArray = (self._adverse_z <= -z) | (self.limits.max_adverse_ratio is None)
        k1, n1, _, n0 = self.adverse_counts
        if not k1.all():
            # If neither had the adverse result, no sample bounds its ratio. Bound its rate instead.
            max_rate = compute_wilson_interval(k1, n1, z)[1]
            cleared_mask |= (k1 == 0) & (n0 > 0) & (max_rate <= NEGLIGIBLE_ADVERSE_RATE)
        if self.limits.threshold is not None:
            cleared_mask &= self._ratio_z >= z
        if self.limits.gap is not None:
            cleared_mask &= compute_difference_interval(*self.counts, z)[0] >= -self.limits.gap
        return cleared_mask

    @cached_property
    def _ratio_z(self) -> FloatArray:
        return compute_ratio_z(*self.counts, self.limits.threshold or np.nan)

    @cached_property
    def _adverse_z(self) -> FloatArray:
        return compute_ratio_z(*self.adverse_counts, self.limits.max_adverse_ratio or np.nan)

    def _is_ratio_under(self, limit: float | None) -> BoolArray:
        k1, n1, k0, n0 = self.counts
        return k1 * n0 < (limit or 0) * (1 - _TOLERANCE) * k0 * n1

    def _is_adverse_ratio_over(self, limit: float | None) -> BoolArray:
        k1, n1, k0, n0 = self.adverse_counts
        return k1 * n0 > (limit or np.nan) * (1 + _TOLERANCE) * k0 * n1

    def _is_gap_over(self, limit: float | None) -> BoolArray:
        k1, n1, k0, n0 = self.counts
        if limit is None:
            return np.zeros(np.broadcast(*self.counts).shape, dtype=bool)
        return divide_or_nan(k0, n0) - divide_or_nan(k1, n1) > limit + _TOLERANCE
