"""Estimated groups: every comparator, the reference, and the range of the two estimates."""

import numpy as np
import polars as pl

import evenhand

HIRED = {"decision": "hired", "favorable": True}
LABELS = ("White", "Black", "Multiracial")


def audit_estimates(rng, rates, person_count=6000):
    """The probabilities separate the first two groups, and barely identify the third."""
    third = rng.uniform(0.01, 0.05, person_count)
    second = rng.beta(0.3, 0.9, person_count) * (1 - third)
    probabilities = np.array([1 - second - third, second, third])
    group = (rng.random(person_count) > probabilities.cumsum(axis=0)[:2]).sum(axis=0)
    hired = rng.random(person_count) < np.array(rates)[group]
    frame = pl.DataFrame({**dict(zip(LABELS, probabilities, strict=True)), "hired": hired})
    return evenhand.audit(frame, probabilities={label: label for label in LABELS}, **HIRED)


def test_a_noisy_small_group_does_not_hide_a_gap():
    rng = np.random.default_rng(0)
    for _ in range(20):
        result = audit_estimates(rng, (0.5, 0.25, 0.5))
        assert result.record.estimated.reference == ["White"]
        assert (["Black"], ["White"]) in [(f.group, f.against) for f in result.findings]


def test_finding_says_whether_it_holds_under_both_estimates():
    rng = np.random.default_rng(0)
    (large,) = audit_estimates(rng, (0.5, 0.2, 0.5), 30_000).findings
    (small,) = audit_estimates(rng, (0.5, 0.35, 0.5), 30_000).findings
    assert large.value < large.weighted_value < 0.8
    assert small.value < 0.8 < small.weighted_value
    assert "holds under both estimates" in large.text
    assert "regression estimate alone" in small.text


def test_estimated_groups_are_held_to_the_limit_on_unfavorable_rates():
    (finding,) = audit_estimates(np.random.default_rng(0), (0.97, 0.85, 0.97), 30_000).findings
    assert (finding.group, finding.measure) == (["Black"], "adverse_ratio")


def test_interval_of_an_estimated_finding_covers_and_agrees_with_its_test():
    rng = np.random.default_rng(0)
    results = [audit_estimates(rng, (0.5, 0.35, 0.5), 2000) for _ in range(100)]
    intervals = [f.interval for r in results for f in r.findings if f.group == ["Black"]]
    assert len(intervals) > 80
    assert all(high < 1 for _, high in intervals)
    assert np.mean([low < 0.7 < high for low, high in intervals]) >= 0.9
