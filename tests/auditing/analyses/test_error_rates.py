from functools import partial

import polars as pl
import pytest

import evenhand
from tests.helpers import get_groups_by_label

SETTINGS = {"groups": "race", "decision": "selected", "outcome": "outcome", "count": "n"}


def make_confusion_table(**counts_by_group):
    """Make a table of counts from each group's (TP, FP, FN, TN)."""
    rows = [
        (label, selected, outcome, count)
        for label, counts in counts_by_group.items()
        for (selected, outcome), count in zip([(1, 1), (1, 0), (0, 1), (0, 0)], counts, strict=True)
    ]
    return pl.DataFrame(rows, ["race", "selected", "outcome", "n"], orient="row")


def test_equalized_odds_gaps_of_opposite_sign_do_not_cancel():
    frame = make_confusion_table(a=(800, 200, 200, 800), b=(600, 400, 400, 600))
    result = evenhand.audit(frame, favorable=1, **SETTINGS)
    group = next(group for group in result.tables[0].groups if group.verdict != "reference")
    assert (group.impact_ratio, group.gaps["equalized_odds"].value) == pytest.approx((1, 0.2))
    findings = [(finding.measure, finding.group) for finding in result.findings]
    assert ("equal_opportunity", ["b"]) in findings
    assert result.verdict == "disparity"


def test_decision_side_changes_the_harmed_group_but_not_the_metrics():
    frame = make_confusion_table(a=(800, 500, 200, 500), b=(500, 200, 500, 800))
    favorable = evenhand.audit(frame, favorable=1, **SETTINGS)
    adverse = evenhand.audit(frame, adverse=1, **SETTINGS)
    assert {tuple(finding.group) for finding in favorable.findings} == {("b",)}
    assert {tuple(finding.group) for finding in adverse.findings} == {("a",)}
    assert get_groups_by_label(favorable)["a"].metrics == get_groups_by_label(adverse)["a"].metrics


def test_undefined_metric_is_none_with_a_reason():
    frame = make_confusion_table(a=(5, 5, 5, 5), b=(0, 5, 0, 5))
    group = get_groups_by_label(evenhand.audit(frame, favorable=1, **SETTINGS))["b"]
    assert group.metrics["tpr"].value is None
    assert "nobody" in group.metrics["tpr"].reason
    assert group.gaps["equalized_odds"].value is None


def test_error_rates_are_undefined_if_only_the_selected_have_outcomes():
    frame = make_confusion_table(a=(50, 10, 30, 30), b=(30, 10, 40, 40))
    frame = frame.with_columns(outcome=pl.when(pl.col("selected") == 1).then("outcome"))
    result = evenhand.audit(frame, favorable=1, **SETTINGS)
    group = get_groups_by_label(result)["b"]
    assert (group.metrics["tpr"].value, group.metrics["ppv"].value) == (None, 0.75)
    assert (group.n, result.record.without_outcome) == (120, 140)


def test_explicit_limit_must_be_shown_to_hold():
    frame = make_confusion_table(a=(400, 400, 400, 400), b=(400, 400, 400, 400))
    assert evenhand.audit(frame, favorable=1, **SETTINGS).verdict == "within_threshold"
    strict = evenhand.audit(frame, favorable=1, limits={"equal_opportunity": 0.01}, **SETTINGS)
    assert (strict.verdict, strict.record.undecided) == ("inconclusive", ["equal_opportunity"])


@pytest.mark.parametrize(
    "call", [evenhand.audit, partial(evenhand.monitor, time="date")], ids=["audit", "monitor"]
)
def test_limit_of_one_reports_a_measure_without_letting_it_decide(call):
    loans = evenhand.datasets.lending()
    settings = {"decision": "decision", "favorable": "Approved", "outcome": "repaid"}
    limits = dict.fromkeys(["equal_opportunity", "equalized_odds", "predictive_parity"], 1)
    result = call(loans, "group", limits=limits, **settings)
    severities = {finding.measure: finding.severity for finding in result.findings}
    assert severities["impact_ratio"] == "HIGH"
    assert severities["equal_opportunity"] == severities["equalized_odds"] == "LOW"
