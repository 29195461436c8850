"""evenhand verify"""

import argparse

from evenhand.cli.options import add_file_arguments, get_data
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.verification.api import verify


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: evenhand verify audit.json hires.csv. Exit status 1 if they differ."
    parser.add_argument("record", metavar="RECORD", help="the JSON that audit or ll144 saved")
    add_file_arguments(parser)
    parser.usage = "%(prog)s RECORD FILE [options]"
    parser.add_argument(
        "--join",
        metavar="FILE",
        help="the second table, if the audit joined one (default: its recorded name, beside FILE)",
    )
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> int:
    result = run_and_report(
        arguments, lambda: verify(arguments.record, get_data(arguments), join=arguments.join)
    )
    return 0 if result else 1
