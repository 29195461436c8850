"""The design effect, against statsmodels' clustered variance and against the same people once."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import evenhand
from evenhand.aggregation.group_by import aggregate_rows
from evenhand.comparison.group_index import GroupIndex
from evenhand.config.columns import get_columns
from evenhand.config.features import AggregationSettings
from evenhand.io.opening import open_source


def make_rows(seed=0, person_count=400):
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(person_count), rng.integers(1, 6, person_count))
    score = rng.normal(size=person_count)[person] + rng.normal(size=len(person))
    return pl.DataFrame(
        {
            "person_id": person,
            "group": "A",
            "score": score,
            "hired": (score > 0.5).astype(int),
            "weight": rng.uniform(0.5, 3, person_count)[person],
        }
    )


def build_groups(rows, **keywords):
    settings = AggregationSettings(groups=("group",), person_id="person_id", **keywords)
    with open_source(rows, get_columns(settings)) as source:
        return GroupIndex(aggregate_rows(source, settings).cube)


def compute_expected_effect(rows, column, weights=1.0):
    model = sm.WLS(rows[column].to_numpy().astype(float), np.ones(len(rows)), weights)
    options = {"groups": rows["person_id"].to_numpy(), "use_correction": False}
    clustered = model.fit(cov_type="cluster", cov_kwds=options)
    return (clustered.bse[0] / model.fit(cov_type="HC0").bse[0]) ** 2


@pytest.mark.parametrize("weight", [None, "weight"])
def test_design_effect_of_a_rate_matches_statsmodels(weight):
    rows = make_rows()
    groups = build_groups(rows, decision="hired", favorable=("1",), weight=weight)
    rates = groups.compute_rates(groups.cube.favorable == 1, groups.cube.favorable >= 0)
    expected = compute_expected_effect(rows, "hired", rows[weight].to_numpy() if weight else 1.0)
    assert expected > 1.5
    assert rates.design_effect[0] == pytest.approx(expected)


def test_design_effect_of_a_mean_matches_statsmodels():
    rows = make_rows()
    groups = build_groups(rows, amount="score", higher_is="favorable")
    effects = groups.compute_design_effects("score", groups.cube.sums["has_score"] > 0)
    assert effects[0] == pytest.approx(compute_expected_effect(rows, "score"))


def test_design_effect_of_a_constant_rate_counts_people():
    rows = make_rows().unique("person_id").with_columns(hired=1)
    groups = build_groups(pl.concat([rows] * 3), decision="hired", favorable=("1",))
    rates = groups.compute_rates(groups.cube.favorable == 1, groups.cube.favorable >= 0)
    assert rates.n[0] == pytest.approx(400)


@pytest.mark.parametrize(
    "keywords",
    [
        {"decision": "hired", "favorable": 1, "outcome": "able"},
        {"decision": "hired", "favorable": 1, "strata": "site"},
        {"stages": ["screened", "hired"], "favorable": 1},
        {"score": "score", "higher_is": "favorable", "cutoff": 0, "outcome": "able"},
        {"amount": "score", "higher_is": "favorable", "strata": "site"},
    ],
    ids=lambda keywords: "+".join(keywords),
)
def test_audit_gains_no_evidence_from_copies_of_people(keywords):
    rng = np.random.default_rng(1)
    group = rng.choice(["A", "B"], 1500)
    score = rng.normal(size=1500) - 0.6 * (group == "B")
    people = pl.DataFrame(
        {
            "person_id": np.arange(1500),
            "group": group,
            "site": rng.choice(["N", "S"], 1500),
            "score": score,
            "screened": (score > -0.5).astype(int),
            "hired": (score > 0).astype(int),
            "able": (score + 0.6 * (group == "B") + rng.normal(size=1500) > 0).astype(int),
        }
    )
    expected = evenhand.audit(people, "group", **keywords).findings
    findings = evenhand.audit(pl.concat([people] * 5), "group", **keywords).findings
    assert expected
    assert [finding.measure for finding in findings] == [finding.measure for finding in expected]
    for finding, expected_finding in zip(findings, expected, strict=True):
        assert finding.interval == pytest.approx(expected_finding.interval, rel=0.02)
        assert np.log(finding.p_value) == pytest.approx(np.log(expected_finding.p_value), rel=0.05)
