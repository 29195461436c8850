"""False alarms with repeated people and with skewed pay, on 7 races by 2 sexes."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.helpers import get_simulation_tolerance

pytestmark = pytest.mark.slow

RACE_SHARES = np.array([58, 18, 12, 6, 3, 2, 1]) / 100
GROUPS = ["race", "sex"]
HIRED = {"decision": "hired", "favorable": True}
PAY = {"amount": "pay", "higher_is": "favorable"}
RUN_COUNT = 300


def draw_people(rng, person_count):
    race = rng.choice(7, person_count, p=RACE_SHARES)
    return {"race": race, "sex": rng.integers(0, 2, person_count)}


def draw_repeated_rows(rng, person_count=2000):
    people = pl.DataFrame(draw_people(rng, person_count)).with_row_index("candidate_id")
    merit = np.tile(rng.normal(size=person_count), 3) + rng.normal(0, 0.5, 3 * person_count)
    return pl.concat([people] * 3).with_columns(
        hired=merit > 0.6, site=rng.integers(0, 8, len(merit)), pay=np.exp(10 + 0.3 * merit)
    )


def draw_segregated_payroll(rng, person_count=2000):
    people = draw_people(rng, person_count)
    level = rng.normal(size=person_count) + people["sex"] + 0.5 * (people["race"] == 0)
    job = np.clip(level * 2 + 3, 0, 11).astype(int)
    skewed_noise = rng.exponential(size=person_count) * (0.05 + 0.004 * job**2)
    return pl.DataFrame(people | {"job": job, "pay": np.exp(10 + 0.02 * job**2 + skewed_noise)})


def draw_bonuses(rng):
    payroll = draw_segregated_payroll(rng)
    return payroll.with_columns(pl.col("pay") * pl.Series(rng.random(len(payroll)) < 0.4))


SCENARIOS = {
    "three rows a person": (draw_repeated_rows, HIRED),
    "three rows a person in strata": (draw_repeated_rows, HIRED | {"strata": "site"}),
    "three amounts a person": (draw_repeated_rows, PAY),
    "skewed pay in segregated jobs": (draw_segregated_payroll, PAY | {"strata": "job"}),
    "bonuses that are mostly zero": (draw_bonuses, PAY | {"strata": "job"}),
}


def measure_false_alarm_rate(draw_rows, keywords, run_count=RUN_COUNT):
    rng = np.random.default_rng(13)
    results = (evenhand.audit(draw_rows(rng), GROUPS, **keywords) for _ in range(run_count))
    return np.mean([bool(result.findings) for result in results])


@pytest.mark.parametrize("name", SCENARIOS)
def test_false_alarm_rate(name):
    tolerance = get_simulation_tolerance(0.05, RUN_COUNT)
    assert measure_false_alarm_rate(*SCENARIOS[name]) <= 0.05 + tolerance
