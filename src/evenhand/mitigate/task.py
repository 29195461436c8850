"""A training problem: the split of the rows, and the constraint to satisfy."""

import numpy as np

from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import RateCells
from evenhand.mitigate.certification import Candidate
from evenhand.mitigate.cutoff import compute_rate_range, find_cutoff
from evenhand.mitigate.penalties import LagrangianPenalty
from evenhand.mitigate.targets import TrainingTargets
from evenhand.mitigate.training import CandidatePath, Learner, train_constrained
from evenhand.mitigate.types import ClassLabel
from evenhand.stats.arrays import FloatArray, IntArray


class TrainingTask:
    """The training rows, the holdout rows, the bound and the allowed selection rates."""

    def __init__(
        self,
        targets: TrainingTargets,
        train_indices: IntArray,
        holdout_indices: IntArray,
        *,
        bound: Bound,
        selection_rate: float | None,
        z_critical: float,
        seed: int,
        labels: tuple[ClassLabel, ClassLabel],
        has_auc: bool = False,
    ) -> None:
        self.train_indices = train_indices
        self.holdout_indices = holdout_indices
        self.bound = bound
        self.z_critical = z_critical
        self.seed = seed
        self.classes = np.sort(labels)  # `labels` are unfavourable, then favourable.
        self.score_sign = 1 if self.classes[1] == labels[1] else -1
        self.train_targets = targets.select_rows(train_indices)
        self.train_cells = RateCells(self.train_targets, bound.constraint)
        self.holdout_cells = RateCells(
            targets.select_rows(holdout_indices), bound.constraint, has_auc=has_auc
        )
        self.rate_range = compute_rate_range(self.train_targets, selection_rate)

    def build_penalty(
        self, penalty_type: type[LagrangianPenalty], cells: RateCells | None = None
    ) -> LagrangianPenalty:
        """Build a penalty on `cells`, which default to the training cells."""
        cells = cells or self.train_cells
        return penalty_type(cells, self.bound, self.holdout_cells.sizes, self.z_critical)

    def train_learner(self, learner: Learner, penalty: LagrangianPenalty) -> CandidatePath:
        """Train `learner`, whose training rows must be those of `penalty`."""
        return train_constrained(
            learner, penalty.cells, self.holdout_cells, self.rate_range, penalty
        )

    def build_candidate(
        self, train_scores: FloatArray, holdout_scores: FloatArray, cutoff: float | None = None
    ) -> Candidate:
        """Evaluate a fitted model's scores. By default `cutoff` selects an allowed rate."""
        if cutoff is None:
            cutoff = find_cutoff(train_scores, self.train_targets.weights, self.rate_range)
        return Candidate(
            state=None,
            cutoff=cutoff,
            train=self.train_cells.evaluate_decisions(train_scores > cutoff),
            holdout=self.holdout_cells.evaluate_scores(holdout_scores, cutoff),
        )
