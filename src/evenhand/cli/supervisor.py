"""Runs a command in a child process, because a damaged Parquet file can panic or abort polars."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
lazy import tempfile

_BAD_INPUT_STATUS = 2
_ABORT_MESSAGE = (
    "evenhand: Cannot read the data: a Parquet file is damaged, or it needs more memory than there "
    "is. Copy or export it again."
)


def needs_supervisor(argv: Sequence[str]) -> bool:
    """Whether `argv` may name Parquet files, on a platform that can fork."""
    return (
        hasattr(os, "fork")
        and any(
            argument.lower().endswith(".parquet") or os.path.isdir(argument)  # noqa: PTH112
            for argument in argv[1:]
        )
    )


def run_supervised(run_command: Callable[[], int]) -> int:
    """Fork, and return the exit status in both processes. Call it before any thread starts.

    What native code writes to standard error is withheld if the command reports bad input.
    """
    with tempfile.TemporaryFile() as native_stderr:
        parent_pipe, parent_pipe_writer = os.pipe()
        child_pid = os.fork()
        if child_pid == 0:
            os.close(parent_pipe_writer)
            threading.Thread(target=_stop_with_parent, args=(parent_pipe,), daemon=True).start()
            stderr_descriptor = sys.stderr.fileno()
            sys.stderr = os.fdopen(os.dup(stderr_descriptor), "w", 1, errors="backslashreplace")
            os.dup2(native_stderr.fileno(), stderr_descriptor)
            return run_command()
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signal_number, lambda number, _: os.kill(child_pid, number))
        if sys.stderr.isatty():  # Ctrl-C reaches the child too. A second would end its cleanup.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        status = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
        if status == -signal.SIGABRT:
            print(_ABORT_MESSAGE, file=sys.stderr)
            return _BAD_INPUT_STATUS
        if status != _BAD_INPUT_STATUS:
            native_stderr.seek(0)
            sys.stderr.buffer.write(native_stderr.read())
    return status if status >= 0 else 128 - status


def _stop_with_parent(parent_pipe: int) -> None:
    """Terminate when the parent is killed, which closes the pipe: it cannot forward SIGKILL."""
    os.read(parent_pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)
