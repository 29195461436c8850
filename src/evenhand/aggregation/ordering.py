"""Sorted scores: one sort for rows in this process, and window queries for other engines."""

from typing import NamedTuple, Protocol

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.preprocessing.attributes import Crossing
from evenhand.preprocessing.bands import build_bin_index, build_float_literal
from evenhand.preprocessing.cell_interpreter import CellInterpreter
from evenhand.preprocessing.cell_query import RawCells
from evenhand.preprocessing.cube import Cube
from evenhand.stats import ranks
from evenhand.stats.arrays import FloatArray, IntArray

type Concordance = dict[Crossing, dict[tuple[int, ...], float]]
"""By crossing and group codes, the weight of the pairs in which the event has the higher score."""


class BinnedScores(NamedTuple):
    """One entry per non-empty combination of groups, outcome and bin."""

    codes: list[FloatArray]  # Of each attribute, then of the outcome.
    sums: dict[str, FloatArray]  # Of people, weights and scores. "bin" holds the bin's index.


class ScoreOrdering(Protocol):
    """The scores of the people in a cube."""

    def find_quantiles(self, cumulative_weights: FloatArray) -> FloatArray:
        """Return the lowest score at which the running weight is >= each given weight."""

    def find_distinct_scores(self, max_count: int) -> FloatArray | None:
        """Return the sorted distinct scores, or None if there are more than `max_count`."""

    def bin_scores(self, edges: FloatArray) -> BinnedScores:
        """Aggregate into the bins that start at `edges`."""

    def count_concordant_pairs(self, crossings: list[Crossing]) -> Concordance:
        """Count the concordant pairs within each group of `crossings`. A tie counts as half."""


def _stack_codes(cube: Cube) -> IntArray:
    """Return one row of codes for each attribute, and a last row for the outcome."""
    outcome = np.full(len(cube.person_counts), -1) if cube.outcome is None else cube.outcome
    return np.array([*(attribute.codes for attribute in cube.attributes), outcome])


def _factorize_columns(codes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the distinct columns of `codes`, and each column's index among them."""
    inverse = np.zeros(codes.shape[1], dtype=np.intp)
    for row in codes:
        combined = inverse * (row.max() + 2) + row + 1
        _, first_indices, inverse = np.unique(combined, return_index=True, return_inverse=True)
    return codes[:, first_indices], inverse


class InMemoryOrdering:
    """A `ScoreOrdering` that fetches the scores from polars and sorts them once."""

    def __init__(self, interpreter: CellInterpreter, cube: Cube) -> None:
        query = interpreter.query
        keys = list(query.keys)
        cube = cube.select_cells(cube.sums["has_score"] > 0)
        self.codes, cell_indices = _factorize_columns(_stack_codes(cube))
        cell_indices = cell_indices.astype(np.min_scalar_type(self.codes.shape[1]))
        cells = interpreter.cells.frame.select(keys)[cube.raw_indices]
        cells = cells.with_columns(cell=cell_indices)
        rows = query.select_rows(value=query.score).to_native()
        rows = rows.join(cells.lazy(), on=keys, nulls_equal=True)
        if "people" in query.weights:  # A row with a count of 0 must not affect the quantiles.
            rows = rows.filter(pl.col("people") > 0)
        frame = query.source.collect(nw.from_native(rows.select("value", "cell", *query.weights)))
        order, self.scores = ranks.sort_with_indices(frame["value"].to_numpy())
        self.cell_indices = frame["cell"].to_numpy()[order]
        self.weight_columns = {name: frame[name].to_numpy()[order] for name in query.weights}
        self.weights = self.weight_columns.get("weight", self.weight_columns.get("people"))
        self.new_score_mask = np.concatenate([[True], self.scores[1:] != self.scores[:-1]])

    def find_quantiles(self, cumulative_weights: FloatArray) -> FloatArray:
        if self.weights is None:
            return self.scores[np.ceil(cumulative_weights).astype(np.intp) - 1]
        indices = np.searchsorted(np.cumsum(self.weights), cumulative_weights)
        return self.scores[np.minimum(indices, len(self.scores) - 1)]

    def find_distinct_scores(self, max_count: int) -> FloatArray | None:
        if np.count_nonzero(self.new_score_mask) > max_count:
            return None
        return self.scores[self.new_score_mask]

    def bin_scores(self, edges: FloatArray) -> BinnedScores:
        cell_count = self.codes.shape[1]
        bin_sizes = np.diff(np.searchsorted(self.scores, edges), append=len(self.scores))
        flat_indices = np.repeat(np.arange(len(edges)) * cell_count, bin_sizes) + self.cell_indices
        weighted_scores = self.scores if self.weights is None else self.scores * self.weights
        columns = {"people": None, **self.weight_columns, "score": weighted_scores}
        dense_sums = {name: np.bincount(flat_indices, values) for name, values in columns.items()}
        used_indices = np.flatnonzero(dense_sums["people"])
        sums = {name: values[used_indices].astype(float) for name, values in dense_sums.items()}
        codes = list(self.codes[:, used_indices % cell_count])
        return BinnedScores(codes, sums | {"bin": used_indices // cell_count})

    def count_concordant_pairs(self, crossings: list[Crossing]) -> Concordance:
        factorized = [_factorize_columns(self.codes[list(crossing)]) for crossing in crossings]
        group_codes, groupings = zip(*factorized, strict=True)
        pair_weights = ranks.count_concordant_pairs(
            self.new_score_mask, self.cell_indices, self.weights, self.codes[-1], groupings
        )
        return {
            crossing: dict(zip(map(tuple, codes.T.tolist()), weights.tolist(), strict=True))
            for crossing, codes, weights in zip(crossings, group_codes, pair_weights, strict=True)
        }


class EngineOrdering:
    """A `ScoreOrdering` that leaves the rows in their engine and fetches only aggregates."""

    def __init__(self, interpreter: CellInterpreter, cube: Cube) -> None:
        query = interpreter.query
        cells = interpreter.cells.frame
        self.source = query.source
        rows = query.select_rows(value=query.score).filter(nw.col("has_score"))
        for key, dropped_mask in interpreter.dropped_masks.items():
            if dropped_mask.any() and key in cells:
                dropped_values = cells.get_column(key).filter(dropped_mask).unique().to_list()
                rows = rows.filter(~nw.col(key).is_in(dropped_values))

        self.keys = [*(f"group{index}" for index in range(len(cube.attributes))), "outcome"]
        columns = {}
        for key, codes in zip(self.keys, _stack_codes(cube), strict=True):
            code_by_value = {}
            if key in cells:
                raw_values = cells.get_column(key).gather(cube.raw_indices)
                code_by_value = dict(zip(raw_values, codes.tolist(), strict=True))
            code = self.source.map_values(nw.col(key), code_by_value, nw.Int32())
            columns[key] = code.fill_null(-1)
        if "people" not in query.weights:
            columns["people"] = build_float_literal(1.0)
        self.rows = rows.with_columns(**columns).filter(nw.col("people") > 0)
        self.weight_names = sorted({"people", *query.weights})
        self.weight = nw.col("weight" if "weight" in query.weights else "people")

    def find_quantiles(self, cumulative_weights: FloatArray) -> FloatArray:
        edges = np.unique(cumulative_weights)
        distinct = self.rows.group_by("value").agg(tied_weight=self.weight.sum())
        running_weight = nw.col("tied_weight").cum_sum().over(order_by="value")
        bin_index = build_bin_index(nw.col("running_weight"), edges.tolist())
        binned = distinct.with_columns(running_weight=running_weight).with_columns(bin=bin_index)
        # Only the lowest score between each pair of edges is fetched.
        query = binned.group_by("bin").agg(nw.col("value").min())
        bin_indices, minimums = self.source.collect(query).sort("bin").to_numpy().T
        target_bins = np.searchsorted(edges, cumulative_weights) + 1
        indices = np.minimum(np.searchsorted(bin_indices, target_bins), len(bin_indices) - 1)
        quantiles: FloatArray = minimums[indices]
        return quantiles

    def find_distinct_scores(self, max_count: int) -> FloatArray | None:
        distinct = self.rows.group_by("value").agg(nw.len())
        if self.source.collect(distinct.select(nw.len())).item() > max_count:
            return None
        return np.sort(self.source.collect(distinct)["value"].to_numpy())

    def bin_scores(self, edges: FloatArray) -> BinnedScores:
        rows = self.rows.with_columns(bin=build_bin_index(nw.col("value"), edges[1:].tolist()))
        sum_names = [*self.weight_names, "score"]
        query = rows.group_by(*self.keys, "bin").agg(nw.col(name).sum() for name in sum_names)
        cells = RawCells(self.source.collect(query).sort("bin", *self.keys))
        codes = [cells.get_floats(key) for key in self.keys]
        return BinnedScores(codes, {name: cells.get_floats(name) for name in (*sum_names, "bin")})

    def count_concordant_pairs(self, crossings: list[Crossing]) -> Concordance:
        return {crossing: self._count_crossing_pairs(crossing) for crossing in crossings}

    def _count_crossing_pairs(self, crossing: Crossing) -> dict[tuple[int, ...], float]:
        keys = [self.keys[index] for index in crossing]
        rows = self.rows.with_columns(
            events=nw.when(nw.col("outcome") == 1).then(self.weight).otherwise(0.0),
            non_events=nw.when(nw.col("outcome") == 0).then(self.weight).otherwise(0.0),
        )
        distinct = rows.group_by(*keys, "value").agg(nw.col("events", "non_events").sum())
        running_weight = nw.col("non_events").cum_sum().over(keys, order_by="value")
        pairs = nw.col("events") * (nw.col("running_weight") - nw.col("non_events") / 2)
        weighted = distinct.with_columns(running_weight=running_weight).with_columns(pairs=pairs)
        query = weighted.group_by(keys).agg(nw.col("pairs").sum())
        return {row[:-1]: float(row[-1]) for row in self.source.collect(query).iter_rows()}
