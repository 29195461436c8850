"""Reads the current version of a Delta Lake table."""

from pathlib import Path
from typing import Any

import polars as pl

from evenhand.exceptions import InputError, import_optional


def list_delta_files(directory: Path) -> list[Path]:
    """List the files that determine the table's rows: its live data files and its commits."""
    data_paths = [Path(uri) for uri in _open_table(directory).file_uris()]
    # A shallow clone refers to the files of another table, which may be remote.
    if not all(path.is_file() for path in data_paths):
        raise InputError(
            "The Delta Lake log refers to files that are missing or not local.",
            hint="Copy the whole table, or export it.",
        )
    return [*data_paths, *directory.glob("_delta_log/*.json")]


def scan_delta(directory: Path) -> pl.LazyFrame:
    """Scan the table, without the files and rows that its log has removed."""
    return pl.scan_delta(_open_table(directory), credential_provider=None)


def _open_table(directory: Path) -> Any:
    return import_optional("deltalake", "delta").DeltaTable(directory.resolve())
