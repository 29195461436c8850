"""evenhand pay"""

import argparse
from pathlib import Path

from evenhand.cli.options import add_file_arguments, add_setting_options, get_data, get_keywords
from evenhand.cli.output import (
    add_output_options,
    get_input_paths,
    print_saved_paths,
    run_and_report,
)
from evenhand.config.features import PaySettings
from evenhand.exceptions import InputError, Parameter
from evenhand.io.atomic_write import validate_output_path
from evenhand.pay.api import audit_pay
from evenhand.pay.result import PayResult, validate_adjustments_path


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: evenhand pay staff.csv --group sex --pay salary --control grade"
    add_file_arguments(parser)
    add_setting_options(parser, PaySettings)
    parser.add_argument(
        "--adjustments",
        type=Path,
        metavar="FILE",
        help="save each person's proposed raise in this .xlsx workbook",
    )
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    path = arguments.adjustments
    if path:
        validate_adjustments_path(path)
        validate_output_path(path, get_input_paths(arguments))
        if path.resolve() in [other.resolve() for other in arguments.out]:
            raise InputError(t"{Parameter('adjustments')} and {Parameter('out')} name one file.")

    def compute_result() -> PayResult:
        result = audit_pay(get_data(arguments), **get_keywords(arguments))
        if path:
            result.save_adjustments(path)
        return result

    run_and_report(arguments, compute_result)
    print_saved_paths([path] if path else [])
