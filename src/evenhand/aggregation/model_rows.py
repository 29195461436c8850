"""The aggregates of an audit that also fits a model, and so needs its rows in memory."""

from dataclasses import replace

import numpy as np

from evenhand.aggregation.group_by import Aggregates, MedianSplit, aggregate_rows
from evenhand.aggregation.scores import ScoreDistribution, get_median_cutoff
from evenhand.config.features import AggregationSettings, AuditSettings
from evenhand.config.options import project_settings
from evenhand.io.source import Source
from evenhand.preprocessing.columns import SizeLimit, materialize_source, read_numbers
from evenhand.preprocessing.numeric_labels import mask_numeric_labels
from evenhand.preprocessing.row_loader import load_rows, read_controls
from evenhand.stats.background import start_thread

MODEL_SIZE_LIMIT = SizeLimit(max_row_count=20_000_000, max_value_count=200_000_000)


def aggregate_and_load_rows(source: Source, settings: AuditSettings) -> Aggregates:
    """Fetch the rows of `source` once, and return their aggregates with the rows attached."""
    source = materialize_source(source, MODEL_SIZE_LIMIT)
    aggregation_settings = project_settings(settings, AggregationSettings)
    control_source = replace(source, notes=[])  # Its own list keeps the notes in a fixed order.
    controls = start_thread(read_controls, control_source, settings)
    split = _find_median_split(source, aggregation_settings)
    aggregates = aggregate_rows(source, aggregation_settings, split)
    cutoff = split.cutoff if split else None
    if isinstance(aggregates.scores, ScoreDistribution):
        cutoff = aggregates.scores.cutoff
    rows = load_rows(
        source,
        replace(settings, controls=()),
        cutoff=cutoff,
        size_limit=MODEL_SIZE_LIMIT,
        collected_cells=aggregates.collected_cells,
    )
    has_all_rows = (
        not (settings.count or settings.has_count_columns) and len(rows) == source.row_count
    )
    indices = slice(None) if has_all_rows else rows.source_indices
    rows = replace(rows, controls=[control.select_rows(indices) for control in controls.result()])
    notes = dict.fromkeys([*aggregates.notes, *source.notes, *control_source.notes])
    return replace(aggregates, rows=rows, notes=list(notes))


def _find_median_split(source: Source, settings: AggregationSettings) -> MedianSplit | None:
    """Return an amount's median split, if each row counts once."""
    if not (settings.amount and settings.uses_mean_gaps) or settings.weight or settings.count:
        return None
    source = mask_numeric_labels(source, settings)
    amounts = read_numbers(replace(source, notes=[]), settings.amount, "amount")
    amounts = amounts[~np.isnan(amounts)]
    if not len(amounts):
        return None
    middle = len(amounts) // 2
    amounts.partition(middle)  # With one index, this takes a third of the time of `np.median`.
    median = float(amounts[: (len(amounts) + 1) // 2].max() + amounts[middle]) / 2
    return MedianSplit(get_median_cutoff(median, settings.higher_is), len(amounts))
