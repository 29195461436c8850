"""Aggregation bias: features whose relation to the outcome differs in one group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from evenhand.comparison.conversion import to_optional_float
from evenhand.comparison.rule import get_gap_severity
from evenhand.diagnosis.context import MIN_GROUP_SIZE, CheckContext, find_testable_groups
from evenhand.diagnosis.evidence import Evidence, build_normal_estimate
from evenhand.diagnosis.predictors import (
    MAX_PREDICTOR_COUNT,
    build_feature_design,
    select_top_features,
)
from evenhand.diagnosis.schema import SlopeDifference
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.features import Feature
from evenhand.results.schema import Finding, FindingSide
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.binning import find_frequent_levels
from evenhand.stats.distributions import compute_normal_p_value
from evenhand.stats.regression import compute_gram_matrix, predict_log_odds, solve_ridge_system

MAX_ROW_COUNT = 100_000
MAX_GROUP_COUNT = 8
MAX_LEVEL_COUNT = 5
SLOPE_GAP_LIMIT = 0.1
MIN_SLOPE_GAP = 0.03
_MIN_EVENTS_PER_PREDICTOR = 15


class _Term(NamedTuple):
    feature: str
    level: str | None
    values: FloatArray  # Standardised, or an indicator of `level`.


class _InteractionTest:
    """Score tests of adding one group-by-term interaction to an additive logistic regression."""

    def __init__(
        self,
        predictors: list[Feature],
        terms: list[_Term],
        outcome: FloatArray,
        weights: FloatArray,
    ) -> None:
        self.terms = terms
        self.outcome = outcome
        self.weights = weights
        self.matrix = build_feature_design(predictors, len(outcome)).matrix
        probabilities = expit(predict_log_odds(self.matrix, outcome, weights, len(outcome)))
        self.variances = probabilities * (1 - probabilities)
        self.residuals = outcome - probabilities
        self.hessian = compute_gram_matrix(self.matrix, weights * self.variances)
        self.term_values = np.array([term.values for term in terms]).T

    def estimate_differences(
        self, member_mask: BoolArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each term's slope difference on the rate scale, standard error and p-value."""
        working_weights = self.weights * self.variances
        interactions = self.term_values * member_mask[:, None]
        # Project out what the additive model can already express.
        moments = self.matrix.T @ (interactions * working_weights[:, None])
        interactions -= self.matrix @ solve_ridge_system(self.hessian, moments, 1e-4)
        scores = (self.weights * self.residuals) @ interactions
        squares = np.square(interactions, out=interactions)
        row_variances = self.weights**2 * [self.variances, self.residuals**2]
        model_variance, robust_variance = row_variances @ squares
        score_errors = np.sqrt(np.maximum(model_variance, robust_variance))
        p_values = compute_normal_p_value(divide_or_nan(scores, score_errors))
        mean_variance = np.average(self.variances, weights=self.weights * member_mask)
        rate_scale = divide_or_nan(mean_variance, working_weights @ squares)
        return scores * rate_scale, score_errors * rate_scale, np.nan_to_num(p_values, nan=1)

    def compute_raw_slope(self, term: _Term, row_mask: BoolArray) -> float | None:
        """Return the unadjusted slope in `row_mask`, or None if too few rows vary on `term`."""
        values = term.values[row_mask]
        weights = self.weights[row_mask]
        if (values != np.median(values)).sum() < MIN_GROUP_SIZE / 2:
            return None
        centered = values - np.average(values, weights=weights)
        covariance = (weights * centered) @ self.outcome[row_mask]
        return to_optional_float(float(divide_or_nan(covariance, weights @ centered**2)))


def check_slopes(context: CheckContext, alpha: float) -> Evidence:
    """Test each feature's slope on the outcome in each group against that in all other people."""
    cube = context.cube
    assert cube.outcome is not None
    rows = np.flatnonzero(cube.outcome >= 0)[:MAX_ROW_COUNT]
    outcome = cube.outcome[rows].astype(float)
    minority_count = int(min(outcome.sum(), len(rows) - outcome.sum()))
    if minority_count < 2 * MIN_GROUP_SIZE:
        return Evidence(has_enough_data=False)
    attributes = [attribute.select_rows(rows) for attribute in cube.attributes]
    tested_groups = [_select_groups(attribute) for attribute in attributes]
    all_features = [feature.select_rows(rows) for feature in context.dataset.features]
    max_count = min(MAX_PREDICTOR_COUNT, minority_count // _MIN_EVENTS_PER_PREDICTOR)
    groupings = [attribute.codes for attribute in attributes]
    features = select_top_features(all_features, outcome, max_count, groupings)
    terms = [term for feature in features for term in _build_terms(feature)]
    # The features were selected on the outcome, so the correction counts the unselected too.
    test_count = sum(map(len, tested_groups)) * sum(map(_count_possible_terms, all_features))
    if not terms or not test_count:
        return Evidence(has_enough_data=False)

    predictors = [*features, *map(Feature.from_attribute, attributes)]
    test = _InteractionTest(predictors, terms, outcome, cube.weights[rows])
    largest: dict[tuple[str, str], tuple[Finding, SlopeDifference]] = {}
    for attribute, groups in zip(attributes, tested_groups, strict=True):
        for group in groups:
            results = _test_group(
                test, attribute, group, alpha / test_count, context.settings.alpha
            )
            for result in results:
                key = (attribute.name, result[1].feature)
                largest[key] = max(largest.get(key, result), result, key=_get_magnitude)
    ranked = sorted(largest.values(), key=_get_magnitude, reverse=True)
    return Evidence(
        [finding for finding, _ in ranked],
        [entry for _, entry in ranked],
        has_enough_data=all(map(len, tested_groups)),
    )


def _select_groups(attribute: Attribute) -> IntArray:
    groups = find_testable_groups(attribute.codes, MAX_GROUP_COUNT)
    # Each of two groups is the other's comparator, so only the smaller is tested.
    return groups[1:] if len(groups) <= 2 else groups


def _count_possible_terms(feature: Feature) -> int:
    return min(len(feature.levels), MAX_LEVEL_COUNT) if feature.levels else 1


def _get_magnitude(result: tuple[Finding, SlopeDifference]) -> float:
    return abs(result[0].value or 0)


def _build_terms(feature: Feature) -> list[_Term]:
    if feature.levels is not None:
        codes = find_frequent_levels(feature.values, MAX_LEVEL_COUNT, 2 * MIN_GROUP_SIZE)
        codes = codes[1:] if len(feature.levels) == 2 else codes
        return [
            _Term(feature.name, feature.levels[code], (feature.values == code).astype(float))
            for code in codes
        ]
    observed = feature.values[~feature.missing_mask]
    if len(observed) < 2 * MIN_GROUP_SIZE:
        return []
    # Winsorised, so that a few outliers cannot determine the slope.
    low, high = np.quantile(observed, [0.01, 0.99])
    if low == high:
        return []
    observed = np.clip(observed, low, high)
    standardized = (np.clip(feature.values, low, high) - observed.mean()) / observed.std()
    return [_Term(feature.name, None, np.nan_to_num(standardized))]


def _test_group(
    test: _InteractionTest,
    attribute: Attribute,
    group: int,
    test_alpha: float,
    interval_alpha: float,
) -> Iterator[tuple[Finding, SlopeDifference]]:
    member_mask = attribute.codes == group
    other_mask = (attribute.codes >= 0) & ~member_mask
    label = attribute.labels[group]
    differences, standard_errors, p_values = test.estimate_differences(member_mask)
    for index in np.flatnonzero((p_values <= test_alpha) & (np.abs(differences) > MIN_SLOPE_GAP)):
        term = test.terms[index]
        own_slope = test.compute_raw_slope(term, member_mask)
        other_slope = test.compute_raw_slope(term, other_mask)
        if own_slope is None or other_slope is None:
            continue
        estimate = build_normal_estimate(differences[index], standard_errors[index], interval_alpha)
        finding = Finding(
            source="aggregation",
            measure="slope",
            severity=get_gap_severity(estimate.value or 0, SLOPE_GAP_LIMIT),
            attributes=[attribute.name],
            group=[label],
            columns=[term.feature],
            value=estimate.value,
            interval=estimate.interval,
            p_value=float(p_values[index]),
            own=FindingSide(None, int(member_mask.sum()), own_slope),
            other=FindingSide(None, int(other_mask.sum()), other_slope),
        )
        entry = SlopeDifference(
            attribute.name, label, term.feature, term.level, own_slope, other_slope, estimate
        )
        yield finding, entry
