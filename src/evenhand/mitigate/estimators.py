"""The estimators with a built-in model: boosted trees, or a linear score."""

from abc import abstractmethod
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from lightgbm.basic import LightGBMError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evenhand.config.types import ConstraintName, Label
from evenhand.exceptions import InputError, quote_value
from evenhand.mitigate.base import FairEstimator, TrainingResult
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.directions import merge_directions, parse_monotone, resolve_directions
from evenhand.mitigate.learners import LinearLearner, TreeLearner
from evenhand.mitigate.lightgbm_params import normalize_lightgbm_params
from evenhand.mitigate.native_constraints import parse_constraints
from evenhand.mitigate.penalties import AdversarialPenalty, LagrangianPenalty
from evenhand.mitigate.reasons import compute_medians, compute_reason_offsets
from evenhand.mitigate.scorers import ALL_THREADS
from evenhand.mitigate.targets import TrainingTargets
from evenhand.mitigate.task import TrainingTask
from evenhand.mitigate.training import Learner
from evenhand.mitigate.types import MatrixLike, MonotoneLike, RandomStateLike
from evenhand.mitigate.validation import validate_open_interval
from evenhand.preprocessing.arrays import get_feature_columns, get_frame_columns
from evenhand.preprocessing.encoding import encode_columns, fit_encodings
from evenhand.stats.arrays import FloatArray

# On fewer people, trees meet the bound partly by memorizing them.
_MAX_CROSS_FITTED_PERSON_COUNT = 25_000
_MAX_FOLD_COUNT = 4


class BuiltinEstimator(FairEstimator):
    """An estimator that encodes text categories and missing values itself, and can be saved."""

    _penalty_type: ClassVar[type[LagrangianPenalty]] = LagrangianPenalty
    monotone: MonotoneLike

    def contributions(self, X: MatrixLike) -> FloatArray:
        """Compute each feature's contribution to each row's score. Above 0 is favourable."""
        check_is_fitted(self)
        return self.scorer_.explain_scores(self._encode_features(X)).contributions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _build_learner(
        self, train_matrix: FloatArray, holdout_matrix: FloatArray, task: TrainingTask
    ) -> Learner: ...

    def _get_thread_count(self) -> int:
        return 1

    def _get_specified_directions(self) -> dict[str, int]:
        return parse_monotone(self.monotone)

    def _train_candidates(self, X: Any, task: TrainingTask) -> TrainingResult:
        columns = get_feature_columns(X)
        self.features_ = fit_encodings(columns)
        matrix = encode_columns(self.features_, columns)
        train_matrix = matrix[task.train_indices]
        self.medians_ = compute_medians(self.features_, train_matrix)
        self.monotone_ = resolve_directions(
            self._get_specified_directions(), self.features_, train_matrix, task.train_targets
        )
        learner = self._build_learner(train_matrix, matrix[task.holdout_indices], task)

        def apply_candidate(candidate: Candidate) -> None:
            self.scorer_ = learner.build_scorer(candidate.state)
            self.cutoff_ = candidate.cutoff
            self.reason_offsets_ = compute_reason_offsets(self.scorer_, train_matrix, self.cutoff_)

        path = task.train_learner(learner, task.build_penalty(self._penalty_type))
        return TrainingResult(path, apply_candidate)

    def _compute_margins(self, X: Any) -> FloatArray:
        scores = self.scorer_.compute_scores(self._encode_features(X), self._get_thread_count())
        return scores - self.cutoff_

    def _encode_features(self, X: Any) -> FloatArray:
        """Encode `X`, by column name if both it and the training data have names."""
        columns = get_feature_columns(X)
        if get_frame_columns(X) is None or not hasattr(self, "feature_names_in_"):
            if len(columns) != self.n_features_in_:
                raise InputError(
                    f"X has {len(columns)} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            names = (encoding.name for encoding in self.features_)
            columns = dict(zip(names, columns.values(), strict=True))
        return encode_columns(self.features_, columns)


class FairBoostClassifier(BuiltinEstimator):
    """Gradient-boosted trees, trained once under the constraint. This is the one to try first.

    Args:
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
        n_estimators: The number of trees, before up to 60 more tighten the bound. By default it
            follows the number of rows, as the trees' size does.
        lightgbm_params: LightGBM's own parameters, except those that set the loss or the booster.
        n_jobs: The number of threads. None is 1, and a negative number is all of them.
        random_state: The seed of the split and of training.

    Example:
        >>> from evenhand.datasets import lending
        >>> from evenhand.mitigate import FairBoostClassifier
        >>> loans = lending()
        >>> X = loans.select("income", "debt_ratio")
        >>> model = FairBoostClassifier(min_ratio=0.6)
        >>> model.fit(X, loans["repaid"], sensitive_features=loans["group"]).certificate_.met
        True
    """

    def __init__(
        self,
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
        n_estimators: int | None = None,
        lightgbm_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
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
        self.monotone = monotone
        self.n_estimators = n_estimators
        self.lightgbm_params = lightgbm_params
        self.n_jobs = n_jobs

    def _get_thread_count(self) -> int:
        thread_count = self.n_jobs or 1
        return int(thread_count) if thread_count > 0 else ALL_THREADS

    def _list_extra_folds(self, targets: TrainingTargets) -> range:
        if self.confidence is not None or targets.count_people() > _MAX_CROSS_FITTED_PERSON_COUNT:
            return range(0)
        return range(1, min(int(1 / self.holdout), _MAX_FOLD_COUNT))

    def _get_specified_directions(self) -> dict[str, int]:
        constraints = normalize_lightgbm_params(self.lightgbm_params).get("monotone_constraints")
        names = [encoding.name for encoding in self.features_]
        return merge_directions(
            parse_monotone(self.monotone), parse_constraints(constraints, names)
        )

    def _build_learner(
        self, train_matrix: FloatArray, holdout_matrix: FloatArray, task: TrainingTask
    ) -> Learner:
        round_count = self.n_estimators
        if round_count is not None and not (isinstance(round_count, Integral) and round_count > 0):
            raise InputError(
                f"n_estimators must be an integer >= 1; got {quote_value(round_count)}."
            )
        params = {"seed": task.seed, "num_threads": self._get_thread_count()}
        try:
            return TreeLearner(
                self.features_,
                train_matrix,
                holdout_matrix,
                task.train_targets,
                directions=self.monotone_,
                round_count=round_count,
                params=params | normalize_lightgbm_params(self.lightgbm_params),
            )
        except (LightGBMError, TypeError) as error:
            raise InputError(f"LightGBM rejected lightgbm_params: {error}") from None


class AdversarialClassifier(FairBoostClassifier):
    """Boosted trees, trained against an adversary that predicts the group from their output.

    The parameters are those of `FairBoostClassifier`.
    """

    _penalty_type = AdversarialPenalty


class FairLogisticRegression(BuiltinEstimator):
    """Logistic regression with a penalty on rates outside the bound.

    After `fit`, `scorer_.terms` holds each feature's coefficients.

    Args:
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
        C: The inverse strength of the ridge penalty on standardized features.
        random_state: The seed of the split and of training.
    """

    def __init__(
        self,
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
        C: float = 1.0,  # noqa: N803 (scikit-learn's name)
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
        self.monotone = monotone
        self.C = C

    def _build_learner(
        self, train_matrix: FloatArray, holdout_matrix: FloatArray, task: TrainingTask
    ) -> Learner:
        ridge = 1 / validate_open_interval("C", self.C, high=np.inf)
        return LinearLearner(
            self.features_,
            train_matrix,
            holdout_matrix,
            task.train_targets,
            directions=self.monotone_,
            ridge=ridge,
        )
