"""Hidden subgroups: discovered on one half of the people, and confirmed on the other half."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import expit, logit

from evenhand.comparison.rule import DEFAULT_GAP_LIMIT, get_gap_severity
from evenhand.diagnosis.context import MIN_GROUP_SIZE, CheckContext
from evenhand.diagnosis.evidence import Evidence, get_shortfall_severity, get_significance_mask
from evenhand.diagnosis.group_gaps import AdverseDirection, GapSpec, compare_rates
from evenhand.diagnosis.predictors import (
    MAX_PREDICTOR_COUNT,
    MAX_TRAIN_ROW_COUNT,
    build_feature_design,
    select_top_features,
)
from evenhand.diagnosis.schema import Subgroup, SubgroupMeasure
from evenhand.diagnosis.subgroup_search import find_candidates
from evenhand.diagnosis.subgroup_significance import SampleSplit, SubgroupTest
from evenhand.preprocessing.features import Feature
from evenhand.results.schema import Finding, FindingSide, IntervalEstimate
from evenhand.results.verdict import is_material
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_wilson_interval
from evenhand.stats.regression import predict_log_odds

MIN_ROW_COUNT = 200
MAX_TESTED_SUBGROUP_COUNT = 8
MIN_RATE_GAP = 0.05
_MAX_DISCOVERY_P_VALUE = 0.005


@dataclass(frozen=True)
class _SearchProblem:
    """An adverse event, a rejection or an error, for each of the dataset's `rows`."""

    measure: SubgroupMeasure
    rows: IntArray
    features: list[Feature]
    event_mask: BoolArray
    expected_log_odds: FloatArray

    @property
    def is_rate(self) -> bool:
        return self.measure == "subgroup_rate"


def check_subgroup_rates(context: CheckContext, alpha: float) -> Evidence:
    """Find subgroups with a lower favourable rate than an additive model predicts."""
    cube = context.cube
    rows = np.flatnonzero(cube.favorable >= 0)
    rejected_mask = cube.favorable[rows] == 0
    if not _has_enough_events(rejected_mask):
        return Evidence(has_enough_data=False)
    features = _select_features(context, rows, [rejected_mask])
    (log_odds,) = _predict_targets(features, [rejected_mask], cube.weights[rows])
    problem = _SearchProblem("subgroup_rate", rows, features, rejected_mask, log_odds)
    return _search_subgroups(context, problem, alpha)


def check_subgroup_errors(context: CheckContext, alpha: float) -> Evidence:
    """Find subgroups with a higher error rate than additive models predict."""
    cube = context.cube
    assert cube.outcome is not None
    rows = np.flatnonzero((cube.favorable >= 0) & (cube.outcome >= 0))
    positive_code = int(context.aggregation_settings.positive_side == "favorable")
    predicted_mask = cube.favorable[rows] == positive_code
    if len(np.unique(predicted_mask)) == 1 < len(np.unique(cube.favorable)):
        reason = f"only one of the two decisions has any {context.settings.outcome}"
        return Evidence(incomplete_reason=reason)
    actual_mask = cube.outcome[rows] == 1
    error_mask = predicted_mask != actual_mask
    if not _has_enough_events(error_mask):
        return Evidence(has_enough_data=False)
    features = _select_features(context, rows, [error_mask, predicted_mask])
    # Any model errs most near its decision boundary, so those errors are expected.
    log_odds = _predict_targets(features, [predicted_mask, actual_mask], cube.weights[rows])
    predicted, actual = map(expit, log_odds)
    error_probabilities = predicted * (1 - actual) + actual * (1 - predicted)
    error_log_odds = logit(np.clip(error_probabilities, 1e-4, 1 - 1e-4))
    problem = _SearchProblem("subgroup_errors", rows, features, error_mask, error_log_odds)
    return _search_subgroups(context, problem, alpha)


def _has_enough_events(event_mask: BoolArray) -> bool:
    minority_count = int(min(event_mask.sum(), (~event_mask).sum()))
    return len(event_mask) >= MIN_ROW_COUNT and minority_count >= MIN_GROUP_SIZE


def _get_discovery_rows(row_count: int) -> slice:
    return slice(min(row_count // 2, MAX_TRAIN_ROW_COUNT))


def _select_features(
    context: CheckContext, rows: IntArray, targets: list[BoolArray]
) -> list[Feature]:
    """Return the attributes, the strata and the best predictors on the discovery rows."""
    features = context.dataset.features
    discovery_rows = _get_discovery_rows(len(rows))
    samples = [feature.select_rows(rows[discovery_rows]) for feature in features]
    max_count = MAX_PREDICTOR_COUNT
    if len(features) > max_count:
        max_count //= len(targets)
    top_names = {
        feature.name
        for target in targets
        for feature in select_top_features(samples, target[discovery_rows], max_count)
    }
    groupings = filter(None, [*context.cube.attributes, context.cube.strata])
    selected = list(map(Feature.from_attribute, groupings))
    selected += [feature for feature in features if feature.name in top_names]
    return [feature.select_rows(rows) for feature in selected]


def _predict_targets(
    features: list[Feature], targets: list[BoolArray], weights: FloatArray
) -> list[FloatArray]:
    """Return each target's log odds for every row, from a fit to the discovery rows."""
    matrix = build_feature_design(features, len(weights)).matrix
    train_count = _get_discovery_rows(len(weights)).stop
    return [predict_log_odds(matrix, target, weights, train_count) for target in targets]


def _search_subgroups(context: CheckContext, problem: _SearchProblem, alpha: float) -> Evidence:
    settings = context.settings
    weights = context.cube.weights[problem.rows]
    row_count = len(problem.rows)
    discovery, holdout = (
        SampleSplit(rows, problem.event_mask, problem.expected_log_odds, weights)
        for rows in (_get_discovery_rows(row_count), slice(row_count // 2, None))
    )
    candidates = _discover_subgroups(problem, discovery, settings.threshold)
    tests = [holdout.test_subgroup(candidate.conditions) for candidate in candidates]
    p_values = [test.p_value if test else 1.0 for test in tests]
    findings = []
    subgroups = []
    for test in compress(tests, get_significance_mask(p_values, alpha)):
        if not (test and _has_minimum_gap(test, problem, settings.threshold)):
            continue
        # A fair rule may intentionally reject a combination of features.
        is_facially_neutral = problem.is_rate and not any(
            condition.feature.name in settings.groups for condition in test.conditions
        )
        masks = [condition.get_mask(slice(None)) for condition in test.conditions]
        member_mask = np.all(masks, axis=0)
        falls_on = {}
        if is_facially_neutral:
            falls_on = _find_overrepresented_group(
                context, problem.rows, member_mask, alpha / len(candidates)
            )
        subgroup = _build_subgroup(test, problem, int(member_mask.sum()), falls_on, settings.alpha)
        subgroups.append(subgroup)
        if falls_on or not is_facially_neutral:
            counted_mask = ~holdout.event_mask if problem.is_rate else holdout.event_mask
            count = int((test.member_mask & counted_mask).sum())
            findings.append(_build_finding(subgroup, count, settings.threshold))
    return Evidence(findings, subgroups)


def _discover_subgroups(
    problem: _SearchProblem, discovery: SampleSplit, threshold: float
) -> list[SubgroupTest]:
    """Return the best non-overlapping subgroups on the discovery rows."""
    candidates = find_candidates(
        problem.features,
        problem.event_mask,
        problem.expected_log_odds,
        discovery.rows,
        include_singles=not problem.is_rate,
    )
    tests = [
        test
        for test in filter(None, map(discovery.test_subgroup, candidates))
        if test.p_value < _MAX_DISCOVERY_P_VALUE and _has_minimum_gap(test, problem, threshold)
    ]
    selected: list[SubgroupTest] = []
    for test in sorted(tests, key=lambda test: -test.log_likelihood_gain):
        if not any(_is_overlapping(test.member_mask, other.member_mask) for other in selected):
            selected.append(test)
    return selected[:MAX_TESTED_SUBGROUP_COUNT]


def _has_minimum_gap(test: SubgroupTest, problem: _SearchProblem, threshold: float) -> bool:
    """Return whether the gap is too large to be misspecification of the additive model."""
    rate = test.k / test.n
    gap = rate - test.expected_rate
    if problem.is_rate:
        return bool(1 - rate < threshold * (1 - test.expected_rate) and gap > MIN_RATE_GAP)
    return bool(gap > DEFAULT_GAP_LIMIT)


def _is_overlapping(first_mask: BoolArray, second_mask: BoolArray) -> bool:
    return bool((first_mask & second_mask).sum() > min(first_mask.sum(), second_mask.sum()) / 2)


def _find_overrepresented_group(
    context: CheckContext, rows: IntArray, member_mask: BoolArray, alpha: float
) -> dict[str, str]:
    """Return {attribute: group} for the most significant material excess in a subgroup, or {}."""
    membership = np.full(len(context.dataset), -1)
    membership[rows] = member_mask
    limit = (1 - context.settings.threshold) * float(member_mask.mean())
    spec = GapSpec("subgroups", "subgroup_rate", [], limit, AdverseDirection.HIGHER)
    evidence = compare_rates(context, membership == 1, membership >= 0, spec, alpha)
    material = filter(is_material, evidence.findings)
    best = min(material, key=lambda finding: finding.p_value or 0, default=None)
    return {best.attributes[0]: best.group[0]} if best else {}


def _build_subgroup(
    test: SubgroupTest, problem: _SearchProblem, size: int, falls_on: dict[str, str], alpha: float
) -> Subgroup:
    # The search counts rejections, but the record holds the favourable rate.
    k = test.n - test.k if problem.is_rate else test.k
    low, high = compute_wilson_interval(k, test.n, get_critical_z(alpha))
    return Subgroup(
        where={condition.feature.name: condition.label for condition in test.conditions},
        n=size,
        measure=problem.measure,
        confirmed_on=int(test.member_mask.sum()),
        rate=IntervalEstimate(float(k / test.n), (float(low), float(high))),
        expected=1 - test.expected_rate if problem.is_rate else test.expected_rate,
        others=1 - test.other_rate if problem.is_rate else test.other_rate,
        p_value=test.p_value,
        falls_on=falls_on,
    )


def _build_finding(subgroup: Subgroup, count: int, threshold: float) -> Finding:
    rate = subgroup.rate.value
    assert rate is not None
    if subgroup.measure == "subgroup_errors":
        severity = get_gap_severity(rate - subgroup.expected, DEFAULT_GAP_LIMIT)
    elif subgroup.falls_on:
        severity = "LOW"  # No protected attribute defines it.
    else:
        severity = get_shortfall_severity(rate, subgroup.expected, threshold)
    return Finding(
        source="subgroups",
        measure=subgroup.measure,
        severity=severity,
        attributes=list(subgroup.where),
        group=list(subgroup.where.values()),
        value=rate,
        interval=subgroup.rate.interval,
        p_value=subgroup.p_value,
        own=FindingSide(count, subgroup.confirmed_on, rate),
        other=FindingSide(None, subgroup.confirmed_on, subgroup.expected),
    )
