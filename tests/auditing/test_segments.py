import datetime
import json

import numpy as np
import polars as pl
import pytest
from msgspec import to_builtins

import evenhand
from evenhand.cli import main
from evenhand.exceptions import InputError
from tests.auditing.helpers import get_report_text
from tests.conftest import get_shared_directory
from tests.helpers import get_simulation_tolerance
from tests.storage.json_comparison import find_differences

COUNTS = {"total": "n", "selected": "k"}
STAGES = {"stages": ["screen", "offer"], "favorable": 1}
# These depend on the share of alpha, which is smaller for one segment of several.
ALPHA_DEPENDENT_KEYS = {"verdict", "severity", "people_needed", "blocker", "decided_share"}
ALPHA_DEPENDENT_KEYS |= {"failing_stratum", "deviating_stratum", "cumulative"}


def make_people(row_count=6_000, seed=0):
    """In Sales alone, women pass the screen at half the rate."""
    rng = np.random.default_rng(seed)
    job = rng.choice(["Sales", "Support", "Clerks"], row_count)
    sex = rng.choice(["F", "M", "Unknown"], row_count, p=[0.48, 0.48, 0.04])
    screen = rng.random(row_count) < np.where((job == "Sales") & (sex == "F"), 0.35, 0.7)
    offer = rng.random(row_count) < 0.6
    return pl.DataFrame(
        {
            "job": job,
            "site": rng.choice(["North", "South"], row_count),
            "sex": sex,
            "race": rng.choice(["A", "B", ""], row_count, p=[0.6, 0.35, 0.05]),
            "screen": screen.astype(int),
            "offer": np.where(screen, offer, np.nan),
            "tier": np.where(screen, np.where(offer, "gold", "silver"), "none"),
            "outcome": rng.integers(2, size=row_count),
            "weight": rng.uniform(1, 3, row_count),
        }
    ).fill_nan(None)


def audit_rows(rows, **settings):
    frame = pl.DataFrame(rows, ["job", "sex", "k", "n"], orient="row")
    return evenhand.audit(frame, "sex", **COUNTS, **settings)


def get_figures(value):
    def drop_keys(json_object):
        return {key: item for key, item in json_object.items() if key not in ALPHA_DEPENDENT_KEYS}

    return json.loads(json.dumps(to_builtins(value)), object_hook=drop_keys)


def get_verdicts(result):
    return {segment.label: segment.verdict for segment in result.record.segments}


@pytest.mark.parametrize(
    "settings",
    [
        STAGES,
        STAGES | {"strata": "site"},
        {"decision": "screen", "favorable": 1, "outcome": "outcome", "weight": "weight"},
        {"decision": "tier", "favorable": ["gold", "silver"], "classes": True},
        {"decision": "screen", "favorable": 1, "reference": {"sex": "M"}},
        {"amount": "weight", "higher_is": "favorable", "cutoff": 2},
    ],
    ids="+".join,
)
def test_segment_figures_equal_a_separate_audit(settings):
    frame = make_people()
    result = evenhand.audit(frame, ["sex", "race"], by="job", **settings)
    assert list(get_verdicts(result)) == ["Clerks", "Sales", "Support"]
    for segment in result.record.segments:
        rows = frame.filter(job=segment.label)
        expected = evenhand.audit(rows, ["sex", "race"], **settings).record
        for name in ("people", "favorable", "rate", "tables", "stages", "classes"):
            figures = (get_figures({name: getattr(part, name)}) for part in (expected, segment))
            assert list(find_differences(*figures, 1e-9)) == []


@pytest.mark.parametrize("keyword", ["by", "strata"])
def test_job_groups_case_is_high_in_sales(keyword):
    path = get_shared_directory("cases") / "job_groups.csv"
    result = evenhand.audit(
        path, "race", total="applicants", selected="passed", **{keyword: "job_group"}
    )
    finding = result.findings[0]
    assert result.verdict == "disparity"
    assert (finding.segment, finding.group, finding.against) == ("Sales", ["Black"], ["White"])
    assert (finding.severity, round(finding.value, 2)) == ("HIGH", 0.47)
    assert "in job_group Sales, 80 of 350 (22.9%)" in finding.text


def test_one_site_case_is_high_in_s9():
    path = get_shared_directory("cases") / "one_site.csv"
    result = evenhand.audit(path, "sex", total="applicants", selected="hired", strata="site")
    finding = result.findings[0]
    assert (result.verdict, finding.severity, finding.segment) == ("disparity", "HIGH", "S9")
    assert (finding.own.count, finding.own.n, finding.other.count) == (0, 400, 200)


@pytest.mark.parametrize("keyword", ["by", "strata"])
def test_segregated_jobs_case_does_not_pass(keyword):
    path = get_shared_directory("cases") / "segregated_jobs.csv"
    result = evenhand.audit(path, "sex", total="applicants", selected="hired", **{keyword: "job"})
    assert result.verdict == "inconclusive"
    assert {group.blocker for group in result.tables[0].groups} == {"no_comparator"}


def test_gap_shown_only_by_combining_small_segments_is_a_disparity():
    rows = [(job, *counts) for job in range(40) for counts in (("F", 6, 20), ("M", 10, 20))]
    result = audit_rows(rows, by="job")
    assert set(get_verdicts(result).values()) == {"inconclusive"}
    assert [(finding.segment, finding.group) for finding in result.findings] == [(None, ["F"])]
    assert result.verdict == "disparity"


def test_simpson_reversal_between_fair_segments_is_a_note():
    rows = [("a", "F", 600, 1000), ("a", "M", 5400, 9000)]
    rows += [("b", "F", 2700, 9000), ("b", "M", 300, 1000)]
    result = audit_rows(rows, by="job")
    assert (result.verdict, result.findings) == ("within_threshold", [])
    assert "Pooled, sex F has 0.58 times the rate of sex M" in get_report_text(result)


def test_opposite_gaps_in_two_segments_do_not_cancel():
    rows = [("a", "F", 200, 1000), ("a", "M", 600, 1000)]
    rows += [("b", "F", 600, 1000), ("b", "M", 200, 1000)]
    findings = audit_rows(rows, by="job").findings
    assert {(finding.segment, *finding.group) for finding in findings} == {("a", "F"), ("b", "M")}


def test_pass_requires_every_segment():
    rows = [("a", "F", 5000, 10_000), ("a", "M", 5000, 10_000), ("b", "F", 1, 8), ("b", "M", 5, 8)]
    result = audit_rows(rows, by="job")
    assert get_verdicts(result) == {"a": "within_threshold", "b": "inconclusive"}
    assert result.verdict == "inconclusive"
    assert "job b" in result.build_document().summary


def test_explicit_error_limit_is_decided_in_each_segment():
    frame = pl.DataFrame(
        [
            (job, sex, hired, outcome, size if outcome else 5_000)
            for job, size in (("a", 5_000), ("b", 5))
            for sex in "FM"
            for hired in (0, 1)
            for outcome in (0, 1)
        ],
        ["job", "sex", "hired", "outcome", "n"],
        orient="row",
    )
    settings = {"decision": "hired", "favorable": 1, "outcome": "outcome", "count": "n"}
    result = evenhand.audit(frame, "sex", by="job", limits={"equal_opportunity": 0.1}, **settings)
    assert [segment.undecided for segment in result.record.segments] == [[], ["equal_opportunity"]]
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize("keyword", ["by", "strata"])
def test_pay_gap_in_one_unit_is_a_finding(keyword):
    frame = make_people()
    factor = pl.when(job="Sales", sex="F").then(0.9).otherwise(1)
    frame = frame.with_columns(pay=(50 + pl.col("weight")) * factor)
    result = evenhand.audit(frame, "sex", amount="pay", higher_is="favorable", **{keyword: "job"})
    (finding,) = (finding for finding in result.findings if finding.segment)
    assert (result.verdict, finding.segment, finding.group) == ("disparity", "Sales", ["F"])
    assert finding.relative_gap.value == pytest.approx(-0.1, abs=0.002)
    assert "in job Sales" in get_report_text(result)


def test_failing_nested_stratum_fails_its_segment():
    rows = [
        (job, site, sex, 20 if (job, site, sex) == ("a", 0, "F") else 100, 200)
        for job in "ab"
        for site in range(10)
        for sex in "FM"
    ]
    frame = pl.DataFrame(rows, ["job", "site", "sex", "k", "n"], orient="row")
    result = evenhand.audit(frame, "sex", by="job", strata="site", **COUNTS)
    assert get_verdicts(result) == {"a": "disparity", "b": "within_threshold"}
    assert result.findings[0].text.startswith("sex F: in a × 0, 20 of 200 (10.0%) were")


def test_significant_stratum_whose_bound_does_not_cross_only_prevents_a_pass():
    rows = [("a", "F", 390, 1000), ("a", "M", 500, 1000)]
    rows += [("b", "F", 25_000, 50_000), ("b", "M", 25_000, 50_000)]
    result = audit_rows(rows, strata="job")
    assert (result.verdict, result.findings) == ("inconclusive", [])
    assert result.tables[0].groups[0].blocker == "failing_stratum"
    assert "job a" in result.build_document().summary


@pytest.mark.parametrize("blank_column", ["job", "sex", "hired"])
def test_blanks_that_hide_one_stratums_refusals_prevent_a_pass(blank_column):
    rows = [(job, sex, hired, 1_000) for job in range(20) for sex in "FM" for hired in (0, 1)]
    frame = pl.DataFrame(rows, ["job", "sex", "hired", "n"], orient="row")
    hidden = pl.DataFrame({"job": 0, "sex": "F", "hired": 0, "n": 3_000} | {blank_column: None})
    settings = {"decision": "hired", "favorable": 1, "count": "n", "strata": "job"}
    assert evenhand.audit(frame, "sex", **settings).verdict == "within_threshold"
    result = evenhand.audit(pl.concat([frame, hidden]), "sex", **settings)
    assert (result.verdict, result.findings) == ("inconclusive", [])
    assert "could hide" in result.build_document().summary


def test_segment_verdicts_follow_adjusted_gaps():
    rng = np.random.default_rng(0)
    job, sex = rng.integers(2, size=(2, 4_000))
    tenure = rng.normal(3 * sex, 3)
    pay = np.exp(10 + 0.05 * tenure - 0.1 * job * (1 - sex) + rng.normal(0, 0.05, 4_000))
    frame = pl.DataFrame({"job": job, "sex": sex, "tenure": tenure, "pay": pay})
    result = evenhand.audit(
        frame, "sex", amount="pay", higher_is="favorable", controls="tenure", by="job"
    )
    assert get_verdicts(result) == {"0": "within_threshold", "1": "disparity"}


def test_repeated_columns_are_crossed():
    frame = make_people()
    joined = frame.with_columns(both=pl.format("{} × {}", "job", "site"))
    for keyword in ("by", "strata"):
        crossed = evenhand.audit(frame, "sex", **STAGES, **{keyword: ["job", "site"]}).record
        expected = evenhand.audit(joined, "sex", **STAGES, **{keyword: "both"}).record
        assert get_figures(crossed.tables) == get_figures(expected.tables)
        segments = {finding.segment for finding in crossed.findings}
        assert segments >= {"Sales × North", "Sales × South"}


def test_acceptance_covers_only_its_segment():
    rows = [("a", "F", 100, 500), ("a", "M", 250, 500)]
    rows += [("b", "F", 10_000, 20_000), ("b", "M", 10_000, 20_000)]
    acceptance = {"attributes": "sex", "group": "F", "reason": "Validated", "approver": "Legal"}
    acceptance |= {"expires": datetime.date.max, "size": 0.4}

    def list_failures(**scope):
        result = audit_rows(rows, by="job", accept=acceptance | scope)
        return result.list_gate_failures("disparity")

    assert list_failures(segment="A") == []
    assert len(list_failures(segment="b")) == len(list_failures()) == 1


def test_report_opens_with_the_grid_and_ranked_rows():
    result = evenhand.audit(make_people(), "sex", by="job", **STAGES)
    _, grid, flagged = result.build_document().sections[0].blocks
    headers = [column.header for column in grid.columns]
    assert headers == ["job", "People", "screen", "offer", "Overall", "Verdict"]
    assert [cell.tone == "bad" for cell in grid.rows[0][2:]] == [True, False, True, True]
    finding = result.findings[0]
    assert flagged.rows[0][:3] == ("Sales", "screen", "sex F against M")
    assert flagged.rows[0][4:6] == (-finding.z, round(finding.people))


def test_grid_shows_no_segment_with_a_low_finding_in_green():
    rows = [("a", "F", 4500, 10_000), ("a", "M", 5000, 10_000)]
    rows += [("b", "F", 5000, 10_000), ("b", "M", 5000, 10_000)]
    grid = audit_rows(rows, by="job").build_document().sections[0].blocks[1]
    tones = {label: [cell.tone for cell in cells] for label, _, *cells in grid.rows}
    assert tones == {"a": ["unsure", "unsure"], "b": ["good", "good"]}


def test_to_polars_has_a_row_per_segment_step_and_group():
    frame = evenhand.audit(make_people(), "sex", by="job", **STAGES).to_polars()
    assert frame.height == 2 + 3 * 3 * 2
    row = frame.filter(segment="Sales", step="screen", group="F").row(0, named=True)
    assert row["verdict"] == "disparity"


def test_min_cell_withholds_segment_figures_and_keeps_verdicts():
    frame = make_people()
    expected = get_verdicts(evenhand.audit(frame, "sex", by="job", **STAGES))
    result = evenhand.audit(frame, "sex", by="job", min_cell=10, **STAGES)
    assert get_verdicts(result) == expected
    assert not any(segment.tables or segment.people for segment in result.record.segments)
    assert {finding.own.n for finding in result.findings if finding.segment} == {None}
    assert "in job Sales" in get_report_text(result)


def test_command_saves_a_record_that_verify_checks_by_segment(tmp_path, capsys):
    frame = make_people()
    frame.write_csv(data_path := tmp_path / "people.csv")
    record_path = tmp_path / "audit.json"
    options = "--group sex --decision screen --favorable 1 --by job --by site --fail-on disparity"
    assert main(["audit", str(data_path), *options.split(), "--out", str(record_path)]) == 1
    assert "Sales × North" in capsys.readouterr().out
    assert evenhand.verify(record_path, data_path).matches
    swapped = frame.with_columns(pl.col("job").replace({"Sales": "Clerks", "Clerks": "Sales"}))
    differences = evenhand.verify(record_path, swapped).record.differences
    assert any("Sales × North" in difference.where for difference in differences)


def test_too_many_segments_are_refused():
    with pytest.raises(InputError, match="at most 2,000 segments; 'job' has 2,001"):
        audit_rows([(job, "F", 1, 2) for job in range(2_001)], by="job")


@pytest.mark.slow
@pytest.mark.parametrize("keyword", ["by", "strata"])
def test_false_alarm_rate_with_30_segments_is_within_alpha(keyword):
    rng = np.random.default_rng(0)
    job, race, sex = np.indices((30, 7, 2)).reshape(3, -1)
    shares = np.array([0.58, 0.18, 0.12, 0.06, 0.03, 0.02, 0.01])[race] / 2
    labels = {"job": job, "race": np.array(list("ABCDEFG"))[race], "sex": np.array(["F", "M"])[sex]}
    run_count = 400
    alarm_count = 0
    for _ in range(run_count):
        sizes = rng.poisson(rng.integers(200, 5_000, 30)[job] * shares)
        selected = rng.binomial(sizes, rng.uniform(0.1, 0.9, 30)[job])
        frame = pl.DataFrame(labels | {"n": sizes, "k": selected})
        result = evenhand.audit(frame, ["race", "sex"], **COUNTS, **{keyword: "job"})
        alarm_count += bool(result.findings)
    assert alarm_count / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)
