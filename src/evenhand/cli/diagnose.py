"""evenhand diagnose"""

import argparse

from evenhand.cli.options import add_file_arguments, add_setting_options, get_data, get_keywords
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.config.features import DiagnosisSettings
from evenhand.diagnosis.api import diagnose


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand diagnose hires.csv --group race --decision status --favorable Hired "
        "--control experience"
    )
    add_file_arguments(parser)
    add_setting_options(parser, DiagnosisSettings)
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    run_and_report(arguments, lambda: diagnose(get_data(arguments), **get_keywords(arguments)))
