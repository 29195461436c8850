"""Columns as model features: numeric, categorical, or excluded with a reason."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.exceptions import InputError, Parameter
from evenhand.io.date_parsing import parse_dates
from evenhand.io.source import Source, is_text_dtype
from evenhand.preprocessing import column_roles
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.columns import (
    MAX_LEVEL_COUNT,
    read_labels,
    read_numbers,
    read_raw_column,
)
from evenhand.preprocessing.exclusions import Exclusion, ExclusionReason
from evenhand.preprocessing.labels import is_null_label
from evenhand.preprocessing.vocabulary import is_null_number
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

MAX_FEATURE_COUNT = 1_000

_SAMPLE_ROW_COUNT = 2_000
_MIN_YEAR_COUNT = 5  # Fewer years are the file's own period, not a birth or a graduation.
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₪%]|USD|EUR|GBP|CAD|AUD|CHF|JPY|INR)?"
_SIGN = r"[\s()−–-]*"
_NUMBER_TEXT = rf"^\s*\+?{_SIGN}{_UNIT}{_SIGN}[.,]?\d[\d.,'’\s]*(?:[eE][+-]?\d+)?{_UNIT}{_SIGN}$"
_ZERO_PADDED_TEXT = r"^\s*0\d+\s*$"


@dataclass(frozen=True)
class Feature:
    """One column as floats, with NaN for null. If it has `levels`, its values index them."""

    name: str
    values: FloatArray
    levels: list[str] | None = None

    @classmethod
    def from_attribute(cls, attribute: Attribute) -> Self:
        """Convert `attribute` to a categorical feature that is null where it is unknown."""
        values = np.where(attribute.codes < 0, np.nan, attribute.codes)
        return cls(attribute.name, values, attribute.labels)

    @property
    def missing_mask(self) -> BoolArray:
        return np.isnan(self.values)

    def select_rows(self, indices: IntArray | BoolArray | slice) -> Self:
        return replace(self, values=self.values[indices])


def read_features(
    source: Source,
    columns: Sequence[str],
    categories: Collection[str] = (),
    *,
    is_explicit: bool,
    dates_as_years: bool = False,
) -> tuple[list[Feature], dict[str, Exclusion]]:
    """Read the usable `columns` of a materialized source, and return why the rest are excluded.

    An unparsable column raises InputError if `is_explicit`, meaning that the user named it. With
    `dates_as_years`, a date column that spans several years is replaced by its year.
    """
    if len(columns) > MAX_FEATURE_COUNT:
        raise InputError(
            f"There are {len(columns):,} features, and the limit is {MAX_FEATURE_COUNT:,}.",
            hint=t"Name those that matter with {Parameter('features')}.",
        )
    features = []
    year_features = []
    exclusions = {}
    for column in columns:
        try:
            result = read_feature(source, column, is_categorical=column in categories)
        except InputError as error:
            if is_explicit or error.field == "decimal":
                raise
            result = Exclusion(ExclusionReason.UNPARSABLE)  # The error quotes cells.
        if isinstance(result, Feature):
            features.append(result)
            continue
        is_date = result.reason is ExclusionReason.DATE
        if dates_as_years and is_date and (year := _read_year(source, column)):
            year_features.append(year)
        else:
            exclusions[column] = result
    return [*features, *year_features], exclusions


def read_feature(
    source: Source, column: str, *, is_categorical: bool = False
) -> Feature | Exclusion:
    """Read `column` as numbers or as categories, whichever it holds, or return why it is neither.

    `is_categorical` forces categories, as for numeric codes.
    """
    raw = read_raw_column(source, column)
    # Each query resolves the whole schema, which would take quadratic time on a wide file.
    source = replace(source, frame=nw.from_native(raw.to_frame().lazy()))
    dtype = source.get_dtype(column)
    if dtype.is_temporal():
        return Exclusion(ExclusionReason.DATE)
    if not (is_text_dtype(dtype) or dtype.is_numeric() or dtype == nw.Boolean):
        return Exclusion(ExclusionReason.UNSUPPORTED_TYPE)
    if is_categorical or dtype == nw.Boolean:
        return _read_categorical_feature(source, column, may_be_id=False)
    if is_text_dtype(dtype):
        sample = _sample_non_null_texts(raw)
        if column_roles.is_date_text(sample):
            return Exclusion(ExclusionReason.DATE)
        if not _is_numeric_text(sample):
            return _read_categorical_feature(source, column, may_be_id=True)
    return _read_numeric_feature(source, column)


def _read_numeric_feature(source: Source, column: str) -> Feature | Exclusion:
    values = read_numbers(source, column, "features")
    null_mask = np.isnan(values)
    non_null = values[~null_mask] if null_mask.any() else values
    if not len(non_null):
        return Exclusion(ExclusionReason.EMPTY)
    if len(non_null) == len(values) and np.ptp(non_null) == 0:
        return Exclusion(ExclusionReason.CONSTANT)
    if non_null[0].is_integer() and (non_null == np.floor(non_null)).all():
        if column_roles.is_integer_id(column, non_null):
            return Exclusion(ExclusionReason.ID)
        if column_roles.is_integer_date(column, non_null):
            return Exclusion(ExclusionReason.DATE)
        if column_roles.is_code_name(column):
            return _read_categorical_feature(source, column, may_be_id=True)
    return Feature(column, values)


def _read_categorical_feature(
    source: Source, column: str, *, may_be_id: bool
) -> Feature | Exclusion:
    non_null = read_raw_column(source, column).drop_nulls()
    distinct_count = _count_distinct_values(non_null)
    is_id = may_be_id and column_roles.has_id_cardinality(distinct_count, len(non_null))
    if is_id or distinct_count > MAX_LEVEL_COUNT:
        return Exclusion(ExclusionReason.ID_OR_TEXT)
    labels = read_labels(source, column)
    level_codes = [code for code, name in enumerate(labels.names) if not is_null_label(name)]
    non_null_count = sum(labels.counts[code] for code in level_codes)
    if not non_null_count:
        return Exclusion(ExclusionReason.EMPTY)
    if len(level_codes) == 1 and non_null_count == len(labels.codes):
        return Exclusion(ExclusionReason.CONSTANT)
    level_indices = np.full(len(labels.names), np.nan)
    level_indices[level_codes] = np.arange(len(level_codes))
    levels = [labels.names[code] for code in level_codes]
    return Feature(column, level_indices.take(labels.codes), levels)


def _count_distinct_values(non_null: pl.Series) -> int:
    if isinstance(non_null.dtype, pl.Enum):  # Counting codes is several times faster than hashing.
        return int(np.count_nonzero(np.bincount(non_null.to_physical().to_numpy())))
    return non_null.n_unique()


def _read_year(source: Source, column: str) -> Feature | None:
    # A date of graduation reveals age as well as any number does.
    try:
        query = source.frame.select(parse_dates(source, column, field="features").dt.year())
        years = source.collect(query).to_series()
    except InputError:
        return None
    if years.drop_nulls().n_unique() < _MIN_YEAR_COUNT:
        return None
    return Feature(f"year of {column}", years.to_numpy().astype(float))


def _sample_non_null_texts(raw: pl.Series) -> pl.Series:
    texts = raw.drop_nulls()
    sample = texts.gather_every(max(len(texts) // _SAMPLE_ROW_COUNT, 1)).cast(pl.String)
    words = sample.filter(~sample.str.contains(r"\d")).unique()
    return sample.filter(~sample.is_in([word for word in words if is_null_number(word)]))


def _is_numeric_text(sample: pl.Series) -> bool:
    # Leading zeros, as in ZIP codes, mean that the digits are a code.
    if sample.str.contains(_ZERO_PADDED_TEXT).sum() > 0.02 * len(sample):
        return False
    return sample.str.contains(_NUMBER_TEXT).sum() > 0.9 * len(sample)
