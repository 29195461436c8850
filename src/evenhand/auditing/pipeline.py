"""From aggregates to a record: every enabled analysis, the verdict, then suppression and text."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses import ANALYSES, adjusted_gaps
from evenhand.auditing.analyses.protocol import AnalysisResult
from evenhand.auditing.execution import execute_analyses
from evenhand.auditing.failing_strata import STRATUM_ALPHA_SHARE, add_stratum_gaps
from evenhand.auditing.schema import AuditRecord
from evenhand.auditing.segments import add_segments, build_segment_index
from evenhand.auditing.suppression import suppress_small_cells
from evenhand.comparison.conversion import compute_weighted_share
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rule import get_finding_sort_key, list_required_measures
from evenhand.comparison.strata import build_stratum_index
from evenhand.config.features import RecordSettings
from evenhand.config.types import AuditMeasure
from evenhand.reporting.finding_text import describe_finding
from evenhand.results.schema import InputIdentity
from evenhand.results.verdict import compute_verdict


def run_analyses(
    aggregates: Aggregates,
    settings: RecordSettings,
    input_identity: InputIdentity,
    groups: GroupIndex | None = None,
) -> AuditRecord:
    """Run the enabled analyses under one `settings.alpha`, and compute the verdict.

    `groups` defaults to every crossing of the cube's attributes. Pass the record to
    `finalize_record` before showing it.
    """
    cube = aggregates.cube
    groups = groups or GroupIndex(cube)
    segment_groups = build_segment_index(cube, cube.segments, settings) if cube.segments else None
    stratum_groups = build_stratum_index(groups)
    stratum_alpha = settings.alpha * STRATUM_ALPHA_SHARE if stratum_groups else 0
    # Segments are also combined, which shows a gap that is too small to show in any one of them.
    alpha = (settings.alpha - stratum_alpha) / (2 if segment_groups else 1)
    run = execute_analyses(ANALYSES, aggregates, groups, settings, alpha)
    record = AuditRecord(
        input=input_identity,
        settings=settings,
        rows=aggregates.row_counts,
        people=round(cube.person_counts.sum()),
        favorable=cube.count_people(cube.favorable == 1),
        rate=compute_weighted_share(cube.weights, cube.favorable == 1, cube.favorable >= 0),
        verdict="inconclusive",
        findings=[],
        undecided=[],
        tables=[],
        notes=aggregates.notes,
        repeated_people=cube.repeats.summary if cube.repeats else None,
    )
    record = replace(record, **run.record_fields, findings=run.findings)
    record = replace(record, undecided=_list_undecided_measures(record, run.results))
    if segment_groups is not None:
        record = add_segments(record, aggregates, segment_groups, alpha)
    if stratum_groups is not None:
        record = add_stratum_gaps(record, aggregates, stratum_groups, stratum_alpha)
    # A pass needs every segment's, however well they do together.
    undecided = [*record.undecided, *(name for item in record.segments for name in item.undecided)]
    record = replace(
        record,
        findings=sorted(record.findings, key=get_finding_sort_key),
        undecided=sorted(dict.fromkeys(undecided), key=lambda measure: measure != "impact_ratio"),
    )
    record = adjusted_gaps.supersede_raw_results(record)
    verdict = compute_verdict(record.findings, is_undecided=bool(record.undecided))
    return replace(record, verdict=verdict)


def finalize_record(record: AuditRecord) -> AuditRecord:
    """Suppress small cells and then write the findings' texts, which could reveal them."""
    record = suppress_small_cells(record)
    segment_labels = {segment.label for segment in record.segments}
    findings = []
    for finding in record.findings:
        is_stratum = finding.segment is not None and finding.segment not in segment_labels
        text = describe_finding(finding, record.settings, is_stratum=is_stratum)
        findings.append(replace(finding, text=text))
    return replace(record, findings=findings)


def _list_undecided_measures(
    record: AuditRecord, results: Sequence[AnalysisResult]
) -> list[AuditMeasure]:
    """List the measures that prevent a pass."""
    undecided: list[AuditMeasure] = []
    if any(table.prevents_pass() for table in record.get_verdict_tables()):
        undecided.append("impact_ratio")
    for measure in list_required_measures(record.settings.limits):
        if not any(np.all(result.is_decided_by_measure.get(measure, False)) for result in results):
            undecided.append(measure)
    for result in results:
        undecided += result.undecided_measures
    return undecided
