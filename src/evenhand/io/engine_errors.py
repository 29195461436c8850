"""Translates the exceptions of query engines and file readers into InputError."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from evenhand.exceptions import InputError

# Matched by name, so that no engine is imported just to catch its exceptions.
_ENGINE_PACKAGES = {
    *("polars", "narwhals", "duckdb", "ibis", "pyspark", "py4j", "sqlite3", "pyarrow"),
    "pyo3_runtime",
}
_READER_PACKAGES = {"fastexcel", "zipfile", "pyreadstat", "deltalake"}

# Engines quote the cell that they could not convert, and name files by their absolute path.
_QUOTED_TEXT = re.compile(r"""(?<!\w)(?:".*"|'.*')""")
_DIRECTORY = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\].*[/\\]")


@contextmanager
def translate_engine_errors(subject: str, *, include_file_errors: bool = False) -> Iterator[None]:
    """Re-raise an engine's exception as an InputError that says `subject` cannot be read.

    With `include_file_errors`, OS, archive and workbook errors are translated too.
    """
    try:
        yield
    except InputError:
        raise
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        if not (_is_engine_error(error) or (include_file_errors and _is_file_error(error))):
            raise
        is_panic = not isinstance(error, Exception)
        reason = "its reader failed, so it may be damaged" if is_panic else _summarize_error(error)
        raise InputError(f"Cannot read {subject}: {reason}.") from error


def _is_engine_error(error: BaseException) -> bool:
    is_driver_error = any(base.__name__ == "DatabaseError" for base in type(error).__mro__)
    return is_driver_error or _is_from_packages(error, _ENGINE_PACKAGES)


def _is_file_error(error: BaseException) -> bool:
    is_io_error = isinstance(error, OSError | EOFError | zlib.error)
    return is_io_error or _is_from_packages(error, _READER_PACKAGES)


def _is_from_packages(error: BaseException, packages: set[str]) -> bool:
    bases = type(error).__mro__
    return any(base.__module__.partition(".")[0].lstrip("_") in packages for base in bases)


def _summarize_error(error: BaseException) -> str:
    first_line = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    first_line = _DIRECTORY.sub("", _QUOTED_TEXT.sub("…", first_line[:1_000]))
    summary = "".join(filter(str.isprintable, first_line[:300])).rstrip(".:")
    return summary or type(error).__name__
