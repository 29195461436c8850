"""The aggregates of dated rows: cells by period and, for calibration, by band of score."""

from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.aggregation.group_by import aggregate_rows
from evenhand.aggregation.period_keys import (
    MAX_PERIOD_COUNT,
    build_date_expression,
    build_period_ordinal,
)
from evenhand.config.features import AggregationSettings
from evenhand.config.types import Frequency
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.source import Source
from evenhand.periods import Period
from evenhand.preprocessing.attributes import Crossing
from evenhand.preprocessing.bands import build_bin_index
from evenhand.preprocessing.cell_interpreter import CellInterpreter, validate_sample
from evenhand.preprocessing.cell_query import CellQuery
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.cube_builder import build_decision_cube
from evenhand.preprocessing.numeric_labels import mask_numeric_labels
from evenhand.preprocessing.repeated_people import link_repeated_rows
from evenhand.results.schema import RowCounts
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

_MIN_BASELINE_SCORE_COUNT = 200
_MAX_BASELINE_BAND_COUNT = 20
_OUTER_BAND_OFFSETS = np.array([0.01, 0.1, 0.25, 0.5, 1])  # As shares of the baseline's range.


@dataclass(frozen=True)
class PeriodAggregates:
    cube: Cube
    periods: list[Period]  # From the first to the last, empty ones included.
    period_indices: IntArray  # Each cell's index in `periods`.
    score_bands: IntArray | None  # Each cell's band of score, or -1.
    row_counts: RowCounts
    notes: list[str]
    # Saved records hold each table apart, so their cells count a person once in every table.
    crossings: list[Crossing] | None = None
    distinct_mask: BoolArray | bool = True  # The cells that count each person once.
    crossing_masks: BoolArray | None = None  # For each of `crossings`, the cells that describe it.


def list_periods(first: Period, last: Period, subject: str) -> list[Period]:
    """List the periods from `first` to `last`. `subject` starts the error if there are too many."""
    period_count = last.ordinal - first.ordinal + 1
    if period_count > MAX_PERIOD_COUNT:
        raise InputError(
            f"{subject} run from {first.label} to {last.label}, which is {period_count:,} "
            f"{first.frequency}s, and the limit is {MAX_PERIOD_COUNT}.",
            hint=t"Correct any placeholder dates, or set {Parameter('every')} to a longer period.",
        )
    return [Period(first.frequency, ordinal) for ordinal in range(first.ordinal, last.ordinal + 1)]


def aggregate_by_period(
    source: Source, settings: AggregationSettings, time_column: str, frequency: Frequency
) -> PeriodAggregates:
    """Count the people in each cell and period. Rows without a date are dropped and counted."""
    source = mask_numeric_labels(source, settings)
    dates = build_date_expression(source, time_column, frequency)
    source = replace(source, frame=source.frame.with_columns(dates))
    period = build_period_ordinal(source.get_column(time_column), frequency)
    keys = {"period": period}
    first_banded_ordinal = 0.0
    if settings.score and settings.outcome:
        score = parse_numbers(source, settings.score, field="score")
        first_banded_ordinal, edges = _fit_score_bands(source, settings, period, score)
        keys["band"] = nw.when(score.is_null()).then(-1).otherwise(build_bin_index(score, [*edges]))
    query = CellQuery(source, settings, keys)
    validate_sample(query)

    raw_cells = query.collect_cells()
    all_cells = raw_cells.frame
    if settings.decision:
        # Whoever has no decision may have no date of decision either. They are pending now.
        is_blank = pl.col("decision").cast(pl.String).fill_null("").str.strip_chars() == ""
        pending_period = pl.when(is_blank).then(pl.col("period").max())
        all_cells = all_cells.with_columns(pl.col("period").fill_null(pending_period))
    cells = replace(raw_cells, frame=all_cells.drop_nulls("period"))
    undated_count = int(all_cells["rows"].sum()) - int(cells.frame["rows"].sum())
    if undated_count and cells.frame.is_empty():
        raise InputError(f"Column {quote_value(time_column)} holds no dates.", field="time")
    interpreter = CellInterpreter(query, cells)
    if undated_count:
        interpreter.dropped_row_counts["no date"] = undated_count
    cube, row_counts, _ = build_decision_cube(interpreter, keep_blanks=True)
    cube = link_repeated_rows(interpreter, cube)

    ordinals = cells.get_floats("period").astype(np.intp)[cube.raw_indices]
    decided_ordinals = ordinals[cube.person_counts > 0]
    first = Period(frequency, int(decided_ordinals.min()))
    last = Period(frequency, int(decided_ordinals.max()))
    ordinals = ordinals.clip(first.ordinal, last.ordinal)
    periods = list_periods(first, last, f"The dates in {quote_value(time_column)}")
    score_bands = None
    if "band" in keys:
        band_codes = cells.get_floats("band").astype(np.intp)[cube.raw_indices]
        score_bands = np.where(ordinals < first_banded_ordinal, -1, band_codes)
    period_indices = ordinals - first.ordinal
    return PeriodAggregates(
        cube, periods, period_indices, score_bands, row_counts, interpreter.notes
    )


def _fit_score_bands(
    source: Source, settings: AggregationSettings, period: nw.Expr, score: nw.Expr
) -> tuple[float, FloatArray]:
    """Return the first period ordinal with enough scores so far, and the edges fitted up to it.

    Edges fitted to all the data would move with each new period, and past alarms with them.
    """
    count = parse_numbers(source, settings.count, field="count") if settings.count else nw.lit(1)
    scored_rows = source.frame.select(period=period, score=score, people=count).drop_nulls()
    query = scored_rows.group_by("period").agg(nw.col("people").cast(nw.Float64).sum())
    period_sizes = source.collect(query).sort("period")
    eligible = period_sizes.filter(pl.col("people").cum_sum() >= _MIN_BASELINE_SCORE_COUNT)
    if eligible.is_empty():
        return np.inf, np.empty(0)
    last_ordinal = int(eligible["period"][0])
    baseline = replace(source, frame=source.frame.filter(period <= last_ordinal), notes=[])
    score_settings = AggregationSettings(
        score=settings.score, higher_is=settings.higher_is, count=settings.count, person_id=False
    )
    scores = aggregate_rows(baseline, score_settings).get_scores()
    assert scores is not None
    step = -(-len(scores.cutoffs) // _MAX_BASELINE_BAND_COUNT)
    minimum = scores.edges[0]
    # Scores may drift out of the baseline's range, and must not then all fall in one band.
    offsets = (scores.maximum - minimum) * _OUTER_BAND_OFFSETS
    edges = np.unique([*(minimum - offsets), *scores.cutoffs[::step], *(scores.maximum + offsets)])
    return last_ordinal, edges
