"""People who are rescored in several periods."""

import numpy as np
import polars as pl
import pytest

from evenhand.monitoring.design_effects import WindowDesignEffects
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.repeated_rows import build_repeated_rows
from tests.monitoring.histories import get_month_date, run_monitor


def make_rescored_rows(seed, *, stay=24, person_count=600, month_count=24, harmed_from=None):
    """Return a row a month for each person, who is replaced after `stay` months."""
    generator = np.random.default_rng(seed)
    months, slots = np.divmod(np.arange(month_count * person_count), person_count)
    people = (months + slots % stay * (stay < month_count)) // stay * person_count + slots
    is_b = (generator.random(people.max() + 1) < 0.3)[people]
    scores = generator.normal(size=people.max() + 1)[people] + generator.normal(0, 0.3, len(people))
    if harmed_from is not None:
        scores -= 0.8 * (is_b & (months >= harmed_from))
    return pl.DataFrame(
        {
            "date": pl.Series(map(get_month_date, range(month_count)))[months],
            "customer_id": people,
            "race": np.where(is_b, "B", "A"),
            "status": np.where(scores > 0.5, "Hired", "Rejected"),
        }
    )


def test_window_design_effects_match_sums_by_person():
    generator = np.random.default_rng(0)
    people = generator.integers(50, size=400)
    periods = generator.integers(6, size=400)
    residuals = generator.normal(size=50)[people] + generator.normal(size=400)
    ones = np.ones(400)
    cube = Cube(
        attributes=[],
        person_counts=ones,
        weights=ones,
        favorable=np.ones(400, int),
        raw_indices=np.arange(400),
        repeats=build_repeated_rows(None, people, ones),
    )
    effects = WindowDesignEffects(cube, np.zeros((1, 400), int), 1, periods, 6, residuals)
    for first, last in ((0, 5), (1, 3), (4, 4)):
        selected = residuals * ((periods >= first) & (periods <= last))
        expected = (np.bincount(people, selected) ** 2).sum() / (selected**2).sum()
        assert expected > 1
        assert effects.compute_effects(*np.array([[0], [first], [last]])) == pytest.approx(expected)


def test_monitor_reports_rescored_people_and_finds_late_harm():
    result = run_monitor(make_rescored_rows(0, harmed_from=21, person_count=1500), count=None)
    assert result.record.repeated_people.people == 1500
    assert [finding.group for finding in result.findings] == [["B"]]


@pytest.mark.slow
@pytest.mark.parametrize("stay", [24, 6])
def test_monitor_false_alarm_rate_is_within_alpha_with_rescored_people(stay):
    histories = [make_rescored_rows(seed, stay=stay) for seed in range(60)]
    alarm_count = sum(bool(run_monitor(rows, count=None).alarms) for rows in histories)
    uncorrected = (run_monitor(rows, count=None, person_id=False) for rows in histories)
    uncorrected_count = sum(bool(result.alarms) for result in uncorrected)
    print(f"\nrescored for {stay} months: {alarm_count} of 60, uncorrected {uncorrected_count}")
    assert alarm_count <= 3 < uncorrected_count
