import polars as pl
import pytest

import evenhand
from evenhand import InputError
from tests.auditing.helpers import get_report_text
from tests.helpers import get_groups_by_label

REFERENCE_ROWS = [("A", 1, 1, 400), ("A", 1, 0, 400), ("A", 0, None, 800)]


def audit_funnel(rows, **settings):
    frame = pl.DataFrame(rows, ["g", "exam", "offer", "n"], orient="row")
    return evenhand.audit(frame, "g", stages=["exam", "offer"], favorable=1, count="n", **settings)


def test_withdrawals_after_a_stage_give_no_finding():
    rows = [("B", 1, 1, 200), ("B", 1, 0, 200), ("B", 1, 9, 400), ("B", 0, None, 800)]
    result = audit_funnel(REFERENCE_ROWS + rows, exclude=9)
    assert get_groups_by_label(result)["B"].below_threshold
    assert not result.findings
    assert "no later decision are left out" in get_report_text(result)


def test_pending_decisions_that_could_hide_a_gap_prevent_a_pass():
    rows = [("A", 1, 1, 1250), ("A", 1, 0, 1250), ("A", 1, None, 2500), ("A", 0, None, 5000)]
    rows += [("B", 1, 1, 1849), ("B", 1, 0, 2451), ("B", 0, None, 5700)]
    assert audit_funnel(rows).verdict == "inconclusive"


def test_pending_decisions_too_few_to_close_a_gap_keep_the_disparity():
    rows = [("B", 1, 1, 200), ("B", 1, 0, 370), ("B", 1, None, 20), ("B", 0, None, 1000)]
    assert get_groups_by_label(audit_funnel(REFERENCE_ROWS + rows))["B"].verdict == "disparity"


def test_stages_accept_one_override():
    result = audit_funnel([*REFERENCE_ROWS, ("B", 1, 0, 5), ("B", 0, 1, 1)])
    group = get_groups_by_label(result)["B"]
    assert (group.n, group.favorable) == (6, 0)
    assert "after failing earlier: 1" in get_report_text(result)


def test_stages_count_pending_people_in_the_stages_that_they_completed():
    rows = [
        ("a", "Pass", "Pass"),
        ("a", "Pass", None),
        ("b", "Fail", None),
        ("b", "Pass", "Fail"),
        ("b", None, None),
    ]
    frame = pl.DataFrame(rows, ["g", "screen", "offer"], orient="row")
    record = evenhand.audit(frame, "g", stages=["screen", "offer"], favorable="Pass").record
    stage_counts = [(stage.entered, stage.passed, stage.pending) for stage in record.stages]
    assert stage_counts == [(4, 3, 0), (2, 1, 1)]
    assert [group.n for group in record.tables[0].groups] == [1, 2]
    assert record.rows.excluded == {"no decision": 1}
    with pytest.raises(InputError, match="order of the funnel"):
        evenhand.audit(frame, "g", stages=["offer", "screen"], favorable="Pass")
