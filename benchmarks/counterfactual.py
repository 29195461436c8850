"""Throughput of the command, from its start to its exit, against a loopback endpoint.

The endpoint takes 100 ms a reply, and gets 32 calls at once.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import evenhand

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.counterfactual.server import build_chat_response, run_server

DELAY_SECONDS = 0.1
CONCURRENCY = 32


def respond_slowly(body, _headers):
    time.sleep(DELAY_SECONDS)
    return build_chat_response(str(body["messages"][0]["content"].count(",")))


def main():
    with run_server(respond_slowly) as url, tempfile.TemporaryDirectory() as directory:
        Path(directory, "prompt.txt").write_text("Rate this résumé.", encoding="utf-8")
        evenhand.datasets.resumes().write_csv(Path(directory, "resumes.csv"))
        arguments = (
            f"counterfactual resumes.csv --column resume --endpoint {url} --model screener "
            f"--prompt prompt.txt --higher-is favorable --concurrency {CONCURRENCY} --format json"
        )
        start_time = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-m", "evenhand", *arguments.split()], cwd=directory
        )
        elapsed = time.perf_counter() - start_time
    call_count = json.loads(output)["calls"]["planned"]
    ideal = call_count * DELAY_SECONDS / CONCURRENCY
    print(f"{call_count:,} calls in {elapsed:.2f} s: {ideal / elapsed:.0%} of the ideal throughput")


if __name__ == "__main__":
    main()
