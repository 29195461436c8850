"""evenhand serve"""

import argparse
import threading
import webbrowser

from evenhand.cli.console import write_stderr, write_stdout
from evenhand.exceptions import InputError, Parameter, import_optional

_MAX_PORT = 65535


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=0, metavar="N", help="the port (default: any free one)"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--max-upload",
        type=int,
        default=1000,
        metavar="MB",
        help="reject larger files (default: %(default)s)",
    )


def run_command(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.port <= _MAX_PORT:
        raise InputError(t"{Parameter('port')} must be 1 to {_MAX_PORT}; got {arguments.port}.")
    if arguments.max_upload < 1:
        raise InputError(t"{Parameter('max_upload')} must be >= 1; got {arguments.max_upload}.")

    def announce_address(address: str) -> None:
        write_stderr("Evenhand is running on this computer only. Open this address in a browser:")
        write_stdout(f"{address}\n")
        write_stderr(
            "Keep this window open while you work. Ctrl-C stops it and removes its copies of files."
        )
        if not arguments.no_browser:  # Some browsers return only once they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    server = import_optional("evenhand.web.server", "web")
    server.run_server(arguments.port, arguments.max_upload * 1_000_000, announce_address)
