import polars as pl
import pytest

import evenhand
from evenhand.reporting.document import HeatMap
from evenhand.reporting.legal import get_legal_note
from tests.helpers import HIRED, audit_counts, make_applicants


def get_markdown(result):
    return result.to_bytes(".md").decode()


def test_inconclusive_callout_includes_the_counts_of_a_small_reference():
    text = get_markdown(audit_counts({"White": (300, 600), "Asian": (12, 18)}))
    assert "300 of 600 were selected, against 12 of 18 for Asian" in text


@pytest.mark.parametrize(
    ("column", "has_note"),
    [("age", True), ("ApplicantAge", True), ("AGE_BAND", True), ("language", False)],
)
def test_legal_section_has_the_age_note_only_for_an_age_column(column, has_note):
    people = make_applicants({"A": (5, 9), "B": (4, 9)}).rename({"race": column})
    assert (
        get_legal_note("age") in get_markdown(evenhand.audit(people, column, **HIRED))
    ) == has_note


def test_heat_map_qualifies_ambiguous_labels_with_their_column():
    answers = {"degree": ["Yes", "No"] * 2, "veteran": ["Yes", "Yes", "No", "No"]}
    frame = pl.DataFrame(answers | {"n": [9] * 4, "k": [1, 2, 3, 4]})
    document = evenhand.audit(frame, [*answers], total="n", selected="k").build_document()
    blocks = [block for section in document.sections for block in section.blocks]
    (chart,) = [block for block in blocks if isinstance(block, HeatMap)]
    row = chart.rows.index("degree = Yes")
    column = chart.columns.index("veteran = No")
    assert chart.values[row][column] == pytest.approx(3 / 4)


def test_rate_table_notes_a_disparity_against_another_group():
    note = "another group than the reference"
    assert note in get_markdown(
        audit_counts({"Asian": (12, 25), "White": (270, 600), "Black": (150, 500)})
    )
    assert note not in get_markdown(audit_counts({"White": (270, 600), "Black": (150, 500)}))
