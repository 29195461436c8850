"""The public function `diagnose`."""

import datetime
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from evenhand.config.features import DiagnosisSettings
from evenhand.config.loading import build_settings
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
from evenhand.diagnosis.computation import compute_diagnosis
from evenhand.diagnosis.loading import load_context
from evenhand.diagnosis.result import DiagnosisResult
from evenhand.diagnosis.validation import validate_diagnosis_settings
from evenhand.io.opening import open_source
from evenhand.preprocessing.row_loader import get_row_columns
from evenhand.results.schema import InputIdentity


def diagnose(
    data: Any,
    groups: ColumnNames | None = None,
    *,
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
    top: int | None = None,
    stages: ColumnNames | None = None,
    furthest_stage: Mapping[str, Iterable[Label]] | None = None,
    amount: str | None = None,
    outcome: str | None = None,
    outcome_positive: LabelValues | None = None,
    outcome_negative: LabelValues | None = None,
    count: str | None = None,
    total: str | None = None,
    selected: str | None = None,
    not_selected: str | None = None,
    weight: str | None = None,
    person_id: str | Literal[False] | None = None,
    by: ColumnNames | None = None,
    strata: ColumnNames | None = None,
    features: ColumnNames | None = None,
    ignore: ColumnNames | None = None,
    categories: ColumnNames | None = None,
    controls: ColumnNames | None = None,
    past: str | None = None,
    past_favorable: LabelValues | None = None,
    merit: str | None = None,
    population: object = None,
    measurements: Mapping[str, str] | None = None,
    final: str | None = None,
    final_favorable: LabelValues | None = None,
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
) -> DiagnosisResult:
    """Test each known source of bias, and return the evidence for it.

    A check that lacks its input is reported as not checked, never as clear. The decision is
    optional, so training data can be diagnosed before there is a model.

    Args:
        data: A path or a dataframe, as for `audit`. Its rows are loaded into memory.
        groups: The columns of protected attributes.
        bands: The edges at which to cut a numeric attribute, as in `{"age": [40]}`.
        reference: A fixed comparison group for an attribute, as in `{"race": "White"}`.
        unknown: Group labels that mean "not disclosed", in any column or as `{column: labels}`.
        known: Labels that are groups, though they look like unknowns.
        merge: Labels to count as others, as in `{"sex": {"Women": "Female"}}`.
        decision: The column of decisions.
        favorable: The decisions that are good for the person.
        adverse: The decisions that are bad for the person, in place of `favorable`.
        otherwise: The decisions that count as the opposite, or "*" for all the rest.
        exclude: The decisions whose rows are left out.
        score: The column of a model's numeric score.
        higher_is: Whether a higher `score` or `amount` is "favorable" or "adverse".
        cutoff: The lowest score that is positive. The default splits at the median.
        top: The number of highest scores that are positive, with ties included.
        stages: The columns of a funnel's steps, in order, in place of `decision`.
        furthest_stage: A funnel from the column with the last stage reached, as {column: stages}.
        amount: The column of a numeric decision, such as pay.
        outcome: The column of ground truth. It enables the checks of error subgroups and of
            slopes, and stands in for `past`.
        outcome_positive: The outcome's value for the event, unless it is 1, true or yes.
        outcome_negative: The outcome's values for no event, where there are several.
        count: The column of how many people each row stands for.
        total: In a table of counts, the column of how many were considered.
        selected: In a table of counts, the column of how many were favoured.
        not_selected: In a table of counts, the column of people who got the adverse result.
        weight: The column of sampling weights.
        person_id: The column that identifies a person with several rows. By default it is
            detected. False takes every row to be a different person.
        by: The columns whose values are each tested separately for a gap, such as a job group.
        strata: The columns within whose values groups are compared, such as a requisition.
        features: The inputs to the decision. The default is every usable column without a role.
        ignore: Columns that are not features.
        categories: Columns whose numbers are codes, not quantities.
        controls: Columns to adjust the gap for.
        past: The column of earlier decisions, tested for gaps and for their amplification.
        past_favorable: The good values of `past`, if they differ from the decision's.
        merit: The column of a direct measure of need or merit, compared at the same score.
        population: A benchmark of each group's count or share: a path, a dataframe, or a mapping
            such as `{"race": {"Black": 0.13, "White": 0.87}}`.
        measurements: Each measured column and the column of its true value.
        final: The column of decisions after review, tested for overrides.
        final_favorable: The good values of `final`, if they differ from the decision's.
        threshold: The lowest acceptable impact ratio. The default is 0.8.
        max_adverse_ratio: The highest acceptable ratio of unfavourable rates, or of error rates.
            Defaults to 1.5.
        alpha: The probability of any false finding, over all checks. The default is 0.05.
        limits: The audit's limits on a gap in `amount` and on a gap after `controls`, such as
            `{"relative_gap": 0.1}`. Its other limits do not apply.
        fail_on: The verdict at which `check` fails: "disparity" or "inconclusive".
        accept: Findings that do not fail `check` until they expire.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        sheet: The sheet of a workbook.
        table: The table of a DuckDB or SQLite file.
        encoding: The encoding of a text file, where it is not detected.
        decimal: The decimal mark, "." or ",", where numbers are ambiguous.
        date_order: "dmy" or "mdy", where dates are ambiguous.
        header: The column names, in order, of a file that has no header row.
        join: A second file or frame, such as demographics, whose columns are added to `data`.
        on: The key columns of `join`. Write "COL=OTHER" if it names one differently.
        join_sheet: The sheet of `join`, where several have its key.
        birth_date: The column with the date of birth, from which the column "age" is made.
        as_of: The date on which age is measured, or a column of dates.
        policy: The path of a TOML file of these settings. Keywords override it.

    Returns:
        The verdict, the findings, the proxies and the subgroups, with each check's tables.

    Raises:
        InputError: If the data or the settings cannot be used.

    Example:
        >>> import evenhand
        >>> loans = evenhand.datasets.lending()
        >>> result = evenhand.diagnose(loans, "group", decision="decision", favorable="Approved")
        >>> result.verdict
        'disparity'
        >>> ["income"] in [proxy.features for proxy in result.proxies]
        True
    """
    settings = build_settings(DiagnosisSettings, locals() | {"population": _get_path(population)})
    validate_diagnosis_settings(settings)
    if population is None:
        population = settings.population
    population_paths = [Path(settings.population)] if settings.population else []
    if population_paths and population_paths[0].is_absolute():  # A record names no directory.
        settings = replace(settings, population=population_paths[0].name)
    columns = get_row_columns(settings)
    with open_source(data, columns, settings, include_all_columns=not settings.features) as source:
        context = load_context(source, settings, population)
        input_identity = InputIdentity(*source.get_identity())
    record = compute_diagnosis(context, input_identity)
    return DiagnosisResult(record, [*source.paths, *population_paths])


def _get_path(population: object) -> str | None:
    """Return the path of `population`. A frame or a mapping is data, not a setting to record."""
    return os.fspath(population) if isinstance(population, str | os.PathLike) else None
