"""`monitor`: from dated rows or saved audits to a result."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

from evenhand.aggregation.time_series import aggregate_by_period
from evenhand.config.columns import get_columns
from evenhand.config.features import AggregationSettings, MonitorSettings, RecordSettings
from evenhand.config.loading import build_settings
from evenhand.config.options import project_settings
from evenhand.config.tables import AcceptancesLike, LimitsLike, ReportDetailsLike
from evenhand.config.types import (
    ColumnNames,
    DateOrder,
    DecimalMark,
    FailOn,
    Frequency,
    Label,
    LabelValues,
    PathLike,
    ScopedLabelValues,
    Side,
)
from evenhand.io.opening import open_source
from evenhand.monitoring.analysis import analyze_periods
from evenhand.monitoring.estimated import split_cells_by_membership
from evenhand.monitoring.report.descriptions import add_descriptions
from evenhand.monitoring.result import MonitorResult
from evenhand.monitoring.saved_audits.aggregates import rebuild_aggregates
from evenhand.monitoring.saved_audits.loading import SavedAudit, load_saved_audits
from evenhand.monitoring.saved_audits.series import build_series
from evenhand.monitoring.saved_audits.settings import SavedAuditSettings, resolve_settings
from evenhand.monitoring.validation import validate_row_settings
from evenhand.progress import report_progress
from evenhand.results.schema import InputIdentity

DEFAULT_FREQUENCY: Frequency = "month"


def monitor(
    data: Any,
    groups: ColumnNames | None = None,
    *,
    time: str | None = None,
    every: Frequency | None = None,
    bands: Mapping[str, float | Iterable[float]] | None = None,
    reference: Mapping[str, Label] | None = None,
    unknown: ScopedLabelValues | None = None,
    known: ScopedLabelValues | None = None,
    merge: Mapping[str, Mapping[Any, Label]] | None = None,
    decision: str | None = None,
    favorable: LabelValues | None = None,
    adverse: LabelValues | None = None,
    otherwise: LabelValues | None = None,
    exclude: ScopedLabelValues | None = None,
    score: str | None = None,
    higher_is: Side | None = None,
    cutoff: float | None = None,
    stages: ColumnNames | None = None,
    furthest_stage: Mapping[str, Iterable[Label]] | None = None,
    outcome: str | None = None,
    outcome_positive: LabelValues | None = None,
    outcome_negative: LabelValues | None = None,
    count: str | None = None,
    total: str | None = None,
    selected: str | None = None,
    not_selected: str | None = None,
    weight: str | None = None,
    probabilities: Mapping[str, str] | None = None,
    person_id: str | Literal[False] | None = None,
    by: ColumnNames | None = None,
    strata: ColumnNames | None = None,
    threshold: float | None = None,
    max_adverse_ratio: float | None = None,
    alpha: float | None = None,
    limits: LimitsLike | None = None,
    fail_on: FailOn | None = None,
    accept: AcceptancesLike | None = None,
    report: ReportDetailsLike | None = None,
    sheet: str | None = None,
    table: str | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    header: ColumnNames | None = None,
    join: Any = None,
    on: ColumnNames | None = None,
    join_sheet: str | None = None,
    birth_date: str | None = None,
    as_of: str | datetime.date | None = None,
    policy: PathLike | None = None,
) -> MonitorResult:
    """Compare groups period by period, and raise an alarm when a gap appears, changes or widens.

    The tests are anytime-valid, so rerunning as data arrives adds no false alarms.

    Args:
        data: Dated rows, in any file or frame that `audit` takes. Or saved audits: files, a
            directory, results, or a mapping from period label to either. Saved audits bring their
            own settings; `reference`, `threshold`, `alpha`, `limits`, `fail_on`, `accept` and
            `report` may be given anew.
        groups: The columns of protected attributes. Their intersections are monitored too.
        time: The column of decision dates or period labels. Required for rows.
        every: The length of a period: "week", "month" (default), "quarter" or "year".
        bands: The band edges of each numeric attribute, such as `{"age": 40}`.
        reference: A fixed comparison group for an attribute, such as `{"race": "White"}`.
        unknown: Group labels that mean "not disclosed", in any column or as `{column: labels}`.
        known: Labels that are groups, though they look like unknowns.
        merge: Labels to count as others, as `{column: {old: new}}`.
        decision: The column of decisions.
        favorable: The decision values that are good for the person.
        adverse: The decision values that are bad for the person, in place of `favorable`.
        otherwise: The decision values that count as the opposite, or "*" for all the rest.
        exclude: The decision values whose rows are excluded.
        score: The column of model scores. Requires `cutoff`, `decision` or `stages`.
        higher_is: Whether a higher score is "favorable" or "adverse" for the person.
        cutoff: The lowest score that is a positive decision.
        stages: The columns of a funnel's steps, in order, in place of `decision`.
        furthest_stage: A funnel from the column with the last stage reached, as {column: stages}.
        outcome: The column of ground truth. Adds error rates and, with `score`, calibration.
        outcome_positive: The outcome values of the event, unless 1, true or yes.
        outcome_negative: The outcome values of its absence, where there are several.
        count: The column of how many people each row stands for.
        total: In a table of counts, the column of people considered.
        selected: In a table of counts, the column of people favoured.
        not_selected: In a table of counts, the column of people who got the adverse result.
        weight: The column of sampling weights.
        probabilities: In place of `groups`, columns of membership probabilities: {group: column}.
        person_id: The column that identifies a person with several rows. By default it is
            detected. False takes every row to be a different person.
        by: The columns whose values are each followed separately, such as a job group.
        strata: The columns within whose values people are compared, such as a site.
        threshold: The lowest acceptable impact ratio. Default 0.8.
        max_adverse_ratio: The highest acceptable ratio of unfavourable rates, or of error rates.
            Defaults to 1.5.
        alpha: The probability of any false alarm, over all runs together. Default 0.05.
        limits: The largest tolerated gaps, such as `{"equal_opportunity": 0.05}`.
        fail_on: The verdict at which `check` fails: "disparity" or "inconclusive".
        accept: Findings that do not fail the gate until they expire.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        sheet: The sheet of a workbook.
        table: The table in a DuckDB or SQLite file.
        encoding: The encoding of a text file, where it is not detected.
        decimal: The decimal mark, where numbers are ambiguous.
        date_order: "dmy" or "mdy", where dates are ambiguous.
        header: The column names, in order, of a file that has no header row.
        join: A second file or frame, such as demographics, whose columns are added to `data`.
        on: The key columns of `join`. Write "COL=OTHER" if it names one differently.
        join_sheet: The sheet of `join`, where several have its key.
        birth_date: The column with the date of birth, from which the column "age" is made.
        as_of: The date on which age is measured, or a column of dates.
        policy: A TOML file of these settings. Keywords override it.

    Returns:
        The periods, the alarms, and the findings and verdict at the last period.

    Raises:
        InputError: The data or the settings cannot be used as given.

    Example:
        >>> import evenhand
        >>> loans = evenhand.datasets.lending()
        >>> result = evenhand.monitor(
        ...     loans, "group", time="date", decision="decision", favorable="Approved"
        ... )
        >>> [(finding.group, finding.pattern) for finding in result.findings]
        [(['B'], 'lasting')]
    """
    arguments = {key: value for key, value in locals().items() if value is not None}
    # Which policy keys are valid depends on the kind of input, which `time` helps to detect.
    requested = build_settings(SavedAuditSettings, arguments)
    if audits := load_saved_audits(data, has_time_column=bool(requested.time)):
        return _monitor_saved_audits(audits, requested, arguments.keys())
    return _monitor_rows(data, build_settings(MonitorSettings, arguments))


def _monitor_rows(data: Any, requested: MonitorSettings) -> MonitorResult:
    validate_row_settings(requested)
    assert requested.time
    frequency = requested.every or DEFAULT_FREQUENCY
    settings = project_settings(requested, RecordSettings, every=frequency)
    with open_source(data, get_columns(settings) | {requested.time: "time"}, requested) as source:
        report_progress("Reading and counting")
        aggregation = project_settings(settings, AggregationSettings)
        aggregates = aggregate_by_period(source, aggregation, requested.time, frequency)
        input_identity = InputIdentity(*source.get_identity())
    if settings.probabilities:
        aggregates = split_cells_by_membership(aggregates, list(settings.probabilities))
    report_progress("Following groups through time")
    record = analyze_periods(aggregates, settings, input_identity)
    return MonitorResult(add_descriptions(record), source.paths)


def _monitor_saved_audits(
    audits: Sequence[SavedAudit], requested: SavedAuditSettings, passed_keywords: Collection[str]
) -> MonitorResult:
    series = build_series(audits)
    last_period = max(series.records)
    settings = resolve_settings(
        series.records[last_period], last_period.frequency, requested, passed_keywords
    )
    audit_count = len(series.records)
    name = "1 saved audit" if audit_count == 1 else f"{audit_count:,} saved audits"
    aggregates = rebuild_aggregates(series, settings)
    record = analyze_periods(aggregates, settings, InputIdentity(name, None))
    return MonitorResult(add_descriptions(record), [audit.path for audit in audits if audit.path])
