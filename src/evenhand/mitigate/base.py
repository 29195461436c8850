"""The base class of the estimators: parameters, the holdout split, certification, prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from evenhand.config.types import ConstraintName, Label
from evenhand.exceptions import InputError, format_values
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import RateCells
from evenhand.mitigate.certificate import Certificate
from evenhand.mitigate.certification import (
    Candidate,
    build_certificate,
    certify_decisions,
    get_one_sided_z,
    revoke_if_resampled,
    revoke_if_uninformative,
    select_candidate,
)
from evenhand.mitigate.targets import CrossedGroups, TrainingTargets
from evenhand.mitigate.task import TrainingTask
from evenhand.mitigate.training import CandidatePath
from evenhand.mitigate.training_data import TrainingData, load_training_data
from evenhand.mitigate.types import ColumnLike, MatrixLike, RandomStateLike, SensitiveFeatures
from evenhand.mitigate.validation import validate_open_interval
from evenhand.preprocessing.arrays import get_frame_columns
from evenhand.preprocessing.protected_features import reject_protected_features
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

DEFAULT_CONFIDENCE = 0.95
_MIN_MARGIN = 1e-12


class TrainingResult(NamedTuple):
    path: CandidatePath
    apply_candidate: Callable[[Candidate], None]  # Sets the estimator's fitted attributes.


class FairEstimator(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A binary classifier that is trained under a bound, and certified on holdout rows."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {
        "sensitive_features": True,
        "person_id": True,
    }

    def __init__(
        self,
        constraint: ConstraintName,
        *,
        min_ratio: float | None,
        max_gap: float | None,
        selection_rate: float | None,
        confidence: float | None,
        holdout: float,
        favorable: Label | None,
        adverse: Label | None,
        random_state: RandomStateLike,
    ) -> None:
        self.constraint = constraint
        self.min_ratio = min_ratio
        self.max_gap = max_gap
        self.selection_rate = selection_rate
        self.confidence = confidence
        self.holdout = holdout
        self.favorable = favorable
        self.adverse = adverse
        self.random_state = random_state

    def fit(
        self,
        X: MatrixLike,
        y: ColumnLike,
        *,
        sensitive_features: SensitiveFeatures | None = None,
        sample_weight: ColumnLike | None = None,
        person_id: ColumnLike | None = None,
    ) -> Self:
        """Train the model, and test its bound on holdout rows. The result is in `certificate_`.

        Args:
            X: The features. They must not include a protected attribute.
            y: The outcome, with two classes.
            sensitive_features: Each row's group (required). Several columns are crossed.
            sample_weight: Each row's weight. The bound applies both with and without them.
            person_id: Each row's person, if people repeat. Their rows are never split up, and
                count as one in the certificate.
        """
        bound = self._validate_parameters()
        data = self._load_data(X, y, sensitive_features, sample_weight, person_id)
        reject_protected_features(X, data.attributes)
        return self._fit_targets(X, data.targets, bound)

    def decision_function(self, X: MatrixLike) -> FloatArray:
        """Compute the score minus the cutoff. As in scikit-learn, above 0 means `classes_[1]`."""
        check_is_fitted(self)
        return self._orient_margins(self._compute_margins(X))

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Predict each row's class. The result for a row does not depend on the other rows."""
        return self._get_predicted_classes(self.decision_function(X))

    def predict_proba(self, X: MatrixLike) -> FloatArray:
        """Compute each class's score from 0 to 1, with the cutoff at 0.5. It is not calibrated."""
        return compute_class_probabilities(self.decision_function(X))

    def certify(
        self,
        X: MatrixLike,
        y: ColumnLike,
        *,
        sensitive_features: SensitiveFeatures,
        sample_weight: ColumnLike | None = None,
        person_id: ColumnLike | None = None,
    ) -> Certificate:
        """Test the bound again, on rows that were used neither to fit nor to select this model.

        Args:
            X: The features.
            y: The outcome, with the same two classes as in training.
            sensitive_features: Each row's group. If a training group is absent, the test fails.
            sample_weight: Each row's weight. The bound applies both with and without them.
            person_id: Each row's person, if people repeat.
        """
        check_is_fitted(self)
        favorable = self.classes_[self.favorable_index_]
        data = load_training_data(
            X, y, sensitive_features, sample_weight, person_id=person_id, favorable=favorable
        )
        if data.classes.tolist() != self.classes_.tolist():
            raise InputError(
                f"y must have the classes seen in training, {format_values(self.classes_)}; "
                f"got {format_values(data.classes)}."
            )
        groups = data.targets.groups
        absent_names = sorted({rate.group for rate in self.certificate_.rates} - {*groups.names})
        groups = CrossedGroups([*groups.names, *absent_names], groups.codes)
        bound = self.certificate_.bound
        certificate = certify_decisions(
            self._get_selected_mask(X, sensitive_features),
            RateCells(replace(data.targets, groups=groups), bound.constraint),
            bound,
            self.confidence or DEFAULT_CONFIDENCE,
            total_row_count=len(data.targets),
        )
        return revoke_if_uninformative(certificate, data.targets, self.selection_rate)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @abstractmethod
    def _train_candidates(self, X: Any, task: TrainingTask) -> TrainingResult:
        """Train a path of candidates. `X` has all rows, which `task` splits."""

    @abstractmethod
    def _compute_margins(self, X: Any) -> FloatArray:
        """Compute each row's score minus the cutoff, where above 0 is favourable."""

    def _validate_parameters(self) -> Bound:
        bound = Bound.from_parameters(self.constraint, self.min_ratio, self.max_gap)
        validate_open_interval("holdout", self.holdout)
        if self.selection_rate is not None:
            validate_open_interval("selection_rate", self.selection_rate)
        if self.confidence is not None:
            validate_open_interval("confidence", self.confidence, low=0.5)
        return bound

    def _load_data(
        self, X: Any, y: Any, sensitive_features: Any, sample_weight: Any, person_id: Any
    ) -> TrainingData:
        """Load the arguments of `fit`, and set the fitted attributes that describe them."""
        data = load_training_data(
            X,
            y,
            sensitive_features,
            sample_weight,
            person_id=person_id,
            favorable=self.favorable,
            adverse=self.adverse,
        )
        self.classes_ = data.classes
        self.favorable_index_ = data.favorable_index
        self.attributes_ = [attribute.name for attribute in data.attributes]
        column_names = list(get_frame_columns(X) or ())
        self.__dict__.pop("feature_names_in_", None)
        if column_names and all(isinstance(name, str) for name in column_names):
            self.feature_names_in_ = np.array(column_names, dtype=object)
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        if len(shape) == 2:
            self.n_features_in_ = shape[1]
        return data

    def _split_rows(self, targets: TrainingTargets, seed: int) -> tuple[IntArray, IntArray]:
        return targets.split_rows(self.holdout, np.random.default_rng(seed))

    def _build_task(
        self, targets: TrainingTargets, split: tuple[IntArray, IntArray], bound: Bound, seed: int
    ) -> TrainingTask:
        return TrainingTask(
            targets,
            *split,
            bound=bound,
            selection_rate=self.selection_rate,
            z_critical=get_one_sided_z(self.confidence),
            seed=seed,
            labels=(self.classes_[1 - self.favorable_index_], self.classes_[self.favorable_index_]),
        )

    def _list_extra_folds(self, targets: TrainingTargets) -> range:
        """List the folds on which to train again, to estimate the optimism of training rates."""
        return range(0)

    def _fit_targets(self, X: Any, targets: TrainingTargets, bound: Bound) -> Self:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        optimisms = []
        for fold_index in self._list_extra_folds(targets):
            split = targets.split_rows(self.holdout, np.random.default_rng(seed), fold_index)
            task = self._build_task(targets, split, bound, seed)
            optimisms.append(_compute_optimism(self._train_candidates(X, task).path, task))
        task = self._build_task(targets, self._split_rows(targets, seed), bound, seed)
        path, apply_candidate = self._train_candidates(X, task)
        # The folds' holdouts partition the rows, so most of their sampling error cancels.
        optimism = np.mean([*optimisms, _compute_optimism(path, task)], axis=0) if optimisms else 0
        candidate, is_met = select_candidate(
            path.candidates, task.holdout_cells.sizes, bound, self.confidence, optimism
        )
        apply_candidate(candidate)
        certificate = build_certificate(
            candidate.holdout,
            task.holdout_cells,
            bound,
            self.confidence,
            is_met=is_met,
            total_row_count=len(targets),
            baseline=path.baseline,
        )
        holdout_targets = task.holdout_cells.targets
        certificate = revoke_if_uninformative(certificate, holdout_targets, self.selection_rate)
        self.certificate_ = revoke_if_resampled(certificate, targets)
        return self

    def _orient_margins(self, margins: FloatArray) -> FloatArray:
        """Convert `margins` to scikit-learn's sign, where above 0 means `classes_[1]`."""
        # A row exactly on the cutoff is not selected, whichever class is favourable.
        min_margins = np.where(margins > 0, _MIN_MARGIN, -_MIN_MARGIN)
        margins = np.where(np.abs(margins) < _MIN_MARGIN, min_margins, margins)
        return margins if self.favorable_index_ else -margins

    def _get_predicted_classes(self, decision_values: FloatArray) -> np.ndarray:
        return np.asarray(self.classes_[(decision_values > 0).astype(int)])

    def _get_selected_mask(self, X: Any, sensitive_features: Any) -> BoolArray:
        return self._compute_margins(X) > 0


def _compute_optimism(path: CandidatePath, task: TrainingTask) -> FloatArray:
    """Compute each cell's training rate minus its holdout rate, for the candidate at the bound."""
    candidate, _ = select_candidate(path.candidates, task.holdout_cells.sizes, task.bound, None)
    return np.nan_to_num(candidate.train.rates - candidate.holdout.rates)


def compute_class_probabilities(decision_values: FloatArray) -> FloatArray:
    """Compute the logistic function of `decision_values`, with one column for each class."""
    return np.column_stack([expit(-decision_values), expit(decision_values)])
