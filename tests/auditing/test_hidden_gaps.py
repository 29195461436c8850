"""Gaps that missing values conceal must not pass, while harmless missing values still do."""

import numpy as np
import polars as pl
import pytest

import evenhand

FAIR_ROWS = [(group, decision, 5000) for group in "AB" for decision in ("Hired", "Rejected")]
ROW_COUNT = 8000


def audit_counts(extra_rows, **options):
    frame = pl.DataFrame([*FAIR_ROWS, *extra_rows], ["race", "status", "n"], orient="row")
    return evenhand.audit(frame, "race", decision="status", favorable="Hired", count="n", **options)


def build_payroll(gap):
    generator = np.random.default_rng(0)
    sex = generator.choice(["Female", "Male"], ROW_COUNT)
    grade = generator.integers(0, 4, ROW_COUNT)
    residual = generator.normal(0, 0.2, ROW_COUNT) - gap * (sex == "Female")
    salary = 50_000 * np.exp(0.05 * grade + residual)
    columns = {"sex": sex, "grade": grade.astype(str), "salary": salary, "residual": residual}
    return pl.DataFrame(columns | {"draw": generator.random(ROW_COUNT)})


def set_blank(frame, column, condition):
    return frame.with_columns(pl.when(~condition).then(column))


def audit_salary(frame, **options):
    return evenhand.audit(frame, "sex", amount="salary", higher_is="favorable", **options)


PAY_AUDITS = {
    "raw": audit_salary,
    "strata": lambda frame: audit_salary(frame, strata="grade"),
    "controls": lambda frame: audit_salary(frame, controls="grade"),
    "pay": lambda frame: evenhand.audit_pay(frame, "sex", pay="salary", controls="grade"),
}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("C", "Withdrew", 3000)], "inconclusive"),
        ([("B", "Withdrew", 10_000)], "inconclusive"),
        ([("A", "Withdrew", 6000), ("B", "Withdrew", 7000)], "within_threshold"),
    ],
)
def test_only_uneven_exclusions_prevent_a_pass(rows, expected):
    assert audit_counts(rows, exclude="Withdrew").verdict == expected


@pytest.mark.parametrize(
    ("hired_count", "expected"), [(0, "inconclusive"), (2000, "within_threshold")]
)
def test_unknown_share_under_20_points_prevents_a_pass_if_one_sided(hired_count, expected):
    # 18% of rejections lack a race. If those are all B, its impact ratio is 0.69.
    rows = [("A", "Rejected", 15_000), ("B", "Rejected", 15_000), (None, "Rejected", 9000)]
    assert audit_counts([*rows, (None, "Hired", hired_count)]).verdict == expected


@pytest.mark.parametrize(
    ("excess_count", "expected"), [(0, "within_threshold"), (1200, "inconclusive")]
)
def test_random_unknown_groups_do_not_mask_one_sided_ones(excess_count, expected):
    # If the excess rejections are all C's, its impact ratio is 0.65.
    rows = [("C", "Hired", 1000), ("C", "Rejected", 1000), (None, "Hired", 1400)]
    assert audit_counts([*rows, (None, "Rejected", 1400 + excess_count)]).verdict == expected


@pytest.mark.parametrize("column", ["sex", "salary"])
@pytest.mark.parametrize("name", PAY_AUDITS)
def test_pay_gap_does_not_pass_when_low_earners_are_blank(name, column):
    frame = build_payroll(0.065)
    condition = (pl.col("sex") == "Female") & (pl.col("residual") < -0.255)
    assert PAY_AUDITS[name](frame).verdict == "disparity"
    assert PAY_AUDITS[name](set_blank(frame, column, condition)).verdict == "inconclusive"


@pytest.mark.parametrize("column", ["sex", "salary"])
@pytest.mark.parametrize("name", PAY_AUDITS)
def test_fair_pay_passes_when_blanks_are_random(name, column):
    frame = set_blank(build_payroll(0), column, pl.col("draw") < 0.08)
    assert PAY_AUDITS[name](frame).verdict == "within_threshold"


@pytest.mark.parametrize("option", ["by", "strata"])
def test_uneven_exclusions_in_one_site_prevent_a_pass(option):
    rows = [(f"S{index}", *row) for index in range(20) for row in FAIR_ROWS]
    rows.append(("S0", "B", "Withdrew", 10_000))
    frame = pl.DataFrame(rows, ["site", "race", "status", "n"], orient="row")
    options = {"decision": "status", "favorable": "Hired", "exclude": "Withdrew", option: "site"}
    assert evenhand.audit(frame, "race", count="n", **options).verdict == "inconclusive"


@pytest.mark.parametrize("female_bonus", [0, 100, 5000])
def test_pay_banner_names_a_bonus_gap(female_bonus):
    bonus = pl.when(pl.col("sex") == "Female").then(female_bonus).otherwise(5000)
    frame = build_payroll(0).with_columns(bonus=bonus)
    result = evenhand.audit_pay(frame, "sex", pay="salary", bonus="bonus", controls="grade")
    assert ("bonuses differ" in str(result)) == (female_bonus < 5000)
    assert bool(result.list_gate_failures("inconclusive")) == (female_bonus < 5000)


@pytest.mark.parametrize("column", ["salary", "fte"])
@pytest.mark.parametrize(
    ("sexes", "expected"), [(["Female"], "inconclusive"), (["Female", "Male"], "within_threshold")]
)
def test_only_uneven_zero_pay_or_time_prevents_a_pass(column, sexes, expected):
    condition = pl.col("sex").is_in(sexes) & (pl.col("draw") < 0.5)
    frame = build_payroll(0).with_columns(fte=1)
    frame = frame.with_columns(pl.when(~condition).then(column).otherwise(0))
    result = evenhand.audit_pay(frame, "sex", pay="salary", fte="fte", controls="grade")
    assert result.verdict == expected


def test_banner_counts_a_gap_that_all_strata_share_once():
    rows = [(site, *row) for site in "PQR" for row in (("A", 1000, 500), ("B", 1000, 250))]
    frame = pl.DataFrame(rows, ["site", "race", "n", "k"], orient="row")
    result = evenhand.audit(frame, "race", total="n", selected="k", strata="site")
    assert "Treated worse: race B (a shortfall of about 750 people). " in " ".join(
        str(result).split()
    )
