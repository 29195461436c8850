"""evenhand ll144"""

import argparse

from evenhand.cli.options import add_file_arguments, add_setting_options, get_data, get_keywords
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.config.features import LocalLaw144Settings
from evenhand.local_law_144.api import ll144
from evenhand.local_law_144.settings import build_probabilities_error


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand ll144 applicants.csv --sex gender --race race --decision status "
        "--favorable Advance --out summary.html"
    )
    add_file_arguments(parser)
    add_setting_options(parser, LocalLaw144Settings)
    add_output_options(parser)
    parser.add_argument("--probability", help=argparse.SUPPRESS)  # To refuse it with the reason.


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.probability is not None:
        raise build_probabilities_error()
    run_and_report(arguments, lambda: ll144(get_data(arguments), **get_keywords(arguments)))
