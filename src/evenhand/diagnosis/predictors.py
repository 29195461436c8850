"""Which features enter a regression, and their design matrix."""

from collections.abc import Sequence

import numpy as np

from evenhand.diagnosis.binning import bin_feature, cross_bins
from evenhand.preprocessing.features import Feature
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.design_matrix import DesignMatrix, Predictor, build_design_matrix

MAX_PREDICTOR_COUNT = 25
MAX_TRAIN_ROW_COUNT = 50_000  # For a logistic regression.
_MAX_RANKING_ROW_COUNT = 50_000


def select_top_features(
    features: Sequence[Feature],
    target: FloatArray | BoolArray,
    max_count: int,
    groupings: Sequence[IntArray] = (),
) -> list[Feature]:
    """Select the `max_count` features that explain most variance of `target`, in their order.

    With `groupings`, each feature is crossed with each of them, so that interactions count too.
    """
    if len(features) <= max_count:
        return list(features)
    sample = slice(_MAX_RANKING_ROW_COUNT)
    centered = target[sample] - target[sample].mean()
    group_codes = [codes[sample] + 1 for codes in groupings] or [np.zeros(len(centered), np.intp)]

    def compute_explained_variance(feature: Feature) -> float:
        bin_codes = bin_feature(feature.select_rows(sample), bin_count=6, max_level_count=30)
        total = 0.0
        for codes in group_codes:
            cells = cross_bins(codes, bin_codes)
            sum_of_squares = divide_or_nan(sum_by_key(cells, centered) ** 2, np.bincount(cells))
            total += np.nansum(sum_of_squares - centered.var())
        return total

    scores = np.array([compute_explained_variance(feature) for feature in features])
    top_indices = np.argsort(-scores, kind="stable")[:max_count]
    return [features[index] for index in sorted(top_indices.tolist())]


def build_feature_design(
    features: Sequence[Feature], row_count: int, *, keep_rare_levels: bool = False
) -> DesignMatrix:
    """Build the additive design matrix of `features`."""
    predictors = [
        Predictor(feature.values, None if feature.levels is None else len(feature.levels))
        for feature in features
    ]
    return build_design_matrix(predictors, row_count, keep_rare_levels=keep_rare_levels)
