import pytest

from evenhand.preprocessing.column_roles import (
    ProtectedKind,
    get_protected_kinds,
    is_id_name,
    is_record_id_name,
    split_column_name,
)


@pytest.mark.parametrize(
    ("column", "expected"),
    [("ApplicantAge", ["applicant", "age"]), ("case_#", ["case", "#"]), ("Année 2", ["année"])],
)
def test_split_column_name(column, expected):
    assert split_column_name(column) == expected


@pytest.mark.parametrize(
    ("column", "is_id", "is_record_id"),
    [
        ("applicant_id", True, True),
        ("EmployeeID", True, True),
        ("E-mail", True, False),
        ("SSN", True, False),
        ("Case #", True, False),
        ("person_key", True, False),
        ("paid", False, False),
        ("number_of_children", False, False),
        ("email_count", False, False),
    ],
)
def test_is_id_name_is_wider_than_is_record_id_name(column, is_id, is_record_id):
    assert is_id_name(column) == is_id
    assert is_record_id_name(column) == is_record_id


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("Geschlecht", {ProtectedKind.SEX}),
        ("Race/Ethnicity", {ProtectedKind.RACE, ProtectedKind.ETHNICITY}),
        ("ApplicantAge", {ProtectedKind.AGE}),
        ("yearofbirth", {ProtectedKind.BIRTH}),
        ("country_of_origin", {ProtectedKind.OTHER}),
        ("lead_origin", set()),
        ("wage", set()),
        ("Essex", set()),
    ],
)
def test_get_protected_kinds(column, expected):
    assert get_protected_kinds(column) == expected
