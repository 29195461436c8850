"""Values of a score or amount that `exclude` or `unknown` names, such as "Exempt" or -9."""

from dataclasses import replace

import narwhals.stable.v2 as nw

from evenhand.config.features import AggregationSettings
from evenhand.config.scopes import get_scope, get_scoped_labels
from evenhand.io.source import Source, is_text_dtype
from evenhand.preprocessing.bands import build_float_literal
from evenhand.preprocessing.labels import get_label_key, parse_number

_MARKER_PREFIX = "evenhand_declared_"


def get_marker_columns(source: Source, settings: AggregationSettings) -> dict[str, str]:
    """Map each marker that `mask_numeric_labels` added to the column that it describes."""
    markers = {
        marker: column
        for marker, column in get_numeric_columns(settings).items()
        if _list_declared_labels(settings, column)
    }
    names = source.frame.collect_schema().names() if markers else []
    return {marker: column for marker, column in markers.items() if marker in names}


def list_numeric_labels(settings: AggregationSettings, keyword: str, column: str) -> list[str]:
    """List the labels of `keyword` that apply to the numeric `column`.

    A bare number is a code of a label column if there is one: a score may also be 2.
    """
    texts: tuple[str, ...] = getattr(settings, keyword)
    has_decisions = settings.decision or settings.stages or settings.outcome
    takes_numbers = keyword == "exclude" and not has_decisions
    bare_texts = [
        text
        for text in texts
        if text and get_scope(text) is None and (takes_numbers or parse_number(text) is None)
    ]
    return [*get_scoped_labels(texts, column), *bare_texts]


def mask_numeric_labels(source: Source, settings: AggregationSettings) -> Source:
    """Replace each declared value with null, and put its label in a marker column. Idempotent."""
    if get_marker_columns(source, settings):
        return source
    columns = {}
    for marker_name, column in get_numeric_columns(settings).items():
        matches = {
            label: match
            for label in _list_declared_labels(settings, column)
            if (match := _build_match(source, column, label)) is not None
        }
        if not matches:
            continue
        marker = nw.lit("")
        for label, match in matches.items():
            marker = nw.when(match).then(nw.lit(label)).otherwise(marker)
        columns[marker_name] = marker
        columns[source.get_alias(column)] = nw.when(marker == "").then(source.get_column(column))
    return replace(source, frame=source.frame.with_columns(**columns)) if columns else source


def get_numeric_columns(settings: AggregationSettings) -> dict[str, str]:
    """Map the name of a marker to each column that holds a score or an amount."""
    keywords = ["score", "amount", "actual", *([] if settings.decision else ["compare"])]
    return {
        _MARKER_PREFIX + name: column for name in keywords if (column := getattr(settings, name))
    }


def _list_declared_labels(settings: AggregationSettings, column: str) -> list[str]:
    return [
        *list_numeric_labels(settings, "exclude", column),
        *list_numeric_labels(settings, "unknown", column),
    ]


def _build_match(source: Source, column: str, label: str) -> nw.Expr | None:
    """Build the test for `label`, or return None if the column's dtype cannot hold it."""
    value = source.get_column(column)
    number = parse_number(label)
    if not is_text_dtype(source.get_dtype(column)):
        return None if number is None else value.cast(nw.Float64) == build_float_literal(number)
    key = get_label_key(label)
    spellings = [key]
    if number is not None and number.is_integer():
        spellings += [f"{key}{mark}{'0' * length}" for mark in ".," for length in range(1, 7)]
    return value.cast(nw.String).str.strip_chars().str.to_lowercase().is_in(spellings)
