import numpy as np
import polars as pl

import evenhand
from tests.auditing.helpers import ROW_COUNT, TWO_GROUPS
from tests.helpers import get_simulation_tolerance

PAY = {"amount": "pay", "higher_is": "favorable"}


def test_mean_gap_limit_uses_the_spread_within_strata():
    rng = np.random.default_rng(0)
    job = rng.integers(0, 3, ROW_COUNT)
    pay_factor = np.where((TWO_GROUPS == "B") & (job != 1), 0.85, 1)
    pay = np.array([40_000, 80_000, 200_000])[job] * pay_factor * rng.normal(1, 0.03, ROW_COUNT)
    result = evenhand.audit({"g": TWO_GROUPS, "job": job, "pay": pay}, "g", strata="job", **PAY)
    assert {(*finding.group, finding.measure, finding.severity) for finding in result.findings} == {
        ("B", "mean_gap", "HIGH")
    }
    # The combined gap is a finding, as is each stratum with a planted gap.
    assert {finding.segment for finding in result.findings} == {None, "0", "2"}


def test_mean_gap_is_found_unless_the_strata_explain_it():
    rng = np.random.default_rng(0)
    false_alarms = []
    for _ in range(100):
        sex = rng.integers(0, 2, 4000)
        job = rng.random(4000) < 0.3 + 0.4 * sex
        pay = rng.normal(50_000 + 20_000 * job, 5000)
        frame = pl.DataFrame({"sex": sex, "job": job, "pay": pay})
        false_alarms.append(bool(evenhand.audit(frame, "sex", strata="job", **PAY).findings))
    assert np.mean(false_alarms) <= 0.05 + get_simulation_tolerance(0.05, len(false_alarms))
    pooled_findings = evenhand.audit(frame, "sex", **PAY).findings
    gap = next(finding for finding in pooled_findings if finding.measure == "mean_gap")
    assert gap.group == ["0"]
    assert gap.interval[0] < -8000 < gap.interval[1]
