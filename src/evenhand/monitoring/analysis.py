"""From counts by period to a record: every metric under one alpha, and the verdict."""

from typing import get_args

from evenhand.aggregation.time_series import PeriodAggregates
from evenhand.comparison.rule import get_finding_sort_key
from evenhand.config.features import RecordSettings
from evenhand.config.types import AuditMeasure
from evenhand.monitoring.alarms import iterate_mix_alarms
from evenhand.monitoring.panel import Panel
from evenhand.monitoring.panel_analysis import PanelAnalysis
from evenhand.monitoring.period_results import list_period_results
from evenhand.monitoring.schema import Alarm, AlarmKind, MonitorRecord
from evenhand.monitoring.strata import build_strata_panel
from evenhand.results.schema import Finding, InputIdentity
from evenhand.results.verdict import (
    SELECTION_MEASURES,
    SEVERITIES,
    allocate_alpha,
    compute_verdict,
    is_material,
)

MIX_ALPHA_SHARE = 0.03

_UNEVEN_FUNNEL_NOTE = (
    "Groups differ in how many people passed a stage and have no later decision. While they do, "
    "the whole funnel is not judged, though each stage is."
)
_OMITTED_STRATA_NOTE = (
    "The {count:,} smallest strata count in the pooled figures, but are not followed one by one."
)


def analyze_periods(
    aggregates: PeriodAggregates, settings: RecordSettings, input_identity: InputIdentity
) -> MonitorRecord:
    """Run every sequential test. The `text` of alarms and findings is left empty."""
    cube = aggregates.cube
    notes = list(aggregates.notes)
    panels = {"overall": Panel(aggregates)}
    if settings.by:
        panels["segments"] = Panel(aggregates, cube.segments)
    if settings.strata:
        panels["strata"], omitted_count = build_strata_panel(aggregates)
        if omitted_count:
            notes.append(_OMITTED_STRATA_NOTE.format(count=omitted_count))
    alpha_by_name = allocate_alpha(settings.alpha * (1 - MIX_ALPHA_SHARE), "overall", [*panels][1:])
    analyses = {
        name: PanelAnalysis(panel, settings, alpha_by_name[name], requires_pass=name != "strata")
        for name, panel in panels.items()
    }
    overall = analyses["overall"]
    panel = overall.panel

    alarms = list(iterate_mix_alarms(panel, settings.alpha * MIX_ALPHA_SHARE))
    findings: list[Finding] = []
    undecided = set()
    for analysis in analyses.values():
        alarms += analysis.alarms
        # A small gap in one stratum is already part of the pooled one.
        findings += [
            item for item in analysis.findings if analysis.requires_pass or is_material(item)
        ]
        undecided |= {*measures for measures in analysis.undecided_by_segment.values()}
    alarms.sort(key=_get_alarm_sort_key)
    findings.sort(key=lambda item: (SEVERITIES.index(item.severity), get_finding_sort_key(item)))

    if overall.completeness.uneven_funnel_mask.any():
        notes.append(_UNEVEN_FUNNEL_NOTE)
    segments, strata = (
        analyses[name].list_segment_statuses() if name in analyses else []
        for name in ("segments", "strata")
    )
    return MonitorRecord(
        input=input_identity,
        settings=settings,
        rows=aggregates.row_counts,
        people=round(panel.period_sizes.sum()),
        verdict=compute_verdict(findings, is_undecided=bool(undecided)),
        findings=findings,
        undecided=[measure for measure in get_args(AuditMeasure) if measure in undecided],
        alarms=[alarm for alarm in alarms if alarm.kind != "improvement"],
        improvements=[alarm for alarm in alarms if alarm.kind == "improvement"],
        tables=overall.tables,
        periods=list_period_results(
            overall.all_series, overall.completeness, overall.references, settings.alpha
        ),
        notes=notes,
        segments=segments,
        strata=[stratum for stratum in strata if stratum.verdict != "within_threshold"],
        repeated_people=cube.repeats.summary if cube.repeats else None,
    )


def _get_alarm_sort_key(alarm: Alarm) -> tuple[object, ...]:
    kind_index = get_args(AlarmKind).index(alarm.kind)
    is_secondary = alarm.measure not in SELECTION_MEASURES
    return alarm.period, bool(alarm.segment), len(alarm.attributes), kind_index, is_secondary
