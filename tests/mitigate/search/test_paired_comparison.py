import numpy as np
import pytest

from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import Evaluation
from evenhand.mitigate.search.paired_comparison import (
    compute_accuracy_cost,
    is_better_than_constant,
    is_disparity_reduced,
)
from evenhand.mitigate.targets import CrossedGroups, TrainingTargets
from tests.helpers import get_simulation_tolerance


def test_paired_comparison_has_nominal_coverage_and_size():
    rng = np.random.default_rng(0)
    run_count = 500
    row_count = 400
    groups = CrossedGroups([("A",), ("B",)], np.arange(row_count) % 2)
    bound = Bound.from_parameters("demographic_parity", 0.8, None)
    covered_count = 0
    rejection_count = 0
    for _ in range(run_count):
        targets = TrainingTargets(rng.random(row_count) < 0.5, groups)
        baseline = targets.favorable_mask ^ (rng.random(row_count) < 0.2)
        alternative = targets.favorable_mask ^ (rng.random(row_count) < 0.25)
        low, high = compute_accuracy_cost(targets, baseline, alternative, 1.96).interval
        covered_count += low <= 0.05 <= high
        rejection_count += is_disparity_reduced(
            targets, baseline, alternative, bound, (0, 0, 1), 1.645
        )
    tolerance = get_simulation_tolerance(0.05, run_count)
    assert covered_count / run_count == pytest.approx(0.95, abs=tolerance)
    assert rejection_count / run_count == pytest.approx(0.05, abs=tolerance)


def test_is_better_than_constant_by_auc_has_nominal_size_for_useless_decisions():
    rng = np.random.default_rng(0)
    run_count = 1_000
    groups = CrossedGroups([("A",), ("B",)], np.arange(2_000) % 2)
    pass_count = 0
    for _ in range(run_count):
        targets = TrainingTargets(rng.random(2_000) < 0.9, groups)
        selected_mask = rng.random(2_000) < 0.7
        accuracy = np.mean(selected_mask == targets.favorable_mask)
        evaluation = Evaluation(np.ones((1, 2)), accuracy, selected_mask.mean(), auc=0.7)
        pass_count += is_better_than_constant(evaluation, targets, "auc", 1.645)
    tolerance = get_simulation_tolerance(0.05, run_count)
    assert pass_count / run_count == pytest.approx(0.05, abs=tolerance)
