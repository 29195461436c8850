"""evenhand counterfactual"""

import argparse
import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evenhand.cli.options import add_setting_options, get_data, get_keywords
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.config.features import (
    CounterfactualLogSettings,
    CounterfactualRecordSettings,
    CounterfactualSettings,
)
from evenhand.config.options import get_setting_specs
from evenhand.counterfactual.api import analyze_counterfactual_log, run_counterfactual_test
from evenhand.counterfactual.documents import read_stimulus_lists
from evenhand.counterfactual.result import CounterfactualResult
from evenhand.exceptions import InputError, Parameter

_MODEL_OPTIONS = {
    "model": ("NAME", "the model's name at the endpoint"),
    "prompt": ("FILE", "the instructions for the endpoint; each text fills their {document}"),
    "command": ("PROGRAM", "a program, with its arguments, that reads and writes JSON Lines"),
    "names": ("FILE", "your own names: a table with the columns group and name"),
    "phrases": ("FILE", "your own phrases: a table with the columns group and phrase"),
    "reply_log": ("FILE", "keep replies here, and reuse them in later runs"),
}


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand counterfactual resumes/ --endpoint https://host/v1 --model NAME "
        "--prompt prompt.txt --higher-is favorable"
    )
    parser.usage = "%(prog)s DOCUMENTS [options]\n       %(prog)s --log FILE [options]"
    parser.add_argument(
        "files", nargs="*", metavar="DOCUMENTS", help="a directory of text files, or a table"
    )
    parser.add_argument("--log", metavar="FILE", help="analyse an experiment that someone else ran")
    for name, (metavar, help_text) in _MODEL_OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=help_text)
    add_setting_options(parser, CounterfactualRecordSettings)
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    if bool(arguments.files) == bool(arguments.log):
        raise InputError(t"Give one of DOCUMENTS and {Parameter('log')}.")
    keywords = get_keywords(arguments)
    keywords |= {name: value for name in _MODEL_OPTIONS if (value := getattr(arguments, name))}
    allowed = {"policy", *get_setting_specs(CounterfactualSettings), *_MODEL_OPTIONS}
    if arguments.log:
        allowed = {"policy", *get_setting_specs(CounterfactualLogSettings)}
    for name in keywords.keys() - allowed:
        relation = "does not apply to" if arguments.log else "requires"
        raise InputError(t"{Parameter(name)} {relation} {Parameter('log')}.")
    if arguments.log:
        run_and_report(arguments, lambda: analyze_counterfactual_log(arguments.log, **keywords))
    else:
        run_and_report(arguments, lambda: _run_test(get_data(arguments), keywords))


def _run_test(documents: str | list[str], keywords: dict[str, Any]) -> CounterfactualResult:
    if ("command" in keywords) == ("model" in keywords):
        raise InputError(t"Give one of {Parameter('model')} and {Parameter('command')}.")
    model = keywords.pop("model", None) or _split_command(keywords.pop("command"))
    for keyword, column in (("names", "name"), ("phrases", "phrase")):
        if keyword in keywords:
            keywords[keyword] = read_stimulus_lists(keywords[keyword], column, keyword)
    with _print_notices():
        return run_counterfactual_test(model, documents, **keywords)


@contextmanager
def _print_notices() -> Iterator[None]:
    logger = logging.getLogger("evenhand")
    handler = logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _split_command(command: str) -> list[str]:
    try:
        # A backslash separates directories on Windows.
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(t"Cannot split {Parameter('command')} into arguments: {error}.") from None
