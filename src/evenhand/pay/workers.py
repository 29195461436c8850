"""One entry per worker, however many rows each has. The raw indicators count these."""

from dataclasses import dataclass

import numpy as np

from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.preprocessing.attributes import Attribute
from evenhand.stats.arrays import FloatArray, divide_or_nan, sum_by_key


@dataclass(frozen=True)
class Workers:
    attributes: list[Attribute]
    segments: Attribute | None
    rates: FloatArray  # Pay per unit of working time. NaN without usable pay.
    total_rates: FloatArray  # The same, with the bonus.
    bonus: FloatArray | None


def build_workers(
    sample: ModelSample, working_time: FloatArray, bonus: FloatArray | None, *, by_segment: bool
) -> Workers:
    """Add up each person's rows, within segments if `by_segment`. `sample.values` are rates."""
    segments = sample.segments if by_segment else None
    attributes = sample.attributes
    rates = sample.values
    if (keys := sample.person_codes) is not None:
        if segments:
            keys = keys * len(segments.labels) + segments.codes
        _, first_rows, workers = np.unique(keys, return_index=True, return_inverse=True)
        pay = sum_by_key(workers, np.nan_to_num(rates * working_time))
        working_time = sum_by_key(workers, np.where(np.isnan(rates), 0, working_time))
        rates = divide_or_nan(pay, working_time)
        bonus = None if bonus is None else sum_by_key(workers, bonus)
        attributes = [attribute.select_rows(first_rows) for attribute in attributes]
        segments = segments and segments.select_rows(first_rows)
    total_rates = rates if bonus is None else rates + divide_or_nan(bonus, working_time)
    return Workers(attributes, segments, rates, total_rates, bonus)
