"""Gelbach's decomposition of a gap in a rate or an amount into a contribution per feature."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, exprel

from evenhand.comparison.adjusted.schema import ModelScale
from evenhand.comparison.conversion import to_optional_float
from evenhand.diagnosis.context import MAX_GROUP_COUNT, CheckContext, find_testable_groups
from evenhand.diagnosis.evidence import INSEPARABLE_ESTIMATE, build_normal_estimate
from evenhand.diagnosis.predictors import (
    MAX_PREDICTOR_COUNT,
    MAX_TRAIN_ROW_COUNT,
    build_feature_design,
    select_top_features,
)
from evenhand.diagnosis.schema import Contribution, GapDecomposition
from evenhand.preprocessing.features import Feature
from evenhand.preprocessing.leakage import is_label_determined_by
from evenhand.results.schema import Finding, IntervalEstimate
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray
from evenhand.stats.design_matrix import DesignMatrix
from evenhand.stats.regression import GroupEffects, LinearRegression, predict_log_odds

MAX_ROW_COUNT = 400_000
_MIN_ROWS_PER_PREDICTOR = 20


class Response(NamedTuple):
    """What is decomposed, for each person: 1 if favoured and 0 if not, or an amount on `scale`."""

    values: FloatArray  # NaN is missing.
    scale: ModelScale = "logit"


class _Models(NamedTuple):
    feature_names: tuple[str, ...]
    design: DesignMatrix
    additive: LinearRegression
    with_propensity: LinearRegression


class _GroupPair(NamedTuple):
    finding: Finding
    indices: tuple[IntArray, IntArray]  # Of the group and the comparator, among the modelled.
    row_labels: IntArray  # 1 in the group, 0 in the comparator, otherwise -1.


def build_propensity_feature(
    design: DesignMatrix, favorable: FloatArray | BoolArray, weights: FloatArray
) -> Feature:
    """Return the logistic probability of a favourable decision, to use as a further control.

    Probabilities are not additive, so a linear model without it leaves a spurious gap.
    """
    log_odds = predict_log_odds(design.matrix, favorable, weights, MAX_TRAIN_ROW_COUNT)
    return Feature("propensity", expit(log_odds))


def decompose_gaps(
    context: CheckContext, response: Response, findings: list[Finding]
) -> Iterator[GapDecomposition]:
    """Decompose the gap in `response` of each of the audit's `findings`."""
    cube = context.cube
    features = list(context.dataset.features)
    if cube.strata:
        features.append(Feature.from_attribute(cube.strata))
    rows = np.flatnonzero(~np.isnan(response.values))[:MAX_ROW_COUNT]
    if not (findings and features and len(rows)):
        return
    targets = response.values[rows]
    weights = cube.weights[rows]
    max_count = min(MAX_PREDICTOR_COUNT, max(len(rows) // _MIN_ROWS_PER_PREDICTOR, 1))
    features = [feature.select_rows(rows) for feature in features]
    features = select_top_features(features, targets, max_count)

    @cache
    def fit_models_without(excluded_names: tuple[str, ...]) -> _Models:
        included = [feature for feature in features if feature.name not in excluded_names]
        return _fit_models(included, targets, weights, is_rate=response.scale == "logit")

    index = context.audit_groups
    for table, cell_groups in zip(index.tables, index.membership, strict=True):
        table_findings = [finding for finding in findings if finding.attributes == table.attributes]
        if not table_findings:
            continue
        cell_codes = np.where(cell_groups < index.group_count, cell_groups, -1)
        codes = cell_codes[context.dataset.cell_indices[rows]]
        groups = find_testable_groups(codes, MAX_GROUP_COUNT)
        labels = [index.labels[group] for group in groups]
        pairs = list(_iterate_pairs(table_findings, codes, groups, labels))
        if not pairs:
            continue
        separating_names = [
            feature.name
            for feature in features
            if any(is_label_determined_by(feature, pair.row_labels) for pair in pairs)
        ]
        models = fit_models_without(tuple(separating_names))
        additive_effects = models.additive.estimate_group_effects(codes, groups)
        residual_effects = models.with_propensity.estimate_group_effects(codes, groups)
        for finding, indices, row_labels in pairs:
            group_weights = _normalize_weights(weights * (row_labels == 1))
            comparator_weights = _normalize_weights(weights * (row_labels == 0))
            (additive_gap,), _ = additive_effects.estimate_gap(*indices)
            (residual_gap,), (standard_error,) = residual_effects.estimate_gap(*indices)
            residual = INSEPARABLE_ESTIMATE
            contributions = []
            if np.isfinite(residual_gap):
                alpha = context.settings.alpha
                residual = build_normal_estimate(residual_gap, standard_error, alpha)
                contributions = _compute_contributions(
                    models, additive_effects, group_weights, comparator_weights, alpha
                )
            decomposition = GapDecomposition(
                attributes=table.attributes,
                group=finding.group,
                against=finding.against,
                step=finding.step,
                n=len(rows),
                gap=float((group_weights - comparator_weights) @ targets),
                contributions=contributions,
                in_combination=to_optional_float(additive_gap - residual_gap),
                left=residual,
                set_aside=separating_names,
                scale=response.scale,
            )
            yield _convert_to_shares(decomposition) if response.scale == "log" else decomposition


def _convert_to_shares(decomposition: GapDecomposition) -> GapDecomposition:
    """Convert gaps in a logarithm to exp(b) - 1, and scale the parts so that they still add up."""
    left = decomposition.left.value or 0.0
    slope = np.exp(left) * exprel(decomposition.gap - left)

    def convert(estimate: IntervalEstimate, function: Callable[[float], float]) -> IntervalEstimate:
        if estimate.value is None or estimate.interval is None:
            return estimate
        value, low, high = (float(function(x or 0)) for x in (estimate.value, *estimate.interval))
        return IntervalEstimate(value, (low, high))

    return replace(
        decomposition,
        gap=float(np.expm1(decomposition.gap)),
        contributions=[
            replace(part, gap=convert(part.gap, lambda value: slope * value))
            for part in decomposition.contributions
        ],
        left=convert(decomposition.left, np.expm1),
    )


def _fit_models(
    features: list[Feature], targets: FloatArray, weights: FloatArray, *, is_rate: bool
) -> _Models:
    names = tuple(feature.name for feature in features)
    design = build_feature_design(features, len(targets))
    additive = LinearRegression(design, targets, weights)
    if len(features) < 2 or not is_rate:
        return _Models(names, design, additive, additive)
    propensity = build_propensity_feature(design, targets, weights)
    extended_design = build_feature_design([*features, propensity], len(targets))
    return _Models(names, design, additive, LinearRegression(extended_design, targets, weights))


def _iterate_pairs(
    findings: list[Finding], codes: IntArray, groups: IntArray, labels: list[list[str]]
) -> Iterator[_GroupPair]:
    """Yield the findings whose group and comparator are both among the modelled `groups`."""
    for finding in findings:
        if finding.group in labels and finding.against in labels:
            group_index = np.array([labels.index(finding.group)])
            comparator_index = np.array([labels.index(finding.against)])
            masks = [codes == groups[group_index], codes == groups[comparator_index]]
            yield _GroupPair(finding, (group_index, comparator_index), np.select(masks, [1, 0], -1))


def _normalize_weights(weights: FloatArray) -> FloatArray:
    return weights / float(weights.sum())


def _compute_contributions(
    models: _Models,
    effects: GroupEffects,
    group_weights: FloatArray,
    comparator_weights: FloatArray,
    alpha: float,
) -> list[Contribution]:
    """Compute each feature's mean fitted effect in the group minus that in the comparator.

    The result is in ascending order, and does not depend on the order of the features.
    """
    matrix = models.design.matrix
    block_indicators = np.zeros((matrix.shape[1], len(models.design.blocks)))
    for feature_index, block in enumerate(models.design.blocks):
        block_indicators[block, feature_index] = 1
    mean_differences = matrix.T @ group_weights - matrix.T @ comparator_weights
    contrasts = block_indicators * mean_differences[:, None]

    # The variance has three terms: from the coefficients, the group effects and the group means.
    weights = models.additive.weights
    scale = effects.residual_variance * (weights @ weights) / weights.sum()
    variances = scale * (contrasts * models.additive.solve_normal_equations(contrasts)).sum(axis=0)
    loadings = effects.imbalance.T @ contrasts
    variances += (loadings * (effects.robust_covariance @ loadings)).sum(axis=0)
    for side_weights in (group_weights, comparator_weights):
        member_rows = np.flatnonzero(side_weights)
        member_weights = side_weights[member_rows]
        fitted = matrix[member_rows] @ (block_indicators * effects.coefficients[:, None])
        variances += member_weights**2 @ (fitted - member_weights @ fitted) ** 2

    values = effects.coefficients @ contrasts
    standard_errors = np.sqrt(np.maximum(variances, 0))
    contributions = [
        Contribution(name, build_normal_estimate(value, error, alpha))
        for name, value, error in zip(models.feature_names, values, standard_errors, strict=True)
    ]
    return sorted(contributions, key=lambda contribution: contribution.gap.value or 0)
