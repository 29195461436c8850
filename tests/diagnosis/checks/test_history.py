import pytest

import evenhand
from evenhand import datasets
from tests.diagnosis.datasets import get_findings, make_dataset, run_full_diagnosis


@pytest.mark.parametrize("event", ["Yes", "No"])
def test_check_past_gaps_is_two_sided_without_a_decision(event):
    rows = make_dataset(0, 3000, "history").select("race", "past")
    (finding,) = evenhand.diagnose(rows, "race", outcome="past", outcome_positive=event).findings
    assert (finding.group, finding.against) == (["Black"], ["White"])


def test_check_amplification_ignores_a_fair_model_after_an_unfair_past():
    result = run_full_diagnosis(make_dataset(1, 3000, "history"))
    assert get_findings(result, "past_gap")
    assert not get_findings(result, "amplification")


def test_check_amplification_measures_the_shares_in_the_hiring_demo():
    frame = datasets.hiring()
    settings = datasets.DEMO_SETTINGS["hiring"]
    result = evenhand.diagnose(frame, past="past_decision", past_favorable="Hired", **settings)
    findings = {finding.group[0]: finding for finding in get_findings(result, "amplification")}
    assert findings.keys() == {"40 and over", "No"}
    past_share = frame.filter(past_decision="Hired")["age"].ge(40).mean()
    present_share = frame.filter(model_decision="Advance")["age"].ge(40).mean()
    assert findings["40 and over"].other.value == pytest.approx(past_share)
    assert findings["40 and over"].own.value == pytest.approx(present_share)
    assert result.record.features_left_out["model_score"] == "it alone reproduces the decision"
