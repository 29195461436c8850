"""A scan of the whole file for the labels in the chosen columns, so that each gets a question."""

from collections.abc import Collection, Sequence

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.config.columns import list_columns
from evenhand.config.derived_columns import AGE_COLUMN
from evenhand.config.features import AttributeSettings
from evenhand.config.groups import ReadSettings
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.headers import COUNT_KEYWORDS
from evenhand.io.number_parsing import is_number_text
from evenhand.io.opening import open_source
from evenhand.io.source import Frame, Source, is_text_dtype
from evenhand.preprocessing.attributes import (
    MAX_GROUP_COUNT,
    NumericAttributeError,
    build_attribute,
)
from evenhand.preprocessing.column_roles import DATE_TEXT_PATTERN, has_id_cardinality, is_integer_id
from evenhand.preprocessing.labels import Labels, build_labels, parse_number
from evenhand.web.uploads import Keywords, Upload

MAX_LABEL_QUESTION_COUNT = 60
"""The maximum number of one column's labels that get a question each."""

ANY_DATE = "(any date)"
"""The one label of all the dates in a column of decisions."""

# HR systems write one of these dates where there is none, as for someone still employed.
_PLACEHOLDER_DATE = r"\b(9999|2999|4712|1900|1899|0001|0000-00)\b"
_RESULT_KEYWORDS = ("decision", "outcome", "stages", "furthest_stage", "exclude")
_LABEL_KEYWORDS = ("groups", "sex", "race", "ethnicity", *_RESULT_KEYWORDS)
_MAX_CATEGORY_LABEL_COUNT = 300  # People may select any combination of races.


def list_stored_columns(column_settings: Keywords) -> dict[str, str]:
    """Map each chosen column of the files, other than the join's key, to its keyword."""
    keyword_by_column = {
        column: keyword
        for keyword, value in column_settings.items()
        if keyword not in ("on", "as_of")
        for column in list_columns(value)
    }
    if "birth_date" in column_settings and keyword_by_column[AGE_COLUMN] == "groups":
        del keyword_by_column[AGE_COLUMN]
    return keyword_by_column


def scan_labels(
    upload: Upload, keyword_by_column: dict[str, str], join_keys: Sequence[str]
) -> dict[str, Labels]:
    """Return each column's labels and row counts, normalized as the audit does.

    The labels of a score or an amount are its words, such as "Exempt".
    """
    labels_by_column = {}
    keywords = keyword_by_column.values()
    settings = ReadSettings(**upload.get_source_settings(), on=tuple(join_keys))
    with open_source(upload.path, keyword_by_column, settings) as source:
        for column, keyword in keyword_by_column.items():
            values = source.frame.select(value=source.get_column(column))
            if keyword in _LABEL_KEYWORDS:
                counts = _count_values(source, values)
                # With an outcome, the user says which side is named, and ANY_DATE cannot be.
                if keyword in ("decision", "stages") and "outcome" not in keywords:
                    counts = _merge_dates(counts)
                labels_by_column[column] = _build_top_labels(column, counts)
                _validate_labels(labels_by_column[column], keyword, keywords)
            elif (
                keyword in ("score", "amount")
                and is_text_dtype(source.get_dtype(column))
                and any(map(is_number_text, upload.sample_values[column]))
            ):
                has_no_digit = ~nw.col("value").cast(nw.String).str.contains("[0-9]")
                counts = _count_values(source, values.filter(has_no_digit))
                labels_by_column[column] = _build_top_labels(column, counts)
    return labels_by_column


def _count_values(source: Source, values: Frame) -> pl.DataFrame:
    return source.collect(values.group_by("value").agg(row_count=nw.len()))


def _merge_dates(counts: pl.DataFrame) -> pl.DataFrame:
    """Replace the dates with ANY_DATE in a column such as "Termination Date"."""
    texts = counts["value"].cast(pl.String)
    is_date = texts.str.contains(DATE_TEXT_PATTERN) & ~texts.str.contains(_PLACEHOLDER_DATE)
    if not is_date.any():
        return counts
    labels = texts.set(is_date.fill_null(False), ANY_DATE)
    return counts.with_columns(labels).group_by("value").sum()


def _build_top_labels(column: str, counts: pl.DataFrame) -> Labels:
    # A column with more values is either banded or rejected.
    counts = counts.top_k(2 * MAX_GROUP_COUNT, by="row_count")
    return build_labels(column, counts["value"].to_list(), counts["row_count"].to_numpy())


def is_count_table(keywords: Collection[str]) -> bool:
    """Return whether a row may stand for several people, given the column `keywords`."""
    return not COUNT_KEYWORDS.isdisjoint(keywords)


def requires_bands(labels: Labels, keywords: Collection[str]) -> bool:
    """Return whether `labels` are a quantity. Raise InputError if they are not groups either."""
    try:
        build_attribute(labels, AttributeSettings(unknown=("NA",)), [])
    except NumericAttributeError:
        return True
    except InputError:
        if is_count_table(keywords):  # One row for each group would look like an ID.
            return False
        number_count = sum(parse_number(name) is not None for name in labels.names)
        if number_count < 0.9 * len(labels.names):
            raise
        return True
    return False


def _validate_labels(labels: Labels, keyword: str, keywords: Collection[str]) -> None:
    if keyword == "groups":
        _reject_numeric_id(labels)
        requires_bands(labels, keywords)
        return
    is_result = keyword in _RESULT_KEYWORDS
    max_count = MAX_LABEL_QUESTION_COUNT if is_result else _MAX_CATEGORY_LABEL_COUNT
    if len(labels.names) > max_count:
        hint = "Choose a column with only a few."
        if keyword == "decision":
            hint += " If it is a score, choose “A score” above."
        raise InputError(
            f"{quote_value(labels.column)} has more than {max_count} different values: "
            f"{format_values(labels.get_counts(), 4)}.",
            hint=hint,
            field=keyword,
        )


def _reject_numeric_id(labels: Labels) -> None:
    if not has_id_cardinality(len(labels.names), sum(labels.counts)):
        return
    numbers = np.array([float(name) for name in labels.names if name.isdecimal()])
    if len(numbers) >= 0.9 * len(labels.names) and is_integer_id(labels.column, numbers):
        raise InputError(
            f"{quote_value(labels.column)} looks like an ID: most rows have their own number.",
            hint=t"Change {Parameter('groups')}.",
        )
