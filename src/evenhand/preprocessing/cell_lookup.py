"""The cell of each row, found by its keys."""

import math

import numpy as np
import polars as pl

from evenhand.stats.arrays import IntArray

_MAX_LOOKUP_TABLE_SIZE = 1_000_000


def match_rows_to_cells(rows: pl.DataFrame, cells: pl.DataFrame) -> tuple[IntArray, IntArray]:
    """Return the cell index and the row index of each pair with equal keys, in row order.

    Both frames have the same schema, and null equals null.
    """
    code_counts = [_count_codes(dtype) for dtype in cells.dtypes]
    table_size = math.prod(code_counts)
    if not 0 < table_size <= _MAX_LOOKUP_TABLE_SIZE or cells.is_duplicated().any():
        joined = rows.with_row_index("row_index").join(
            cells.with_row_index("cell_index"),
            on=cells.columns,
            nulls_equal=True,
            maintain_order="left",
        )
        return _to_indices(joined["cell_index"]), _to_indices(joined["row_index"])
    # Indexing a table by the keys' codes takes a quarter of the time of a hash join.
    table = np.full(table_size, -1)
    table[_combine_codes(cells, code_counts)] = np.arange(cells.height)
    cell_indices = table.take(_combine_codes(rows, code_counts))
    row_indices = np.flatnonzero(cell_indices >= 0)
    if len(row_indices) < rows.height:
        cell_indices = cell_indices[row_indices]
    return cell_indices, row_indices


def _count_codes(dtype: pl.DataType) -> int:
    """Count the values of `dtype`, null included, or return 0 if it does not enumerate them."""
    if isinstance(dtype, pl.Enum):
        return len(dtype.categories) + 1
    return 3 if dtype == pl.Boolean else 0


def _combine_codes(keys: pl.DataFrame, code_counts: list[int]) -> IntArray:
    combined = pl.lit(0, pl.UInt32)
    for name, code_count in zip(keys.columns, code_counts, strict=True):
        codes = pl.col(name).to_physical().cast(pl.UInt32).fill_null(code_count - 1)
        combined = combined * code_count + codes
    return _to_indices(keys.select(combined).to_series())


def _to_indices(column: pl.Series) -> IntArray:
    return column.to_numpy().astype(np.intp)
