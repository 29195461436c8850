"""evenhand monitor"""

import argparse

from evenhand.cli.options import add_file_arguments, add_setting_options, get_data, get_keywords
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.config.features import MonitorSettings
from evenhand.monitoring.api import monitor


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand monitor hires.csv --time date --group race --decision status "
        "--favorable Hired. For audits saved with --period: evenhand monitor audits/*.json"
    )
    add_file_arguments(parser)
    add_setting_options(parser, MonitorSettings)
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    run_and_report(arguments, lambda: monitor(get_data(arguments), **get_keywords(arguments)))
