"""Historical and label bias: gaps in past decisions, their growth, and merit at equal scores."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from evenhand.config.features import DiagnosisSettings
from evenhand.diagnosis.context import (
    MAX_GROUP_COUNT,
    MIN_GROUP_SIZE,
    CheckContext,
    find_testable_groups,
)
from evenhand.diagnosis.evidence import (
    Evidence,
    build_normal_estimate,
    get_shortfall_severity,
    get_significance_mask,
)
from evenhand.diagnosis.group_gaps import (
    AdverseDirection,
    GapSpec,
    compare_adjusted_means,
    compare_rates,
)
from evenhand.diagnosis.schema import Amplification
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.features import Feature
from evenhand.results.schema import Finding, FindingSide
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.distributions import compute_normal_p_value

RATE_GAP_LIMIT = 0.1
STANDARDIZED_GAP_LIMIT = 0.2


def check_past_gaps(context: CheckContext, alpha: float) -> Evidence:
    """Compare the favourable rate of past decisions, or of the outcome, between groups."""
    column, past = _get_past_decisions(context)
    # With no decision, nothing says whether the outcome is good for the person.
    has_direction = context.settings.past or (context.cube.favorable >= 0).any()
    direction = AdverseDirection.LOWER if has_direction else AdverseDirection.EITHER
    max_ratio = context.settings.max_adverse_ratio if has_direction else None
    spec = GapSpec("history", "past_gap", [column], RATE_GAP_LIMIT, direction, max_ratio)
    return compare_rates(context, past == 1, past >= 0, spec, alpha)


def _get_past_decisions(context: CheckContext) -> tuple[str, IntArray]:
    """Return the name and values of `past` or, without it, of the outcome. 1 is favourable."""
    settings = context.settings
    if settings.past:
        return settings.past, context.dataset.decisions["past"]
    outcome = context.cube.outcome
    assert settings.outcome
    assert outcome is not None
    if context.aggregation_settings.positive_side == "adverse":
        return settings.outcome, np.where(outcome < 0, -1, 1 - outcome)
    return settings.outcome, outcome


def check_amplification(context: CheckContext, alpha: float) -> Evidence:
    """Test whether a group's share of favourable decisions fell below its past share.

    Shares, unlike rates, do not move when a model only favours more people or fewer.
    """
    column, past = _get_past_decisions(context)
    cube = context.cube
    decided_mask = (past >= 0) & (cube.favorable >= 0)
    if len(np.unique(cube.favorable[decided_mask])) == 1 < len(np.unique(cube.favorable)):
        return Evidence(incomplete_reason=f"only one of the two decisions has any {column}")
    entries = []
    candidates = []
    p_values = []
    has_enough_data = True
    for attribute in cube.attributes:
        row_mask = decided_mask & (attribute.codes >= 0)
        results = list(
            _test_share_changes(
                attribute.select_rows(row_mask),
                past[row_mask] == 1,
                cube.favorable[row_mask] == 1,
                cube.weights[row_mask],
                column,
                context.settings,
            )
        )
        has_enough_data &= bool(results)
        for entry, finding, p_value in results:
            entries.append(entry)
            candidates.append(finding)
            p_values.append(p_value)
    findings = list(compress(candidates, get_significance_mask(p_values, alpha)))
    return Evidence(findings, entries, has_enough_data)


def _test_share_changes(
    attribute: Attribute,
    past_mask: BoolArray,
    present_mask: BoolArray,
    weights: FloatArray,
    column: str,
    settings: DiagnosisSettings,
) -> Iterator[tuple[Amplification, Finding, float]]:
    """Yield each group's shares, candidate finding and p-value, or nothing if too few people."""
    groups = find_testable_groups(attribute.codes, MAX_GROUP_COUNT)
    past_count = int(past_mask.sum())
    present_count = int(present_mask.sum())
    if len(groups) < 2 or min(past_count, present_count) < MIN_GROUP_SIZE:
        return
    overall_weights = weights / weights.sum()
    past_weights = weights * past_mask / (weights @ past_mask)
    present_weights = weights * present_mask / (weights @ present_mask)
    for group in np.sort(groups):
        member_mask = attribute.codes == group
        overall_share, overall_influence = _compute_share(member_mask, overall_weights)
        past_share, past_influence = _compute_share(member_mask, past_weights)
        present_share, present_influence = _compute_share(member_mask, present_weights)
        change_error = float(np.linalg.norm(present_influence - past_influence))
        overall_error = float(np.linalg.norm(present_influence - overall_influence))
        # Losing a past advantage is no harm, so the share must be under both baselines.
        shortfalls = [past_share - present_share, overall_share - present_share]
        z = np.nan_to_num(divide_or_nan(shortfalls, [change_error, overall_error])).min()
        p_value = float(compute_normal_p_value(z)) / 2 if z > 0 else 1.0
        change = build_normal_estimate(present_share - past_share, change_error, settings.alpha)
        label = attribute.labels[group]
        baseline_share = min(past_share, overall_share)
        finding = Finding(
            source="history",
            measure="amplification",
            severity=get_shortfall_severity(present_share, baseline_share, settings.threshold),
            attributes=[attribute.name],
            group=[label],
            columns=[column],
            value=change.value,
            interval=change.interval,
            p_value=p_value,
            own=FindingSide(int((present_mask & member_mask).sum()), present_count, present_share),
            other=FindingSide(int((past_mask & member_mask).sum()), past_count, past_share),
        )
        entry = Amplification(
            attribute.name, label, overall_share, past_share, present_share, change
        )
        yield entry, finding, p_value


def _compute_share(member_mask: BoolArray, weights: FloatArray) -> tuple[float, FloatArray]:
    """Return the members' share of `weights`, which sum to 1, and each row's influence on it."""
    share = float(weights @ member_mask)
    return share, weights * (member_mask - share)


def check_merit_gaps(context: CheckContext, alpha: float) -> Evidence:
    """Compare mean merit between groups, adjusted for the score."""
    merit_column = context.settings.merit
    score_column = context.aggregation_settings.numeric_column
    assert merit_column
    assert score_column
    numbers = context.dataset.numbers
    score = Feature(score_column, numbers[score_column])
    merit = np.where(score.missing_mask, np.nan, numbers[merit_column])
    if np.isnan(merit).all() or not np.nanstd(merit):
        reason = f"among people with a score, {merit_column} does not vary"
        return Evidence(incomplete_reason=reason)
    limit = STANDARDIZED_GAP_LIMIT * float(np.nanstd(merit))
    columns = [merit_column, score_column]
    spec = GapSpec("history", "merit_gap", columns, limit, AdverseDirection.EITHER)
    return compare_adjusted_means(context, merit, [score], spec, alpha)
