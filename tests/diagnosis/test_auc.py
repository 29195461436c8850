import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from evenhand.diagnosis.auc import estimate_auc


def test_estimate_auc_matches_scikit_learn_with_ties_and_weights():
    rng = np.random.default_rng(0)
    member_mask = rng.random(500) < 0.3
    weights = rng.gamma(2, size=500)
    scores = np.round(rng.normal(size=500) + member_mask)
    auc = estimate_auc(scores, weights * member_mask, weights * ~member_mask, 150, 350)
    assert auc.value == pytest.approx(roc_auc_score(member_mask, scores, sample_weight=weights))


def test_estimate_auc_keeps_its_level_for_a_small_group_and_a_rare_value():
    rng = np.random.default_rng(0)
    member_weights = (np.arange(1000) < 20).astype(float)
    samples = ((rng.random(1000) < 0.02).astype(float) for _ in range(2000))
    p_values = np.array(
        [
            estimate_auc(scores, member_weights, 1 - member_weights, 20, 980).p_value
            for scores in samples
        ]
    )
    assert (p_values < 0.005).mean() <= 0.005
