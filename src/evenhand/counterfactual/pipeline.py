"""From observations to a record."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from evenhand.config.features import CounterfactualRecordSettings
from evenhand.config.options import Settings, project_settings
from evenhand.counterfactual.analysis import SegmentAnalysis
from evenhand.counterfactual.descriptions import describe_finding
from evenhand.counterfactual.observations import Observations
from evenhand.counterfactual.schema import CallCounts, CounterfactualRecord
from evenhand.exceptions import InputError, quote_value
from evenhand.preprocessing.attributes import Attribute
from evenhand.results.schema import Finding, InputIdentity, RowCounts
from evenhand.results.verdict import SEVERITIES, allocate_alpha, compute_verdict


def build_record(
    observations: Observations,
    settings: Settings,
    input_identity: InputIdentity,
    *,
    notes: Sequence[str],
    segments: Attribute | None = None,
    model: str | None = None,
    calls: CallCounts | None = None,
    rows: RowCounts | None = None,
) -> CounterfactualRecord:
    """Analyse each of `segments`, or all the observations, under one `alpha`."""
    record_settings = project_settings(settings, CounterfactualRecordSettings)
    parts: dict[str | None, Observations] = {None: observations}
    if segments is not None:
        parts = {
            segments.labels[code]: observations.select_rows(segments.codes == code)
            for code in np.unique(segments.codes).tolist()
        }
    for label, part in parts.items():
        if np.isnan(part.scores).all():
            location = f" in {quote_value(label)}" if label else ""
            raise InputError(f"There is no usable score{location}.", field="score")
    analyses = [SegmentAnalysis(part, record_settings, label) for label, part in parts.items()]
    allocation = allocate_alpha(record_settings.alpha, None, analyses)
    findings = [*analysis.find_findings(alpha) for analysis, alpha in allocation.items()]
    findings.sort(key=_get_sort_key)
    results = [analysis.build_result() for analysis in analyses]
    is_undecided = any(result.obstacles for result in results)
    record = CounterfactualRecord(
        input=input_identity,
        settings=record_settings,
        model=model,
        score_kind=observations.score_kind,
        has_sampled_stimuli=observations.has_sampled_stimuli,
        calls=calls,
        rows=rows,
        verdict=compute_verdict(findings, is_undecided=is_undecided),
        findings=findings,
        undecided=["counterfactual_gap"] if is_undecided else [],
        effects=[*analysis.list_effects() for analysis in analyses],
        segments=results,
        notes=list(notes),
    )
    findings = [replace(finding, text=describe_finding(finding, record)) for finding in findings]
    return replace(record, findings=findings)


def _get_sort_key(finding: Finding) -> tuple[object, ...]:
    return (
        SEVERITIES.index(finding.severity),
        len(finding.attributes),
        finding.measure,
        -abs(finding.value or 0),
    )
