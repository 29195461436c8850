"""The fairness constraint that a model must satisfy.

Every constraint has one form: within each slice of rows, every group's rate must be at least
`ratio` times any other's, minus `gap`. Arrays of rates and sizes end in the axes (slice, group).
"""

from typing import Self

import numpy as np
from msgspec import Struct

from evenhand.exceptions import InputError, Parameter, format_values, quote_value, suggest_match
from evenhand.mitigate.validation import validate_open_interval
from evenhand.stats.arrays import FloatArray, divide_or_nan
from evenhand.stats.intervals import compute_difference_interval, compute_ratio_interval

# The outcome of the rows in each slice. None selects every row.
SLICE_OUTCOMES: dict[str, tuple[bool | None, ...]] = {
    "demographic_parity": (None,),
    "equal_opportunity": (True,),
    "equalized_odds": (True, False),
}
RATE_NAMES = {None: "selection rate", True: "true positive rate", False: "false positive rate"}
MIN_MEASURABLE_SIZE = 30
DEFAULT_MIN_RATIO = 0.8
DEFAULT_MAX_GAP = 0.05
_ROUNDING_TOLERANCE = 1e-9


class Bound(Struct, frozen=True):
    """A constraint with its limit. Exactly one of `min_ratio` and `max_gap` is set."""

    constraint: str
    min_ratio: float | None
    max_gap: float | None

    @classmethod
    def from_parameters(
        cls, constraint: str, min_ratio: float | None, max_gap: float | None
    ) -> Self:
        """Validate the parameters. With no limit, parity gets a ratio and the others a gap."""
        if not isinstance(constraint, str) or constraint not in SLICE_OUTCOMES:
            raise InputError(
                t"{Parameter('constraint')} must be one of {format_values(list(SLICE_OUTCOMES))}; "
                t"got {quote_value(constraint)}.",
                hint=suggest_match(str(constraint), SLICE_OUTCOMES).strip(),
            )
        if min_ratio is not None and max_gap is not None:
            cause = t"Give {Parameter('min_ratio')} or {Parameter('max_gap')}, not both."
            raise InputError(cause, field="max_gap")
        if min_ratio is not None:
            return cls(constraint, validate_open_interval("min_ratio", min_ratio), None)
        if max_gap is not None:
            return cls(constraint, None, validate_open_interval("max_gap", max_gap))
        if constraint == "demographic_parity":
            return cls(constraint, DEFAULT_MIN_RATIO, None)
        return cls(constraint, None, DEFAULT_MAX_GAP)

    def __str__(self) -> str:
        outcomes = SLICE_OUTCOMES[self.constraint]
        rates = " and ".join(f"{RATE_NAMES[outcome]}s" for outcome in outcomes)
        if self.min_ratio is None:
            return f"a gap in {rates} of at most {self.max_gap:g}"
        return f"a ratio of {rates} of at least {self.min_ratio:g}"

    def interpolate_limits(self, progress: float) -> tuple[float, float]:
        """Return (ratio, gap): the bound's own at `progress` 0, and equal rates at 1."""
        remaining = 1 - progress
        ratio = 1 - remaining * (1 - (self.min_ratio or 1))
        gap = remaining * (self.max_gap or 0)
        return ratio, gap

    def compute_pairwise_disparities(
        self, rates: FloatArray, sizes: FloatArray, z_critical: float
    ) -> FloatArray:
        """Compute the worst ratio or gap within `z_critical`, for each ordered pair of groups."""
        group_rate = rates[..., :, None]
        other_rate = rates[..., None, :]
        group_size = sizes[..., :, None]
        other_size = sizes[..., None, :]
        if self.min_ratio is None:
            _, disparities = compute_difference_interval(
                other_rate * other_size, other_size, group_rate * group_size, group_size, z_critical
            )
        elif z_critical:
            disparities, _ = compute_ratio_interval(
                group_rate * group_size, group_size, other_rate * other_size, other_size, z_critical
            )
        else:
            capped_ratio = np.where(group_rate + other_rate > 0, 1.0, np.nan)
            ratio = divide_or_nan(group_rate, other_rate)
            disparities = np.where(group_rate < other_rate, ratio, capped_ratio)
        diagonal_mask = np.eye(rates.shape[-1], dtype=bool)
        return np.where(diagonal_mask, float(self.max_gap is None), disparities)

    def compute_disparity(
        self, rates: FloatArray, sizes: FloatArray, z_critical: float = 0
    ) -> FloatArray:
        """Compute the lowest ratio or the largest gap. It is NaN if any rate is undefined."""
        disparities = self.compute_pairwise_disparities(rates, sizes, z_critical)
        select_worst = np.max if self.min_ratio is None else np.min
        return np.asarray(select_worst(disparities, axis=(-3, -2, -1)))

    def compute_slack(self, disparity: FloatArray | float) -> FloatArray:
        """Compute the signed distance to the limit: >= 0 if satisfied, -inf if undefined."""
        if self.min_ratio is None:
            slack = np.subtract(self.max_gap or 0, disparity)
        else:
            slack = np.subtract(disparity, self.min_ratio)
        return np.asarray(np.nan_to_num(slack + _ROUNDING_TOLERANCE, nan=-np.inf))
