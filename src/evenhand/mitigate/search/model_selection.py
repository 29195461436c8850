"""Selection of a candidate on the validation rows."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import structs

from evenhand.comparison.conversion import to_optional_float
from evenhand.config.types import MetricName
from evenhand.mitigate.blend import Blend
from evenhand.mitigate.cells import Evaluation, select_measurable_groups
from evenhand.mitigate.certification import compute_constraint_slack
from evenhand.mitigate.scorers import Scorer, get_thread_count
from evenhand.mitigate.search.baseline import Baseline
from evenhand.mitigate.search.flip_test import FlipTest
from evenhand.mitigate.search.methods import MethodResult
from evenhand.mitigate.search.paired_comparison import is_better_than_constant
from evenhand.mitigate.search.schema import Trial
from evenhand.mitigate.task import TrainingTask
from evenhand.stats.arrays import BoolArray, FloatArray

# Ties in a coarse score can keep a model from reaching the required selection rate.
_RATE_TOLERANCE = 0.02


class SelectedModel(NamedTuple):
    method: str
    trial_index: int
    scorer: Scorer | Blend
    cutoff: float
    feature_indices: Sequence[int]
    is_trained_with_groups: bool

    def compute_scores(self, matrix: FloatArray) -> FloatArray:
        """Score `matrix`, which has all the features of the search."""
        return self.scorer.compute_scores(
            matrix[:, self.feature_indices], get_thread_count(len(matrix))
        )

    def decide(self, matrix: FloatArray) -> BoolArray:
        """Return the rows of `matrix` that are selected."""
        return self.compute_scores(matrix) > self.cutoff


class ModelSelector:
    """Records every trial, and keeps the best candidate so far that beats the baseline."""

    def __init__(
        self,
        task: TrainingTask,
        baseline: Baseline,
        flip_test: FlipTest,
        *,
        metric: MetricName,
        max_cost: float,
        z_critical: float,
    ) -> None:
        self.flip_test = flip_test
        self.metric = metric
        self.z_critical = z_critical
        self.task = task
        self.max_cost = max_cost
        evaluation = baseline.candidate.holdout
        (disparity,), (slack,) = self._compute_disparities([evaluation])
        self.baseline_trial = _build_trial(baseline.name, None, evaluation, disparity)
        self.cost_to_meet: float | None = None
        self.selected: SelectedModel | None = None
        self._trials = [self.baseline_trial]
        # (slack, quality). With infinity, a baseline that already passes is never replaced.
        self._best_key = (slack, np.inf)

    def list_trials(self) -> list[Trial]:
        """Return every trial, the baseline first, with the selected one marked."""
        trials = list(self._trials)
        if self.selected:
            index = self.selected.trial_index
            trials[index] = structs.replace(trials[index], chosen=True)
        return trials

    def list_overused_proxies(self) -> list[str]:
        """List the features for which a candidate was rejected."""
        return list(dict.fromkeys(trial.proxy for trial in self._trials if trial.proxy))

    def add_candidates(self, method: str, result: MethodResult) -> None:
        """Record the candidates of one method, and select the best if it is the best so far."""
        candidates = result.candidates
        disparities, slacks = self._compute_disparities([each.holdout for each in candidates])
        first_trial_index = len(self._trials)
        qualities = {}
        for index, candidate in enumerate(candidates):
            step = index + 1 if len(candidates) > 1 else None
            trial = _build_trial(method, step, candidate.holdout, disparities[index])
            targets = self.task.holdout_cells.targets
            if not is_better_than_constant(
                candidate.holdout, targets, self.metric, self.z_critical
            ):
                trial = structs.replace(trial, rejection="constant")
            elif abs(candidate.train.selection_rate - self.task.rate_range.low) <= _RATE_TOLERANCE:
                qualities[index] = trial.get_quality(self.metric)
            self._trials.append(trial)

        @cache
        def build_if_accepted(index: int) -> SelectedModel | None:
            trial_index = first_trial_index + index
            model = SelectedModel(
                method=method,
                trial_index=trial_index,
                scorer=result.build_scorer(candidates[index].state),
                cutoff=candidates[index].cutoff,
                feature_indices=result.feature_indices,
                is_trained_with_groups=result.is_trained_with_groups,
            )
            if (proxy := self.flip_test.find_overused_proxy(model.decide)) is None:
                return model
            trial = self._trials[trial_index]
            self._trials[trial_index] = structs.replace(trial, rejection="proxy", proxy=proxy)
            return None

        # From the best down, so that the slow flip test stops at the first that passes.
        for index in sorted(qualities, key=lambda i: (slacks[i], qualities[i]), reverse=True):
            key = (slacks[index], qualities[index])
            cost = self.baseline_trial.get_quality(self.metric) - qualities[index]
            is_best = cost <= self.max_cost and key > self._best_key
            is_cheapest = not key[0] and (self.cost_to_meet is None or cost < self.cost_to_meet)
            if not ((is_best or is_cheapest) and (model := build_if_accepted(index))):
                continue
            if is_cheapest:
                self.cost_to_meet = cost
            if is_best:
                self._best_key = key
                self.selected = model

    def _compute_disparities(self, evaluations: list[Evaluation]) -> tuple[FloatArray, FloatArray]:
        """Compute each evaluation's disparity, and its slack, which is capped at 0 if it passes."""
        bound = self.task.bound
        evaluations, sizes = select_measurable_groups(evaluations, self.task.holdout_cells.sizes)
        disparities = bound.compute_disparity(np.array([each.rates for each in evaluations]), sizes)
        slacks = compute_constraint_slack(evaluations, sizes, bound, self.task.z_critical)
        return disparities, np.minimum(slacks, 0)


def _build_trial(method: str, step: int | None, evaluation: Evaluation, disparity: float) -> Trial:
    return Trial(
        method,
        step,
        evaluation.accuracy,
        evaluation.selection_rate,
        to_optional_float(disparity),
        auc=evaluation.auc,
    )
