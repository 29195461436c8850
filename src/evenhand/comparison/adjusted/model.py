"""One regression, and the difference between every two of its groups."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.comparison.adjusted.design import ControlDesign
from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.background import start_thread
from evenhand.stats.distributions import compute_t_p_value, get_critical_t
from evenhand.stats.factor_design import Factor, FactorDesign
from evenhand.stats.membership import compute_pair_variances
from evenhand.stats.robust_regression import (
    RegressionFit,
    find_separated_rows,
    fit_linear_model,
    fit_logistic_model,
)

MIN_GROUP_SIZE = 5  # A smaller group's figures would describe individuals.
_SMALL_SAMPLE_SIZE = 30
_MIN_SPLINE_GROUP_SIZE = 25_000  # A group with twice as many rows is sampled for the spline fit.
_MAX_PSEUDO_R_SQUARED = 1 - 1e-6
_MAX_LOG_ODDS_VARIANCE = 400  # Beyond it, the estimate is diverging.


@dataclass(frozen=True)
class PairEstimates:
    """Matrices of a group (rows) against a comparator (columns). NaN is not identified."""

    difference: FloatArray  # On the model's scale.
    standard_error: FloatArray
    degrees_of_freedom: FloatArray
    variance_inflation: FloatArray  # From the controls.
    diverging_mask: BoolArray

    @cached_property
    def p_value(self) -> FloatArray:
        p_values = compute_t_p_value(self.difference / self.standard_error, self.degrees_of_freedom)
        return np.where(self.degrees_of_freedom >= 1, p_values, np.nan)

    def compute_margin(self, z_critical: float) -> FloatArray:
        return get_critical_t(z_critical, self.degrees_of_freedom) * self.standard_error


class GroupModel:
    """A fit of `sample`, which has no missing value, on its controls and `groups`.

    `fit` is None if no level of the controls holds both decisions.
    """

    def __init__(
        self, sample: ModelSample, groups: Factor, probabilities: FloatArray | None = None
    ) -> None:
        self.sample = sample
        self.groups = groups
        self._spline_shift = self._start_sampled_spline_fit() if probabilities is None else None
        self.terms = ControlDesign(sample.controls, groups, probabilities)
        self.weights = sample.weights
        self.targets = sample.targets
        self.separated_pair_mask = np.zeros((groups.level_count, groups.level_count), dtype=bool)
        if sample.scale == "logit":
            self._handle_separated_levels()
        self.fit = self._fit_design(self.terms.design) if self.weights.any() else None
        if self.fit is None:
            return
        diverging_mask = self._get_diverging_mask(self.fit) & ~self.separated_pair_mask
        if diverging_mask.any():  # As where a cutoff on a control decides, perhaps by group.
            self.separated_pair_mask |= diverging_mask
            self._shrink_targets(2 / (self.fit.observation_count + 2))
            self.fit = self._fit_design(self.terms.design)

    def _handle_separated_levels(self) -> None:
        factors = list(self.terms.factors.values()) or [self.terms.design.absorbed]
        separated_mask = find_separated_rows([factor.codes for factor in factors], self.targets)
        if separated_mask.any():
            self.weights = self.weights * ~separated_mask
        group_mask = np.isin(self._group_rates, (0, 1))
        if group_mask.any():
            self.separated_pair_mask |= np.logical_or.outer(group_mask, group_mask)
            self._shrink_targets((group_mask / (self._group_sizes + 1))[self.groups.codes])

    def _shrink_targets(self, shares: FloatArray | float) -> None:
        """Mix in a person's worth of the overall rate, which keeps an odds ratio finite."""
        overall_rate = np.average(self.targets, weights=self.weights)
        self.targets = self.targets + shares * (overall_rate - self.targets)

    def _get_diverging_mask(self, fit: RegressionFit) -> BoolArray:
        block = self.terms.group_slice
        variances = compute_pair_variances(fit.model_covariance[block, block])
        is_diverging = not fit.has_converged or fit.r_squared > _MAX_PSEUDO_R_SQUARED
        return (self.sample.scale == "logit") & (
            is_diverging | (variances > _MAX_LOG_ODDS_VARIANCE)
        )

    def _fit_design(self, design: FactorDesign, start: FloatArray | None = None) -> RegressionFit:
        clusters = self.sample.person_codes
        if self.sample.scale == "logit":
            return fit_logistic_model(design, self.targets, self.weights, clusters, start)
        return fit_linear_model(design, self.targets, self.weights, clusters)

    def sum_by_group(self, values: FloatArray) -> FloatArray:
        return sum_by_key(self.groups.codes, values, self.groups.level_count)

    def predict_group(self, group: int) -> tuple[FloatArray, FloatArray]:
        """Return the rows of `group`: each one's share of it, and its prediction."""
        assert self.fit is not None
        rows = np.flatnonzero(self.groups.codes == group)
        return self.weights[rows] / self.sample.weights[rows].sum(), self.fit.predictions[rows]

    @cached_property
    def _group_weights(self) -> FloatArray:
        return self.sum_by_group(self.weights)

    @cached_property
    def _group_rates(self) -> FloatArray:
        successes = self.sum_by_group(self.weights * self.sample.targets)
        return divide_or_nan(successes, self._group_weights)

    @cached_property
    def _group_sizes(self) -> FloatArray:
        """Kish's effective number of people in each group."""
        group_count = self.groups.level_count
        if self.sample.person_codes is not None:
            keys = self.sample.person_codes * group_count + self.groups.codes
            distinct_keys, key_indices = np.unique(keys, return_inverse=True)
            person_weights = sum_by_key(key_indices, self.weights)
            squares = sum_by_key(distinct_keys % group_count, person_weights**2, group_count)
        elif self.sample.sample_weights is not None:
            squares = self.sum_by_group(self.weights**2)
        else:
            return self._group_weights
        return np.nan_to_num(divide_or_nan(self._group_weights**2, squares))

    @cached_property
    def estimates(self) -> PairEstimates:
        """The differences with numbers entering linearly."""
        if self.fit is not None:
            return self._estimate_pairs(self.fit)
        undefined = np.full((self.groups.level_count, self.groups.level_count), np.nan)
        return PairEstimates(undefined, undefined, undefined, undefined, np.isfinite(undefined))

    @cached_property
    def flexible_estimates(self) -> PairEstimates | None:
        """The differences with numbers entering as splines; None if there is no such number."""
        if self.fit is None or not self.terms.numbers:
            return None
        if self._spline_shift is None:
            return self._estimate_flexible()
        if (shift := self._spline_shift.result()) is None:
            return None
        return replace(self.estimates, difference=self.estimates.difference + shift)

    def _estimate_flexible(self) -> PairEstimates | None:
        assert self.fit is not None
        design = self.terms.build_flexible_design()
        if design is None:
            return None
        return self._estimate_pairs(self._fit_design(design, self.fit.predictions))

    def _start_sampled_spline_fit(self) -> Future[FloatArray | None] | None:
        """Start `_compute_spline_shift` beside the main fit, if a group is large enough."""
        if all(control.levels is not None for control in self.sample.controls):
            return None
        strides = np.bincount(self.groups.codes, minlength=1) // _MIN_SPLINE_GROUP_SIZE
        if strides.max() < 2:
            return None
        return start_thread(self._compute_spline_shift, np.maximum(strides, 1))

    def _compute_spline_shift(self, strides: IntArray) -> FloatArray | None:
        """Compute how splines move a sample's differences. Its own error cancels in the shift."""
        codes = self.groups.codes
        rows = np.concatenate(
            [np.flatnonzero(codes == group)[::stride] for group, stride in enumerate(strides)]
        )
        model = GroupModel(self.sample.select_rows(rows), self.groups._replace(codes=codes[rows]))
        if (flexible := model.flexible_estimates) is None:
            return None
        return flexible.difference - model.estimates.difference

    def _compute_inflation(self, fit: RegressionFit) -> FloatArray:
        block = self.terms.group_slice
        inverse_totals = divide_or_nan(1, fit.equations.column_squares[block])
        variances = compute_pair_variances(fit.equations.inverse[block, block])
        return variances / np.add.outer(inverse_totals, inverse_totals)

    def _estimate_pairs(self, fit: RegressionFit) -> PairEstimates:
        block = self.terms.group_slice
        equations = fit.equations
        is_logistic = self.sample.scale == "logit"
        variance = compute_pair_variances(fit.covariance[block, block])
        model_variance = compute_pair_variances(fit.model_covariance[block, block])
        inflation = self._compute_inflation(fit)
        sizes = np.minimum.outer(self._group_sizes, self._group_sizes) / np.fmax(inflation, 1)
        degrees_of_freedom = float(fit.observation_count - equations.rank)
        diverging_mask = self._get_diverging_mask(fit)
        small_mask = np.zeros_like(diverging_mask)
        if is_logistic:
            rates = np.add.outer(self._group_rates, self._group_rates) / 2
            sizes *= 4 * rates * (1 - rates)  # A rare result carries less information.
            small_mask = model_variance > 4 / _SMALL_SAMPLE_SIZE
            if self.sample.person_codes is None:  # HC0 is too small where levels are small.
                variance *= divide_or_nan(fit.observation_count, degrees_of_freedom)
        if self.sample.person_codes is not None:
            degrees_of_freedom = min(degrees_of_freedom, self._group_sizes.sum() - 1)
        # A few people's residuals may be small by chance, so they never narrow the interval.
        small_mask |= sizes < _SMALL_SAMPLE_SIZE
        floored_mask = small_mask | self.separated_pair_mask
        variance = np.where(floored_mask, np.maximum(variance, model_variance), variance)
        # A robust error rests on the smaller group's residuals, however many rows the model has.
        size_limited_mask = small_mask | (not is_logistic)
        effects = fit.coefficients[block]
        defined_mask = equations.get_estimable_mask(block) & ~diverging_mask
        # Where the controls leave no residual, rounding error must not be significant.
        min_error = 1e-7 * (np.abs(self.targets).max() if self.sample.scale == "linear" else 1)
        return PairEstimates(
            difference=np.where(defined_mask, np.subtract.outer(effects, effects), np.nan),
            standard_error=np.maximum(np.sqrt(variance), max(min_error, 1e-300)),
            degrees_of_freedom=np.minimum(
                np.where(size_limited_mask, sizes - 1, np.inf), degrees_of_freedom
            ),
            variance_inflation=inflation,
            diverging_mask=diverging_mask,
        )
