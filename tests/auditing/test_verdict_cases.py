"""Inputs on which 0.1.0 gave a false pass, a false alarm or a misleading report."""

import re

import polars as pl
import pytest

import evenhand
from tests.auditing.helpers import get_report_text
from tests.conftest import get_shared_directory
from tests.helpers import audit_counts, get_groups_by_label

COUNT_TABLE = {"total": "applicants", "selected": "hired"}
STATUS = {"decision": "status", "favorable": "Hired", "count": "n"}


def audit_case(name, groups, **keywords):
    result = evenhand.audit(get_shared_directory("cases") / f"{name}.csv", groups, **keywords)
    assert len(re.findall(r"\.(?: |$)", result.build_document().summary)) <= 3
    return result


def audit_rows(rows, **keywords):
    frame = pl.DataFrame(rows, ["race", "status", "n"], orient="row")
    return evenhand.audit(frame, "race", **STATUS, **keywords)


def test_rare_adverse_decision_is_a_high_finding():
    keywords = {"decision": "decision", "adverse": "Laid off", "count": "n"}
    result = audit_case("layoffs", "age", **keywords)
    (finding,) = result.findings
    assert (finding.measure, finding.severity) == ("adverse_ratio", "HIGH")
    assert finding.value == pytest.approx(15)
    assert finding.interval == pytest.approx((8.05, 28.03), abs=0.01)
    assert "15 times as often" in result.build_document().summary
    with pytest.raises(evenhand.GateError):
        result.check("disparity")
    assert audit_case("layoffs", "age", **keywords, max_adverse_ratio=40).verdict != "disparity"


def test_error_ratio_is_a_high_finding():
    result = audit_case(
        "fraud_flags", "group", decision="decision", adverse="flag", outcome="fraud", count="n"
    )
    (finding,) = (finding for finding in result.findings if finding.measure == "equalized_odds")
    assert finding.severity == "HIGH"
    assert (finding.own.value, finding.other.value) == pytest.approx((0.08, 0.02))
    assert finding.error_ratio.value == pytest.approx(4)


@pytest.mark.parametrize(
    ("name", "groups", "keywords", "expected_text"),
    [
        ("segregated_jobs", "sex", COUNT_TABLE | {"strata": "job"}, "(94.3%) are compared with"),
        ("race_known_for_hires", "race", STATUS, "race is missing for 4,000 of 4,011"),
        ("no_decision_for_one_group", "race", STATUS, "Black: 1,000 of 2,000"),
        (
            "stalled_funnel",
            "sex",
            {"stages": ["screen", "offer"], "favorable": 1, "count": "n"},
            "F: 300 of",
        ),
        ("two_sd", "race", COUNT_TABLE, "0.67 times the rate of White, a gap of 2.35 standard"),
    ],
)
def test_inconclusive_case_yields_its_reason(name, groups, keywords, expected_text):
    result = audit_case(name, groups, **keywords)
    assert result.verdict == "inconclusive"
    assert expected_text in result.build_document().summary
    with pytest.raises(evenhand.GateError):
        result.check("inconclusive")


def test_small_favored_group_gets_one_note_and_no_finding():
    result = audit_case("tiny_leader", "race", **COUNT_TABLE)
    assert not result.findings
    assert get_report_text(result).count("Pacific Islander (32 of 60)") == 1


def test_named_reference_that_is_treated_worse_gets_a_finding():
    result = audit_case("reference_is_worst", "group", **COUNT_TABLE, reference={"group": "A"})
    (finding,) = result.findings
    assert (finding.group, finding.severity) == (["A"], "HIGH")
    assert (finding.own.value, finding.other.value) == pytest.approx((0.14, 0.75))


def test_outcomes_of_almost_only_the_approved_leave_tpr_and_fpr_undefined():
    result = audit_case(
        "one_denied_outcome",
        "group",
        decision="approved",
        favorable="y",
        outcome="repaid",
        count="n",
    )
    for group in result.tables[0].groups:
        assert group.metrics["tpr"].value is None and group.metrics["fpr"].value is None
        assert group.metrics["ppv"].value is not None


@pytest.mark.parametrize(
    ("blank_rows", "expected_verdict"),
    [
        ([("a", None, 500), ("b", None, 500)], "within_threshold"),
        ([("b", None, 3000)], "inconclusive"),
        ([("c", None, 300)], "inconclusive"),
    ],
)
def test_blank_decisions_prevent_a_pass_only_if_they_could_change_it(blank_rows, expected_verdict):
    rows = [(race, status, 2500) for race in "ab" for status in ("Hired", "Rejected")]
    result = audit_rows(rows + blank_rows)
    assert (result.verdict, result.record.people) == (expected_verdict, 10_000)
    race, _, count = blank_rows[-1]
    assert get_groups_by_label(result)[race].undecided == count


def test_low_finding_is_never_green():
    result = audit_counts({"a": (5000, 10_000), "b": (4500, 10_000)})
    document = result.build_document()
    assert (result.verdict, document.verdict.tone) == ("within_threshold", "unsure")
    assert "small but real gap" in document.summary


def test_min_cell_hides_every_figure_of_a_hidden_finding():
    rows = [("a", "Hired", 997), ("a", "Rejected", 3), ("b", "Hired", 900), ("b", "Rejected", 100)]
    rows += [("c", "Hired", 190), ("c", "Rejected", 15), ("c", None, 2)]
    result = audit_rows(rows, min_cell=10)
    assert result.findings and result.tables[0].groups
    for finding in result.findings:
        assert (finding.value, finding.z, finding.adverse_ratio) == (None, None, None)
    for group in result.tables[0].groups:
        assert (group.adverse_ratio.value, group.bounds, group.undecided) == (None, None, None)
