"""What each of a record's tables hides."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from evenhand.auditing.suppression.counts import PublishedCounts
from evenhand.auditing.suppression.grid import SuppressionGrid, TableSuppression, is_disconnected

type SuppressionPlan = list[TableSuppression | None]  # Per table. None withholds it entirely.


def plan_suppression(published: PublishedCounts, min_cell: int) -> SuppressionPlan:
    """Choose the groups and tables to hide, so that no count under `min_cell` can be derived."""
    two_way_grids = [
        SuppressionGrid(published, index, min_cell) for index in published.find_tables(2)
    ]
    three_way_tables = published.find_tables(3)
    has_small_count = any(grid.small_mask.any() for grid in two_way_grids) or any(
        min(counts) < min_cell
        for index in three_way_tables
        for counts in published.layer_counts[index].values()
    )
    if two_way_grids and not has_small_count:
        return [
            None if index in three_way_tables and table.unknown else TableSuppression()
            for index, table in enumerate(published.tables)
        ]

    plan: SuppressionPlan = [None] * len(published.tables)
    # Two crossed tables that share people constrain each other, so only the first is kept.
    if two_way_grids and two_way_grids[0].protect_small_cells():
        for index in two_way_grids[0].cells_by_table:
            plan[index] = two_way_grids[0].get_table_suppression(index)
    for index in published.find_tables(1):
        if plan[index] is None:
            plan[index] = _plan_one_way_table(published, index, min_cell)
    for grid in two_way_grids[1:]:
        # The later attribute gives way, since the first two are protected together.
        if _has_linked_margins(grid, plan):
            later_index = grid.margin_tables[1]
            plan[later_index] = _hide_all_groups(published, later_index)
    for index in three_way_tables:
        crossed = plan[published.find_tables(2)[0]]
        if crossed and not crossed.is_empty and _is_derived_from_crossing(published, index):
            third_index = published.find_attribute_table(published.tables[index].attributes[2])
            plan[third_index] = _hide_all_groups(published, third_index)
    for index in _find_chained_tables(two_way_grids):
        plan[index] = _hide_all_groups(published, index)
    return plan


def _find_chained_tables(two_way_grids: list[SuppressionGrid]) -> set[int]:
    """Return the last table of each three attributes, of which one restricts both the others.

    With sex and a flag such as "woman of colour", the number of White people gives that of White
    men. A record has no table of every three attributes, but their pairs show the restrictions.
    """
    partners: defaultdict[int, list[int]] = defaultdict(list)
    for grid in two_way_grids:
        if grid.has_impossible_combination():
            row_table, column_table = grid.margin_tables
            partners[row_table].append(column_table)
            partners[column_table].append(row_table)
    return {max(index, *pair) for index in partners for pair in combinations(partners[index], 2)}


def _is_derived_from_crossing(published: PublishedCounts, index: int) -> bool:
    """Return whether a three-way table's last attribute nests with the crossing of the others.

    A flag such as "woman of colour" nests with neither sex nor race, yet sums their hidden cells.
    """
    groups = published.layer_counts[index]
    rows = {cell: row for row, cell in enumerate({labels[:2] for labels in groups})}
    columns = {label: column for column, label in enumerate({labels[2] for labels in groups})}
    linked_mask = np.zeros((len(rows), len(columns)), dtype=bool)
    for labels in groups:
        linked_mask[rows[labels[:2]], columns[labels[2]]] = True
    return is_disconnected(linked_mask)


def _has_linked_margins(grid: SuppressionGrid, plan: SuppressionPlan) -> bool:
    """Return whether one attribute's table reveals a small count when set against the other's.

    That happens where groups nest, as Hispanic or not does with race. Readers know which
    combinations are empty, so withholding the crossed table is not enough.
    """
    suppressions = {index: plan[index] or TableSuppression() for index in grid.margin_tables}
    if not all(suppression.is_empty for suppression in suppressions.values()) and grid.is_nested():
        return True
    return not grid.is_protected_by_margins(suppressions)


def _plan_one_way_table(published: PublishedCounts, index: int, min_cell: int) -> TableSuppression:
    grid = SuppressionGrid(published, index, min_cell)
    if grid.protect_small_cells():
        return grid.get_table_suppression(index)
    return _hide_all_groups(published, index)


def _hide_all_groups(published: PublishedCounts, index: int) -> TableSuppression:
    all_groups = frozenset(published.layer_counts[index])
    return TableSuppression(all_groups, bool(published.tables[index].unknown))
