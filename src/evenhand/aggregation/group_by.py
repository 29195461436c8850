"""The aggregates that an audit is computed from."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from evenhand.aggregation.scores import ScoreDistribution, compute_score_distribution
from evenhand.config.features import AggregationSettings
from evenhand.io.source import Source
from evenhand.preprocessing.cell_interpreter import CellInterpreter, validate_sample
from evenhand.preprocessing.cell_query import CellQuery, RawCells
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.cube_builder import build_decision_cube
from evenhand.preprocessing.repeated_people import link_repeated_rows
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.results.schema import RowCounts
from evenhand.stats.background import start_thread


@dataclass(frozen=True)
class Aggregates:
    cube: Cube
    row_counts: RowCounts
    notes: list[str]
    class_sides: list[int]  # For each of `cube.classes`: 1 if it is a positive decision.
    scores: ScoreDistribution | Future[ScoreDistribution] | None  # Read it with `get_scores`.
    rows: RowDataset | None = None  # Only for an analysis that fits a model.
    collected_cells: tuple[RawCells, ...] = ()  # The result of each group-by.

    def get_scores(self) -> ScoreDistribution | None:
        """Return the distribution of the score or amount, waiting for it if necessary."""
        return self.scores.result() if isinstance(self.scores, Future) else self.scores


class MedianSplit(NamedTuple):
    """The cutoff at the median of all `row_count` rows that have a value."""

    cutoff: float
    row_count: int


def aggregate_rows(
    source: Source, settings: AggregationSettings, split: MedianSplit | None = None
) -> Aggregates:
    """Count the people in each cell, and summarise the score or amount if there is one.

    If every row of `split` is used, one group-by is enough, and the summary runs in a thread.
    """
    query = CellQuery(source, settings)
    if split:
        query.set_cutoff(split.cutoff)
    validate_sample(query)
    interpreter = CellInterpreter(query, query.collect_cells())
    cube, row_counts, class_sides = build_decision_cube(interpreter, keep_blanks=True)
    collected_cells = [interpreter.cells]
    scores: ScoreDistribution | Future[ScoreDistribution] | None = None
    if settings.numeric_column:
        scored_cube = cube.select_cells(~cube.get_blank_mask())
        if split and split.row_count == row_counts.used:
            scores = start_thread(compute_score_distribution, interpreter, scored_cube)
        else:
            scores = compute_score_distribution(interpreter, scored_cube)
    if (
        isinstance(scores, ScoreDistribution)
        and scores.cutoff is not None
        and settings.cutoff is None
    ):
        # A median or top-k cutoff is known only now, so it takes a second group-by.
        query.set_cutoff(scores.cutoff)
        interpreter = CellInterpreter(query, query.collect_cells())
        cube, row_counts, class_sides = build_decision_cube(interpreter, keep_blanks=True)
        collected_cells = [*([] if split else collected_cells), interpreter.cells]
    cube = link_repeated_rows(interpreter, cube)
    notes = interpreter.notes
    return Aggregates(cube, row_counts, notes, class_sides, scores, None, tuple(collected_cells))


def compute_cutoff(source: Source, settings: AggregationSettings) -> float | None:
    """Return the cutoff by which the score or amount decides, or None if it does not decide."""
    if settings.decision or settings.stages or not settings.numeric_column:
        return None
    if settings.cutoff is not None:
        return settings.cutoff
    query = CellQuery(source, settings)
    validate_sample(query)
    interpreter = CellInterpreter(query, query.collect_cells())
    return compute_score_distribution(interpreter, build_decision_cube(interpreter).cube).cutoff
