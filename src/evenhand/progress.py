"""Progress reports from long operations. The command and the web page decide how to show them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
lazy import logging

type ProgressListener = Callable[[str], None]

_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


def report_notice(text: str) -> None:
    """Log something that the user should see before long work starts. The command prints it."""
    logging.getLogger("evenhand").info(text)


def report_progress(step: str) -> None:
    """Pass the description of `step` to the current listener, if there is one."""
    if listener := _listener.get():
        listener(step)


@contextmanager
def listen_to_progress(listener: ProgressListener) -> Iterator[None]:
    """Call `listener` with each step reported inside the `with` block."""
    with _listener.set(listener):
        yield
