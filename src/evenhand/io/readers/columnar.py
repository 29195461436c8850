"""Scans Parquet and Arrow files, and Delta Lake tables."""

from pathlib import Path
from urllib.parse import unquote

import polars as pl

from evenhand.io.formats import FileFormat
from evenhand.io.readers.delta import scan_delta

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def scan_columnar(path: Path, file_format: FileFormat) -> pl.LazyFrame:
    """Scan `path`. For Parquet, a directory such as `year=2026` adds a text column."""
    if file_format == "delta":
        return scan_delta(path)
    if file_format == "arrow":
        return pl.scan_ipc(path, glob=False, hive_partitioning=False)
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    stored_schema = scan.collect_schema()
    for directory_name in path.parts[:-1]:
        key, equals_sign, value = directory_name.partition("=")
        if equals_sign and unquote(key) not in stored_schema:
            label = None if value == _HIVE_NULL else unquote(value)
            scan = scan.with_columns(pl.lit(label, pl.String).alias(unquote(key)))
    return scan
