"""Saving and printing a result, and applying its gate."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evenhand.cli.console import enable_ansi_output, show_progress, write_stderr, write_stdout
from evenhand.io.atomic_write import validate_output_path
from evenhand.progress import report_progress
from evenhand.reporting.renderers.terminal import render_terminal
from evenhand.reporting.result import Result, validate_output_suffix

_MAX_TERMINAL_WIDTH = 110
_PIPE_WIDTH = 80


def add_output_options(parser: argparse.ArgumentParser) -> None:
    section = parser.add_argument_group("output")
    section.add_argument("--format", choices=("text", "json"), default="text", help="what to print")
    section.add_argument(
        "--out",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="also save as .html, .pdf, .xlsx, .md or .json (repeat for more)",
    )


def get_input_paths(arguments: argparse.Namespace) -> list[Path]:
    """Return the data and policy files of the command line, which must not be overwritten."""
    names = [*getattr(arguments, "files", []), *(getattr(arguments, "policy", None) or [])]
    return list(map(Path, names))


def run_and_report[T: Result[Any]](
    arguments: argparse.Namespace, compute_result: Callable[[], T], *, apply_gate: bool = True
) -> T:
    """Validate the output paths, compute the result, save it, print it and apply its gate."""
    for path in arguments.out:
        validate_output_path(path, get_input_paths(arguments))
        validate_output_suffix(path)
    with show_progress():
        result = compute_result()
        for path in arguments.out:
            report_progress(f"Writing {path.suffix}")
            result.save(path)
    print_result(result, arguments.format)
    print_saved_paths(arguments.out)
    if apply_gate and result.fail_on:
        result.check()
    return result


def print_result(result: Result[Any], output_format: str) -> None:
    if output_format == "json":
        write_stdout(result.to_json(), encoding="utf-8")
        return
    is_terminal = sys.stdout.isatty()
    width = _PIPE_WIDTH
    if is_terminal:
        width = min(shutil.get_terminal_size().columns, _MAX_TERMINAL_WIDTH)
    use_color = is_terminal and not os.environ.get("NO_COLOR") and enable_ansi_output()
    text = render_terminal(result.build_document(), width=width, use_color=use_color)
    write_stdout(text.rstrip("\n") + "\n")


def print_saved_paths(paths: list[Path]) -> None:
    for path in paths:
        write_stderr(f"Saved {path}")
