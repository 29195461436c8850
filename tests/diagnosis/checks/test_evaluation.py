import numpy as np
import pytest

import evenhand
from tests.helpers import HIRED, audit_counts, get_simulation_tolerance, make_applicants


@pytest.mark.slow
def test_check_power_matches_the_simulated_power_of_audit():
    sizes = {"A": 1500, "B": 200, "C": 500}
    equal_rates = make_applicants({group: (int(0.4 * n), n) for group, n in sizes.items()})
    result = evenhand.diagnose(equal_rates, "race", **HIRED)
    large_group, small_group, _ = result.record.evaluation
    assert small_group.too_small
    assert small_group.detectable_ratio < large_group.detectable_ratio
    assert (result.findings, result.verdict) == ([], "inconclusive")

    run_count = 300
    rng = np.random.default_rng(0)
    rates = {"A": 0.4, "B": 0.4 - small_group.detectable_gap, "C": 0.4}
    audits = (
        audit_counts({group: (rng.binomial(n, rates[group]), n) for group, n in sizes.items()})
        for _ in range(run_count)
    )
    power = np.mean([any(finding.group == ["B"] for finding in audit.findings) for audit in audits])
    assert power == pytest.approx(0.8, abs=get_simulation_tolerance(0.8, run_count))
