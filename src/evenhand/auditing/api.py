"""`audit`: from data to a result."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from evenhand.aggregation.group_by import aggregate_rows
from evenhand.auditing.pipeline import finalize_record, run_analyses
from evenhand.auditing.result import AuditResult
from evenhand.config.columns import get_columns
from evenhand.config.features import AggregationSettings, AuditSettings, RecordSettings
from evenhand.config.loading import build_settings
from evenhand.config.options import project_settings
from evenhand.config.tables import AcceptancesLike, LimitsLike, ReportDetailsLike
from evenhand.config.types import (
    ColumnNames,
    DateOrder,
    DecimalMark,
    FailOn,
    Label,
    LabelValues,
    PathLike,
    ScopedLabelValues,
    Side,
)
from evenhand.config.validation import validate_aggregation_settings, validate_controls
from evenhand.io.opening import open_source
from evenhand.periods import parse_period
from evenhand.progress import report_progress
from evenhand.results.schema import InputIdentity
lazy from evenhand.aggregation.model_rows import aggregate_and_load_rows


def audit(
    data: Any,
    groups: ColumnNames | None = None,
    *,
    bands: Mapping[str, float | Iterable[float]] | None = None,
    reference: Mapping[str, Label] | None = None,
    unknown: ScopedLabelValues | None = None,
    known: ScopedLabelValues | None = None,
    merge: Mapping[str, Mapping[Any, Label]] | None = None,
    probabilities: Mapping[str, str] | None = None,
    decision: str | None = None,
    favorable: LabelValues | None = None,
    adverse: LabelValues | None = None,
    otherwise: LabelValues | None = None,
    exclude: ScopedLabelValues | None = None,
    score: str | None = None,
    higher_is: Side | None = None,
    cutoff: float | None = None,
    top: int | None = None,
    stages: ColumnNames | None = None,
    furthest_stage: Mapping[str, Iterable[Label]] | None = None,
    amount: str | None = None,
    outcome: str | None = None,
    outcome_positive: LabelValues | None = None,
    outcome_negative: LabelValues | None = None,
    actual: str | None = None,
    count: str | None = None,
    total: str | None = None,
    selected: str | None = None,
    not_selected: str | None = None,
    weight: str | None = None,
    person_id: str | Literal[False] | None = None,
    by: ColumnNames | None = None,
    strata: ColumnNames | None = None,
    controls: ColumnNames | None = None,
    categories: ColumnNames | None = None,
    classes: bool | None = None,
    compare: str | None = None,
    period: str | int | None = None,
    threshold: float | None = None,
    max_adverse_ratio: float | None = None,
    alpha: float | None = None,
    limits: LimitsLike | None = None,
    fail_on: FailOn | None = None,
    accept: AcceptancesLike | None = None,
    report: ReportDetailsLike | None = None,
    min_cell: int | None = None,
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
) -> AuditResult:
    """Test which groups are treated worse by a decision, and estimate by how much.

    Name the protected `groups`, and the decision in one of these ways:

        decision="status", favorable="Hired"       (or adverse=...)
        score="risk", higher_is="adverse"          (with cutoff= or top=, if there is one)
        total="applicants", selected="hired"
        stages=["screen", "offer"], favorable="Pass"
        amount="salary", higher_is="favorable"

    Args:
        data: A file, several files, or a pandas, polars, PyArrow, DuckDB, Ibis or PySpark frame.
        groups: The protected attributes. Their intersections are audited too.
        bands: Edges that cut a numeric attribute, such as {"age": [40]}. Each starts a band.
        reference: A fixed comparison group per attribute. By default, the highest rate.
        unknown: Labels that mean "not disclosed", in any column or as `{column: labels}`.
        known: Labels that are groups, though they look like unknowns or totals.
        merge: Labels to count as others, as {column: {old: new}}.
        probabilities: Columns of membership probabilities, as {group: column}.
        decision: The column with the decision.
        favorable: The decision's values that are good for the person.
        adverse: The decision's values that are bad for the person, in place of `favorable`.
        otherwise: Values that count as the opposite side, or "*" for all the rest.
        exclude: Values whose rows are left out.
        score: The column with a model's numeric score.
        higher_is: Whether a higher `score` or `amount` is "favorable" or "adverse".
        cutoff: A positive decision is a score >= `cutoff`. By default, the split is at the median.
        top: A positive decision is one of the `top` highest scores, ties included.
        stages: The columns of a funnel, in order, in place of `decision`.
        furthest_stage: A funnel from the column with the last stage reached, as {column: stages}.
        amount: The column with a numeric decision, such as pay.
        outcome: The column with the event that a positive decision predicts. Adds error rates.
        outcome_positive: The event's values, unless they are 1, true or yes.
        outcome_negative: The values for its absence, where there are several.
        actual: The column with the true value that `amount` predicts.
        count: The column with the number of people that each row stands for.
        total: In a table of counts, the column with the number considered.
        selected: In a table of counts, the column with the number favoured.
        not_selected: In a table of counts, the column of people who got the adverse result.
        weight: The column with sampling weights, which are not counts.
        person_id: The column that identifies a person with several rows. By default it is
            detected. False takes every row to be a different person.
        by: The columns, such as a job group, for whose every value there is a separate analysis.
        strata: The columns, such as a requisition or site, within which groups are compared.
        controls: Legitimate factors, such as grade. The verdict follows the gap left after them.
        categories: The controls whose numbers are codes.
        classes: Whether to add a table for each value of `decision`.
        compare: The column with a second decision or score for the same people.
        period: The period audited, such as "2026-07", so that `monitor` can use the record.
        threshold: The lowest acceptable impact ratio, in (0, 1]. Defaults to 0.8.
        max_adverse_ratio: The highest acceptable ratio of unfavourable rates, or of error rates.
            Defaults to 1.5.
        alpha: The probability of any false alarm, at most 0.5. Defaults to 0.05.
        limits: The largest tolerated gap per measure, such as {"equal_opportunity": 0.05}.
        fail_on: The verdict at which `check` fails: "disparity" or "inconclusive".
        accept: Findings that do not fail `check` until they expire.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        min_cell: Hide every count under this, in a result that is to be published.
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
        policy: A TOML file that supplies any of these keywords. Arguments override it.

    Raises:
        InputError: The data or the settings cannot be used. Its `field` names the keyword.

    Example:
        >>> import evenhand
        >>> data = evenhand.datasets.lending()
        >>> result = evenhand.audit(data, "group", decision="decision", favorable="Approved")
        >>> result.verdict, result.findings[0].group
        ('disparity', ['B'])
    """
    settings = build_settings(AuditSettings, locals())
    validate_aggregation_settings(settings)
    validate_controls(settings, settings.controls)
    if settings.period is not None:
        parse_period(settings.period)
    columns = dict.fromkeys(settings.controls, "controls") | get_columns(settings)
    with open_source(data, columns, settings) as source:
        report_progress("Reading and counting")
        if settings.fits_model:
            aggregates = aggregate_and_load_rows(source, settings)
        else:
            aggregates = aggregate_rows(source, project_settings(settings, AggregationSettings))
        report_progress("Comparing groups")
        input_identity = InputIdentity(*source.get_identity())
    record = run_analyses(aggregates, project_settings(settings, RecordSettings), input_identity)
    return AuditResult(finalize_record(record), source.paths)
