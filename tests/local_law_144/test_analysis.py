"""The rule's rates, ratios and references."""

import polars as pl
import pytest

import evenhand
from evenhand import InputError
from evenhand.preprocessing.races import RACES
from tests.helpers import HIRED, get_groups_by_label
from tests.local_law_144.helpers import (
    ASIAN,
    BLACK,
    HISPANIC,
    LARGE_GROUPS,
    NATIVE,
    PACIFIC,
    WHITE,
    get_disclosures,
    run_ll144_on_counts,
)
from tests.storage.datasets import make_people


def round_ratios(table, digits):
    return [round(group.impact_ratio, digits) for group in table.groups]


def test_ll144_reproduces_published_example_by_sex():
    result = run_ll144_on_counts(("Male", "", 667, 1390), ("Female", "", 555, 1181))
    assert round_ratios(result.tables[0], 3) == [1.0, 0.979]
    assert [table.unknown for table in result.tables] == [0, 2571, 2571]
    assert result.verdict == "inconclusive"


def test_ll144_reproduces_published_example_by_race():
    selected = (204, 412, 170, 52, 302, 18, 96)
    total = (408, 797, 390, 119, 616, 41, 213)
    result = run_ll144_on_counts(*zip([""] * 7, RACES, selected, total, strict=True))
    assert round_ratios(result.tables[1], 2) == [0.97, 1.00, 0.84, 0.85, 0.95, 0.85, 0.87]


def test_ll144_reproduces_published_scoring_rate_example():
    sexes = ["Male"] * 92 + ["Female"] * 76
    scores = [80] * 50 + [60] * 42 + [80] * 34 + [60] * 42
    frame = pl.DataFrame({"sex": sexes, "race": "White", "fit": scores})
    result = evenhand.ll144(frame, "sex", "race", score="fit", higher_is="favorable")
    assert round_ratios(result.tables[0], 2) == [1.0, 0.82]
    assert "Scoring rate" in str(result)
    assert "Selection rate" not in str(result)


def test_ll144_median_includes_unknowns_and_ties_are_not_above_it():
    sexes = ["M", "M", "F", "F", None, None, None]
    frame = pl.DataFrame({"sex": sexes, "race": "Asian", "fit": [1, 6, 2, 5, 5, 8, 9]})
    result = evenhand.ll144(frame, "sex", "race", score="fit", higher_is="favorable")
    assert [group.favorable for group in result.tables[0].groups] == [1, 0]
    assert get_disclosures(result)["Median score"] == "5, with 2 people exactly at it"


def test_ll144_counts_and_ratios_match_pandas():
    frame = make_people().filter(pl.col("status") != "").to_pandas()
    categories = {"White": WHITE, "Black": BLACK, "Asian": ASIAN, "Pacific Islander": PACIFIC}
    frame["race"] = frame["race"].map(categories).mask(frame["hispanic"] == "Yes", HISPANIC)
    frame["gender"] = frame["gender"].mask(frame["gender"] == "Non-binary")
    result = evenhand.ll144(make_people(), "gender", "race", "hispanic", **HIRED)
    assert result.to_dict()["kind"] == "ll144"
    assert [len(table.groups) for table in result.tables] == [2, 7, 14]
    for table in result.tables:
        hired = (frame["status"] == "Hired").groupby([frame[name] for name in table.attributes])
        rates = hired.mean()
        for group in (group for group in table.groups if group.n):
            key = tuple(group.group) if len(group.group) > 1 else group.group[0]
            assert group.n == hired.size()[key]
            assert group.impact_ratio == pytest.approx(rates[key] / rates.max())
        known_count = sum(group.n for group in (*table.groups, *table.outside))
        assert known_count + table.unknown == len(frame)


def test_ll144_uses_highest_category_as_reference_however_small():
    _, by_race, by_both = run_ll144_on_counts(*LARGE_GROUPS, ("F", "Native American", 4, 5)).tables
    assert by_race.reference == [NATIVE]
    assert by_both.reference == ["Female", NATIVE]
    assert get_groups_by_label([by_race])[WHITE].impact_ratio == pytest.approx(0.625)


def test_ll144_lists_empty_category_without_rate_and_still_passes():
    result = run_ll144_on_counts(*LARGE_GROUPS)
    empty = get_groups_by_label(result.tables[1:])[ASIAN]
    assert (empty.n, empty.rate, empty.impact_ratio) == (0, None, None)
    assert result.verdict == "within_threshold"
    assert "Female × Asian" in str(result)


@pytest.mark.parametrize("name", ["american indian", NATIVE])
def test_leave_out_keeps_count_rate_and_justification(name):
    result = run_ll144_on_counts(
        *LARGE_GROUPS, ("F", "Native American", 4, 5), leave_out={name: "Only five."}
    )
    _, by_race, by_both = result.tables
    group = get_groups_by_label([by_race])[NATIVE]
    assert (group.n, group.rate, group.impact_ratio) == (5, 0.8, None)
    assert by_race.reference == [WHITE]
    assert get_groups_by_label([by_both])[f"Female {NATIVE}"].impact_ratio is None
    assert f"{NATIVE}: Only five." in str(result)


@pytest.mark.parametrize("name", ["Female Black", "black, F", f"Female × {BLACK}"])
def test_leave_out_accepts_one_intersection(name):
    result = run_ll144_on_counts(*LARGE_GROUPS, ("F", "Black", 4, 5), leave_out={name: "Five."})
    assert result.tables[2].reference[1] == WHITE
    assert get_groups_by_label(result.tables[1:])[BLACK].impact_ratio


def test_leave_out_does_not_clear_disparity():
    result = run_ll144_on_counts(*LARGE_GROUPS, ("F", "Asian", 0, 50), leave_out={"Asian": "Few."})
    assert result.verdict == "disparity"
    assert [ASIAN] in [finding.group for finding in result.findings]


@pytest.mark.parametrize(
    ("leave_out", "message"),
    [
        ({"Asian": "Small."}, r"under 2%.*62 of 3,100"),
        ({"Asian": " "}, "leave_out cannot be"),
        ({"Martian": "Small."}, "'Martian', which is not one of"),
    ],
)
def test_leave_out_requires_justified_category_under_two_percent(leave_out, message):
    rows = [*LARGE_GROUPS, ("F", "Asian", 30, 62), ("", "", 1, 38)]
    with pytest.raises(InputError, match=message) as raised:
        run_ll144_on_counts(*rows, leave_out=leave_out)
    assert raised.value.field == "leave_out"


def test_ll144_tests_non_binary_group_but_never_uses_it_as_reference():
    rows = [*LARGE_GROUPS, ("Nonbinary", "White", 90, 100), ("Declined", "White", 1, 7)]
    by_sex, by_race, _ = run_ll144_on_counts(*rows).tables
    assert [(group.group, group.n) for group in by_sex.outside] == [(["Non-binary"], 100)]
    assert by_sex.reference == ["Female"]
    assert by_sex.unknown == 7
    assert get_groups_by_label([by_race])[WHITE].n == 2107
    result = run_ll144_on_counts(*LARGE_GROUPS, ("X", "White", 10, 100))
    assert result.findings[0].group == ["Non-binary"]


def test_ll144_reports_no_verdict_for_neutral_classes():
    result = evenhand.ll144(make_people(), "sex", "race", decision="site", classes=True)
    assert [item.name for item in result.record.classes] == ["East", "North", "South", "West"]
    women = make_people().filter(sex="Female")
    east = get_groups_by_label(result.record.classes[0].tables)["Female"]
    assert east.rate == pytest.approx((women["site"] == "East").mean())
    assert result.verdict == "inconclusive"
    assert "gives no verdict" in result.build_document().summary
    assert not any("favourable is" in note for note in result.record.notes)
    assert result.to_polars().height == 4 * 23


def test_ll144_does_not_invert_rate_of_adverse_class():
    settings = {"decision": "site", "adverse": "West", "classes": True}
    result = evenhand.ll144(make_people(), "sex", "race", **settings)
    class_rate = get_groups_by_label(result.record.classes[3].tables)["Male"].rate
    assert class_rate == pytest.approx(1 - get_groups_by_label(result)["Male"].rate)
    assert class_rate < 0.3
