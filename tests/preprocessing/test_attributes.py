import pytest

from evenhand import InputError
from tests.helpers import audit_counts
from tests.preprocessing.samples import audit_labels, get_group_sizes, get_selection_counts


def test_build_attribute_applies_merge_known_and_unknown():
    result = audit_labels(
        ["Caucasian", "White", "Unknown", "9"],
        merge={"g": {"caucasian": "White"}},
        known="Unknown",
        unknown=9,
    )
    assert get_selection_counts(result) == {"Unknown": (1, 1), "White": (1, 2)}
    assert result.tables[0].unknown == 1


@pytest.mark.parametrize(
    "ages", [[39.9, 40, 54, 55, None, -1], ["39.9", "40", "54", "55", "Declined", "-1"]]
)
def test_build_banded_attribute_starts_a_band_at_each_edge(ages):
    result = audit_labels(ages, bands={"g": [40, 55]}, unknown=-1, reference={"g": "55 and over"})
    assert get_group_sizes(result) == {"under 40": 1, "40 to under 55": 2, "55 and over": 1}
    assert result.tables[0].unknown == 2
    assert result.tables[0].reference == ["55 and over"]


@pytest.mark.parametrize(
    ("labels", "settings", "field"),
    [
        (list(range(20, 60)), {}, "bands"),
        (["WH", "BL", "NA"], {}, "unknown"),
        (["a", "b"], {"reference": {"g": "c"}}, "reference"),
        ([20, 30], {"bands": {"g": [40]}, "reference": {"g": "40 and over"}}, "reference"),
    ],
)
def test_build_attribute_error_carries_the_column(labels, settings, field):
    with pytest.raises(InputError) as error:
        audit_labels(labels, **settings)
    assert error.value.field == field
    assert error.value.column == "g"


@pytest.mark.parametrize(
    ("labels", "unknown_count"),
    [
        ([1, 2, -9, 99], 2),
        (["25-34", "35-44", "8888", "9999"], 2),
        ([1, 2, -1], 1),
        ([-1, 1], 0),
        ([-2, -1, 0, 1, 2], 0),
        ([10001, 99999], 0),
        ([35, 99], 0),
    ],
)
def test_find_unknown_codes_takes_only_isolated_placeholders(labels, unknown_count):
    assert audit_labels(labels).tables[0].unknown == unknown_count


@pytest.mark.parametrize(("both", "expected"), [((50, 200), 200), ((5, 20), 220)])
def test_find_total_codes_takes_both_only_where_it_is_the_sum(both, expected):
    result = audit_counts({"Left": (20, 100), "Right": (30, 100), "Both": both})
    assert result.record.people == expected


def test_audit_counts_several_races_as_ll144_does():
    races = ["White", "MENA", "Multiracial", "White; Asian", "MENA|White", "Black, White"]
    races += ["White; Hispanic", "White, Non-Hispanic"]
    counts = dict.fromkeys(races, (1, 2))
    assert get_group_sizes(audit_counts(counts)) == {
        **dict.fromkeys(["White", "MENA", "Hispanic or Latino", "White, Non-Hispanic"], 2),
        "Multiracial": 8,
    }
    assert "White; Asian" in get_group_sizes(audit_counts(counts, known="White; Asian"))


def test_audit_rejects_many_labels_without_normalising_them(monkeypatch):
    monkeypatch.delattr("evenhand.preprocessing.labels.normalize_label")
    with pytest.raises(InputError, match="30,000 distinct values"):
        audit_labels([f"person {index}" for index in range(30_000)])
