"""Time `diagnose` against one plain LightGBM fit on the same rows. Run it on an idle machine.

Usage: python benchmarks/diagnosis.py [ACS_INCOME_TRAIN.parquet]
"""

import statistics
import sys
import time
from pathlib import Path

import lightgbm
import polars as pl
from comparison_table import print_header, print_row

import evenhand

ACS_PATH = Path(__file__).resolve().parents[2] / "shared" / "data" / "acs_income_train.parquet"
GROUPS = ["race", "sex"]
TARGET = "high_income"
CATEGORICAL_COLUMNS = ["birthplace", "occupation", "relationship", "worker_class", "marital"]


def time_call(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def benchmark_diagnosis(label, fit_baseline, frame, **settings):
    def run_diagnosis():
        return evenhand.diagnose(frame, GROUPS, favorable=1, **settings)

    durations = []
    baseline_durations = []
    for _ in range(2):
        seconds, result = time_call(run_diagnosis)
        if "birthplace" not in result.proxies[0].features:
            sys.exit("diagnose did not detect that birthplace is a proxy for race.")
        durations.append(seconds)
        baseline_durations.append(statistics.median(time_call(fit_baseline)[0] for _ in range(3)))
    print_row(label, min(durations), "one LightGBM fit", min(baseline_durations), max_ratio=25)


def main(path=ACS_PATH):
    frame = pl.read_parquet(path)
    features = frame.drop(*GROUPS, TARGET).to_numpy()
    target = frame[TARGET].to_numpy()

    def fit_baseline():
        return lightgbm.LGBMClassifier(verbosity=-1).fit(features, target)

    frame_with_decisions = frame.with_columns(decision=fit_baseline().predict(features))
    label = f"`diagnose`, {frame.height:,} rows of ACS income"
    print_header()
    benchmark_diagnosis(label, fit_baseline, frame, decision=TARGET)
    benchmark_diagnosis(
        f"{label}, with a model, an outcome, controls and categories",
        fit_baseline,
        frame_with_decisions,
        decision="decision",
        outcome=TARGET,
        controls=["schooling", "hours", "occupation"],
        categories=CATEGORICAL_COLUMNS,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
