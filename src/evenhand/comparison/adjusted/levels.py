"""The gap within one level of a control, which the average over all its levels can hide."""

from collections.abc import Iterator

import numpy as np

from evenhand.comparison.adjusted.judgement import TableJudgement
from evenhand.comparison.adjusted.limits import GapLimits
from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE, GroupModel
from evenhand.comparison.adjusted.table import GroupTableSample
from evenhand.stats.arrays import FloatArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.factor_design import Factor, cross_tabulate
from evenhand.stats.robust_regression import compute_probabilities

_MAX_FITTED_LEVEL_COUNT = 20
_SCREENING_MARGIN = 1.5  # In standard deviations: the screen only approximates a level's own test.


def iterate_level_judgements(
    table: GroupTableSample, control: str, limits: GapLimits, alpha: float, bound_alpha: float
) -> Iterator[TableJudgement]:
    """Fit alone each level of `control` whose residuals differ most by group.

    Bonferroni's correction of `alpha` covers every level, fitted or not.
    """
    if not table.pair_mask.any() or table.complete_model.fit is None:
        return
    model = table.complete_model  # An outlier overall may be typical of its level.
    levels = model.terms.factors[control]
    if levels.level_count < 2:
        return
    z_scores = _compute_level_z_scores(model, levels)
    level_alpha = alpha / max(int(np.isfinite(z_scores).sum()), 1)
    min_z = get_critical_z(level_alpha) - _SCREENING_MARGIN
    for level in np.argsort(-z_scores)[:_MAX_FITTED_LEVEL_COUNT].tolist():
        if z_scores[level] < min_z:
            break
        level_table = table.build_subtable(
            model.sample.select_rows(np.flatnonzero(levels.codes == level)),
            model.terms.level_labels[control][level],
        )
        pair_mask = level_table.pair_mask
        if pair_count := np.count_nonzero(np.triu(pair_mask | pair_mask.T)):
            significant_mask = level_table.model.estimates.p_value <= level_alpha / pair_count
            yield TableJudgement(level_table, significant_mask & pair_mask, limits, bound_alpha)


def _compute_level_z_scores(model: GroupModel, levels: Factor) -> FloatArray:
    """Return each level's largest score statistic of a group against the rest; -inf if untested."""
    assert model.fit is not None
    predictions = model.fit.predictions
    variances: FloatArray | float = model.fit.residual_sd**2
    if model.sample.scale == "logit":
        predictions = compute_probabilities(predictions)
        variances = predictions * (1 - predictions)
    sums = cross_tabulate(levels, model.groups, model.weights * (model.targets - predictions))
    own = cross_tabulate(levels, model.groups, model.weights**2 * variances)
    totals = own.sum(axis=1, keepdims=True)
    z_scores = divide_or_nan(np.abs(sums), np.sqrt(divide_or_nan(own * (totals - own), totals)))
    testable_mask = cross_tabulate(levels, model.groups) >= MIN_GROUP_SIZE
    largest = np.where(testable_mask, np.nan_to_num(z_scores), 0).max(axis=1)
    return np.where(testable_mask.sum(axis=1) >= 2, largest, -np.inf)
