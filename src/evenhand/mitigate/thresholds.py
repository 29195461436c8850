"""A cutoff for each group. Unlike every other estimator, it reads the attribute to predict."""

from collections.abc import Container
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.utils.validation import check_is_fitted

from evenhand.config.types import ConstraintName, Label
from evenhand.exceptions import InputError, format_values
from evenhand.mitigate.base import TrainingResult, compute_class_probabilities
from evenhand.mitigate.cells import compute_safety_margins
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.cutoff import find_cutoff
from evenhand.mitigate.group_cutoffs import GroupCutoffOptimizer
from evenhand.mitigate.group_lookup import find_group_indices, resolve_sensitive_features
from evenhand.mitigate.targets import TrainingTargets
from evenhand.mitigate.task import TrainingTask
from evenhand.mitigate.training import CandidatePath
from evenhand.mitigate.training_data import select_rows
from evenhand.mitigate.types import ColumnLike, MatrixLike, RandomStateLike, SensitiveFeatures
from evenhand.mitigate.user_estimator import compute_classifier_scores, fit_clone
from evenhand.mitigate.wrapped import FairMetaEstimator
from evenhand.preprocessing.arrays import (
    get_attribute_columns,
    get_frame_columns,
    validate_alignment,
)
from evenhand.reporting.legal import get_legal_note
from evenhand.reporting.phrases import format_intersection
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

_MAX_MARGIN = 1e9  # A cutoff may be infinite.


class GroupThresholdClassifier(FairMetaEstimator):
    """The most accurate deterministic cutoffs, one for each group. Read `legal_note` first.

    Args:
        estimator: The classifier whose scores are cut. It is fitted without the attributes.
        constraint: "demographic_parity", "equal_opportunity" or "equalized_odds".
        min_ratio: The lowest allowed ratio between two groups' rates. For parity, 0.8 by default.
        max_gap: The largest allowed gap, in place of `min_ratio`. Otherwise, 0.05 by default.
        selection_rate: The fraction of rows to decide favourably. None leaves it to accuracy.
        confidence: The certificate's level. None aims at the bound and certifies nothing.
        holdout: The fraction of rows that is withheld from training, for the certificate.
        favorable: The value of y that is good for the person. By default it is 1.
        adverse: The value of y that is bad for the person, in place of `favorable`.
        prefit: Use `estimator` as it is, as a FrozenEstimator always is. It must not have been
            trained on the rows given to `fit`.
        cv: The number of folds for the out-of-fold scores on which the cutoffs are selected.
        random_state: The seed of the split and of training.
    """

    __metadata_request__predict: ClassVar[dict[str, bool]] = {"sensitive_features": True}
    __metadata_request__predict_proba: ClassVar[dict[str, bool]] = {"sensitive_features": True}
    __metadata_request__decision_function: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    legal_note = get_legal_note("group_cutoffs")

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
        prefit: bool = False,
        cv: int = 5,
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
        self.prefit = prefit
        self.cv = cv

    def fit(
        self,
        X: MatrixLike,
        y: ColumnLike,
        *,
        sensitive_features: SensitiveFeatures | None = None,
        sample_weight: ColumnLike | None = None,
        person_id: ColumnLike | None = None,
    ) -> Self:
        """Select `cutoffs_`, and test the bound on holdout rows. The result is in `certificate_`.

        Args:
            X: The features, which may include the attributes.
            y: The outcome, with two classes.
            sensitive_features: Each row's group, or the names of columns of `X` (required).
            sample_weight: Each row's weight. The bound applies both with and without them.
            person_id: Each row's person, if people repeat. Their rows are never split up, and
                count as one in the certificate.
        """
        sensitive_features = resolve_sensitive_features(X, sensitive_features)
        bound = self._validate_parameters()
        targets = self._load_data(X, y, sensitive_features, sample_weight, person_id).targets
        self.groups_ = targets.groups.names
        return self._fit_targets(X, targets, bound)

    def decision_function(
        self, X: MatrixLike, sensitive_features: SensitiveFeatures | None = None
    ) -> FloatArray:
        """Compute the score minus the group's cutoff. Above 0 means `classes_[1]`.

        Args:
            X: The features.
            sensitive_features: Each row's group. By default, the columns of `X` with the names of
                the attributes. An undisclosed group gets `unknown_cutoff_`.
        """
        return self._orient_margins(self._compute_margins(X, sensitive_features))

    def predict(
        self, X: MatrixLike, sensitive_features: SensitiveFeatures | None = None
    ) -> np.ndarray:
        """Predict each row's class. The arguments are those of `decision_function`."""
        return self._get_predicted_classes(self.decision_function(X, sensitive_features))

    def predict_proba(
        self, X: MatrixLike, sensitive_features: SensitiveFeatures | None = None
    ) -> FloatArray:
        """Compute each class's uncalibrated score from 0 to 1, from `decision_function`."""
        return compute_class_probabilities(self.decision_function(X, sensitive_features))

    def _split_rows(self, targets: TrainingTargets, seed: int) -> tuple[IntArray, IntArray]:
        if self.confidence is None:  # So few parameters are fitted that they need no holdout.
            return np.arange(len(targets)), np.arange(len(targets))
        return super()._split_rows(targets, seed)

    def _train_candidates(self, X: Any, task: TrainingTask) -> TrainingResult:
        train_scores, holdout_scores = self._fit_estimator(X, task)
        optimizer = GroupCutoffOptimizer(train_scores, task.train_targets, task.bound.constraint)
        train_codes = task.train_targets.groups.codes
        holdout_codes = task.holdout_cells.targets.groups.codes
        common_cutoff = find_cutoff(train_scores, task.train_targets.weights, task.rate_range)
        baseline_rates = task.train_cells.compute_rates(train_scores > common_cutoff)
        candidates = []
        for solution in _find_solution_path(optimizer, task, baseline_rates):
            cutoffs = np.r_[optimizer.cutoffs[solution], common_cutoff]  # Code -1 is unknown.
            train = task.train_cells.evaluate_decisions(train_scores > cutoffs[train_codes])
            holdout = task.holdout_cells.evaluate_decisions(holdout_scores > cutoffs[holdout_codes])
            candidates.append(Candidate(cutoffs[:-1], 0, train, holdout))
        if not candidates:
            raise InputError(
                "No cutoffs reach the required selection rate without being constant: "
                "the estimator gives too few distinct scores."
            )

        def apply_candidate(candidate: Candidate) -> None:
            self.cutoffs_ = dict(zip(self.groups_, candidate.state.tolist(), strict=True))
            self.unknown_cutoff_ = common_cutoff

        baseline = task.holdout_cells.evaluate_decisions(holdout_scores > common_cutoff)
        return TrainingResult(CandidatePath(candidates, baseline), apply_candidate)

    def _fit_estimator(self, X: Any, task: TrainingTask) -> tuple[FloatArray, FloatArray]:
        """Set `estimator_`, and return out-of-sample scores of the training and holdout rows."""
        if not self.prefit and not isinstance(self.estimator, FrozenEstimator):
            train_scores = self._cross_fit(select_rows(X, task.train_indices), task)
            return train_scores, self._compute_scores(select_rows(X, task.holdout_indices))
        check_is_fitted(self.estimator)
        if not np.array_equal(self.estimator.classes_, self.classes_):
            raise InputError(
                f"The fitted estimator has the classes {format_values(self.estimator.classes_)}, "
                f"but y has {format_values(self.classes_)}."
            )
        self.estimator_ = self.estimator
        scores = self._compute_scores(X)
        return scores[task.train_indices], scores[task.holdout_indices]

    def _cross_fit(self, X: Any, task: TrainingTask) -> FloatArray:
        """Return the out-of-fold scores, and fit `estimator_` on all the rows of `X`."""
        targets = task.train_targets
        X = self._drop_attributes(X)
        group_names = np.array([*map(format_intersection, targets.groups.names), None])
        groups = group_names[targets.groups.codes]

        def fit_rows(indices: IntArray) -> BaseEstimator:
            return fit_clone(
                self.estimator,
                select_rows(X, indices),
                targets.favorable_mask[indices],
                task,
                sample_weight=None if targets.weights is None else targets.weights[indices],
                sensitive_features=groups[indices],
            )

        scores = np.empty(len(targets))
        splitter_type = StratifiedKFold if targets.person_codes is None else GroupKFold
        splitter = splitter_type(self.cv, shuffle=True, random_state=task.seed)
        folds = splitter.split(scores, targets.favorable_mask, targets.person_codes)
        for fit_indices, score_indices in folds:
            model = fit_rows(fit_indices)
            scores[score_indices] = compute_classifier_scores(model, select_rows(X, score_indices))
        self.estimator_ = fit_rows(np.arange(len(targets)))
        return task.score_sign * scores

    def _drop_attributes(self, X: Any, kept_names: Container[str] = ()) -> Any:
        columns = get_frame_columns(X) or {}
        names = [name for name in self.attributes_ if name in columns and name not in kept_names]
        return nw.from_native(X, eager_only=True).drop(names).to_native() if names else X

    def _compute_scores(self, X: Any) -> FloatArray:
        """Compute the scores of `estimator_`, where higher is favourable."""
        expected_names = list(getattr(self.estimator_, "feature_names_in_", ()))
        X = self._drop_attributes(X, expected_names)
        scores = compute_classifier_scores(self.estimator_, X)
        return scores if self.favorable_index_ else -scores

    def _compute_margins(self, X: Any, sensitive_features: Any = None) -> FloatArray:
        check_is_fitted(self)
        scores = self._compute_scores(X)
        if sensitive_features is None:
            if not set(self.attributes_).issubset(get_frame_columns(X) or ()):
                raise InputError(
                    "This model requires each row's group to predict.",
                    hint="Pass sensitive_features, or include "
                    f"{format_values(self.attributes_)} in the columns of X.",
                )
            sensitive_features = self.attributes_
        columns = get_attribute_columns(resolve_sensitive_features(X, sensitive_features))
        if set(columns) == set(self.attributes_):
            columns = {name: columns[name] for name in self.attributes_}
        validate_alignment(X=X, sensitive_features=next(iter(columns.values())))
        cutoffs = np.array([*self.cutoffs_.values(), self.unknown_cutoff_])
        margins = scores - cutoffs[find_group_indices(columns, self.groups_)]
        return np.asarray(np.clip(margins, -_MAX_MARGIN, _MAX_MARGIN))

    def _get_selected_mask(self, X: Any, sensitive_features: Any) -> BoolArray:
        return self._compute_margins(X, sensitive_features) > 0


def _find_solution_path(
    optimizer: GroupCutoffOptimizer, task: TrainingTask, baseline_rates: FloatArray
) -> list[IntArray]:
    """Find solutions for increasing safety margins, or else the closest to the bound."""
    # With weights, the optimizer's slices are the weighted ones, which come last.
    slice_count = len(optimizer.rates)
    rates = baseline_rates[-slice_count:]
    sizes = task.holdout_cells.sizes[-slice_count:]
    solutions = []
    for progress in np.linspace(0, 1, 16) if task.z_critical else [0]:
        ratio, gap = task.bound.interpolate_limits(0.6 * progress)
        z_critical = task.z_critical * min(1, 3 * progress)
        margins = compute_safety_margins(rates, sizes, z_critical, ratio, gap)
        solution = optimizer.find_solution(ratio, gap, margins, task.rate_range)
        if solution is not None:
            solutions.append(solution)
    if solutions:
        return solutions
    ratio, gap = task.bound.interpolate_limits(0)
    no_margins = np.zeros_like(sizes)
    for extra_gap in np.geomspace(0.005, 1, 16):
        solution = optimizer.find_solution(ratio, gap + extra_gap, no_margins, task.rate_range)
        if solution is not None:
            return [solution]
    return []
