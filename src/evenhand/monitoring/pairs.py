"""The pairs of groups that are compared, their shares of alpha, and their sums by period."""

from typing import NamedTuple

import numpy as np

from evenhand.comparison.pairwise import PairwiseTestPlan
from evenhand.comparison.rule import get_named_reference_mask
from evenhand.exceptions import InputError, Parameter
from evenhand.monitoring.design_effects import WindowDesignEffects
from evenhand.monitoring.estimated import has_estimated_groups, regress_blocks
from evenhand.monitoring.metrics import MonitoredMetric
from evenhand.monitoring.panel import Panel
from evenhand.monitoring.sums import TERM_COUNT, PairDesign, PrefixSums, compute_pair_terms
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.sequential import compute_start_weights

MAX_COMPARISON_COUNT = 3_000_000
_SPENDING_HORIZON_YEARS = 8


def compute_period_weights(panel: Panel) -> FloatArray:
    """Compute the share of alpha for events that start in each period; 0 for an empty period."""
    non_empty_mask = panel.period_sizes > 0
    start_indices = np.maximum(np.cumsum(non_empty_mask) - 1.0, 0)
    horizon = _SPENDING_HORIZON_YEARS * panel.year_length
    return non_empty_mask * compute_start_weights(start_indices, horizon)


class _BlockCounts(NamedTuple):
    """`k` of `n` for each group in each block, a stratum in a period. Sorted by group."""

    groups: IntArray
    blocks: IntArray
    periods: IntArray
    k: FloatArray
    n: FloatArray
    block_count: int


class PairIndex:
    """Every group paired with each group of its table that is ever a comparator.

    Pairs are sorted by comparator, then group. A period's alpha is divided among the groups of its
    trailing year, so no weight depends on a later period, a later group or any result.
    """

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        comparators = np.flatnonzero(panel.comparator_mask.any(axis=1))
        self._validate_size(comparators)
        partners = [self._list_other_groups(comparator) for comparator in comparators.tolist()]
        self.groups = np.concatenate([np.empty(0, np.intp), *partners])
        self.comparators = np.repeat(comparators, [len(groups) for groups in partners])
        self.pair_count = len(self.groups)
        is_present = panel.trailing_sizes[self.groups] > 0
        self.active_mask = is_present & panel.comparator_mask[self.comparators]
        shares = [
            PairwiseTestPlan(panel, sizes).get_weights(self.groups, self.comparators)
            for sizes in panel.trailing_sizes.T
        ]
        # Shape (pair, period). A weight covers both directions of its pair.
        self.alpha_weights = np.array(shares).T * self.active_mask * compute_period_weights(panel)

    def _validate_size(self, comparators: IntArray) -> None:
        panel = self.panel
        table_group_counts = panel.get_table_totals(np.ones(panel.group_count))
        comparison_count = table_group_counts[comparators].sum() * panel.period_count
        if comparison_count > MAX_COMPARISON_COUNT:
            raise InputError(
                f"{panel.group_count:,} groups over {panel.period_count:,} periods require "
                f"{comparison_count:,.0f} comparisons; the limit is {MAX_COMPARISON_COUNT:,}.",
                hint=t"Name fewer attributes in {Parameter('groups')}, set "
                t"{Parameter('reference')}, or set {Parameter('every')} to a longer period.",
                field="groups",
            )

    def _get_table_slice(self, group: int) -> slice:
        return self.panel.tables[self.panel.table_indices[group]].group_slice

    def _list_other_groups(self, group: int) -> IntArray:
        table_slice = self._get_table_slice(group)
        return np.setdiff1d(np.arange(table_slice.start, table_slice.stop), [group])

    def select_largest_comparators(self, pair_mask: BoolArray, period: int) -> BoolArray:
        """Keep one pair of `pair_mask` per group: the named reference's, or else the largest's."""
        sizes = self.panel.trailing_sizes[:, period]
        pairs = np.flatnonzero(pair_mask)
        comparators = self.comparators[pairs]
        named_mask = get_named_reference_mask(self.panel, sizes)[comparators]
        pairs = pairs[np.lexsort((-sizes[comparators], ~named_mask))]
        first_indices = np.unique(self.groups[pairs], return_index=True)[1]
        return np.bincount(pairs[first_indices], minlength=self.pair_count) > 0

    def compute_sums(self, metric: MonitoredMetric) -> PrefixSums:
        """Sum each pair's terms over the blocks that hold both its groups, by period."""
        period_count = self.panel.period_count
        counts = _count_by_block(self.panel, metric)
        offsets = np.searchsorted(counts.groups, np.arange(self.panel.group_count + 1))
        period_terms = np.zeros((TERM_COUNT, self.pair_count, period_count))
        for comparator in np.unique(self.comparators).tolist():
            comparator_entries = slice(offsets[comparator], offsets[comparator + 1])
            k0, n0 = np.zeros((2, counts.block_count))
            k0[counts.blocks[comparator_entries]] = counts.k[comparator_entries]
            n0[counts.blocks[comparator_entries]] = counts.n[comparator_entries]

            table_slice = self._get_table_slice(comparator)
            entries = np.arange(offsets[table_slice.start], offsets[table_slice.stop])
            is_shared = n0[counts.blocks[entries]] > 0
            entries = entries[is_shared & (counts.groups[entries] != comparator)]
            blocks = counts.blocks[entries]
            terms = compute_pair_terms(counts.k[entries], counts.n[entries], k0[blocks], n0[blocks])

            pair_slice = slice(*np.searchsorted(self.comparators, [comparator, comparator + 1]))
            pair_offsets = np.searchsorted(self.groups[pair_slice], counts.groups[entries])
            keys = pair_offsets * period_count + counts.periods[entries]
            for output, term in zip(period_terms[:, pair_slice], terms, strict=True):
                output[:] = sum_by_key(keys, term, output.size).reshape(output.shape)
        return PrefixSums(period_terms, self._build_design(metric))

    def _build_design(self, metric: MonitoredMetric) -> PairDesign | None:
        """Take residuals from each block's rate, which is their mean under the null hypothesis."""
        panel = self.panel
        if panel.cube.repeats is None:
            return None
        strata = 0 if metric.strata is None else np.maximum(metric.strata, 0)
        block_keys = strata * panel.period_count + panel.period_indices
        blocks = np.unique(block_keys, return_inverse=True)[1]
        weights = panel.cube.weights * metric.denominator_mask
        successes = sum_by_key(blocks, weights * metric.numerator_mask)
        rates = divide_or_nan(successes, sum_by_key(blocks, weights))
        residuals = np.where(weights > 0, metric.numerator_mask - rates[blocks], 0)
        effects = WindowDesignEffects(
            panel.cube,
            panel.membership,
            panel.group_count,
            panel.period_indices,
            panel.period_count,
            residuals,
        )
        return PairDesign(effects, self.groups, self.comparators)


def _estimate_by_block(panel: Panel, metric: MonitoredMetric) -> _BlockCounts:
    strata = 0 if metric.strata is None else np.maximum(metric.strata, 0)
    keys = strata * panel.period_count + panel.period_indices
    block_keys, cell_blocks = np.unique(keys, return_inverse=True)
    k, n = regress_blocks(
        panel.cube, metric.numerator_mask, metric.denominator_mask, cell_blocks, len(block_keys)
    )
    groups, blocks = np.nonzero(n * np.reshape(metric.defined_mask, (-1, 1)))
    periods = block_keys[blocks] % panel.period_count
    return _BlockCounts(
        groups, blocks, periods, k[groups, blocks], n[groups, blocks], len(block_keys)
    )


def _count_by_block(panel: Panel, metric: MonitoredMetric) -> _BlockCounts:
    cube = panel.cube
    if has_estimated_groups(cube):
        return _estimate_by_block(panel, metric)
    # The last element is for the cells of unknown group.
    defined_mask = np.append(np.broadcast_to(metric.defined_mask, panel.group_count), False)
    tables, cells = np.nonzero(defined_mask[panel.membership] & metric.denominator_mask)
    strata = 0 if metric.strata is None else metric.strata[cells]
    cell_block_keys = strata * panel.period_count + panel.period_indices[cells]
    block_keys, cell_blocks = np.unique(cell_block_keys, return_inverse=True)
    cell_entry_keys = panel.membership[tables, cells] * len(block_keys) + cell_blocks
    entry_keys, cell_entries = np.unique(cell_entry_keys, return_inverse=True)
    groups, blocks = np.divmod(entry_keys, max(len(block_keys), 1))
    periods = block_keys[blocks] % panel.period_count
    k = sum_by_key(cell_entries, (cube.weights * metric.numerator_mask)[cells])
    n = sum_by_key(cell_entries, cube.weights[cells])
    if cube.squared_weights is not None:
        effective_sizes = panel.compute_rates(metric.numerator_mask, metric.denominator_mask).n
        total_weights = panel.sum_by_group(cube.weights * metric.denominator_mask)
        scale = divide_or_nan(effective_sizes, total_weights)[groups, periods]
        k = k * scale
        n = n * scale
    return _BlockCounts(groups, blocks, periods, k, n, len(block_keys))
