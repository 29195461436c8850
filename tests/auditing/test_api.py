import pytest

import evenhand
from evenhand import InputError, datasets
from tests.auditing.helpers import get_report_text
from tests.helpers import audit_counts, get_groups_by_label


def test_audit_of_the_hiring_demo_finds_age_and_degree_but_not_sex():
    result = evenhand.audit(datasets.hiring(), **datasets.DEMO_SETTINGS["hiring"])
    crossings = {tuple(finding.attributes) for finding in result.findings}
    assert {crossing for crossing in crossings if len(crossing) == 1} == {("age",), ("degree",)}


def test_audit_of_the_lending_demo_is_calibrated_but_fails_parity_and_equal_opportunity():
    result = evenhand.audit(datasets.lending(), **datasets.DEMO_SETTINGS["lending"])
    measures = {finding.measure for finding in result.findings}
    assert {"impact_ratio", "equal_opportunity"} <= measures
    assert "calibration" not in measures
    assert {tuple(finding.group) for finding in result.findings} == {("B",)}
    assert "Why the measures disagree" in str(result)


def test_audit_reports_a_named_reference_below_the_threshold():
    result = audit_counts({"White": (200, 1000), "Black": (600, 1000)}, reference={"race": "White"})
    expected = "Treated worse: White"
    assert expected in get_report_text(result)


def test_audit_rejects_a_subtotal_label_unless_it_is_declared_known():
    table = {"White": (48, 80), "Black": (12, 40), "Asian": (9, 20), "Total Minority": (21, 60)}
    with pytest.raises(InputError, match="'Total Minority' may be a sum"):
        audit_counts(table)
    assert len(get_groups_by_label(audit_counts(table, known="Total Minority"))) == 4


def test_audit_rejects_a_json_key_that_changes_case(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"g": "A", "d": 1}\n' * 300 + '{"g": null, "d": 0}\n{"G": "B", "d": 0}\n')
    with pytest.raises(InputError, match="Line 302 spells the key 'g'"):
        evenhand.audit(path, "g", decision="d", favorable=1)


def test_audit_rejects_an_unparsable_period():
    with pytest.raises(InputError, match="next spring") as error:
        audit_counts({"a": (5, 10), "b": (5, 10)}, period="next spring")
    assert error.value.field == "period"
