"""Paired comparison of the baseline's and the alternative's decisions on the same rows."""

import numpy as np

from evenhand.comparison.conversion import to_optional_float
from evenhand.config.types import MetricName
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import Evaluation, compute_fraction, compute_slice_weights
from evenhand.mitigate.performance import compute_ranking_quality, compute_uninformed_accuracy
from evenhand.mitigate.search.schema import AccuracyCost, GroupSwaps
from evenhand.mitigate.targets import TrainingTargets
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan, sum_by_key
from evenhand.stats.membership import compute_mean_weights


def compute_accuracy_cost(
    targets: TrainingTargets,
    baseline_mask: BoolArray,
    alternative_mask: BoolArray,
    z_critical: float,
) -> AccuracyCost:
    """Compute the accuracy lost, with a paired interval that only changed decisions widen."""
    weights = targets.get_weights() / targets.get_weights().sum()
    baseline_correct = (baseline_mask == targets.favorable_mask).astype(float)
    losses = baseline_correct - (alternative_mask == targets.favorable_mask)
    cost = float(weights @ losses)
    # One more change each way (Bonett and Price) keeps the interval open when few changed.
    influences = targets.sum_by_person(weights * (losses - cost))
    variance = influences @ influences + 2 / targets.compute_effective_size() ** 2
    half_width = z_critical * float(np.sqrt(variance))
    return AccuracyCost(cost, (cost - half_width, cost + half_width))


def compute_auc_cost(
    targets: TrainingTargets,
    baseline_scores: FloatArray,
    alternative_scores: FloatArray,
    z_critical: float,
) -> AccuracyCost:
    """Compute the AUC lost, with DeLong's paired interval, clustered by person."""
    before = compute_ranking_quality(baseline_scores, targets)
    after = compute_ranking_quality(alternative_scores, targets)
    influences = targets.sum_by_person(before.auc_influences - after.auc_influences)
    cost = before.auc - after.auc
    half_width = z_critical * float(np.linalg.norm(influences))
    return AccuracyCost(cost, (cost - half_width, cost + half_width))


def is_better_than_constant(
    evaluation: Evaluation, targets: TrainingTargets, metric: MetricName, z_critical: float
) -> bool:
    """Test, one-sided, that a model beats deciding alike for everyone.

    By "accuracy", it must be more accurate. By "auc", the two errors have different costs, so it
    must rank better than chance and also select fewer bad outcomes than a random choice would.
    """
    base_rate = compute_fraction(targets.favorable_mask, targets.weights)
    rate = evaluation.selection_rate
    if metric == "auc":
        assert evaluation.auc is not None
        label_variance = base_rate * (1 - base_rate)
        random_accuracy = compute_uninformed_accuracy(targets, rate)
        leads_and_variances = [
            (evaluation.auc - 0.5, float(divide_or_nan(1, 12 * label_variance))),
            # The lead is twice the covariance of the decision and the label.
            (evaluation.accuracy - random_accuracy, 4 * label_variance * rate * (1 - rate)),
        ]
    else:
        lead = evaluation.accuracy - compute_uninformed_accuracy(targets)
        # Only the rows that the constant decides differently vary, each by 1 either way.
        leads_and_variances = [(lead, abs((base_rate >= 0.5) - rate) - lead**2)]
    size = targets.compute_effective_size()
    return not evaluation.is_constant and all(
        lead > z_critical * np.sqrt(max(variance, 0) / size)
        for lead, variance in leads_and_variances
    )


def is_disparity_reduced(
    targets: TrainingTargets,
    baseline_mask: BoolArray,
    alternative_mask: BoolArray,
    bound: Bound,
    pair: tuple[int, ...],
    z_critical: float,
) -> bool:
    """Test whether the alternative significantly reduces the disparity of one prespecified `pair`.

    `pair` holds the indices of the slice, of the group with the lower rate, and of the other group.
    """
    slice_index, low_index, high_index = pair
    slice_weights = list(compute_slice_weights(targets, bound.constraint).values())[slice_index]

    def estimate_rate(selected_mask: BoolArray, group_index: int) -> tuple[float, FloatArray]:
        weights = targets.groups.compute_rate_weights(group_index, slice_weights)
        rate = float(weights @ selected_mask)
        return rate, weights * (selected_mask - rate)

    def estimate_parity(selected_mask: BoolArray) -> tuple[float, FloatArray]:
        """Return the ratio or the negated gap, and each row's influence on it."""
        low_rate, low_influence = estimate_rate(selected_mask, low_index)
        high_rate, high_influence = estimate_rate(selected_mask, high_index)
        if bound.min_ratio is None:
            return low_rate - high_rate, low_influence - high_influence
        ratio = float(divide_or_nan(low_rate, high_rate))
        return ratio, divide_or_nan(low_influence - ratio * high_influence, high_rate)

    baseline_parity, baseline_influence = estimate_parity(baseline_mask)
    alternative_parity, alternative_influence = estimate_parity(alternative_mask)
    standard_error = np.linalg.norm(
        targets.sum_by_person(alternative_influence - baseline_influence)
    )
    return bool(alternative_parity - baseline_parity > z_critical * standard_error)


def count_swaps(
    targets: TrainingTargets, baseline_mask: BoolArray, alternative_mask: BoolArray
) -> list[GroupSwaps]:
    """Count each group's changed decisions. The unknown group comes last."""
    names = [*targets.groups.names, None]
    codes = targets.groups.codes % len(names)
    memberships = targets.groups.memberships
    weights = targets.get_weights()

    def sum_by_group(values: BoolArray | FloatArray | None) -> FloatArray:
        sums = sum_by_key(codes, values, len(names)).astype(float)
        if memberships:  # Expected counts.
            sums[:-1] = (memberships.probabilities * (1 if values is None else values)).sum(axis=1)
        return sums

    def compute_rates(mask: BoolArray) -> FloatArray:
        rates = divide_or_nan(sum_by_group(mask * weights), sum_by_group(weights))
        if memberships:
            rates[:-1] = compute_mean_weights(memberships.probabilities, weights) @ mask
        return rates.clip(0, 1)

    baseline_rates = compute_rates(baseline_mask)
    new_rates = compute_rates(alternative_mask)
    in_mask = alternative_mask & ~baseline_mask
    out_mask = baseline_mask & ~alternative_mask
    in_counts = sum_by_group(in_mask)
    out_counts = sum_by_group(out_mask)
    favorable_in_counts = sum_by_group(in_mask & targets.favorable_mask)
    favorable_out_counts = sum_by_group(out_mask & targets.favorable_mask)
    return [
        GroupSwaps(
            group=names[index],
            n=round(size),
            rate_before=to_optional_float(baseline_rates[index]),
            rate_after=to_optional_float(new_rates[index]),
            swapped_in=round(in_counts[index]),
            swapped_out=round(out_counts[index]),
            favorable_in=round(favorable_in_counts[index]),
            favorable_out=round(favorable_out_counts[index]),
        )
        for index, size in enumerate(sum_by_group(None))
        if size
    ]
