"""The interpreted cells that every analysis works from."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.repeated_rows import RepeatedRows
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

UNDECIDED = -1
NOT_ENTERED = -2
SIZE_FIELDS = ("person_counts", "weights", "squared_weights")


@dataclass(frozen=True, kw_only=True)
class Cube:
    """Parallel arrays with one entry per cell. Binary arrays hold 1, 0, or a negative code."""

    attributes: list[Attribute]
    person_counts: FloatArray
    weights: FloatArray  # Equal to `person_counts` without sampling weights.
    favorable: IntArray
    raw_indices: IntArray  # Each cell's row in the raw group-by result.
    squared_weights: FloatArray | None = None
    outcome: IntArray | None = None
    segments: Attribute | None = None
    strata: Attribute | None = None  # Crossed with `segments`, in which they are nested.
    blank_stratum_mask: BoolArray | None = None  # Any column of `strata` is blank.
    stages: list[IntArray] = field(default_factory=list)
    classes: Attribute | None = None
    compared: IntArray | None = None
    # Weighted sums of scores, errors and probabilities, and their `has_*` indicators.
    sums: dict[str, FloatArray] = field(default_factory=dict)
    repeats: RepeatedRows | None = None  # `person_counts` then counts rows.
    # People with no decision at all are in no count or sum. This keeps their `SIZE_FIELDS` by name.
    blank_sizes: dict[str, FloatArray] = field(default_factory=dict)

    @property
    def has_exact_counts(self) -> bool:
        """Whether the effective sample is the counts themselves."""
        return self.squared_weights is None and self.repeats is None

    def count_people(self, mask: BoolArray) -> int:
        """Count the people in the cells that `mask` selects."""
        return round(float(self.person_counts[mask].sum()))

    def get_pending_mask(self, stage_index: int = -1) -> BoolArray | None:
        """Mask the cells that passed an earlier stage and are undecided at `stage_index`.

        Returns None if there are no stages.
        """
        if not self.stages:
            return None
        passed_mask = (np.array(self.stages[:stage_index]) == 1).any(axis=0)
        pending_mask: BoolArray = (self.stages[stage_index] == UNDECIDED) & passed_mask
        return pending_mask

    def get_undecided_mask(self, stage_index: int) -> BoolArray:
        """Mask the cells that wait at `stage_index`. One with a later decision skipped it."""
        return np.asarray((np.array(self.stages[stage_index:]) == UNDECIDED).all(axis=0))

    def get_blank_mask(self) -> BoolArray:
        """Mask the cells that `set_aside_blank_cells` emptied."""
        return self.blank_sizes.get("person_counts", np.zeros_like(self.person_counts)) > 0

    def separate_blank_cells(self, mask: BoolArray) -> Self:
        """Empty the cells in `mask`, and keep their sizes in `blank_sizes`."""
        sizes = {name: size for name in SIZE_FIELDS if (size := getattr(self, name)) is not None}
        emptied: dict[str, Any] = {name: np.where(mask, 0, size) for name, size in sizes.items()}
        return replace(
            self,
            **emptied,
            favorable=np.where(mask, UNDECIDED, self.favorable),
            sums={name: np.where(mask, 0, values) for name, values in self.sums.items()},
            blank_sizes={name: np.where(mask, size, 0) for name, size in sizes.items()},
        )

    def restore_blank_cells(self) -> Self:
        """Add `blank_sizes` back to the sizes."""
        sizes = {name: getattr(self, name) + size for name, size in self.blank_sizes.items()}
        return replace(self, **sizes, blank_sizes={})

    def select_cells(self, indices: IntArray | BoolArray) -> Self:
        """Index every array by `indices`."""
        values = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        return replace(self, **_select_entries(values, indices))


def _select_entries(value: Any, indices: IntArray | BoolArray) -> Any:
    match value:
        case None | RepeatedRows():
            return value
        case list():
            return [_select_entries(item, indices) for item in value]
        case dict():
            return {name: _select_entries(item, indices) for name, item in value.items()}
        case Attribute():
            return value.select_rows(indices)
        case _:
            return value[indices]
