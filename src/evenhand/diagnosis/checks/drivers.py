"""Drivers: the audit's gaps with their decompositions, and the gaps adjusted for controls."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from evenhand.auditing.analyses.amounts import build_amount_test
from evenhand.comparison.adjusted.design import ModelSizeError
from evenhand.comparison.adjusted.gaps import compare_adjusted
from evenhand.comparison.adjusted.sample import build_model_sample
from evenhand.comparison.adjusted.schema import AdjustedGap
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rates import compare_selection_rates
from evenhand.comparison.schema import PassBlocker
from evenhand.config.features import AuditSettings, GapVerdictSettings
from evenhand.config.options import project_settings
from evenhand.diagnosis.context import MIN_GROUP_SIZE, CheckContext
from evenhand.diagnosis.decomposition import Response, decompose_gaps
from evenhand.diagnosis.evidence import Evidence, merge_evidence
from evenhand.diagnosis.schema import GroupComparison, GroupGap
from evenhand.preprocessing.cube import UNDECIDED
from evenhand.reporting.blockers import BLOCKER_LABELS
from evenhand.reporting.findings import drop_redundant_intersections
from evenhand.reporting.phrases import format_group_name, join_words
from evenhand.results.schema import Finding, IntervalEstimate
from evenhand.results.verdict import SEVERITIES, allocate_alpha, is_material
from evenhand.stats.arrays import IntArray


class _GapTest(NamedTuple):
    findings: list[Finding]
    blocked_groups: list[tuple[PassBlocker, str]]  # Each group's name, and why it does not pass.


def check_gaps(context: CheckContext, alpha: float) -> Evidence:
    """Test and decompose the audit's gaps: overall and, as parity there clears none, by stage."""
    test_amounts = partial(_test_amounts, context)
    if context.aggregation_settings.uses_mean_gaps:
        sample = build_model_sample(context.dataset, context.aggregation_settings)
        response = Response(sample.targets, sample.scale)
        return _check_response(context, test_amounts, response, alpha)
    cube = context.dataset.cell_cube
    decisions: dict[str | None, IntArray] = {None: cube.favorable}
    if len(cube.stages) > 1:
        decisions.update(zip(context.settings.stages, cube.stages, strict=True))
    parts = []
    if context.settings.amount:  # Beside its cutoff, the audit judges the amount itself too.
        alpha /= 2
        parts.append(_check_response(context, test_amounts, None, alpha))
    for stage, favorable in decisions.items():
        values = np.where(favorable < 0, np.nan, favorable)[context.dataset.cell_indices]
        run_test = partial(_test_rates, context, stage, favorable)
        part = _check_response(context, run_test, Response(values), alpha / len(decisions))
        if stage is None and len(np.unique(favorable[favorable >= 0])) < 2:
            part = dataclasses.replace(part, has_enough_data=False)
        parts.append(part)
    return merge_evidence(parts)


def _check_response(
    context: CheckContext,
    run_test: Callable[[GroupIndex, float], _GapTest],
    response: Response | None,
    alpha: float,
) -> Evidence:
    """Check one stage, the whole process or the amount.

    `run_test` takes groups and an alpha. Without `response`, no gap is decomposed.
    """
    settings = context.settings
    allocation = allocate_alpha(alpha, "overall", [*context.segment_groups])
    overall = run_test(context.audit_groups, allocation["overall"])
    confirmed = _select_findings(overall.findings)
    blocked_groups = list(overall.blocked_groups)
    segment_findings: list[Finding] = []
    for name, groups in context.segment_groups.items():
        part = run_test(groups, allocation[name])
        columns = list(settings.by if name == "by" else context.aggregation_settings.strata_columns)
        material = filter(is_material, _select_findings(part.findings))
        segment_findings += [replace(finding, columns=columns) for finding in material]
        if name == "by":  # A stratum need not be large enough to pass on its own.
            blocked_groups += part.blocked_groups
    audit = run_test(context.audit_groups, settings.alpha)
    # An audit has all of alpha, so it may show a gap that is no finding here. It is decomposed too.
    confirmed_groups = [(finding.attributes, finding.group) for finding in confirmed]
    unconfirmed = [
        finding
        for finding in _select_findings(audit.findings)
        if is_material(finding) and (finding.attributes, finding.group) not in confirmed_groups
    ]
    findings = [
        replace(finding, source="drivers", p_value=finding.p_value or 0.0)
        for finding in (*confirmed, *segment_findings)
    ]
    gaps = [*confirmed, *unconfirmed]
    entries = list(decompose_gaps(context, response, gaps)) if response else []
    if unconfirmed:
        names = [format_group_name(finding.attributes, finding.group) for finding in unconfirmed]
        reason = (
            f"a gap for {join_words(names, max_count=2)} passes an audit's test, but not the "
            "stricter one here"
        )
        return Evidence(findings, entries, has_enough_data=False, incomplete_reason=reason)
    if blocked_reason := _describe_blockers(blocked_groups, settings.amount):
        return Evidence(findings, entries, has_enough_data=False, incomplete_reason=blocked_reason)
    return Evidence(findings, entries, context.has_two_testable_groups())


def _test_rates(
    context: CheckContext, stage: str | None, favorable: IntArray, groups: GroupIndex, alpha: float
) -> _GapTest:
    """Test `stage`, or with None the whole process. `favorable` is by cell of the audit."""
    cube = groups.cube
    undecided_mask = favorable == UNDECIDED
    if stage:
        undecided_mask = cube.get_undecided_mask(context.settings.stages.index(stage))
    comparison = compare_selection_rates(
        groups,
        favorable,
        context.settings,
        alpha,
        stage,
        undecided_mask=undecided_mask,
        pending_mask=None if stage else cube.get_pending_mask(),
    )
    blocked_groups = [
        (group.blocker, format_group_name(table.attributes, group.group))
        for table in comparison.tables
        for group in table.groups
        if group.blocker
    ]
    return _GapTest(comparison.findings, blocked_groups)


def _test_amounts(context: CheckContext, groups: GroupIndex, alpha: float) -> _GapTest:
    test = build_amount_test(groups, project_settings(context.settings, AuditSettings))
    findings = test.find_disparities(alpha)
    blocked_groups = [
        (blocker, format_group_name(groups.get_attributes(group), groups.labels[group]))
        for group, blocker in enumerate(test.run_pass_test(findings)[1])
        if blocker
    ]
    return _GapTest(list(findings.values()), blocked_groups)


def _select_findings(findings: list[Finding]) -> list[Finding]:
    """Drop the intersections that are LOW, or no worse than one of their own groups."""
    return drop_redundant_intersections(
        [finding for finding in findings if len(finding.group) == 1 or is_material(finding)],
        get_scope=attrgetter("segment"),
        get_rank=lambda finding: SEVERITIES.index(finding.severity),
    )


def _describe_blockers(
    blocked_groups: list[tuple[PassBlocker, str]], amount: str | None
) -> str | None:
    """Return the most serious reason why the audit would not pass, if there is one."""
    labels = dict(BLOCKER_LABELS)
    if amount:
        labels["missing_decisions"] = f"blank or zero {amount} could hide a gap"
    for blocker, label in labels.items():
        if names := {name: None for reason, name in blocked_groups if reason == blocker}:
            return f"{label}: {join_words([*names], max_count=2)}"
    return None


def check_adjusted_gaps(context: CheckContext, alpha: float) -> Evidence:
    """Compare each attribute's groups among people alike in the controls, as the audit does."""
    sample = build_model_sample(context.dataset, context.aggregation_settings)
    values = sample.values[sample.complete_mask]
    if len(values) < 2 * MIN_GROUP_SIZE or not np.ptp(values):
        return Evidence(has_enough_data=False)
    settings = project_settings(context.settings, GapVerdictSettings)
    crossings = [(index,) for index in range(len(sample.attributes))]
    try:
        comparison = compare_adjusted(sample, settings, alpha, crossings)
    except ModelSizeError:
        return Evidence(incomplete_reason="the controls have too many levels")
    gaps = [gap for gap in comparison.gaps if gap.segment is None and gap.raw_gap is not None]
    reasons = (f"{gap.gap.reason} ({gap.attributes[0]})" for gap in gaps if gap.gap.value is None)
    return Evidence(
        [replace(finding, source="drivers") for finding in comparison.findings],
        list(_build_comparisons(gaps, comparison.adjustment.controls)),
        has_enough_data=bool(gaps),
        incomplete_reason=next(reasons, None),
    )


def _build_comparisons(gaps: list[AdjustedGap], controls: list[str]) -> Iterator[GroupComparison]:
    """Yield a comparison for each attribute and reference, with the reference first."""
    rows_by_key: dict[tuple[str, str], list[GroupGap]] = {}
    no_gap = IntervalEstimate(0.0, (0.0, 0.0))
    for gap in gaps:
        base = GroupGap(gap.reference[0], gap.reference_n, gap.reference_mean, no_gap)
        rows = rows_by_key.setdefault((gap.attributes[0], gap.reference[0]), [base])
        rows.append(GroupGap(gap.group[0], gap.n, gap.mean, gap.gap))
    for (attribute, reference), rows in rows_by_key.items():
        yield GroupComparison("adjusted_gap", controls, attribute, reference, rows)
