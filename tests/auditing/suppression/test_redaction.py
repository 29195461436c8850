import json
import re
import zipfile
from io import BytesIO

import polars as pl
import pytest

import evenhand
from evenhand import InputError
from tests.auditing.helpers import FAVORABLE_SCORE
from tests.helpers import HIRED, audit_counts, get_groups_by_label
from tests.storage.datasets import make_people

ACCEPTANCE = {
    "attributes": "sex",
    "group": "Female",
    "reason": "The test is being replaced.",
    "approver": "General counsel",
    "expires": "2027-06-30",
}
CATEGORIES = {"sex": "gender", "race": "race", "ethnicity": "hispanic"}
KEYWORDS_BY_CASE = {
    "errors_and_scores": {
        "groups": "sex",
        **FAVORABLE_SCORE,
        "cutoff": 0.5,
        "outcome": "stayed",
        "compare": "new_score",
        "limits": {"calibration": 0.01},
        "accept": [ACCEPTANCE],
        "report": {"system": "Screening model", "owner": "Talent team"},
    },
    "strata": {"groups": ["sex", "age"], "bands": {"age": [40]}, **HIRED, "strata": "site"},
    "stages": {"groups": "sex", "stages": ["screen", "offer"], "favorable": "Pass"},
    "amounts": {"groups": "sex", "amount": "pay", "higher_is": "favorable", "actual": "worth"},
    "estimated": {"probabilities": {"Female": "p", "Male": "q"}, **HIRED},
    "intersections": {"groups": ["sex", "race"], **HIRED},
    "ll144_scoring": CATEGORIES | FAVORABLE_SCORE | {"leave_out": {"Pacific Islander": "Too few."}},
    "ll144_classes": CATEGORIES | HIRED | {"classes": True},
}


def test_min_cell_hides_the_next_smallest_group_but_not_the_reference():
    table = {"Aa": (40, 60), "Bb": (300, 900), "Cc": (50, 100), "Dd": (1, 3)}
    result = audit_counts(table, min_cell=5)
    assert result.tables[0].hidden == [["Cc"], ["Dd"]]
    assert get_groups_by_label(result)["Bb"].impact_ratio == pytest.approx(0.5)
    hidden_rows = result.to_polars().filter(pl.col("verdict") == "hidden")
    assert hidden_rows["group"].to_list() == ["Cc", "Dd"]


def test_min_cell_hides_every_ratio_with_a_hidden_reference():
    result = audit_counts({"Aa": (97, 100), "Bb": (300, 900), "Cc": (50, 100)}, min_cell=5)
    group = get_groups_by_label(result)["Bb"]
    assert (group.rate, group.impact_ratio, group.p_value) == (1 / 3, None, None)
    assert result.tables[0].reference is None
    assert "97" not in str(result)


def test_min_cell_hides_nothing_if_no_count_is_small():
    attributes = ["sex", "stayed", "screen"]
    actual = evenhand.audit(make_people(), attributes, **HIRED, min_cell=5)
    expected = evenhand.audit(make_people(), attributes, **HIRED)
    assert actual.to_polars().equals(expected.to_polars())
    assert actual.findings == expected.findings


def list_finding_keys(result):
    return [(finding.group, finding.measure, finding.severity) for finding in result.findings]


@pytest.mark.parametrize("case", KEYWORDS_BY_CASE)
def test_min_cell_keeps_the_verdict_findings_and_gate(case):
    function = evenhand.ll144 if case.startswith("ll144") else evenhand.audit
    complete = function(make_people(), **KEYWORDS_BY_CASE[case])
    redacted = function(make_people(), **KEYWORDS_BY_CASE[case], min_cell=40)
    assert redacted.verdict == complete.verdict
    assert list_finding_keys(redacted) == list_finding_keys(complete)
    for fail_on in ("disparity", "inconclusive"):
        expected_count = len(complete.list_gate_failures(fail_on))
        assert len(redacted.list_gate_failures(fail_on)) == expected_count
    record = redacted.record
    assert not (record.strata or record.stages or record.estimated or record.comparison)
    assert not (record.notes or (record.scores and record.scores.tables))
    for group in (group for table in record.tables for group in table.groups):
        assert not (group.confusion or group.metrics or group.stratified or group.unknown_bounds)
    assert "Withheld whole" in str(redacted)
    assert redacted.to_bytes(".html")


def test_min_cell_names_a_hidden_disparity_without_its_counts_in_any_format():
    table = {"Aa": (50_000, 100_000), "Bb": (40_000, 90_000), "Cc": (3, 7_919)}
    result = audit_counts(table, min_cell=5)
    with pytest.raises(evenhand.GateError, match="Cc: worse off") as error:
        result.check()
    workbook = zipfile.ZipFile(BytesIO(result.to_bytes(".xlsx")))
    outputs = [str(result), str(error.value)]
    outputs += [workbook.read(name).decode("latin1") for name in workbook.namelist()]
    outputs += [result.to_bytes(suffix).decode() for suffix in (".json", ".html", ".md")]
    assert not any(re.search(r"(?<![\d.])7,?919", output) for output in outputs)
    assert re.search(r"7,?919", str(audit_counts(table)))


def test_min_cell_hides_a_small_total():
    result = audit_counts({"Aa": (2, 300), "Bb": (1, 200)}, min_cell=5)
    assert (result.record.favorable, result.record.rate) == (None, None)
    assert result.tables[0].groups == []
    assert result.verdict == "inconclusive"


def test_min_cell_hides_the_hash_of_a_count_table_that_still_verifies(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("race,n,k\nAa,100,50\nBb,90,40\nCc,3,1\n")
    result = evenhand.audit(path, "race", total="n", selected="k", min_cell=5)
    assert json.loads(result.to_json())["input"]["sha256"] is None
    assert evenhand.verify(result, path)


@pytest.mark.parametrize("min_cell", [0, 1, -3, 2.5, "five", 10**6, 900])
def test_min_cell_out_of_range_is_rejected(min_cell):
    with pytest.raises(InputError, match="min_cell") as error:
        audit_counts({"Aa": (50, 100), "Bb": (40, 90)}, min_cell=min_cell)
    assert error.value.field == "min_cell"
