"""Decides which files of a directory make up its table."""

from collections.abc import Sequence
from pathlib import Path

from evenhand.exceptions import InputError, quote_value

_DATA_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".gz", ".jsonl", ".ndjson", ".parquet"),
    *(".xlsx", ".xlsm", ".xls", ".ods"),
    *(".dta", ".sav", ".zsav", ".sas7bdat", ".xpt"),
}
_TABLE_LOG_PATTERNS = {
    "a Delta Lake": "_delta_log",
    "a Hudi": ".hoodie",
    "an Iceberg": "metadata/*.metadata.json",
}


def is_delta_table(path: Path) -> bool:
    """Whether `path` is the root directory of a Delta Lake table."""
    return (path / "_delta_log").is_dir()


def is_ignored(relative_path: Path) -> bool:
    """Whether a part of the path is hidden, a Spark work file, an Excel lock file or a README."""
    return any(
        part.lower().startswith((".", "_", "~$", "readme")) and "=" not in part
        for part in relative_path.parts
    )


def list_data_files(directory: Path) -> list[Path]:
    """List the data files of `directory` at any depth, with Parquet files first."""
    relative_paths = [
        relative_path
        for path in sorted(directory.rglob("*"))
        if path.suffix.lower() in _DATA_SUFFIXES and path.is_file()
        if not is_ignored(relative_path := path.relative_to(directory))
    ]
    name = quote_value(directory.resolve().name, 200)
    if not relative_paths:
        raise InputError(f"The directory {name} has no data files.")
    # A subdirectory that is not a partition, such as "old", may repeat the rows above it.
    nested_paths = [
        path
        for path in relative_paths
        if not _is_parquet(path) and not all("=" in part for part in path.parts[:-1])
    ]
    if nested_paths and any(len(path.parts) == 1 for path in relative_paths):
        raise InputError(
            f"The directory {name} has data files at its top level, and {len(nested_paths):,} "
            f"more in subdirectories, such as {quote_value(nested_paths[0].as_posix(), 200)}.",
            hint="Give a quoted pattern: 'DIRECTORY/*.csv' for the top level, or "
            "'DIRECTORY/**/*.csv' for every level.",
        )
    return [directory / path for path in sorted(relative_paths, key=_is_parquet, reverse=True)]


def reject_logged_tables(paths: Sequence[Path]) -> None:
    """Reject the Parquet files of a table whose log alone says which of them are current."""
    parents = {path.parent for path in paths if _is_parquet(path)}
    directories = {directory for parent in parents for directory in parent.resolve().parents}
    for directory in directories | {parent.resolve() for parent in parents}:
        for table_kind, pattern in _TABLE_LOG_PATTERNS.items():
            if any(directory.glob(pattern)):
                raise InputError(
                    f"The files belong to {table_kind} table, {quote_value(directory.name, 200)}, "
                    "and may include rows that it has removed.",
                    hint="Give the table's own directory."
                    if is_delta_table(directory)
                    else "Export the table, or pass it as a frame.",
                )


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"
