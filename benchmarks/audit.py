"""Time audits against peer libraries, and print a Markdown table. Run it on an idle machine.

Usage: python benchmarks/audit.py [PART ...]

Peers and data are cached in .bench/. This process loads no data, because on Linux a child's peak
memory starts from its parent's.
"""

import argparse
import compileall
import os
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from comparison_table import print_header, print_row
from peer_environments import CACHE_DIRECTORY, PEERS, install_peer

SOURCE_DIRECTORY = Path(__file__).resolve().parents[1] / "src"
JOB_SCRIPT = Path(__file__).with_name("audit_jobs.py")
PEER_NAMES = ["aequitas", "fairlearn", "aedt-audit"]
AUDIT_OPTIONS = (
    "--group race --group sex --group age --decision hired --favorable 1 --outcome qualified"
)
MILLION = 1_000_000


class ResourceUsage(NamedTuple):
    seconds: float
    peak_megabytes: float


def ensure_dataset(row_count, suffix, job="write_dataset"):
    path = CACHE_DIRECTORY / "audit-data" / f"{row_count}.{suffix}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_stem("partial")
        command = [sys.executable, JOB_SCRIPT, job, temporary_path, str(row_count)]
        subprocess.run(command, check=True)
        temporary_path.rename(path)
    return path


def run_job(python, *arguments):
    return float(subprocess.check_output([python, JOB_SCRIPT, *map(str, arguments)]))


def time_jobs(*jobs, round_count=5):
    """Return each job's median seconds. Jobs are interleaved, so that drift affects all equally."""
    rounds = [[run_job(*job) for job in jobs] for _ in range(round_count)]
    return [statistics.median(durations) for durations in zip(*rounds, strict=True)]


def measure_command(command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return ResourceUsage(time.perf_counter() - start, megabytes)


def measure_commands(*commands, round_count):
    """Return each command's median time and peak memory, interleaved after one warm-up round."""
    rounds = [[measure_command(command) for command in commands] for _ in range(round_count + 1)]
    return [
        ResourceUsage(
            statistics.median(usage.seconds for usage in usages),
            max(usage.peak_megabytes for usage in usages),
        )
        for usages in zip(*rounds[1:], strict=True)
    ]


def build_evenhand_command(path):
    return [Path(sys.executable).with_name("evenhand"), "audit", path, *AUDIT_OPTIONS.split()]


def build_aedt_audit_command(path):
    options = "--outcome hired --race race --sex sex --significance"
    return [install_peer("aedt-audit") / "aedt-audit", "summary", path, *options.split()]


def benchmark_frames():
    path = ensure_dataset(MILLION, "csv")
    for label, frame_type, peer_frame_type, min_factor in [
        ("polars", "polars", "objects", 6),
        ("pandas", "pandas", "objects", 2),
        ("pandas, object strings", "objects", "objects", 2),
        ("pandas, a new string object in every cell", "unshared", "unshared", 2),
    ]:
        peer_seconds, seconds = time_jobs(
            (install_peer("aequitas") / "python", "time_aequitas", path, peer_frame_type, 5),
            (sys.executable, "time_evenhand", path, frame_type, 15),
        )
        print_row(f"1M rows in {label}", seconds, "Aequitas", peer_seconds, min_factor=min_factor)


def benchmark_fairlearn():
    path = ensure_dataset(MILLION, "csv")
    peer_seconds = run_job(install_peer("fairlearn") / "python", "time_fairlearn", path)
    seconds = run_job(sys.executable, "time_evenhand", path, "pandas", 15)
    print_row("1M rows in pandas", seconds, "Fairlearn", peer_seconds, min_factor=1_000)


def benchmark_small_input():
    path = ensure_dataset(1_000, "csv")
    peer_seconds, seconds = time_jobs(
        (install_peer("aequitas") / "python", "time_aequitas", path, "objects", 49),
        (sys.executable, "time_evenhand", path, "pandas", 49),
    )
    print_row("1,000 rows in pandas", seconds, "Aequitas", peer_seconds, max_ratio=1)
    usage, peer_usage = measure_commands(
        build_evenhand_command(path), build_aedt_audit_command(path), round_count=11
    )
    label = "Command on 1,000 rows"
    print_row(label, usage.seconds, "aedt-audit", peer_usage.seconds, max_ratio=1.25)


def benchmark_csv():
    path = ensure_dataset(10 * MILLION, "csv")
    usage, peer_usage, group_by_usage = measure_commands(
        build_evenhand_command(path),
        build_aedt_audit_command(path),
        [sys.executable, JOB_SCRIPT, "run_group_by", path],
        round_count=5,
    )
    label = "Command on a 10M-row CSV"
    print_row(label, usage.seconds, "aedt-audit", peer_usage.seconds, min_factor=4)
    print_row(
        f"{label}, memory",
        usage.peak_megabytes,
        "aedt-audit",
        peer_usage.peak_megabytes,
        min_factor=4,
        unit="MB",
    )
    print_row(label, usage.seconds, "polars group-by alone", group_by_usage.seconds, max_ratio=1.5)


def benchmark_wide_csv():
    path = ensure_dataset(500_000, "wide.csv", "write_wide_dataset")
    usage, peer_usage, group_by_usage = measure_commands(
        build_evenhand_command(path),
        build_aedt_audit_command(path),
        [sys.executable, JOB_SCRIPT, "run_group_by", path],
        round_count=3,
    )
    label = "Command on a CSV of 500,000 rows and 200 columns"
    print_row(label, usage.seconds, "aedt-audit", peer_usage.seconds, min_factor=2)
    print_row(label, usage.seconds, "polars group-by alone", group_by_usage.seconds, max_ratio=2)


def benchmark_parquet():
    large_usage, small_usage = measure_commands(
        build_evenhand_command(ensure_dataset(100 * MILLION, "parquet")),
        build_evenhand_command(ensure_dataset(10 * MILLION, "parquet")),
        round_count=3,
    )
    label = "Command on 100M rows of Parquet"
    print_row(label, large_usage.seconds, "our 10M", small_usage.seconds, max_ratio=11)
    print_row(f"{label}, memory", large_usage.peak_megabytes, "limit", 1000, max_ratio=1, unit="MB")


def benchmark_scores():
    path = ensure_dataset(MILLION, "csv")
    large_path = ensure_dataset(10 * MILLION, "parquet")
    decision_seconds, score_seconds, large_seconds = time_jobs(
        (sys.executable, "time_evenhand", path, "polars", 15),
        (sys.executable, "time_evenhand", path, "polars", 9, "score"),
        (sys.executable, "time_evenhand", large_path, "polars", 3, "score"),
    )
    label = "Score audit of 1M rows in polars"
    print_row(label, score_seconds, "our plain audit", decision_seconds, max_ratio=5)
    label = "Score audit of 10M rows in polars"
    print_row(label, large_seconds, "our 1M", score_seconds, max_ratio=11)


def benchmark_segments():
    plain_seconds, seconds = time_jobs(
        (sys.executable, "time_funnel", 9), (sys.executable, "time_funnel", 5, "job")
    )
    label = "500 segments by 4 stages, on 1M rows in polars"
    print_row(label, seconds, "our plain audit", plain_seconds, max_ratio=10)


PARTS = {
    "memory": benchmark_frames,
    "small": benchmark_small_input,
    "csv": benchmark_csv,
    "wide": benchmark_wide_csv,
    "parquet": benchmark_parquet,
    "scores": benchmark_scores,
    "segments": benchmark_segments,
    "fairlearn": benchmark_fairlearn,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    selected_parts = parser.parse_args().parts or PARTS
    compileall.compile_dir(SOURCE_DIRECTORY, quiet=1)
    compileall.compile_dir(next(Path(sys.prefix).glob("lib/*/site-packages")), quiet=2)
    for name in PEER_NAMES:
        install_peer(name)
    versions = ", ".join(f"{name} {PEERS[name].version}" for name in PEER_NAMES)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}; {versions}.\n")
    print_header()
    for name in selected_parts:
        PARTS[name]()


if __name__ == "__main__":
    main()
