"""Measurement bias: values that are missing, or wrong, more for one group than another."""

import numpy as np

from evenhand.diagnosis.context import MIN_GROUP_SIZE, CheckContext
from evenhand.diagnosis.evidence import Evidence, merge_evidence
from evenhand.diagnosis.group_gaps import (
    AdverseDirection,
    GapSpec,
    compare_adjusted_means,
    compare_rates,
)

MISSING_GAP_LIMIT = 0.05
STANDARDIZED_GAP_LIMIT = 0.2


def check_missing_values(context: CheckContext, alpha: float) -> Evidence:
    """Compare the rate of missing values between groups, in each column that has any."""
    dataset = context.dataset
    masks = {feature.name: feature.missing_mask for feature in dataset.features}
    masks |= {column: np.isnan(values) for column, values in dataset.numbers.items()}
    masks = {column: mask for column, mask in masks.items() if mask.any()}
    all_rows_mask = np.ones(len(dataset), dtype=bool)
    parts = [Evidence(has_enough_data=context.has_two_testable_groups())]
    for column, missing_mask in masks.items():
        spec = GapSpec(
            "measurement", "missing", [column], MISSING_GAP_LIMIT, AdverseDirection.HIGHER
        )
        parts.append(compare_rates(context, missing_mask, all_rows_mask, spec, alpha / len(masks)))
    return merge_evidence(parts)


def check_measurement_errors(context: CheckContext, alpha: float) -> Evidence:
    """Compare each measurement's mean error and mean absolute error between groups."""
    measurements = context.settings.measurements
    numbers = context.dataset.numbers
    test_alpha = alpha / (2 * len(measurements))
    parts = []
    for column, reference_column in measurements.items():
        errors = numbers[column] - numbers[reference_column]
        if np.isfinite(errors).sum() < 2 * MIN_GROUP_SIZE:
            parts.append(Evidence(has_enough_data=False))
            continue
        # The limit scales with the standard deviation of the quantity, not of its errors.
        scale = float(np.nanstd(numbers[reference_column]) or np.nanstd(errors) or 1)
        limit = STANDARDIZED_GAP_LIMIT * scale
        columns = [column, reference_column]
        bias = GapSpec("measurement", "measurement_error", columns, limit, AdverseDirection.EITHER)
        noise = GapSpec("measurement", "measurement_noise", columns, limit, AdverseDirection.HIGHER)
        parts.append(compare_adjusted_means(context, errors, [], bias, test_alpha))
        parts.append(compare_adjusted_means(context, np.abs(errors), [], noise, test_alpha))
    return merge_evidence(parts)
