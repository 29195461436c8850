"""evenhand demo"""

import argparse
from pathlib import Path

from msgspec.structs import replace

from evenhand import datasets
from evenhand.auditing.api import audit
from evenhand.auditing.result import AuditResult
from evenhand.cli.output import add_output_options, run_and_report
from evenhand.io.atomic_write import write_atomically
from evenhand.results.schema import InputIdentity
lazy from evenhand.counterfactual.api import run_counterfactual_test
lazy from evenhand.counterfactual.demo import screen_resumes
lazy from evenhand.counterfactual.result import CounterfactualResult
lazy from evenhand.pay.api import audit_pay
lazy from evenhand.pay.result import PayResult


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", choices=[*datasets.DEMO_SETTINGS, "pay", "resumes"], default="hiring"
    )
    parser.add_argument(
        "--save-data",
        type=Path,
        metavar="PATH",
        help="also save the made-up rows as CSV, to try the other commands on",
    )
    add_output_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    run_and_report(arguments, lambda: _run_demo(arguments.name, arguments.save_data))


def _run_demo(name: str, data_path: Path | None) -> AuditResult | PayResult | CounterfactualResult:
    frame = getattr(datasets, name)()
    if data_path:
        write_atomically(data_path, frame.write_csv().encode())
    identity = InputIdentity(f"Made-up {name} data", None)
    if name == "resumes":
        test = run_counterfactual_test(screen_resumes, frame["resume"], higher_is="favorable")
        return CounterfactualResult(replace(test.record, input=identity))
    if name == "pay":
        pay_record = audit_pay(frame, **datasets.PAY_DEMO_SETTINGS).record
        return PayResult(replace(pay_record, input=identity))
    record = audit(frame, **datasets.DEMO_SETTINGS[name]).record
    return AuditResult(replace(record, input=identity))
