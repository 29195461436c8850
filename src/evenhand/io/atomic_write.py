"""Atomic file writes that never overwrite an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, quote_path
from evenhand.io.piped_input import is_piped_input


def validate_output_path(path: PathLike, input_paths: Iterable[Path] = ()) -> None:
    """Raise InputError if `path` is not writable or is the same file as one of `input_paths`."""
    path = Path(path)
    with _translate_os_errors(path):
        directory = Path(os.path.realpath(path)).parent
        if not directory.is_dir():
            raise _build_error(path, "its directory does not exist", "Create the directory first.")
        if _is_existing(path):
            if not path.is_file():
                raise _build_error(path, "it is a directory or a device", "Give a file name.")
            if any(Path(other).exists() and path.samefile(other) for other in input_paths):
                raise _build_error(path, "it is an input file", "Choose another name.")
            if is_piped_input(path):
                raise _build_error(path, "it holds the piped input", "Choose another name.")
            if not os.access(path, os.W_OK):
                raise _build_error(path, "it is read-only")
        if not os.access(directory, os.W_OK):
            raise _build_error(path, "its directory is read-only")


def write_atomically(path: PathLike, content: bytes, *, input_paths: Iterable[Path] = ()) -> None:
    """Write all of `content` to `path`, or leave the existing file unchanged."""
    validate_output_path(path, input_paths)
    target = Path(os.path.realpath(path))  # Write through a symlink instead of replacing it.
    # Not tempfile, whose files ignore the umask and stay private to their owner.
    temporary_path = target.with_name(f".evenhand-{secrets.token_hex(8)}.tmp")
    with _translate_os_errors(Path(path)):
        try:
            with temporary_path.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, temporary_path)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def _is_existing(path: Path) -> bool:
    """Unlike `Path.exists`, this raises OSError for an invalid path, such as an overlong name."""
    try:
        path.stat()
    except FileNotFoundError:
        return False
    return True


def _build_error(path: Path, reason: str, hint: str = "") -> InputError:
    return InputError(f"Cannot write {quote_path(path)}: {reason}.", hint=hint, field="out")


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _build_error(path, error.strerror or str(error)) from error
