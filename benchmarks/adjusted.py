"""A whole audit with controls, beside pyfixest's fit alone. Usage: adjusted.py [ROW_COUNT...]"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from peer_environments import install_peer

import evenhand

CONTROLS = ["job", "site", "tenure", "rating"]
KEYWORDS = {
    "amount": {"amount": "pay", "higher_is": "favorable"},
    "decision": {"decision": "denied", "adverse": 1},
}
PEER_SCRIPT = Path(__file__).with_name("adjusted_pyfixest.py")


def make_frame(row_count):
    rng = np.random.default_rng(0)
    job = rng.integers(0, 500, row_count)
    site = rng.integers(0, 50, row_count)
    is_female = rng.random(row_count) < 0.3 + job / 1250
    tenure = rng.gamma(2, 4, row_count)
    rating = rng.normal(size=row_count)
    merit = job / 500 + site / 200 + 0.01 * tenure + 0.05 * rating - 0.03 * is_female
    return pl.DataFrame(
        {
            "sex": pl.Series(["Male", "Female"]).gather(is_female.astype(int)),
            "job": "J" + pl.Series(job).cast(pl.String),
            "site": "S" + pl.Series(site).cast(pl.String),
            "tenure": tenure,
            "rating": rating,
            "pay": np.exp(10 + merit + rng.normal(0, 0.1, row_count)),
            "denied": (rng.logistic(size=row_count) > 2 * merit).astype(int),
        }
    )


def time_audit(frame, keywords):
    """Return the best of three wall-clock and CPU times, and the group's coefficient."""
    timings = []
    for _ in range(3):
        start = time.perf_counter(), time.process_time()
        result = evenhand.audit(
            frame, "sex", controls=CONTROLS, reference={"sex": "Male"}, **keywords
        )
        timings.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return *min(timings), result.record.adjusted[0].coefficient


def time_peer(frame):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "rows.parquet"
        frame.write_parquet(path)
        command = [install_peer("pyfixest") / "python", PEER_SCRIPT, path]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    print("| Rows | Model | Evenhand (CPU) | pyfixest (CPU) | Ratio |\n|---|---|---|---|---|")
    for row_count in list(map(int, sys.argv[1:])) or [1_000_000, 10_000_000]:
        frame = make_frame(row_count)
        peer = time_peer(frame) if row_count <= 1_000_000 else {}
        for name, keywords in KEYWORDS.items():
            seconds, cpu_seconds, coefficient = time_audit(frame, keywords)
            cells = [f"{row_count:,}", name, f"{seconds:.2f} s ({cpu_seconds:.2f})", "", ""]
            if peer:
                peer_seconds, peer_cpu_seconds, peer_coefficient = peer[name]
                np.testing.assert_allclose(coefficient, peer_coefficient, rtol=1e-4)
                cells[3] = f"{peer_seconds:.2f} s ({peer_cpu_seconds:.2f})"
                cells[4] = f"{peer_seconds / seconds:.1f}x"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
