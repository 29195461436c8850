import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from evenhand.mitigate.performance import compute_ranking_quality
from evenhand.mitigate.search.paired_comparison import compute_accuracy_cost, compute_auc_cost
from evenhand.mitigate.targets import CrossedGroups, TrainingTargets


def make_targets(favorable_mask, **fields):
    groups = CrossedGroups([("A",)], np.zeros(len(favorable_mask), dtype=np.intp))
    return TrainingTargets(favorable_mask, groups, **fields)


def test_compute_ranking_quality_matches_scikit_learn_with_ties_and_weights():
    rng = np.random.default_rng(0)
    labels = rng.random(500) < 0.7
    scores = np.round(labels + rng.normal(size=500))
    weights = rng.random(500)
    quality = compute_ranking_quality(scores, make_targets(labels, weights=weights))
    false_positive_rates, true_positive_rates, _ = roc_curve(labels, scores, sample_weight=weights)
    assert quality.auc == pytest.approx(roc_auc_score(labels, scores, sample_weight=weights))
    assert quality.ks == pytest.approx(np.abs(true_positive_rates - false_positive_rates).max())


@pytest.mark.parametrize("rows_per_person", [1, 5])
def test_cost_standard_errors_match_simulation(rows_per_person):
    rng = np.random.default_rng(0)
    person_codes = np.repeat(np.arange(400), rows_per_person)
    costs = []
    for _ in range(400):
        labels = rng.random(400) < 0.6
        before = labels + rng.normal(size=400)
        scores = np.array([before, before + rng.normal(size=400)])[:, person_codes]
        targets = make_targets(labels[person_codes], person_codes=person_codes)
        costs.append(
            [
                compute_auc_cost(targets, *scores, 1),
                compute_accuracy_cost(targets, *scores > 0.5, 1),
            ]
        )
    for runs in zip(*costs, strict=True):
        standard_error = np.mean([cost.interval[1] - cost.value for cost in runs])
        assert standard_error == pytest.approx(np.std([cost.value for cost in runs]), rel=0.1)
