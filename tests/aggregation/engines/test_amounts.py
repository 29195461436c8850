"""Every engine gives the same gap in an amount."""

import pytest

import evenhand
from tests.auditing.analyses.test_amounts import PAY, make_payroll


@pytest.mark.parametrize("has_zeros", [False, True])
def test_amount_gap_is_the_same_on_every_engine(engine, has_zeros):
    frame = make_payroll(pay_factor=0.8)
    if has_zeros:
        frame.loc[::50, "pay"] = 0
    keywords = PAY | {"strata": "job", "weight": "weight"}
    expected_findings = evenhand.audit(frame, "sex", **keywords).findings
    findings = evenhand.audit(engine(frame), "sex", **keywords).findings
    # One finding combines the strata. The others each name a failing stratum.
    assert [finding.segment for finding in findings].count(None) == 1
    for finding, expected in zip(findings, expected_findings, strict=True):
        assert finding.segment == expected.segment
        assert finding.relative_gap.interval == pytest.approx(expected.relative_gap.interval)
