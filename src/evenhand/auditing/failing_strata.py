"""Failing strata: a gap in one stratum or segment, which the average over all of them can hide."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from msgspec import structs

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses import SEGMENT_ANALYSES, adjusted_gaps, allocate_audit_alpha
from evenhand.auditing.execution import execute_analyses
from evenhand.auditing.schema import AuditRecord, SegmentResult
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.types import AuditMeasure
from evenhand.preprocessing.cube import Cube
from evenhand.results.schema import Finding
from evenhand.results.verdict import SELECTION_MEASURES, SEVERITIES, compute_verdict, is_material

STRATUM_ALPHA_SHARE = 0.2

type _GroupKey = tuple[str | None, ...]  # The step, the attributes and the labels.


def add_stratum_gaps(
    record: AuditRecord, aggregates: Aggregates, groups: GroupIndex, alpha: float
) -> AuditRecord:
    """Test each stratum of `groups` alone, with `alpha` for all of them, and update `record`."""
    stratum_aggregates = replace(aggregates, cube=groups.cube)
    run = execute_analyses(SEGMENT_ANALYSES, stratum_aggregates, groups, record.settings, alpha)
    gaps = list(filter(is_material, run.findings))
    if record.adjustment:
        share = allocate_audit_alpha(record.settings, alpha)[adjusted_gaps]
        disparities = adjusted_gaps.find_stratum_disparities(record, aggregates, share)
        gaps = [gap for gap in gaps if not adjusted_gaps.is_superseded(gap)]
        gaps += [finding for _, finding in disparities]
        adjusted = [*record.adjusted, *(entry for entry, _ in disparities)]
        record = structs.replace(record, adjusted=adjusted)
    record = structs.replace(record, findings=[*record.findings, *filter(_is_confirmed, gaps)])
    return _apply_stratum_gaps(record, gaps, aggregates.cube)


def _is_confirmed(gap: Finding) -> bool:
    """Return whether a stratum's `gap` is a finding. If not, it only prevents a pass.

    The worst of many strata overstates a small gap that they share, so its bound must cross too.
    """
    return gap.crossing_shown is not False


def _apply_stratum_gaps(record: AuditRecord, gaps: Sequence[Finding], cube: Cube) -> AuditRecord:
    """Update the verdicts of `record`, its segments and their groups for the strata's `gaps`."""
    gaps_by_segment = defaultdict(list)
    if cube.segments and cube.strata:
        segment_codes = dict(zip(cube.strata.codes.tolist(), cube.segments.codes, strict=True))
        segment_by_stratum: dict[str | None, str] = {
            cube.strata.labels[stratum]: cube.segments.labels[segment]
            for stratum, segment in segment_codes.items()
        }
        for gap in gaps:
            gaps_by_segment[segment_by_stratum[gap.segment]].append(gap)
    segments = [_apply_gaps(segment, gaps_by_segment[segment.label]) for segment in record.segments]
    return _apply_gaps(structs.replace(record, segments=segments), gaps)


def _apply_gaps[T: (AuditRecord, SegmentResult)](result: T, gaps: Sequence[Finding]) -> T:
    if not gaps:
        return result
    measures = {gap.measure for gap in gaps if not _is_confirmed(gap)}
    undecided: list[AuditMeasure] = [
        "impact_ratio" if measure in SELECTION_MEASURES else measure
        for measure in get_args(AuditMeasure)
        if measure in measures
    ]
    verdict = compute_verdict(filter(_is_confirmed, gaps), is_undecided=True)
    return structs.replace(
        mark_failing_groups(result, gaps, [gap for gap in gaps if _is_confirmed(gap)]),
        verdict="disparity" if result.verdict == "disparity" else verdict,
        undecided=list(dict.fromkeys([*result.undecided, *undecided])),
    )


def mark_failing_groups[T: (AuditRecord, SegmentResult)](
    result: T, gaps: Sequence[Finding], findings: Sequence[Finding]
) -> T:
    """Name each group's worst stratum among `gaps`. With one in `findings`, it has a disparity."""
    worst_gaps = _index_worst_gaps(gaps)
    worst_findings = _index_worst_gaps(findings)

    def mark_group(group: GroupResult, key: _GroupKey) -> GroupResult:
        if key not in worst_gaps or group.stratified is None:
            return group
        gap = worst_findings.get(key, worst_gaps[key])
        stratified = structs.replace(group.stratified, failing_stratum=gap.segment)
        if group.verdict == "disparity":
            return structs.replace(group, stratified=stratified)
        is_finding = key in worst_findings
        return structs.replace(
            group,
            stratified=stratified,
            verdict="disparity" if is_finding else "inconclusive",
            severity=gap.severity if is_finding else group.severity,
            blocker=None if is_finding else "failing_stratum",
            people_needed=None,
        )

    mark_tables = partial(_mark_tables, mark_group)
    return structs.replace(
        result,
        tables=mark_tables(result.tables, None),
        stages=[
            structs.replace(stage, tables=mark_tables(stage.tables, stage.name))
            for stage in result.stages
        ],
        classes=[
            structs.replace(entry, tables=mark_tables(entry.tables, entry.name))
            for entry in result.classes
        ],
    )


def _index_worst_gaps(gaps: Sequence[Finding]) -> dict[_GroupKey, Finding]:
    ascending_gaps = sorted(
        (gap for gap in gaps if gap.measure in SELECTION_MEASURES and is_material(gap)),
        key=lambda gap: (-SEVERITIES.index(gap.severity), gap.people or 0),
    )
    return {(gap.step, *gap.attributes, *gap.group): gap for gap in ascending_gaps}


def _mark_tables(
    mark_group: Callable[[GroupResult, _GroupKey], GroupResult],
    tables: list[GroupTable],
    step: str | None,
) -> list[GroupTable]:
    marked_tables = []
    for table in tables:
        prefix = (step, *table.attributes)
        groups = [mark_group(group, (*prefix, *group.group)) for group in table.groups]
        marked_tables.append(structs.replace(table, groups=groups))
    return marked_tables
