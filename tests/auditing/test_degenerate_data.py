"""Tiny, skewed and sparse data under every combination of analyses."""

import msgspec
import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand import InputError
from evenhand.auditing.schema import AuditRecord

DECISION_SETTINGS = [
    {"decision": "d", "favorable": 1},
    {"decision": "d", "adverse": 1, "compare": "d2"},
    {"decision": "tier", "adverse": ["x", "y"], "classes": True},
    {"decision": "d", "favorable": 1, "score": "s", "higher_is": "adverse"},
    {"decision": "d", "favorable": 1, "probabilities": {"p": "p", "q": "q"}},
    {"score": "s", "higher_is": "favorable"},
    {"score": "s", "higher_is": "adverse", "top": 2},
    {"score": "s", "higher_is": "favorable", "cutoff": 0.5, "compare": "p"},
    {"amount": "s", "higher_is": "favorable", "actual": "p"},
    {"stages": ["d", "later", "last"], "favorable": 1},
]
OPTIONAL_SETTINGS = [
    {"outcome": "y"},
    {"strata": "site"},
    {"weight": "w"},
    {"count": "n"},
    {"reference": {"g": "a"}},
]
TEXT_VALUES = {
    "g": ["a", "b", "c", None],
    "h": ["u", "v", None],
    "site": ["1", "2", None],
    "tier": ["x", "y", "z"],
}
NUMERIC_VALUES = {
    **{name: [0, 1, 0, 1, None] for name in ("d", "d2", "y", "later", "last")},
    "s": [0, 0.2, 0.5, 0.9, 1, None],
    "p": [0, 0.3, 1, None],
    "w": [0, 0.1, 1, 50],
    "n": [0, 1, 3, 1000],
}


def make_degenerate_frame(rng):
    row_count = rng.choice([1, 2, 5, 12, 40, 300])

    def draw_column(values, dtype):
        probabilities = rng.dirichlet(np.full(len(values), rng.choice([0.15, 3])))
        indices = rng.choice(len(values), row_count, p=probabilities)
        return pl.Series([values[index] for index in indices], dtype=dtype)

    frame = pl.DataFrame(
        {name: draw_column(values, pl.String) for name, values in TEXT_VALUES.items()}
        | {name: draw_column(values, pl.Float64) for name, values in NUMERIC_VALUES.items()}
    )
    frame = frame.with_columns(q=1 - pl.col("p"), later=pl.col("later") * pl.col("d"))
    return frame.with_columns(last=pl.col("last") * pl.col("later"))


def try_audit(seed):
    rng = np.random.default_rng(seed)
    settings = dict(DECISION_SETTINGS[seed % len(DECISION_SETTINGS)])
    for optional in OPTIONAL_SETTINGS:
        if rng.random() < 0.35:
            settings |= optional
    frame = make_degenerate_frame(rng)
    try:
        return evenhand.audit(frame, ["g", "h"][: rng.integers(1, 3)], **settings)
    except InputError:
        return None


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_audit_returns_a_valid_record_or_raises_input_error():
    results = list(filter(None, map(try_audit, range(200))))
    assert len(results) > 100
    for result in results:
        assert msgspec.json.decode(result.to_json(), type=AuditRecord) == result.record
        assert "nan" not in str(result).split()
        if result.verdict == "within_threshold":
            assert all(len(table.groups) > 1 for table in result.tables)
