"""Repairs to the training data, after which any model may be fitted. None guarantees a bound.

Rows whose group is unknown are left unchanged.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from evenhand.config.types import Label
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.mitigate.learners import LinearLearner
from evenhand.mitigate.targets import TrainingTargets
from evenhand.mitigate.training import train_unconstrained
from evenhand.mitigate.training_data import load_training_data, select_rows
from evenhand.mitigate.types import ColumnLike, MatrixLike, SensitiveFeatures
from evenhand.mitigate.validation import validate_open_interval
from evenhand.preprocessing.arrays import get_feature_columns, validate_alignment
from evenhand.preprocessing.encoding import encode_columns, fit_encodings
from evenhand.reporting.phrases import format_intersection
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan

type ResamplingMethod = Literal["over", "under"]

_MAX_GRID_SIZE = 4_000_000  # Ceilings times groups.


class Resampled(NamedTuple):
    """The result of `resample`. Each field has the type of the argument with its name."""

    X: Any
    y: Any
    sensitive_features: Any


class Relabeled(NamedTuple):
    """The result of `relabel`. `changes` has the columns row, group, old, new and score."""

    y: np.ndarray
    changes: pl.DataFrame


def reweigh(
    y: ColumnLike,
    sensitive_features: SensitiveFeatures,
    *,
    sample_weight: ColumnLike | None = None,
) -> FloatArray:
    """Compute row weights that make the label independent of the group (Kamiran and Calders).

    Args:
        y: The outcome, with two classes.
        sensitive_features: Each row's group. Several columns are crossed.
        sample_weight: Existing weights, which the result includes.

    Example:
        >>> from evenhand.mitigate import reweigh
        >>> reweigh([1, 1, 0, 1, 0, 0], ["A", "A", "A", "B", "B", "B"]).tolist()
        [0.75, 0.75, 1.5, 1.5, 0.75, 0.75]
    """
    return compute_balancing_weights(
        _load_symmetric_targets(None, y, sensitive_features, sample_weight)
    )


def resample(
    X: MatrixLike,
    y: ColumnLike,
    sensitive_features: SensitiveFeatures,
    *,
    method: ResamplingMethod = "over",
    random_state: int | None = 0,
) -> Resampled:
    """Repeat or drop rows until every group that has both labels has the same label rate.

    The result is no longer a sample of the population, so `certify` a model on other rows.

    Args:
        X: The features.
        y: The outcome, with two classes.
        sensitive_features: Each row's group. Several columns are crossed.
        method: "over" repeats rows, and "under" drops them.
        random_state: The seed that selects those rows.

    Example:
        >>> from evenhand.mitigate import resample
        >>> resample(list(range(6)), [1, 1, 0, 1, 0, 0], list("AAABBB"), method="under").y
        [1, 0, 1, 0]
    """
    if method not in ("over", "under"):
        cause = t"{Parameter('method')} must be 'over' or 'under'; got {quote_value(method)}."
        raise InputError(cause)
    targets = _load_symmetric_targets(X, y, sensitive_features)
    indices = sample_balanced_indices(targets, method, np.random.default_rng(random_state))
    return Resampled(*(_select_and_reindex(data, indices) for data in (X, y, sensitive_features)))


def relabel(
    X: MatrixLike | None,
    y: ColumnLike,
    sensitive_features: SensitiveFeatures,
    *,
    min_ratio: float = 0.8,
    scores: ColumnLike | None = None,
    favorable: Label | None = None,
    adverse: Label | None = None,
) -> Relabeled:
    """Flip the fewest borderline labels that bring the groups' label rates within `min_ratio`.

    Args:
        X: The features. It may be None if `scores` is given.
        y: The outcome, with two classes.
        sensitive_features: Each row's group. Several columns are crossed.
        min_ratio: The lowest allowed ratio of label rates. 1 moves every group to the overall rate.
        scores: Each row's rank, where higher is favourable. By default, a logistic regression's.
        favorable: The value of `y` that is good for the person. By default it is 1.
        adverse: The value of `y` that is bad for the person, in place of `favorable`.

    Example:
        >>> from evenhand.mitigate import relabel
        >>> y = [1, 1, 1, 0, 1, 0, 0, 0]
        >>> relabel(None, y, list("AAAABBBB"), min_ratio=1, scores=[4, 3, 2, 1] * 2).y.tolist()
        [1, 1, 0, 0, 1, 1, 0, 0]
    """
    if min_ratio != 1:
        validate_open_interval("min_ratio", min_ratio)
    classes, favorable_index, _, targets = load_training_data(
        X, y, sensitive_features, favorable=favorable, adverse=adverse
    )
    if scores is None:
        scores = _fit_logistic_scores(X, targets)
    validate_alignment(y=y, scores=scores)
    row_scores = np.asarray(scores, dtype=float)
    if row_scores.ndim != 1 or np.isnan(row_scores).any():
        raise InputError(t"{Parameter('scores')} must have one number for every row, and no NaN.")
    flip_mask = find_labels_to_flip(targets, row_scores, min_ratio)
    flip_indices = np.flatnonzero(flip_mask)
    labels = classes[[1 - favorable_index, favorable_index]]
    new_y = labels[(targets.favorable_mask ^ flip_mask).astype(int)]
    group_names = pl.Series([format_intersection(name) for name in targets.groups.names])
    changes = {
        "row": flip_indices,
        "group": group_names.gather(targets.groups.codes[flip_indices]),
        "old": labels[targets.favorable_mask[flip_indices].astype(int)].tolist(),
        "new": new_y[flip_indices].tolist(),
        "score": row_scores[flip_indices],
    }
    return Relabeled(new_y, pl.DataFrame(changes))


def compute_balancing_weights(targets: TrainingTargets) -> FloatArray:
    """Multiply each row's weight by its cell's expected count over its observed count."""
    counts = targets.count_by_group_and_label()
    # A group with one label cannot be balanced, and must not affect the others' target rate.
    mixed_mask = np.append(counts[:-1].all(axis=1), False)
    factors = np.ones_like(counts)
    if mixed_mask.any():
        observed = counts[mixed_mask]
        expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
        factors[mixed_mask] = expected / observed
    row_factors = factors[targets.groups.codes, targets.favorable_mask.astype(int)]
    return np.asarray(row_factors * targets.get_weights())


def sample_balanced_indices(
    targets: TrainingTargets, method: ResamplingMethod, rng: np.random.Generator
) -> IntArray:
    """Sample ascending row indices that give every group with both labels the same label rate."""
    counts = targets.count_by_group_and_label()
    mixed_groups = np.flatnonzero(counts[:-1].all(axis=1))
    label_shares = divide_or_nan(counts[mixed_groups].sum(axis=0), counts[mixed_groups].sum())
    copy_counts = np.ones(len(targets), dtype=np.intp)
    for group_index in mixed_groups:
        implied_sizes = counts[group_index] / label_shares
        size = max(implied_sizes) if method == "over" else min(implied_sizes)
        group_mask = targets.groups.codes == group_index
        for label in (0, 1):
            indices = np.flatnonzero(group_mask & (targets.favorable_mask == label))
            quotient, remainder = divmod(max(round(size * label_shares[label]), 1), len(indices))
            copy_counts[indices] = quotient
            copy_counts[rng.choice(indices, remainder, replace=False)] += 1
    return np.repeat(np.arange(len(targets)), copy_counts)


def find_labels_to_flip(
    targets: TrainingTargets, scores: FloatArray, min_ratio: float
) -> BoolArray:
    """Find the fewest labels to flip to satisfy `min_ratio`, closest to the boundary first."""
    counts = targets.count_by_group_and_label(is_weighted=False)[:-1]
    favorable_counts = counts[:, 1]
    new_counts = _find_closest_counts(favorable_counts, counts.sum(axis=1), min_ratio)
    flip_mask = np.zeros(len(targets), dtype=bool)
    for group_index, change in enumerate((new_counts - favorable_counts).astype(int)):
        group_mask = targets.groups.codes == group_index
        indices = np.flatnonzero(group_mask & (targets.favorable_mask == (change < 0)))
        order = np.argsort(-np.sign(change) * scores[indices], kind="stable")
        flip_mask[indices[order[: abs(change)]]] = True
    return flip_mask


def _find_closest_counts(counts: FloatArray, sizes: FloatArray, min_ratio: float) -> FloatArray:
    """Find the favourable count of each group that satisfies `min_ratio` with the least change."""
    # Every rate that a group could have is a possible ceiling, though integer counts may miss it.
    ceilings = np.unique(np.concatenate([np.arange(1, size + 1) / size for size in sizes if size]))
    ceilings = ceilings[:: 1 + len(ceilings) * len(sizes) // _MAX_GRID_SIZE, None]
    min_counts = np.ceil(min_ratio * ceilings * sizes - 1e-9)
    max_counts = np.floor(ceilings * sizes + 1e-9)
    solutions = np.clip(counts, min_counts, max_counts)
    # Making every label favourable is not a solution.
    feasible_mask = (min_counts <= max_counts).all(axis=1) & (solutions < sizes).any(axis=1)
    if min_ratio == 1 or not feasible_mask.any():
        return np.asarray(np.rint(sizes * counts.sum() / sizes.sum()))
    flip_counts = np.abs(solutions - counts).sum(axis=1)
    return np.asarray(solutions[np.where(feasible_mask, flip_counts, np.inf).argmin()])


def _load_symmetric_targets(
    X: Any, y: Any, sensitive_features: Any, sample_weight: Any = None
) -> TrainingTargets:
    """Load the targets of a repair that treats both labels alike, so either may be favourable."""
    favorable = np.asarray(y).flat[0] if np.size(y) else None
    return load_training_data(X, y, sensitive_features, sample_weight, favorable=favorable).targets


def _select_and_reindex(data: Any, indices: IntArray) -> Any:
    if isinstance(data, dict):
        return {name: _select_and_reindex(column, indices) for name, column in data.items()}
    selected = select_rows(data, indices)
    is_pandas = is_pandas_series(selected) or is_pandas_dataframe(selected)
    return selected.reset_index(drop=True) if is_pandas else selected


def _fit_logistic_scores(X: Any, targets: TrainingTargets) -> FloatArray:
    columns = get_feature_columns(X)
    encodings = fit_encodings(columns)
    matrix = encode_columns(encodings, columns)
    learner = LinearLearner(encodings, matrix, matrix[:0], targets)
    train_unconstrained(learner, targets)
    return learner.get_train_scores()
