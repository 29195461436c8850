"""evenhand audit"""

import argparse

from evenhand.auditing.api import audit
from evenhand.cli.options import add_file_arguments, add_setting_options, get_data, get_keywords
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.config.features import AuditSettings


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand audit hires.csv --group race --decision status --favorable Hired"
    )
    add_file_arguments(parser)
    add_setting_options(parser, AuditSettings)
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    run_and_report(arguments, lambda: audit(get_data(arguments), **get_keywords(arguments)))
