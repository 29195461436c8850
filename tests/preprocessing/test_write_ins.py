import pytest

import evenhand


def audit_labels(column, labels):
    data = {column: labels, "y": [index % 3 > 0 for index in range(len(labels))]}
    return evenhand.audit(data, column, decision="y", favorable=True)


@pytest.mark.parametrize(
    ("column", "shared", "rare"),
    [
        ("race", ["White", "Black"], ["Samoan", "Filipino", "Roma", "First Nations"]),
        ("race", ["White", "Asian"], ["Any other Black, African or Caribbean background"]),
        ("gender", ["Male", "Female"], ["Two Spirit", "Non-binary", "Queer"]),
        ("religion", ["Christian", "Muslim"], ["Sikh", "Jain", "Roman Catholic"]),
        ("country_of_birth", ["France", "Spain"], ["Nigeria", "Sri Lanka"]),
        ("disability", ["No", "Yes"], ["Yes, I have a disability, or have had one in the past"]),
    ],
)
def test_real_group_of_one_keeps_its_name(column, shared, rare):
    groups = audit_labels(column, shared * 30 + rare).tables[0].groups
    assert {group.group[0] for group in groups} == {*shared, *rare}


@pytest.mark.parametrize(
    ("column", "shared", "stray"),
    [
        ("race", ["White", "Black"], "my manager told me to leave this field alone"),
        ("religion", ["Christian", "Muslim"], "Left the church after my divorce last year"),
        ("religion", ["Christian", "Muslim"], "E1042"),
        ("disability", ["No", "Yes"], "Okafor"),
    ],
)
def test_personal_text_is_not_quoted(column, shared, stray):
    output = audit_labels(column, [*shared * 30, stray]).to_json()
    assert stray not in output
    assert "Other (write-in)" in output
