"""Synthetic samples of any size, and reference implementations of their rates."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.storage.cases import FORMAT_1_DIRECTORY

MODEL_DIRECTORY = FORMAT_1_DIRECTORY / "models"


class Sample(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    groups: pd.Series

    def fit(self, model, **fit_params):
        return model.fit(self.X, self.y, sensitive_features=self.groups, **fit_params)

    def to_frame(self):
        return self.X.assign(race=self.groups, repaid=self.y)


def make_sample(row_count, seed=0, shares=(0.6, 0.4), shift=1.2):
    """Later groups have lower savings, which predicts y. Skill and trade do not differ."""
    rng = np.random.default_rng(seed)
    group_indices = rng.choice(len(shares), row_count, p=shares)
    savings = rng.normal(shift * (0.5 - group_indices / (len(shares) - 1)))
    skill = rng.normal(size=row_count)
    trade = rng.choice(3, row_count)
    log_odds = 1.2 * savings + 1.5 * skill + 0.8 * (trade - 1)
    y = (rng.random(row_count) < 1 / (1 + np.exp(-log_odds))).astype(int)
    X = pd.DataFrame({"savings": savings, "skill": skill, "trade": trade.astype(float)})
    return Sample(X, y, pd.Series(np.array(list("ABCDEFGHIJKLMN"))[group_indices], name="race"))


def make_mixed_sample(row_count, seed=0):
    """A sample with a text category and missing values."""
    X, y, groups = make_sample(row_count, seed)
    rng = np.random.default_rng(seed + 1)
    trades = X["trade"].map({0: "cook", 1: "clerk", 2: "nurse"})
    X["trade"] = trades.mask(rng.random(row_count) < 0.05)
    X["skill"] = X["skill"].mask(rng.random(row_count) < 0.05)
    return Sample(X, y, groups)


def compute_rates(decisions, groups, mask=slice(None)):
    return pd.Series(np.asarray(decisions)[mask]).groupby(np.asarray(groups)[mask]).mean()


def compute_ratio(decisions, groups):
    rates = compute_rates(decisions, groups)
    return rates.min() / rates.max()


def compute_disparity(constraint, decisions, sample):
    """The lowest ratio for parity, else the largest gap."""
    if constraint == "demographic_parity":
        return compute_ratio(decisions, sample.groups)
    outcomes = (1,) if constraint == "equal_opportunity" else (1, 0)
    return max(np.ptp(compute_rates(decisions, sample.groups, sample.y == y)) for y in outcomes)
