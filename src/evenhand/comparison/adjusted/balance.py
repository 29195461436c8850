"""How the controls differ between groups: their overlap, and the gap that they account for."""

from functools import cached_property

import numpy as np

from evenhand.comparison.adjusted.model import GroupModel
from evenhand.stats.arrays import FloatArray, divide_or_nan
from evenhand.stats.factor_design import cross_tabulate
from evenhand.stats.robust_regression import fit_linear_model


class ControlBalance:
    """The distribution of each control of `model` in each group."""

    def __init__(self, model: GroupModel) -> None:
        self._model = model
        self._weights = model.sample.weights
        self._totals = model.sum_by_group(self._weights)
        terms = model.terms
        self._level_shares = {  # Levels by groups.
            name: divide_or_nan(cross_tabulate(factor, model.groups, self._weights), self._totals)
            for name, factor in terms.factors.items()
        }
        self._means = {name: self._compute_mean(values) for name, values in terms.numbers.items()}
        self._range_shares: dict[int, dict[str, FloatArray]] = {}

    def _compute_mean(self, values: FloatArray) -> FloatArray:
        if self._model.sample.sample_weights is not None:
            values = self._weights * values
        return divide_or_nan(self._model.sum_by_group(values), self._totals)

    def find_least_overlap(self, group: int, comparator: int) -> tuple[float, str]:
        """Return the least share of `group` within the values of `comparator`, and its control."""
        shares = {
            name: float(table[:, group] @ (table[:, comparator] > 0))
            for name, table in self._level_shares.items()
        }
        shares |= {name: float(row[group]) for name, row in self._get_ranges(comparator).items()}
        return min(((share, name) for name, share in shares.items()), default=(1.0, ""))

    def _get_ranges(self, comparator: int) -> dict[str, FloatArray]:
        if comparator not in self._range_shares:
            rows = np.flatnonzero(self._model.groups.codes == comparator)
            shares = self._range_shares[comparator] = {}
            for name, values in self._model.terms.numbers.items():
                own = values.take(rows)
                outside = np.flatnonzero((values < own.min()) | (values > own.max()))
                codes = self._model.groups.codes[outside]
                outside_weights = np.bincount(codes, self._weights[outside], len(self._totals))
                shares[name] = 1 - divide_or_nan(outside_weights, self._totals)
        return self._range_shares[comparator]

    def find_closest_proxy(self, group: int, comparator: int) -> tuple[float, str]:
        """Return the most variance between the two groups that a control explains, and its name."""
        pair = [group, comparator]
        share = self._totals[group] / self._totals[pair].sum()
        r_squared = {}
        for name, table in self._level_shares.items():
            own, other = (table[:, pair] * [share, 1 - share]).T
            within = np.nansum(divide_or_nan(own * other, own + other))
            r_squared[name] = 1 - float(within / (share * (1 - share)))
        for name, values in self._model.terms.numbers.items():
            means = self._means[name]
            variances = self._compute_mean((values - means[self._model.groups.codes]) ** 2)[pair]
            between = share * (1 - share) * (means[group] - means[comparator]) ** 2
            total = between + variances @ [share, 1 - share]
            r_squared[name] = float(np.nan_to_num(divide_or_nan(between, total)))
        return max(((value, name) for name, value in r_squared.items()), default=(0.0, ""))

    @cached_property
    def _group_effects(self) -> dict[str, FloatArray]:
        model = self._model
        fit = model.fit
        if fit is None or model.sample.scale == "logit":  # Log odds do not add up to a rate.
            fit = fit_linear_model(model.terms.design, model.sample.targets, self._weights)
        columns = self._level_shares | {name: row[None] for name, row in self._means.items()}
        return {
            control.name: model.terms.get_coefficients(fit, control.name) @ columns[control.name]
            for control in model.sample.controls
        }

    def decompose_gap(self, group: int, comparator: int) -> dict[str, float]:
        """Return Gelbach's contribution of each control, which does not depend on their order."""
        return {
            name: float(effects[group] - effects[comparator])
            for name, effects in self._group_effects.items()
        }
