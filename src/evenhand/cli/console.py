"""Standard output, standard error and the progress line."""

import errno
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
lazy import ctypes
lazy import msvcrt

from evenhand.exceptions import InputError
from evenhand.progress import listen_to_progress

_PROGRESS_DELAY_SECONDS = 0.7
_PROGRESS_INTERVAL_SECONDS = 0.2
_WINDOWS_ANSI_MODE = 0b111  # Processed output, wrapping and virtual terminal processing.


def write_stdout(text: str, encoding: str | None = None) -> None:
    """Write to standard output. A closed pipe is ignored, so that it cannot hide a failed gate."""
    try:
        sys.stdout.buffer.write(text.encode(encoding or sys.stdout.encoding, "replace"))
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports it as EINVAL.
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from None


def enable_ansi_output() -> bool:
    """Return whether the terminal interprets ANSI codes. A Windows console must be told to."""
    if sys.platform == "win32":
        kernel32 = ctypes.windll.kernel32
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdout.fileno()))
        return bool(kernel32.SetConsoleMode(handle, _WINDOWS_ANSI_MODE))
    return os.environ.get("TERM") != "dumb"


def write_stderr(text: str) -> None:
    """Write a line to standard error, with control characters escaped."""
    escaped = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    with suppress(OSError):
        print(escaped, file=sys.stderr)


@contextmanager
def show_progress() -> Iterator[None]:
    """On a terminal, show the current step and the elapsed time, after a short delay."""
    steps = ["Opening"]
    finished = threading.Event()
    start_time = time.monotonic()

    def refresh_line() -> None:
        finished.wait(_PROGRESS_DELAY_SECONDS)
        while not finished.is_set():
            line = f"{steps[-1]}... {time.monotonic() - start_time:.0f} s"
            max_length = shutil.get_terminal_size().columns - 1
            printable = "".join(filter(str.isprintable, line))[-max_length:]
            # Spaces erase the line on any console, which an ANSI code does not.
            print(f"\r{printable:<{max_length}}", end="", file=sys.stderr, flush=True)
            if finished.wait(_PROGRESS_INTERVAL_SECONDS):
                print(f"\r{'':<{max_length}}\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=refresh_line if sys.stderr.isatty() else None, daemon=True)
    thread.start()
    try:
        with listen_to_progress(steps.append):
            yield
    finally:
        finished.set()
        thread.join()
