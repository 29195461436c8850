import numpy as np
import polars as pl
import pytest
from scipy import stats

import evenhand
from evenhand.comparison.adjusted.gaps import compare_adjusted
from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.config.features import GapVerdictSettings
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.features import Feature
from tests.conftest import get_shared_directory

AMOUNT = {"amount": "pay", "higher_is": "favorable"}
DECISION = {"decision": "promoted", "favorable": True}


def make_firm(seed, gap=0.0, row_count=2000):
    """Jobs are segregated, and pay is skewed with a residual spread of 10%."""
    rng = np.random.default_rng(seed)
    job = rng.integers(0, 40, row_count)
    is_female = rng.random(row_count) < np.linspace(0.9, 0.1, 40)[job]
    tenure = rng.gamma(2, 4 - is_female)
    noise = 0.1 * (rng.gamma(2, 1, row_count) - 2) / np.sqrt(2)
    pay = 30_000 * np.exp((job / 30) ** 2 + 0.01 * tenure + noise) * (1 + gap * is_female)
    return pl.DataFrame(
        {
            "sex": np.where(is_female, "Female", "Male"),
            "job": "J" + pl.Series(job).cast(pl.String),
            "job_index": job,
            "tenure": tenure,
            "pay": pay,
            "promoted": job / 20 + 0.1 * tenure - 2 + rng.logistic(size=row_count) > 0,
        }
    )


def audit_firm(frame, controls=("job", "tenure"), **keywords):
    return evenhand.audit(frame, "sex", controls=controls, **keywords or AMOUNT)


def list_caveats(result):
    return [(item.kind, item.control) for gap in result.record.adjusted for item in gap.caveats]


def test_audit_reproduces_faculty_salaries():
    controls = ["rank", "discipline", "yrs_since_phd", "yrs_service"]
    path = get_shared_directory("data") / "faculty_salaries.csv"
    result = audit_firm(path, controls, amount="salary", higher_is="favorable")
    (gap,) = result.record.adjusted
    assert (gap.coefficient, gap.standard_error) == pytest.approx((-0.04558, 0.02296), abs=1e-5)
    parts = sum(item.value for item in gap.contributions) + gap.unattributed
    assert parts + gap.relative_gap.value == pytest.approx(-0.122, abs=5e-4)
    assert result.verdict != "within_threshold"


def test_audit_reproduces_boston_mortgages():
    result = evenhand.audit(
        get_shared_directory("data") / "boston_mortgages.csv",
        "afam",
        decision="deny",
        adverse="yes",
        controls=["pirat", "hirat", "lvrat", "phist", "selfemp", "insurance", "chist", "mhist"],
        categories=["chist", "mhist"],
    )
    assert result.record.adjusted[0].odds_ratio.value == pytest.approx(1.982, abs=5e-4)
    coefficient = result.record.adjustment.models[0].coefficients[0]
    assert coefficient.standard_error == pytest.approx(0.176, abs=5e-4)
    assert result.verdict == "disparity"


def test_audit_states_a_raw_disparity_beside_an_adjusted_pass():
    result = audit_firm(make_firm(1))
    document = result.build_document()
    assert (result.verdict, document.verdict.tone) == ("within_threshold", "unsure")
    assert "Without the controls there is a disparity for Female" in document.summary


@pytest.mark.parametrize("keywords", [AMOUNT, DECISION])
@pytest.mark.parametrize(
    ("control", "kind"),
    [
        (pl.col("sex") + " team", "determined"),
        ((pl.col("sex") == "Male") * 2.5, "determined"),
        ((pl.col("sex") == "Male") * 100 + pl.col("tenure"), "no_overlap"),
        (pl.when(pl.col("tenure") > 0.6).then("sex").otherwise(pl.lit("new")), "low_overlap"),
    ],
)
def test_audit_never_passes_on_a_control_that_is_the_group(control, kind, keywords):
    result = audit_firm(make_firm(1).with_columns(unit=control), ["job", "unit"], **keywords)
    assert result.verdict != "within_threshold"
    assert (kind, "unit") in list_caveats(result)


def test_audit_counts_missing_controls_by_group():
    is_blank = (pl.col("sex") == "Female") & (pl.col("job_index") % 4 == 0)
    frame = make_firm(1).with_columns(tenure=pl.when(~is_blank).then("tenure"))
    result = audit_firm(frame)
    (omitted,) = result.record.adjustment.models[0].omitted
    assert (omitted.group, omitted.count) == (["Female"], frame["tenure"].null_count())
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    "decision",
    [
        pl.col("promoted") & (pl.col("sex") == "Male"),
        pl.col("tenure") > 5 + 3 * (pl.col("sex") == "Female"),
    ],
)
def test_audit_finds_a_perfectly_separated_disparity(decision):
    result = audit_firm(make_firm(1).with_columns(promoted=decision), ["tenure"], **DECISION)
    assert [(item.group, item.severity) for item in result.findings] == [(["Female"], "HIGH")]
    assert ("separation", None) in list_caveats(result)


def test_audit_withholds_a_finding_that_a_straight_line_created():
    rng = np.random.default_rng(0)
    is_female = rng.random(4000) < 0.5
    age = 40 + rng.normal(size=4000) * np.where(is_female, 10, 5)
    pay = np.exp(10 - 0.001 * (age - 40) ** 2 + rng.normal(0, 0.1, 4000))
    frame = pl.DataFrame({"sex": np.where(is_female, "F", "M"), "years": age, "pay": pay})
    result = audit_firm(frame, ["years"])
    assert (result.verdict, list_caveats(result)) == ("inconclusive", [("functional_form", None)])


def test_audit_clusters_errors_by_person():
    frame = make_firm(2).with_row_index("employee_id")
    (single,) = audit_firm(frame).record.adjusted
    (repeated,) = audit_firm(pl.concat([frame] * 4)).record.adjusted
    assert repeated.standard_error == pytest.approx(single.standard_error, rel=0.04)


def test_audit_tests_amounts_with_the_degrees_of_freedom_of_the_smaller_group():
    frame = make_firm(2)
    frame = pl.concat([frame.filter(sex="Female").head(40), frame.filter(sex="Male")])
    (gap,) = audit_firm(frame, ["tenure"], reference={"sex": "Male"}, **AMOUNT).record.adjusted
    expected = 2 * stats.t.sf(abs(gap.coefficient / gap.standard_error), 39)
    assert gap.p_value == pytest.approx(expected, rel=0.03)


def test_audit_names_the_segment_that_holds_the_gap():
    frame = make_firm(3, row_count=4000).with_columns(site=pl.int_range(4000) % 4)
    is_underpaid = (pl.col("site") == 2) & (pl.col("sex") == "Female")
    result = audit_firm(
        frame.with_columns(pl.col("pay") * (1 - 0.08 * is_underpaid)), by="site", **AMOUNT
    )
    assert [item.segment for item in result.findings if item.severity == "HIGH"] == ["2"]


def test_audit_yields_a_gap_in_an_interest_rate_in_basis_points():
    frame = make_firm(1).with_columns(apr=6 + 0.3 * (pl.col("sex") == "Female"))
    result = audit_firm(frame, amount="apr", higher_is="adverse")
    assert "5.0% higher than for Male" in result.findings[0].text
    assert "30 basis points" in result.findings[0].text


def test_audit_names_a_stratum_that_the_adjusted_gap_averages_out():
    path = get_shared_directory("cases") / "job_groups.csv"
    counts = {"total": "applicants", "selected": "passed"}
    result = evenhand.audit(path, "race", controls="job_group", strata="job_group", **counts)
    assert result.verdict == "disparity"
    assert "Black in Sales" in result.build_document().summary


def test_min_cell_keeps_the_verdict_and_hides_the_figures():
    result = audit_firm(make_firm(1, gap=-0.06), min_cell=10, **AMOUNT)
    assert (result.verdict, result.record.adjusted) == ("disparity", [])
    assert result.findings[0].relative_gap is None
    assert "Female" in result.build_document().summary


def compare_firm(frame, scale):
    sample = ModelSample(
        scale=scale,
        direction=1,
        values=frame["pay" if scale == "log" else "promoted"].to_numpy().astype(float),
        attributes=[Attribute("sex", ["F", "M"], (frame["sex"] == "Male").to_numpy() * 1, 1)],
        controls=[
            Feature("job", frame["job_index"].to_numpy() * 1.0, list(map(str, range(40)))),
            Feature("tenure", frame["tenure"].to_numpy()),
        ],
    )
    return compare_adjusted(sample, GapVerdictSettings(), 0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "row_count"), [("log", 2000), ("log", 200), ("logit", 2000)])
def test_compare_adjusted_holds_its_level_in_a_fair_firm(scale, row_count):
    results = [compare_firm(make_firm(seed, 0, row_count), scale) for seed in range(1000)]
    false_alarm_rate = np.mean([bool(result.findings) for result in results])
    intervals = [result.gaps[0].gap.interval for result in results]
    coverage = np.mean([low <= 0 <= high for low, high in intervals])
    margin = 2 * np.sqrt(0.05 * 0.95 / len(results))
    assert false_alarm_rate <= 0.05 + margin
    assert coverage >= 0.95 - margin


@pytest.mark.slow
def test_compare_adjusted_finds_a_planted_gap():
    results = [compare_firm(make_firm(seed, -0.03), "log") for seed in range(200)]
    power = np.mean([bool(result.findings) for result in results])
    assert power >= 0.95


@pytest.mark.slow
def test_audit_holds_its_level_over_stages_and_strata():
    def has_finding(seed):
        frame = make_firm(seed)
        is_offered = frame["tenure"] / 5 + np.random.default_rng([seed, 1]).logistic(size=2000) > 1
        frame = frame.with_columns(offered=pl.when("promoted").then(is_offered))
        keywords = {"stages": ["promoted", "offered"], "favorable": True, "strata": "job"}
        return bool(audit_firm(frame, ["tenure"], **keywords).findings)

    false_alarm_count = sum(map(has_finding, range(150)))
    assert false_alarm_count <= stats.binom.ppf(0.975, 150, 0.05)


def scale_first_rows(frame, sex, count, factor):
    """Return `frame` with the pay of `count` people of `sex` scaled, and `frame` without them."""
    is_selected = (pl.col("sex") == sex) & ((pl.col("sex") == sex).cum_sum() <= count)
    scaled = frame.with_columns(pl.col("pay") * pl.when(is_selected).then(factor).otherwise(1))
    return scaled, frame.filter(~is_selected)


@pytest.mark.parametrize(
    ("gap", "sex", "expected"),
    [(-0.03, "Female", "disparity"), (-0.03, "Male", "disparity"), (0, "Male", "inconclusive")],
)
def test_audit_leaves_out_executives_whom_no_control_marks(gap, sex, expected):
    frame, others = scale_first_rows(make_firm(0, gap), sex, 25, 8)
    keywords = AMOUNT | {"reference": {"sex": "Male"}}
    result = audit_firm(frame, **keywords)
    entry = result.record.adjusted[0]
    expected_entry = audit_firm(others, **keywords).record.adjusted[0]
    assert entry.coefficient == pytest.approx(expected_entry.coefficient)
    assert entry.standard_error == pytest.approx(expected_entry.standard_error)
    assert result.verdict == expected
    assert ("outliers", None) in list_caveats(result)
    assert result.record.adjustment.models[0].outliers == 25


@pytest.mark.parametrize(("sex", "count", "factor"), [("Female", 25, 0.2), ("Male", 100, 4)])
def test_audit_keeps_underpaid_rows_and_common_outliers(sex, count, factor):
    result = audit_firm(scale_first_rows(make_firm(0), sex, count, factor)[0])
    assert result.record.adjustment.models[0].outliers == 0
    assert result.verdict == "disparity"


def test_audit_does_not_trim_a_group_with_a_wider_spread():
    frame = make_firm(0)
    noise = np.random.default_rng(1).normal(0, 0.6, frame.height) * (np.arange(frame.height) < 150)
    frame = frame.with_columns(
        pl.col("pay") * np.exp(noise), sex=np.where(noise == 0, "Male", "Female")
    )
    assert audit_firm(frame).record.adjustment.models[0].outliers == 0


@pytest.mark.parametrize("unit", [1, 0.01])
@pytest.mark.parametrize("mean", [0, 0.4])
def test_audit_judges_a_spread_alike_as_a_share_and_in_points(unit, mean):
    frame = make_firm(0)
    is_female = (frame["sex"] == "Female").to_numpy()
    spread = np.random.default_rng(1).normal(mean - 0.075, 0.3, frame.height) + 0.15 * is_female
    frame = frame.with_columns(rate_spread=spread * unit)
    result = audit_firm(frame, amount="rate_spread", higher_is="adverse")
    assert [finding.severity for finding in result.findings] == ["MEDIUM"]
    assert result.record.adjustment.basis_point_factor == round(100 / unit)


def test_accepting_the_overall_gap_does_not_cover_a_far_worse_stratum():
    frame = make_firm(0, -0.02).with_columns(site=pl.Series(list("ABCDEFGH") * 250))
    keywords = AMOUNT | {"strata": "site"}
    assert [finding.segment for finding in audit_firm(frame, **keywords).findings] == [None]
    is_harmed = (pl.col("sex") == "Female") & (pl.col("site") == "A")
    frame = frame.with_columns(pl.col("pay") * (1 - 0.15 * is_harmed))
    acceptance = {
        "attributes": ["sex"],
        "group": ["Female"],
        "measure": "adjusted_gap",
        "size": 1e9,
        "reason": "Under review",
        "approver": "HR",
        "expires": "2999-01-01",
    }
    result = audit_firm(frame, **keywords, accept=[acceptance])
    assert {finding.segment for finding in result.findings} == {None, "A"}
    assert len(result.list_gate_failures("disparity")) == 1
