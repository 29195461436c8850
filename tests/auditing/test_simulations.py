"""Seeded simulations of the false-alarm rate, the coverage of intervals, and power."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.auditing.helpers import FAVORABLE_SCORE
from tests.helpers import audit_counts, get_groups_by_label, get_simulation_tolerance

RACE_SHARES = np.array([0.58, 0.18, 0.12, 0.06, 0.03, 0.02, 0.01])
pytestmark = pytest.mark.slow


def draw_counts(rng, sample_size, group_count, rates):
    """Draw {label: (selected, total)} for groups of geometrically decreasing size."""
    shares = 0.6 ** np.arange(group_count) + 0.02
    totals = rng.multinomial(sample_size, shares / shares.sum())
    selected = rng.binomial(totals, rates)
    return {
        f"g{index}": (int(selected[index]), int(totals[index])) for index in np.flatnonzero(totals)
    }


def draw_attributes(rng, sample_size):
    race = rng.choice(len(RACE_SHARES), sample_size, p=RACE_SHARES)
    return {"race": race, "sex": rng.integers(0, 2, sample_size)}


def assert_false_alarm_rate(false_alarms):
    print(f"false alarms: {np.mean(false_alarms):.1%} of {len(false_alarms)}")
    assert np.mean(false_alarms) <= 0.05 + get_simulation_tolerance(0.05, len(false_alarms))


def assert_coverage(covered):
    print(f"coverage: {np.mean(covered):.1%}")
    assert np.mean(covered) >= 0.95 - get_simulation_tolerance(0.95, len(covered))


@pytest.mark.parametrize("group_count", [2, 7, 14])
@pytest.mark.parametrize("sample_size", [50, 2_000, 50_000])
def test_false_alarm_rate_with_equal_selection_rates(group_count, sample_size):
    rng = np.random.default_rng([group_count, sample_size])
    tables = (draw_counts(rng, sample_size, group_count, 0.3) for _ in range(1000))
    assert_false_alarm_rate([bool(audit_counts(table).findings) for table in tables])


@pytest.mark.parametrize("group_count", [2, 7, 14])
@pytest.mark.parametrize("sample_size", [50, 2_000, 50_000])
def test_ratio_intervals_cover_simultaneously(group_count, sample_size):
    rng = np.random.default_rng([sample_size, group_count])
    rates = rng.uniform(0.25, 0.45, group_count)
    rate_by_label = {f"g{index}": rate for index, rate in enumerate(rates)}
    covered = []
    for _ in range(1000):
        table = audit_counts(draw_counts(rng, sample_size, group_count, rates)).tables[0]
        reference_rate = rate_by_label[table.reference[0]]
        covered.append(
            all(
                interval[0] <= rate_by_label[group.group[0]] / reference_rate <= interval[1]
                for group in table.groups
                if (interval := group.impact_ratio_interval)
            )
        )
    assert_coverage(covered)


@pytest.mark.parametrize("attributes", [["race"], ["race", "sex"]])
def test_power_for_a_group_at_three_fifths(attributes):
    rng = np.random.default_rng(3)
    detected = []
    for _ in range(1000):
        columns = draw_attributes(rng, 2_000)
        columns["hired"] = rng.random(2_000) < np.where(columns["race"] == 2, 0.18, 0.3)
        result = evenhand.audit(pl.DataFrame(columns), attributes, decision="hired", favorable=True)
        detected.append(get_groups_by_label(result)["2"].verdict == "disparity")
    print(f"power: {np.mean(detected):.1%}")
    assert np.mean(detected) >= 0.75


@pytest.mark.parametrize(("sample_size", "site_count"), [(300, 60), (4_000, 5), (4_000, 800)])
def test_false_alarm_rate_with_strata_scores_and_outcomes(sample_size, site_count):
    """Groups are confounded with sites, but are treated equally within each site."""
    rng = np.random.default_rng([sample_size, site_count])
    settings = {"cutoff": 0.4, "outcome": "y", "strata": "site", **FAVORABLE_SCORE}
    false_alarms = []
    for _ in range(300):
        columns = draw_attributes(rng, sample_size)
        site = (site_count * rng.beta(1 + (columns["race"] == 1), 1)).astype(int)
        score = rng.beta(2, 2 + 4 * site / site_count)
        columns |= {"site": site, "score": score, "y": rng.random(sample_size) < score}
        result = evenhand.audit(pl.DataFrame(columns), ["race", "sex"], **settings)
        false_alarms.append(bool(result.findings))
    assert_false_alarm_rate(false_alarms)


def test_false_alarm_rate_of_calibration_with_unequal_base_rates():
    rng = np.random.default_rng(5)
    false_alarms = []
    for _ in range(200):
        group = rng.integers(0, 2, 30_000)
        score = rng.beta(1 + 3 * group, 4 - 2 * group)
        frame = pl.DataFrame({"group": group, "score": score, "y": rng.random(30_000) < score})
        result = evenhand.audit(frame, "group", outcome="y", **FAVORABLE_SCORE)
        false_alarms.append(any(finding.measure == "calibration" for finding in result.findings))
    assert_false_alarm_rate(false_alarms)


@pytest.mark.parametrize("strata", [None, "site"])
@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"amount": "x", "higher_is": "favorable"}, id="skewed pay"),
        pytest.param({"decision": "hired", "favorable": True, "weight": "x"}, id="weights"),
    ],
)
def test_false_alarm_rate_with_amounts_and_weights(settings, strata):
    rng = np.random.default_rng(7)
    false_alarms = []
    for _ in range(300):
        columns = draw_attributes(rng, 1_500)
        hired = rng.random(1_500) < 0.3
        columns |= {"hired": hired, "site": rng.integers(0, 20, 1_500), "x": rng.lognormal(hired)}
        result = evenhand.audit(pl.DataFrame(columns), "race", strata=strata, **settings)
        false_alarms.append(bool(result.findings))
    assert_false_alarm_rate(false_alarms)


def test_stratified_interval_covers():
    rng = np.random.default_rng(11)
    settings = {"strata": "site", "reference": {"group": 0}, "favorable": True}
    covered = []
    for _ in range(500):
        site = rng.integers(0, 100, 800)
        group = rng.integers(0, 2, 800)
        hired = rng.random(800) < (0.1 + site / 200) * np.where(group, 0.8, 1)
        frame = pl.DataFrame({"site": site, "group": group, "hired": hired})
        result = evenhand.audit(frame, "group", decision="hired", **settings)
        low, high = get_groups_by_label(result)["1"].stratified.impact_ratio_interval
        covered.append(low <= 0.8 <= high)
    assert_coverage(covered)
