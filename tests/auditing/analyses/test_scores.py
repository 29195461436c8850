import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand import InputError, datasets
from tests.auditing.helpers import FAVORABLE_SCORE, ROW_COUNT, TWO_GROUPS, get_report_text
from tests.helpers import get_groups_by_label

TIED_SCORES = pl.DataFrame({"g": list("ababab"), "score": [1.0, 2, 3, 3, 3, 5]})


def make_scores(outcome_shift=0.0, row_count=20_000):
    """Make calibrated scores, except that group 1's outcome rate is `outcome_shift` higher."""
    rng = np.random.default_rng(1)
    group = rng.integers(0, 2, row_count)
    score = rng.uniform(0.2, 0.7, row_count)
    outcome = rng.random(row_count) < score + outcome_shift * group
    return pl.DataFrame({"g": group, "score": score, "y": outcome, "selected": score > 0.5})


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"higher_is": "favorable"}, [0, 1]),
        ({"higher_is": "adverse"}, [1, 1]),
        ({"higher_is": "favorable", "cutoff": 3}, [2, 2]),
        ({"higher_is": "adverse", "cutoff": 5}, [3, 2]),
        ({"higher_is": "favorable", "cutoff": 0}, [3, 3]),
        ({"higher_is": "favorable", "top": 1}, [0, 1]),
        ({"higher_is": "favorable", "top": 2}, [2, 2]),
    ],
)
def test_favorable_counts_follow_the_median_cutoff_or_top_with_ties(settings, expected):
    for frame in (TIED_SCORES, TIED_SCORES.reverse()):
        result = evenhand.audit(frame, "g", score="score", **settings)
        assert [group.favorable for group in result.tables[0].groups] == expected
        assert result.record.scores.tied_at_median == 3


def test_top_reports_included_ties():
    text = get_report_text(evenhand.audit(TIED_SCORES, "g", top=2, **FAVORABLE_SCORE))
    assert "All 3 with that value are in, which makes 4" in text


def test_top_rejects_ties_that_select_far_more_rows():
    score = np.where(np.arange(ROW_COUNT) < 200, 5, 4)
    with pytest.raises(InputError, match="200 people have 'score' above 4, and 4,000"):
        evenhand.audit({"g": TWO_GROUPS, "score": score}, "g", top=400, **FAVORABLE_SCORE)


def test_top_rejects_a_ranking_and_suggests_a_cutoff():
    columns = {"g": TWO_GROUPS, "rank": np.arange(ROW_COUNT) + 1}
    settings = {"score": "rank", "higher_is": "adverse"}
    with pytest.raises(InputError, match="best 200, set cutoff=201"):
        evenhand.audit(columns, "g", top=200, **settings)
    result = evenhand.audit(columns, "g", cutoff=201, **settings)
    assert [group.favorable for group in result.tables[0].groups] == [200, 0]


@pytest.mark.parametrize(("higher_is", "cutoff"), [("adverse", 70), ("favorable", -1)])
def test_cutoff_that_favors_every_row_is_rejected(higher_is, cutoff):
    with pytest.raises(InputError, match=r"under 'score'.*averages 0.53"):
        evenhand.audit(
            datasets.lending(), "group", score="score", higher_is=higher_is, cutoff=cutoff
        )


def test_non_finite_scores_are_excluded_from_the_median():
    non_finite = pl.DataFrame({"g": list("aaab"), "score": [None, np.nan, np.inf, -np.inf]})
    result = evenhand.audit(pl.concat([TIED_SCORES, non_finite]), "g", **FAVORABLE_SCORE)
    assert result.to_dict()["rows"] == {"read": 10, "used": 6, "excluded": {"no score": 4}}
    assert [group.undecided for group in result.tables[0].groups] == [3, 1]
    assert result.to_polars().equals(
        evenhand.audit(TIED_SCORES, "g", **FAVORABLE_SCORE).to_polars()
    )


def test_scores_with_counts_equal_repeated_rows():
    counted = TIED_SCORES.with_columns(
        n=pl.Series([3, 1, 0, 2, 1, 5]), y=pl.Series([0, 1, 1, 0, 1, 1])
    )
    repeated = counted[np.repeat(range(6), counted["n"])]
    actual = evenhand.audit(counted, "g", count="n", outcome="y", **FAVORABLE_SCORE)
    expected = evenhand.audit(repeated, "g", outcome="y", **FAVORABLE_SCORE)
    assert actual.tables == expected.tables
    assert actual.record.scores == expected.record.scores


def test_calibration_finding_names_the_underrated_group():
    result = evenhand.audit(make_scores(0.15), "g", outcome="y", **FAVORABLE_SCORE)
    (finding,) = [finding for finding in result.findings if finding.measure == "calibration"]
    assert finding.group == ["1"]
    assert finding.interval[0] < 0.15 < finding.interval[1]
    calibrated, underrated = (group.calibration for group in result.record.scores.tables[0].groups)
    assert calibrated.error < 0.02 < underrated.error
    assert underrated.fit_p_value < 1e-6 < calibrated.fit_p_value


def test_calibration_finds_gaps_that_cancel_on_average():
    frame = make_scores()
    uncorrelated = pl.Series(np.random.default_rng(2).random(len(frame)) < 0.45)
    frame = frame.with_columns(y=pl.when(pl.col("g") == 1).then(uncorrelated).otherwise("y"))
    result = evenhand.audit(frame, "g", outcome="y", **FAVORABLE_SCORE)
    assert "calibration" in {finding.measure for finding in result.findings}


def test_calibration_gap_between_strata_is_undecided():
    rng = np.random.default_rng(0)
    site = (rng.random(ROW_COUNT) < 0.8) == (TWO_GROUPS == "A")
    score = rng.random(ROW_COUNT)
    outcome = rng.random(ROW_COUNT) < score * (0.4 + 0.6 * site)
    columns = {"g": TWO_GROUPS, "site": site, "score": score, "y": outcome}
    result = evenhand.audit(columns, "g", cutoff=0.5, outcome="y", strata="site", **FAVORABLE_SCORE)
    assert (result.findings, result.record.undecided) == ([], ["calibration"])


def test_probability_metrics_are_undefined_for_a_score_above_one():
    frame = make_scores().with_columns(pl.col("score") * 2)
    result = evenhand.audit(frame, "g", outcome="y", **FAVORABLE_SCORE)
    calibration = get_groups_by_label(result.record.scores)["0"].calibration
    assert calibration.error is None
    assert get_groups_by_label(result)["0"].metrics["brier"].value is None
    assert len(calibration.curve) == 10


def test_ranking_metrics_are_unchanged_by_inverting_the_score():
    settings = {"decision": "selected", "favorable": True, "outcome": "y", "score": "score"}
    inverted = make_scores().with_columns(score=1 - pl.col("score"))
    favorable = evenhand.audit(make_scores(), "g", higher_is="favorable", **settings)
    adverse = evenhand.audit(inverted, "g", higher_is="adverse", **settings)
    for name in ("auc", "brier"):
        expected = get_groups_by_label(favorable)["1"].metrics[name].value
        assert get_groups_by_label(adverse)["1"].metrics[name].value == pytest.approx(expected)


def test_mean_error_finding_names_the_overpriced_group():
    frame = make_scores().with_columns(cost=pl.col("score") - 0.1 * pl.col("g") + 0.1 * pl.col("y"))
    result = evenhand.audit(frame, "g", amount="score", actual="cost", higher_is="adverse")
    assert [(finding.measure, finding.group) for finding in result.findings] == [
        ("mean_error", ["1"])
    ]
