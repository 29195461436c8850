"""Time `monitor` against the plain audit of the same rows. Run it on an idle machine.

Usage: python benchmarks/monitoring.py [ROWS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from comparison_table import print_header, print_row

import evenhand

SETTINGS = {"groups": ["race", "sex"], "decision": "status", "favorable": "Hired"}
RACE_SHARES = {"White": 0.58, "Hispanic": 0.19, "Black": 0.12, "Asian": 0.06, "Two or more": 0.03}
RACE_SHARES |= {"Native American": 0.01, "Pacific Islander": 0.01}


def make_decisions(row_count):
    """Generate three years of unsorted rows. One group's impact ratio falls to 0.6 in year two."""
    rng = np.random.default_rng(0)
    race_index = rng.choice(len(RACE_SHARES), row_count, p=list(RACE_SHARES.values()))
    day = rng.integers(0, 1096, row_count)
    is_hired = rng.random(row_count) < np.where((race_index == 2) & (day > 500), 0.18, 0.3)
    return pl.DataFrame(
        {
            "date": np.datetime64("2024-01-01") + day.astype("timedelta64[D]"),
            "race": pl.Series(list(RACE_SHARES))[race_index],
            "sex": pl.Series(["Female", "Male"])[rng.integers(0, 2, row_count)],
            "status": pl.Series(["Rejected", "Hired"])[is_hired.astype(np.int8)],
        }
    )


def time_call(function, data, **keywords):
    start = time.perf_counter()
    if function(data, **SETTINGS, **keywords).verdict != "disparity":
        sys.exit(f"{function.__name__} did not detect the simulated disparity.")
    return time.perf_counter() - start


def benchmark_monitor(label, data, round_count):
    rounds = [
        (time_call(evenhand.monitor, data, time="date"), time_call(evenhand.audit, data))
        for _ in range(round_count + 1)
    ]
    timed_rounds = rounds[1:]  # The first is a warm-up.
    monitor_seconds, audit_seconds = map(statistics.median, zip(*timed_rounds, strict=True))
    print_row(label, monitor_seconds, "plain audit", audit_seconds, max_ratio=3)


def main(row_count):
    frame = make_decisions(row_count)
    label = f"`monitor`, 36 months, {row_count / 1e6:g}M rows in"
    print_header()
    benchmark_monitor(f"{label} polars", frame, round_count=5)
    with tempfile.TemporaryDirectory() as directory:
        parquet_path = Path(directory, "rows.parquet")
        frame.write_parquet(parquet_path)
        benchmark_monitor(f"{label} Parquet", parquet_path, round_count=3)
        csv_path = Path(directory, "rows.csv")
        frame.write_csv(csv_path)
        benchmark_monitor(f"{label} CSV", csv_path, round_count=2)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
