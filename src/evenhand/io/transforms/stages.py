"""Derives the steps of a funnel from one column that holds the last stage reached."""

from collections.abc import Mapping, Sequence

import narwhals.stable.v2 as nw

from evenhand.config.derived_columns import NOT_REACHED, REACHED
from evenhand.config.scopes import add_scope, get_scoped_labels
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.column_aliases import build_column_aliases
from evenhand.io.source import Source
from evenhand.preprocessing.vocabulary import NULL_LABELS, fold_text

_MAX_LABEL_COUNT = 2_000


def add_stages(
    source: Source,
    column: str,
    stages: Sequence[str],
    exclude: Sequence[str],
    merge: Mapping[str, str],
) -> None:
    """Add a column for each stage after the first. It is null for those who stopped earlier.

    A label in `exclude` is copied to the new columns, where the row loader counts and drops it.
    A label in `merge` counts as the stage that it maps to.
    """
    text = source.get_column(column).cast(nw.String)
    counts = _count_labels(source, text)
    rank_by_key = {_get_key(stage): rank for rank, stage in enumerate(stages)}
    rank_by_key |= {
        _get_key(label): rank_by_key[key]
        for label, stage in merge.items()
        if (key := _get_key(stage)) in rank_by_key
    }
    ranks = {label: rank_by_key[key] for label in counts if (key := _get_key(label)) in rank_by_key}
    excluded_keys = {_get_key(value.removeprefix(f"{column}=")) for value in exclude}
    excluded = {label: label for label in counts if _get_key(label) in excluded_keys}
    unlisted_counts = {
        label: count
        for label, count in counts.items()
        if label not in ranks and label not in excluded and _get_key(label) not in NULL_LABELS
    }
    if unlisted_counts:
        raise InputError(
            f"Column {quote_value(column)} has values that are not among the stages "
            f"{format_values(stages)}: {format_values(unlisted_counts, 6)}."
            f"{source.describe_first_row(column, unlisted_counts)}",
            hint=t"List each in {Parameter('furthest_stage')}, or leave its rows out with "
            t"{Parameter('exclude')}.",
            column=column,
        )
    is_polars = source.frame.implementation.is_polars()
    source.column_aliases |= build_column_aliases(stages[1:], is_polars=is_polars)
    steps = {}
    for step, stage in enumerate(stages[1:], 1):
        results = {
            label: REACHED if rank >= step else NOT_REACHED
            for label, rank in ranks.items()
            if rank >= step - 1
        }
        steps[source.get_alias(stage)] = source.map_values(text, results | excluded, nw.String())
    source.frame = source.frame.with_columns(**steps)


def exclude_by_status(
    source: Source, column: str, stages: Sequence[str], exclude: Sequence[str]
) -> None:
    """Overwrite the added stages with each "`column`=LABEL" of `exclude` that a row matches."""
    text = source.get_column(column).cast(nw.String)
    exclusion_by_key = {
        _get_key(label): add_scope(column, label) for label in get_scoped_labels(exclude, column)
    }
    exclusions = {
        label: exclusion_by_key[key]
        for label in _count_labels(source, text)
        if (key := _get_key(label)) in exclusion_by_key
    }
    exclusion = source.map_values(text, exclusions, nw.String())
    source.frame = source.frame.with_columns(
        nw.coalesce(exclusion, nw.col(alias)).alias(alias)
        for alias in map(source.get_alias, stages[1:])
    )


def _count_labels(source: Source, text: nw.Expr) -> dict[str, int]:
    query = source.frame.select(label=text).drop_nulls().group_by("label").agg(size=nw.len())
    query = query.sort("size", "label", descending=[True, False]).head(_MAX_LABEL_COUNT)
    return dict(source.collect(query).iter_rows())


def _get_key(label: str) -> str:
    return fold_text(label).removesuffix(".0")
