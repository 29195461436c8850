"""What the baseline sets for every candidate: its monotone directions and its use of proxies."""

import numpy as np

from evenhand.config.groups import ObjectiveSettings
from evenhand.mitigate.directions import merge_directions, parse_monotone, resolve_directions
from evenhand.mitigate.native_constraints import read_native_constraints
from evenhand.mitigate.search.baseline import Baseline
from evenhand.mitigate.search.flip_test import FlipTest
from evenhand.mitigate.search.methods import CandidateTrainer
from evenhand.mitigate.search.proxies import list_flips

_SAMPLE_ROW_COUNT = 40_000


def find_directions(
    trainer: CandidateTrainer, baseline: Baseline, settings: ObjectiveSettings
) -> dict[str, int]:
    """Combine the user's directions, the estimator's own and those inferred on training rows."""
    task = trainer.task
    encodings = trainer.dataset.encodings
    specified = parse_monotone(settings.monotone)
    if trainer.estimator is not None:
        names = [encoding.name for encoding in encodings]
        native = read_native_constraints(trainer.estimator, names, task.score_sign)
        specified = merge_directions(specified, native)
    scores = baseline.scores[task.train_indices]
    return resolve_directions(
        specified, encodings, trainer.train_matrix, task.train_targets, scores
    )


def build_flip_test(trainer: CandidateTrainer, baseline: Baseline) -> FlipTest:
    """Find the proxies on training rows, and flip them on validation rows."""
    dataset = trainer.dataset
    rng = np.random.default_rng(trainer.task.seed)
    indices = rng.permutation(trainer.task.train_indices)[:_SAMPLE_ROW_COUNT]
    attributes = [attribute.select_rows(indices) for attribute in dataset.attributes]
    flips = list_flips(dataset.encodings, dataset.matrix[indices], attributes, trainer.directions)
    matrix = rng.permutation(trainer.holdout_matrix)
    return FlipTest(flips, matrix, baseline.decide)
