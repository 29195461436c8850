"""Expands paths, glob patterns, directories and pipes into a list of files."""

import glob
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, quote_value, suggest_match
from evenhand.io.directories import (
    is_delta_table,
    is_ignored,
    list_data_files,
    reject_logged_tables,
)
from evenhand.io.piped_input import copy_pipe


def expand_paths(
    patterns: Iterable[PathLike], get_temp_directory: Callable[[], Path]
) -> list[Path]:
    """List the distinct files and Delta tables that `patterns` name. A pipe is copied."""
    path_by_resolved: dict[Path, Path] = {}
    for pattern in patterns:
        pattern = os.fspath(pattern)
        path = Path(pattern).expanduser()
        if pattern == "-" or path.is_fifo():
            copy_path = Path(tempfile.mkdtemp(dir=get_temp_directory()), "standard input")
            copy_pipe(path, copy_path)
            matches = [copy_path]
        else:
            matches = _find_files(pattern, path)
        for match in matches:
            path_by_resolved.setdefault(match.resolve(), match)
    paths = list(path_by_resolved.values())
    if len(paths) > 1:  # The shell may have expanded a pattern.
        paths = [path for path in paths if "_temporary" not in path.parts[:-1]] or paths
        reject_logged_tables(paths)
    if not paths:
        raise InputError("No files were given.")
    return paths


def _find_files(pattern: str, path: Path) -> list[Path]:
    if pattern and (path.is_file() or is_delta_table(path)):
        return [path]
    if pattern and path.is_dir():
        return list_data_files(path)
    if "://" in pattern:
        raise InputError(
            "Evenhand reads local files and makes no network call.", hint="Download the file first."
        )
    root = next((parent for parent in path.parents if parent.is_dir()), Path())
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if files := [
        match for match in matches if match.is_file() and not is_ignored(match.relative_to(root))
    ]:
        return files
    sibling_names = (entry.name for entry in path.parent.iterdir()) if path.parent.is_dir() else ()
    raise InputError(
        f"There is no file {quote_value(path.name if path.is_absolute() else pattern, 200)}."
        f"{suggest_match(path.name, sibling_names)}"
    )
