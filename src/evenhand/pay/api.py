"""`audit_pay`: from data to a result."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from evenhand.config.columns import get_columns
from evenhand.config.features import PaySettings
from evenhand.config.loading import build_settings
from evenhand.config.tables import AcceptancesLike, LimitsLike, ReportDetailsLike
from evenhand.config.types import (
    ColumnNames,
    DateOrder,
    DecimalMark,
    FailOn,
    Label,
    PathLike,
    ScopedLabelValues,
)
from evenhand.config.validation import (
    build_role_conflict_error,
    validate_columns,
    validate_controls,
    validate_group_count,
)
from evenhand.exceptions import InputError, Parameter
from evenhand.io.opening import open_source
from evenhand.pay.computation import analyze_payroll
from evenhand.pay.loading import load_payroll
from evenhand.pay.result import PayResult
from evenhand.periods import parse_period
from evenhand.progress import report_progress
from evenhand.results.schema import InputIdentity


def audit_pay(
    data: Any,
    groups: ColumnNames | None = None,
    *,
    pay: str | None = None,
    bonus: str | None = None,
    hours: str | None = None,
    fte: str | None = None,
    controls: ColumnNames | None = None,
    categories: ColumnNames | None = None,
    by: ColumnNames | None = None,
    budget: float | None = None,
    statement: Literal["eu", "uk"] | None = None,
    period: str | int | None = None,
    bands: Mapping[str, float | Iterable[float]] | None = None,
    reference: Mapping[str, Label] | None = None,
    unknown: ScopedLabelValues | None = None,
    known: ScopedLabelValues | None = None,
    merge: Mapping[str, Mapping[Any, Label]] | None = None,
    person_id: str | Literal[False] | None = None,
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
) -> PayResult:
    """Measure raw and adjusted pay gaps, and the cost of closing them.

    Args:
        data: A file, several files, or a frame, with a row for each worker.
        groups: The protected attributes.
        pay: The column with basic pay.
        bonus: The column with bonuses and other variable pay. A blank is no bonus.
        hours: The column with the hours that `pay` covers. Hourly pay is then compared.
        fte: The column with each worker's share of full time, in place of `hours`.
        controls: Legitimate factors, such as grade. The verdict follows the gap left after them.
        categories: The controls whose numbers are codes.
        by: The columns with the category of worker. Each category is also analysed alone.
        budget: The most to spend on raises, in the unit of `pay`.
        statement: Make the report the indicators that the "eu" or the "uk" asks to be published.
        period: The period audited, such as "2026", by which a model card dates the record.
        bands: Edges that cut a numeric attribute, such as {"age": [40]}. Each starts a band.
        reference: A fixed comparison group per attribute. By default, the highest paid.
        unknown: Labels that mean "not disclosed".
        known: Labels that are groups, though they look like unknowns or totals.
        merge: Labels to count as others, as {column: {old: new}}.
        person_id: The column that identifies a person. By default it is detected.
        alpha: The probability of any false alarm, at most 0.5. Defaults to 0.05.
        limits: The limits "adjusted_gap" (0.01) and "adjusted_gap_bound" (0.05).
        fail_on: The verdict at which `check` fails: "disparity" or "inconclusive".
        accept: Findings that do not fail `check` until they expire.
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
        policy: A TOML file that supplies any of these keywords. Arguments override it.

    Raises:
        InputError: The data or the settings cannot be used. Its `field` names the keyword.

    Example:
        >>> import evenhand
        >>> staff = evenhand.datasets.pay()
        >>> controls = ["department", "grade", "tenure_years"]
        >>> result = evenhand.audit_pay(staff, "sex", pay="salary", fte="fte", controls=controls)
        >>> result.verdict, result.findings[0].group
        ('disparity', ['Female'])
    """
    settings = build_settings(PaySettings, locals())
    _validate_settings(settings)
    columns = _get_pay_columns(settings)
    # A detected ID is otherwise read as a hash, and the adjustments need its text.
    with open_source(data, columns, settings, include_all_columns=True) as source:
        report_progress("Reading rows")
        payroll = load_payroll(source, settings, columns)
        input_identity = InputIdentity(*source.get_identity())
    report_progress("Comparing groups")
    record, adjustments = analyze_payroll(payroll, settings, input_identity)
    return PayResult(record, source.paths, adjustments)


def _validate_settings(settings: PaySettings) -> None:
    validate_group_count(settings)
    if not settings.pay:
        raise InputError(t"{Parameter('pay')} must name the column with pay.")
    if settings.hours and settings.fte:
        raise InputError(t"Give {Parameter('hours')} or {Parameter('fte')}, not both.")
    if settings.budget is not None and not (settings.controls or settings.by):
        raise InputError(t"{Parameter('budget')} requires {Parameter('controls')}.")
    if settings.period is not None:
        parse_period(settings.period)
    validate_controls(settings, settings.controls)
    validate_columns(settings)


def _get_pay_columns(settings: PaySettings) -> dict[str, str]:
    """Map each column to its keyword. Working time may be a control too, but pay may not."""
    columns = dict.fromkeys(settings.controls, "controls") | get_columns(settings)
    for keyword in ("pay", "bonus", "hours", "fte"):
        if column := getattr(settings, keyword):
            role = columns.get(column)
            if role and (role != "controls" or keyword == "pay"):
                raise build_role_conflict_error(column, role, keyword)
            columns[column] = keyword
    return columns
