"""Testing a model's bound on holdout rows.

A candidate passes if a one-sided score test passes for every ordered pair of groups. All must pass,
so their number needs no correction. Candidates are tested in an order fixed beforehand, up to the
first failure, so their number needs none either (learn-then-test).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from evenhand.comparison.conversion import to_optional_float
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import Evaluation, RateCells, select_measurable_groups
from evenhand.mitigate.certificate import Certificate, Rate
from evenhand.mitigate.failure_analysis import explain_failure
from evenhand.mitigate.performance import compute_uninformed_accuracy
from evenhand.mitigate.targets import TrainingTargets
from evenhand.stats.arrays import BoolArray, FloatArray
from evenhand.stats.distributions import get_critical_z


@dataclass(frozen=True)
class Candidate:
    """One model on a path from the loosest to the strictest."""

    state: Any  # What its learner needs to rebuild it.
    cutoff: float
    train: Evaluation
    holdout: Evaluation


def get_one_sided_z(confidence: float | None) -> float:
    """Return the one-sided critical value, or 0 if `confidence` is None."""
    return 0.0 if confidence is None else get_critical_z(2 * (1 - confidence))


def compute_constraint_slack(
    evaluations: Sequence[Evaluation], sizes: FloatArray, bound: Bound, z_critical: float
) -> FloatArray:
    """Compute each evaluation's slack: >= 0 if it passes, -inf for a constant classifier."""
    rates = np.array([evaluation.rates for evaluation in evaluations])
    slack = bound.compute_slack(bound.compute_disparity(rates, sizes, z_critical))
    return np.where([evaluation.is_constant for evaluation in evaluations], -np.inf, slack)


def select_candidate(
    path: Sequence[Candidate],
    sizes: FloatArray,
    bound: Bound,
    confidence: float | None,
    optimism: FloatArray | float = 0,
) -> tuple[Candidate, bool]:
    """Return the most accurate certified candidate and True, or else the closest one and False.

    `sizes` are those of the holdout cells. With no `confidence`, it is the one at the bound, once
    `optimism` is subtracted from its training rates.
    """
    evaluations = [candidate.holdout for candidate in path]
    if confidence is None:
        return path[_find_index_at_bound(path, sizes, bound, optimism)], False
    z_critical = get_one_sided_z(confidence)
    # The order must not depend on holdout decisions, so training rows select the start: the
    # strictest candidate whose expected slack is at least half of the largest.
    train_evaluations = [candidate.train for candidate in path]
    expected_slack = compute_constraint_slack(train_evaluations, sizes, bound, z_critical)
    min_slack = min(expected_slack.max(), expected_slack.max() / 2)
    stop_index = int(np.flatnonzero(expected_slack >= min_slack)[-1]) + 1
    slack = compute_constraint_slack(evaluations[:stop_index], sizes, bound, z_critical)
    last_failed_index = int(np.flatnonzero(slack < 0).max(initial=-1))
    if certified := path[last_failed_index + 1 : stop_index]:
        return max(certified, key=lambda candidate: candidate.holdout.accuracy), True
    return path[_find_closest_index(evaluations, sizes, bound)], False


def _find_index_at_bound(
    path: Sequence[Candidate], sizes: FloatArray, bound: Bound, optimism: FloatArray | float
) -> int:
    """Find where `path` first reaches the bound, or else the candidate closest to it.

    Training rates are optimistic and holdout rates are noisy, so both are used. The most
    accurate of those that pass would often be a needlessly strict one, by chance.
    """
    evaluations = [
        replace(each.holdout, rates=(2 * (each.train.rates - optimism) + each.holdout.rates) / 3)
        for each in path
    ]
    measurable_evaluations, measurable_sizes = select_measurable_groups(evaluations, sizes)
    slack = compute_constraint_slack(measurable_evaluations, measurable_sizes, bound, 0)
    if (slack < 0).all():
        return _find_closest_index(evaluations, sizes, bound)
    return int(np.argmax(slack >= 0))


def _find_closest_index(evaluations: list[Evaluation], sizes: FloatArray, bound: Bound) -> int:
    evaluations, sizes = select_measurable_groups(evaluations, sizes)
    slack = np.minimum(compute_constraint_slack(evaluations, sizes, bound, 0), 0)
    return max(range(len(slack)), key=lambda index: (slack[index], evaluations[index].accuracy))


def certify_decisions(
    selected_mask: BoolArray,
    cells: RateCells,
    bound: Bound,
    confidence: float,
    *,
    total_row_count: int,
    baseline_mask: BoolArray | None = None,
) -> Certificate:
    """Test one model's decisions. `baseline_mask` gives each rate's `before`."""
    evaluation = cells.evaluate_decisions(selected_mask)
    z_critical = get_one_sided_z(confidence)
    (slack,) = compute_constraint_slack([evaluation], cells.sizes, bound, z_critical)
    return build_certificate(
        evaluation,
        cells,
        bound,
        confidence,
        is_met=bool(slack >= 0),
        total_row_count=total_row_count,
        baseline=None if baseline_mask is None else cells.evaluate_decisions(baseline_mask),
    )


def build_certificate(
    evaluation: Evaluation,
    cells: RateCells,
    bound: Bound,
    confidence: float | None,
    *,
    is_met: bool,
    total_row_count: int,
    baseline: Evaluation | None = None,
) -> Certificate:
    """Build the certificate of a test whose result is `is_met`."""
    z_critical = get_one_sided_z(confidence)
    group_names = cells.targets.groups.names
    estimate = to_optional_float(bound.compute_disparity(evaluation.rates, cells.sizes).item())
    limit = None
    required_row_count = None
    if confidence is None:
        reason = f"Aimed at {bound}, but nothing is certified with confidence=None."
    else:
        limit = to_optional_float(
            bound.compute_disparity(evaluation.rates, cells.sizes, z_critical).item()
        )
        claim = f"{bound} at {confidence * 100:g}% confidence"
        if is_met:
            reason = (
                f"{cells.targets.count_people():,} people not trained on show {claim}: "
                f"it is {estimate:.3f}, and no worse than {limit:.3f}."
            )
        else:
            explanation, required_row_count = explain_failure(
                evaluation, cells, bound, z_critical, total_row_count
            )
            reason = f"Could not show {claim}. {explanation}"
    if cells.targets.groups.memberships:
        reason += " The groups are estimated from probabilities."
    baseline_rates = np.full(cells.shape, np.nan) if baseline is None else baseline.rates
    lowered_mask = (evaluation.rates < baseline_rates).any(axis=0)
    return Certificate(
        met=is_met,
        reason=reason,
        bound=bound,
        confidence=confidence,
        estimate=estimate,
        limit=limit,
        rows=len(cells.targets),
        rows_needed=required_row_count,
        accuracy=evaluation.accuracy,
        selection_rate=evaluation.selection_rate,
        rates=[
            Rate(
                group=group_names[group_index],
                measure=cells.slice_names[slice_index],
                n=float(size),
                rate=to_optional_float(evaluation.rates.item(slice_index, group_index)),
                before=to_optional_float(baseline_rates.item(slice_index, group_index)),
            )
            for (slice_index, group_index), size in np.ndenumerate(cells.sizes)
        ],
        lowered=[group_names[index] for index in np.flatnonzero(lowered_mask)],
    )


def revoke_if_uninformative(
    certificate: Certificate, targets: TrainingTargets, selection_rate: float | None
) -> Certificate:
    """Revoke `certificate` unless the model beats one that ignores the features, on `targets`."""
    accuracy = compute_uninformed_accuracy(targets, selection_rate)
    if not certificate.met or certificate.accuracy > accuracy:
        return certificate
    rule = "deciding alike for everyone" if selection_rate is None else "selecting at random"
    reason = (
        f"The model meets the bound, but its accuracy of {certificate.accuracy:.1%} is no better "
        f"than the {accuracy:.1%} of {rule}."
    )
    return structs.replace(certificate, met=False, reason=reason)


def revoke_if_resampled(certificate: Certificate, targets: TrainingTargets) -> Certificate:
    """Revoke `certificate` if all groups' label rates are equal to the row, as after `resample`."""
    counts = targets.count_by_group_and_label(is_weighted=False)[:-1]
    counts = counts[counts.all(axis=1)]
    if not certificate.met or len(counts) < 2:
        return certificate
    sizes = counts.sum(axis=1)
    rate = counts[:, 1].sum() / counts.sum()
    max_rounding_error = max(rate, 1 - rate) / 2 * (1 + (len(sizes) - 2) * sizes / sizes.sum())
    if (np.abs(counts[:, 1] - rate * sizes) > max_rounding_error + 1e-9).any():
        return certificate
    reason = (
        "Every group has exactly the same share of each label, as after resampling, so these rows "
        "may not stand for real people. Test the bound on untouched rows with certify()."
    )
    return structs.replace(certificate, met=False, reason=reason)
