"""The mitigation methods that a search tries. Each yields one or more candidates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from sklearn.base import BaseEstimator

from evenhand.exceptions import (
    InputError,
    Parameter,
    format_keyword,
    format_parts,
    format_values,
    quote_value,
)
from evenhand.mitigate.blend import Blend
from evenhand.mitigate.blend_training import train_blend
from evenhand.mitigate.cells import compute_fraction
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.cutoff import compute_rate_range, find_cutoff
from evenhand.mitigate.learners import (
    MAX_COEFFICIENT_COUNT,
    LinearLearner,
    TreeLearner,
    count_coefficients,
)
from evenhand.mitigate.penalties import AdversarialPenalty, LagrangianPenalty
from evenhand.mitigate.preparation import (
    compute_balancing_weights,
    find_labels_to_flip,
    sample_balanced_indices,
)
from evenhand.mitigate.reasons import compute_typical_row
from evenhand.mitigate.scorers import Scorer, Trees
from evenhand.mitigate.search.dataset import SearchDataset
from evenhand.mitigate.search.flip_test import DecisionFunction
from evenhand.mitigate.targets import TrainingTargets
from evenhand.mitigate.task import TrainingTask
from evenhand.mitigate.training import train_unconstrained
from evenhand.mitigate.user_estimator import compute_classifier_scores, find_fit_keyword, fit_clone
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

UNCONSTRAINED_METHOD = "Unconstrained boosting"
ESTIMATOR_METHOD = "Your estimator, constrained"
_MAX_ABLATED_FEATURE_COUNT = 6
_CONTRIBUTION_SAMPLE_SIZE = 2_000


class MethodUnavailableError(Exception):
    """A method cannot run on this problem. The message says why, for the report."""


class MethodResult(NamedTuple):
    candidates: list[Candidate]
    build_scorer: Callable[[Any], Scorer | Blend]  # From a candidate's state.
    feature_indices: Sequence[int]
    is_trained_with_groups: bool = True


class UnconstrainedModel(NamedTuple):
    scorer: Trees
    train_scores: FloatArray
    holdout_scores: FloatArray
    feature_indices: Sequence[int]


type Method = tuple[str, Callable[[], MethodResult]]


class CandidateTrainer:
    """Trains the candidates of every method on one split of `dataset`."""

    def __init__(
        self, dataset: SearchDataset, task: TrainingTask, estimator: BaseEstimator | None
    ) -> None:
        self.dataset = dataset
        self.task = task
        self.estimator = estimator
        self.directions: dict[str, int] = {}  # Set once the baseline is fitted.
        self.notes: list[str] = []
        self.all_features = list(range(len(dataset.encodings)))
        self.train_matrix = dataset.matrix[task.train_indices]
        self.holdout_matrix = dataset.matrix[task.holdout_indices]

    @cached_property
    def unconstrained_model(self) -> UnconstrainedModel:
        """Boosted trees with no constraint at all, not even a monotone one."""
        return self._train_unconstrained_trees(self.task.train_targets, self.all_features, {})

    def list_methods(self, baseline_disparity: float | None) -> list[Method]:
        """Return each method's name, with the function that runs it."""
        methods: list[Method] = []
        if self.dataset.scores is not None or self.estimator is not None:
            methods.append((UNCONSTRAINED_METHOD, self._run_unconstrained))
        methods += self._iterate_constrained_methods(baseline_disparity)
        methods += self._iterate_repair_methods()
        if len(self.all_features) > 1:
            methods += self._iterate_ablation_methods()
        return methods

    def list_proxy_free_methods(self, proxy_names: Sequence[str]) -> list[Method]:
        """List the constrained methods without `proxy_names`, if that leaves some features."""
        encodings = self.dataset.encodings
        indices = [index for index in self.all_features if encodings[index].name not in proxy_names]
        if not 0 < len(indices) < len(encodings):
            return []
        dropped_names = [encoding.name for encoding in encodings if encoding.name in proxy_names]
        suffix = f"without {format_values(dropped_names, 3)}"
        penalty = self.task.build_penalty(LagrangianPenalty)
        methods: list[Method] = [
            (f"Constrained boosting {suffix}", partial(self._run_boosting, penalty, indices))
        ]
        if count_coefficients(encodings) <= MAX_COEFFICIENT_COUNT:
            run_method = partial(self._run_logistic_regression, indices)
            methods.append((f"Fair logistic regression {suffix}", run_method))
        return methods

    def build_surrogate(self, selected_mask: BoolArray) -> DecisionFunction:
        """Fit boosted trees that imitate `selected_mask`, the decisions on the training rows."""
        targets = replace(self.task.train_targets, favorable_mask=selected_mask)
        model = self._train_unconstrained_trees(targets, self.all_features, {})
        rate_range = compute_rate_range(targets, compute_fraction(selected_mask, targets.weights))
        cutoff = find_cutoff(model.train_scores, targets.weights, rate_range)
        return lambda matrix: model.scorer.compute_scores(matrix) > cutoff

    def fit_estimator(self) -> Callable[[FloatArray], FloatArray]:
        """Fit the user's estimator, unconstrained, and return its scoring function."""
        dataset = self.dataset
        targets = self.task.train_targets
        X = dataset.frame_format.build_frame(dataset.encodings, self.train_matrix)
        weights = targets.weights
        if weights is not None and not find_fit_keyword(self.estimator, "sample_weight"):
            self.notes.append("Your estimator takes no weights, so it was fitted without them.")
            weights = None
        try:
            model = fit_clone(
                self.estimator, X, targets.favorable_mask, self.task, sample_weight=weights
            )
        except (ValueError, TypeError, KeyError) as error:
            names = format_values(encoding.name for encoding in dataset.encodings)
            raise InputError(
                t"{Parameter('estimator')} could not be fitted on {names}: {error}",
                hint=t"Name its columns with {Parameter('features')}, and have it encode their "
                t"text and missing values.",
            ) from error

        def compute_scores(matrix: FloatArray) -> FloatArray:
            frame = dataset.frame_format.build_frame(dataset.encodings, matrix)
            return self.task.score_sign * compute_classifier_scores(model, frame)

        return compute_scores

    def _iterate_constrained_methods(self, baseline_disparity: float | None) -> Iterator[Method]:
        task = self.task
        bound = task.bound
        penalty = task.build_penalty(LagrangianPenalty)
        yield "Constrained boosting", partial(self._run_boosting, penalty)
        # A second path starts from the baseline's own disparity, for the mild end of the frontier.
        disparity = baseline_disparity
        if disparity and disparity < 1 and bound.compute_slack(disparity) < 0:
            limit_name = "max_gap" if bound.min_ratio is None else "min_ratio"
            mild_bound = structs.replace(bound, **{limit_name: disparity})
            penalty = LagrangianPenalty(task.train_cells, mild_bound, task.holdout_cells.sizes, 0)
            yield "Constrained boosting, mild", partial(self._run_boosting, penalty)
        penalty = task.build_penalty(AdversarialPenalty)
        yield "Adversarial boosting", partial(self._run_boosting, penalty)
        if count_coefficients(self.dataset.encodings) <= MAX_COEFFICIENT_COUNT:
            yield (
                "Fair logistic regression",
                partial(self._run_logistic_regression, self.all_features),
            )
        if self.estimator is not None:
            yield ESTIMATOR_METHOD, self._run_user_estimator

    def _iterate_repair_methods(self) -> Iterator[Method]:
        targets = self.task.train_targets
        rng = np.random.default_rng(self.task.seed)
        copy_counts = np.bincount(sample_balanced_indices(targets, "over", rng))
        flip_mask = find_labels_to_flip(targets, self.unconstrained_model.train_scores, 1)
        targets_by_method = {
            "Reweighed": replace(targets, weights=compute_balancing_weights(targets)),
            "Oversampled": replace(targets, weights=copy_counts * targets.get_weights()),
            "Relabelled": replace(targets, favorable_mask=targets.favorable_mask ^ flip_mask),
        }
        for name, repaired_targets in targets_by_method.items():
            yield name, partial(self._run_repair, repaired_targets)

    def _iterate_ablation_methods(self) -> Iterator[Method]:
        for dropped_index in self._rank_features_by_disparity()[:_MAX_ABLATED_FEATURE_COUNT]:
            feature_indices = [index for index in self.all_features if index != dropped_index]
            name = f"Without {quote_value(self.dataset.encodings[dropped_index].name)}"
            yield name, partial(self._run_ablation, feature_indices)

    def _run_unconstrained(self) -> MethodResult:
        return self._run_ablation(self.all_features)

    def _run_boosting(
        self, penalty: LagrangianPenalty, feature_indices: Sequence[int] = ()
    ) -> MethodResult:
        feature_indices = feature_indices or self.all_features
        learner = self._build_tree_learner(
            self.task.train_targets, feature_indices, self.directions
        )
        path = self.task.train_learner(learner, penalty)
        return MethodResult(path.candidates, learner.build_scorer, feature_indices)

    def _run_logistic_regression(self, feature_indices: Sequence[int]) -> MethodResult:
        learner = LinearLearner(
            [self.dataset.encodings[index] for index in feature_indices],
            self.train_matrix[:, feature_indices],
            self.holdout_matrix[:, feature_indices],
            self.task.train_targets,
            directions=self.directions,
        )
        path = self.task.train_learner(learner, self.task.build_penalty(LagrangianPenalty))
        return MethodResult(path.candidates, learner.build_scorer, feature_indices)

    def _run_user_estimator(self) -> MethodResult:
        dataset = self.dataset
        X = dataset.frame_format.build_frame(dataset.encodings, dataset.matrix)
        try:
            path, estimators, build_weights, _ = train_blend(
                self.estimator, X, self.task, self.directions, self.directions
            )
        except InputError as error:
            raise MethodUnavailableError(format_parts(error.cause, format_keyword)) from error
        except (ValueError, TypeError) as error:
            raise MethodUnavailableError(f"It could not be fitted with weights: {error}") from error

        typical_row = compute_typical_row(dataset.encodings, self.train_matrix)

        def build_scorer(state: FloatArray) -> Blend:
            weights = build_weights(state)
            return Blend(estimators, dataset.encodings, weights, dataset.frame_format, typical_row)

        return MethodResult(path.candidates, build_scorer, self.all_features)

    def _run_repair(self, repaired_targets: TrainingTargets) -> MethodResult:
        model = self._train_unconstrained_trees(
            repaired_targets, self.all_features, self.directions
        )
        return self._build_result(model, is_trained_with_groups=True)

    def _run_ablation(self, feature_indices: Sequence[int]) -> MethodResult:
        model = self._train_unconstrained_trees(
            self.task.train_targets, feature_indices, self.directions
        )
        return self._build_result(model, is_trained_with_groups=False)

    def _build_tree_learner(
        self,
        targets: TrainingTargets,
        feature_indices: Sequence[int],
        directions: Mapping[str, int],
    ) -> TreeLearner:
        return TreeLearner(
            [self.dataset.encodings[index] for index in feature_indices],
            self.train_matrix[:, feature_indices],
            self.holdout_matrix[:, feature_indices],
            targets,
            directions=directions,
            params={"seed": self.task.seed, "num_threads": 1},  # Methods run side by side.
        )

    def _train_unconstrained_trees(
        self,
        targets: TrainingTargets,
        feature_indices: Sequence[int],
        directions: Mapping[str, int],
    ) -> UnconstrainedModel:
        learner = self._build_tree_learner(targets, feature_indices, directions)
        train_unconstrained(learner, targets)
        return UnconstrainedModel(
            scorer=learner.build_scorer(learner.get_state()),
            train_scores=learner.get_train_scores(),
            holdout_scores=learner.get_holdout_scores(),
            feature_indices=feature_indices,
        )

    def _build_result(
        self, model: UnconstrainedModel, *, is_trained_with_groups: bool
    ) -> MethodResult:
        candidate = self.task.build_candidate(model.train_scores, model.holdout_scores)
        return MethodResult(
            [candidate], lambda _: model.scorer, model.feature_indices, is_trained_with_groups
        )

    def _rank_features_by_disparity(self) -> list[int]:
        """Rank the features by the between-group sum of squares of their contributions."""
        indices = sample_contribution_rows(len(self.train_matrix), self.task.seed)
        scorer = self.unconstrained_model.scorer
        contributions = scorer.explain_scores(self.train_matrix[indices]).contributions
        contributions -= contributions.mean(axis=0)
        codes = self.task.train_targets.groups.codes[indices]
        sums_of_squares = sum(
            contributions[codes == code].sum(axis=0) ** 2 / np.sum(codes == code)
            for code in np.unique(codes)
        )
        return [int(index) for index in np.argsort(-sums_of_squares, kind="stable")]


def sample_contribution_rows(row_count: int, seed: int) -> IntArray:
    """Sample enough row indices for a mean contribution, which is slow to compute."""
    sample_size = min(row_count, _CONTRIBUTION_SAMPLE_SIZE)
    return np.random.default_rng(seed).choice(row_count, sample_size, replace=False)
