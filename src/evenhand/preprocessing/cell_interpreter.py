"""The interpretation of raw cells: labels, total rows, sides, groups and row accounting."""

from dataclasses import replace

import numpy as np
import polars as pl

from evenhand.config.scopes import add_scope, get_column_labels, get_scoped_labels
from evenhand.exceptions import InputError, quote_value
from evenhand.preprocessing.attributes import (
    MAX_GROUP_COUNT,
    WRITE_IN_LABEL,
    Attribute,
    anonymize_labels,
    build_attribute,
    build_banded_attribute,
    find_total_codes,
    find_write_ins,
    validate_groups,
)
from evenhand.preprocessing.bands import get_band_codes
from evenhand.preprocessing.cell_query import CellQuery, RawCells, get_marker_key
from evenhand.preprocessing.decisions import (
    LabelRule,
    classify_labels,
    describe_decision_sides,
    describe_outcome_sides,
    get_decision_rule,
    get_outcome_rule,
    swap_sides,
)
from evenhand.preprocessing.label_scopes import validate_label_scopes
from evenhand.preprocessing.labels import Labels, build_labels, get_label_key, is_null_label
from evenhand.preprocessing.numeric_labels import list_numeric_labels
from evenhand.preprocessing.races import find_multiple_selections
from evenhand.results.schema import RowCounts
from evenhand.stats.arrays import BoolArray, IntArray

TOTAL_ROW_REASON = "total row"

_MAX_UNSAMPLED_ROW_COUNT = 2_000_000
_SAMPLE_ROW_COUNT = 5_000
_MAX_SPELLING_COUNT = 10 * MAX_GROUP_COUNT


class CellInterpreter:
    """Applies the user's settings to raw cells, and accounts for each row that it drops.

    A `key` is the name of one of the query's keys, such as "decision" or "group0".
    """

    def __init__(self, query: CellQuery, cells: RawCells) -> None:
        self.query = query
        self.settings = query.settings
        self.cells = cells
        self.cell_row_counts = cells.get_floats("rows")
        if not self.cell_row_counts.sum():
            raise InputError(f"{quote_value(query.source.name)} has no rows of data.", field="data")
        self.person_counts = cells.get_floats("people" if "people" in cells else "rows")
        self.labels = {
            key: self._build_labels(key, column) for key, column in query.label_columns.items()
        }
        self.markers = {
            key: build_labels(column, cells.get_values(key), self.person_counts)
            for key, column in query.marker_columns.items()
        }
        self.kept_mask = np.ones(len(self.cell_row_counts), dtype=bool)
        self.dropped_masks: dict[str, BoolArray] = {}  # The cells that each key's value rules out.
        self.dropped_row_counts = dict(query.source.dropped_row_counts)
        self.notes = [*query.source.notes, *cells.notes]
        self.notes += validate_label_scopes(self.settings, self.labels | self.markers)

    @property
    def declared_decisions(self) -> tuple[str, ...]:
        """The decision labels that the settings give a side."""
        return (*self.settings.favorable, *self.settings.adverse, *self.settings.otherwise)

    def get_row_counts(self) -> RowCounts:
        """Return the numbers of rows read, kept, and dropped for each reason."""
        used_count = int(self.cell_row_counts[self.kept_mask].sum())
        read_count = used_count + sum(self.dropped_row_counts.values())
        return RowCounts(read_count, used_count, dict(self.dropped_row_counts))

    def drop_cells(self, key: str, mask: BoolArray, reason: str) -> None:
        """Drop the cells in `mask`. A row counts only under the first reason that applies."""
        self.dropped_masks[key] = self.dropped_masks.get(key, False) | mask
        if row_count := int(self.cell_row_counts[mask & self.kept_mask].sum()):
            self.dropped_row_counts[reason] = self.dropped_row_counts.get(reason, 0) + row_count
            self.kept_mask &= ~mask

    def drop_missing(self, key: str, reason: str) -> None:
        """Drop the cells in which the boolean `key` is false, if the query has that key."""
        if key in self.cells:
            self.drop_cells(key, self.cells.get_floats(key) == 0, reason)

    def drop_total_rows(self) -> None:
        """Drop the cells that sum other rows. A total label on people's rows becomes `known`."""
        is_count_table = self.query.is_count_table
        for key, labels in self.labels.items():
            for code in find_total_codes(labels, self.settings, is_count_table=is_count_table):
                mask = labels.codes == code
                if self._has_ordinary_decisions(mask):
                    known = (*self.settings.known, add_scope(labels.column, labels.names[code]))
                    self.settings = replace(self.settings, known=known)
                else:
                    self.drop_cells(key, mask, TOTAL_ROW_REASON)

    def drop_excluded_rows(self) -> None:
        """Drop the cells that `exclude` names in an attribute, a stratum or a numeric column."""
        settings = self.settings
        # In one order for every dtype, since a row counts under its first reason only.
        for key, labels in sorted((self.labels | self.markers).items()):
            if key.startswith(("decision", "stage", "outcome", "compare")):
                continue  # Its `LabelRule` applies `exclude`.
            texts = get_scoped_labels(settings.exclude, labels.column)
            if key in self.markers and labels.column not in settings.groups:
                texts = list_numeric_labels(settings, "exclude", labels.column)
            for code in sorted(labels.find_codes(texts)):
                if labels.names[code] or key in self.labels:  # A marker is blank for most values.
                    reason = f"excluded {labels.names[code] or '(blank)'}"
                    self.drop_cells(key, labels.codes == code, reason)

    def classify_key(self, key: str, rule: LabelRule, mask: BoolArray) -> tuple[Labels, IntArray]:
        """Return the labels of `key`, counted within `mask`, and the side of each label."""
        labels = self._recount_labels(key, mask)
        unused_codes = np.flatnonzero(~self._get_used_label_mask(key, mask)).tolist()
        sides = classify_labels(labels, rule, unused_codes, self.query.source)
        self.notes += labels.notes
        return labels, sides

    def read_decisions(self, key: str, mask: BoolArray) -> IntArray:
        """Return for each label of `key`: 1 if favourable, 0 if not, else BLANK or EXCLUDED."""
        labels, sides = self.classify_key(key, get_decision_rule(self.settings), mask)
        if self.settings.adverse:
            sides = swap_sides(sides)
        if self.settings.favorable or self.settings.adverse:
            side_counts = _count_sides(labels, sides, self._get_used_label_mask(key, mask))
            self.notes.append(describe_decision_sides(labels.column, *side_counts))
        return sides

    def read_outcomes(self) -> IntArray:
        """Return for each cell: 1 for the event, 0 for its absence, else BLANK or EXCLUDED."""
        rule = get_outcome_rule(self.settings)
        labels, sides = self.classify_key("outcome", rule, self.kept_mask)
        used_mask = self._get_used_label_mask("outcome", self.kept_mask)
        side_counts = _count_sides(labels, sides, used_mask)
        self.notes.append(describe_outcome_sides(labels.column, *side_counts))
        return sides[labels.codes]

    def read_attribute(self, attribute_index: int, mask: BoolArray) -> Attribute:
        """Return each cell's group. Notes and validation count the people within `mask`."""
        settings = self.settings
        column = settings.groups[attribute_index]
        key = f"group{attribute_index}"
        is_count_table = self.query.is_count_table
        if column not in settings.bands:
            labels = self._recount_labels(key, mask)
            return build_attribute(labels, settings, self.notes, is_count_table=is_count_table)
        marker_key = get_marker_key(key)
        labels = self._recount_labels(key if key in self.labels else marker_key, mask)
        # For a numeric dtype the engine has the codes, and the markers are only checked and noted.
        band_codes = get_band_codes(
            labels, self.query.source, settings, self.notes, is_count_table=is_count_table
        )
        if key not in self.labels:
            band_codes = self.cells.get_floats(key).astype(np.intp)
        return build_banded_attribute(column, band_codes, settings)

    def _build_labels(self, key: str, column: str) -> Labels:
        settings = self.settings
        merge = settings.merge.get(column, {})
        if column not in settings.groups or column in settings.bands:
            labels = build_labels(column, self.cells.get_values(key), self.person_counts, merge)
            return anonymize_labels(labels) if key.startswith("strata") else labels
        texts = self.cells.frame.get_column(key).cast(pl.String).fill_null("")
        if texts.n_unique() > _MAX_SPELLING_COUNT:  # Normalising them all would take seconds.
            counts = pl.DataFrame({"text": texts, "count": self.person_counts.astype(np.int64)})
            counts = counts.group_by("text").sum()
            validate_groups(
                column, dict(zip(*counts.to_dict(as_series=False).values(), strict=True))
            )
        values = self.cells.get_values(key)
        labels = build_labels(column, values, self.person_counts, merge)
        declared = get_column_labels(
            (*settings.known, *settings.unknown, *settings.exclude), column
        )
        declared_codes = labels.find_codes([*declared, *merge.values()])
        renames = {} if self.query.is_count_table else find_write_ins(labels, declared_codes)
        for old, new in merge.items():
            if get_label_key(old) == get_label_key(WRITE_IN_LABEL):
                renames = dict.fromkeys(renames, new)
        renames |= find_multiple_selections(labels, declared_codes)
        if not renames:
            return labels
        return build_labels(column, values, self.person_counts, renames | merge)

    def _recount_labels(self, key: str, mask: BoolArray) -> Labels:
        labels = (self.labels | self.markers)[key]
        counts = np.bincount(labels.codes, self.person_counts * mask, len(labels.names))
        return replace(labels, counts=counts.round().astype(int).tolist())

    def _get_used_label_mask(self, key: str, mask: BoolArray) -> BoolArray:
        labels = self.labels[key]
        return np.bincount(labels.codes[mask], minlength=len(labels.names)) > 0

    def _has_ordinary_decisions(self, mask: BoolArray) -> bool:
        # "Total" may be a group, as of disability. Its rows then hold decisions, not sums.
        labels = self.labels.get("decision")
        row_count = self.cell_row_counts[mask].sum()
        if labels is None or self.settings.count or row_count < 2:
            return False
        other_codes = np.unique(labels.codes[~mask]).tolist()
        ordinary_codes = {code for code in other_codes if not is_null_label(labels.names[code])}
        excluded = get_column_labels(self.settings.exclude, labels.column)
        ordinary_codes |= labels.find_codes([*self.declared_decisions, *excluded])
        ordinary_row_count = self.cell_row_counts[mask & labels.get_mask(ordinary_codes)].sum()
        return bool(2 * ordinary_row_count > row_count)


def _count_sides(labels: Labels, sides: IntArray, used_mask: BoolArray) -> list[dict[str, int]]:
    """Return the counts of the used labels of side 1, then those of side 0."""
    return [labels.get_counts(np.flatnonzero((sides == side) & used_mask)) for side in (1, 0)]


def validate_sample(query: CellQuery) -> None:
    """On a large source, reject an ID or a score given as a label, from the first rows alone.

    Grouping by such a column would make as many cells as rows before the error was raised.
    """
    row_count = query.source.row_count
    if row_count is not None and row_count <= _MAX_UNSAMPLED_ROW_COUNT:
        return
    settings = query.settings
    sample = query.collect_cells(max_rows=_SAMPLE_ROW_COUNT)
    for key, column in query.label_columns.items():
        is_unlimited = key.startswith("strata") or column in settings.bands
        if is_unlimited or sample.frame.get_column(key).n_unique() <= MAX_GROUP_COUNT:
            continue
        labels = build_labels(column, sample.get_values(key), sample.get_floats("rows"))
        try:
            if key.startswith("group"):
                build_attribute(labels, settings, [], is_count_table=query.is_count_table)
            elif key == "outcome":
                classify_labels(labels, get_outcome_rule(settings))
            else:
                classify_labels(labels, get_decision_rule(settings))
        except InputError as error:
            error.add_prefix(f"In the first {_SAMPLE_ROW_COUNT:,} rows: ")
            raise
