"""The command. Each subcommand is a module with `configure_parser` and `run_command`."""

import argparse
import gc
import importlib
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import PurePath
from types import ModuleType
lazy import traceback

from evenhand.cli.supervisor import needs_supervisor, run_supervised
from evenhand.exceptions import GateError, InputError, suggest_match
from evenhand.results.schema import VERSION
lazy from evenhand.cli.console import write_stderr
lazy from evenhand.cli.options import format_flag

COMMANDS = {
    "demo": "Audit made-up hiring, lending or pay data",
    "audit": "Are groups treated differently, and how sure are we?",
    "ll144": "The tables and summary that NYC Local Law 144 asks for",
    "pay": "Raw and adjusted pay gaps, and the cost of closing them",
    "bisg": "Estimate race and ethnicity from surnames and addresses",
    "mitigate": "Find a model that is less discriminatory and about as good",
    "predict": "Apply a saved model",
    "monitor": "Has it changed since it went live?",
    "diagnose": "Where does the disparity come from?",
    "counterfactual": "Change only the name: does a black box decide differently?",
    "model-card": "One document for a review board, from saved results",
    "report": "Write a saved result again, in any format, without the data",
    "verify": "Does this file still give this saved result?",
    "serve": "The audit in a local web page",
}
_GC_THRESHOLD = 100_000  # Lazy imports and large results allocate much, and leave no garbage.


def _import_command(command: str) -> ModuleType:
    """Import with the garbage collector off, which would add a fifth to a small run."""
    gc.disable()
    try:
        return importlib.import_module(f"evenhand.cli.{command.replace('-', '_')}")
    finally:
        gc.freeze()
        gc.set_threshold(_GC_THRESHOLD)
        gc.enable()


def _build_parser(selected_command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evenhand",
        description="Find, explain and fix bias in decisions about people.",
        epilog="Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 any other failure.",
    )
    parser.add_argument("--version", action="version", version=f"evenhand {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=purpose, description=purpose, allow_abbrev=False
        )
        if name == selected_command:  # Importing the others would slow every run.
            module = _import_command(name)
            module.configure_parser(subparser)
            subparser.set_defaults(run_command=module.run_command, parser=subparser)
    return parser


def _install_signal_handlers() -> None:
    """Unwind the stack on termination, which removes temporary copies of the data."""
    for termination_signal in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(termination_signal) == signal.SIG_DFL:
            signal.signal(termination_signal, lambda number, _: sys.exit(128 + number))
    signal.siginterrupt(signal.SIGINT, True)  # Under polars's handler, a read would restart.


def _dispatch_command(argv: Sequence[str]) -> int:
    parser = _build_parser(argv[0] if argv else "")
    arguments, unrecognized = parser.parse_known_args(argv or ["--help"])
    if unrecognized:
        words = [word.strip("[]") for word in arguments.parser.format_help().split()]
        suggestion = suggest_match(unrecognized[0], (w for w in words if w.startswith("--")))
        raise InputError(
            f"Unrecognized arguments: {' '.join(unrecognized)!r}.{suggestion}",
            hint="Give an option once for each value, and put quotes around a value with spaces. "
            f"See: evenhand {argv[0]} --help",
        )
    if os.name == "posix" and threading.current_thread() is threading.main_thread():
        _install_signal_handlers()
    exit_status: int | None = arguments.run_command(arguments)
    sys.stdout.flush()
    return exit_status or 0


def _describe_failure(error: BaseException) -> str:
    """Describe an unexpected exception by its type, message and innermost frame."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = f"{PurePath(frame.filename).name}, line {frame.lineno}"
    message = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    text = f"evenhand: Unexpected {type(error).__name__} in {location}: {message}"
    if re.search("lib[gi]?omp|vcomp", str(error)):
        text += "\nLightGBM needs OpenMP: apt install libgomp1, or brew install libomp."
    return text


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` and return its exit status."""
    if argv is None and needs_supervisor(sys.argv[1:]):
        return run_supervised(lambda: main(sys.argv[1:]))
    # Our arrays are small, and starting a pool of BLAS threads takes longer than using them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _dispatch_command(sys.argv[1:] if argv is None else argv)
    except GateError as error:
        write_stderr(str(error))
        return 1
    except InputError as error:
        write_stderr(f"evenhand: {error.format_message(format_flag)}")
        return 2
    except KeyboardInterrupt:
        return 130
    except SystemExit:
        raise
    except BaseException as error:  # Python would exit with 1, the status of a failed gate.
        write_stderr(_describe_failure(error))
        return 3
