"""The two comparisons of groups that most checks reduce to: of rates, and of adjusted means."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from evenhand.comparison.contrasts import PooledContrast, build_finding_sides, build_rate_contrast
from evenhand.comparison.conversion import to_counts, to_estimates, to_optional_floats
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.pairwise import PairwiseTestPlan
from evenhand.comparison.rate_limits import RateAssessment, RateLimits
from evenhand.comparison.rule import get_gap_severity, get_one_sided_z, select_reference
from evenhand.config.types import DiagnosisMeasure
from evenhand.diagnosis.context import (
    MAX_GROUP_COUNT,
    MIN_GROUP_SIZE,
    CheckContext,
    find_testable_groups,
)
from evenhand.diagnosis.evidence import (
    INSEPARABLE_ESTIMATE,
    Evidence,
    build_normal_estimate,
    get_significance_mask,
    merge_evidence,
)
from evenhand.diagnosis.predictors import build_feature_design
from evenhand.diagnosis.schema import GroupComparison, GroupGap
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.features import Feature
from evenhand.results.schema import BiasSource, Finding, FindingSide, IntervalEstimate
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import compute_t_p_value, get_critical_z
from evenhand.stats.intervals import compute_difference_interval
from evenhand.stats.regression import GroupEffects, LinearRegression


class AdverseDirection(IntEnum):
    """The sign of a gap that disadvantages a group."""

    LOWER = -1
    EITHER = 0
    HIGHER = 1


@dataclass(frozen=True)
class GapSpec:
    """The quantity that is compared, and the `limit` past which its gap is material."""

    source: BiasSource
    measure: DiagnosisMeasure
    columns: list[str]
    limit: float
    direction: AdverseDirection
    max_adverse_ratio: float | None = None  # Of a rate whose numerator is the good result.


def compare_rates(
    context: CheckContext,
    numerator_mask: BoolArray,
    denominator_mask: BoolArray,
    spec: GapSpec,
    alpha: float,
) -> Evidence:
    """Compare a rate between the groups of each attribute, by the audit's exact tests."""
    groups = context.attribute_groups
    contrast = build_rate_contrast(groups, numerator_mask, denominator_mask)
    rates = contrast.rates.rate
    sizes = contrast.rates.size
    reference_index = select_reference(groups, sizes, sizes)
    interval_alpha = context.settings.alpha
    entries = _build_rate_comparisons(groups, contrast, reference_index, spec, interval_alpha)
    has_enough_data = bool((groups.sum_by_table(sizes >= MIN_GROUP_SIZE) > 1).all())

    limits = RateLimits(None, spec.max_adverse_ratio, spec.limit)
    bound_z = get_one_sided_z(interval_alpha)

    def assess_pairs(*pairs: IntArray) -> RateAssessment:
        """Assess each pair with the lower rate first, as the test has settled the direction."""
        k1, n1, k0, n0 = contrast.get_counts(*pairs)
        k1, n1, k0, n0 = np.where(k1 * n0 <= k0 * n1, (k1, n1, k0, n0), (k0, n0, k1, n1))
        return RateAssessment((k1, n1, k0, n0), limits)

    # With no adverse direction, a gap is attributed to the group further from the reference.
    is_two_sided = spec.direction is AdverseDirection.EITHER
    group_index, comparator_index, p_values = PairwiseTestPlan(
        groups, sizes
    ).find_significant_pairs(
        contrast,
        alpha,
        reference_index,
        is_material=lambda *pairs: assess_pairs(*pairs).exceeds_mask,
        is_crossing_shown=lambda *pairs: assess_pairs(*pairs).is_crossing_shown(bound_z),
        lower_is_worse=spec.direction is AdverseDirection.LOWER,
        ranking=-np.abs(rates - rates[reference_index]) if is_two_sided else None,
    )
    if not group_index.size:
        return Evidence([], entries, has_enough_data)
    gaps = _estimate_rate_gaps(contrast, group_index, comparator_index, interval_alpha)
    own_sides, other_sides, _ = build_finding_sides(contrast, group_index, comparator_index)
    severities = assess_pairs(group_index, comparator_index).get_severities()
    findings = [
        Finding(
            source=spec.source,
            measure=spec.measure,
            severity=severities[index],
            attributes=groups.get_attributes(group_index[index]),
            group=groups.labels[group_index[index]],
            against=groups.labels[comparator_index[index]],
            columns=spec.columns,
            value=gap.value,
            interval=gap.interval,
            p_value=float(p_values[index]),
            own=own_sides[index],
            other=other_sides[index],
        )
        for index, gap in enumerate(gaps)
    ]
    return Evidence(findings, entries, has_enough_data)


def _estimate_rate_gaps(
    contrast: PooledContrast, group_index: IntArray, comparator_index: IntArray, alpha: float
) -> list[IntervalEstimate]:
    k1, n1, k0, n0 = contrast.get_counts(group_index, comparator_index)
    bounds = compute_difference_interval(k1, n1, k0, n0, get_critical_z(alpha))
    low, high = np.where(group_index == comparator_index, 0, bounds)
    gaps = divide_or_nan(k1, n1) - divide_or_nan(k0, n0)
    return to_estimates(gaps, low, high, "there is nobody to compare")


def _build_rate_comparisons(
    groups: GroupIndex,
    contrast: PooledContrast,
    reference_index: IntArray,
    spec: GapSpec,
    alpha: float,
) -> list[GroupComparison]:
    labels = [label for (label,) in groups.labels]
    sizes = to_counts(contrast.rates.size)
    rates = to_optional_floats(contrast.rates.rate)
    gaps = _estimate_rate_gaps(contrast, np.arange(groups.group_count), reference_index, alpha)
    rows = list(map(GroupGap, labels, sizes, rates, gaps, strict=True))
    return [
        GroupComparison(
            measure=spec.measure,
            columns=spec.columns,
            attribute=table.attributes[0],
            against=labels[reference_index[table.group_slice.start]],
            groups=rows[table.group_slice],
        )
        for table in groups.tables
        if table.group_count
    ]


def compare_adjusted_means(
    context: CheckContext,
    values: FloatArray,
    controls: Sequence[Feature],
    spec: GapSpec,
    alpha: float,
) -> Evidence:
    """Compare the mean of `values` between groups, adjusted for `controls`. NaN is missing."""
    observed_mask = ~np.isnan(values)
    if observed_mask.sum() < 2 * MIN_GROUP_SIZE:
        return Evidence(has_enough_data=False)
    values = values[observed_mask]
    controls = [control.select_rows(observed_mask) for control in controls]
    design = build_feature_design(controls, len(values), keep_rare_levels=True)
    regression = LinearRegression(design, values, context.cube.weights[observed_mask])
    attributes = context.cube.attributes
    return merge_evidence(
        _compare_attribute_means(
            attribute.select_rows(observed_mask),
            values,
            regression,
            spec,
            test_alpha=alpha / len(attributes),
            interval_alpha=context.settings.alpha,
        )
        for attribute in attributes
    )


def _compare_attribute_means(
    attribute: Attribute,
    values: FloatArray,
    regression: LinearRegression,
    spec: GapSpec,
    *,
    test_alpha: float,
    interval_alpha: float,
) -> Evidence:
    groups = find_testable_groups(attribute.codes, MAX_GROUP_COUNT)
    if len(groups) < 2:
        return Evidence(has_enough_data=False)
    # The reference comes first: the named one, or else the largest.
    groups = groups[np.argsort(groups != attribute.reference, kind="stable")]
    labels = [attribute.labels[group] for group in groups]
    sizes, weight_sums, value_sums = (
        sum_by_key(attribute.codes + 1, terms)[groups + 1]
        for terms in (None, regression.weights, regression.weights * values)
    )
    counts = to_counts(sizes)
    means = to_optional_floats(value_sums / weight_sums)
    effects = regression.estimate_group_effects(attribute.codes, groups)
    reference_gaps = _estimate_reference_gaps(effects, len(groups), interval_alpha)
    rows = list(map(GroupGap, labels, counts, means, reference_gaps, strict=True))
    comparison = GroupComparison(spec.measure, spec.columns, attribute.name, labels[0], rows)

    group_index, comparator_index = _list_tested_pairs(attribute, effects, len(groups), spec)
    gaps, standard_errors = effects.estimate_gap(group_index, comparator_index)
    # Where the controls leave no residual variance, rounding error must not be significant.
    t = divide_or_nan(gaps, np.maximum(standard_errors, 1e-4 * spec.limit))
    degrees_of_freedom = np.minimum(sizes[group_index], sizes[comparator_index]) - 1
    p_values = np.nan_to_num(compute_t_p_value(t, degrees_of_freedom), nan=1)
    significant_mask = get_significance_mask(p_values, test_alpha) & (gaps * spec.direction >= 0)

    # One finding per group: a material gap if there is one, against the earliest comparator.
    findings_by_group: dict[int, Finding] = {}
    for pair in sorted(
        np.flatnonzero(significant_mask),
        key=lambda pair: (abs(gaps[pair]) <= spec.limit, comparator_index[pair]),
    ):
        group = group_index[pair]
        comparator = comparator_index[pair]
        if group in findings_by_group:
            continue
        estimate = build_normal_estimate(gaps[pair], standard_errors[pair], interval_alpha)
        findings_by_group[group] = Finding(
            source=spec.source,
            measure=spec.measure,
            severity=get_gap_severity(gaps[pair], spec.limit),
            attributes=[attribute.name],
            group=[labels[group]],
            against=[labels[comparator]],
            columns=spec.columns,
            value=estimate.value,
            interval=estimate.interval,
            p_value=float(p_values[pair]),
            own=FindingSide(None, counts[group], means[group]),
            other=FindingSide(None, counts[comparator], means[comparator]),
        )
    reason = None
    if not np.isfinite(standard_errors).all():
        reason = f"the controls alone tell groups of {attribute.name} apart"
    return Evidence(list(findings_by_group.values()), [comparison], incomplete_reason=reason)


def _estimate_reference_gaps(
    effects: GroupEffects, group_count: int, alpha: float
) -> list[IntervalEstimate]:
    group_index = np.arange(group_count)
    gaps, standard_errors = effects.estimate_gap(group_index, np.zeros_like(group_index))
    return [
        build_normal_estimate(gap, error, alpha) if np.isfinite(gap) else INSEPARABLE_ESTIMATE
        for gap, error in zip(gaps, standard_errors, strict=True)
    ]


def _list_tested_pairs(
    attribute: Attribute, effects: GroupEffects, group_count: int, spec: GapSpec
) -> tuple[IntArray, IntArray]:
    """Return (group, comparator) indices: all pairs with the worse-off first, or each against 0."""
    if spec.direction is AdverseDirection.EITHER or attribute.reference is not None:
        group_index = np.arange(1, group_count)
        return group_index, np.zeros_like(group_index)
    comparator_index, group_index = np.triu_indices(group_count, 1)
    gaps = effects.effects[group_index] - effects.effects[comparator_index]
    swap_mask = gaps * spec.direction < 0
    return (
        np.where(swap_mask, comparator_index, group_index),
        np.where(swap_mask, group_index, comparator_index),
    )
