"""Shapley values: exact for boosted trees, at about the cost of scoring, and estimated for others.

LightGBM computes them row by row. But rows that take the same branch at every split of a tree get
the same values from it, and small trees have few such patterns, so one row of each is evaluated.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

_MAX_SPLIT_COUNT = 16  # A pattern is a uint16.
_ZERO_THRESHOLD = 1e-35  # LightGBM treats a smaller magnitude as zero.

type TreeNode = dict[str, Any]


class Explanation(NamedTuple):
    scores: FloatArray
    contributions: FloatArray  # Rows by features.


def explain_trees(booster: lightgbm.Booster, matrix: FloatArray) -> Explanation:
    """Compute each row's raw score, to the bit as LightGBM does, and its Shapley values."""
    matrix = np.asfortranarray(matrix)
    scores = np.zeros(len(matrix))
    shapley_values = np.zeros(matrix.shape, order="F")
    if not len(matrix):
        return Explanation(scores, shapley_values)
    for tree_index, tree in enumerate(booster.dump_model()["tree_info"]):
        splits = list(_iterate_splits(tree["tree_structure"]))
        representative_indices, pattern_indices = _find_patterns(splits, matrix)
        rows = matrix[representative_indices]
        predict = partial(
            booster.predict, rows, start_iteration=tree_index, num_iteration=1, num_threads=1
        )
        scores += np.asarray(predict(raw_score=True)).take(pattern_indices)
        contributions = np.asarray(predict(pred_contrib=True))
        for column in {split["split_feature"] for split in splits}:
            shapley_values[:, column] += contributions[:, column].take(pattern_indices)
    return Explanation(scores, shapley_values)


def explain_function(
    compute_scores: Callable[[FloatArray], FloatArray], matrix: FloatArray, origin: Sequence[float]
) -> Explanation:
    """Share each row's difference in score from `origin` among its features.

    The features change one at a time, in their order and then in reverse. The mean of the two is
    the Shapley value wherever features interact only in pairs.
    """
    scores = compute_scores(matrix)
    origin_score = compute_scores(np.array([origin]))
    contributions = np.zeros(matrix.shape, order="F")
    columns = list(range(matrix.shape[1]))
    for order in (columns, columns[::-1]):
        rows = matrix.copy(order="F")
        previous_scores = scores
        for column in order:
            rows[:, column] = origin[column]
            new_scores = origin_score if column == order[-1] else compute_scores(rows)
            contributions[:, column] += (previous_scores - new_scores) / 2
            previous_scores = new_scores
    return Explanation(scores, contributions)


def _iterate_splits(node: TreeNode) -> Iterator[TreeNode]:
    if "split_feature" in node:
        yield node
        yield from _iterate_splits(node["left_child"])
        yield from _iterate_splits(node["right_child"])


def _find_patterns(splits: list[TreeNode], matrix: FloatArray) -> tuple[IntArray, IntArray]:
    """Return one row index for each pattern of branches, and each row's index among those."""
    row_indices = np.arange(len(matrix))
    if len(splits) > _MAX_SPLIT_COUNT:
        return row_indices, row_indices
    patterns = np.zeros(len(matrix), dtype=np.uint16)
    for split in splits:
        patterns += patterns
        patterns += _get_left_mask(split, matrix[:, split["split_feature"]])
    row_by_pattern = np.full(1 << len(splits), -1)
    indices = patterns.astype(np.intp)
    row_by_pattern[indices] = row_indices
    present_mask = row_by_pattern >= 0
    return row_by_pattern[present_mask], (np.cumsum(present_mask) - 1).take(indices)


def _get_left_mask(split: TreeNode, values: FloatArray) -> BoolArray:
    if split["decision_type"] == "==":
        # Codes are shifted by 1, so that index 0 is a missing value.
        left_codes = np.array(str(split["threshold"]).split("||"), dtype=np.intp) + 1
        is_left_by_code = np.bincount(left_codes, minlength=left_codes.max() + 2) > 0
        return is_left_by_code.take((np.fmax(values, -1) + 1).astype(np.intp), mode="clip")
    threshold = split["threshold"]
    is_missing_left = threshold >= 0 if split["missing_type"] == "None" else split["default_left"]
    if split["missing_type"] == "Zero":
        values = np.where(np.abs(values) <= _ZERO_THRESHOLD, np.nan, values)
    # Every comparison with NaN is false.
    return np.asarray(~(values > threshold) if is_missing_left else values <= threshold)
