"""Outcomes that are known after only one of the two decisions."""

import numpy as np

from evenhand.comparison.group_index import GroupIndex
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan

_MAX_ONE_SIDED_COVERAGE_RATIO = 0.1
_MIN_ONE_SIDED_GROUP_SIZE = 20  # Fewer people can lack outcomes by chance.


def find_one_sided_groups(groups: GroupIndex, outcome: IntArray) -> BoolArray:
    """Mask the groups whose outcomes, or whose table's, are known almost only after one decision.

    Only approved applicants can repay a loan. Rates across both decisions would then be wrong.
    """
    cube = groups.cube
    side_counts = [cube.person_counts * (cube.favorable == side) for side in (0, 1)]
    cell_counts = [*side_counts, *(counts * (outcome >= 0) for counts in side_counts)]
    table_counts = np.array([groups.sum_cells_by_table(counts) for counts in cell_counts])
    group_counts = np.array([groups.sum_by_group(counts) for counts in cell_counts])

    def is_one_sided(counts: FloatArray) -> BoolArray:
        coverage = divide_or_nan(counts[2:], counts[:2])
        return np.asarray(
            coverage.min(axis=0) <= _MAX_ONE_SIDED_COVERAGE_RATIO * coverage.max(axis=0)
        )

    large_mask = group_counts[:2].min(axis=0) >= _MIN_ONE_SIDED_GROUP_SIZE
    group_mask: BoolArray = is_one_sided(group_counts) & large_mask & group_counts[2:].any(axis=0)
    return is_one_sided(table_counts)[groups.table_indices] | group_mask
