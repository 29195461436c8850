"""Interpreted data with one row per person, for the features that fit models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.exclusions import Exclusion
from evenhand.preprocessing.features import Feature
from evenhand.preprocessing.memberships import Memberships
from evenhand.preprocessing.repeated_rows import build_repeated_rows
from evenhand.results.schema import RepeatedPeople, RowCounts
from evenhand.stats.arrays import FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class RowDataset:
    """One row per person. Groups, decisions and outcomes are stored once, in `cell_cube`."""

    cell_cube: Cube  # The cells that were loaded. Selecting rows does not change it.
    cell_indices: IntArray  # Each row's cell.
    source_indices: IntArray  # Each row's position in the source.
    row_counts: RowCounts
    person_codes: IntArray | None = None  # Equal for the rows of one person. None if none repeat.
    weight_column: Feature | None = None
    memberships: Memberships | None = None
    features: list[Feature] = field(default_factory=list)
    controls: list[Feature] = field(default_factory=list)
    numbers: dict[str, FloatArray] = field(default_factory=dict)  # By column name.
    # Further decisions by keyword: 1 if favourable, 0 if not, else UNDECIDED.
    decisions: dict[str, IntArray] = field(default_factory=dict)
    excluded_features: dict[str, Exclusion] = field(default_factory=dict)
    target_labels: tuple[str, str] | None = None  # Unfavourable, then favourable.
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.cell_indices)

    @property
    def sample_weights(self) -> FloatArray | None:
        """The sampling weights as they were given."""
        return None if self.weight_column is None else self.weight_column.values

    @property
    def repeated_people(self) -> RepeatedPeople | None:
        """The numbers of rows and people that were loaded, if anyone has several rows."""
        return self.cell_cube.repeats.summary if self.cell_cube.repeats else None

    @cached_property
    def attributes(self) -> list[Attribute]:
        """Each row's groups."""
        return [attribute.select_rows(self.cell_indices) for attribute in self.cell_cube.attributes]

    @cached_property
    def favorable(self) -> IntArray:
        """Each row's decision or target: 1 if favourable, 0 if not, else UNDECIDED."""
        return self.cell_cube.favorable[self.cell_indices]

    @cached_property
    def cube(self) -> Cube:
        """A cube with one cell per row, and weights scaled to a mean of 1."""
        cube = replace(self.cell_cube, sums={}).select_cells(self.cell_indices)
        ones = np.ones(len(self))
        cube = replace(cube, person_counts=ones, weights=ones)
        if self.sample_weights is not None:
            weights = self.sample_weights / self.sample_weights.mean()
            cube = replace(cube, weights=weights, squared_weights=weights**2)
        if self.person_codes is None or self.repeated_people is None:
            return cube
        repeats = build_repeated_rows(self.repeated_people, self.person_codes, cube.weights)
        return replace(cube, raw_indices=np.arange(len(self)), repeats=repeats)

    def select_rows(self, indices: IntArray) -> Self:
        """Index every per-row array by `indices`."""
        return replace(
            self,
            cell_indices=self.cell_indices[indices],
            source_indices=self.source_indices[indices],
            person_codes=None if self.person_codes is None else self.person_codes[indices],
            weight_column=self.weight_column and self.weight_column.select_rows(indices),
            features=[feature.select_rows(indices) for feature in self.features],
            controls=[control.select_rows(indices) for control in self.controls],
            memberships=self.memberships and self.memberships.select_rows(indices),
            numbers={name: values[indices] for name, values in self.numbers.items()},
            decisions={name: values[indices] for name, values in self.decisions.items()},
        )

    def exclude_features(self, exclusions: Mapping[str, Exclusion]) -> Self:
        """Drop the features that `exclusions` names, and append it to `excluded_features`."""
        return replace(
            self,
            features=[feature for feature in self.features if feature.name not in exclusions],
            excluded_features={**self.excluded_features, **exclusions},
        )
