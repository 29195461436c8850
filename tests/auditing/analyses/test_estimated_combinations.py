"""Membership probabilities with controls, amounts, outcomes, strata and segments."""

import numpy as np
import polars as pl
import pytest

import evenhand
from tests.helpers import get_simulation_tolerance

PROBABILITIES = {"probabilities": {"A": "p_a", "B": "p_b"}}
APPROVED = {**PROBABILITIES, "decision": "approved", "favorable": True}
PRICE = {**PROBABILITIES, "amount": "price", "higher_is": "adverse"}


def make_people(seed, person_count=20_000):
    """Return the generator, whether each person is in B, and calibrated probabilities."""
    rng = np.random.default_rng(seed)
    share = rng.beta(0.2, 0.4, person_count)
    return rng, rng.random(person_count) < share, pl.DataFrame({"p_a": 1 - share, "p_b": share})


def list_material(result):
    return [(f.group[0], f.measure, f.segment) for f in result.findings if f.severity != "LOW"]


def test_to_polars_has_a_row_for_each_estimated_group():
    rng, is_b, people = make_people(0)
    people = people.with_columns(approved=rng.random(len(is_b)) < np.where(is_b, 0.3, 0.6))
    table = evenhand.audit(people, **APPROVED).to_polars()
    assert table["group", "verdict"].rows() == [("A", "reference"), ("B", "disparity")]
    assert table["rate"].to_list() == pytest.approx([0.6, 0.3], abs=0.02)


@pytest.mark.parametrize("controls", [["score", "product"], []])
def test_price_gap_matches_least_squares(controls):
    rng, is_b, people = make_people(1, 5000)
    score = rng.normal(size=len(is_b)) - 0.3 * is_b
    product = rng.random(len(is_b)) < 0.5
    log_price = 2 - 0.1 * score + 0.2 * product + 0.06 * is_b + rng.normal(0, 0.1, len(is_b))
    people = people.with_columns(
        price=np.exp(log_price), score=score, product=pl.Series(np.where(product, "car", "van"))
    )
    result = evenhand.audit(people, **PRICE, controls=controls)
    columns = [people["p_b"], np.ones(len(is_b)), *([score, product] if controls else [])]
    design = np.column_stack(columns)
    projection = np.linalg.pinv(design)
    residuals = log_price - design @ (projection @ log_price)
    leverages = (design * projection.T).sum(axis=1)
    (gap,) = result.record.adjusted
    assert gap.coefficient == pytest.approx(projection[0] @ log_price)
    assert gap.standard_error == pytest.approx(
        np.linalg.norm(projection[0] * residuals / (1 - leverages))
    )
    (finding,) = result.findings
    assert (finding.group, finding.measure, finding.estimated) == (["B"], "adjusted_gap", True)
    assert 1 < finding.weighted_value < np.exp(gap.coefficient)
    assert "B" in str(result)


@pytest.mark.parametrize("log_odds, verdict", [(0, "within_threshold"), (0.7, "disparity")])
def test_controls_separate_an_explained_gap_from_an_unexplained_one(log_odds, verdict):
    rng, is_b, people = make_people(2)
    score = rng.normal(size=len(is_b)) - 0.6 * is_b
    approved = rng.logistic(size=len(is_b)) < 1.5 * score - log_odds * is_b
    people = people.with_columns(approved=approved, score=score)
    result = evenhand.audit(people, **APPROVED, controls="score")
    assert result.verdict == verdict
    assert result.record.adjustment.raw_findings
    assert np.log(result.record.adjusted[0].odds_ratio.value) == pytest.approx(log_odds, abs=0.15)


@pytest.mark.parametrize("keyword", ["controls", "strata"])
def test_a_column_that_follows_the_group_yields_no_pass(keyword):
    rng, is_b, people = make_people(3, 100_000)
    people = people.with_columns(
        approved=rng.random(len(is_b)) < np.where(is_b, 0.3, 0.6),
        product=pl.Series(np.where(is_b, "subprime", "prime")),
    )
    assert evenhand.audit(people, **APPROVED, **{keyword: "product"}).verdict == "inconclusive"


def test_strata_remove_a_gap_of_composition():
    rng, is_b, people = make_people(4)
    is_hard = rng.random(len(is_b)) < np.where(is_b, 0.65, 0.35)
    approved = rng.random(len(is_b)) < np.where(is_hard, 0.2, 0.8)
    people = people.with_columns(approved=approved, product=is_hard)
    assert evenhand.audit(people, **APPROVED).verdict == "disparity"
    result = evenhand.audit(people, **APPROVED, strata="product")
    assert result.verdict == "within_threshold"
    design = np.column_stack([people["p_b"], is_hard, np.ones(len(is_b))])
    first, second = (group.regression_rate.value for group in result.record.estimated.groups)
    assert second - first == pytest.approx(np.linalg.lstsq(design, approved)[0][0])


@pytest.mark.parametrize("keyword", ["by", "strata"])
def test_a_gap_in_one_segment_is_found(keyword, tmp_path):
    rng, is_b, people = make_people(5, 40_000)
    branch = rng.choice(list("uvwxyz"), len(is_b))
    approved = rng.random(len(is_b)) < np.where(is_b & (branch == "x"), 0.35, 0.6)
    people = people.with_columns(approved=approved, branch=pl.Series(branch))
    result = evenhand.audit(people, **APPROVED, **{keyword: "branch"})
    assert list_material(result) == [("B", "impact_ratio", "x")]
    assert evenhand.load(result.save(tmp_path / "audit.json")).to_dict() == result.to_dict()
    if keyword == "by":
        assert [item.verdict for item in result.record.segments].count("within_threshold") == 5
        assert len(result.to_polars()) == 14


def test_error_rates_are_estimated_and_tested():
    rng, is_b, people = make_people(6)
    repaid = rng.random(len(is_b)) < 0.6
    rates = np.where(repaid, np.where(is_b, 0.7, 0.9), np.where(is_b, 0.5, 0.2))
    people = people.with_columns(approved=rng.random(len(is_b)) < rates, repaid=repaid)
    result = evenhand.audit(people, **APPROVED, outcome="repaid")
    assert ("B", "equal_opportunity", None) in list_material(result)
    assert result.to_polars()["tpr"].to_list() == pytest.approx([0.9, 0.7], abs=0.02)

    one_sided = people.with_columns(pl.when("approved").then("repaid").alias("repaid"))
    limits = {"equal_opportunity": 0.1}
    result = evenhand.audit(one_sided, **APPROVED, outcome="repaid", limits=limits)
    assert result.to_polars()["tpr"].to_list() == [None, None]
    assert "equal_opportunity" in result.record.undecided


def test_many_people_without_probabilities_prevent_a_pass():
    rng, is_b, people = make_people(7)
    approved = rng.random(len(is_b)) < 0.5
    assert evenhand.audit(people.with_columns(approved=approved), **APPROVED).verdict == (
        "within_threshold"
    )
    people = people.select(pl.when(pl.int_range(pl.len()) >= 4000).then(pl.all()).name.keep())
    result = evenhand.audit(people.with_columns(approved=approved), **APPROVED)
    assert result.verdict == "inconclusive"


def test_unsupported_analysis_is_rejected():
    with pytest.raises(evenhand.InputError, match="does not support probabilities"):
        evenhand.audit({"approved": [True]}, **APPROVED, classes=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"controls": "product"}, {"by": "product", "outcome": "repaid"}], ids=str
)
def test_false_alarms_stay_within_alpha(settings):
    run_count = 200
    alarm_count = 0
    for seed in range(run_count):
        rng, is_b, people = make_people(seed, 2000)
        is_hard = rng.random(len(is_b)) < np.where(is_b, 0.65, 0.35)
        people = people.with_columns(
            approved=rng.random(len(is_b)) < np.where(is_hard, 0.3, 0.7),
            repaid=rng.random(len(is_b)) < 0.6,
            product=is_hard,
        )
        alarm_count += bool(evenhand.audit(people, **APPROVED, **settings).findings)
    print(alarm_count / run_count)
    assert alarm_count / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)
