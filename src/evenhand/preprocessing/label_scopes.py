"""Which columns each label of `unknown`, `known` and `exclude` matches."""

from collections.abc import Collection, Mapping

from evenhand.config.features import AggregationSettings
from evenhand.config.scopes import SCOPED_KEYWORDS, get_column_labels, get_scope, get_scoped_labels
from evenhand.exceptions import InputError, Parameter, format_values, quote_value, suggest_match
from evenhand.preprocessing.labels import Labels, is_null_label, parse_number
from evenhand.preprocessing.numeric_labels import get_numeric_columns

_MAX_CODE_LENGTH = 3


def validate_label_scopes(
    settings: AggregationSettings, labels_by_key: Mapping[str, Labels]
) -> list[str]:
    """Return a note on each label that matches nothing. Raises InputError if one is ambiguous."""
    labels_by_column = {labels.column: labels for labels in labels_by_key.values()}
    if first_stage := labels_by_key.get("stage0"):  # It has the excluded labels of its source.
        labels_by_column = dict.fromkeys(settings.furthest_stage, first_stage) | labels_by_column
    # The row loader reads these, with the same `exclude`, after the cells.
    later_columns = {getattr(settings, keyword, None) for keyword in ("past", "final")}
    numeric_columns = list(get_numeric_columns(settings).values())
    notes = []
    for keyword in SCOPED_KEYWORDS:
        columns = [*settings.groups, *([] if keyword == "known" else numeric_columns)]
        if keyword == "exclude":
            columns = list(dict.fromkeys([*labels_by_column, *columns]))
        for text in getattr(settings, keyword):
            matched_columns = [
                column
                for column in columns
                if (labels := labels_by_column.get(column))
                and labels.find_codes(get_column_labels([text], column))
            ]
            if matched_columns:
                _reject_unscoped_label(settings, keyword, text, matched_columns)
            elif text and get_scope(text) not in later_columns - {None}:
                # A one-column funnel reads any other column that `exclude` names.
                if not (keyword == "exclude" and settings.furthest_stage):
                    _reject_unused_scope(keyword, text, columns, labels_by_column)
                notes.append(_describe_unmatched_label(settings, keyword, text, columns))
    return notes


def _reject_unscoped_label(
    settings: AggregationSettings, keyword: str, text: str, columns: list[str]
) -> None:
    """Raise InputError if the bare `text` may mean different things in the `columns` it is in."""
    if not text or get_scoped_labels([text], columns[0]):
        return
    if keyword == "exclude":
        decisions = {settings.decision, settings.compare, *settings.stages}
        roles = {*decisions, settings.outcome, settings.numeric_column, settings.actual}
        if roles.isdisjoint(columns):
            raise InputError(
                t"{Parameter('exclude')} takes a decision, and {quote_value(text)} is a value of "
                t"{quote_value(columns[0])}.",
                hint=t"To leave a group out of its table, use {Parameter('unknown')}. To leave "
                t"out its rows, set {Parameter('exclude', {columns[0]: [text]})}.",
            )
        # Stages and compared decisions share their labels by design.
        columns = [column for column in columns if column in roles]
        if decisions.issuperset(columns):
            return
    is_code = len(text) <= _MAX_CODE_LENGTH or parse_number(text) is not None
    repeats_default = keyword != "known" and is_null_label(text) and text.casefold() != "na"
    if len(columns) > 1 and is_code and not repeats_default:
        raise InputError(
            t"{Parameter(keyword)} names {quote_value(text)}, which is a code in each of "
            t"{format_values(columns)}.",
            hint=t"Name each column that it applies to, as in "
            t"{Parameter(keyword, {columns[-1]: [text]})}.",
        )


def _reject_unused_scope(
    keyword: str, text: str, columns: list[str], read_columns: Collection[str]
) -> None:
    scope = get_scope(text)
    if scope is None or any(get_scoped_labels([text], column) for column in columns):
        return
    # A policy may declare the unknowns of an attribute that this run does not audit.
    suggestion = suggest_match(scope, columns)
    if keyword == "exclude" or suggestion or scope in read_columns:
        raise InputError(
            t"{Parameter(keyword)} names the column {quote_value(scope)}, but applies only to "
            t"{format_values(columns)}.{suggestion}"
        )


def _describe_unmatched_label(
    settings: AggregationSettings, keyword: str, text: str, columns: list[str]
) -> str:
    # A label may be absent from one month's file, so this is a note and not an error.
    purpose = {"unknown": "count as unknown", "known": "count as a group", "exclude": "leave out"}
    for column in columns:
        for label in get_scoped_labels([text], column):
            return (
                f"No row has {quote_value(label)} in {quote_value(column)} to {purpose[keyword]}."
            )
    if keyword == "exclude" and (settings.decision or settings.stages):
        return f"No row has the decision {quote_value(text)}."
    return f"No row has {quote_value(text)} to {purpose[keyword]}."
