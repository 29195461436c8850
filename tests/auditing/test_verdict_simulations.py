"""The verdict rule's error rates, in seeded simulations on 7 races by 2 sexes."""

import numpy as np
import polars as pl
import pytest

import evenhand

pytestmark = pytest.mark.slow

RUN_COUNT = 400
SHARES = np.repeat([0.58, 0.18, 0.12, 0.06, 0.03, 0.02, 0.01], 2) / 2
GROUP_COLUMNS = {"race": [f"race {index // 2}" for index in range(14)], "sex": ["F", "M"] * 7}


def simulate_audits(person_count, rate, ratio=1.0):
    """Audit RUN_COUNT samples in which the 12% group has `ratio` times everyone else's `rate`."""
    rng = np.random.default_rng(0)
    rates = np.where(np.arange(14) // 2 == 2, rate * ratio, rate)
    for sizes in rng.multinomial(person_count, SHARES, RUN_COUNT):
        frame = pl.DataFrame(GROUP_COLUMNS | {"n": sizes, "k": rng.binomial(sizes, rates)})
        yield evenhand.audit(frame, ["race", "sex"], total="n", selected="k")


@pytest.mark.parametrize(("person_count", "min_pass_rate"), [(50_000, 0.65), (200_000, 0.95)])
def test_fair_process_passes_and_rarely_has_a_finding(person_count, min_pass_rate):
    results = list(simulate_audits(person_count, 0.3))
    pass_rate = np.mean([result.verdict == "within_threshold" for result in results])
    finding_rate = np.mean([bool(result.findings) for result in results])
    print(f"{pass_rate=} {finding_rate=}")
    assert pass_rate >= min_pass_rate
    assert finding_rate <= 0.05


def test_group_at_three_fifths_is_found():
    power = np.mean([result.verdict == "disparity" for result in simulate_audits(2_000, 0.3, 0.6)])
    print(f"{power=}")
    assert power >= 0.85


def test_group_at_the_threshold_rarely_passes():
    verdicts = [result.verdict for result in simulate_audits(200_000, 0.3, 0.8)]
    pass_rate = verdicts.count("within_threshold") / RUN_COUNT
    print(f"{pass_rate=}")
    assert pass_rate <= 0.05


def test_layoffs_of_eight_against_two_percent_are_found():
    rng = np.random.default_rng(0)
    verdicts = []
    for retained in rng.binomial(1_000, [0.92, 0.98], (RUN_COUNT, 2)):
        frame = pl.DataFrame({"group": ["older", "younger"], "n": 1_000, "k": retained})
        verdicts.append(evenhand.audit(frame, "group", total="n", selected="k").verdict)
    power = verdicts.count("disparity") / RUN_COUNT
    print(f"{power=}")
    assert power >= 0.95
