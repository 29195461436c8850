"""Opens data frames. An in-memory frame is converted to polars; a lazy one stays in its engine."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.exceptions import InputError
from evenhand.io.column_aliases import build_column_aliases
from evenhand.io.enum_encoding import EnumEncoder
from evenhand.io.headers import ColumnSelection
from evenhand.io.readers.arrays import convert_arrays, convert_pandas_series
from evenhand.io.source import Source

_SOURCE_NAME = "data frame"
_MIN_ROWS_TO_ENCODE = 100_000


def open_frame(data: Any, selection: ColumnSelection) -> Source:
    """Open a mapping of arrays, or a frame of any engine."""
    data = nw.to_native(data, pass_through=True)
    columns = _convert_eager_columns(data, selection)
    if columns is None:
        return _open_lazy_frame(data, selection)
    aliases = build_column_aliases(columns, is_polars=True)
    frame = pl.DataFrame({aliases.get(name, name): column for name, column in columns.items()})
    if frame.height >= _MIN_ROWS_TO_ENCODE and not selection.include_all_columns:
        frame = EnumEncoder().encode_frame(frame)
    return Source(
        nw.from_native(frame.lazy()), _SOURCE_NAME, row_count=frame.height, column_aliases=aliases
    )


def _convert_eager_columns(data: Any, selection: ColumnSelection) -> dict[str, pl.Series] | None:
    """Convert the selected columns to polars, or return None if `data` is not in memory."""
    if isinstance(data, Mapping):
        keys = list(data)
        indices = selection.locate_columns([str(key) for key in keys])
        arrays = {name: data[keys[index]] for name, index in indices.items()}
        return _convert_mapping(arrays, selection)
    if nw.dependencies.is_pandas_dataframe(data):
        if selection.count_matches([name for name in data.index.names if name not in data.columns]):
            data = data.reset_index(allow_duplicates=True)
        indices = selection.locate_columns([str(name) for name in data.columns])
        return {name: convert_pandas_series(data.iloc[:, index]) for name, index in indices.items()}
    if type(data).__module__ == "pyarrow.lib" and hasattr(data, "column_names"):
        indices = selection.locate_columns(data.column_names)
        return {name: pl.Series(data.column(index)) for name, index in indices.items()}
    if isinstance(data, pl.DataFrame):
        indices = selection.locate_columns(data.columns)
        return {name: data.to_series(index) for name, index in indices.items()}
    return None


def _convert_mapping(arrays: Mapping[str, Any], selection: ColumnSelection) -> dict[str, pl.Series]:
    try:
        return convert_arrays(arrays)
    except InputError:
        if not selection.is_count_table:
            raise
        # The other entries are read only to find totals, and need not be columns.
        return convert_arrays({name: arrays[name] for name in selection.columns})


def _open_lazy_frame(data: Any, selection: ColumnSelection) -> Source:
    """Select columns by index, so that no engine parses a user's column name."""
    is_polars = isinstance(data, pl.LazyFrame)
    is_duckdb = nw.dependencies.is_duckdb_relation(data)
    is_spark = type(data).__module__.startswith("pyspark.sql") and hasattr(data, "toDF")
    if not (is_polars or is_duckdb or is_spark or nw.dependencies.is_ibis_table(data)):
        raise InputError(
            f"Evenhand cannot read a {type(data).__name__}.",
            hint="Pass a path, a dict of arrays, or a table from pandas, polars, PyArrow, DuckDB, "
            "Ibis or PySpark.",
        )
    header = data.collect_schema().names() if is_polars else list(data.columns)
    index_by_name = selection.locate_columns(header)
    aliases = build_column_aliases(index_by_name, is_polars=is_polars)
    indices = {aliases.get(name, name): index for name, index in index_by_name.items()}
    if is_polars:
        data = data.select(pl.nth(index).alias(name) for name, index in indices.items())
    elif is_duckdb:
        data = _select_duckdb_columns(data, indices)
    elif is_spark:
        data = data.toDF(*(f"c{index}" for index in range(len(header))))
        data = data.select([data[index].alias(name) for name, index in indices.items()])
    else:
        columns = {name: _convert_ibis_enum(data[header[index]]) for name, index in indices.items()}
        data = data.select([column.name(name) for name, column in columns.items()])
    return Source(nw.from_native(data), _SOURCE_NAME, column_aliases=aliases)


def _convert_ibis_enum(column: Any) -> Any:
    """Make a Postgres enum text. Ibis types it as a string, and so would omit a cast."""
    return column.concat("") if column.type().is_string() else column


def _select_duckdb_columns(relation: Any, indices: dict[str, int]) -> Any:
    """Select under placeholder names and then rename, so that no user's name reaches the SQL."""
    name_by_placeholder = {f"c{position}": name for position, name in enumerate(indices)}
    projection = ", ".join(
        f"#{indices[name] + 1} AS {placeholder}"
        for placeholder, name in name_by_placeholder.items()
    )
    return nw.from_native(relation.project(projection)).rename(name_by_placeholder)
