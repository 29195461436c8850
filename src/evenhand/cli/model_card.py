"""evenhand model-card"""

import argparse

from evenhand.cli.options import add_setting_options, get_keywords
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.config.features import ModelCardSettings
from evenhand.model_card.api import build_model_card


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand model-card audit.json search.json monitor.json --out card.pdf"
    )
    parser.usage = "%(prog)s RECORD... [options]"
    parser.add_argument("files", nargs="+", metavar="RECORD", help="the JSON that a command saved")
    add_setting_options(parser, ModelCardSettings)
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    run_and_report(arguments, lambda: build_model_card(arguments.files, **get_keywords(arguments)))
