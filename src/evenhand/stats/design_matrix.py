"""A sparse additive design: a linear spline per numeric predictor, an indicator per level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenhand.stats.arrays import FloatArray, IntArray
from evenhand.stats.binning import compute_sample_quantiles, pool_rare_levels

_MAX_TOTAL_LEVEL_COUNT = 1_200  # Shared among the high-cardinality predictors.
_HIGH_CARDINALITY = 30
_MIN_LEVEL_SIZE = 10
_ROWS_PER_SEGMENT = 150
_MAX_SEGMENT_COUNT = 8


class Predictor(NamedTuple):
    """Numbers or, if `level_count` is given, category codes from 0. NaN is missing."""

    values: FloatArray
    level_count: int | None = None


@dataclass(frozen=True)
class DesignMatrix:
    matrix: sparse.csr_array
    blocks: list[slice]  # The columns of each predictor. Column 0 is the intercept.


class _Basis(NamedTuple):
    """One predictor's columns. Each entry gives every row a column index and a value."""

    column_count: int
    entries: list[tuple[IntArray, FloatArray]]


def build_design_matrix(
    predictors: Sequence[Predictor], row_count: int, *, keep_rare_levels: bool = False
) -> DesignMatrix:
    """Expand `predictors`. Unless `keep_rare_levels`, a category's rare levels share a column."""
    level_counts = [predictor.level_count or 0 for predictor in predictors]
    high_cardinality_count = sum(count > _HIGH_CARDINALITY for count in level_counts)
    max_code = _MAX_TOTAL_LEVEL_COUNT // max(high_cardinality_count, 2)
    segment_count = int(np.clip(row_count // _ROWS_PER_SEGMENT, 1, _MAX_SEGMENT_COUNT))

    column_indices = [np.zeros(row_count, np.int32)]
    entry_values = [np.ones(row_count)]
    blocks = []
    column_count = 1
    for values, level_count in predictors:
        if level_count is None:
            basis = _build_linear_spline_basis(values, segment_count)
        elif keep_rare_levels:
            basis = _build_indicator_basis(pool_rare_levels(values, level_count, level_count + 1))
        else:
            codes = pool_rare_levels(values, level_count, max_code, _MIN_LEVEL_SIZE)
            basis = _build_indicator_basis(codes)
        for basis_columns, basis_values in basis.entries:
            column_indices.append((column_count + basis_columns).astype(np.int32))
            entry_values.append(basis_values)
        blocks.append(slice(column_count, column_count + basis.column_count))
        column_count += basis.column_count

    data = np.array(entry_values).T.ravel()
    indices = np.array(column_indices).T.ravel()
    row_starts = np.arange(row_count + 1, dtype=np.int32) * len(column_indices)
    matrix = sparse.csr_array((data, indices, row_starts), shape=(row_count, column_count))
    return DesignMatrix(matrix, blocks)


def _build_indicator_basis(codes: IntArray) -> _Basis:
    return _Basis(int(codes.max(initial=0)) + 1, [(codes, np.ones(len(codes)))])


def _build_linear_spline_basis(values: FloatArray, segment_count: int) -> _Basis:
    """Split each value between its two neighbouring knots. Column 0 is for missing values."""
    missing_mask = np.isnan(values)
    observed = values[~missing_mask]
    if not len(observed) or observed.min() == observed.max():
        return _Basis(2, [((~missing_mask).astype(np.intp), np.ones(len(values)))])
    inner_knots = compute_sample_quantiles(values, np.arange(1, segment_count) / segment_count)
    knots = np.union1d(inner_knots, [observed.min(), observed.max()])
    position = np.where(missing_mask, 0, np.interp(values, knots, np.arange(len(knots)) + 1.0))
    lower_column = np.minimum(position.astype(np.intp), len(knots) - 1)
    fraction = position - lower_column
    return _Basis(len(knots) + 1, [(lower_column, 1 - fraction), (lower_column + 1, fraction)])
