"""One training run, which yields a path of increasingly strict candidates."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from evenhand.mitigate.cells import Evaluation, RateCells
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.cutoff import RateRange, find_cutoff
from evenhand.mitigate.penalties import LagrangianPenalty
from evenhand.mitigate.scorers import Scorer
from evenhand.mitigate.targets import TrainingTargets
from evenhand.stats.arrays import FloatArray

# A penalty can move a target outside 0 to 1, where the Hessian vanishes but the gradient does not.
_MIN_HESSIAN = 0.05


class Schedule(NamedTuple):
    """The number of steps with no constraint, at the bound, and tightening it to equal rates."""

    unconstrained_steps: int
    constrained_steps: int
    tightening_steps: int


class Learner(Protocol):
    """A model that trains one step at a time."""

    schedule: Schedule

    def get_train_scores(self) -> FloatArray:
        """Return the log-odds of the training rows."""

    def get_holdout_scores(self) -> FloatArray:
        """Return the log-odds of the holdout rows."""

    def take_step(self, gradient: FloatArray, hessian: FloatArray) -> None:
        """Update the model from each training row's first and second derivative of the loss."""

    def get_state(self) -> Any:
        """Return what `build_scorer` needs to reproduce the current model."""

    def build_scorer(self, state: Any) -> Scorer:
        """Build the model as it was at `state`."""


class CandidatePath(NamedTuple):
    """The candidates of one run, from the loosest to the strictest."""

    candidates: list[Candidate]
    baseline: Evaluation  # On the holdout rows, just before the constraint was applied.


def train_unconstrained(
    learner: Learner, targets: TrainingTargets, step_count: int | None = None
) -> None:
    """Train with no penalty, by default for as many steps as precede the tightening phase."""
    if step_count is None:
        step_count = learner.schedule.unconstrained_steps + learner.schedule.constrained_steps
    for _ in range(step_count):
        learner.take_step(*_compute_loss_derivatives(learner.get_train_scores(), targets))


def train_constrained(
    learner: Learner,
    train_cells: RateCells,
    holdout_cells: RateCells,
    rate_range: RateRange,
    penalty: LagrangianPenalty,
) -> CandidatePath:
    """Run the learner's whole schedule, and record a candidate at each tightening step."""
    unconstrained_steps, constrained_steps, tightening_steps = learner.schedule
    targets = train_cells.targets
    candidates = []
    train_unconstrained(learner, targets, unconstrained_steps)
    for step in range(constrained_steps + tightening_steps):
        scores = learner.get_train_scores()
        cutoff = find_cutoff(scores, targets.weights, rate_range)
        if step == 0 or step >= constrained_steps:
            holdout = holdout_cells.evaluate_scores(learner.get_holdout_scores(), cutoff)
            train = train_cells.evaluate_decisions(scores > cutoff)
            candidates.append(Candidate(learner.get_state(), cutoff, train, holdout))
        gradient, hessian = _compute_loss_derivatives(scores, targets)
        # The constraint reaches equal rates a little early, since the model lags behind it.
        progress = min(max(step - constrained_steps, 0) / (0.9 * tightening_steps), 1)
        gradient -= penalty.update_offsets(scores - cutoff, progress)
        learner.take_step(gradient, hessian)
    baseline, *path = candidates
    if all(candidate.train.is_constant for candidate in path):  # Every slope is held at zero.
        path = [baseline]
    return CandidatePath(path, baseline.holdout)


def _compute_loss_derivatives(
    scores: FloatArray, targets: TrainingTargets
) -> tuple[FloatArray, FloatArray]:
    """Compute each row's gradient and Hessian of the logistic loss."""
    probabilities: NDArray[Any] = np.tanh(scores.astype(np.float32) / 2) / 2 + 0.5
    gradient = probabilities - targets.favorable_mask
    hessian = probabilities * (1 - probabilities) + _MIN_HESSIAN
    if targets.weights is None:
        return gradient, hessian
    return gradient * targets.weights, hessian * targets.weights
