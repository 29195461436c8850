"""evenhand report"""

import argparse
import dataclasses
from typing import Any

from msgspec import structs

from evenhand.cli.options import add_setting_options, get_keywords
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.config.groups import GateSettings, ReportSettings, SuppressionSettings
from evenhand.config.loading import build_settings
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.records import load
from evenhand.reporting.result import Result


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: evenhand report audit.json --min-cell 10 --out public.pdf"
    parser.usage = "%(prog)s RECORD [options]"
    parser.add_argument("files", nargs=1, metavar="RECORD", help="the JSON that a command saved")
    add_setting_options(parser, GateSettings, ReportSettings, SuppressionSettings, has_policy=False)
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    keywords = get_keywords(arguments)
    fail_on = build_settings(GateSettings, keywords).fail_on
    # The record's own gate has stopped its pipeline once, and must not stop people reading it.
    result = run_and_report(
        arguments, lambda: _load_result(arguments.files[0], keywords), apply_gate=False
    )
    if fail_on:
        result.check(fail_on)


def _load_result(path: str, keywords: dict[str, Any]) -> Result[Any]:
    """Open the record at `path`, with any keys of `report` laid over its own."""
    result: Result[Any] = load(path, min_cell=keywords.get("min_cell"))
    if "report" not in keywords:
        return result
    record = result.record
    if not hasattr(record, "settings"):
        raise InputError(
            t"{Parameter('report')} does not apply to a record of the kind "
            t"{quote_value(record.kind)}."
        )
    values = structs.asdict(record.settings.report) | keywords["report"]
    report = build_settings(ReportSettings, {"report": values}).report
    settings = dataclasses.replace(record.settings, report=report)
    result.record = structs.replace(record, settings=settings)
    return result
