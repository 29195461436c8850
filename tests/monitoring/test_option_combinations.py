"""A gross disparity in one site is found, whatever other options are set."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.monitoring.histories import get_month_date

ROW_COUNT = 20_000
OPTIONS = (
    {"weight": "weight"},
    {"outcome": "good"},
    {"score": "score", "higher_is": "favorable", "outcome": "good"},
    {"reference": {"race": "B"}},
    {"stages": ["screen", "hired"], "decision": None},
    {"person_id": "person"},
    {"every": "quarter"},
    {"groups": ["race", "sex"]},
)
SCOPES = ({"by": "site"}, {"strata": "site"}, {"by": "site", "strata": "job"})


def make_rows(generator):
    """Return rows with missing values, rescored people, a closed site and a site of one row."""
    people = generator.integers(ROW_COUNT // 2, size=ROW_COUNT)
    races = generator.choice(["A", "B", "C", ""], ROW_COUNT, p=[0.6, 0.35, 0.01, 0.04])[people]
    months = generator.integers(18, size=ROW_COUNT)
    sites = np.where(months < 2, "closed", generator.choice(["x", "y", "z"], ROW_COUNT))
    sites[0] = "alone"
    rates = np.where((races == "B") & (sites == "z"), 0.1, 0.5)
    screen = generator.random(ROW_COUNT) < 0.9
    rows = pl.DataFrame(
        {
            "date": pl.Series(map(get_month_date, range(18)))[months],
            "person": people,
            "race": races,
            "sex": np.where(people % 2, "Female", "Male"),
            "site": sites,
            "job": generator.choice(["p", "q"], ROW_COUNT),
            "weight": generator.uniform(1, 3, ROW_COUNT),
            "score": generator.random(ROW_COUNT),
            "good": generator.integers(2, size=ROW_COUNT),
            "screen": screen.astype(int),
            "hired": (screen & (generator.random(ROW_COUNT) < rates)).astype(int),
        }
    )
    decided_mask = pl.Series(generator.random(ROW_COUNT) < 0.97)
    return rows.with_columns(hired=pl.when(decided_mask).then("hired"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_monitor_finds_planted_disparity_under_any_options(seed):
    generator = np.random.default_rng(seed)
    settings = {"groups": "race", "time": "date", "decision": "hired", "favorable": 1}
    for option in OPTIONS:
        if generator.random() < 0.5:
            settings |= option
    result = evenhand.monitor(make_rows(generator), **settings | SCOPES[seed % 3])
    assert result.verdict == "disparity"
    assert any("B" in item.group and "z" in (item.segment or "") for item in result.findings)
    assert "B" in result.build_document().summary
