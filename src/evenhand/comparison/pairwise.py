"""Which pairs of groups are tested, how alpha is divided among them, and which are significant."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rule import (
    get_comparator_mask,
    get_intersection_mask,
    get_named_reference_mask,
    get_reference_pool_mask,
)
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.multiplicity import apply_holm

MAX_COMPARATOR_COUNT = 100  # Per table.
INTERSECTION_ALPHA_SHARE = 0.25

type PairPredicate = Callable[[IntArray, IntArray], BoolArray]


class PairwiseTest(Protocol):
    """A two-sided test, vectorized over pairs of groups."""

    def compute_z(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray: ...

    def compute_p_value(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray: ...

    def compute_p_value_bounds(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[FloatArray, FloatArray]: ...


class SignificantPairs(NamedTuple):
    """Each disadvantaged group, its comparator, and the uncorrected p-value."""

    group_index: IntArray
    comparator_index: IntArray
    p_values: FloatArray


class PairwiseTestPlan:
    """Weights for Holm's procedure, under which every group gets an equal share of alpha.

    A group's share is divided among its comparators by size, as a small comparator gives little
    power. A named reference counts as the size of its whole table. Weights depend only on `sizes`,
    never on results, which keeps the correction valid.
    """

    def __init__(self, groups: GroupIndex, sizes: FloatArray) -> None:
        self.groups = groups
        self.sizes = sizes
        priorities = sizes + get_named_reference_mask(groups, sizes) * groups.get_table_totals(
            sizes
        )
        self.comparator_mask = _cap_comparators(
            groups, get_comparator_mask(groups, sizes), priorities
        )
        self._comparator_sizes = priorities * self.comparator_mask
        other_sizes = groups.get_table_totals(self._comparator_sizes) - self._comparator_sizes
        shares = _get_group_shares(groups, (sizes > 0) & (other_sizes > 0))
        self._weight_per_person = np.nan_to_num(divide_or_nan(shares, other_sizes * shares.sum()))

    @cached_property
    def pairs(self) -> tuple[IntArray, IntArray]:
        """Each non-empty group with each other comparator in its table, sorted by group."""
        members = np.flatnonzero(self.sizes)
        comparators = np.flatnonzero(self.comparator_mask)
        counts_by_table = self.groups.sum_by_table(self.comparator_mask).astype(np.intp)
        tables = self.groups.table_indices[members]
        counts = counts_by_table[tables]
        offsets = np.cumsum(counts_by_table)[tables] - np.cumsum(counts)
        group_index = np.repeat(members, counts)
        comparator_index = comparators[np.arange(len(group_index)) + np.repeat(offsets, counts)]
        distinct_mask = group_index != comparator_index
        return group_index[distinct_mask], comparator_index[distinct_mask]

    def is_true_for_all(self, pair_mask: BoolArray) -> BoolArray:
        """Return for each group whether `pair_mask` holds in all of its `pairs`, if it has any."""
        return sum_by_key(self.pairs[0], ~pair_mask, self.groups.group_count) == 0

    def get_weights(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        """Return each pair's share of alpha. The test is two-sided, so both groups contribute."""
        forward = self._weight_per_person[group_index] * self._comparator_sizes[comparator_index]
        backward = self._weight_per_person[comparator_index] * self._comparator_sizes[group_index]
        return forward + backward

    def find_significant_pairs(
        self,
        test: PairwiseTest,
        alpha: float,
        reference_index: IntArray,
        is_material: PairPredicate,
        is_crossing_shown: PairPredicate | None = None,
        *,
        lower_is_worse: bool = True,
        ranking: FloatArray | None = None,
    ) -> SignificantPairs:
        """Return at most one significant pair per group.

        That is its largest significant comparator, unless that pair is within its limits by
        `is_material` and another's crossing is shown. The lowest p-value would choose a comparator
        for its luck, and overstate the gap. The reference wins a tie.

        With `ranking`, a gap in either direction is attributed to the group that ranks lower.
        """
        group_index, comparator_index = self.pairs
        z = test.compute_z(group_index, comparator_index) * (1 if lower_is_worse else -1)
        if ranking is not None:
            rank_gap = ranking[group_index] - ranking[comparator_index]
            z = np.where(rank_gap == 0, z, np.abs(z) * np.sign(rank_gap))
        worse_mask = z < -1  # No exact test is significant within one standard deviation.
        group_index = group_index[worse_mask]
        comparator_index = comparator_index[worse_mask]
        weights = self.get_weights(group_index, comparator_index)

        # Exact tests are slow, so they run only where the bounds disagree, and on returned pairs.
        # Until then, `p_values` holds the upper bounds.
        lower_bounds, p_values = test.compute_p_value_bounds(group_index, comparator_index)
        ambiguous_mask = apply_holm(lower_bounds, weights, alpha) & (p_values > alpha * weights)

        def refine_p_values(pairs: IntArray) -> None:
            if pairs.size:
                p_values[pairs] = test.compute_p_value(group_index[pairs], comparator_index[pairs])

        refine_p_values(np.flatnonzero(ambiguous_mask))
        pairs = np.flatnonzero(apply_holm(p_values, weights, alpha))
        if pairs.size:
            other_mask = comparator_index[pairs] != reference_index[group_index[pairs]]
            sizes = self._comparator_sizes[comparator_index[pairs]]
            pairs = pairs[np.lexsort((lower_bounds[pairs], other_mask, -sizes, group_index[pairs]))]
            indices = (group_index[pairs], comparator_index[pairs])
            largest_mask = np.diff(indices[0], prepend=-1) != 0
            material_mask = largest_mask & is_material(*indices)
            if is_crossing_shown is not None:
                material_mask |= is_crossing_shown(*indices)
            pairs = pairs[np.lexsort((~material_mask, indices[0]))][largest_mask]
        refine_p_values(pairs[~ambiguous_mask[pairs]])
        return SignificantPairs(group_index[pairs], comparator_index[pairs], p_values[pairs])


def _cap_comparators(
    groups: GroupIndex, comparator_mask: BoolArray, sizes: FloatArray
) -> BoolArray:
    """Keep only the MAX_COMPARATOR_COUNT largest comparators of each table."""
    for table_index in np.flatnonzero(groups.sum_by_table(comparator_mask) > MAX_COMPARATOR_COUNT):
        comparators = np.flatnonzero(comparator_mask & (groups.table_indices == table_index))
        by_size = comparators[np.argsort(-sizes[comparators], kind="stable")]
        comparator_mask[by_size[MAX_COMPARATOR_COUNT:]] = False
    return comparator_mask


def _get_group_shares(groups: GroupIndex, tested_mask: BoolArray) -> FloatArray:
    """Divide alpha between intersections and single attributes, then equally among their groups."""
    intersection_mask = get_intersection_mask(groups)
    intersection_share = INTERSECTION_ALPHA_SHARE / ((tested_mask & intersection_mask).sum() or 1)
    single_share = (1 - INTERSECTION_ALPHA_SHARE) / ((tested_mask & ~intersection_mask).sum() or 1)
    shares: FloatArray = np.where(intersection_mask, intersection_share, single_share)
    return shares * tested_mask


def compute_simultaneous_z(groups: GroupIndex, sizes: FloatArray, alpha: float) -> FloatArray:
    """Compute for each group the Bonferroni critical z over all pairs in its table.

    Intervals at this z cover together, whichever group becomes the reference.
    """
    group_counts = groups.sum_by_table(sizes > 0)
    pool_counts = groups.sum_by_table(get_reference_pool_mask(groups, sizes))
    pair_counts = pool_counts * (group_counts - pool_counts) + pool_counts * (pool_counts - 1) / 2
    distinct_counts, table_positions = np.unique(pair_counts, return_inverse=True)
    z_values = np.array([get_critical_z(alpha / max(count, 1)) for count in distinct_counts])
    return z_values[table_positions][groups.table_indices]
