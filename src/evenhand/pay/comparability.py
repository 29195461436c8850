"""Checks that the pay column holds one unit, for the working time that the settings give."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evenhand.comparison.adjusted.model import GroupModel
from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.preprocessing.column_roles import split_column_name
from evenhand.stats.arrays import BoolArray, FloatArray
from evenhand.stats.factor_design import Factor

_MIN_MEDIAN_MULTIPLE = 0.01
_MAX_MEDIAN_MULTIPLE = 100
_MAX_EXCEPTION_SHARE = 0.01
_WORKING_TIME_NAME = re.compile(r"((contract|contracted|weekly|paid) )?(fte|hours)( worked)?")
_PART_TIME_SHARE = 0.85  # Of the upper quartile of working time.
_MIN_PART_TIME_COUNT = 10
_FITTED_SAMPLE_SIZE = 20_000  # Of part-timers, and of full-timers.
_MIN_TIME_GAP = 0.1  # In log points. Under it, the controls stand in for working time.
_MIN_PRORATED_ELASTICITY = 0.7
_MAX_FULL_TIME_ELASTICITY = 0.3


def find_token_pay(rates: FloatArray, column: str) -> BoolArray:
    """Mask the `rates` under a hundredth of the median, or raise InputError if units are mixed.

    On the log scale, one hourly rate among salaries outweighs thousands of other rows.
    """
    median = np.nanmedian(rates)
    low_mask = rates < _MIN_MEDIAN_MULTIPLE * median
    distant_count = np.count_nonzero(low_mask | (rates > _MAX_MEDIAN_MULTIPLE * median))
    if distant_count > max(2, _MAX_EXCEPTION_SHARE * len(rates)):
        raise InputError(
            f"Column {quote_value(column)} mixes units, such as hourly rates and yearly salaries: "
            f"{distant_count:,} rows are over {_MAX_MEDIAN_MULTIPLE} times above or below the "
            f"median of {median:,.2f}.",
            hint=t"Give all pay for one period and in one currency, or name the hours that each "
            t"amount covers with {Parameter('hours')}.",
            field="pay",
        )
    return np.asarray(low_mask)


def find_working_time_column(columns: Iterable[str]) -> str | None:
    """Return the first of `columns` whose name says that it holds working time."""
    names = (
        name for name in columns if _WORKING_TIME_NAME.fullmatch(" ".join(split_column_name(name)))
    )
    return next(names, None)


def describe_proration(
    sample: ModelSample, working_time: FloatArray, column: str, *, is_divided: bool
) -> list[str]:
    """Return a sentence if part-timers' pay contradicts whether it `is_divided` by their time.

    `sample.values` is the pay as given.
    """
    elasticity = _estimate_elasticity(sample, working_time)
    if is_divided and elasticity < _MAX_FULL_TIME_ELASTICITY:
        return [
            f"Pay hardly falls with {column}, so it may be a full-time or hourly rate already, "
            "and dividing it again distorts every gap."
        ]
    if not is_divided and elasticity > _MIN_PRORATED_ELASTICITY:
        return [
            f"Pay falls in step with {column}, so these gaps count part-time work as lower pay: "
            f"audit again with {column} as the working time."
        ]
    return []


def _estimate_elasticity(sample: ModelSample, working_time: FloatArray) -> float:
    """Divide part-timers' gap in log pay by their gap in log time. NaN if they are too few.

    Both gaps are adjusted, because part-timers are often junior, or senior.
    """
    rows = np.flatnonzero((sample.values > 0) & (working_time > 0) & sample.complete_mask)
    if len(rows) < _MIN_PART_TIME_COUNT:
        return np.nan
    part_time_mask = working_time < _PART_TIME_SHARE * np.quantile(working_time[rows], 0.75)
    parts = rows[part_time_mask[rows]], rows[~part_time_mask[rows]]
    if len(parts[0]) < _MIN_PART_TIME_COUNT:
        return np.nan
    rows = np.concatenate([part[:: max(len(part) // _FITTED_SAMPLE_SIZE, 1)] for part in parts])
    sample = sample.select_rows(rows)
    groups = Factor(part_time_mask[rows].astype(np.intp), 2)

    def fit_gap(values: FloatArray) -> float:
        return float(GroupModel(replace(sample, values=values), groups).estimates.difference[0, 1])

    time_gap = fit_gap(working_time[rows])
    if not time_gap > _MIN_TIME_GAP:
        sample = replace(sample, controls=[])
        time_gap = fit_gap(working_time[rows])
    return fit_gap(sample.values) / time_gap
