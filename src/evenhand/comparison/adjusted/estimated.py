"""The table and model of groups that are known only by probabilities, which are its regressors."""

from dataclasses import replace
from functools import cached_property
from typing import override

import numpy as np

from evenhand.comparison.adjusted.balance import ControlBalance
from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE, GroupModel, PairEstimates
from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.comparison.adjusted.schema import Caveat
from evenhand.comparison.adjusted.table import GroupTableSample
from evenhand.comparison.rule import has_minimum_share
from evenhand.preprocessing.memberships import ESTIMATED_ATTRIBUTE, Memberships
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.factor_design import Factor
from evenhand.stats.membership import (
    MIN_RETAINED_SHARE,
    compute_mean_weights,
    compute_pair_variances,
    compute_retained_shares,
    invert_gram_matrix,
)
from evenhand.stats.normal_equations import NormalEquations
from evenhand.stats.robust_regression import RegressionFit


class EstimatedGroupModel(GroupModel):
    """A fit of `sample` on its controls and its `memberships`. The last group is the baseline."""

    def __init__(self, sample: ModelSample) -> None:
        assert sample.memberships is not None
        self.probabilities = sample.memberships.probabilities
        groups = Factor(self.probabilities.argmax(axis=0), len(self.probabilities))
        super().__init__(sample, groups, self.probabilities)

    @override
    def sum_by_group(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.probabilities @ values)

    @override
    def predict_group(self, group: int) -> tuple[FloatArray, FloatArray]:
        assert self.fit is not None
        effects = self.fit.coefficients[self.terms.group_slice]
        shares = self.probabilities[group] / (self.probabilities[group] @ self.sample.weights)
        predictions = self.fit.predictions - effects @ self.probabilities + effects[group]
        return self.weights * shares, predictions

    @cached_property
    def gram_matrix(self) -> FloatArray:
        return np.asarray((self.probabilities * self.weights) @ self.probabilities.T)

    @cached_property
    @override
    def _group_sizes(self) -> FloatArray:
        return _compute_effective_sizes(self.gram_matrix, self.sample.person_codes)

    @cached_property
    @override
    def flexible_estimates(self) -> PairEstimates | None:
        return self._estimate_flexible() if self.fit is not None else None

    @override
    def _compute_inflation(self, fit: RegressionFit) -> FloatArray:
        block = self.terms.group_slice
        inverse = NormalEquations(fit.equations.design, self.weights).inverse[block, block]
        raw_inverse = invert_gram_matrix(self.gram_matrix)
        return divide_or_nan(compute_pair_variances(inverse), compute_pair_variances(raw_inverse))

    def compute_weighted_difference(self, group: int, comparator: int) -> float:
        """Compute the adjusted difference between the two probability-weighted means."""
        assert self.fit is not None
        effects = self.gram_matrix @ self.fit.coefficients[self.terms.group_slice]
        means = divide_or_nan(effects, self.gram_matrix.sum(axis=1))
        return float(means[group] - means[comparator])


class EstimatedBalance(ControlBalance):
    """The controls' means by regression. Nobody's group is known, so overlap is undefined."""

    def __init__(self, model: EstimatedGroupModel) -> None:
        self._model = model
        self._weights = model.sample.weights
        mean_weights = compute_mean_weights(model.probabilities, self._weights)
        self._level_shares = {
            name: np.transpose([sum_by_key(factor.codes, row) for row in mean_weights])
            for name, factor in model.terms.factors.items()
        }
        self._means = {name: mean_weights @ row for name, row in model.terms.numbers.items()}

    @override
    def find_least_overlap(self, group: int, comparator: int) -> tuple[float, str]:
        return np.nan, ""

    @override
    def find_closest_proxy(self, group: int, comparator: int) -> tuple[float, str]:
        return np.nan, ""


class EstimatedTableSample(GroupTableSample):
    """The groups of `sample.memberships`, by rising effective size. The last is the reference."""

    def __init__(self, sample: ModelSample, segment: str | None = None) -> None:
        assert sample.memberships is not None
        self.segment = segment
        self.attributes = [ESTIMATED_ATTRIBUTE]
        self.known_mask = sample.memberships.known_mask
        labels = sample.memberships.labels
        probabilities = sample.memberships.probabilities[:, self.known_mask]
        sample = sample.select_rows(self.known_mask)
        complete = probabilities[:, sample.complete_mask]
        effective_sizes = _compute_effective_sizes(complete @ complete.T, sample.person_codes)
        order = np.argsort(effective_sizes, kind="stable")
        order = order[probabilities.any(axis=1)[order]]
        self._probabilities = probabilities[order]
        memberships = Memberships([labels[index] for index in order], self._probabilities)
        self.sample = replace(sample, memberships=memberships)
        self.labels = [[label] for label in memberships.labels]
        self.sizes = np.maximum(self._probabilities.sum(axis=1).round(), 1).astype(np.intp)
        self.omitted_counts = (self._probabilities @ ~sample.complete_mask).round().astype(np.intp)
        self.named_mask = np.zeros(len(order), dtype=bool)
        self.testable_mask = effective_sizes[order] >= MIN_GROUP_SIZE
        large_mask = has_minimum_share(self.sizes.astype(float), len(sample))
        self.comparator_mask = large_mask & self.testable_mask

    @override
    def build_subtable(self, sample: ModelSample, segment: str) -> GroupTableSample:
        return EstimatedTableSample(sample, segment)

    @cached_property
    @override
    def means(self) -> FloatArray:
        values = self.sample.values
        weights = self.sample.weights * ~np.isnan(values)
        means = compute_mean_weights(self._probabilities, weights) @ np.nan_to_num(values)
        return np.clip(means, np.fmin.reduce(values), np.fmax.reduce(values))

    @cached_property
    @override
    def reference(self) -> int:
        # A group that the probabilities barely identify often has the best mean by chance.
        return len(self.labels) - 1

    @cached_property
    @override
    def complete_model(self) -> EstimatedGroupModel:
        return EstimatedGroupModel(self.sample.select_rows(self.sample.complete_mask))

    @cached_property
    @override
    def outlier_rows(self) -> IntArray:
        return np.empty(0, dtype=np.intp)  # No row has a known group to take its cutoff from.

    @cached_property
    @override
    def model(self) -> EstimatedGroupModel:
        return self.complete_model

    @cached_property
    @override
    def balance(self) -> EstimatedBalance:
        return EstimatedBalance(self.model)

    @override
    def list_caveats(self, group: int, comparator: int) -> list[Caveat]:
        caveats = super().list_caveats(group, comparator)
        if self.get_undefined_caveat(group, comparator) is None:
            inflation = self.model.estimates.variance_inflation
            share = compute_retained_shares(self.model.gram_matrix, inflation)[group, comparator]
            if share < MIN_RETAINED_SHARE:
                caveats.append(Caveat("attenuated", value=max(float(share), 0)))
        return caveats


def _compute_effective_sizes(gram_matrix: FloatArray, person_codes: IntArray | None) -> FloatArray:
    """Count the people of known group that each group's estimate is worth."""
    sizes = np.nan_to_num(divide_or_nan(1, invert_gram_matrix(gram_matrix).diagonal()))
    if person_codes is not None and len(person_codes):
        sizes *= len(np.unique(person_codes)) / len(person_codes)
    return sizes
