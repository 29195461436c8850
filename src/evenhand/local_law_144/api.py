"""`ll144`: from data to the tables and summary of a Local Law 144 bias audit."""

import datetime
from collections.abc import Mapping
from typing import Any

from evenhand.aggregation.group_by import aggregate_rows
from evenhand.auditing.pipeline import finalize_record
from evenhand.config.columns import get_columns
from evenhand.config.tables import AcceptancesLike, ReportDetailsLike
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
from evenhand.io.opening import open_source
from evenhand.local_law_144.analysis import analyze_categories
from evenhand.local_law_144.result import LocalLaw144Result
from evenhand.local_law_144.settings import (
    build_law_settings,
    get_aggregation_settings,
    get_category_columns,
)
from evenhand.progress import report_progress
from evenhand.results.schema import InputIdentity


def ll144(
    data: Any,
    sex: str | None = None,
    race: str | None = None,
    ethnicity: str | None = None,
    *,
    leave_out: Mapping[str, str] | None = None,
    unknown: ScopedLabelValues | None = None,
    known: ScopedLabelValues | None = None,
    merge: Mapping[str, Mapping[Any, Label]] | None = None,
    decision: str | None = None,
    favorable: LabelValues | None = None,
    adverse: LabelValues | None = None,
    otherwise: LabelValues | None = None,
    exclude: ScopedLabelValues | None = None,
    classes: bool | None = None,
    score: str | None = None,
    higher_is: Side | None = None,
    cutoff: float | None = None,
    top: int | None = None,
    count: str | None = None,
    total: str | None = None,
    selected: str | None = None,
    not_selected: str | None = None,
    audit_date: datetime.date | str | None = None,
    in_use_since: datetime.date | str | None = None,
    data_source: str | None = None,
    auditor: str | None = None,
    period: str | int | None = None,
    threshold: float | None = None,
    max_adverse_ratio: float | None = None,
    alpha: float | None = None,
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
) -> LocalLaw144Result:
    """Compute selection or scoring rates and impact ratios by sex, race/ethnicity and both.

    Give the tool's output as `decision`, as `score`, or as `total` with `selected`. The summary
    shows a gap for each of `audit_date`, `in_use_since`, `data_source` and `auditor` not given.

    Args:
        data: Any file or frame that `audit` takes.
        sex: The column of sex.
        race: The column of race, or of race and ethnicity together.
        ethnicity: The column of Hispanic or Latino, where it is separate from `race`.
        leave_out: Categories under 2% of the data that get no ratio, each with its justification.
        unknown: Labels that mean "not disclosed", in any column or as `{column: labels}`.
        known: Labels to show as groups outside the rule's categories.
        merge: Labels to count as others, as `{column: {old: new}}`.
        decision: The column of decisions.
        favorable: The decision values that are good for the person.
        adverse: The decision values that are bad for the person, in place of `favorable`.
        otherwise: The decision values that count as the opposite, or "*" for all the rest.
        exclude: The decision values whose rows are excluded.
        classes: Add three tables for each decision value. `favorable` is then optional.
        score: The column of scores. Without `cutoff` or `top`, the rate is the scoring rate: the
            share beyond the median.
        higher_is: Whether a higher score is "favorable" or "adverse" for the person.
        cutoff: The lowest score that is a positive decision.
        top: The number of highest scores that are positive decisions, with ties included.
        count: The column of how many people each row stands for.
        total: In a table of counts, the column of people considered.
        selected: In a table of counts, the column of people selected.
        not_selected: In a table of counts, the column of people who got the adverse result.
        audit_date: The date of this audit.
        in_use_since: The date on which the tool came into use.
        data_source: The source and explanation of the data.
        auditor: The independent auditor.
        period: The period audited, such as "2026-07", so that `monitor` can use the record.
        threshold: The lowest acceptable impact ratio in Evenhand's verdict. Default 0.8.
        max_adverse_ratio: The highest acceptable ratio of unfavourable rates, or of error rates.
            Defaults to 1.5.
        alpha: The probability of any false finding. Default 0.05.
        fail_on: The verdict at which `check` fails: "disparity" or "inconclusive".
        accept: Findings that do not fail the gate until they expire.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        min_cell: Hide every count under this.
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
        policy: A TOML file of these settings, which may also serve `audit`. Keywords override it.

    Returns:
        An audit with three tables, which prints as the summary to publish.

    Raises:
        InputError: The data or the settings cannot be used as given, or a label has no category.

    Example:
        >>> import evenhand
        >>> hiring = evenhand.datasets.hiring()
        >>> result = evenhand.ll144(
        ...     hiring, sex="sex", race="race", score="model_score", higher_is="favorable"
        ... )
        >>> [len(table.groups) for table in result.tables]
        [2, 7, 14]
    """
    settings = build_law_settings(locals())
    columns = get_columns(settings) | get_category_columns(settings)
    with open_source(data, columns, settings) as source:
        report_progress("Reading and counting")
        aggregates = aggregate_rows(source, get_aggregation_settings(settings))
        report_progress("Comparing categories")
        input_identity = InputIdentity(*source.get_identity())
    record = analyze_categories(aggregates, settings, input_identity)
    return LocalLaw144Result(finalize_record(record), source.paths)
