import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import RateCells
from evenhand.mitigate.penalties import AdversarialPenalty
from evenhand.mitigate.training_data import load_training_data
from tests.mitigate.datasets import compute_rates, make_sample


def test_adversarial_penalty_converges_to_logistic_regression_of_group():
    X, y, groups = make_sample(8_000)
    bound = Bound.from_parameters("demographic_parity", None, None)
    cells = RateCells(load_training_data(X, y, groups).targets, bound.constraint)
    penalty = AdversarialPenalty(cells, bound, cells.sizes, 0)
    margins = X["savings"].to_numpy()
    for _ in range(30):
        offsets = penalty.update_offsets(margins, 0)
    soft_decisions = np.clip(margins / (0.3 * margins.std()) + 0.5, 0, 1)
    oracle = LogisticRegression(alpha=1e-6).fit(soft_decisions[:, None], groups)
    assert np.diff(penalty.coefficients[0])[0] == pytest.approx(oracle.coef_[0, 0], rel=0.02)
    mean_offsets = compute_rates(offsets, groups)
    assert mean_offsets["B"] > 0 > mean_offsets["A"]
