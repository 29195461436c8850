"""Sorting scores, and counting the concordant pairs behind AUC, with cache-friendly access."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, starmap

import numpy as np

from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key

_BLOCK_ROW_COUNT = 100_000  # Fits in the processor's cache.


def sort_with_indices(values: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the indices that sort the finite `values`, and the sorted values.

    An argsort accesses memory at random. So each value's low bits are replaced by its index, a
    plain sort orders those keys, and a merge sort corrects the few that truncation misplaces.
    """
    bits = values.view(np.int64)
    index_mask = (1 << len(values).bit_length()) - 1
    order = np.where(bits < 0, bits ^ (2**63 - 1), bits) if values.min() < 0 else bits.copy()
    order &= ~index_mask
    order |= np.arange(len(values))
    order.sort()
    order &= index_mask
    sorted_values = values[order]
    if (sorted_values[1:] < sorted_values[:-1]).any():
        correction = np.argsort(sorted_values, kind="stable")
        return order[correction], sorted_values[correction]
    return order, sorted_values


def count_concordant_pairs(
    is_new_score: BoolArray,
    cell_indices: IntArray,
    weights: FloatArray | None,
    outcomes: IntArray,
    groupings: Sequence[IntArray],
) -> list[FloatArray]:
    """Sum, per grouping and group, the weight of pairs in which the event has the higher score.

    Ties count half. `is_new_score`, `cell_indices` and `weights` have an entry per row, sorted by
    score. `outcomes` (1, 0, or -1 if missing) and each of `groupings` have an entry per cell.
    """
    row_count = len(cell_indices)
    score_starts = np.append(np.flatnonzero(is_new_score), row_count)
    block_size = max(_BLOCK_ROW_COUNT, 4 * len(outcomes))  # Each block also has a cost per cell.
    nominal_edges = np.r_[0:row_count:block_size, row_count]
    block_edges = np.unique(score_starts[np.searchsorted(score_starts, nominal_edges)])
    group_counts = [int(groups.max()) + 1 for groups in groupings]

    def count_block(rows: slice) -> tuple[FloatArray, list[FloatArray]]:
        block_cells = cell_indices[rows].astype(np.intp)
        block_weights = None if weights is None else weights[rows]
        doubled_ranks = 2 * np.cumsum(is_new_score[rows], dtype=np.int32)
        stride = int(doubled_ranks[-1]) + 2
        pair_counts = []
        for groups, group_count in zip(groupings, group_counts, strict=True):
            # Group, rank and outcome in one integer. Rows with no outcome sort after every group.
            offsets: IntArray = np.arange(group_count + 1) * stride
            offsets = offsets.astype(np.dtype("i4" if offsets[-1] + stride < 2**31 else "i8"))
            cell_keys = np.where(outcomes < 0, offsets[-1], offsets[groups] + (outcomes > 0))
            keys: IntArray = cell_keys[block_cells]
            keys += doubled_ranks
            pair_counts.append(_count_ordered_pairs(keys, offsets, block_weights))
        return sum_by_key(block_cells, block_weights, len(outcomes)), pair_counts

    with ThreadPoolExecutor(2) as pool:
        blocks = list(pool.map(count_block, starmap(slice, pairwise(block_edges))))

    def sum_outcome_weights(groups: IntArray, group_count: int, outcome: int) -> FloatArray:
        mask = outcomes == outcome
        return np.array([sum_by_key(groups, cells * mask, group_count) for cells, _ in blocks])

    concordant_weights = []
    for index, (groups, group_count) in enumerate(zip(groupings, group_counts, strict=True)):
        events = sum_outcome_weights(groups, group_count, 1)
        non_events = sum_outcome_weights(groups, group_count, 0)
        within_blocks = np.array([pair_counts[index] for _, pair_counts in blocks])
        between_blocks = events * (non_events.cumsum(axis=0) - non_events)
        concordant_weights.append((within_blocks + between_blocks).sum(axis=0))
    return concordant_weights


def _count_ordered_pairs(
    keys: IntArray, offsets: IntArray, weights: FloatArray | None
) -> FloatArray:
    """Average, per range of `offsets`, the counts with tied events sorted last and first."""
    pair_counts = []
    for event_bit in (1, 0):
        if weights is None:
            keys.sort()
        else:
            order = np.argsort(keys)
            keys = keys[order]
            weights = weights[order]
        event_mask = (keys & 1) == event_bit
        event_rows = np.flatnonzero(event_mask)
        group_starts = np.searchsorted(keys, offsets)
        event_starts = np.searchsorted(event_rows, group_starts)
        if weights is None:
            event_counts = np.diff(event_starts)
            row_sums = np.add.reduceat(np.append(event_rows, 0), event_starts)[:-1]
            rank_sums = (event_counts > 0) * row_sums - event_counts * group_starts[:-1]
            pair_counts.append(rank_sums - event_counts * (event_counts - 1) // 2)
        else:
            cumulative = np.r_[0, np.cumsum(weights * ~event_mask)]
            event_counts = np.diff(event_starts, append=len(event_rows))
            event_groups = np.repeat(np.arange(len(offsets)), event_counts)
            weight_below = cumulative[event_rows] - cumulative[group_starts][event_groups]
            pair_weights = weights[event_rows] * weight_below
            pair_counts.append(sum_by_key(event_groups, pair_weights, len(offsets))[:-1])
        keys ^= 1
    return divide_or_nan(np.add(*pair_counts), 2)
