"""The public function `search_alternatives`."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any, Literal, SupportsFloat

from sklearn.base import BaseEstimator

from evenhand.config.features import SearchSettings
from evenhand.config.loading import build_settings
from evenhand.config.tables import AcceptancesLike, ReportDetailsLike
from evenhand.config.types import (
    ColumnNames,
    ConstraintName,
    DateOrder,
    DecimalMark,
    FailOn,
    Label,
    LabelValues,
    MetricName,
    PathLike,
    ScopedLabelValues,
    Side,
)
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.directions import DIRECTION_NAMES, parse_monotone
from evenhand.mitigate.search.dataset import load_search_dataset
from evenhand.mitigate.search.pipeline import run_search
from evenhand.mitigate.search.result import SearchResult
from evenhand.mitigate.search.validation import validate_search_settings
from evenhand.mitigate.types import MonotoneLike
from evenhand.progress import report_progress


def search_alternatives(
    data: object,
    groups: ColumnNames | None = None,
    probabilities: Mapping[str, str] | None = None,
    *,
    target: str | None = None,
    favorable: LabelValues | None = None,
    adverse: LabelValues | None = None,
    otherwise: LabelValues | None = None,
    exclude: ScopedLabelValues | None = None,
    constraint: ConstraintName | None = None,
    min_ratio: float | None = None,
    max_gap: float | None = None,
    selection_rate: float | None = None,
    max_cost: float | None = None,
    metric: MetricName | None = None,
    monotone: MonotoneLike = "auto",
    estimator: BaseEstimator | None = None,
    score: str | None = None,
    higher_is: Side | None = None,
    cutoff: float | None = None,
    features: ColumnNames | None = None,
    ignore: ColumnNames | None = None,
    categories: ColumnNames | None = None,
    weight: str | None = None,
    person_id: str | Literal[False] | None = None,
    seed: int | None = None,
    bands: Mapping[str, SupportsFloat | Iterable[SupportsFloat]] | None = None,
    reference: Mapping[str, Label] | None = None,
    unknown: ScopedLabelValues | None = None,
    known: ScopedLabelValues | None = None,
    merge: Mapping[str, Mapping[Any, Label]] | None = None,
    threshold: float | None = None,
    max_adverse_ratio: float | None = None,
    alpha: float | None = None,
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
) -> SearchResult:
    """Search for a model that is less discriminatory than a baseline, and about as accurate.

    Half of the rows train the candidates, a quarter select one, and a quarter test it once. The
    baseline is `score` or `estimator`, or else unconstrained boosted trees.

    Args:
        data: A path or a dataframe, as for `audit`. Its rows are loaded into memory.
        groups: The columns of protected attributes. Several are crossed.
        probabilities: In place of `groups`, columns of membership probabilities: {group: column}.
        target: The column to predict, such as whether a loan was repaid.
        favorable: The values of `target` that call for a good decision.
        adverse: The values of `target` that call for a bad decision, in place of `favorable`.
        otherwise: The values that count as the opposite, or "*" for all the rest.
        exclude: The values of `target` whose rows are left out.
        constraint: "demographic_parity" (the default), "equal_opportunity" or "equalized_odds".
        min_ratio: The lowest allowed ratio between two groups' rates. For parity, the default is
            `threshold`.
        max_gap: The largest allowed gap, in place of `min_ratio`. Otherwise, the default is 0.05.
        selection_rate: The fraction that every candidate selects. The default is the baseline's.
        max_cost: The largest allowed loss of `metric`. The default is 0.05, or half of the
            baseline's lead over random selection if that is less.
        metric: What the search preserves: "accuracy" (the default) or "auc".
        monotone: The direction of each numeric feature's effect on the favourable score. "auto"
            infers those that are clear, and None sets none. A mapping sets some to 1, -1 or 0,
            and infers the rest.
        estimator: A scikit-learn classifier as the baseline. Clones of it are fitted.
        score: The column of your current model's score, as the baseline.
        higher_is: Whether a higher `score` is "favorable" or "adverse".
        cutoff: The lowest `score` that is positive. The default splits at the median.
        features: The columns to learn from. The default is those of a fitted `estimator`, or else
            every column that has no role and does not look like an ID or a leak.
        ignore: Columns that are not features.
        categories: Columns whose numbers are codes, not quantities.
        weight: The column of sampling weights.
        person_id: The column that identifies a person with several rows. By default it is
            detected. False takes every row to be a different person.
        seed: The seed of the split and of training. The default is 0.
        bands: The edges at which to cut a numeric attribute, as in `{"age": [40]}`.
        reference: A fixed comparison group for an attribute, in the audits of the test rows.
        unknown: Group labels that mean "not disclosed", in any column or as `{column: labels}`.
        known: Labels that are groups, though they look like unknowns.
        merge: Labels to count as others, as in `{"sex": {"Women": "Female"}}`.
        threshold: The lowest acceptable impact ratio. The default is 0.8.
        max_adverse_ratio: The highest acceptable ratio of unfavourable rates, or of error rates.
            Defaults to 1.5.
        alpha: One minus the confidence of the certificates. The default is 0.05.
        fail_on: When `check` fails: "disparity" if the final model misses the bound, or
            "inconclusive" unless it is certified.
        accept: An audit's accepted findings. They are recorded, and do not affect `check`.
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
        The verdict, every candidate, and as `model` the alternative, if one was found.

    Raises:
        InputError: If the data or the settings cannot be used.

    Example:
        >>> from evenhand import datasets, mitigate
        >>> result = mitigate.search_alternatives(
        ...     datasets.lending(), "group", target="repaid", favorable=1, min_ratio=0.6
        ... )
        >>> result.verdict
        'improved'
    """
    if features is None:
        features = getattr(estimator, "feature_names_in_", None)
    directions = {name: DIRECTION_NAMES[value] for name, value in parse_monotone(monotone).items()}
    settings = build_settings(SearchSettings, locals() | {"monotone": directions or None})
    target = validate_search_settings(settings, estimator)
    bound = _build_bound(settings)
    report_progress("Reading")
    dataset = load_search_dataset(data, target, settings, keep_column_order=estimator is not None)
    return run_search(dataset, settings, bound, estimator)


def _build_bound(settings: SearchSettings) -> Bound:
    min_ratio = settings.min_ratio
    if settings.constraint == "demographic_parity" and not (min_ratio or settings.max_gap):
        min_ratio = settings.threshold
    return Bound.from_parameters(settings.constraint, min_ratio, settings.max_gap)
