"""An experiment that someone else ran, read from its log."""

from functools import reduce

import numpy as np

from evenhand.config.columns import get_columns
from evenhand.config.features import AggregationSettings, CounterfactualLogSettings
from evenhand.config.options import project_settings
from evenhand.config.validation import (
    validate_aggregation_settings,
)
from evenhand.counterfactual.observations import Observations
from evenhand.counterfactual.schema import ScoreKind
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.source import Source
from evenhand.periods import parse_period
from evenhand.preprocessing.attributes import (
    Attribute,
    build_attribute,
    build_banded_attribute,
    cross_attributes,
)
from evenhand.preprocessing.bands import get_band_codes
from evenhand.preprocessing.columns import read_labels, read_numbers, read_raw_column
from evenhand.preprocessing.decisions import classify_labels, get_decision_rule
from evenhand.preprocessing.features import Feature, read_feature
from evenhand.stats.arrays import FloatArray, IntArray, sum_by_key

MAX_SEGMENT_COUNT = 100


def validate_log_settings(settings: CounterfactualLogSettings) -> None:
    if not settings.item:
        raise InputError(
            t"{Parameter('item')} must name the column that is the same for matched versions, "
            t"such as the résumé, the ranked list or the vacancy."
        )
    if bool(settings.score) == bool(settings.decision):
        raise InputError(t"Give one of {Parameter('score')} and {Parameter('decision')}.")
    if settings.period is not None:
        parse_period(settings.period)
    validate_aggregation_settings(project_settings(settings, AggregationSettings))


def get_log_columns(settings: CounterfactualLogSettings) -> dict[str, str]:
    """Map each column to read to the keyword that names it."""
    columns = dict.fromkeys(settings.controls, "controls")
    columns |= {str(settings.item): "item"}
    columns |= {settings.stimulus: "stimulus"} if settings.stimulus else {}
    return columns | get_columns(settings)


def read_observations(
    source: Source, settings: CounterfactualLogSettings, notes: list[str]
) -> Observations:
    """Read a materialized log. A blank score or decision is an unusable reply."""
    attributes = [_read_attribute(source, column, settings, notes) for column in settings.groups]
    items = _read_items(source, str(settings.item))
    scores = _read_scores(source, settings)
    stimuli = Attribute("stimulus", [""], np.zeros(len(items), dtype=np.intp))
    if settings.stimulus:
        stimuli = _read_plain_attribute(source, settings.stimulus)
    stimulus_counts = _count_stimuli_by_cell(stimuli, attributes)
    if stimulus_counts.min() < 2:
        notes.append(
            "Some group has only one known name or tester, so the intervals do not cover that "
            "choice. A gap may be due to the name or tester, and not to the group."
        )
    return Observations(
        attributes=attributes,
        items=items,
        stimuli=stimuli,
        has_sampled_stimuli=bool(stimulus_counts.max() > 1),
        scores=scores,
        score_kind=_get_score_kind(scores, items, settings),
        is_higher_favorable=settings.higher_is != "adverse" and not settings.adverse,
        controls=[_read_control(source, column, settings) for column in settings.controls],
    )


def read_segments(source: Source, settings: CounterfactualLogSettings) -> Attribute | None:
    if not settings.by:
        return None
    parts = [_read_plain_attribute(source, column) for column in settings.by]
    segments = reduce(cross_attributes, parts)
    if len(segments.labels) > MAX_SEGMENT_COUNT:
        raise InputError(
            t"{Parameter('by')} makes {len(segments.labels):,} segments, and the limit is "
            t"{MAX_SEGMENT_COUNT}."
        )
    return segments


def _count_stimuli_by_cell(stimuli: Attribute, attributes: list[Attribute]) -> IntArray:
    codes = np.column_stack([attribute.codes for attribute in (*attributes, stimuli)])
    return np.unique(np.unique(codes, axis=0)[:, :-1], axis=0, return_counts=True)[1]


def _read_plain_attribute(source: Source, column: str) -> Attribute:
    labels = read_labels(source, column)
    return Attribute(column, [name or "(blank)" for name in labels.names], labels.codes)


def _read_attribute(
    source: Source, column: str, settings: CounterfactualLogSettings, notes: list[str]
) -> Attribute:
    labels = read_labels(source, column, settings.merge.get(column))
    if column in settings.bands:
        aggregation_settings = project_settings(settings, AggregationSettings)
        band_codes = get_band_codes(labels, source, aggregation_settings, notes)
        return build_banded_attribute(column, band_codes, settings)
    return build_attribute(labels, settings, notes)


def _read_items(source: Source, column: str) -> IntArray:
    values = read_raw_column(source, column).cast(str).str.strip_chars().replace("", None)
    if blank_count := values.null_count():
        raise InputError(
            f"Column {quote_value(column)} is blank in {blank_count:,} rows, which cannot be "
            "matched with any other.",
            field="item",
        )
    if values.n_unique() == len(values):
        raise InputError(
            f"No value of {quote_value(column)} occurs twice, so no versions are matched.",
            field="item",
        )
    return (values.rank("dense") - 1).to_numpy().astype(np.intp)


def _read_scores(source: Source, settings: CounterfactualLogSettings) -> FloatArray:
    if settings.score:
        return read_numbers(source, settings.score, "score")
    column = str(settings.decision)
    labels = read_labels(source, column, settings.merge.get(column))
    rule = get_decision_rule(project_settings(settings, AggregationSettings))
    sides = classify_labels(labels, rule)[labels.codes]
    return np.where(sides < 0, np.nan, sides)


def _get_score_kind(
    scores: FloatArray, items: IntArray, settings: CounterfactualLogSettings
) -> ScoreKind:
    if settings.decision:
        return "decision"
    usable_mask = ~np.isnan(scores)
    is_position = (scores == scores.round()) & (scores >= 1)
    is_position &= scores <= sum_by_key(items, None)[items]
    are_distinct = len(np.unique((items + 1j * scores)[usable_mask])) == usable_mask.sum()
    is_rank = settings.higher_is == "adverse" and are_distinct and is_position[usable_mask].all()
    return "rank" if is_rank else "score"


def _read_control(source: Source, column: str, settings: CounterfactualLogSettings) -> Feature:
    control = read_feature(source, column, is_categorical=column in settings.categories)
    if not isinstance(control, Feature):
        cause = f"Column {quote_value(column)} cannot be a control, as {control.description}."
        raise InputError(cause, field="controls")
    return control
