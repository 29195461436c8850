"""A monitor's record as a document."""

from evenhand.config.features import RecordSettings
from evenhand.monitoring.report.alarms import build_alarms_section, build_all_alarms_section
from evenhand.monitoring.report.status_table import build_segment_table, build_status_table
from evenhand.monitoring.report.summary import (
    build_summary,
    get_headline,
    list_caveats,
    list_distinct_findings,
    list_next_steps,
)
from evenhand.monitoring.report.trends import TableTrend
from evenhand.monitoring.schema import MonitorRecord
from evenhand.reporting.document import Document, Section
from evenhand.reporting.findings import (
    MAX_CALLOUT_COUNT,
    build_all_findings_section,
    build_finding_callout,
    build_findings_section,
)
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.phrases import (
    describe_repeated_people,
    describe_weighting,
    format_alpha,
    format_sample_size,
    format_threshold,
)
from evenhand.reporting.sections import (
    assemble_document,
    build_method_section,
    build_reading_section,
    list_report_details,
)


def build_document(record: MonitorRecord) -> Document:
    """Build the report of `record`."""
    trends = [TableTrend(record, index) for index in range(len(record.tables))]
    sections = [
        _build_current_findings_section(record),
        _build_segments_section(record),
        build_alarms_section(record),
        *(_build_trend_section(trend, record) for trend in trends),
        build_all_findings_section(record.findings, p_value_column=None),
        build_all_alarms_section(record),
        Section("Every period", [trend.build_period_table() for trend in trends], is_appendix=True),
        build_reading_section(
            record.rows, [*describe_repeated_people(record.repeated_people), *record.notes]
        ),
        build_method_section(_list_method_points(record.settings)),
        build_legal_section("four_fifths", "eu_ai_act"),
    ]
    period_range = " to ".join(dict.fromkeys((record.periods[0].period, record.periods[-1].period)))
    return assemble_document(
        record,
        title="Bias monitor",
        subtitle_parts=[format_sample_size(record.people, record.repeated_people), period_range],
        verdict=get_headline(record),
        summary=build_summary(record),
        sections=sections,
        next_steps=list_next_steps(record),
        details=list_report_details(record.settings.report),
    )


def _build_current_findings_section(record: MonitorRecord) -> Section:
    findings = list_distinct_findings(record)[:MAX_CALLOUT_COUNT]
    return build_findings_section(
        [build_finding_callout(finding, record.settings.accept) for finding in findings],
        empty_text="No disparity is shown at present.",
        omitted_count=len(record.findings) - len(findings),
        notes=list_caveats(record),
    )


def _build_segments_section(record: MonitorRecord) -> Section:
    settings = record.settings
    tables = [
        build_segment_table(name or "", segments, record.findings, settings)
        for name, segments in (
            (" and ".join(settings.by), record.segments),
            (settings.strata_name, record.strata),
        )
        if segments
    ]
    return Section("Each part on its own", [*tables])


def _build_trend_section(trend: TableTrend, record: MonitorRecord) -> Section:
    status_table = build_status_table(trend.table, record.findings, trend.settings)
    return Section(f"By {trend.name}", [status_table, *trend.iterate_charts()])


def _list_method_points(settings: RecordSettings) -> list[str]:
    threshold = format_threshold(settings)
    stratum = (
        f"{settings.every} and {settings.strata_name}" if settings.strata_name else settings.every
    )
    points = [
        f"People are compared only with others of the same {stratum}, so a drift in the overall "
        "rate or volume raises no alarm.",
        "All groups, measures and kinds of alarm share one budget. A stable process that treats "
        f"groups alike gets any alarm with a chance of at most {format_alpha(settings)}, however "
        "long it runs and however often it is looked at.",
        "Disparity: an exact e-value shows that the rates differ, and the ratio is below "
        f"{threshold}, or that of the unfavourable rates is over {settings.max_adverse_ratio:g} "
        "(or an error rate is past its limits). It stands until the figure is back within them. "
        "A finding's interval is for its own periods, which were chosen for their gap.",
        "Change: a large-sample e-value shows that the ratio differs from what it was. Widening: "
        "after a change, a steady slope fits far better than one step. Mix: a group's share of the "
        "people has moved. These alarms do not set the verdict.",
        "Within: since the last change, a bound that holds at every look is within both limits "
        "against every comparator; the past year passes an audit, whatever its missing decisions "
        "and groups are; and the latest periods are not slipping past a limit.",
        "An alarm shows an association. It does not show the cause, or anyone's intent.",
    ]
    if settings.outcome:
        points.append(
            "Error rates leave out a period until its outcomes are nine-tenths as complete as "
            "those of earlier periods."
        )
    return points + describe_weighting(settings)
