"""Data types for formats that store every number as a float."""

import polars as pl


def cast_whole_floats(column: pl.Series) -> pl.Series:
    """Cast whole floats to integers, since the label 1 is stored as 1.0, and Null to text."""
    if column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    return column.cast(pl.String) if column.dtype == pl.Null else column
