"""Constraining a user's classifier through sample weights, by blending cost-sensitive clones."""

from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from evenhand.exceptions import InputError, Parameter, format_values
from evenhand.mitigate.cells import RateCells
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.cutoff import find_cutoff
from evenhand.mitigate.learners import LinearLearner
from evenhand.mitigate.monotonicity_probe import MonotonicityProbe
from evenhand.mitigate.native_constraints import apply_native_constraints
from evenhand.mitigate.penalties import LagrangianPenalty
from evenhand.mitigate.scorers import Linear
from evenhand.mitigate.task import TrainingTask
from evenhand.mitigate.training import CandidatePath
from evenhand.mitigate.training_data import select_rows
from evenhand.mitigate.user_estimator import compute_classifier_scores, fit_clone
from evenhand.preprocessing.encoding import Encoding
from evenhand.stats.arrays import FloatArray

_BLEND_FRACTION = 0.25
_INITIAL_MAX_COST = 0.5
_FALLBACK_STEP_COUNT = 50


class BlendTrainingResult(NamedTuple):
    path: CandidatePath
    estimators: list[BaseEstimator]
    build_weights: Callable[[FloatArray], Linear]  # From a candidate's state.
    directions: dict[str, int]  # Those that hold for every row.


def train_blend(
    estimator: BaseEstimator,
    X: Any,
    task: TrainingTask,
    directions: Mapping[str, int],
    strict_names: Container[str],
) -> BlendTrainingResult:
    """Fit clones of `estimator`, and blend their scores on training rows that they did not see.

    The first clone is unconstrained. Each later one has the costs by cell that the previous blend's
    multipliers called for. No candidate reverses one of `directions`. A feature outside
    `strict_names`, in which the first clone is not monotone, keeps its direction on average.
    """
    estimator = apply_native_constraints(estimator, X, directions, task.score_sign)
    targets = task.train_targets
    rng = np.random.default_rng(task.seed)
    fit_indices, blend_indices = targets.split_rows(_BLEND_FRACTION, rng)
    fit_cells = RateCells(targets.select_rows(fit_indices), task.bound.constraint)
    blend_cells = RateCells(targets.select_rows(blend_indices), task.bound.constraint)
    X_fit = select_rows(X, task.train_indices[fit_indices])
    X_blend = select_rows(X, task.train_indices[blend_indices])
    X_holdout = select_rows(X, task.holdout_indices)

    estimators: list[BaseEstimator] = []
    blend_scores: list[FloatArray] = []
    holdout_scores: list[FloatArray] = []

    def add_clone(utilities: FloatArray) -> None:
        weights = np.abs(utilities) / np.abs(utilities).mean()
        model = fit_clone(estimator, X_fit, utilities > 0, task, sample_weight=weights)
        estimators.append(model)
        blend_scores.append(compute_classifier_scores(model, X_blend))
        holdout_scores.append(compute_classifier_scores(model, X_holdout))

    fit_targets = fit_cells.targets
    base_utilities = np.where(fit_targets.favorable_mask, 1.0, -1.0) * fit_targets.get_weights()
    add_clone(base_utilities)
    scores = task.score_sign * blend_scores[0]
    cutoff = find_cutoff(scores, blend_cells.targets.weights, task.rate_range)
    baseline = task.holdout_cells.evaluate_decisions(task.score_sign * holdout_scores[0] > cutoff)
    rates = np.nan_to_num(blend_cells.compute_rates(scores > cutoff))
    costs = task.build_penalty(LagrangianPenalty, blend_cells).compute_correction(rates, rates, 0.5)
    costs *= _INITIAL_MAX_COST / max(np.abs(costs).max(), 0.05)

    for iteration in range(2 if len(targets.groups.names) == 2 else 3):
        utilities = base_utilities + 2 * fit_cells.expand_to_rows(costs)
        if costs.any() and 0 < np.mean(utilities > 0) < 1:
            add_clone(utilities)
        elif iteration > 0:
            break
        encodings = [Encoding(str(index)) for index in range(len(estimators))]
        learner = LinearLearner(
            encodings,
            np.column_stack(blend_scores),
            np.column_stack(holdout_scores),
            blend_cells.targets,
            # A clone with a negative weight would reverse the user's own monotone constraints.
            directions={encoding.name: task.score_sign for encoding in encodings},
        )
        penalty = task.build_penalty(LagrangianPenalty, blend_cells)
        path = task.train_learner(learner, penalty)
        costs = np.clip(penalty.midpoint_multipliers, -1, 1)

    probe = MonotonicityProbe(estimators, X_blend, directions, strict_names, task.score_sign)
    first_clone_state = learner.get_single_feature_state(0, task.score_sign)

    def list_reversed_features(state: FloatArray) -> list[str]:
        return probe.list_reversed_features(learner.build_scorer(state))

    def build_candidate(state: FloatArray) -> Candidate:
        scores = learner.train_design @ state
        cutoff = find_cutoff(scores, blend_cells.targets.weights, task.rate_range)
        holdout = task.holdout_cells.evaluate_scores(learner.holdout_design @ state, cutoff)
        return Candidate(state, cutoff, blend_cells.evaluate_scores(scores, cutoff), holdout)

    candidates = [each for each in path.candidates if not list_reversed_features(each.state)]
    if not candidates:
        # Go from the unconstrained clone toward the loosest blend, as far as the directions hold.
        states = np.linspace(first_clone_state, path.candidates[0].state, _FALLBACK_STEP_COUNT)
        candidates = [build_candidate(each) for each in states if not list_reversed_features(each)]
    if not candidates:
        reversed_names = format_values(list_reversed_features(first_clone_state))
        raise InputError(
            f"The estimator does not keep the direction of {reversed_names}.",
            hint=t"Give it monotone constraints of its own, or change {Parameter('monotone')}.",
        )
    return BlendTrainingResult(
        CandidatePath(candidates, baseline), estimators, learner.build_scorer, probe.directions
    )
