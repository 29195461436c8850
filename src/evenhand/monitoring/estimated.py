"""Groups that are known only by probabilities: expected sizes, and rates by regression."""

from dataclasses import replace

import numpy as np

from evenhand.aggregation.time_series import PeriodAggregates
from evenhand.comparison.estimated_rates import MIN_COMPLETE_SHARE, build_cell_products
from evenhand.comparison.schema import PassBlocker
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.memberships import ESTIMATED_ATTRIBUTE
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, sum_by_key
from evenhand.stats.membership import compute_independent_sizes, invert_gram_matrix

_PRODUCT_PREFIX = "product"
_MIN_EFFECTIVE_SIZE = 2
_NOTE = (
    "Groups are estimated. Their counts are expected values, and their rates come from a "
    "regression on the probabilities in each period. That assumes calibrated probabilities, and "
    "decisions that within a group do not depend on surname or address."
)


def split_cells_by_membership(aggregates: PeriodAggregates, labels: list[str]) -> PeriodAggregates:
    """Divide each cell's people among the groups, in proportion to their probabilities."""
    cube = aggregates.cube
    if cube.repeats:
        raise InputError(
            t"People repeat in {quote_value(cube.repeats.summary.column)}, and monitoring by "
            t"{Parameter('probabilities')} requires one row per person.",
            hint="Keep each person's first row.",
        )
    products = build_cell_products(cube, len(labels))
    sizes = products.sum(axis=1)
    if not sizes.any():
        raise InputError(t"No row has both a decision and {Parameter('probabilities')}.")
    # The last row is the unknown group. People with no decision follow the overall shares.
    unknown_sizes = cube.person_counts * (cube.sums["has_probabilities"] == 0)
    counts = np.vstack([sizes, unknown_sizes])
    blank_counts = (
        np.outer(counts.sum(axis=1) / counts.sum(), cube.restore_blank_cells().person_counts)
        * cube.get_blank_mask()
    )
    codes, cells = np.nonzero(counts + blank_counts)
    products = np.pad(products, ((0, 1), (0, 0), (0, 0)))[codes, :, cells]
    cube = replace(
        cube.select_cells(cells),
        attributes=[
            Attribute(ESTIMATED_ATTRIBUTE, labels, np.where(codes < len(labels), codes, -1))
        ],
        person_counts=counts[codes, cells],
        weights=counts[codes, cells],
        blank_sizes=dict.fromkeys(cube.blank_sizes, blank_counts[codes, cells]),
        sums={f"{_PRODUCT_PREFIX}{index}": column for index, column in enumerate(products.T)},
    )
    bands = aggregates.score_bands
    return replace(
        aggregates,
        cube=cube,
        period_indices=aggregates.period_indices[cells],
        score_bands=None if bands is None else bands[cells],
        notes=[*aggregates.notes, _NOTE],
    )


def has_estimated_groups(cube: Cube) -> bool:
    """Return whether `cube` comes from `split_cells_by_membership`."""
    return f"{_PRODUCT_PREFIX}0" in cube.sums


def find_incomplete_blocker(cube: Cube) -> PassBlocker | None:
    """Return why too few of the people in `cube` enter the estimates for a pass, or None."""
    decided_count = cube.person_counts.sum()
    complete_count = cube.person_counts[cube.attributes[0].codes >= 0].sum()
    total_count = cube.restore_blank_cells().person_counts.sum()
    if complete_count >= MIN_COMPLETE_SHARE * total_count:
        return None
    is_mostly_unknown = decided_count - complete_count > total_count - decided_count
    return "unknown_group" if is_mostly_unknown else "missing_decisions"


def regress_blocks(
    cube: Cube,
    numerator_mask: BoolArray,
    denominator_mask: BoolArray,
    blocks: IntArray,
    block_count: int,
) -> tuple[FloatArray, FloatArray]:
    """Return the effective k and n of each non-empty group (rows) in each block (columns).

    k may lie outside 0 to n. Clipping it would bias the sums over many small blocks.
    """
    codes = cube.attributes[0].codes
    used_codes = np.unique(codes[codes >= 0])
    group_count = len(used_codes)
    mask = denominator_mask & (codes >= 0)
    keys = blocks[mask] * group_count + np.searchsorted(used_codes, codes[mask])

    def sum_by_block(values: FloatArray) -> FloatArray:
        sums = sum_by_key(keys, values[mask], block_count * group_count)
        return sums.reshape(block_count, group_count)

    columns = [sum_by_block(cube.sums[f"{_PRODUCT_PREFIX}{code}"]) for code in used_codes]
    inverses = np.array(list(map(invert_gram_matrix, np.stack(columns, axis=2))))
    rates = np.matvec(np.nan_to_num(inverses), sum_by_block(cube.weights * numerator_mask))
    n = np.array(list(map(compute_independent_sizes, inverses)))
    n *= n >= _MIN_EFFECTIVE_SIZE
    return (rates * n).T, n.T
