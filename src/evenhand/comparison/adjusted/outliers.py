"""The few favoured rows that the controls do not describe, such as executives without a grade."""

import math

import numpy as np

from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE, GroupModel
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan, sum_by_key

_MIN_RESIDUAL = math.log(2)
_MIN_ROBUST_Z = 5
_MAX_OUTLIER_SHARE = 0.03
_MIN_SHIFT = 0.0025  # Of a group's mean residual. Rows that move it less stay in the fit.
_MAD_TO_SD = 1.4826
_SCALE_SAMPLE_SIZE = 20_000


def find_outlier_rows(model: GroupModel) -> IntArray:
    """Return the rows of `model` whose amount is over twice as favourable as it predicts.

    Least squares would charge their excess to their whole group. Rows on the unfavourable side are
    never returned, because they may be the harm itself.
    """
    no_rows = np.empty(0, dtype=np.intp)
    if model.sample.scale != "log" or not model.sample.controls or model.fit is None:
        return no_rows
    residuals = model.targets - model.fit.predictions
    residuals *= model.sample.direction
    rows = np.flatnonzero(residuals > _MIN_RESIDUAL)
    if not 0 < len(rows) <= _MAX_OUTLIER_SHARE * len(residuals):
        return no_rows
    rows = rows[residuals[rows] > _compute_cutoff(residuals)]
    codes, group_count, _ = model.groups
    excess = sum_by_key(codes[rows], model.weights[rows] * residuals[rows], group_count)
    if np.nanmax(divide_or_nan(excess, model.sum_by_group(model.weights))) < _MIN_SHIFT:
        return no_rows
    # Each group has its own cutoff too: trimming a wider spread would lower its mean.
    cutoffs = np.full(group_count, np.inf)
    for group, count in zip(*np.unique_counts(codes[rows]), strict=True):
        group_residuals = residuals[codes == group]
        if len(group_residuals) - count >= MIN_GROUP_SIZE:
            cutoffs[group] = _compute_cutoff(group_residuals)
    return rows.compress(residuals[rows] > cutoffs[codes[rows]])


def _compute_cutoff(residuals: FloatArray) -> float:
    sample = residuals[:: max(len(residuals) // _SCALE_SAMPLE_SIZE, 1)]
    return _MIN_ROBUST_Z * _MAD_TO_SD * float(np.median(np.abs(sample)))
