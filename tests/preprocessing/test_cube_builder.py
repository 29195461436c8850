"""Every row is accounted for, and bad input gives an error that names the fix."""

import polars as pl
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import evenhand
from evenhand import InputError
from tests.helpers import HIRED, audit_counts
from tests.preprocessing.samples import APPLICANTS, audit_labels, get_selection_counts

MIXED_COLUMNS = APPLICANTS.with_columns(
    id=pl.format("A{}", pl.int_range(120)),
    age=pl.int_range(120) % 45 + 20,
    score=pl.int_range(120) / 120,
    three=pl.Series(["Hired", "Rejected", "Withdrew"] * 40),
    n=pl.int_range(120) - 1,
    always=pl.lit("Repaid"),
)


def test_drop_total_rows_keeps_a_total_label_whose_rows_have_decisions():
    result = audit_labels(["Partial", "Partial", "Total", "Total"])
    assert get_selection_counts(result)["Total"] == (1, 2)


def test_build_decision_cube_notes_a_declared_label_that_no_row_has():
    result = audit_labels(["a", "b"], exclude="Withdrew")
    assert "No row has the decision 'Withdrew'." in result.record.notes


@pytest.mark.parametrize(
    ("settings", "field", "message"),
    [
        ({"groups": "rcae"}, "groups", "Did you mean 'race'"),
        ({"favorable": "Hird"}, "favorable", "Did you mean 'Hired'"),
        ({"favorable": None}, "favorable", "favorable.*adverse"),
        ({"adverse": "Rejected"}, "adverse", "not both"),
        ({"decision": "score", "favorable": 1}, "decision", "'score' looks like scores.*use score"),
        (
            {"decision": "three"},
            "otherwise",
            r"'Rejected' \(40\), 'Withdrew' \(40\).*otherwise.*exclude=",
        ),
        (
            {"decision": "three", "otherwise": "*", "exclude": "Withdraw"},
            "exclude",
            "Did you mean 'Withdrew'",
        ),
        ({"exclude": "Black"}, "exclude", "use unknown"),
        ({"outcome": "always"}, "outcome_positive", "outcome_positive"),
        ({"groups": "age"}, "bands", r"bands=\{'age': \[40\]\}"),
        ({"groups": "id"}, "groups", "looks like an ID"),
        ({"groups": ["race", "status"]}, "decision", "both groups and decision"),
        ({"reference": {"race": "Whte"}}, "reference", "Did you mean 'White'"),
        ({"groups": "age", "bands": {"age": [55, 40]}}, "bands", "rising order"),
        ({"count": "n"}, "count", r"'n' holds '-1' \(1\)"),
        ({"count": "score"}, "count", "whole"),
        ({"weight": "n"}, "weight", "negative"),
        ({"outcome": "three"}, "outcome_positive", "outcome_positive"),
        ({"outcome": "three", "outcome_positive": "Hired"}, "outcome_negative", "outcome_negative"),
        ({"score": "score"}, "higher_is", "higher_is"),
        ({"threshold": 80}, "threshold", "threshold"),
        ({"alpha": float("nan")}, "alpha", "alpha"),
    ],
)
def test_audit_error_names_the_setting_to_change(settings, field, message):
    with pytest.raises(InputError, match=message) as error:
        evenhand.audit(MIXED_COLUMNS, **{"groups": "race", **HIRED, **settings})
    assert error.value.field == field


def test_audit_suggests_the_spelling_of_an_unknown_keyword():
    with pytest.raises(TypeError, match="Did you mean 'favorable'"):
        evenhand.audit(APPLICANTS, "race", decision="status", favourable="Hired")


@pytest.mark.parametrize("counts", [(50, 40), (-1, 40), (None, 40)])
def test_cell_query_rejects_impossible_counts(counts):
    with pytest.raises(InputError, match="'k' holds"):
        audit_counts({"a": (5, 10), "b": counts})


@given(
    st.lists(
        st.tuples(
            st.none() | st.text(max_size=4), st.sampled_from(["Hired", " hired", "No", "", None])
        ),
        max_size=12,
    )
)
def test_build_decision_cube_accounts_for_every_row_or_raises_input_error(rows):
    frame = pl.DataFrame(rows, {"g": pl.String, "status": pl.String}, orient="row")
    try:
        result = evenhand.audit(frame, "g", **HIRED)
    except InputError:
        reject()  # Unlike `return`, this fails the test if every input raises.
    row_counts = result.record.rows
    table = result.tables[0]
    assert row_counts.used + sum(row_counts.excluded.values()) == len(rows)
    assert sum(group.n for group in table.groups) + table.unknown == row_counts.used
    assert "\x1b" not in str(result)
