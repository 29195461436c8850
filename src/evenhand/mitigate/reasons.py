"""Each decision's main reasons: the feature, its value, its direction and a sentence."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.mitigate.blend import Blend
from evenhand.mitigate.reason_templates import ReasonTemplates
from evenhand.mitigate.scorers import Scorer, Trees
from evenhand.preprocessing.encoding import Encoding
from evenhand.preprocessing.labels import is_null_label
from evenhand.stats.arrays import BoolArray, FloatArray

_OFFSET_SAMPLE_ROW_COUNT = 2_000
_NARROW_PASS_FRACTION = 0.1
_MIN_PUSH = 1e-9  # Above rounding error.
_VALUE_PLACEHOLDER = "{value}"
_UNSEEN_LABEL = "a value that the model does not know"
_DEFAULT_TEXTS = {
    "low": "is low ({value})",
    "high": "is high ({value})",
    "missing": "is missing",
    None: "is {value}",
}


class ReasonFeature(NamedTuple):
    name: str
    values: pl.Series | FloatArray  # As read, before imputation: labels, or numbers.
    direction: int  # Its monotone direction.
    median: float | None  # In training.


def compute_medians(encodings: Sequence[Encoding], matrix: FloatArray) -> dict[str, float]:
    """Compute the median of each numeric feature that has a value."""
    return {
        encoding.name: float(np.nanmedian(values))
        for encoding, values in zip(encodings, matrix.T, strict=True)
        if encoding.categories is None and not np.isnan(values).all()
    }


def compute_typical_row(encodings: Sequence[Encoding], matrix: FloatArray) -> list[float | None]:
    """Compute each number's median. Category 0 is the commonest."""
    medians = compute_medians(encodings, matrix)
    return [0 if encoding.categories else medians.get(encoding.name) for encoding in encodings]


def compute_reason_offsets(
    scorer: Scorer | Blend, matrix: FloatArray, cutoff: float
) -> list[float] | None:
    """Compute the mean contributions of the rows of `matrix` that pass `cutoff` most narrowly.

    A refused row scores less than they do, so some feature always falls short of its offset.
    Against the mean of all rows, a refusal above that mean could have no reason.
    """
    indices = np.random.default_rng(0).permutation(len(matrix))[:_OFFSET_SAMPLE_ROW_COUNT]
    margins = scorer.compute_scores(matrix[indices]) - cutoff
    indices = indices[margins > 0][np.argsort(margins[margins > 0], kind="stable")]
    if not len(indices):
        return None
    rows = matrix[indices[: math.ceil(_NARROW_PASS_FRACTION * len(indices))]]
    if isinstance(scorer, Trees):
        return list(map(float, scorer.compute_mean_contributions(rows)))
    return list(map(float, scorer.explain_scores(rows).contributions.mean(axis=0)))


def hide_unseen_labels(
    values: pl.Series | FloatArray, encoded: FloatArray
) -> pl.Series | FloatArray:
    """Replace each label that is not a category of the model, as it may be a person's own text."""
    if not isinstance(values, pl.Series):
        return values
    labels = values.cast(pl.String)
    candidates = labels.filter(np.isnan(encoded)).drop_nulls().unique()
    unseen_labels = [label for label in candidates if not is_null_label(label)]
    return labels.set(labels.is_in(unseen_labels).fill_null(False), _UNSEEN_LABEL)


def build_reason_columns(
    features: Sequence[ReasonFeature],
    contributions: FloatArray,
    offsets: Sequence[float] | None,
    favorable_mask: BoolArray,
    reason_count: int,
    wording: ReasonTemplates,
) -> dict[str, pl.Series]:
    """Rank the features that contributed most toward each row's decision, and describe them."""
    shortfalls = np.array(offsets or 0) - contributions
    # A feature that raises the score can fall short through interactions alone, by a little.
    is_principal = shortfalls >= shortfalls.max(axis=1, keepdims=True) / 2
    shortfalls *= is_principal | (contributions < 0)
    pushes = np.where(favorable_mask[:, None], contributions, shortfalls)
    ranking = np.argsort(-pushes, axis=1, kind="stable")[:, :reason_count]
    ranking[np.take_along_axis(pushes, ranking, axis=1) <= _MIN_PUSH] = len(features)
    names = pl.Series([*(feature.name for feature in features), None])
    columns = {f"reason_{rank}": names.gather(column) for rank, column in enumerate(ranking.T, 1)}
    for rank, feature_indices in enumerate(ranking.T, 1):
        parts = [
            _describe_rows(feature, feature_indices == index, favorable_mask, wording)
            for index, feature in enumerate(features)
        ]
        rows = pl.DataFrame({"row": np.arange(len(ranking))})
        details = rows.join(pl.concat(parts), on="row", how="left", maintain_order="left")
        columns |= {f"reason_{rank}_{column.name}": column for column in details.drop("row")}
    return columns


def _describe_rows(
    feature: ReasonFeature, row_mask: BoolArray, favorable_mask: BoolArray, wording: ReasonTemplates
) -> pl.DataFrame:
    value = pl.col("value")
    is_favorable = pl.col("favorable")
    is_high = pl.lit(None, pl.Boolean)
    if isinstance(feature.values, pl.Series):
        values = feature.values.filter(row_mask).cast(pl.String).str.strip_chars()
        null_labels = [label for label in values.drop_nulls().unique() if is_null_label(label)]
        value_text: pl.Expr = pl.when(~value.is_in(null_labels)).then(value)
    else:
        values = pl.Series(feature.values[row_mask], nan_to_null=True)
        value_text = value.round_sig_figs(12).cast(pl.String).str.strip_suffix(".0")
        if feature.direction:
            is_high = is_favorable == (feature.direction > 0)
        elif feature.median is not None:
            is_high = pl.when(value != feature.median).then(value > feature.median)
    direction = (
        pl.when(value_text.is_null())
        .then(pl.lit("missing"))
        .when(is_high)
        .then(pl.lit("high"))
        .when(~is_high)
        .then(pl.lit("low"))
    )
    rows = pl.DataFrame(
        {"row": np.flatnonzero(row_mask), "value": values, "favorable": favorable_mask[row_mask]}
    )
    rows = rows.with_columns(value=value_text, direction=direction)
    default_text = pl.concat_str(pl.lit(f"{feature.name} "), _select_text(_DEFAULT_TEXTS))
    own_text = pl.when(~is_favorable).then(_select_text(wording.get(feature.name, {})))
    return rows.select("row", "value", "direction", text=pl.coalesce(own_text, default_text))


def _select_text(texts: Mapping[str | None, str]) -> pl.Expr:
    """Select each row's text by its direction, and fill in its value."""
    selected = pl.lit(None, pl.String)
    for direction, text in texts.items():
        first, *others = map(pl.lit, text.split(_VALUE_PLACEHOLDER))
        value = pl.col("value").fill_null("missing")
        filled = pl.concat_str(first, *(part for other in others for part in (value, other)))
        is_match = pl.col("direction").eq_missing(pl.lit(direction, pl.String))
        selected = pl.when(is_match).then(filled).otherwise(selected)
    return selected
