"""Reads DuckDB and SQLite files, read-only. Only names from the file's catalog reach the SQL."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
lazy import sqlite3

import polars as pl

from evenhand.exceptions import (
    InputError,
    Parameter,
    format_values,
    import_optional,
    quote_value,
    suggest_match,
)
from evenhand.io.batch import Batch
from evenhand.io.headers import ColumnSelection
from evenhand.preprocessing.vocabulary import fold_text

_BATCH_ROW_COUNT = 50_000


def open_duckdb(path: Path, table: str | None, exit_stack: ExitStack, temp_directory: Path) -> Any:
    """Return a table or view as a relation. A view cannot access other files or the network."""
    duckdb = import_optional("duckdb", "duckdb")
    import_optional("pyarrow", "duckdb")
    config = {"temp_directory": str(temp_directory), "autoinstall_known_extensions": False}
    connection = duckdb.connect(path, read_only=True, config=config)
    exit_stack.callback(connection.close)
    connection.execute("SET enable_external_access = false")
    catalog = connection.execute(
        "SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL"
    ).fetchall()
    identifiers = {
        name if schema == "main" else f"{schema}.{name}": _quote_identifier(schema, name)
        for schema, name in catalog
    }
    return connection.sql(f"FROM {identifiers[_select_table(table, list(identifiers))]}")


def read_sqlite(path: Path, table: str | None, selection: ColumnSelection) -> Iterator[Batch]:
    """Yield a table or view as text, since any SQLite column may hold any type."""
    _validate_sqlite_size(path)
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        catalog = connection.execute(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        table = _select_table(table, [name for (name,) in catalog])
        cursor = connection.execute(f"SELECT * FROM {_quote_identifier(table)}")
        indices = selection.locate_columns([column[0] for column in cursor.description])
        while rows := cursor.fetchmany(_BATCH_ROW_COUNT):
            columns = {
                name: [None if row[index] is None else str(row[index]) for row in rows]
                for name, index in indices.items()
            }
            yield Batch(pl.DataFrame(columns, dict.fromkeys(indices, pl.String)))


def _validate_sqlite_size(path: Path) -> None:
    """Reject a file that ends inside a page, whose missing bytes SQLite would read as nulls."""
    with path.open("rb") as stream:
        header = stream.read(18)
    page_size = int.from_bytes(header[16:])
    if path.stat().st_size % (page_size if page_size > 1 else 65_536):  # 1 encodes 65,536.
        raise InputError("The SQLite file is truncated.", hint="Copy or export it again.")


def _select_table(table: str | None, table_names: Sequence[str]) -> str:
    """Return the name that matches `table`, or the only name if `table` is None."""
    if table is not None and table in table_names:
        return table
    matches = [name for name in table_names if table is None or fold_text(name) == fold_text(table)]
    if len(matches) == 1:
        return matches[0]
    if not table_names:
        raise InputError("The database has no tables.")
    choices = format_values(table_names, 30)
    if table is None:
        raise InputError(
            f"The database has several tables: {choices}.",
            hint=t"Choose one with {Parameter('table')}.",
        )
    raise InputError(
        f"There is no table {quote_value(table)}.{suggest_match(table, table_names)} "
        f"The tables are {choices}.",
        field="table",
    )


def _quote_identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)
