"""Segments: the analyses repeated for each value of `by`, all in one flat group index."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses import SEGMENT_ANALYSES
from evenhand.auditing.analyses.adjusted_gaps import is_superseded
from evenhand.auditing.execution import AnalysisRun, execute_analyses
from evenhand.auditing.failing_strata import mark_failing_groups
from evenhand.auditing.schema import AuditRecord, SegmentResult
from evenhand.comparison.conversion import to_counts, to_optional_floats
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rule import list_required_measures
from evenhand.config.features import AuditSettings
from evenhand.config.types import AuditMeasure
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.garbage_collection import pause_garbage_collection
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import UNDECIDED, Cube
from evenhand.results.verdict import compute_verdict
from evenhand.stats.arrays import BoolArray, divide_or_nan, sum_by_key

MAX_SEGMENT_COUNT = 2_000
MAX_SEGMENT_GROUP_COUNT = 100_000  # Over all segments.


def build_segment_index(cube: Cube, segments: Attribute, settings: AuditSettings) -> GroupIndex:
    """Index the groups of each segment. Raises InputError if there are too many to report."""
    hint = t"To combine many small units in one analysis, use {Parameter('strata')}."
    if (segment_count := len(np.unique(segments.codes))) > MAX_SEGMENT_COUNT:
        raise InputError(
            t"{Parameter('by')} supports at most {MAX_SEGMENT_COUNT:,} segments; "
            t"{quote_value(segments.name)} has {segment_count:,}.",
            hint=hint,
            field="by",
        )
    groups = GroupIndex(cube if settings.strata else replace(cube, strata=None), None, segments)
    if groups.group_count > MAX_SEGMENT_GROUP_COUNT:
        raise InputError(
            t"{Parameter('by')} supports at most {MAX_SEGMENT_GROUP_COUNT:,} groups over all "
            t"segments; {quote_value(segments.name)} gives {groups.group_count:,}.",
            hint=hint,
            field="by",
        )
    return groups


@pause_garbage_collection()
def add_segments(
    record: AuditRecord, aggregates: Aggregates, groups: GroupIndex, alpha: float
) -> AuditRecord:
    """Add the result and the findings of each segment of `groups`, with `alpha` for all of them."""
    cube = groups.cube
    settings = record.settings
    run = execute_analyses(
        SEGMENT_ANALYSES, replace(aggregates, cube=cube), groups, settings, alpha
    )
    record = mark_failing_groups(record, run.findings, run.findings)
    findings = [*record.findings, *run.findings]
    findings_by_segment = defaultdict(list)
    for finding in findings:
        if not (record.adjustment and is_superseded(finding)):
            findings_by_segment[finding.segment].append(finding)
    undecided_masks = _find_undecided_segments(groups, run, settings)
    if record.adjustment:
        undecided_masks.pop("mean_gap", None)
        undecided_masks["adjusted_gap"] = _find_undecided_adjustments(groups, record)
    segments = []
    for index, segment in enumerate(_split_run(groups, run)):
        undecided = [measure for measure, mask in undecided_masks.items() if mask[index]]
        if segment.estimated:
            undecided = list(dict.fromkeys([*undecided, *segment.estimated.undecided]))
        steps = [] if record.adjustment else [tables for _, tables in segment.list_steps()]
        if any(table.prevents_pass() for tables in steps for table in tables):
            undecided.insert(0, "impact_ratio")
        verdict = compute_verdict(findings_by_segment[segment.label], is_undecided=bool(undecided))
        segments.append(structs.replace(segment, verdict=verdict, undecided=undecided))
    return structs.replace(record, segments=segments, findings=findings)


def _split_run(groups: GroupIndex, run: AnalysisRun) -> Iterator[SegmentResult]:
    """Yield each segment's figures, without its verdict."""
    cube = groups.cube
    favorable_mask = cube.favorable == 1
    rates = divide_or_nan(
        groups.sum_cells_by_segment(cube.weights * favorable_mask),
        groups.sum_cells_by_segment(cube.weights * (cube.favorable >= 0)),
    )
    for label, people, favorable, rate, fields in zip(
        groups.segment_labels,
        to_counts(groups.sum_cells_by_segment(cube.person_counts)),
        _count_people(groups, favorable_mask),
        to_optional_floats(rates),
        _split_record_fields(groups, run),
        strict=True,
    ):
        yield SegmentResult(
            label=label or "",
            verdict="inconclusive",
            people=people,
            favorable=favorable,
            rate=rate,
            **fields,
        )


def _find_undecided_adjustments(groups: GroupIndex, record: AuditRecord) -> BoolArray:
    """Mask the segments that have no adjusted gap, or an inconclusive one."""
    gaps = [gap for gap in record.adjusted if len(gap.attributes) == 1]
    decided_labels = {gap.segment for gap in gaps}
    decided_labels -= {gap.segment for gap in gaps if gap.verdict == "inconclusive"}
    return np.array([label not in decided_labels for label in groups.segment_labels])


def _count_people(groups: GroupIndex, cell_mask: BoolArray) -> list[int]:
    return to_counts(groups.sum_cells_by_segment(groups.cube.person_counts * cell_mask))


def _split_record_fields(groups: GroupIndex, run: AnalysisRun) -> list[dict[str, Any]]:
    """Give each segment its own tables, and its own totals for each stage and class."""
    cube = groups.cube
    segment_count = len(groups.segment_labels)
    # Tables are ordered by crossing and then by segment.
    slices = [slice(index, None, segment_count) for index in range(segment_count)]
    record_fields = run.record_fields
    fields: list[dict[str, Any]] = [
        {"tables": record_fields["tables"][tables], "stages": [], "classes": []}
        for tables in slices
    ]
    for segment_fields, estimated in zip(fields, record_fields.get("estimated", []), strict=False):
        segment_fields["estimated"] = estimated
    for stage, decision in zip(record_fields.get("stages", []), cube.stages, strict=True):
        masks = (decision >= 0, decision == 1, decision == UNDECIDED)
        totals = zip(fields, slices, *(_count_people(groups, mask) for mask in masks), strict=True)
        for segment_fields, tables, entered, passed, pending in totals:
            segment_fields["stages"].append(
                structs.replace(
                    stage,
                    entered=entered,
                    passed=passed,
                    pending=pending,
                    tables=stage.tables[tables],
                )
            )
    for decision_class in record_fields.get("classes", []):
        assert cube.classes is not None
        class_mask = cube.classes.codes == cube.classes.labels.index(decision_class.name)
        for segment_fields, tables, size in zip(
            fields, slices, _count_people(groups, class_mask), strict=True
        ):
            segment_fields["classes"].append(
                structs.replace(decision_class, tables=decision_class.tables[tables], n=size)
            )
    return fields


def _find_undecided_segments(
    groups: GroupIndex, run: AnalysisRun, settings: AuditSettings
) -> dict[AuditMeasure, BoolArray]:
    """Mask, for each measure that a pass requires, the segments in which it is undecided."""
    segment_count = len(groups.segment_labels)
    group_segments = groups.table_indices % segment_count
    masks = {}
    for result in run.results:
        required_measures = {*list_required_measures(settings.limits), *result.undecided_measures}
        for measure, is_decided in result.is_decided_by_measure.items():
            if measure in required_measures:
                undecided_mask = ~np.broadcast_to(is_decided, groups.group_count)
                masks[measure] = sum_by_key(group_segments, undecided_mask, segment_count) > 0
    return masks
