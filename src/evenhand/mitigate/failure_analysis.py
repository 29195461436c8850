"""Why a bound was not certified, and the sample size that would certify it."""

import numpy as np

from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import Evaluation, RateCells, compute_pooled_rates
from evenhand.reporting.phrases import format_intersection
from evenhand.stats.arrays import BoolArray, FloatArray

_GROWTH_FACTORS = np.geomspace(1.1, 1e5, 80)


def explain_failure(
    evaluation: Evaluation, cells: RateCells, bound: Bound, z_critical: float, total_row_count: int
) -> tuple[str, int | None]:
    """Return the explanation and the required row count, which is None if no count is enough."""
    if evaluation.is_constant:
        return "The model decides alike for everyone: its features do not tell people apart.", None
    cause = _describe_weakest_cells(evaluation.rates, cells, bound, z_critical)
    passing_mask = _test_larger_samples(evaluation.rates, cells.sizes, bound, z_critical)
    if passing_mask.any():
        assumption = "At these rates"
    else:
        # Equal rates are the easiest to certify. If they already pass, size is not the obstacle.
        equal_rates = compute_pooled_rates(evaluation.rates, cells.sizes)
        passing_mask = _test_larger_samples(equal_rates, cells.sizes, bound, z_critical)
        if passing_mask[0] or not passing_mask.any():
            return f"{cause} More rows alone would not change that.", None
        assumption = "Even with equal rates"
    row_count = _round_to_two_digits(total_row_count * _GROWTH_FACTORS[passing_mask.argmax()])
    return f"{cause} {assumption} it would take about {row_count:,} rows in all.", row_count


def _describe_weakest_cells(
    rates: FloatArray, cells: RateCells, bound: Bound, z_critical: float
) -> str:
    sizes = cells.sizes
    group_names = [format_intersection(name) for name in cells.targets.groups.names]
    if not sizes.all():
        slice_index, group_index = np.argwhere(sizes == 0)[0]
        rate_name = cells.slice_names[slice_index]
        return f"Nobody set aside gives a {rate_name} for {group_names[group_index]}."
    slack = bound.compute_slack(bound.compute_pairwise_disparities(rates, sizes, z_critical))
    slice_index, *group_indices = np.unravel_index(slack.argmin(), slack.shape)
    pair = " against ".join(
        f"{rates[slice_index, index]:.1%} of {sizes[slice_index, index]:,.0f} "
        f"for {group_names[index]}"
        for index in group_indices
    )
    text = f"Among people not trained on, the {cells.slice_names[slice_index]} is {pair}."
    if slack.min() >= 0:
        text += " That would pass alone, but a stricter candidate, tested first, did not."
    return text


def _test_larger_samples(
    rates: FloatArray, sizes: FloatArray, bound: Bound, z_critical: float
) -> BoolArray:
    """Return whether `rates` would pass with `sizes` multiplied by each growth factor."""
    grown_sizes = np.maximum(sizes, 0.5) * _GROWTH_FACTORS[:, None, None]
    rates = np.broadcast_to(rates, grown_sizes.shape)
    return bound.compute_slack(bound.compute_disparity(rates, grown_sizes, z_critical)) >= 0


def _round_to_two_digits(value: float) -> int:
    return int(round(value, 2 - len(str(int(value)))))
