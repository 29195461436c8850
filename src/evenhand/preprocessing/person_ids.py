"""Queries on a column of person IDs, for any engine."""

import math

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.io.id_hashing import HASH_DTYPE, NULL_IDS, list_null_hashes, sample_by_id
from evenhand.io.source import Frame, Source
from evenhand.stats.arrays import IntArray


def get_sampling_interval(row_count: float, max_row_count: int) -> int:
    """Return the smallest interval between sampled IDs that leaves about `max_row_count` rows."""
    return max(math.ceil(row_count / max_row_count), 1)


def select_identified_rows(
    source: Source, column: str, sampling_interval: int, **columns: nw.Expr
) -> Frame:
    """Select `column` as "id", and `columns`, from the rows of a sample of the non-null IDs."""
    rows = source.frame.select(id=source.get_column(column), **columns)
    rows = sample_by_id(rows, sampling_interval)
    return rows.with_columns(id=_normalize_id(source, column, nw.col("id"))).drop_nulls("id")


def count_ids(source: Source, column: str, sampling_interval: int) -> tuple[int, int]:
    """Count the rows and the distinct IDs in a sample of the non-null IDs."""
    rows = select_identified_rows(source, column, sampling_interval)
    # Not `n_unique`, whose SQL Postgres rejects.
    sizes = rows.group_by("id").agg(size=nw.len())
    query = sizes.select(row_count=nw.col("size").sum().cast(nw.Int64), id_count=nw.len())
    row_count, id_count = source.collect(query).row(0)
    return row_count or 0, id_count or 0


def read_person_codes(source: Source, column: str) -> IntArray:
    """Return a code for each row of `source`. A row without an ID is a person of its own."""
    query = source.frame.select(id=_normalize_id(source, column, source.get_column(column)))
    return encode_ids(source.collect(query))


def encode_ids(rows: pl.DataFrame) -> IntArray:
    """Replace each "id" with the index of its first row, or of its own row if it is null."""
    index = pl.col("index")
    code = pl.when(pl.col("id").is_null()).then(index).otherwise(index.first().over("id"))
    return rows.select("id").with_row_index().select(code).to_series().to_numpy().astype(np.intp)


def _normalize_id(source: Source, column: str, value: nw.Expr) -> nw.Expr:
    dtype = source.get_dtype(column)
    if dtype == HASH_DTYPE and source.frame.implementation.is_polars():
        return nw.when(~value.is_in(list_null_hashes())).then(value)
    if dtype.is_integer():
        return value
    text = value.cast(nw.String)
    return nw.when(~text.str.strip_chars().is_in(NULL_IDS)).then(text)
