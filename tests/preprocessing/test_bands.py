import pytest

import evenhand
from evenhand import InputError
from tests.preprocessing.samples import audit_labels, get_group_sizes


@pytest.mark.parametrize(
    ("labels", "edge", "below_count"),
    [
        (["<25", "25-34", "35 – 44", "65+", "50"], 35, 2),
        (["65-74", ">74", "Under 25 years"], 75, 2),
        (["30-40", "40-50", "50 and over"], 40, 1),
        (["Under 40", "Over 40"], 40, 1),
        (["Less than 25", "25 - 45", "Greater than 45"], 25, 1),
        (["18 to under 40", "≥40"], 40, 1),
    ],
)
def test_get_band_codes_assigns_ranges(labels, edge, below_count):
    assert get_group_sizes(audit_labels(labels, bands={"g": [edge]})) == {
        f"under {edge}": below_count,
        f"{edge} and over": len(labels) - below_count,
    }


@pytest.mark.parametrize(("label", "cause"), [("35-44", "both sides"), ("adult", "numbers or")])
def test_get_band_codes_rejects_a_label_with_its_true_count(label, cause):
    with pytest.raises(InputError, match=cause) as error:
        audit_labels(["25-34"] * 3 + [label] * 17, bands={"g": [40]})
    assert f"'{label}' (17)" in str(error.value)


@pytest.mark.parametrize("convert", [int, float, str])
def test_audit_counts_an_impossible_age_as_unknown(convert):
    rows = {"age": [*map(convert, [30, 99, 8888, -9, 150, 30])], "y": [1, 0] * 3}
    result = evenhand.audit(rows, "age", bands={"age": [40]}, decision="y", favorable=1)
    assert get_group_sizes(result) == {"under 40": 2, "40 and over": 1}
    assert "In 'age', '-9' (1), '150' (1), '8888' (1) counted as unknown." in result.record.notes


@pytest.mark.parametrize("convert", [int, str])
def test_audit_asks_about_a_frequent_placeholder_in_another_quantity(convert):
    labels = [*map(convert, [20, 80, 9999] * 10)]
    with pytest.raises(InputError, match=r"'9999' \(10\)"):
        audit_labels(labels, bands={"g": [50]})
    assert audit_labels(labels, bands={"g": [50]}, unknown=9999).tables[0].unknown == 10
    assert audit_labels(labels, bands={"g": [50]}, known=9999).tables[0].unknown == 0
    assert audit_labels(labels, bands={"g": [50]}, exclude={"g": 9999}).record.people == 20
