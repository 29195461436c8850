"""A beam search for the combinations of conditions with the highest rate of an adverse event."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from evenhand.diagnosis.binning import compute_bin_edges
from evenhand.diagnosis.context import MIN_GROUP_SIZE
from evenhand.preprocessing.features import Feature
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray
from evenhand.stats.binning import find_frequent_levels

MAX_SUBGROUP_SHARE = 0.4  # A larger set of people is the general rule, not a subgroup.
_MAX_LEVEL_COUNT = 20
_BIN_COUNT = 10
_BEAM_WIDTH = 40
_MAX_CANDIDATES_PER_DEPTH = 12
_MAX_CANDIDATES_PER_FEATURE_SET = 2
_SINGLE_CANDIDATE_COUNT = 3
_MIN_Z = 2
_MIN_VARIANCE = 0.01


class Condition(NamedTuple):
    """`low` <= value < `high`. A `low` of NaN matches missing values."""

    feature: Feature
    low: float
    high: float

    def get_mask(self, rows: slice) -> BoolArray:
        """Return which of `rows` satisfy the condition."""
        values = self.feature.values[rows]
        if np.isnan(self.low):
            return np.isnan(values)
        return (values >= self.low) & (values < self.high)

    @property
    def label(self) -> str:
        if np.isnan(self.low):
            return "(blank)"
        if self.feature.levels is not None:
            return self.feature.levels[int(self.low)]
        if np.isinf(self.low):
            return f"under {self.high:.15g}"
        return f"{self.low:.15g}" + (" and over" if np.isinf(self.high) else "")


def find_candidates(
    features: Sequence[Feature],
    event_mask: BoolArray,
    expected_log_odds: FloatArray,
    rows: slice,
    *,
    include_singles: bool,
) -> list[list[Condition]]:
    """Score every pair of conditions on `rows`, then extend the best pairs by every third."""
    conditions = [
        condition for feature in features for condition in _list_conditions(feature, rows)
    ]
    if not conditions:
        return []
    beam = _Beam(conditions, event_mask, expected_log_odds, rows)
    singles = np.arange(len(conditions))[:, None]
    pairs, scores = beam.extend_combinations(singles, _BEAM_WIDTH, min_score=0)
    combinations = list(pairs[scores > _MIN_Z][:_MAX_CANDIDATES_PER_DEPTH])
    if len(pairs):
        triples, _ = beam.extend_combinations(pairs, _MAX_CANDIDATES_PER_DEPTH, _MIN_Z)
        combinations += list(triples)
    if include_singles:
        _, _, residuals, variances = beam.condition_sums
        z = residuals / np.sqrt(variances + 1)
        combinations += list(singles[np.argsort(-z)[:_SINGLE_CANDIDATE_COUNT]])
    return [[conditions[index] for index in combination] for combination in combinations]


def _list_conditions(feature: Feature, rows: slice) -> list[Condition]:
    sample = feature.select_rows(rows)
    ranges = [(np.nan, np.nan)] if sample.missing_mask.any() else []
    if feature.levels is None:
        ranges += _list_numeric_ranges(sample.values)
    else:
        codes = find_frequent_levels(sample.values, _MAX_LEVEL_COUNT)
        ranges += [(code, code + 1) for code in codes]
    return [Condition(feature, low, high) for low, high in ranges]


def _list_numeric_ranges(values: FloatArray) -> list[tuple[float, float]]:
    edges = compute_bin_edges(values, _BIN_COUNT)
    if not len(edges):
        return []
    if len(edges) == 1 and len(distinct := np.unique(values[~np.isnan(values)])) == 2:
        return [(value, np.nextafter(value, np.inf)) for value in distinct]
    # Rounding to about a hundredth of their range makes the thresholds readable.
    decimals = 2 - int(np.floor(np.log10(np.ptp(edges) or abs(edges[0]) or 1)))
    edges = np.unique(edges.round(decimals))
    return [(-np.inf, edge) for edge in edges] + [(edge, np.inf) for edge in edges]


class _Beam:
    """Sums of four statistics over conditions: people, events, residuals and variances."""

    def __init__(
        self,
        conditions: list[Condition],
        event_mask: BoolArray,
        expected_log_odds: FloatArray,
        rows: slice,
    ) -> None:
        names = [condition.feature.name for condition in conditions]
        self.feature_indices = np.unique(names, return_inverse=True)[1]
        masks = [condition.get_mask(rows) for condition in conditions]
        self.indicators = np.array(masks, dtype=np.float32)
        events = event_mask[rows]
        probabilities = expit(expected_log_odds[rows])
        # The floor keeps one outlier among near-certain rows from dominating the search.
        variances = probabilities * (1 - probabilities) + _MIN_VARIANCE
        statistics = [np.ones(len(events)), events, events - probabilities, variances]
        self.statistics = np.array(statistics, dtype=np.float32)
        self.condition_sums = (self.statistics @ self.indicators.T).astype(float)
        self.overall_sums = self.statistics.sum(axis=1, dtype=float)

    def extend_combinations(
        self, parents: IntArray, max_count: int, min_score: float
    ) -> tuple[IntArray, FloatArray]:
        """Add one condition to each row of `parents`. Return the best rows and their scores."""
        scores = self._score_extensions(parents)
        counts_by_feature_set: dict[tuple[int, ...], int] = defaultdict(int)
        selected: dict[tuple[int, ...], float] = {}
        # Duplicates and near-duplicates are skipped, so more than `max_count` are inspected.
        for flat_index in np.argsort(-scores, axis=None)[: 50 * max_count].tolist():
            parent, addition = divmod(flat_index, len(self.indicators))
            score = scores[parent, addition]
            if score <= min_score or len(selected) == max_count:
                break
            combination = tuple(sorted([*parents[parent].tolist(), addition]))
            feature_set = tuple(self.feature_indices[list(combination)].tolist())
            is_full = counts_by_feature_set[feature_set] >= _MAX_CANDIDATES_PER_FEATURE_SET
            if not is_full and combination not in selected:
                counts_by_feature_set[feature_set] += 1
                selected[combination] = score
        combinations = np.array(list(selected), dtype=np.intp).reshape(-1, parents.shape[1] + 1)
        return combinations, np.array(list(selected.values()))

    def _score_extensions(self, parents: IntArray) -> FloatArray:
        parent_indicators = self.indicators[parents].prod(axis=1)
        joint_sums = np.array(
            [(parent_indicators * values) @ self.indicators.T for values in self.statistics],
            dtype=float,
        )
        parent_sums = (self.statistics @ parent_indicators.T).astype(float)
        scores = _compute_interaction_z(
            joint_sums,
            parent_sums[:, :, None],
            self.condition_sums[:, None],
            self.overall_sums[:, None, None],
        )
        parent_features = self.feature_indices[parents][:, :, None]
        scores[(parent_features == self.feature_indices).any(axis=1)] = -np.inf
        return scores


def _compute_interaction_z(
    joint_sums: FloatArray,
    first_sums: FloatArray,
    second_sums: FloatArray,
    overall_sums: FloatArray,
) -> FloatArray:
    """Approximate the smaller of two z statistics for satisfying both of two conditions.

    One is for a higher event rate than with either condition alone, and the other for a higher
    rate than the additive model predicts.
    """
    neither_sums = overall_sums - first_sums - second_sums + joint_sums
    cells = np.array([joint_sums, first_sums - joint_sums, second_sums - joint_sums, neither_sums])
    sizes, events, residuals, variances = cells.swapaxes(0, 1)
    both = 0
    only_one = slice(1, 3)
    eligible_mask = (
        (sizes[both] >= MIN_GROUP_SIZE)
        & (sizes[only_one] >= MIN_GROUP_SIZE / 2).all(axis=0)
        & (sizes[both] <= MAX_SUBGROUP_SHARE * overall_sums[0])
    )
    sizes = np.maximum(sizes, 1)
    pooled_rates = (events[both] + events[only_one]) / (sizes[both] + sizes[only_one])
    pooled_variances = np.maximum(pooled_rates * (1 - pooled_rates), 1e-6)
    standard_errors = np.sqrt(pooled_variances * (1 / sizes[both] + 1 / sizes[only_one]))
    rate_gaps = events[both] / sizes[both] - events[only_one] / sizes[only_one]
    neighbor_z = (rate_gaps / standard_errors).min(axis=0)
    variances = np.maximum(variances, _MIN_VARIANCE)
    shifts = residuals / variances
    interaction = shifts[0] - shifts[1] - shifts[2] + shifts[3]
    interaction_z = interaction / np.sqrt((1 / variances).sum(axis=0))
    z: FloatArray = np.minimum(neighbor_z, interaction_z)
    return np.where(eligible_mask, z, -np.inf)
