"""Amounts: the fit against statsmodels, the verdict, and its false alarms."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

import evenhand
from tests.conftest import get_shared_directory

PAY = {"amount": "pay", "higher_is": "favorable"}


def get_combined_findings(findings):
    return [finding for finding in findings if finding.segment is None]


def make_payroll(seed=0, person_count=1200, pay_factor=0.9):
    rng = np.random.default_rng(seed)
    job = rng.integers(0, 12, person_count)
    is_female = rng.random(person_count) < 0.15 + 0.06 * job
    pay = np.exp(11.5 - 0.1 * job + rng.normal(0, 0.25 - 0.015 * job))
    return pd.DataFrame(
        {
            "sex": np.where(is_female, "F", "M"),
            "job": job,
            "pay": pay * np.where(is_female, pay_factor, 1),
            "weight": rng.uniform(0.5, 3, person_count),
        }
    )


def fit_expected_gap(frame, formula, weights=1.0):
    frame = frame.assign(female=(frame.sex == "F") * 1.0)
    fit = smf.wls(formula, frame, weights=weights).fit(cov_type="HC3")
    return fit.params.female, fit.tvalues.female


@pytest.mark.parametrize("strata", [None, "job"])
def test_amount_gap_matches_statsmodels(strata):
    frame = make_payroll()
    coefficient, t = fit_expected_gap(frame, "np.log(pay) ~ female" + " + C(job)" * bool(strata))
    (finding,) = get_combined_findings(evenhand.audit(frame, "sex", **PAY, strata=strata).findings)
    assert finding.relative_gap.value == pytest.approx(np.expm1(coefficient))
    assert finding.z == pytest.approx(t)


def test_weighted_amount_gap_matches_statsmodels():
    frame = make_payroll()
    coefficient, t = fit_expected_gap(frame, "np.log(pay) ~ female + C(job)", frame.weight)
    (finding,) = get_combined_findings(
        evenhand.audit(frame, "sex", **PAY, strata="job", weight="weight").findings
    )
    assert finding.relative_gap.value == pytest.approx(np.expm1(coefficient))
    assert finding.z == pytest.approx(t, rel=2e-3)  # Rows of a cell share their mean leverage.


def test_amount_gap_of_a_count_table_equals_that_of_its_rows():
    frame = make_payroll().drop(columns="weight").round({"pay": -4})
    (expected,) = get_combined_findings(evenhand.audit(frame, "sex", **PAY, strata="job").findings)
    counted = frame.value_counts().reset_index()
    (finding,) = get_combined_findings(
        evenhand.audit(counted, "sex", **PAY, strata="job", count="count").findings
    )
    assert finding.interval == pytest.approx(expected.interval)


def test_audit_of_pay_by_grade_finds_the_gap_within_grade():
    path = get_shared_directory("cases") / "pay_by_grade.csv"
    result = evenhand.audit(path, "sex", amount="salary", higher_is="favorable", strata="grade")
    (finding,) = get_combined_findings(result.findings)
    assert (result.verdict, finding.group, finding.measure) == ("disparity", ["F"], "mean_gap")
    assert "9.1% lower than for sex M within each grade" in finding.text


def test_median_split_does_not_set_the_verdict():
    # The same mean logarithm, but 70% of one group is under the median and 30% of the other.
    noise = np.random.default_rng(0).normal(0, 0.002, 4000)
    logs = np.r_[np.tile([-0.03] * 7 + [0.07] * 3, 200), np.tile([0.03] * 7 + [-0.07] * 3, 200)]
    data = {"sex": ["F"] * 2000 + ["M"] * 2000, "pay": 50_000 * np.exp(logs + noise)}
    result = evenhand.audit(data, "sex", **PAY)
    assert result.tables[0].groups[0].impact_ratio < 0.5
    assert (result.verdict, result.findings) == ("within_threshold", [])
    assert "disparity" not in result.to_polars()["verdict"]
    assert evenhand.audit(data, "sex", **PAY, cutoff=50_000).verdict == "disparity"


def test_amount_gap_is_found_in_an_intersection():
    rng = np.random.default_rng(0)
    sex, race = rng.integers(0, 2, (2, 4000))
    pay = np.exp(11 + 0.2 * (sex == race) + rng.normal(0, 0.2, 4000))
    result = evenhand.audit({"sex": sex, "race": race, "pay": pay}, ["sex", "race"], **PAY)
    assert sorted(finding.group for finding in result.findings) == [["0", "1"], ["1", "0"]]


def test_amounts_of_segregated_jobs_do_not_pass():
    rng = np.random.default_rng(0)
    is_female = np.arange(8000) % 2 == 0
    job = np.where(np.arange(8000) < 2000, "shared", np.where(is_female, "care", "depot"))
    pay = np.exp(11 - 0.3 * (job == "care") + rng.normal(0, 0.1, 8000))
    result = evenhand.audit({"sex": is_female, "job": job, "pay": pay}, "sex", **PAY, strata="job")
    assert result.verdict == "inconclusive"
    assert {group.amount.blocker for group in result.tables[0].groups} == {"no_comparator"}


@pytest.mark.parametrize(
    ("blank_sexes", "expected"), [(["F"], "inconclusive"), (["F", "M"], "within_threshold")]
)
def test_amounts_that_are_blank_for_one_group_do_not_pass(blank_sexes, expected):
    frame = make_payroll(person_count=20_000, pay_factor=1)
    frame.loc[frame.sex.isin(blank_sexes) & (frame.index % 4 == 0), "pay"] = np.nan
    assert evenhand.audit(frame, "sex", **PAY, strata="job").verdict == expected


def test_amounts_with_zeros_are_compared_with_the_zeros_included():
    frame = make_payroll(pay_factor=1)
    frame.loc[(frame.sex == "F") & (frame.index % 3 == 0), "pay"] = 0
    coefficient, _ = fit_expected_gap(frame, "pay ~ female + C(job)")
    (finding,) = get_combined_findings(evenhand.audit(frame, "sex", **PAY, strata="job").findings)
    assert finding.value == pytest.approx(coefficient)
    assert finding.relative_gap.value == pytest.approx(-1 / 3, abs=0.05)


def test_negative_amounts_have_no_relative_gap():
    frame = make_payroll(pay_factor=0.8).eval("pay = pay - 60_000")
    (finding,) = get_combined_findings(evenhand.audit(frame, "sex", **PAY, strata="job").findings)
    assert (finding.relative_gap, finding.severity) == (None, "HIGH")


def test_equal_fixed_amounts_pass():
    frame = make_payroll().eval("pay = 31_234.56 + 1000 * job")
    result = evenhand.audit(frame, "sex", **PAY, strata="job")
    assert (result.verdict, result.findings) == ("within_threshold", [])


@pytest.mark.parametrize("scale", [1, 0.01])
def test_gap_in_an_interest_rate_is_in_basis_points(scale):
    rates = np.tile([5.5, 6.0, 6.5], 200) + np.repeat([0.25, 0], 300)
    data = {"race": ["Black"] * 300 + ["White"] * 300, "rate": rates * scale}
    (finding,) = get_combined_findings(
        evenhand.audit(data, "race", amount="rate", higher_is="adverse").findings
    )
    assert "25 basis points" in finding.text


def test_error_size_is_a_finding_unless_larger_amounts_explain_it():
    rng = np.random.default_rng(0)
    group = np.repeat(["A", "B"], 1000)
    value = rng.normal(1000, 50, 2000)
    error = rng.normal(0, 20, 2000) * np.where(group == "B", 2.5, 1)

    def list_size_findings(actual):
        data = {"group": group, "pay": actual + error, "actual": actual}
        findings = evenhand.audit(data, "group", **PAY, actual="actual").findings
        return [(f.group, f.severity) for f in findings if f.measure == "error_size"]

    assert list_size_findings(value) == [(["B"], "HIGH")]
    assert list_size_findings(value * np.where(group == "B", 2.5, 1)) == []


def test_audit_rejects_a_cutoff_that_selects_all_under_the_compared_score():
    path = get_shared_directory("cases") / "two_scales.csv"
    with pytest.raises(evenhand.InputError, match="selects everyone under 'new'"):
        evenhand.audit(path, "sex", score="old", compare="new", higher_is="favorable", cutoff=0.5)


@pytest.mark.parametrize("higher_is", ["favorable", "adverse"])
@pytest.mark.parametrize(
    ("keywords", "expected"),
    [({"cutoff": -1}, "everyone"), ({"cutoff": 70}, "no one"), ({"top": 100}, "everyone")],
)
def test_audit_rejects_a_cutoff_that_selects_all_or_none(higher_is, keywords, expected):
    frame = pl.DataFrame({"sex": ["F", "M"] * 50, "score": np.linspace(0.1, 0.9, 100)})
    with pytest.raises(evenhand.InputError, match=f"selects {expected} under 'score'"):
        evenhand.audit(frame, "sex", score="score", higher_is=higher_is, **keywords)
