"""Classification of labels as positive, negative, blank or excluded. Ambiguity is an error."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
lazy import difflib

import numpy as np

from evenhand.config.features import AggregationSettings
from evenhand.config.scopes import get_column_labels, get_scope
from evenhand.exceptions import (
    InputError,
    Parameter,
    format_values,
    quote_value,
    select_quotable_values,
    suggest_match,
)
from evenhand.io.source import Source
from evenhand.preprocessing.labels import Labels, get_label_key, is_null_label, parse_number
from evenhand.stats.arrays import IntArray

BLANK = -1
EXCLUDED = -2
WILDCARD = "*"

_UNKNOWN_OUTCOME = "unknown"
_MIN_TYPO_SIMILARITY = 0.81


class LabelRule(NamedTuple):
    """The labels of each side of a binary column, and the keywords that set them."""

    positive: Sequence[str]
    positive_keyword: str
    negative: Sequence[str]
    negative_keyword: str
    exclude: Sequence[str]
    has_default_positive: bool = False


def get_decision_rule(settings: AggregationSettings) -> LabelRule:
    """Return the rule for a decision. Its positive side is `favorable` or `adverse`."""
    exclude: Sequence[str] = settings.exclude
    for column in settings.furthest_stage:  # Each stage has a copy of its excluded labels.
        exclude = get_column_labels(exclude, column)
    return LabelRule(
        positive=settings.favorable or settings.adverse,
        positive_keyword=settings.positive_side,
        negative=settings.otherwise or ((WILDCARD,) if settings.classes else ()),
        negative_keyword="otherwise",
        exclude=exclude,
    )


def get_outcome_rule(settings: AggregationSettings) -> LabelRule:
    """Return the rule for an outcome. Its positive side defaults to yes, true or 1."""
    return LabelRule(
        positive=settings.outcome_positive or ("yes",),
        positive_keyword="outcome_positive",
        negative=settings.outcome_negative,
        negative_keyword="outcome_negative",
        exclude=(*settings.exclude, _UNKNOWN_OUTCOME),
        has_default_positive=not settings.outcome_positive,
    )


def swap_sides(sides: IntArray) -> IntArray:
    """Exchange 0 and 1, and keep the negative codes."""
    return np.where(sides < 0, sides, 1 - sides)


def classify_labels(
    labels: Labels, rule: LabelRule, unused_codes: Sequence[int] = (), source: Source | None = None
) -> IntArray:
    """Return each label's side: 1 if positive, 0 if negative, otherwise BLANK or EXCLUDED.

    Labels with `unused_codes` occur only in dropped rows, so `rule` need not cover them. With
    `source`, an error locates the labels that it does not quote.
    """
    rule = rule._replace(exclude=get_column_labels(rule.exclude, labels.column))
    null_codes = [code for code, name in enumerate(labels.names) if is_null_label(name)]
    declared_sides, absent_texts = _match_rule(labels, rule, null_codes)
    side_by_code = dict.fromkeys([*null_codes, *unused_codes], BLANK) | declared_sides
    has_positive = 1 in side_by_code.values()

    undeclared_codes = [code for code in range(len(labels.names)) if code not in side_by_code]
    undeclared_counts = labels.get_counts(undeclared_codes)
    _reject_scores(labels.column, rule, undeclared_counts)
    _reject_absent_label(labels, rule, undeclared_codes, absent_texts, has_positive=has_positive)
    _reject_undeclared_labels(labels, rule, undeclared_counts, source)
    side_by_code |= dict.fromkeys(undeclared_codes, 0)

    has_undeclared_nulls = bool(set(null_codes).difference(declared_sides, unused_codes))
    if has_undeclared_nulls and 0 not in side_by_code.values():
        raise _build_no_negative_error(labels, rule, has_positive=has_positive)
    return np.array([side_by_code[code] for code in range(len(labels.names))], dtype=np.intp)


def describe_decision_sides(
    column: str, favorable_counts: Mapping[str, int], unfavorable_counts: Mapping[str, int]
) -> str:
    """Return the report's note on which labels of a decision are favourable."""
    return (
        f"In {quote_value(column)}, favourable is {_format_side(favorable_counts)}; "
        f"unfavourable is {_format_side(unfavorable_counts)}."
    )


def describe_outcome_sides(
    column: str, event_counts: Mapping[str, int], non_event_counts: Mapping[str, int]
) -> str:
    """Return the report's note on which labels of an outcome are the event."""
    return (
        f"In {quote_value(column)}, the event is {_format_side(event_counts)}, "
        f"against {_format_side(non_event_counts)}."
    )


def _format_side(counts: Mapping[str, int]) -> str:
    return format_values(counts) or "no value"


def _match_rule(
    labels: Labels, rule: LabelRule, null_codes: list[int]
) -> tuple[dict[int, int], list[str]]:
    """Return the side of each code that `rule` names, and its texts that match no label."""
    side_by_code: dict[int, int] = {}
    absent_texts = []
    # A blank stands for every null label, such as N/A, that the rule does not name itself.
    named_texts = filter(get_label_key, [*rule.positive, *rule.negative, *rule.exclude])
    named_codes = labels.find_codes([text for text in named_texts if text != _UNKNOWN_OUTCOME])
    blank_codes = [code for code in null_codes if code not in named_codes]
    for side, texts in ((1, rule.positive), (0, rule.negative), (EXCLUDED, rule.exclude)):
        for text in texts:
            codes = labels.find_codes([text]) if get_label_key(text) else blank_codes
            if not codes and text != WILDCARD and not (side == EXCLUDED and get_scope(text)):
                absent_texts.append(text)
            for code in codes:
                if side_by_code.setdefault(code, side) != side and text != _UNKNOWN_OUTCOME:
                    raise InputError(
                        f"{quote_value(text)} is given two meanings in "
                        f"{quote_value(labels.column)}.",
                        field=rule.negative_keyword,
                    )
    return side_by_code, absent_texts


def _reject_scores(column: str, rule: LabelRule, undeclared_counts: dict[str, int]) -> None:
    numbers = [number for number in map(parse_number, undeclared_counts) if number is not None]
    if len(numbers) <= 2 or len(numbers) < len(undeclared_counts):
        return
    has_fractions = not all(number.is_integer() for number in numbers)
    if not has_fractions and (len(numbers) <= 5 or WILDCARD in rule.negative):
        return
    cause = (
        f"Column {quote_value(column)} looks like scores, not yes or no: "
        f"{format_values(undeclared_counts, 5)}."
    )
    if rule.positive_keyword == "outcome_positive":
        hint = t"For a numeric outcome, use {Parameter('amount')} with {Parameter('actual')}."
        raise InputError(cause, hint=hint, field="outcome")
    raise InputError(
        cause,
        hint=t"For a score, use {Parameter('score')} with {Parameter('higher_is')}, and "
        t"{Parameter('cutoff')} if there is one.",
        field="decision",
    )


def _reject_absent_label(
    labels: Labels,
    rule: LabelRule,
    undeclared_codes: list[int],
    absent_texts: list[str],
    *,
    has_positive: bool,
) -> None:
    """Raise InputError if `rule` has a probable typo, or matches no positive label."""
    undeclared_names = [labels.names[code] for code in undeclared_codes]
    undeclared_keys = [get_label_key(name) for name in undeclared_names]
    # A label may be absent from one month's file, but one that nearly matches is a typo.
    typos = [
        text
        for text in absent_texts
        if difflib.get_close_matches(get_label_key(text), undeclared_keys, 1, _MIN_TYPO_SIMILARITY)
    ]
    # A single label may mean that all were rejected, unless the positive label is only a default.
    is_ambiguous = rule.has_default_positive and undeclared_codes != [labels.find_code("no")]
    max_undeclared_count = 0 if is_ambiguous else 1
    lacks_positive = bool(rule.positive) and not has_positive
    if not typos and not (lacks_positive and len(undeclared_codes) > max_undeclared_count):
        return
    text = (typos or rule.positive)[0]
    quotable_names = select_quotable_values(labels.get_counts(undeclared_codes))
    keyword = rule.positive_keyword
    if text in rule.negative:
        keyword = rule.negative_keyword
    elif text in rule.exclude:
        keyword = "exclude"
    raise InputError(
        f"Column {quote_value(labels.column)} has no value {quote_value(text)}."
        f"{suggest_match(text, quotable_names)} It holds {format_values(labels.get_counts())}.",
        hint=t"Set {Parameter(keyword)} to one of these.",
    )


def _reject_undeclared_labels(
    labels: Labels, rule: LabelRule, undeclared_counts: dict[str, int], source: Source | None
) -> None:
    """Raise InputError unless the labels that `rule` omits are unambiguously negative."""
    max_undeclared_count = 0 if labels.find_codes(rule.negative) else 1
    if len(undeclared_counts) <= max_undeclared_count or WILDCARD in rule.negative:
        return
    quotable_counts = select_quotable_values(undeclared_counts)
    rarest_label = min(quotable_counts, key=quotable_counts.__getitem__, default="Withdrew")
    location = ""
    if source and (unquoted_labels := undeclared_counts.keys() - quotable_counts.keys()):
        location = source.describe_first_row(labels.column, unquoted_labels)
    raise InputError(
        f"Besides the given values, column {quote_value(labels.column)} holds "
        f"{format_values(undeclared_counts)}.{location}",
        hint=t"Set {Parameter(rule.negative_keyword)} to those that count as the opposite "
        t"({Parameter(rule.negative_keyword, WILDCARD)} for all), and name those to leave out, "
        t"such as {Parameter('exclude', rarest_label)}.",
    )


def _build_no_negative_error(labels: Labels, rule: LabelRule, *, has_positive: bool) -> InputError:
    # Dropping the blanks of a ticked-or-empty column would select every row, and the audit pass.
    column = quote_value(labels.column)
    if not has_positive:
        return InputError(f"Column {column} is empty.", field=rule.positive_keyword)
    return InputError(
        f"Column {column} holds only {format_values(labels.get_counts())}.",
        hint=t"If a blank means no, set {Parameter(rule.negative_keyword, '')}. If it means not "
        t"yet known, set {Parameter('exclude', '')}.",
    )
