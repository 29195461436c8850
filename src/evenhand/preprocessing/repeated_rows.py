"""The rows of people who have several, from which design effects are computed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy import sparse

from evenhand.results.schema import RepeatedPeople
from evenhand.stats.arrays import FloatArray, IntArray, sum_by_key


@dataclass(frozen=True, kw_only=True)
class RepeatedRows:
    """Parallel arrays with one entry per row. People with a single row are omitted."""

    summary: RepeatedPeople
    cell_count: int  # Of the raw group-by result.
    cell_indices: IntArray  # These match `Cube.raw_indices`, so selecting cells keeps them valid.
    person_indices: IntArray
    weights: FloatArray
    sums: dict[str, FloatArray] = field(default_factory=dict)  # Weighted, as in `Cube.sums`.
    sampling_interval: int = 1  # The arrays hold one in this many people.

    @cached_property
    def weight_matrix(self) -> Any:
        """The weight in each cell (rows) of each person (columns)."""
        return self.sum_by_cell_and_person(self.weights)

    @cached_property
    def squared_weights(self) -> FloatArray:
        """The sum of the rows' squared weights in each cell."""
        return self.sum_by_cell(self.weights**2)

    def sum_by_cell(self, values: FloatArray) -> FloatArray:
        return sum_by_key(self.cell_indices, values, self.cell_count)

    def sum_by_cell_and_person(self, values: FloatArray) -> Any:
        """Sum a value per row into a sparse matrix of cells by people."""
        shape = (self.cell_count, int(self.person_indices.max()) + 1)
        return sparse.csr_array((values, (self.cell_indices, self.person_indices)), shape)


def build_repeated_rows(
    summary: RepeatedPeople, person_codes: IntArray, weights: FloatArray
) -> RepeatedRows | None:
    """Build the repeated rows of a cube that has a cell per row, or None if nobody repeats."""
    indices = np.flatnonzero(np.bincount(person_codes)[person_codes] > 1)
    if not indices.size:
        return None
    return RepeatedRows(
        summary=summary,
        cell_count=len(person_codes),
        cell_indices=indices,
        person_indices=person_codes[indices],
        weights=weights[indices],
    )
