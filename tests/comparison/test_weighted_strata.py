import numpy as np
import polars as pl
import pytest

import evenhand
from tests.conftest import get_shared_directory
from tests.helpers import get_groups_by_label, get_simulation_tolerance

WEIGHTED = {"decision": "hired", "favorable": 1, "count": "n", "weight": "weight", "strata": "site"}


def audit_sites(sizes, selected, weights):
    """Each argument has a row per site and a column per sex."""
    site, sex = np.indices(np.shape(sizes)).reshape(2, -1)
    columns = {"site": site, "sex": np.array(["F", "M"])[sex], "weight": np.ravel(weights)}
    frame = pl.concat(
        pl.DataFrame(columns | {"hired": hired, "n": np.ravel(counts)})
        for hired, counts in ((1, selected), (0, np.subtract(sizes, selected)))
    )
    return evenhand.audit(frame, "sex", reference={"sex": "M"}, **WEIGHTED)


def test_weighted_sites_case_weights_strata_by_population():
    path = get_shared_directory("cases") / "weighted_sites.csv"
    result = evenhand.audit(path, "sex", **WEIGHTED)
    assert result.verdict == "disparity"
    assert get_groups_by_label(result)["Female"].stratified.impact_ratio == pytest.approx(0.7)
    ratios = {finding.segment: finding.value for finding in result.findings}
    assert ratios == pytest.approx({None: 0.7, "Large": 0.6})


def test_stratified_result_is_invariant_to_the_scale_of_weights():
    sizes, selected = [[300, 200], [80, 120]], [[90, 80], [10, 30]]
    unit, scaled = (
        get_groups_by_label(audit_sites(sizes, selected, np.full((2, 2), weight)))["F"].stratified
        for weight in (1.0, 250.0)
    )
    assert scaled.p_value == pytest.approx(unit.p_value)
    assert scaled.impact_ratio_interval == pytest.approx(unit.impact_ratio_interval)


def test_stratified_interval_covers_when_a_thin_stratum_has_the_variance():
    rng = np.random.default_rng(0)
    sizes = np.array([[50_000, 50_000], [100, 100]])
    run_count = 100
    miss_count = 0
    for _ in range(run_count):
        selected = rng.binomial(sizes, [[0.02], [0.5]])
        result = audit_sites(sizes, selected, [[1.0, 1.0], [50.0, 50.0]])
        low, high = get_groups_by_label(result)["F"].stratified.impact_ratio_interval
        miss_count += not low <= 1 <= high
    assert miss_count / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)


@pytest.mark.slow
@pytest.mark.parametrize("site_count", [3, 30])
def test_false_alarm_rate_with_weighted_strata_is_within_alpha(site_count):
    rng = np.random.default_rng(site_count)
    run_count = 500
    alarm_count = 0
    for _ in range(run_count):
        sizes = rng.integers(10, 400, (site_count, 2))
        selected = rng.binomial(sizes, rng.uniform(0.05, 0.8, (site_count, 1)))
        weights = rng.lognormal(0, 1.5, (site_count, 1)) * rng.uniform(1, 3, (site_count, 2))
        alarm_count += bool(audit_sites(sizes, selected, weights).findings)
    assert alarm_count / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)
