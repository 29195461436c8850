"""The order statistics of a score: median, top k, quantile bins and concordant pairs."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.aggregation.ordering import (
    BinnedScores,
    Concordance,
    EngineOrdering,
    InMemoryOrdering,
    ScoreOrdering,
)
from evenhand.config.features import AggregationSettings
from evenhand.config.types import Side
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.preprocessing.attributes import list_crossings
from evenhand.preprocessing.cell_interpreter import CellInterpreter
from evenhand.preprocessing.cube import Cube
from evenhand.stats.arrays import FloatArray

MAX_DISTINCT_SCORE_COUNT = 201
PERCENTILES = np.arange(1, 100) / 100

_RELATIVE_TOLERANCE = 1e-12  # For the rounding error of a cumulative sum.
_MAX_TIE_FACTOR = 2  # How far ties may enlarge a top k.


@dataclass(frozen=True)
class ScoreDistribution:
    binned_cube: Cube  # By attributes, outcome and `sums["bin"]`, which indexes `edges`.
    edges: FloatArray  # The lowest score of each bin.
    cutoffs: FloatArray  # Every distinct score if there are few, else the percentiles.
    maximum: float
    median: float
    cutoff: float | None  # The lowest score that makes a positive decision.
    concordance: Concordance


def get_median_cutoff(median: float, higher_is: Side | None) -> float:
    """Return the cutoff that puts scores equal to `median` on the unfavourable side."""
    return float(np.nextafter(median, np.inf)) if higher_is == "favorable" else median


def compute_score_distribution(interpreter: CellInterpreter, cube: Cube) -> ScoreDistribution:
    """Summarise the scores of the people in `cube`, which was built by `interpreter`."""
    settings = interpreter.settings
    total_weight = float(cube.weights @ cube.sums["has_score"])
    _validate_total_weight(settings, total_weight)
    ordering_type = InMemoryOrdering if interpreter.query.is_local else EngineOrdering
    ordering: ScoreOrdering = ordering_type(interpreter, cube)

    quantiles = ordering.find_quantiles(_list_cumulative_weights(total_weight, settings.top))
    minimum, maximum, lower_median, upper_median, top_cutoff = quantiles[:5].tolist()
    median = (lower_median + upper_median) / 2
    cutoff = top_cutoff if settings.top else settings.cutoff
    if cutoff is None and not (settings.decision or settings.stages):
        cutoff = get_median_cutoff(median, settings.higher_is)

    cutoffs = ordering.find_distinct_scores(MAX_DISTINCT_SCORE_COUNT)
    if cutoffs is None:
        cutoffs = np.unique([minimum, *quantiles[5:]])
    # A bin that holds a single value shows how many people are tied at it.
    single_values = np.array([median, median if cutoff is None else cutoff])
    edges = np.unique(np.concatenate([cutoffs, single_values, np.nextafter(single_values, np.inf)]))
    if settings.top or settings.cutoff is not None:
        cutoffs = np.unique([*cutoffs, single_values[1]])

    crossings = list_crossings(len(cube.attributes)) if cube.outcome is not None else []
    concordance = ordering.count_concordant_pairs(crossings) if crossings else {}
    binned_cube = _build_binned_cube(cube, ordering.bin_scores(edges))
    scores = ScoreDistribution(binned_cube, edges, cutoffs, maximum, median, cutoff, concordance)
    if settings.top:
        _reject_ambiguous_top(settings, scores, settings.top, top_cutoff)
    return scores


def _list_cumulative_weights(total_weight: float, top: int | None) -> FloatArray:
    """Locate the minimum, maximum, both middle values, the last of `top` and the percentiles."""
    lower_factor = 1 - _RELATIVE_TOLERANCE
    upper_factor = 1 + _RELATIVE_TOLERANCE
    named_weights = [
        total_weight * _RELATIVE_TOLERANCE,
        total_weight * lower_factor,
        total_weight / 2 * lower_factor,
        total_weight / 2 * upper_factor,
        total_weight - top + 0.5 if top else total_weight * lower_factor,
    ]
    return np.concatenate([named_weights, total_weight * PERCENTILES * lower_factor])


def _validate_total_weight(settings: AggregationSettings, total_weight: float) -> None:
    column = quote_value(settings.numeric_column)
    if not total_weight:
        raise InputError(f"Column {column} holds no numbers.", field="score")
    if settings.top and settings.top > total_weight:
        raise InputError(
            t"{Parameter('top')} must be <= {total_weight:,.0f}, the number of people with a "
            t"value in column {column}; got {settings.top:,}."
        )


def _reject_ambiguous_top(
    settings: AggregationSettings, scores: ScoreDistribution, top: int, top_cutoff: float
) -> None:
    """Raise InputError if the score looks like a ranking, or the top k ends in a large tie."""
    cube = scores.binned_cube
    column = quote_value(settings.numeric_column)
    person_count = cube.person_counts.sum()
    lower_edges = scores.edges[cube.sums["bin"].astype(np.intp)]
    minimum = lower_edges.min()
    has_rank_name = "rank" in str(settings.numeric_column).casefold()
    is_ranking = has_rank_name or scores.maximum >= 0.9 * person_count
    if settings.higher_is == "adverse" and is_ranking and minimum in (0, 1) and scores.maximum > 1:
        best_cutoff = Parameter("cutoff", int(minimum) + top)
        worst_cutoff = Parameter(
            "cutoff", int(top_cutoff) if top_cutoff.is_integer() else top_cutoff
        )
        raise InputError(
            t"{column} looks like a ranking, and {Parameter('top')} takes the highest numbers.",
            hint=t"For its best {top:,}, set {best_cutoff} instead. For its worst, set "
            t"{worst_cutoff}.",
        )
    above_count = cube.count_people(lower_edges > top_cutoff)
    selected_count = cube.count_people(lower_edges >= top_cutoff)
    is_large_tie = selected_count > _MAX_TIE_FACTOR * top + 5
    if is_large_tie and (above_count or selected_count == round(person_count)):
        raise InputError(
            f"The top {top:,} end in a tie: {above_count:,} people have {column} above "
            f"{top_cutoff:.15g}, and {selected_count:,} have that or more.",
            hint=t"Identify who was selected with {Parameter('cutoff')} or "
            t"{Parameter('decision')}.",
            field="top",
        )


def _build_binned_cube(cube: Cube, binned: BinnedScores) -> Cube:
    *group_codes, outcome = (codes.astype(np.intp) for codes in binned.codes)
    return Cube(
        attributes=[
            replace(attribute, codes=codes)
            for attribute, codes in zip(cube.attributes, group_codes, strict=True)
        ],
        person_counts=binned.sums["people"],
        weights=binned.sums.get("weight", binned.sums["people"]),
        squared_weights=binned.sums.get("weight_squared"),
        favorable=np.zeros_like(outcome),
        outcome=None if cube.outcome is None else outcome,
        sums={"bin": binned.sums["bin"], "score": binned.sums["score"]},
        raw_indices=np.zeros_like(outcome),
    )
