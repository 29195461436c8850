import polars as pl
import pytest

import evenhand
from evenhand.preprocessing.labels import get_label_key
from evenhand.preprocessing.vocabulary import (
    NULL_LABELS,
    has_total_word,
    is_null_number,
    is_residual_label,
    is_total_label,
    is_unknown_label,
)
from tests.helpers import HIRED, audit_counts, get_groups_by_label, make_applicants

COUNTS = {"White": (48, 80), "Black": (12, 40)}
LABEL_KEYS = {"white", "black"}


def test_null_labels_are_label_keys_and_null_numbers():
    assert {get_label_key(label) for label in NULL_LABELS} == NULL_LABELS
    assert [label for label in NULL_LABELS if not is_null_number(label)] == []


@pytest.mark.parametrize("text", ["None", "Nil", "INF", "Infinity"])
def test_is_null_number_covers_words_that_are_valid_labels(text):
    assert is_null_number(text)
    assert not is_unknown_label(get_label_key(text))


@pytest.mark.parametrize(
    ("text", "expected"), [(" N / A ", True), ("#DIV/0!", True), ("0", False), ("high", False)]
)
def test_is_null_number_ignores_case_and_whitespace(text, expected):
    assert is_null_number(text) == expected


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("#ref!", True),
        ("(unknown)", True),
        ("i prefer not to say", True),
        ("race not stated", True),
        ("not hispanic or latino", False),
        ("other", False),
    ],
)
def test_is_unknown_label_matches_nulls_and_non_disclosure(key, expected):
    assert is_unknown_label(key) == expected


@pytest.mark.parametrize(
    ("key", "in_row_table", "in_count_table"),
    [
        ("grand total:", True, True),
        ("total (all races)", True, True),
        ("gesamt", True, True),
        ("white subtotal", True, True),
        ("white totals", True, True),
        ("summe black", True, True),
        ("sum", False, True),
        ("(all)", False, True),
        ("all applicants", False, True),
        ("total rewards", False, False),
        ("lump sum", False, False),
        ("all other races", False, False),
        ("white", False, False),
    ],
)
def test_is_total_label_needs_a_count_table_for_ambiguous_words(key, in_row_table, in_count_table):
    assert is_total_label(key, LABEL_KEYS, is_count_table=False) == in_row_table
    assert is_total_label(key, LABEL_KEYS, is_count_table=True) == in_count_table


@pytest.mark.parametrize(
    ("key", "expected"),
    [("total rewards", True), ("berlin gesamt", True), ("totally", False), ("lump sum", False)],
)
def test_has_total_word_matches_whole_words(key, expected):
    assert has_total_word(key) == expected


@pytest.mark.parametrize("label", ["Total", "Gesamt", "Totaux"])
def test_audit_does_not_count_a_total_row(label):
    result = audit_counts(COUNTS | {label: (60, 120)})
    assert {name: group.n for name, group in get_groups_by_label(result).items()} == {
        "White": 80,
        "Black": 40,
    }


def test_audit_counts_a_spreadsheet_error_as_unknown_and_none_as_a_group():
    frame = make_applicants(COUNTS | {"#REF!": (3, 7), "None": (5, 10)})
    result = evenhand.audit(frame, "race", **HIRED)
    assert set(get_groups_by_label(result)) == {"White", "Black", "None"}
    assert result.tables[0].unknown == 7


def test_audit_counts_a_spreadsheet_error_as_no_decision():
    errors = pl.DataFrame({"race": ["Black"] * 3, "status": ["#VALUE!"] * 3})
    result = evenhand.audit(pl.concat([make_applicants(COUNTS), errors]), "race", **HIRED)
    assert result.record.rows.excluded == {"no decision": 3}


@pytest.mark.parametrize(
    "text",
    [
        *("Sex Not Available", "Unknown/Not Reported", "UNABLE TO OBTAIN", "Decline to State"),
        *("I don’t wish to answer", "Prefer_not_to_say", "Other/Unknown", "9 - Unknown"),
        *("Unknown (United States of America)", "Hispanic origin not stated", "#SPILL!"),
        *("k. A.", "Unbekannt", "Non renseigné", "Ne souhaite pas répondre", "No consta", "NS/NC"),
        *("Non dichiarato", "Não informado", "Onbekend", "Okänd", "Uoplyst", "Brak danych"),
    ],
)
def test_is_unknown_label_matches_other_wordings_and_languages(text):
    assert is_unknown_label(get_label_key(text))


@pytest.mark.parametrize(
    "text",
    [
        *("Asian - not specified", "White (origin unknown)", "No religion", "Non-binary", "None"),
        *("Missing limb", "I am not a protected veteran", "I do not identify as disabled", "No"),
        *("No, I do not have a disability", "Not Hispanic or Latino", "Refugee", "Not listed"),
    ],
)
def test_is_unknown_label_keeps_real_groups(text):
    assert not is_unknown_label(get_label_key(text))


def test_is_residual_label_matches_only_catch_all_labels():
    residual = ["Other", "Some other race alone", "Any other ethnic group", "Sonstige", "Autre"]
    specific = ["Native Hawaiian or Other Pacific Islander", "Other Asian", "Mother", "Mixed"]
    assert [text for text in residual + specific if is_residual_label(text.lower())] == residual


def test_audit_takes_a_residual_label_as_the_reference_only_if_it_must():
    other = {"Other": (70, 80)}
    assert audit_counts(COUNTS | other).tables[0].reference == ["White"]
    assert audit_counts(COUNTS | other, reference={"race": "Other"}).tables[0].reference == [
        "Other"
    ]
    assert audit_counts({"White": (48, 80)} | other).tables[0].reference == ["Other"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, True) for text in ("(Leer)", "(en blanco)", "#BUSY!", "#¿NOMBRE?", "Not set")),
        *((text, True) for text in ("No Race Given", "Information Not Yet Obtained", "Redacted")),
        ("Protected veteran status not provided", True),
        ("I am a protected veteran, but I choose not to self-identify the classification", False),
        ("Yes, but prefer not to say which", False),
        ("American Indian - tribe not specified", False),
        ("Two or More Races - Not Specified", False),
    ],
)
def test_is_unknown_label_tells_a_withheld_group_from_a_withheld_subgroup(text, expected):
    assert is_unknown_label(get_label_key(text)) == expected
