"""The gap between two groups' means: least squares with strata as fixed effects, and HC3 errors.

The rows of one group in one stratum share a fitted value and a leverage, so sums are sufficient.
Each pair is fitted on its own rows, so no third group's amounts can move its gap.
"""

from typing import NamedTuple

import numpy as np

from evenhand.comparison.group_index import GroupIndex
from evenhand.stats.arrays import FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import compute_t_p_value, get_critical_t

MIN_TESTED_SIZE = 5
_MIN_ROBUST_SIZE = 30  # Under it, a group may have none of the rare large values.
_INDICATOR_BY_NAME = {"score": "has_score", "error": "has_error", "absolute_error": "has_error"}
_MAX_CHUNK_SIZE = 1_000_000
_MIN_RELATIVE_ERROR = 1e-8  # Sums of squares cannot resolve a smaller one.


class MeanGaps(NamedTuple):
    """One entry per pair, on the scale of the fit. NaN if the pair shares no stratum."""

    value: FloatArray
    standard_error: FloatArray
    degrees_of_freedom: FloatArray
    effective_size: FloatArray  # Of the smaller side.
    residual_sd: FloatArray
    baseline: FloatArray  # The comparator's mean over the same strata, in the original unit.
    compared_size: FloatArray  # The group's people in strata that hold the comparator.

    @property
    def t(self) -> FloatArray:
        """The t statistic, which is 0 if either side is under MIN_TESTED_SIZE."""
        t = np.nan_to_num(divide_or_nan(self.value, self.standard_error))
        return np.where(self.effective_size.round(9) >= MIN_TESTED_SIZE, t, 0)

    def compute_margin(self, z_critical: FloatArray | float) -> FloatArray:
        """Compute the half-width of the interval with the tail probability of `z_critical`."""
        return get_critical_t(z_critical, self.degrees_of_freedom) * self.standard_error


class _Sums(NamedTuple):
    """Sums over the rows of a group in a stratum, with weights w and values y."""

    n: FloatArray
    w: FloatArray
    wy: FloatArray
    wyy: FloatArray
    ww: FloatArray
    wwy: FloatArray
    wwyy: FloatArray
    original: FloatArray  # Of w times the value before any logarithm.


class MeanGapModel:
    """A `PairwiseTest` of the mean of `cube.sums[name]` or, with `is_log`, of its logarithm."""

    def __init__(self, groups: GroupIndex, name: str, *, is_log: bool = False) -> None:
        cube = groups.cube
        fitted_name = f"log_{name}" if is_log else name
        observed_mask = (cube.sums[_INDICATOR_BY_NAME[name]] > 0) & (cube.weights > 0)
        # These have no logarithm, so they are counted and left out.
        nonpositive_mask = observed_mask & (cube.sums["is_nonpositive"] > 0) & is_log
        observed_mask &= ~nonpositive_mask
        self.nonpositive_counts = groups.sum_by_group(cube.person_counts * nonpositive_mask)
        self.groups = groups
        self.is_log = is_log
        self._observed_mask = observed_mask
        self._fitted_sums = (cube.sums[fitted_name], cube.sums[f"{fitted_name}_squared"])
        self.sizes = groups.sum_by_group(cube.person_counts * observed_mask)
        self.means = divide_or_nan(
            groups.sum_by_group(cube.sums[name] * observed_mask),
            groups.sum_by_group(cube.weights * observed_mask),
        )
        self._design_effects = groups.compute_design_effects(fitted_name, observed_mask)

        tables, cells = np.nonzero((groups.membership < groups.group_count) & observed_mask)
        self._stratum_count = len(cube.strata.labels) if cube.strata else 1
        strata = cube.strata.codes[cells] if cube.strata else 0
        cell_keys = groups.membership[tables, cells] * self._stratum_count + strata
        self._keys, cell_entries = np.unique(cell_keys, return_inverse=True)
        first_keys = np.arange(groups.group_count + 1) * self._stratum_count
        self._group_starts = np.searchsorted(self._keys, first_keys)
        is_weighted = cube.squared_weights is not None
        suffix = "_reweighted" if is_weighted else ""
        cell_sums = _Sums(
            n=cube.person_counts,
            w=cube.weights,
            wy=cube.sums[fitted_name],
            wyy=cube.sums[f"{fitted_name}_squared"],
            ww=cube.weights if cube.squared_weights is None else cube.squared_weights,
            wwy=cube.sums[f"{fitted_name}{suffix}"],
            wwyy=cube.sums[f"{fitted_name}_squared{suffix}"],
            original=cube.sums[name],
        )
        self._sums = np.array([sum_by_key(cell_entries, sums[cells]) for sums in cell_sums])

    def fit_gaps(self, group_index: IntArray, comparator_index: IntArray) -> MeanGaps:
        """Fit each pair, in chunks that bound the memory that many strata take."""
        entry_counts = np.diff(self._group_starts)[group_index]
        chunk_indices = np.cumsum(entry_counts) // _MAX_CHUNK_SIZE
        chunks = np.split(np.arange(len(group_index)), np.flatnonzero(np.diff(chunk_indices)) + 1)
        results = [self._fit_chunk(group_index[pairs], comparator_index[pairs]) for pairs in chunks]
        return MeanGaps(*np.concatenate(results, axis=1))

    def compute_unknown_shifts(self, min_z: float) -> FloatArray:
        """Compute how far each group's mean would move if it had all of its table's unknowns.

        They are compared with the known people of their stratum. Under `min_z` the shift is 0.
        """
        groups = self.groups
        cube = groups.cube
        shifts = np.zeros(groups.group_count)
        if (groups.membership < groups.group_count).all():
            return shifts
        strata = cube.strata.codes if cube.strata else 0
        keys = groups.cell_segments * self._stratum_count + strata
        _, first_cells, keys = np.unique(keys, return_index=True, return_inverse=True)
        segment_count = len(groups.segment_labels)

        def sum_by_segment(values: FloatArray) -> FloatArray:
            segments = groups.cell_segments[first_cells]
            return sum_by_key(segments, np.nan_to_num(values), segment_count)

        cell_sums = (cube.person_counts, cube.weights, *self._fitted_sums)
        group_weights = groups.sum_by_group(cube.weights * self._observed_mask)
        for row, known_mask in enumerate(groups.membership < groups.group_count):
            if known_mask.all():
                continue
            (n0, w0, sum0, squares0), (n1, w1, sum1, squares1) = (
                [sum_by_key(keys, sums * (mask & self._observed_mask)) for sums in cell_sums]
                for mask in (known_mask, ~known_mask)
            )
            variances = divide_or_nan(squares0 + squares1, w0 + w1)
            variances = np.maximum(variances - divide_or_nan(sum0 + sum1, w0 + w1) ** 2, 0)
            excess = sum_by_segment(sum1 - w1 * divide_or_nan(sum0, w0))
            error = np.sqrt(sum_by_segment(w1**2 * variances * divide_or_nan(n0 + n1, n0 * n1)))
            excess *= np.abs(excess) >= min_z * error
            row_mask = groups.table_indices // segment_count == row
            segments = groups.table_indices[row_mask] % segment_count
            merged_weights = group_weights[row_mask] + sum_by_segment(w1)[segments]
            shifts[row_mask] = divide_or_nan(excess[segments], merged_weights)
        return shifts

    def compute_z(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        return self.fit_gaps(group_index, comparator_index).t

    def compute_p_value(self, group_index: IntArray, comparator_index: IntArray) -> FloatArray:
        gaps = self.fit_gaps(group_index, comparator_index)
        return compute_t_p_value(gaps.t, gaps.degrees_of_freedom)

    def compute_p_value_bounds(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        return self.compute_p_value(group_index, comparator_index), np.ones(len(group_index))

    def _match_entries(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[IntArray, IntArray]:
        """Return the pair of each shared stratum, and the entries of its two sides (rows)."""
        counts = np.diff(self._group_starts)[group_index]
        pairs = np.repeat(np.arange(len(group_index)), counts)
        offsets = self._group_starts[group_index + 1] - np.cumsum(counts)
        entries = np.arange(len(pairs)) + offsets[pairs]
        keys = self._keys[entries] + (comparator_index - group_index)[pairs] * self._stratum_count
        other_entries = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        shared_mask = self._keys[other_entries] == keys
        return pairs[shared_mask], np.array([entries, other_entries])[:, shared_mask]

    def _fit_chunk(self, group_index: IntArray, comparator_index: IntArray) -> MeanGaps:
        pairs, entries = self._match_entries(group_index, comparator_index)
        sums = _Sums(*self._sums[:, entries])  # Each has the shape (side, shared stratum).
        effects = self._design_effects[np.array([group_index, comparator_index])[:, pairs]]

        def sum_by_pair(values: FloatArray) -> FloatArray:
            return sum_by_key(pairs, np.atleast_2d(values).sum(axis=0), len(group_index))

        stratum_weights = sums.w.sum(axis=0)
        x = sums.w[::-1] / stratum_weights * np.array([[1], [-1]])  # Membership, centred.
        x_squares = sum_by_pair(sums.w * x**2)
        means = sums.wy / sums.w
        overlaps = sums.w[0] * x[0]
        gap = divide_or_nan(sum_by_pair(overlaps * (means[0] - means[1])), x_squares)
        fitted = sums.wy.sum(axis=0) / stratum_weights + gap[pairs] * x
        squares = np.maximum(sums.wyy - 2 * fitted * sums.wy + fitted**2 * sums.w, 0)
        robust_squares = np.maximum(sums.wwyy - 2 * fitted * sums.wwy + fitted**2 * sums.ww, 0)

        leverages = sums.ww / sums.w * (1 / stratum_weights + x**2 / x_squares[pairs])
        shrinkage = 1 - _scale_leverages(leverages, effects).round(12)
        robust_terms = divide_or_nan(x**2 * robust_squares * effects, shrinkage**2)
        unit_terms = x**2 * sums.ww * effects  # The terms if every residual had variance 1.
        sizes = divide_or_nan(x_squares**2, [sum_by_pair(terms) for terms in unit_terms])
        effective_size = sizes.min(axis=0)
        variance = sum_by_pair(robust_terms)
        term_degrees = np.maximum(sums.w**2 / sums.ww / effects - 1, 1)
        satterthwaite = divide_or_nan(variance**2, sum_by_pair(robust_terms**2 / term_degrees))

        # With skewed values, HC3 is too small for a group that happens to lack the large ones. A
        # variance that the two sides share within each stratum is not, so it is the floor.
        stratum_shrinkage = 1 - _scale_leverages(1 / sums.n.sum(axis=0), effects.max(axis=0))
        stratum_variances = squares.sum(axis=0) / stratum_weights / stratum_shrinkage
        floor_mask = (effective_size < _MIN_ROBUST_SIZE) | (not self.is_log)
        variance = np.maximum(variance, sum_by_pair(unit_terms * stratum_variances) * floor_mask)

        total_weight = sum_by_pair(sums.w)
        row_count = sum_by_pair(sums.n)
        residual_degrees = np.maximum(sum_by_pair(sums.n.sum(axis=0) - 1) - 1, 0)
        scale = np.sqrt(divide_or_nan(sum_by_pair(sums.wyy), total_weight))
        residual_variance = divide_or_nan(
            sum_by_pair(squares) * row_count, total_weight * residual_degrees
        )
        return MeanGaps(
            value=gap,
            standard_error=np.maximum(
                divide_or_nan(np.sqrt(variance), x_squares), _MIN_RELATIVE_ERROR * scale
            ),
            degrees_of_freedom=np.fmin(effective_size.round(9) - 1, satterthwaite),
            effective_size=effective_size,
            residual_sd=np.sqrt(residual_variance),
            baseline=divide_or_nan(sum_by_pair(overlaps * sums.original[1] / sums.w[1]), x_squares),
            compared_size=sum_by_pair(sums.n[0]),
        )


def _scale_leverages(leverages: FloatArray, design_effects: FloatArray) -> FloatArray:
    """Give a row the leverage of its person, up to that of one of two people in a stratum."""
    return np.maximum(leverages, np.minimum(leverages * design_effects, 0.5))
