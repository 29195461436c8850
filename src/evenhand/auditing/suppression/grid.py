"""Complementary suppression in a two-way table, as a minimum-cost flow.

People can be moved around any cycle of cells without changing a total. So for each small count we
hide a cheap set of cycles along which it could rise to `min_cell`. What is published is then
equally true of data in which that count is not small.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from evenhand.auditing.suppression.counts import GroupLabels, PublishedCounts
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

MAX_CELL_COUNT = 600  # The search is quadratic in this, so a larger table is withheld.
UNKNOWN = -2  # The last two rows and columns of a grid.
TOTAL = -1
# Hiding a reference hides every ratio, and a margin is worth more than a cell.
_CELL_COST = 1
_MARGIN_EXTRA_COST = 3
_REFERENCE_EXTRA_COST = 20
_UNKNOWN_COST = 2
_MIN_EXPECTED_SIZE = 2

type Cell = tuple[int, int]


@dataclass(frozen=True)
class TableSuppression:
    """What one table must not show."""

    groups: frozenset[GroupLabels] = frozenset()
    hides_unknown: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.groups or self.hides_unknown)


class SuppressionGrid:
    """One attribute or two crossed, bordered by the unknowns and the totals.

    Cells such as women of unknown race are never published, but follow by subtraction.
    """

    def __init__(self, published: PublishedCounts, table_index: int, min_cell: int) -> None:
        self.min_cell = min_cell
        attributes = published.tables[table_index].attributes
        margin_tables = [published.find_attribute_table(name) for name in attributes]
        self.margin_tables = margin_tables
        row_table = margin_tables[0]
        rows = list(published.layer_counts[row_table])
        columns: list[GroupLabels] = []
        self.cells_by_table = {row_table: {row: (i, TOTAL) for i, row in enumerate(rows)}}
        self.unknown_cell_by_table = {row_table: (UNKNOWN, TOTAL)}
        if len(margin_tables) == 2:
            column_table = margin_tables[1]
            columns = list(published.layer_counts[column_table])
            self.cells_by_table[column_table] = {
                column: (TOTAL, j) for j, column in enumerate(columns)
            }
            self.unknown_cell_by_table[column_table] = (TOTAL, UNKNOWN)
            self.cells_by_table[table_index] = {
                row + column: (i, j)
                for (i, row), (j, column) in product(enumerate(rows), enumerate(columns))
                if row + column in published.layer_counts[table_index]
            }

        shape = (len(rows) + 2, len(columns) + 2)
        counts = np.zeros((*shape, len(published.totals)), dtype=np.int64)
        costs = np.zeros(shape)
        for index, cell_by_group in self.cells_by_table.items():
            base_cost = _CELL_COST + _MARGIN_EXTRA_COST * (index in margin_tables)
            for labels, cell in cell_by_group.items():
                counts[cell] = published.layer_counts[index][labels]
                is_reference = labels in published.references[index]
                costs[cell] = base_cost + _REFERENCE_EXTRA_COST * is_reference
        for cell in self.unknown_cell_by_table.values():
            costs[cell] = _UNKNOWN_COST
        counts[TOTAL, TOTAL] = published.totals
        counts[:, UNKNOWN] = counts[:, TOTAL] - counts[:, :UNKNOWN].sum(axis=1)
        counts[UNKNOWN] = counts[TOTAL] - counts[:UNKNOWN].sum(axis=0)

        sizes = counts.sum(axis=2)
        self.counts = counts
        self.non_empty_mask = sizes > 0
        self.small_mask: BoolArray = self.non_empty_mask & (counts < min_cell).any(axis=2)
        self.hidden_mask = self.small_mask.copy()
        self.costs = costs + (costs > 0) * sizes / (sizes[TOTAL, TOTAL] + 1)
        # Every row and column sums to zero once its total is negated.
        self.signs = np.ones_like(sizes)
        self.signs[TOTAL] *= -1
        self.signs[:, TOTAL] *= -1

    def protect_small_cells(self) -> bool:
        """Hide cells until every small count could be `min_cell`. False if that is impossible."""
        is_too_large = self.small_mask.any() and self.small_mask.size > MAX_CELL_COUNT
        if self.small_mask[TOTAL, TOTAL] or is_too_large:
            return False
        small_counts = np.argwhere(self.non_empty_mask[..., None] & (self.counts < self.min_cell))
        return all(
            self._protect_cell((row, column), self.counts[..., layer].copy())
            for row, column, layer in small_counts.tolist()
        )

    def is_nested(self) -> bool:
        """Return whether some groups of one attribute hold the same people as some of the other."""
        return is_disconnected(self.non_empty_mask[:UNKNOWN, :UNKNOWN])

    def has_impossible_combination(self) -> bool:
        """Return whether a combination is empty, though the sizes of its groups predict people."""
        sizes = self.counts[:UNKNOWN, :UNKNOWN].sum(axis=2).astype(float)
        expected_sizes = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / max(sizes.sum(), 1)
        return bool((expected_sizes[sizes == 0] >= _MIN_EXPECTED_SIZE).any())

    def is_protected_by_margins(self, suppressions: Mapping[int, TableSuppression]) -> bool:
        """Return whether, with the crossed table withheld, the margins need hide nothing more."""
        if self.small_mask.size > MAX_CELL_COUNT:
            return not self.is_nested()
        self.hidden_mask[:TOTAL, :TOTAL] = True
        for index, suppression in suppressions.items():
            self.hidden_mask[self.unknown_cell_by_table[index]] |= suppression.hides_unknown
            for labels in suppression.groups:
                self.hidden_mask[self.cells_by_table[index][labels]] = True
        hidden_count = self.hidden_mask.sum()
        return self.protect_small_cells() and bool(self.hidden_mask.sum() == hidden_count)

    def get_table_suppression(self, table_index: int) -> TableSuppression:
        cell_by_group = self.cells_by_table[table_index]
        groups = (labels for labels, cell in cell_by_group.items() if self.hidden_mask[cell])
        if table_index in self.unknown_cell_by_table:
            hides_unknown = self.hidden_mask[self.unknown_cell_by_table[table_index]]
        else:  # A crossed table's unknown count is a sum of cells, so it would constrain them.
            hides_unknown = self.hidden_mask[UNKNOWN].any() or self.hidden_mask[:, UNKNOWN].any()
        return TableSuppression(frozenset(groups), bool(hides_unknown))

    def _protect_cell(self, target: Cell, counts: IntArray) -> bool:
        """Move `counts` along cycles, hiding their cells, until `target` reaches `min_cell`."""
        while (deficit := self.min_cell - counts[target]) > 0:
            capacity = counts - 1  # A group that is listed as hidden is known to be non-empty.
            increase_costs = self.costs * ~self.hidden_mask + 1e-3 / np.clip(capacity, 1, deficit)
            increase_costs[~self.non_empty_mask] = np.inf
            increase_costs[TOTAL, TOTAL] = increase_costs[target] = np.inf
            decrease_costs = np.where(capacity > 0, increase_costs, np.inf)
            same_sign_mask = self.signs == self.signs[target]
            cycle = _find_cheapest_cycle(
                np.where(same_sign_mask, increase_costs, decrease_costs),
                np.where(same_sign_mask, decrease_costs, increase_costs),
                target,
            )
            if not cycle:
                return False
            changes = {
                cell: direction * self.signs[cell] * self.signs[target] for cell, direction in cycle
            }
            flow = min([deficit, *(capacity[cell] for cell in changes if changes[cell] < 0)])
            for cell, change in changes.items():
                counts[cell] += change * flow
                self.hidden_mask[cell] = True
        return True


def is_disconnected(linked_mask: BoolArray) -> bool:
    """Return whether the non-empty rows of `linked_mask` form blocks that share no column."""
    linked_mask = linked_mask[linked_mask.any(axis=1)]
    reached_mask = np.arange(len(linked_mask)) == 0
    while True:
        expanded_mask = linked_mask[:, linked_mask[reached_mask].any(axis=0)].any(axis=1)
        if (expanded_mask == reached_mask).all():
            return not reached_mask.all()
        reached_mask = expanded_mask


def _find_cheapest_cycle(
    row_to_column_costs: FloatArray, column_to_row_costs: FloatArray, start: Cell
) -> list[tuple[Cell, int]]:
    """Find by Bellman-Ford the cheapest cycle through `start`; empty if there is none.

    Each cell comes with its direction: 1 from its row to its column, and -1 the other way.
    """
    start_row, start_column = start
    column_distances = np.full(row_to_column_costs.shape[1], np.inf)
    column_distances[start_column] = 0
    while True:
        row_distances = (column_to_row_costs + column_distances).min(axis=1)
        via_rows = (row_to_column_costs + row_distances[:, None]).min(axis=0)
        if not (via_rows < column_distances).any():
            break
        column_distances = np.minimum(column_distances, via_rows)
    if np.isinf(row_distances[start_row]):
        return []
    cycle = [(start, 1)]
    row = start_row
    while True:
        column = int(np.argmin(column_to_row_costs[row] + column_distances))
        cycle.append(((row, column), -1))
        if column == start_column:
            return cycle
        row = int(np.argmin(row_to_column_costs[:, column] + row_distances))
        cycle.append(((row, column), 1))
