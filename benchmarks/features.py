"""Time every feature in Python and as a command, on a small and a large export.

Usage: python benchmarks/features.py [--rows N ...] [--seed N] [JOB ...]

Python calls get a polars frame, after a warm-up. Commands get a CSV file, and write HTML.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from comparison_table import format_measurement
from feature_data import STAGES, make_workforce

import evenhand
import evenhand.mitigate

GROUPS = ["race", "sex"]
DECISION = {"decision": "decision", "favorable": "Advance"}
CONTROLS = ["job", "site", "tenure"]
FEATURES = ["test_score", "rating", "tenure", "department", "site"]
GROUP_OPTIONS = "people.csv --group race --group sex --out report.html"
DECISION_OPTIONS = "--decision decision --favorable Advance"
CONTROL_OPTIONS = " ".join(f"--control {column}" for column in CONTROLS)
FEATURE_OPTIONS = " ".join(f"--feature {column}" for column in FEATURES)
BISG = {"surname_table": "surnames.csv", "geography_table": "areas.csv"}
MIN_SLOW_SECONDS = 5


class Job(NamedTuple):
    call: Callable[[pl.DataFrame], object]
    command: str | None


def bind_settings(function, **settings):
    return partial(function, groups=GROUPS, **settings)


# The last three read the record that "audit" saves.
JOBS = {
    "Reading the file with polars": Job(lambda _: pl.read_csv("people.csv"), None),
    "audit": Job(
        bind_settings(evenhand.audit, **DECISION),
        f"audit {GROUP_OPTIONS} {DECISION_OPTIONS} --out audit.json",
    ),
    "audit, scores and outcomes": Job(
        bind_settings(
            evenhand.audit, **DECISION, score="score", higher_is="favorable", outcome="succeeded"
        ),
        f"audit {GROUP_OPTIONS} {DECISION_OPTIONS} --score score --higher-is favorable "
        "--outcome succeeded",
    ),
    "audit, a funnel by department, with birth dates": Job(
        bind_settings(
            evenhand.audit,
            furthest_stage={"stage": STAGES},
            by="department",
            birth_date="birth_date",
            as_of="date",
            bands={"age": [40]},
        ),
        f"audit {GROUP_OPTIONS} --furthest-stage stage={','.join(STAGES)} --by department "
        "--birth-date birth_date --as-of date --band age=40",
    ),
    "audit, with controls": Job(
        bind_settings(evenhand.audit, **DECISION, controls=CONTROLS),
        f"audit {GROUP_OPTIONS} {DECISION_OPTIONS} {CONTROL_OPTIONS}",
    ),
    "ll144": Job(
        partial(evenhand.ll144, sex="sex", race="race", **DECISION),
        f"ll144 people.csv --sex sex --race race {DECISION_OPTIONS} --out report.html",
    ),
    "pay": Job(
        bind_settings(
            evenhand.audit_pay, pay="salary", bonus="bonus", controls=CONTROLS, by="department"
        ),
        f"pay {GROUP_OPTIONS} --pay salary --bonus bonus {CONTROL_OPTIONS} --by department",
    ),
    "bisg": Job(
        partial(evenhand.compute_bisg, surname="last_name", geography="zip", **BISG),
        "bisg people.csv --surname last_name --geography zip --surname-table surnames.csv "
        "--geography-table areas.csv --out estimated.csv",
    ),
    "monitor": Job(
        bind_settings(evenhand.monitor, **DECISION, time="date", outcome="succeeded"),
        f"monitor {GROUP_OPTIONS} {DECISION_OPTIONS} --time date --outcome succeeded",
    ),
    "diagnose": Job(
        bind_settings(evenhand.diagnose, **DECISION, outcome="succeeded", features=FEATURES),
        f"diagnose {GROUP_OPTIONS} {DECISION_OPTIONS} --outcome succeeded {FEATURE_OPTIONS}",
    ),
    "mitigate": Job(
        bind_settings(
            evenhand.mitigate.search_alternatives,
            target="succeeded",
            favorable=1,
            features=FEATURES,
        ),
        f"mitigate {GROUP_OPTIONS} --target succeeded --favorable 1 {FEATURE_OPTIONS}",
    ),
    "predict, with reasons": Job(
        lambda frame: evenhand.mitigate.load("model.json").apply(frame),
        "predict model.json people.csv --out decisions.csv",
    ),
    "counterfactual, from a log": Job(
        partial(
            evenhand.analyze_counterfactual_log,
            groups="sex",
            item="job",
            score="score",
            higher_is="favorable",
        ),
        "counterfactual --log people.csv --group sex --item job --score score "
        "--higher-is favorable --out report.html",
    ),
    "verify": Job(
        lambda _: evenhand.verify("audit.json", "people.csv"), "verify audit.json people.csv"
    ),
    "report, as PDF": Job(
        lambda _: evenhand.load("audit.json").save("report.pdf"),
        "report audit.json --out report.pdf",
    ),
    "model-card": Job(
        lambda _: evenhand.build_model_card(["audit.json"]).save("card.html"),
        "model-card audit.json --out card.html",
    ),
}


def time_call(function):
    """Return the median of three runs after a warm-up, or the first run if it is slow."""
    seconds = timeit.timeit(function, number=1)
    if seconds >= MIN_SLOW_SECONDS:
        return seconds
    return statistics.median(timeit.repeat(function, number=1, repeat=3))


def run_command(command):
    executable = Path(sys.executable).with_name("evenhand")
    process = subprocess.run([executable, *shlex.split(command)], capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"evenhand {command}\n{process.stderr}")


def write_inputs(frame):
    frame.write_csv("people.csv")
    for table, path in zip(evenhand.datasets.bisg_tables(), BISG.values(), strict=True):
        table.write_csv(path)
    sample = frame.head(20_000)
    model = evenhand.mitigate.FairBoostClassifier()
    model.fit(sample[FEATURES], sample["succeeded"], sensitive_features=sample["sex"])
    evenhand.mitigate.save(model, "model.json")


def time_jobs(names, row_count, seed):
    """Return each job's formatted times, in Python and as a command."""
    frame = make_workforce(row_count, seed)
    cells_by_name = {}
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        write_inputs(frame)
        for name in names:
            job = JOBS[name]
            command_cell = ""
            if job.command:
                command_cell = format_measurement(time_call(partial(run_command, job.command)), "s")
            python_cell = format_measurement(time_call(partial(job.call, frame)), "s")
            cells_by_name[name] = [python_cell, command_cell]
            print(f"{row_count:,} rows, {name}: {python_cell}, {command_cell}", file=sys.stderr)
    return cells_by_name


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("jobs", nargs="*", choices=JOBS, metavar="JOB")
    parser.add_argument("--rows", type=int, action="append")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    names = arguments.jobs or list(JOBS)
    row_counts = arguments.rows or [5_000, 1_000_000]
    timings = [time_jobs(names, row_count, arguments.seed) for row_count in row_counts]
    headers = [f"{count:,} rows, {way}" for count in row_counts for way in ("Python", "command")]
    print(f"| Job | {' | '.join(headers)} |\n{'|---' * (len(headers) + 1)}|")
    for name in names:
        print(f"| {name} | {' | '.join(cell for cells in timings for cell in cells[name])} |")


if __name__ == "__main__":
    main()
