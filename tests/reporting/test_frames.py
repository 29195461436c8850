import polars as pl
import pytest

import evenhand

ROWS = pl.DataFrame(
    {
        "sex": ["Female", "Male", "Male"] * 40,
        "race": "White",
        "hired": [0, 1, 1, 1, 1, 0] * 20,
        "salary": [40_000 + 5000 * (index % 3) + 10 * index for index in range(120)],
        "date": ["2026-01-15"] * 60 + ["2026-02-15"] * 60,
    }
)
DECISION = {"decision": "hired", "favorable": 1}
CALLS = {
    "audit": lambda: evenhand.audit(ROWS, "sex", **DECISION),
    "ll144": lambda: evenhand.ll144(ROWS, "sex", "race", **DECISION),
    "monitor": lambda: evenhand.monitor(ROWS, "sex", time="date", **DECISION),
    "pay": lambda: evenhand.audit_pay(ROWS, "sex", pay="salary"),
}


@pytest.mark.parametrize("command", CALLS)
def test_to_pandas_names_the_reference_and_has_its_row(command):
    frame = CALLS[command]().to_pandas().query("attribute == 'sex'")
    assert set(frame["reference"]) == {"Male"}
    assert frame.groupby("group")["n"].sum().to_dict() == {"Female": 40, "Male": 80}
