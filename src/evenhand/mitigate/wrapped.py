"""The meta-estimator that constrains a user's classifier."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags

from evenhand.config.types import ConstraintName, Label
from evenhand.exceptions import InputError
from evenhand.mitigate.base import FairEstimator, TrainingResult
from evenhand.mitigate.blend import compute_blended_scores
from evenhand.mitigate.blend_training import train_blend
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.directions import (
    OTHER_FEATURES_KEY,
    merge_directions,
    parse_monotone,
    resolve_directions,
)
from evenhand.mitigate.native_constraints import read_native_constraints
from evenhand.mitigate.task import TrainingTask
from evenhand.mitigate.training_data import get_named_columns
from evenhand.mitigate.types import MonotoneLike, RandomStateLike
from evenhand.preprocessing.encoding import encode_columns, fit_encodings
from evenhand.stats.arrays import FloatArray


class FairMetaEstimator(MetaEstimatorMixin, FairEstimator):  # type: ignore[misc]
    """A fair estimator that accepts the same input as the `estimator` that it wraps."""

    estimator: BaseEstimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


class FairClassifier(FairMetaEstimator):
    """Any classifier that takes sample weights, constrained to the bound.

    It fits three or four clones with different costs by group, and blends their scores into one on
    rows that they did not see.

    Args:
        estimator: A classifier or Pipeline whose `fit` takes `sample_weight`.
        constraint: "demographic_parity", "equal_opportunity" or "equalized_odds".
        min_ratio: The lowest allowed ratio between two groups' rates. For parity, 0.8 by default.
        max_gap: The largest allowed gap, in place of `min_ratio`. Otherwise, 0.05 by default.
        selection_rate: The fraction of rows to decide favourably. None leaves it to accuracy.
        confidence: The certificate's level. None aims at the bound and certifies nothing.
        holdout: The fraction of rows that is withheld from training, for the certificate.
        favorable: The value of y that is good for the person. By default it is 1.
        adverse: The value of y that is bad for the person, in place of `favorable`.
        monotone: "auto" infers the directions that are clear, and None sets none. A mapping sets
            some to 1, -1 or 0, and infers the rest. The result is in `monotone_`.
        random_state: The seed of the split and of training.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        constraint: ConstraintName = "demographic_parity",
        *,
        min_ratio: float | None = None,
        max_gap: float | None = None,
        selection_rate: float | None = None,
        confidence: float | None = 0.95,
        holdout: float = 0.25,
        favorable: Label | None = None,
        adverse: Label | None = None,
        monotone: MonotoneLike = "auto",
        random_state: RandomStateLike = 0,
    ) -> None:
        super().__init__(
            constraint,
            min_ratio=min_ratio,
            max_gap=max_gap,
            selection_rate=selection_rate,
            confidence=confidence,
            holdout=holdout,
            favorable=favorable,
            adverse=adverse,
            random_state=random_state,
        )
        self.estimator = estimator
        self.monotone = monotone

    def _train_candidates(self, X: Any, task: TrainingTask) -> TrainingResult:
        if isinstance(X, list) and (array := np.array(X, dtype=object)).ndim == 2:
            X = array
        columns = get_named_columns(X)
        native = read_native_constraints(self.estimator, list(columns), task.score_sign)
        specified = merge_directions(parse_monotone(self.monotone), native)
        encodings = []
        for name, column in columns.items():
            with suppress(InputError):  # The estimator may read types that have no encoding.
                encodings += fit_encodings({name: column})
        matrix = np.empty((len(task.train_indices), 0))
        if encodings:
            matrix = encode_columns(encodings, columns)[task.train_indices]
        directions = resolve_directions(specified, encodings, matrix, task.train_targets)
        strict_names = directions if OTHER_FEATURES_KEY in specified else specified
        path, estimators, build_weights, self.monotone_ = train_blend(
            self.estimator, X, task, directions, strict_names
        )

        def apply_candidate(candidate: Candidate) -> None:
            self.estimators_ = estimators
            self.blend_ = build_weights(candidate.state)
            self.cutoff_ = candidate.cutoff

        return TrainingResult(path, apply_candidate)

    def _compute_margins(self, X: Any) -> FloatArray:
        return compute_blended_scores(self.estimators_, self.blend_, X) - self.cutoff_
