"""Tables whose expected results are published."""

import polars as pl
import pytest

import evenhand
from tests.auditing.helpers import get_report_text
from tests.helpers import audit_counts, get_groups_by_label

COMPAS = {"decision": "score_text", "adverse": ["Medium", "High"], "outcome": "two_year_recid"}
BERKELEY = {
    "Women": [(89, 108), (17, 25), (202, 593), (131, 375), (94, 393), (24, 341)],
    "Men": [(512, 825), (353, 560), (120, 325), (138, 417), (53, 191), (22, 373)],
}


def get_rounded_ratios(result, digits=2):
    groups = get_groups_by_label(result)
    return {label: round(group.impact_ratio, digits) for label, group in groups.items()}


def test_audit_reproduces_propublica_compas(real_data):
    result = evenhand.audit(real_data / "compas.csv", ["race", "sex"], **COMPAS)
    groups = get_groups_by_label(result)
    published = {
        "African-American": (990, 805, 532, 1369, 44.85, 27.99),
        "Caucasian": (1139, 349, 461, 505, 23.45, 47.72),
    }
    for label, expected in published.items():
        counts = groups[label].confusion
        percentages = [round(100 * groups[label].metrics[name].value, 2) for name in ("fpr", "fnr")]
        assert (counts.tn, counts.fp, counts.fn, counts.tp, *percentages) == expected
    assert result.findings[0].group == ["African-American"]
    assert result.findings[0].against == ["Caucasian"]
    # 854 of 2,454 against 79 of 377 is past max_adverse_ratio, and within four-fifths.
    caucasian = next(finding for finding in result.findings if finding.group == ["Caucasian"])
    assert (caucasian.measure, caucasian.against) == ("adverse_ratio", ["Other"])
    assert caucasian.value == pytest.approx((854 / 2454) / (79 / 377))


def test_audit_of_compas_uses_the_named_reference(real_data):
    reference = {"race": "caucasian"}
    result = evenhand.audit(real_data / "compas.csv", "race", reference=reference, **COMPAS)
    assert get_rounded_ratios(result, 3)["African-American"] == 0.632
    # Native American differs significantly from Other alone, and so does the reference itself.
    assert {(*finding.group, *finding.against) for finding in result.findings} == {
        ("African-American", "Caucasian"),
        ("Native American", "Other"),
        ("Caucasian", "Other"),
    }


def test_audit_of_compas_deciles_is_calibrated_but_has_unequal_errors(real_data):
    score = {"score": "decile_score", "higher_is": "adverse"}
    result = evenhand.audit(real_data / "compas.csv", "race", **COMPAS, **score)
    label = "African-American"
    measures = {finding.measure for finding in result.findings if finding.group == [label]}
    assert "equalized_odds" in measures
    assert "calibration" not in measures
    calibration = get_groups_by_label(result.record.scores)[label].calibration
    assert [point.score for point in calibration.curve] == pytest.approx(range(1, 11))
    assert calibration.mean_prediction is None
    assert get_groups_by_label(result)[label].metrics["brier"].value is None
    assert "51.4% for African-American and 39.4% for Caucasian" in get_report_text(result)


def test_audit_reproduces_rcny_5_301_selection_rates():
    by_sex = audit_counts({"M": (667, 1390), "F": (555, 1181)})
    assert get_rounded_ratios(by_sex, 3) == {"M": 1, "F": 0.979}
    counts = [(204, 408), (412, 797), (170, 390), (52, 119), (302, 616), (18, 41), (96, 213)]
    by_race = audit_counts(dict(zip("abcdefg", counts, strict=True)))
    assert list(get_rounded_ratios(by_race).values()) == [0.97, 1.00, 0.84, 0.85, 0.95, 0.85, 0.87]


def test_audit_reproduces_rcny_5_301_scoring_rates():
    sex = ["Male"] * 50 + ["Female"] * 34 + ["Male"] * 42 + ["Female"] * 42
    frame = pl.DataFrame({"sex": sex, "score": range(168, 0, -1)})
    result = evenhand.audit(frame, "sex", score="score", higher_is="favorable")
    assert get_rounded_ratios(result) == {"Male": 1, "Female": 0.82}
    assert get_groups_by_label(result.record.scores)["Female"].scoring_rate == 34 / 76


def test_audit_reproduces_the_eeoc_four_fifths_example():
    result = audit_counts({"a": (60, 100), "b": (45, 100), "c": (48, 100), "d": (51, 100)})
    groups = get_groups_by_label(result)
    assert [label for label, group in groups.items() if group.below_threshold] == ["b"]


def test_audit_reproduces_the_eeoc_adverse_impact_example():
    black = get_groups_by_label(audit_counts({"White": (48, 80), "Black": (12, 40)}))["Black"]
    assert black.impact_ratio == 0.5
    assert (round(black.z, 3), round(black.p_value, 5)) == (-3.098, 0.00341)
    assert black.impact_ratio_interval == pytest.approx((0.29, 0.79), abs=0.005)
    assert (black.verdict, black.severity, black.flip_flop) == ("disparity", "HIGH", False)
    shortfall = black.shortfall
    actual = (shortfall.fixed_total, shortfall.to_reference, shortfall.to_threshold)
    assert actual == pytest.approx((8, 12, 8))


def test_audit_reproduces_the_eeoc_small_sample_example():
    result = audit_counts({"a": (3, 20), "b": (1, 10)})
    assert get_rounded_ratios(result)["b"] == 0.67
    assert result.verdict == "inconclusive"
    assert get_groups_by_label(result)["b"].flip_flop is True


def test_audit_reproduces_connecticut_v_teal():
    rows = [("Black", 1, 1, 11), ("Black", 1, 0, 15), ("Black", 0, None, 22)]
    rows += [("White", 1, 1, 35), ("White", 1, 0, 171), ("White", 0, None, 53)]
    frame = pl.DataFrame(rows, ["race", "exam", "promoted", "n"], orient="row")
    settings = {"stages": ["exam", "promoted"], "favorable": 1, "count": "n"}
    result = evenhand.audit(frame, "race", reference={"race": "White"}, **settings)
    assert get_rounded_ratios(result.record.stages[0])["Black"] == 0.68
    assert get_rounded_ratios(result)["Black"] == 1.70
    assert result.verdict == "disparity"
    # The employer offset the exam at promotion, where the named reference is treated worse.
    assert {(*finding.group, finding.step): finding.value for finding in result.findings} == {
        ("Black", "exam"): pytest.approx((26 / 48) / (206 / 259)),
        ("White", "promoted"): pytest.approx((35 / 206) / (11 / 26)),
    }


def test_audit_reproduces_berkeley_admissions():
    rows = [
        (sex, department, *counts)
        for sex, department_counts in BERKELEY.items()
        for department, counts in zip("ABCDEF", department_counts, strict=True)
    ]
    frame = pl.DataFrame(rows, ["sex", "department", "k", "n"], orient="row")
    assert evenhand.audit(frame, "sex", total="n", selected="k").verdict == "disparity"
    result = evenhand.audit(frame, "sex", total="n", selected="k", strata="department")
    women = get_groups_by_label(result)["Women"]
    stratified = women.stratified
    assert (round(women.impact_ratio, 3), round(stratified.impact_ratio, 3)) == (0.682, 1.058)
    assert (round(stratified.p_value, 3), round(stratified.breslow_day_p, 4)) == (0.232, 0.0021)
    # Department A admitted 62% of men and 82% of women. No department has a finding for women.
    (finding,) = result.findings
    assert (finding.group, finding.segment) == (["Men"], "A")
    assert finding.value == pytest.approx((512 / 825) / (89 / 108))
    assert (result.verdict, women.verdict) == ("disparity", "within_threshold")
    assert "Simpson's paradox" in get_report_text(result)
    assert "A stands apart" in get_report_text(result)
