"""The cells of an experiment, the groups that they make up, and the fit of a value on them."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from evenhand.counterfactual.observations import Observations
from evenhand.exceptions import InputError, Parameter
from evenhand.preprocessing.attributes import list_crossings
from evenhand.preprocessing.features import Feature
from evenhand.stats.arrays import BoolArray, FloatArray, sum_by_key
from evenhand.stats.matched_contrasts import MatchedModel

MAX_CELL_COUNT = 60
MAX_DESIGN_SIZE = 100_000_000
_MAX_NUMERIC_LEVEL_COUNT = 20  # A position is not linear, so a short range enters as levels.


class Group(NamedTuple):
    attributes: list[str]
    labels: list[str]
    row_mask: BoolArray
    cell_weights: FloatArray  # They add up to 1.
    may_be_reference: bool


class GroupTables:
    """A list of groups for each attribute and each intersection."""

    def __init__(self, observations: Observations) -> None:
        self.observations = observations
        codes = np.column_stack([attribute.codes for attribute in observations.attributes])
        self._cell_codes, self.cells = np.unique(codes, axis=0, return_inverse=True)
        if len(self._cell_codes) > MAX_CELL_COUNT:
            raise InputError(
                t"{Parameter('groups')} make {len(self._cell_codes):,} combinations, and the limit "
                t"is {MAX_CELL_COUNT}."
            )
        crossings = list_crossings(len(observations.attributes))
        self.tables = [self._build_table(list(crossing)) for crossing in crossings]

    def _build_table(self, crossing: list[int]) -> list[Group]:
        attributes = [self.observations.attributes[index] for index in crossing]
        cell_sizes = sum_by_key(self.cells, None)
        groups = []
        for codes in np.unique(self._cell_codes[:, crossing], axis=0):
            if codes.min() < 0:
                continue
            cell_mask = (self._cell_codes[:, crossing] == codes).all(axis=1)
            coded = list(zip(attributes, codes.tolist(), strict=True))
            group = Group(
                attributes=[attribute.name for attribute in attributes],
                labels=[attribute.labels[code] for attribute, code in coded],
                row_mask=cell_mask[self.cells],
                cell_weights=cell_sizes * cell_mask / cell_sizes[cell_mask].sum(),
                may_be_reference=all(a.reference in (None, code) for a, code in coded),
            )
            groups.append(group)
        return groups

    def list_pairs(self) -> list[tuple[Group, Group]]:
        return [*combinations(table, 2) for table in self.tables]

    def fit_model(self, values: FloatArray) -> MatchedModel:
        """Fit `values` on the cells and the controls, within items. NaN rows are left out."""
        mask = ~np.isnan(values)
        usable = self.observations.select_rows(mask)
        columns = [*_build_control_columns(control) for control in usable.controls]
        if len(usable.items) * (len(columns) + len(self._cell_codes)) > MAX_DESIGN_SIZE:
            raise InputError(
                t"{len(usable.items):,} rows by {len(columns) + len(self._cell_codes):,} groups "
                t"and levels of {Parameter('controls')} exceed the limit of {MAX_DESIGN_SIZE:,}."
            )
        return MatchedModel(
            values[mask],
            self.cells[mask],
            len(self._cell_codes),
            usable.items,
            clusterings=usable.clusterings or [usable.items],
            stimuli=usable.stimuli.codes if usable.has_sampled_stimuli else None,
            spillover=usable.spillover,
            controls=np.column_stack([np.empty((len(usable.items), 0)), *columns]),
        )


def _build_control_columns(control: Feature) -> list[FloatArray | BoolArray]:
    """Return a column per level, or the standardized number and an indicator of its nulls."""
    levels, codes = np.unique(control.values, return_inverse=True)
    if control.levels is not None or len(levels) <= _MAX_NUMERIC_LEVEL_COUNT:
        return [codes == code for code in range(1, len(levels))]
    standardized = (control.values - np.nanmean(control.values)) / np.nanstd(control.values)
    return [np.nan_to_num(standardized), control.missing_mask]
