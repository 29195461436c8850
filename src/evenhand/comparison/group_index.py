"""Every group of every table in one flat list, so that each statistic is one array operation."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from evenhand.comparison.design_effect import compute_design_effects
from evenhand.exceptions import InputError, Parameter, format_values
from evenhand.preprocessing.attributes import Attribute, Crossing, list_crossings
from evenhand.preprocessing.cube import Cube
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key

MAX_TABLE_GROUP_COUNT = 20_000


@dataclass(frozen=True)
class TableIndex:
    """One table: the attributes that it crosses, and its slice of the flat list of groups."""

    crossing: Crossing
    attributes: list[str]
    group_slice: slice
    has_named_reference: bool
    segment: str | None = None

    @property
    def group_count(self) -> int:
        return int(self.group_slice.stop - self.group_slice.start)


@dataclass(frozen=True)
class GroupRates:
    """Per group, `count` of `size` people. Inference uses `k` of `n`, the effective sample."""

    count: FloatArray
    size: FloatArray
    k: FloatArray
    n: FloatArray
    design_effect: FloatArray | float = 1.0  # Of repeated people. `k` and `n` already include it.

    @cached_property
    def rate(self) -> FloatArray:
        return divide_or_nan(self.k, self.n)


def compute_effective_squares(
    rate: FloatArray, success_squares: FloatArray, failure_squares: FloatArray
) -> FloatArray:
    """Return the sum of squared weights by which the squared total weight is an effective size."""
    # Kish's effective size is too large where the rarer decision has the larger weights.
    linearized_squares = divide_or_nan(
        success_squares * (1 - rate) ** 2 + failure_squares * rate**2, rate * (1 - rate)
    )
    return np.fmax(success_squares + failure_squares, linearized_squares)


class GroupIndex:
    """The non-empty groups of each of `crossings`, and the cells of `cube` that belong to them.

    `labels`, `codes` and `table_indices` have an entry per group. `membership` holds the group of
    each crossing (rows) and cell (columns), or `group_count` where it is unknown.

    With `segments`, each crossing has a table for each segment that has a cell, even if all of its
    groups are unknown. Tables are ordered by crossing and then by segment, and a row of
    `membership` covers all the tables of one crossing.
    """

    allows_small_reference = False  # Whether a group of any size may be the reference.
    needs_tables = True  # If False, a comparison returns only its findings.

    def __init__(
        self, cube: Cube, crossings: list[Crossing] | None = None, segments: Attribute | None = None
    ) -> None:
        self.cube = cube
        self.segments = segments
        self.segment_labels: list[str | None] = [None]
        self.cell_segments = np.zeros(len(cube.person_counts), dtype=np.intp)
        if segments is not None:
            segment_codes, self.cell_segments = np.unique(segments.codes, return_inverse=True)
            self.segment_labels = [segments.labels[code] for code in segment_codes.tolist()]
        self.tables: list[TableIndex] = []
        self.labels: list[list[str]] = []
        self.codes: list[tuple[int, ...]] = []
        self.crossings = list_crossings(len(cube.attributes)) if crossings is None else crossings
        membership = np.empty((len(self.crossings), len(cube.person_counts)), dtype=np.intp)
        for crossing_index, crossing in enumerate(self.crossings):
            membership[crossing_index] = self._add_tables(crossing)
        self.group_count = len(self.labels)
        self.membership = np.where(membership < 0, self.group_count, membership)
        group_counts = [table.group_count for table in self.tables]
        self.table_indices = np.repeat(np.arange(len(self.tables)), group_counts)
        self.reference_eligible_mask = self._match_named_references()

    def _add_tables(self, crossing: Crossing) -> IntArray:
        """Append the groups of `crossing`, and return each cell's group, or -1 if unknown."""
        attributes = [self.cube.attributes[index] for index in crossing]
        names = [attribute.name for attribute in attributes]
        segment_count = len(self.segment_labels)
        shape = [segment_count, *(max(len(attribute.labels), 1) for attribute in attributes)]
        cell_codes = np.array([self.cell_segments, *(attribute.codes for attribute in attributes)])
        known_mask = cell_codes.min(axis=0) >= 0
        cell_keys = np.ravel_multi_index(tuple(cell_codes[:, known_mask]), shape)
        group_keys = np.unique(cell_keys)
        group_segments, *code_columns = np.unravel_index(group_keys, shape)
        start = len(self.labels)
        boundaries = start + np.searchsorted(group_segments, np.arange(segment_count + 1))
        if (group_count := np.diff(boundaries).max(initial=0)) > MAX_TABLE_GROUP_COUNT:
            raise InputError(
                f"Crossing {format_values(names)} gives {group_count:,} groups; a table can "
                f"have at most {MAX_TABLE_GROUP_COUNT:,}.",
                hint=t"Audit them separately, or combine labels with {Parameter('merge')}.",
                field="groups",
            )
        label_columns = [
            np.array(attribute.labels, dtype=object)[codes]
            for attribute, codes in zip(attributes, code_columns, strict=True)
        ]
        self.labels += np.transpose(label_columns).tolist()
        self.codes += zip(*(column.tolist() for column in code_columns), strict=True)
        has_named_reference = any(attribute.reference is not None for attribute in attributes)
        self.tables += [
            TableIndex(crossing, names, slice(*bounds), has_named_reference, segment)
            for bounds, segment in zip(
                pairwise(boundaries.tolist()), self.segment_labels, strict=True
            )
        ]
        cell_groups = np.full(len(known_mask), -1)
        cell_groups[known_mask] = start + np.searchsorted(group_keys, cell_keys)
        return cell_groups

    def _match_named_references(self) -> BoolArray:
        match_mask = np.ones(self.group_count, dtype=bool)
        for table in self.tables:
            if table.has_named_reference:
                references = [self.cube.attributes[index].reference for index in table.crossing]
                match_mask[table.group_slice] = [
                    all(
                        reference in (None, code)
                        for reference, code in zip(references, codes, strict=True)
                    )
                    for codes in self.codes[table.group_slice]
                ]
        return match_mask

    def get_table(self, group: int) -> TableIndex:
        return self.tables[int(self.table_indices[group])]

    def get_attributes(self, group: int) -> list[str]:
        return self.get_table(group).attributes

    def get_segment(self, group: int) -> str | None:
        return self.get_table(group).segment

    def sum_cells_by_segment(self, values: FloatArray | BoolArray) -> FloatArray:
        """Sum a value per cell in each of `segment_labels`."""
        return sum_by_key(self.cell_segments, values, len(self.segment_labels))

    def sum_cells_by_table(self, values: FloatArray | BoolArray) -> FloatArray:
        """Sum a value per cell over each table's segment, cells of unknown group included."""
        return np.tile(self.sum_cells_by_segment(values), len(self.crossings))

    def sum_by_group(self, values: FloatArray) -> FloatArray:
        """Sum a value per cell in each group."""
        repeated = np.broadcast_to(values, self.membership.shape).ravel()
        return sum_by_key(self.membership.ravel(), repeated, self.group_count + 1)[:-1]

    def sum_by_group_and_key(
        self, values: FloatArray, keys: IntArray, key_count: int
    ) -> FloatArray:
        """Sum a value per cell by group (rows) and by each cell's entry in `keys` (columns)."""
        repeated = np.broadcast_to(values, self.membership.shape).ravel()
        flat_keys = (self.membership * key_count + keys).ravel()
        sums = sum_by_key(flat_keys, repeated, (self.group_count + 1) * key_count)
        return sums.reshape(-1, key_count)[:-1]

    def sum_by_table(self, values: FloatArray | BoolArray) -> FloatArray:
        """Sum a value per group in each table."""
        return sum_by_key(self.table_indices, values, len(self.tables))

    def get_table_totals(self, values: FloatArray | BoolArray) -> FloatArray:
        """Return for each group the sum of `values` over its table."""
        return self.sum_by_table(values)[self.table_indices]

    def compute_rates(self, numerator_mask: BoolArray, denominator_mask: BoolArray) -> GroupRates:
        """Compute each group's share of `numerator_mask` within its `denominator_mask` cells."""
        rates = self.compute_row_rates(numerator_mask, denominator_mask)
        if self.cube.repeats is None:
            return rates
        effects = self.compute_design_effects(numerator_mask, denominator_mask)
        return GroupRates(rates.count, rates.size, rates.k / effects, rates.n / effects, effects)

    def compute_design_effects(
        self, values: BoolArray | str, denominator_mask: BoolArray
    ) -> FloatArray:
        """Compute each group's design effect on a rate, or on the mean of `cube.sums[values]`."""
        strata = self.cube.strata.codes if self.cube.strata else None
        return compute_design_effects(
            self.cube, self.membership, self.group_count, values, denominator_mask, strata
        )

    def compute_row_rates(
        self, numerator_mask: BoolArray, denominator_mask: BoolArray
    ) -> GroupRates:
        """Compute the same rates as if every row were a different person."""
        cube = self.cube
        success_mask = numerator_mask & denominator_mask
        count = self.sum_by_group(cube.person_counts * success_mask)
        size = self.sum_by_group(cube.person_counts * denominator_mask)
        if cube.squared_weights is None:
            return GroupRates(count, size, count, size)
        weight = self.sum_by_group(cube.weights * denominator_mask)
        rate = np.nan_to_num(divide_or_nan(self.sum_by_group(cube.weights * success_mask), weight))
        success_squares = self.sum_by_group(cube.squared_weights * success_mask)
        failure_mask = denominator_mask & ~success_mask
        failure_squares = self.sum_by_group(cube.squared_weights * failure_mask)
        squares = compute_effective_squares(rate, success_squares, failure_squares)
        n = np.nan_to_num(divide_or_nan(weight**2, squares))
        return GroupRates(count, size, rate * n, n)
