"""Detection of features that are a protected attribute under another name or coding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series
lazy from scipy.sparse import issparse

from evenhand.exceptions import InputError, quote_value
from evenhand.preprocessing.arrays import (
    build_array_labels,
    factorize_column,
    get_feature_columns,
    get_frame_columns,
)
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.labels import get_label_key
from evenhand.stats.arrays import IntArray

_SAMPLE_ROW_COUNT = 500
_MAX_SPELLINGS_PER_GROUP = 10
_MIN_ROWS_PER_GROUP = 15


def is_attribute_copy(codes: IntArray, group_codes: IntArray) -> bool:
    """Return whether `codes` vary between groups but never within one, as a dummy does."""
    known_codes = codes[group_codes >= 0]
    group_count = int(group_codes.max(initial=0)) + 1
    if len(known_codes) < _MIN_ROWS_PER_GROUP * group_count:
        return False
    return bool(np.ptp(known_codes) > 0) and not _varies_within_groups(codes, group_codes)


def reject_protected_features(X: Any, attributes: Sequence[Attribute]) -> None:
    """Raise InputError if a column of `X` has the name of one of `attributes`, or copies it."""
    if issparse(X) or (get_frame_columns(X) is None and np.asarray(X).ndim != 2):
        return
    for name, column in get_feature_columns(X).items():
        for attribute in attributes:
            has_same_name = get_label_key(name) == get_label_key(attribute.name)
            if has_same_name or _is_column_a_copy(name, column, attribute.codes):
                raise InputError(
                    f"Feature {quote_value(name)} is the protected attribute "
                    f"{quote_value(attribute.name)}, or follows from it alone.",
                    hint="This model must decide without it: leave it out.",
                    field="features",
                )


def _is_column_a_copy(name: str, column: Any, group_codes: IntArray) -> bool:
    # The first rows rule out nearly every column.
    sample = (column.iloc if is_pandas_series(column) else column)[:_SAMPLE_ROW_COUNT]
    distinct, _ = factorize_column(sample)
    if len(distinct) > _MAX_SPELLINGS_PER_GROUP * (group_codes.max() + 2):
        return False
    sample_codes = build_array_labels(name, sample).codes
    if _varies_within_groups(sample_codes, group_codes[:_SAMPLE_ROW_COUNT]):
        return False
    return is_attribute_copy(build_array_labels(name, column).codes, group_codes)


def _varies_within_groups(codes: IntArray, group_codes: IntArray) -> bool:
    code_by_group = np.zeros(group_codes.max() + 2, dtype=np.intp)
    code_by_group[group_codes] = codes
    return bool(((code_by_group[group_codes] != codes) & (group_codes >= 0)).any())
