"""Descriptive means of a number, such as a score or an error. `mean_test` judges amounts."""

from typing import NamedTuple

import numpy as np

from evenhand.comparison import rule
from evenhand.comparison.contrasts import PooledContrast, StratifiedContrast
from evenhand.comparison.conversion import to_estimates
from evenhand.comparison.group_index import GroupIndex, GroupRates
from evenhand.comparison.pairwise import compute_simultaneous_z
from evenhand.results.schema import IntervalEstimate
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan
from evenhand.stats.distributions import get_critical_t, get_critical_z

_UNDEFINED_REASON = "nobody in the group has a value"


class MeanGap(NamedTuple):
    value: FloatArray
    standard_error: FloatArray
    degrees_of_freedom: FloatArray


class GroupMeans:
    """Each group's mean of `cube.sums[name]`, and its gap, within strata if there are any.

    `reference_index` holds the group with the most favourable mean.
    """

    def __init__(self, groups: GroupIndex, name: str, *, lower_is_worse: bool) -> None:
        cube = groups.cube
        observed_mask = cube.sums[f"has_{name}"] > 0
        weights = cube.weights * observed_mask
        sums = cube.sums[name] * observed_mask
        square_sums = cube.sums[f"{name}_squared"] * observed_mask
        samples = groups.compute_row_rates(observed_mask, observed_mask)
        self.groups = groups
        self.size = samples.size
        design_effects = groups.compute_design_effects(name, observed_mask)
        self.n = samples.n / design_effects
        self.weight = groups.sum_by_group(weights)
        self.mean = divide_or_nan(groups.sum_by_group(sums), self.weight)
        self.mean_square = divide_or_nan(groups.sum_by_group(square_sums), self.weight)
        variance = np.maximum(self.mean_square - self.mean**2, 0)
        variance[variance < 1e-13 * self.mean_square] = 0  # Only rounding error is left.
        self.variance = variance * divide_or_nan(self.n, np.where(self.n > 1, self.n - 1, 0))
        signed_mean = self.mean if lower_is_worse else -self.mean
        self.reference_index = rule.select_reference(groups, signed_mean, self.size)

        # A mean is a rate whose `k` is a sum of values, so the contrasts of rates apply.
        totals = np.nan_to_num(self.mean) * self.n
        rates = GroupRates(self.size, self.size, totals, self.n, design_effects)
        if cube.strata is None:
            self.contrast = PooledContrast(rates, has_integer_counts=False)
            self.residual_variance = self.variance
        else:
            self.contrast = StratifiedContrast(rates, groups, cube.strata, sums, observed_mask)
            self.residual_variance = _compute_variance_within_strata(
                groups, cube.strata.codes, weights, sums, square_sums
            )
        # With strata, the variance between them must not scale a gap within them.
        degrees_of_freedom = np.maximum(self.n - 1, 0) * np.isfinite(self.residual_variance)
        residual_squares = np.nan_to_num(self.residual_variance) * degrees_of_freedom
        pooled_variance = divide_or_nan(
            groups.get_table_totals(residual_squares), groups.get_table_totals(degrees_of_freedom)
        )
        self.pooled_sd = np.sqrt(pooled_variance)

    def compute_gap(self, group_index: IntArray, comparator_index: IntArray) -> MeanGap:
        _, n1, _, n0 = self.contrast.get_counts(group_index, comparator_index)
        variance1 = self.residual_variance[group_index]
        variance0 = self.residual_variance[comparator_index]
        # Skewed values bias Welch's error in one direction and Student's in the other.
        welch_variance = divide_or_nan(variance1, n1) + divide_or_nan(variance0, n0)
        student_variance = divide_or_nan(variance1, n0) + divide_or_nan(variance0, n1)
        return MeanGap(
            value=self.contrast.compute_gap(group_index, comparator_index),
            standard_error=np.sqrt(np.maximum(welch_variance, student_variance)),
            degrees_of_freedom=np.minimum(n1, n0) - 1,
        )

    def estimate_means(self, alpha: float) -> list[IntervalEstimate]:
        t_critical = get_critical_t(get_critical_z(alpha), self.n - 1)
        margin = t_critical * np.sqrt(divide_or_nan(self.variance, self.n))
        return to_estimates(self.mean, self.mean - margin, self.mean + margin, _UNDEFINED_REASON)

    def estimate_gaps(
        self, group_index: IntArray, comparator_index: IntArray, alpha: float
    ) -> list[IntervalEstimate]:
        """Estimate each pair's gap, with intervals that cover together in each table."""
        gap, standard_error, degrees_of_freedom = self.compute_gap(group_index, comparator_index)
        z_critical = compute_simultaneous_z(self.groups, self.size, alpha)[group_index]
        margin = get_critical_t(z_critical, degrees_of_freedom) * standard_error
        margin = np.where(group_index == comparator_index, 0, margin)
        return to_estimates(gap, gap - margin, gap + margin, _UNDEFINED_REASON)


def _compute_variance_within_strata(
    groups: GroupIndex,
    strata: IntArray,
    weights: FloatArray,
    sums: FloatArray,
    square_sums: FloatArray,
) -> FloatArray:
    """Compute each group's variance around the means of the strata. Arguments are per cell."""
    stratum_sizes = np.bincount(strata, groups.cube.person_counts * (weights > 0))[strata]
    stratum_means = divide_or_nan(np.bincount(strata, sums), np.bincount(strata, weights))
    means = np.nan_to_num(stratum_means)[strata]
    residual_squares = np.maximum(square_sums - 2 * means * sums + means**2 * weights, 0)
    informative_mask = stratum_sizes > 1
    residual_squares *= stratum_sizes / np.maximum(stratum_sizes - 1, 1) * informative_mask
    return divide_or_nan(
        groups.sum_by_group(residual_squares), groups.sum_by_group(weights * informative_mask)
    )
