"""Models that predict membership of a group from features, scored by AUC on holdout rows."""

from dataclasses import dataclass

import numpy as np

from evenhand.diagnosis.auc import AucEstimate, estimate_auc
from evenhand.diagnosis.binning import bin_feature
from evenhand.exceptions import import_optional
from evenhand.preprocessing.features import Feature
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.binning import pool_rare_levels

_PRIOR_WEIGHT = 10
_MAX_BOOSTED_LEVEL_COUNT = 250
_SCREENED_PAIRS_PER_RANKING = 6
_SCREEN_CODE_COUNT = 5  # Four bins, and one code for missing values.
_MAX_SCREEN_MULTIPLICATION_COUNT = 1e11


@dataclass(frozen=True)
class MembershipTarget:
    """Membership of one group. The first `train_count` rows train, and the rest are held out."""

    label: str
    member_mask: BoolArray
    weights: FloatArray
    train_count: int

    @property
    def train_minority_count(self) -> int:
        return _count_minority(self.member_mask[: self.train_count])

    @property
    def holdout_minority_count(self) -> int:
        return _count_minority(self.member_mask[self.train_count :])


def _count_minority(mask: BoolArray) -> int:
    return int(min(mask.sum(), (~mask).sum()))


def evaluate_table_model(cells: IntArray, target: MembershipTarget) -> AucEstimate:
    """Score each of `cells` by the group's share of it, shrunk toward its overall share."""
    train = slice(target.train_count)
    weights = target.weights[train]
    cell_count = int(cells.max()) + 1
    member_weights = sum_by_key(cells[train], weights * target.member_mask[train], cell_count)
    cell_weights = sum_by_key(cells[train], weights, cell_count)
    excess = member_weights - cell_weights * member_weights.sum() / cell_weights.sum()
    scores = excess / (cell_weights + _PRIOR_WEIGHT)
    return _evaluate_holdout(scores, cells[target.train_count :], target)


def evaluate_boosted_model(features: list[Feature], target: MembershipTarget) -> AucEstimate:
    """Fit gradient-boosted trees to all of `features`."""
    lightgbm = import_optional("lightgbm", "models")
    train_count = target.train_count
    matrix = np.array(
        [
            feature.values
            if feature.levels is None
            else pool_rare_levels(feature.values, len(feature.levels), _MAX_BOOSTED_LEVEL_COUNT)
            for feature in features
        ]
    ).T
    parameters = {
        "objective": "binary",
        "learning_rate": 0.25,
        "num_leaves": int(np.clip(target.train_minority_count // 150, 3, 15)),
        "lambda_l2": 10,
        "max_bin": 63,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,  # More threads than free cores make it many times slower.
        "verbosity": -1,
    }
    train_set = lightgbm.Dataset(
        matrix[:train_count],
        target.member_mask[:train_count],
        weight=target.weights[:train_count],
        categorical_feature=[
            index for index, feature in enumerate(features) if feature.levels is not None
        ],
    )
    round_count = int(np.clip(train_count // 50, 15, 40))
    booster = lightgbm.train(parameters, train_set, num_boost_round=round_count)
    scores = booster.predict(matrix[train_count:], raw_score=True, num_threads=1)
    return _evaluate_holdout(scores, np.arange(len(scores)), target)


def _evaluate_holdout(
    cell_scores: FloatArray, holdout_cells: IntArray, target: MembershipTarget
) -> AucEstimate:
    member_mask = target.member_mask[target.train_count :]
    weights = target.weights[target.train_count :]
    member_weights = weights * member_mask
    other_weights = weights * ~member_mask
    return estimate_auc(
        cell_scores,
        sum_by_key(holdout_cells, member_weights, len(cell_scores)),
        sum_by_key(holdout_cells, other_weights, len(cell_scores)),
        _compute_effective_size(member_weights),
        _compute_effective_size(other_weights),
    )


def _compute_effective_size(weights: FloatArray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


class PairScreen:
    """Ranks every pair of features at once: one matrix product gives all their cross-tables."""

    def __init__(self, features: list[Feature], train_count: int) -> None:
        self.feature_count = len(features)
        column_count = self.feature_count * _SCREEN_CODE_COUNT
        row_count = min(train_count, int(_MAX_SCREEN_MULTIPLICATION_COUNT / column_count**2))
        bin_count = _SCREEN_CODE_COUNT - 1
        samples = (feature.select_rows(slice(row_count)) for feature in features)
        codes = np.array([bin_feature(sample, bin_count, bin_count) for sample in samples]).T
        one_hot = np.eye(_SCREEN_CODE_COUNT, dtype=np.float32)[codes]
        self.indicators = one_hot.reshape(row_count, column_count)
        self.cell_sizes = self.indicators.T @ self.indicators

    def rank_pairs(self, member_mask: BoolArray) -> tuple[FloatArray, list[list[int]]]:
        """Return each feature's chi-squared, and the pairs of features that gain most.

        Pairs are ranked twice: by their gain over the better feature, and over the sum of both.
        """
        member_mask = member_mask[: len(self.indicators)]
        members = self.indicators[member_mask]
        share = max(member_mask.mean(), 1e-9)
        excess = members.T @ members - share * self.cell_sizes
        cell_statistics = divide_or_nan(excess**2, self.cell_sizes) / (share * (1 - share) + 1e-12)
        # Subtracting each cell's expectation keeps sparse and dense tables comparable.
        shape = (self.feature_count, _SCREEN_CODE_COUNT) * 2
        statistics = np.nan_to_num(cell_statistics - 1).reshape(shape).sum(axis=(1, 3))
        single_statistics = np.diag(statistics)
        first, second = np.triu_indices(self.feature_count, 1)
        baselines = (
            np.maximum(single_statistics[first], single_statistics[second]),
            single_statistics[first] + single_statistics[second],
        )
        top_pairs = [
            np.argsort(baseline - statistics[first, second])[:_SCREENED_PAIRS_PER_RANKING]
            for baseline in baselines
        ]
        pairs = [[int(first[pair]), int(second[pair])] for pair in np.unique(top_pairs)]
        return single_statistics, pairs
