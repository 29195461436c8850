"""The server's lifecycle: a loopback socket, and a temporary directory that is removed on exit."""

import errno
import os
import secrets
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from evenhand.exceptions import InputError, Parameter
from evenhand.web.guard import GuardMiddleware
from evenhand.web.routes import create_app
from evenhand.web.uploads import UploadStore

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_SHUTDOWN_TIMEOUT_SECONDS = 1
_MAX_REMOVAL_ATTEMPTS = 5


def run_server(port: int, max_upload_bytes: int, on_ready: Callable[[str], None]) -> None:
    """Serve on `port` (0 for any free one) until a stop signal. `on_ready` receives the URL."""
    with _create_listener(port) as listener:
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(24)
        received_signals: list[int] = []
        for name in _STOP_SIGNALS:
            if hasattr(signal, name):
                signal.signal(
                    getattr(signal, name), lambda number, _: received_signals.append(number)
                )
        directory = Path(tempfile.mkdtemp(prefix="evenhand-serve-"))
        tempfile.tempdir = str(directory)  # The readers' spill files must be removed too.
        try:
            app = create_app(UploadStore(directory, max_upload_bytes))
            server = uvicorn.Server(_build_config(GuardMiddleware(app, token, port)))
            # In a thread, so that shutdown never waits for a long audit.
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            on_ready(f"http://127.0.0.1:{port}/{token}/")
            while thread.is_alive() and not received_signals:
                time.sleep(0.1)
            server.should_exit = True
            thread.join(_SHUTDOWN_TIMEOUT_SECONDS)
        finally:
            tempfile.tempdir = None
            _remove_directory(directory)
    if thread.is_alive():
        os._exit(0)  # A normal exit would join the audit's threads.


def _create_listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        is_in_use = error.errno == errno.EADDRINUSE
        reason = "is already in use" if is_in_use else f"cannot be used ({error.strerror})"
        raise InputError(
            f"Port {port} {reason}.",
            hint=t"Set {Parameter('port')} to another, or omit it to use any free port.",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _build_config(app: ASGIApp) -> uvicorn.Config:
    """Configure uvicorn to log no request, since every path contains the token."""
    return uvicorn.Config(
        app,
        log_config=None,
        log_level="critical",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
    )


def _remove_directory(directory: Path) -> None:
    for _ in range(_MAX_REMOVAL_ATTEMPTS):  # A running audit may create a file concurrently.
        shutil.rmtree(directory, ignore_errors=True)
        if not directory.exists():
            return
    raise InputError(
        f"Cannot remove {directory}, which holds copies of your files.", hint="Delete it."
    )
