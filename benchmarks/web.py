"""Time the web page against the command, and print a Markdown table. Run it on an idle machine.

Usage: python benchmarks/web.py [ROWS]

ROWS is the long CSV's row count. The large workbook has a fifth as many, and the wide CSV a
twentieth.

The page's time runs from the first byte of the upload to the last byte of the report, and includes
both forms. Each round starts a new server, so no state carries over.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import numpy as np
import polars as pl
from comparison_table import print_header, print_row

from evenhand import datasets
from tests.web.driver import PageClient, start_server

ROUND_COUNT = 5
SMALL_ROW_COUNT = 2_000
EXTRA_COLUMN_COUNT = 500
AUDIT_OPTIONS = (
    "--group age --group sex --group race --band age=40 "
    "--decision model_decision --favorable Advance"
)


def time_page(path, directory):
    with start_server(directory) as server:
        client = PageClient(server).open_url(server.url)
        start = time.perf_counter()
        with path.open("rb") as stream:
            client.upload_file(stream, path.name)
        client.submit_form({"Decision": "model_decision", "Analyse separately by": "None"})
        client.submit_form({"Advance": "Good", "Reject": "Bad"})
        return time.perf_counter() - start, client.download_record()


def time_command(path, directory):
    command = [sys.executable, "-m", "evenhand", "audit", path, *AUDIT_OPTIONS.split()]
    start = time.perf_counter()
    process = subprocess.run(
        [*command, "--format", "json", "--out", directory / "report.html"],
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - start, json.loads(process.stdout)


def compare_page_with_command(path, description):
    rounds = []
    for _ in range(ROUND_COUNT):
        page_seconds, page_record = time_page(path, path.parent)
        command_seconds, command_record = time_command(path, path.parent)
        if page_record["tables"] != command_record["tables"]:
            sys.exit("The page and the command returned different tables.")
        rounds.append((page_seconds, command_seconds))
    page_seconds, command_seconds = map(statistics.median, zip(*rounds, strict=True))
    label = f"The page, upload to report: {description}, {path.stat().st_size / 1e6:,.3g} MB"
    print_row(label, page_seconds, "The command", command_seconds, max_ratio=1.5)


def make_wide_frame(row_count):
    values = np.random.default_rng(0).integers(0, 1_000, (row_count, EXTRA_COLUMN_COUNT))
    return datasets.hiring(row_count).hstack(pl.DataFrame(values))


def main(row_count):
    print_header()
    cases = [
        ("Excel", datasets.hiring(SMALL_ROW_COUNT)),
        ("Excel", datasets.hiring(row_count // 5)),
        ("CSV", datasets.hiring(row_count)),
        ("CSV", make_wide_frame(row_count // 20)),
    ]
    with tempfile.TemporaryDirectory() as directory:
        for file_format, frame in cases:
            if file_format == "CSV":
                frame.write_csv(path := Path(directory, "applicants.csv"))
            else:
                frame.write_excel(path := Path(directory, "applicants.xlsx"))
            shape = f"{frame.height:,} rows by {frame.width} columns"
            compare_page_with_command(path, f"{shape} of {file_format}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
