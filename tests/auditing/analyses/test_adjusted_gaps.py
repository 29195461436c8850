"""Controls beside every other option: the verdict follows the adjusted gap, and hides none."""

import re

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import evenhand

STAGES = {"stages": ["screen", "interview"], "favorable": True}
DECISION = {"decision": "screen", "favorable": True}
AMOUNT = {"amount": "pay", "higher_is": "favorable"}
CLASSES = {"decision": "result", "adverse": ["Rejected", "Deferred"], "otherwise": "*"}
ESTIMATED = {"groups": None, "probabilities": {"Female": "p_female", "Male": "p_male"}}
COMBINATIONS = {
    "stages": STAGES,
    "stages and by": STAGES | {"by": "site"},
    "stages and strata": STAGES | {"strata": "site"},
    "stages and weight": STAGES | {"weight": "weight"},
    "classes": CLASSES | {"classes": True},
    "by": DECISION | {"by": "site"},
    "strata": DECISION | {"strata": "site"},
    "by and strata": DECISION | {"by": "site", "strata": "shift"},
    "weight": DECISION | {"weight": "weight"},
    "person_id": DECISION | {"person_id": "person"},
    "intersections": DECISION | {"groups": ["sex", "shift"]},
    "probabilities": DECISION | ESTIMATED,
    "probabilities and strata": DECISION | ESTIMATED | {"strata": "site"},
    "score": {"score": "score", "higher_is": "favorable"},
    "score and cutoff": {"score": "score", "higher_is": "favorable", "cutoff": 0.3},
    "score and top": {"score": "score", "higher_is": "favorable", "top": 6000},
    "amount and strata": AMOUNT | {"strata": "site"},
    "amount, by and weight": AMOUNT | {"by": "site", "weight": "weight"},
}


def make_applicants(*, bias=0.0, interview_bias=0.0, site_biases=(0, 0), seed=1):
    """Women have less experience, which decides. Biases are in log odds, against women."""
    rng = np.random.default_rng(seed)
    row_count = 16_000
    is_female = rng.random(row_count) < 0.5
    experience = rng.normal(-0.8 * is_female)
    site = rng.integers(0, 2, row_count)
    merit = experience + 0.5 - (bias + np.take(site_biases, site)) * is_female
    score = merit + rng.logistic(size=row_count)
    interview = experience - interview_bias * is_female + rng.logistic(size=row_count) > 0
    refusal = rng.choice(["Rejected", "Deferred"], row_count)
    p_female = np.where(is_female, 0.99, 0.01)
    frame = pl.DataFrame(
        {
            "sex": np.where(is_female, "Female", "Male"),
            "experience": experience,
            "site": np.array(["Leeds", "York"])[site],
            "shift": rng.choice(["Day", "Night"], row_count),
            "weight": rng.uniform(0.5, 2, row_count),
            "person": np.arange(row_count),
            "p_female": p_female,
            "p_male": 1 - p_female,
            "score": score,
            "screen": score > 0,
            "interview": interview,
            "result": np.where(score > 0, "Hired", refusal),
            "pay": np.exp(10 + 0.1 * merit + rng.normal(0, 0.1, row_count)),
        }
    )
    return frame.with_columns(interview=pl.when("screen").then("interview"))


def audit_applicants(frame, keywords):
    if "person_id" in keywords:
        frame = pl.concat([frame] * 3)
    result = evenhand.audit(frame, **{"groups": "sex", "controls": "experience"} | keywords)
    assert len(re.findall(r"\.(?: |$)", result.build_document().summary)) <= 3
    return result


@pytest.mark.parametrize("name", COMBINATIONS)
def test_audit_passes_a_gap_that_the_control_explains(name):
    result = audit_applicants(make_applicants(), COMBINATIONS[name])
    assert (result.verdict, result.findings) == ("within_threshold", [])
    assert result.record.adjustment.raw_findings
    assert "(the raw gap)" in result.build_document().summary


@pytest.mark.parametrize("name", COMBINATIONS)
def test_audit_finds_a_gap_that_the_control_does_not_explain(name):
    result = audit_applicants(make_applicants(bias=0.6), COMBINATIONS[name])
    assert result.verdict == "disparity"
    assert {finding.measure for finding in result.findings} == {"adjusted_gap"}
    assert ["Female"] in [finding.group for finding in result.findings]


def test_audit_fits_a_stage_on_those_who_entered_it():
    frame = make_applicants(bias=-0.4, interview_bias=0.6)
    result = audit_applicants(frame, STAGES)
    finding = next(item for item in result.findings if item.group == ["Female"] and item.step)
    entered = frame.filter("screen")
    terms = entered.select((pl.col("sex") == "Female") * 1.0, "experience").to_numpy()
    expected = sm.Logit(~entered["interview"].to_numpy(), sm.add_constant(terms)).fit(disp=False)
    assert finding.step == "interview"
    assert finding.odds_ratio.value == pytest.approx(np.exp(expected.params[1]))
    assert "at interview" in finding.text
    assert "Female, notably at interview" in result.build_document().summary


def test_audit_fits_a_stage_without_a_control_that_is_recorded_later():
    rating = pl.when("screen").then("weight")
    frame = make_applicants(bias=0.6).with_columns(rating=rating)
    result = audit_applicants(frame, STAGES | {"controls": ["experience", "rating"]})
    assert [(item.step, item.columns) for item in result.findings] == [("screen", ["experience"])]


def test_audit_passes_a_stage_with_a_rate_of_one():
    frame = make_applicants().with_columns(applied=True)
    result = audit_applicants(frame, STAGES | {"stages": ["applied", "screen"]})
    assert result.verdict == "within_threshold"


@pytest.mark.parametrize("keywords", [DECISION, AMOUNT, DECISION | ESTIMATED])
def test_audit_finds_opposite_gaps_in_two_strata(keywords):
    result = audit_applicants(
        make_applicants(site_biases=(0.7, -0.7)), keywords | {"strata": "site"}
    )
    found = {(*finding.group, finding.segment) for finding in result.findings}
    assert found == {("Female", "Leeds"), ("Male", "York")}
    assert all(finding.text.count(finding.segment) == 1 for finding in result.findings)


@pytest.mark.parametrize("keywords", [DECISION, AMOUNT])
def test_audit_does_not_pass_opposite_gaps_in_two_levels_of_a_control(keywords):
    frame = make_applicants(site_biases=(0.7, -0.7))
    result = audit_applicants(frame, keywords | {"controls": ["experience", "site"]})
    (gap,) = result.record.adjusted
    caveats = {(item.kind, item.level, item.value < 0) for item in gap.caveats}
    assert result.verdict == "inconclusive"
    assert caveats == {("uneven_gap", "Leeds", True), ("uneven_gap", "York", False)}


def test_audit_returns_no_finding_on_classes_that_offset_each_other():
    frame = make_applicants()
    refusal = pl.when((pl.col("sex") == "Female") == (pl.col("weight") < 1.7))
    refusal = refusal.then(pl.lit("Deferred")).otherwise(pl.lit("Rejected"))
    frame = frame.with_columns(result=pl.when("screen").then("result").otherwise(refusal))
    result = audit_applicants(frame, COMBINATIONS["classes"])
    assert (result.verdict, result.findings) == ("inconclusive", [])


@pytest.mark.parametrize("controls", [[], ["experience"]])
@pytest.mark.parametrize("value", [0, -500])
def test_audit_stays_on_the_log_scale_beside_one_nonpositive_amount(value, controls):
    frame = make_applicants(bias=0.6)
    extra = frame.filter(sex="Female").head(1).with_columns(pay=float(value))
    expected, result = (
        audit_applicants(rows, AMOUNT | {"controls": controls})
        for rows in (frame, pl.concat([frame, extra]))
    )
    counts = {group.group[0]: group.amount.nonpositive for group in result.tables[0].groups}
    assert counts == {"Female": 1, "Male": 0}
    assert result.findings[0].relative_gap.value == pytest.approx(
        expected.findings[0].relative_gap.value
    )
    assert "0 or less" in result.to_bytes(".md").decode()


@pytest.mark.parametrize("controls", [[], ["weight"]])
@pytest.mark.parametrize(("zero_share", "verdict"), [(0.04, "inconclusive"), (0.09, "disparity")])
def test_audit_does_not_hide_zeros_that_fall_on_one_group(zero_share, verdict, controls):
    is_zero = (pl.col("sex") == "Female") & (pl.col("person") < 16_000 * zero_share)
    frame = make_applicants().with_columns(pay=pl.col("pay").shuffle(0) * ~is_zero)
    assert audit_applicants(frame, AMOUNT | {"controls": controls}).verdict == verdict


@pytest.mark.parametrize(("points", "verdict"), [(2, "within_threshold"), (12, "disparity")])
@pytest.mark.parametrize(
    ("column", "offset", "multiple"),
    [("rate_spread", 0, 1), ("rate_spread", 2, 1), ("spread_bps", 0, 100), ("apr", 6, 1)],
)
def test_audit_judges_a_rate_alike_in_every_unit(column, offset, multiple, points, verdict):
    spread = -0.2 * pl.col("experience") + points / 100 * (pl.col("sex") == "Female") - 0.1
    frame = make_applicants().with_columns(((spread + offset) * multiple).alias(column))
    result = audit_applicants(frame, {"amount": column, "higher_is": "adverse"})
    stated = re.search(r"and ([\d.]+) basis points higher among", result.build_document().summary)
    assert result.verdict == verdict
    assert float(stated[1]) == pytest.approx(points, rel=0.1)


@pytest.mark.parametrize("exclude", [None, {"shift": ["Night"]}])
@pytest.mark.parametrize("row_count", [1000, 1001])
def test_audit_splits_amounts_at_the_median_of_the_rows_that_it_uses(exclude, row_count):
    frame = make_applicants().head(row_count)
    frame = frame.with_columns(pl.col("pay") * (1 + (pl.col("shift") == "Night")))
    keywords = AMOUNT | {"groups": ["sex", "shift"], "exclude": exclude}
    expected, result = (
        audit_applicants(frame, keywords | {"controls": controls})
        for controls in ([], ["experience"])
    )
    assert result.record.scores.median == expected.record.scores.median
    assert [group.favorable for group in result.tables[0].groups] == [
        group.favorable for group in expected.tables[0].groups
    ]
    assert result.record.adjustment.models[0].n == expected.record.people


def test_audit_checks_curves_on_a_sample_of_large_groups():
    rng = np.random.default_rng(0)
    is_female = rng.random(120_000) < 0.5
    years = rng.normal(size=120_000) * np.where(is_female, 10, 5)
    pay = np.exp(10 - 0.001 * years**2 + rng.normal(0, 0.1, 120_000))
    frame = pl.DataFrame({"sex": np.where(is_female, "F", "M"), "experience": years, "pay": pay})
    (gap,) = audit_applicants(frame, AMOUNT).record.adjusted
    assert gap.relative_gap.value == pytest.approx(np.expm1(-0.075), abs=0.003)
    assert gap.flexible_gap == pytest.approx(0, abs=0.015)
