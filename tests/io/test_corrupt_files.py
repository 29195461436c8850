"""A corrupt file gives either a full account of its rows or an InputError."""

import gzip
import io
import random

import pytest

import evenhand
from evenhand import InputError, datasets

FRAME = datasets.hiring(60).select("race", "age", "model_score", "model_decision", "date")
SETTINGS = {
    "groups": ["race", "age"],
    "bands": {"age": [40]},
    "decision": "model_decision",
    "favorable": "Advance",
    "score": "model_score",
    "higher_is": "favorable",
}
INSERTIONS = [b",", b";", b'"', b"\n", b"\r", b"\0", b"\xff", b"Total", b"-", b"1e999", b"{", b" "]


def serialize_frame(method_name):
    stream = io.BytesIO()
    getattr(FRAME, method_name)(stream)
    return stream.getvalue()


FORMATS = {
    "csv": lambda: serialize_frame("write_csv"),
    "txt": lambda: FRAME.write_csv(separator="\t").encode("utf-16"),
    "csv.gz": lambda: gzip.compress(serialize_frame("write_csv"), mtime=0),
    "jsonl": lambda: serialize_frame("write_ndjson"),
    "xlsx": lambda: serialize_frame("write_excel"),
}


def corrupt_bytes(content, rng):
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(min(len(content) + 1, rng.choice([60, 10**6])))
        deleted_count = rng.choice([0, 1, 1, 1, 7, 10**6])
        insertion = rng.choice([*INSERTIONS, b"", rng.randbytes(1)])
        content = content[:offset] + insertion + content[offset + deleted_count :]
    return content


@pytest.mark.parametrize("run_count", [25, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("suffix", FORMATS)
def test_audit_reads_or_rejects_a_corrupt_file(suffix, run_count, write_file, capfd):
    content = FORMATS[suffix]()
    rng = random.Random(run_count)
    rejected_count = 0
    for _ in range(run_count):
        path = write_file(corrupt_bytes(content, rng), f"a.{suffix}")
        try:
            rows = evenhand.audit(path, **SETTINGS).record.rows
        except InputError:
            rejected_count += 1
        else:
            assert rows.used + sum(rows.excluded.values()) == rows.read
    assert rejected_count
    assert "Traceback" not in capfd.readouterr().err


def test_audit_rejects_a_truncated_parquet_file(write_file):
    """Only truncation is tested: some altered bytes make polars abort the process."""
    content = serialize_frame("write_parquet")
    for size in range(0, len(content), 97):
        with pytest.raises(InputError):
            evenhand.audit(write_file(content[:size], "a.parquet"), **SETTINGS)
