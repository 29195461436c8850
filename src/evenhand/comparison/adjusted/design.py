"""The design of one regression: the controls, and a factor of groups."""

from collections.abc import Sequence

import numpy as np

from evenhand.exceptions import InputError, Parameter, format_values
from evenhand.preprocessing.features import Feature
from evenhand.stats.arrays import FloatArray, IntArray
from evenhand.stats.factor_design import Factor, FactorDesign
from evenhand.stats.robust_regression import RegressionFit

MAX_LISTED_LEVEL_COUNT = 20  # The largest factor is absorbed if it has more levels.
MAX_COLUMN_COUNT = 4_000
_MAX_CROSS_TABULATION_SIZE = 30_000_000
_KNOT_QUANTILES = (0.1, 0.35, 0.65, 0.9)


class ModelSizeError(InputError):
    """The controls and groups have too many levels to fit."""


class ControlDesign:
    """`controls`, which have no missing value, and `groups` as the last factor of `design`.

    `probabilities`, with a row for each group, take the place of that factor as the last numbers.
    """

    def __init__(
        self, controls: Sequence[Feature], groups: Factor, probabilities: FloatArray | None = None
    ) -> None:
        self.groups = groups
        self.numbers = {item.name: item.values for item in controls if item.levels is None}
        self.factors: dict[str, Factor] = {}
        self.level_labels: dict[str, list[str]] = {}
        self.level_sizes: dict[str, IntArray] = {}
        for control in controls:
            if control.levels is not None:
                self._add_factor(control.name, control.values.astype(np.intp), control.levels)
        level_counts = {name: factor.level_count for name, factor in self.factors.items()}
        large_names = [name for name in level_counts if level_counts[name] > MAX_LISTED_LEVEL_COUNT]
        self.absorbed_name = max(large_names, key=level_counts.__getitem__, default=None)
        self._dense_names = [name for name in self.factors if name != self.absorbed_name]
        self._validate_size(level_counts)
        absorbed = Factor(np.zeros_like(groups.codes), 1)
        if self.absorbed_name is not None:
            absorbed = self.factors[self.absorbed_name]
        factors = [self.factors[name] for name in self._dense_names]
        numbers = list(self.numbers.values())
        if probabilities is None:
            self.design = FactorDesign(absorbed, [*factors, groups], numbers)
            self.group_slice = self.design.factor_slices[-1]
        else:
            self.design = FactorDesign(absorbed, factors, [*numbers, *probabilities])
            stop = self.design.column_count
            self.group_slice = slice(stop - groups.level_count, stop)

    def _add_factor(self, name: str, codes: IntArray, labels: list[str]) -> None:
        sizes = np.bincount(codes, minlength=len(labels))
        used_levels = np.flatnonzero(sizes)
        if len(used_levels) < len(labels):
            codes = (np.cumsum(sizes > 0) - 1)[codes]
        self.level_labels[name] = [labels[level] for level in used_levels]
        self.level_sizes[name] = sizes[used_levels]
        self.factors[name] = Factor(codes, len(used_levels), int(sizes[used_levels].argmax()))

    def _validate_size(self, level_counts: dict[str, int]) -> None:
        column_count = self.groups.level_count + len(self.numbers)
        column_count += sum(level_counts[name] for name in self._dense_names)
        absorbed_count = level_counts.get(self.absorbed_name or "", 1)
        limit = min(MAX_COLUMN_COUNT, _MAX_CROSS_TABULATION_SIZE // absorbed_count)
        if column_count > limit:
            raise ModelSizeError(
                f"Besides its largest control, the model has {column_count:,} levels and groups, "
                f"and the limit is {limit:,}. Levels by control: {format_values(level_counts)}.",
                hint=t"Use coarser {Parameter('controls')}, or audit fewer groups at a time.",
            )

    def get_columns(self, name: str) -> slice:
        """Return the dense columns of the control `name`, which must not be the absorbed one."""
        if name in self.factors:
            return self.design.factor_slices[self._dense_names.index(name)]
        column = self.design.number_slice.start + list(self.numbers).index(name)
        return slice(column, column + 1)

    def get_coefficients(self, fit: RegressionFit, name: str) -> FloatArray:
        """Return the coefficient of each level of the control `name`, or its one slope."""
        if name == self.absorbed_name:
            return fit.level_effects
        return fit.coefficients[self.get_columns(name)]

    def build_flexible_design(self) -> FactorDesign | None:
        """Add a natural cubic spline of each number, or return None if all are binary."""
        splines = [*_build_spline_terms(values) for values in self.numbers.values()]
        if not splines:
            return None
        numbers = [*self.design.numbers, *splines]
        return FactorDesign(self.design.absorbed, self.design.factors, numbers)


def _build_spline_terms(values: FloatArray) -> list[FloatArray]:
    """Return the non-linear terms of a cubic spline that is linear beyond its outer knots."""
    ordered = np.sort(values)
    knots = np.unique(ordered[(np.array(_KNOT_QUANTILES) * len(values)).astype(np.intp)])
    if len(knots) < 3:  # Most values are tied, as for a count of defaults.
        distinct = np.unique(ordered)
        knots = distinct[np.unique(np.linspace(0, len(distinct) - 1, 4).astype(np.intp))]
    if len(knots) < 3:
        return []

    def compute_cube(knot: float) -> FloatArray:
        excess = np.maximum(values - knot, 0)
        return excess * excess * excess

    last_cube = compute_cube(knots[-1])
    *terms, base = ((compute_cube(knot) - last_cube) / (knots[-1] - knot) for knot in knots[:-1])
    return [term - base for term in terms]
