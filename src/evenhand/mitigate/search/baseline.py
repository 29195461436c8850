"""The baseline model, which also sets the selection rate of every candidate."""

from typing import NamedTuple

import numpy as np

from evenhand.config.groups import ScoreSettings
from evenhand.config.types import MetricName
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.performance import compute_uninformed_accuracy
from evenhand.mitigate.scorers import Scorer, get_thread_count
from evenhand.mitigate.search.flip_test import DecisionFunction
from evenhand.mitigate.search.methods import UNCONSTRAINED_METHOD, CandidateTrainer
from evenhand.mitigate.task import TrainingTask
from evenhand.stats.arrays import BoolArray, FloatArray

_DEFAULT_MAX_COST = 0.05


class Baseline(NamedTuple):
    name: str
    candidate: Candidate
    scores: FloatArray  # Of all rows.
    scorer: Scorer | None  # None for the user's score or estimator.
    decide: DecisionFunction


def fit_baseline(
    trainer: CandidateTrainer, settings: ScoreSettings, *, use_own_cutoff: bool
) -> Baseline:
    """Evaluate the user's score or estimator, or else unconstrained boosting.

    With `use_own_cutoff`, a score is cut as `settings` say, and not at the task's selection rate.
    """
    dataset = trainer.dataset
    task = trainer.task
    cutoff = None
    scorer = None
    if dataset.scores is not None:
        name = f"Your score {quote_value(settings.score)}"
        scores, own_cutoff = _orient_scores(dataset.scores, settings)
        cutoff = own_cutoff if use_own_cutoff else None
        compute_scores = None
    elif trainer.estimator is not None:
        name = "Your estimator"
        compute_scores = trainer.fit_estimator()
        scores = compute_scores(dataset.matrix)
    else:
        name = UNCONSTRAINED_METHOD
        scorer = trainer.unconstrained_model.scorer
        compute_scores = scorer.compute_scores
        scores = scorer.compute_scores(dataset.matrix, get_thread_count(len(dataset.matrix)))
    candidate = task.build_candidate(
        scores[task.train_indices], scores[task.holdout_indices], cutoff
    )
    if candidate.train.is_constant:
        cause = "The baseline makes the same decision for every row, so it cannot be compared."
        if settings.score:
            raise InputError(cause, hint=t"Check {Parameter('cutoff')}.")
        raise InputError(cause, hint="The features do not predict the target.", field="features")

    def decide(matrix: FloatArray) -> BoolArray:
        assert compute_scores is not None
        return compute_scores(matrix) > candidate.cutoff

    if compute_scores is None:  # A column of scores cannot be recomputed for a flipped row.
        surrogate = trainer.build_surrogate(scores[task.train_indices] > candidate.cutoff)
        return Baseline(name, candidate, scores, scorer, surrogate)
    return Baseline(name, candidate, scores, scorer, decide)


def compute_default_max_cost(baseline: Baseline, task: TrainingTask, metric: MetricName) -> float:
    """Return 0.05, or half of the baseline's lead over random selection if that is less."""
    holdout = baseline.candidate.holdout
    rate = baseline.candidate.train.selection_rate
    advantage = holdout.accuracy - compute_uninformed_accuracy(task.train_targets, rate)
    if metric == "auc" and holdout.auc is not None:
        advantage = holdout.auc - 0.5
    return float(np.clip(advantage / 2, 0, _DEFAULT_MAX_COST))


def _orient_scores(scores: FloatArray, settings: ScoreSettings) -> tuple[FloatArray, float]:
    """Return scores where higher is favourable, and a strict cutoff that matches an audit's."""
    sign = -1 if settings.higher_is == "adverse" else 1
    if settings.cutoff is None:
        return sign * scores, sign * float(np.median(scores))
    if sign < 0:
        return -scores, -settings.cutoff
    return scores, float(np.nextafter(settings.cutoff, -np.inf))
