"""Copies a pipe, which can be read only once, and recognises the file that it came from."""

import hashlib
import shutil
import sys
from pathlib import Path

from evenhand.exceptions import InputError

# A pipe has no path, so only its content shows that an output would overwrite its source.
_digest_by_size: dict[int, bytes] = {}


def copy_pipe(path: Path, copy_path: Path) -> None:
    """Copy the named pipe `path`, or standard input if it is "-", to `copy_path`."""
    is_stdin = str(path) == "-"
    if is_stdin and sys.stdin.isatty():
        raise InputError("'-' reads standard input, but nothing is piped in.")
    with copy_path.open("xb") as target:
        if is_stdin:
            shutil.copyfileobj(sys.stdin.buffer, target)
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, target)
    if size := copy_path.stat().st_size:
        _digest_by_size[size] = _hash_file(copy_path)


def is_piped_input(path: Path) -> bool:
    """Whether `path` has the content of a pipe that this process has read."""
    digest = _digest_by_size.get(path.stat().st_size)
    return digest is not None and digest == _hash_file(path)


def _hash_file(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
