"""evenhand predict"""

import argparse
from pathlib import Path

from evenhand.cli.console import show_progress, write_stderr, write_stdout
from evenhand.cli.options import add_file_arguments, add_setting_options, get_data, get_keywords
from evenhand.cli.output import get_input_paths, print_result, print_saved_paths
from evenhand.config.groups import ReadSettings
from evenhand.exceptions import InputError, format_values, quote_value
from evenhand.io.atomic_write import validate_output_path
from evenhand.reporting.result import OUTPUT_SUFFIXES
lazy from evenhand.mitigate import load

_PREDICTION_SUFFIXES = (".csv", *OUTPUT_SUFFIXES)


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: evenhand predict model.json applicants.csv --out decisions.csv"
    parser.add_argument("model", type=Path, metavar="MODEL", help="saved by evenhand mitigate")
    add_file_arguments(parser)
    parser.usage = "%(prog)s MODEL FILE [options]"
    parser.add_argument(
        "--keep",
        action="append",
        metavar="COL",
        help="a column to copy beside each decision "
        "(default: those named like IDs; repeat for more)",
    )
    parser.add_argument(
        "--reasons", type=int, default=4, metavar="4", help="how many reasons to give per decision"
    )
    parser.add_argument(
        "--wording",
        type=Path,
        metavar="FILE",
        help="a TOML file with your text for each feature's reason",
    )
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="TYPE",
        help="a type inside your own estimator that the file may build (repeat for more)",
    )
    add_setting_options(parser, ReadSettings, has_policy=False)
    section = parser.add_argument_group("output")
    section.add_argument(
        "--format", choices=("text", "json", "csv"), default="text", help="what to print"
    )
    section.add_argument(
        "--out",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="also save as .csv, .xlsx or .json, or a summary as .html, .pdf or .md "
        "(repeat for more)",
    )


def run_command(arguments: argparse.Namespace) -> None:
    for path in arguments.out:
        validate_output_path(
            path, [arguments.model, *filter(None, [arguments.wording]), *get_input_paths(arguments)]
        )
        if path.suffix.lower() not in _PREDICTION_SUFFIXES:
            raise InputError(
                f"Cannot save {quote_value(path.name)}: its name must end in "
                f"{format_values(_PREDICTION_SUFFIXES)}.",
                field="out",
            )
    with show_progress():
        model = load(arguments.model, trusted=arguments.trust)
        result = model.apply(
            get_data(arguments),
            reasons=arguments.reasons,
            wording=arguments.wording,
            keep=arguments.keep,
            **get_keywords(arguments),
        )
        for path in arguments.out:
            result.save(path)
    if arguments.format == "csv":
        write_stdout(result.to_csv(), encoding="utf-8")
        for note in result.record.notes:
            write_stderr(note)
    else:
        print_result(result, arguments.format)
    print_saved_paths(arguments.out)
