"""evenhand mitigate"""

import argparse
from pathlib import Path

from evenhand.cli.console import write_stderr
from evenhand.cli.options import add_file_arguments, add_setting_options, get_data, get_keywords
from evenhand.cli.output import add_output_options, get_input_paths, run_and_report
from evenhand.config.features import SearchSettings
from evenhand.exceptions import InputError, Parameter
from evenhand.io.atomic_write import validate_output_path
lazy from evenhand.mitigate import SearchResult, search_alternatives


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand mitigate loans.csv --group race --target repaid --favorable 1"
    )
    add_file_arguments(parser)
    add_setting_options(parser, SearchSettings)
    add_output_options(parser)
    parser.add_argument("--save", type=Path, metavar="MODEL", help="save the model that is found")


def run_command(arguments: argparse.Namespace) -> None:
    model_path = arguments.save
    if model_path:
        validate_output_path(model_path, get_input_paths(arguments))
        if model_path.resolve() in (path.resolve() for path in arguments.out):
            raise InputError(t"{Parameter('out')} and {Parameter('save')} name the same file.")

    def search_and_save() -> SearchResult:
        result = search_alternatives(get_data(arguments), **get_keywords(arguments))
        if model_path and result.model:
            result.save_model(model_path)
        return result

    result = run_and_report(arguments, search_and_save, apply_gate=False)
    if model_path and result.model:
        write_stderr(f"Saved the model to {model_path}")
    elif model_path:
        write_stderr("No model was saved, since no alternative was chosen.")
    if result.fail_on:
        result.check()
