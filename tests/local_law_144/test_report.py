"""The summary to publish."""

import datetime
import re

import polars as pl
import pytest

import evenhand
from evenhand.local_law_144.report.notices import iterate_notices
from tests.local_law_144.helpers import LARGE_GROUPS, get_disclosures, run_ll144_on_counts


def test_summary_shows_outside_groups_without_their_intersections():
    small_group = ("X", "Asian", 1, 1)
    text = str(run_ll144_on_counts(*LARGE_GROUPS, ("X", "White", 10, 100), small_group))
    assert "Non-binary  " in text
    assert "Non-binary ×" not in text
    result = run_ll144_on_counts(*LARGE_GROUPS, ("X", "White", 50, 100), small_group, min_cell=5)
    assert ["Non-binary", "Asian"] in result.tables[2].hidden
    assert "Non-binary × Asian" not in result.to_bytes(".md").decode()


def test_summary_names_missing_disclosures_and_small_reference():
    result = run_ll144_on_counts(
        *LARGE_GROUPS, ("F", "Asian", 4, 5), audit_date="2026-12-01", auditor="An auditor"
    )
    assert result.build_document().next_steps == [
        "Before publishing, fill in: tool in use since; source and explanation of the data."
    ]
    assert result.to_bytes(".md").decode().count("highest rate is among only 5 people") == 2


def test_summary_marks_only_non_empty_categories_as_left_out():
    result = run_ll144_on_counts(*LARGE_GROUPS, ("F", "Asian", 4, 5), leave_out={"Asian": "Five."})
    _, *tables = next(
        section.blocks for section in result.build_document().sections if "ratios" in section.title
    )
    names = [row[0] for table in tables for row in table.rows if "left out" in row]
    assert names == ["Asian", "Female × Asian"]


def get_markdown(result):
    return result.to_bytes(".md").decode()


def test_summary_has_no_verdict_but_the_gate_keeps_it():
    result = run_ll144_on_counts(*LARGE_GROUPS, ("F", "Black", 100, 1000))
    document = result.build_document()
    assert document.verdict.tone == "neutral"
    assert "table: 0.20 for Female × Black or African American (1,000 people)" in document.summary
    assert not re.search("disparity|inconclusive|finding|four-fifths", get_markdown(result), re.I)
    with pytest.raises(evenhand.GateError):
        result.check("disparity")


@pytest.mark.parametrize(
    "output", [{"decision": "x", "favorable": 1}, {"score": "x", "higher_is": "favorable"}]
)
def test_summary_counts_people_without_a_result_as_assessed(output):
    rows = [(sex, "White", x, 100) for sex in "MF" for x in (0, 1)]
    rows += [("F", "White", None, 30), (None, "White", None, 7)]
    frame = pl.DataFrame(rows, ["sex", "race", "x", "n"], orient="row")
    result = evenhand.ll144(frame, "sex", "race", count="n", **output)
    disclosures = get_disclosures(result)
    assert disclosures["People assessed"].startswith("437, including 37 with no ")
    assert disclosures["Of unknown category"] == "sex: 7; race/ethnicity: 0; either: 7"
    suppressed = evenhand.ll144(frame, "sex", "race", count="n", min_cell=10, **output)
    assert suppressed.record.assessed is None


def test_summary_prints_the_labels_that_the_user_placed():
    result = run_ll144_on_counts(
        *LARGE_GROUPS, ("F", "Middle Eastern", 20, 40), merge={"race": {"Middle Eastern": "White"}}
    )
    assert "| race | Middle Eastern | White |" in get_markdown(result)


def test_summary_suggests_a_leave_out_that_removes_the_small_reference():
    rows = [*LARGE_GROUPS, ("F", "Asian", 4, 5)]
    notices = iterate_notices(run_ll144_on_counts(*rows).record, datetime.date.today())
    names = [re.search(r'"(.+)=', notice.note)[1] for notice in notices]
    assert names == ["Asian", "Female × Asian"]
    result = run_ll144_on_counts(*rows, leave_out=dict.fromkeys(names, "Five people."))
    assert "SMALL" not in str(result)


@pytest.mark.parametrize(
    ("audit_date", "expected"),
    [
        ("2027-01-08", []),
        ("2026-01-08", []),
        ("2026-01-07", ["more than a year"]),
        ("2027-01-09", ["in the future"]),
    ],
)
def test_audit_date_is_flagged_when_old_or_in_the_future(audit_date, expected):
    record = run_ll144_on_counts(*LARGE_GROUPS, audit_date=audit_date).record
    notices = list(iterate_notices(record, datetime.date(2027, 1, 8)))
    assert all(part in notice.text for part, notice in zip(expected, notices, strict=True))


@pytest.mark.parametrize("higher_is", ["favorable", "adverse"])
def test_below_median_rate_is_noted_to_depart_from_the_rule(higher_is):
    frame = pl.DataFrame({"sex": ["M", "F"] * 20, "race": "White", "fit": range(40)})
    result = evenhand.ll144(frame, "sex", "race", score="fit", higher_is=higher_is)
    assert ("departs from the rule" in get_markdown(result)) == (higher_is == "adverse")


def test_summary_counts_people_without_a_decision_in_each_category():
    rows = [("F", "Black", "")] * 30 + [("F", "Black", "Yes"), ("M", "White", "No")] * 50
    frame = pl.DataFrame(rows, ["sex", "race", "hired"], orient="row")
    result = evenhand.ll144(frame, sex="sex", race="race", decision="hired", favorable="Yes")
    text = result.to_bytes(".md").decode()
    assert "| Female | 50 | 50 | 100.0% | 1.00 | 30 |" in text and "| No decision |" in text


def test_min_cell_hides_the_counts_of_people_without_a_decision():
    rows = [("F", "Black", "")] * 3 + [("M", "White", "")] * 20
    rows += [
        (*group, answer) for group in (("F", "Black"), ("M", "White")) for answer in ("Yes", "No")
    ] * 50
    frame = pl.DataFrame(rows, ["sex", "race", "hired"], orient="row")
    result = evenhand.ll144(
        frame, sex="sex", race="race", decision="hired", favorable="Yes", min_cell=10
    )
    assert "| No decision |" not in result.to_bytes(".md").decode()
