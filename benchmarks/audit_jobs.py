"""The jobs that audit.py times. Each runs in its own process, in our environment or a peer's.

Usage: python audit_jobs.py JOB ARGUMENT...   A timed job prints its median seconds.

Some peers run on an older Python, so this file cannot use `lazy import`.
"""

import statistics
import sys
import time

GROUPS = ["race", "sex", "age"]
DECISION = {"decision": "hired", "favorable": 1, "outcome": "qualified"}
SCORE = {"score": "score", "higher_is": "favorable", "outcome": "qualified"}
RACE_SHARES = {
    "White": 0.55,
    "Hispanic": 0.18,
    "Black": 0.14,
    "Asian": 0.09,
    "Two or more races": 0.04,
}


def make_applicants(row_count, start=0):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(start)
    race_index = rng.choice(len(RACE_SHARES), row_count, p=list(RACE_SHARES.values()))
    score = rng.random(row_count) * (1 - 0.05 * race_index)
    return pl.DataFrame(
        {
            "id": np.arange(start, start + row_count),
            "race": pl.Series(list(RACE_SHARES)).gather(race_index),
            "sex": pl.Series(["Female", "Male"]).gather(rng.integers(2, size=row_count)),
            "age": pl.Series(["Under 40", "40 and over"]).gather(rng.integers(2, size=row_count)),
            "hired": (score > 0.5).astype(int),
            "qualified": (rng.random(row_count) < score).astype(int),
            "score": score.round(6),
        }
    )


def write_dataset(path, row_count):
    import polars as pl

    row_count = int(row_count)
    chunk_size = 1_000_000
    chunks = (
        pl.defer(
            lambda start=start: make_applicants(min(chunk_size, row_count), start),
            schema=make_applicants(1).schema,
        )
        for start in range(0, row_count, chunk_size)
    )
    frame = pl.concat(chunks)
    (frame.sink_csv if ".csv" in path else frame.sink_parquet)(path)


def write_wide_dataset(path, row_count):
    import polars as pl

    extra_columns = [
        (pl.col("race") if index % 4 == 0 else pl.col("id") * index % 9973).alias(f"extra_{index}")
        for index in range(193)
    ]
    make_applicants(int(row_count)).with_columns(extra_columns).write_csv(path)


def print_median_seconds(function, run_count):
    if run_count > 1:
        function()
    durations = []
    for _ in range(run_count):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    print(statistics.median(durations))


def load_frame(path, frame_type):
    if frame_type == "polars":
        import polars as pl

        return pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path)
    import pandas as pd

    frame = pd.read_csv(
        path, dtype=None if frame_type == "pandas" else dict.fromkeys(GROUPS, object)
    )
    if frame_type == "unshared":  # One string object per cell, as NumPy's astype produces.
        for name in GROUPS:
            frame[name] = pd.Series(frame[name].to_numpy(str).astype(object), dtype=object)
    return frame


def time_evenhand(path, frame_type, run_count, kind="decision"):
    import evenhand

    frame = load_frame(path, frame_type)
    settings = DECISION if kind == "decision" else SCORE
    print_median_seconds(lambda: evenhand.audit(frame, GROUPS, **settings), int(run_count))


def time_funnel(run_count, by=None):
    """Time 4 stages on 1M rows that are spread over 500 job groups."""
    import numpy as np
    import polars as pl

    import evenhand

    row_count = 1_000_000
    rng = np.random.default_rng(1)
    passed_counts = rng.geometric(0.3, row_count) - 1
    stages = {
        f"stage{index}": np.select([passed_counts > index, passed_counts == index], [1, 0], np.nan)
        for index in range(4)
    }
    columns = pl.DataFrame(stages | {"job": rng.integers(500, size=row_count)}, nan_to_null=True)
    frame = make_applicants(row_count).hstack(columns)
    settings = {"stages": list(stages), "favorable": 1, "by": by}
    print_median_seconds(lambda: evenhand.audit(frame, GROUPS[:2], **settings), int(run_count))


def time_aequitas(path, frame_type, run_count):
    from aequitas.bias import Bias
    from aequitas.group import Group

    frame = load_frame(path, frame_type)[[*GROUPS, "hired", "qualified"]]
    frame = frame.rename(columns={"hired": "score", "qualified": "label_value"})

    def run_peer():
        crosstabs, _ = Group().get_crosstabs(frame, attr_cols=GROUPS)
        Bias().get_disparity_major_group(crosstabs, frame)

    print_median_seconds(run_peer, int(run_count))


def time_fairlearn(path):
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score, precision_score, recall_score

    frame = load_frame(path, "pandas")
    metric_functions = [accuracy_score, precision_score, recall_score]
    metric_functions += [metrics.selection_rate, metrics.false_positive_rate, metrics.count]

    def run_peer():
        return metrics.MetricFrame(
            metrics={metric.__name__: metric for metric in metric_functions},
            y_true=frame["qualified"],
            y_pred=frame["hired"],
            sensitive_features=frame[GROUPS],
        ).by_group

    print_median_seconds(run_peer, 1)


def run_group_by(path):
    """Run only the group-by, a lower bound on the cost of any audit of the file."""
    import polars as pl

    keys = [*GROUPS, "hired", "qualified"]
    print(pl.scan_csv(path).group_by(keys).len().collect(engine="streaming").height)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
