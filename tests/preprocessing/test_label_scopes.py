import polars as pl
import pytest

import evenhand
from evenhand import InputError
from tests.preprocessing.samples import get_group_sizes

ROWS = pl.DataFrame(
    {
        "race": [1, 2, 3, 3] * 10,
        "sex": [1, 2, 3, 1] * 10,
        "y": [1, 0, 0, 1, 2] * 8,
        "repaid": [1, 0, 2, 0] * 10,
        "pay": [10.0, 20.0, 30.0, 40.0, -9.0] * 8,
    }
)
DECISION = {"decision": "y", "favorable": 1, "otherwise": "*"}
AMOUNT = {"amount": "pay", "higher_is": "favorable"}


def test_scoped_unknown_is_the_same_as_a_mapping_a_string_and_a_policy(tmp_path):
    policy_path = tmp_path / "policy.toml"
    policy_path.write_text("[unknown]\nsex = [3]\n")
    for settings in ({"unknown": {"sex": 3}}, {"unknown": "sex=3"}, {"policy": policy_path}):
        result = evenhand.audit(ROWS, ["race", "sex"], **DECISION, **settings)
        assert [table.unknown for table in result.tables] == [0, 10, 10]
    assert evenhand.verify(result.save(tmp_path / "audit.json"), ROWS).matches


@pytest.mark.parametrize(
    ("settings", "pattern"),
    [
        ({"unknown": 3}, "'race', 'sex'"),
        ({"known": 3}, "'race', 'sex'"),
        ({"exclude": 2, "outcome": "repaid"}, "'y', 'repaid'"),
        ({"exclude": 3}, "takes a decision"),
        ({"exclude": {"site": "Oslo"}}, "names the column 'site'"),
        ({"unknown": {"sexx": 3}}, "Did you mean 'sex'"),
        ({"unknown": {"y": 2}}, "applies only to"),
    ],
)
def test_audit_rejects_an_ambiguous_or_misplaced_label(settings, pattern):
    with pytest.raises(InputError, match=pattern):
        evenhand.audit(ROWS, ["race", "sex"], **DECISION, **settings)


@pytest.mark.parametrize("keyword", ["unknown", "known", "exclude"])
@pytest.mark.parametrize("labels", ["7", {"sex": "7"}])
def test_audit_notes_a_label_that_matches_nothing(keyword, labels):
    notes = evenhand.audit(ROWS, "sex", **DECISION, **{keyword: labels}).record.notes
    assert len([note for note in notes if note.startswith("No row has") and "'7'" in note]) == 1


def test_scoped_exclude_drops_the_rows_of_a_group():
    result = evenhand.audit(ROWS, ["race", "sex"], **DECISION, exclude={"sex": 3})
    assert get_group_sizes(result) == {"1": 10, "2": 10, "3": 10}
    assert result.record.rows.excluded == {"excluded 3": 10}


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int32, pl.String])
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"exclude": -9}, "excluded -9"),
        ({"exclude": {"pay": -9}}, "excluded -9"),
        ({"unknown": {"pay": -9}}, "no amount"),
    ],
)
def test_declared_label_is_removed_from_an_amount(dtype, settings, reason):
    result = evenhand.audit(ROWS.cast({"pay": dtype}), "sex", **AMOUNT, **settings)
    # An unknown amount counts as undecided, like a null. An excluded row is not counted.
    rows = ROWS.with_columns(pl.col("pay").replace(-9, None))
    expected = evenhand.audit(rows if "unknown" in settings else rows.drop_nulls(), "sex", **AMOUNT)
    assert result.record.rows.excluded == {reason: 8}
    assert (result.tables, result.record.scores) == (expected.tables, expected.record.scores)


def test_bare_code_of_an_outcome_does_not_exclude_a_score():
    rows = ROWS.with_columns(score=pl.col("race"))
    settings = {"score": "score", "higher_is": "favorable", "cutoff": 2, "outcome": "repaid"}
    assert evenhand.audit(rows, "sex", **settings, exclude=2).record.people == 40
