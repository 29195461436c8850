import polars as pl
import pytest

import evenhand
from tests.helpers import get_groups_by_label


def audit_classes(rows, favorable):
    frame = pl.DataFrame(rows, ["g", "tier", "n"], orient="row")
    return evenhand.audit(frame, "g", decision="tier", favorable=favorable, classes=True, count="n")


def test_classes_each_get_a_table():
    rows = [("a", "Top", 300), ("a", "Mid", 300), ("a", "Low", 400)]
    rows += [("b", "Top", 100), ("b", "Mid", 500), ("b", "Low", 400)]
    result = audit_classes(rows, ["Top", "Mid"])
    rates = {tier.name: get_groups_by_label(tier)["b"].rate for tier in result.record.classes}
    assert rates == {"Low": 0.4, "Mid": 0.5, "Top": 0.1}
    # Top and Mid are not ranked, so neither group can get a finding or a pass.
    assert (result.findings, result.verdict) == ([], "inconclusive")


def test_classes_give_no_finding_for_the_group_that_leads_overall():
    rows = [("A", "Strong", 700), ("A", "Hire", 100), ("A", "No", 200)]
    rows += [("B", "Strong", 100), ("B", "Hire", 300), ("B", "No", 600)]
    findings = audit_classes(rows, ["Hire", "Strong"]).findings
    assert {(*finding.group, finding.step) for finding in findings} == {
        ("B", None),
        ("B", "Strong"),
    }


def test_classes_over_the_maximum_are_rejected():
    tiers = [f"tier {index}" for index in range(21)]
    rows = [(group, tier, 10) for group in "ab" for tier in tiers]
    with pytest.raises(evenhand.InputError, match=r"at most 20.*has 21") as error:
        audit_classes(rows, tiers[:10])
    assert error.value.field == "classes"
