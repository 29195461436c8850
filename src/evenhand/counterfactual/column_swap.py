"""Versions of a table's rows that differ in one column, scored by an estimator."""

from collections.abc import Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from evenhand.counterfactual.observations import Observations
from evenhand.exceptions import InputError, Parameter, format_values, quote_value, suggest_match
from evenhand.preprocessing.attributes import Attribute
from evenhand.stats.arrays import FloatArray

_SCORING_METHODS = ("predict_proba", "decision_function", "predict", "__call__")


def score_swapped_rows(
    estimator: Any,
    data: Any,
    swap: Mapping[str, Iterable[Any]],
    max_calls: int,
    rng: np.random.Generator,
    *,
    is_higher_favorable: bool,
) -> tuple[Observations, list[str]]:
    """Score a sample of the rows under each value in `swap`. Returns the notes too."""
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or not len(frame):
        raise InputError(
            t"{Parameter('swap')} requires a pandas, polars or PyArrow frame with rows."
        )
    column, values = _validate_swap(swap, frame)
    row_count = min(len(frame), max_calls // len(values))
    if not row_count:
        raise InputError(t"{Parameter('max_calls')} must be >= {len(values)}; got {max_calls}.")
    method = next((name for name in _SCORING_METHODS if hasattr(estimator, name)), None)
    if method is None:
        raise InputError("The model must be a fitted estimator or a callable.", field="model")
    sample = frame[np.sort(rng.choice(len(frame), row_count, replace=False))]
    scores = []
    for value in values:
        # Copying a cell that holds the value keeps the column's type and its categories.
        source_index = int((frame[column] == value).fill_null(False).arg_true()[0])
        swapped = sample.with_columns(frame[column][[source_index] * row_count])
        output = getattr(estimator, method)(swapped.to_native())
        scores.append(_convert_scores(output, row_count))

    notes = [f"Each row was scored with {quote_value(column)} set to each value."]
    if method == "predict_proba" and hasattr(estimator, "classes_"):
        notes.append(f"The score is the probability of {quote_value(estimator.classes_[-1])}.")
    if row_count < len(frame):
        notes.append(f"The test used a random {row_count:,} of the {len(frame):,} rows.")
    attribute = Attribute(column, list(map(str, values)), np.arange(len(values)).repeat(row_count))
    all_scores = np.concatenate(scores)
    observations = Observations(
        attributes=[attribute],
        items=np.tile(np.arange(row_count), len(values)),
        stimuli=attribute,
        has_sampled_stimuli=False,
        scores=all_scores,
        score_kind="decision" if np.isin(all_scores, (0, 1)).all() else "score",
        is_higher_favorable=is_higher_favorable,
    )
    return observations, notes


def _validate_swap(swap: object, frame: nw.DataFrame[Any]) -> tuple[str, list[Any]]:
    parameter = Parameter("swap")
    if not isinstance(swap, Mapping) or len(swap) != 1:
        raise InputError(t"{parameter} must map one column to its values.")
    ((column, given),) = swap.items()
    if column not in frame.columns:
        suggestion = suggest_match(str(column), map(str, frame.columns))
        raise InputError(
            t"{parameter} names {quote_value(column)}, which is no column.{suggestion}"
        )
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(dict.fromkeys(given)) if is_list else []
    if len(values) < 2:
        raise InputError(t"{parameter} needs 2 or more different values of {quote_value(column)}.")
    # An encoder ignores a value that it never saw, so misspelt values would score alike and pass.
    present = set(frame[column].drop_nulls().unique().to_list())
    if absent := [value for value in values if value not in present]:
        raise InputError(
            t"{parameter} has {format_values(absent)}, which no row of the column has."
        )
    return column, values


def _convert_scores(output: Any, row_count: int) -> FloatArray:
    try:
        scores = np.asarray(output, dtype=float)
    except TypeError, ValueError:
        raise InputError("The model must return numbers, not labels.", field="model") from None
    if scores.shape not in ((row_count,), (row_count, 1), (row_count, 2)):
        raise InputError(
            f"The model must return one score, or two probabilities, for each of {row_count:,} "
            f"rows; got the shape {scores.shape}.",
            field="model",
        )
    scores = scores.reshape(row_count, -1)[:, -1]
    return np.where(np.isfinite(scores), scores, np.nan)
