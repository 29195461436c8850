import polars as pl
import pytest

import evenhand
from tests.auditing.helpers import get_report_text
from tests.helpers import audit_counts


def test_summary_names_the_group_and_its_shortfall():
    summary = audit_counts({"White": (48, 80), "Black": (12, 40)}).build_document().summary
    assert "Black (a shortfall of about 12 people)" in summary


@pytest.mark.parametrize(
    ("selected", "expected"), [(0, "None of the 400"), (200, "All of the 400")]
)
def test_summary_reports_a_constant_decision(selected, expected):
    document = audit_counts({"White": (selected, 200), "Black": (selected, 200)}).build_document()
    assert document.summary.startswith(expected)
    assert "same scale" in document.next_steps[0]


def test_summary_has_no_empty_list_if_every_table_is_hidden():
    result = audit_counts({"White": (48, 80), "Black": (2, 40)}, min_cell=5)
    summary = result.build_document().summary
    assert summary == "Treated worse: Black. The gap is more than chance explains."
    assert "no ratio for race" in get_report_text(result)


def test_summary_does_not_call_a_material_gap_undecided():
    pay = {"sex": ["F"] * 200 + ["M"] * 200 + ["X"] * 3, "pay": [*range(200), *range(100, 303)]}
    result = evenhand.audit(pl.DataFrame(pay), "sex", amount="pay", higher_is="favorable")
    assert "mean_gap" in result.record.undecided
    summary = result.build_document().summary
    assert "% lower)" in summary and "not shown" not in summary


def test_high_intersection_leads_the_first_page():
    counts = pl.DataFrame(
        {
            "sex": ["Female", "Female", "Male", "Male"],
            "race": ["Black", "White", "Black", "White"],
            "applied": [1000] * 4,
            "hired": [200, 500, 500, 500],
        }
    )
    result = evenhand.audit(counts, ["sex", "race"], total="applied", selected="hired")
    document = result.build_document()
    assert document.summary.startswith("Treated worse: Female × Black (a shortfall of about 300")
    assert "; Female (a shortfall" in document.summary
    assert "For Female × Black, 20.0% were selected, against 50.0%" in document.summary
    assert [block.tag for block in document.sections[0].blocks] == ["HIGH", "MEDIUM", "MEDIUM"]


def test_disparity_omits_an_intersection_that_is_not_significant():
    counts = pl.DataFrame(
        {
            "sex": ["Female", "Female", "Male", "Male"],
            "race": ["Black", "White", "Black", "White"],
            "applied": [1000, 1000, 1000, 60],
            "hired": [200, 500, 330, 23],
        }
    )
    result = evenhand.audit(counts, ["race", "sex"], total="applied", selected="hired")
    tags = [getattr(block, "tag", "") for block in result.build_document().sections[0].blocks]
    assert result.verdict == "disparity" and "UNSURE" not in tags


def test_inconclusive_summary_names_the_best_evidenced_gap():
    result = audit_counts({"Asian": (9, 21), "White": (29, 86), "Black": (10, 43)})
    assert "Black is at 0.54 times the rate of Asian" in result.build_document().summary
