"""Rebuild a cube from saved audits, so that they are monitored by the same code as rows."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from evenhand.aggregation.time_series import PeriodAggregates, list_periods
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.features import AggregationSettings
from evenhand.config.types import Side
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.monitoring.saved_audits.series import AuditSeries
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import UNDECIDED, Cube
from evenhand.preprocessing.labels import Labels, build_labels
from evenhand.results.schema import RowCounts
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

_TOTALS_TABLE = -1  # The table index of the cells that hold a period's overall counts.

type _Cell = tuple[int, int, int]  # The decision, the outcome and the number of people.


def rebuild_aggregates(series: AuditSeries, settings: AggregationSettings) -> PeriodAggregates:
    """Convert `series` to cells. A record has only margins, so each table gets its own cells."""
    periods = list_periods(min(series.records), max(series.records), "The records")
    attribute_lists = [table.attributes for table in series.records[periods[-1]].tables]
    index_by_attributes = {frozenset(names): index for index, names in enumerate(attribute_lists)}
    rows = []
    cell_labels: list[dict[str, str]] = []
    for period, record in series.records.items():
        period_index = period.ordinal - periods[0].ordinal
        for cell in _list_total_cells(record):
            rows.append((_TOTALS_TABLE, period_index, *cell))
            cell_labels.append({})
        for table in record.tables:
            table_index = index_by_attributes[frozenset(table.attributes)]
            for cell in _list_unknown_cells(record, table):
                rows.append((table_index, period_index, *cell))
                cell_labels.append({})
            for group in (*table.groups, *table.outside):
                for cell in _iterate_group_cells(group, settings.positive_side):
                    rows.append((table_index, period_index, *cell))
                    cell_labels.append(dict(zip(table.attributes, group.group, strict=True)))
    table_indices, period_indices, decisions, outcomes, counts = np.array(rows).T
    person_counts = counts.astype(float)

    labels_by_column = {
        column: build_labels(column, [labels.get(column) for labels in cell_labels], person_counts)
        for column in dict.fromkeys([*names for names in attribute_lists])
    }
    attributes: list[Attribute] = []
    crossings = []
    for table_index, names in enumerate(attribute_lists):
        crossings.append(tuple(range(len(attributes), len(attributes) + len(names))))
        table_mask = table_indices == table_index
        attributes += [
            _build_attribute(labels_by_column[name], table_mask, settings.reference.get(name))
            for name in names
        ]
    notes = list(series.notes)
    if settings.score and settings.outcome:
        notes.append("Calibration is not followed: that needs the dated rows.")
    cube = Cube(
        attributes=attributes,
        person_counts=person_counts,
        weights=person_counts,
        squared_weights=_build_squared_weights(series, period_indices, person_counts),
        favorable=decisions,
        outcome=outcomes if settings.outcome else None,
        raw_indices=np.arange(len(person_counts)),
    ).separate_blank_cells(decisions == UNDECIDED)
    return PeriodAggregates(
        cube=cube,
        periods=periods,
        period_indices=period_indices,
        score_bands=None,
        row_counts=_sum_row_counts([record.rows for record in series.records.values()]),
        notes=notes,
        crossings=crossings,
        distinct_mask=table_indices == _TOTALS_TABLE,
        crossing_masks=table_indices == np.arange(len(crossings))[:, None],
    )


def _build_squared_weights(
    series: AuditSeries, period_indices: IntArray, row_counts: FloatArray
) -> FloatArray | None:
    """Take one person's rows to be copies, as a record does not hold their correlation."""
    first_ordinal = min(series.records).ordinal
    rows_per_person = np.ones(period_indices.max() + 1)
    for period, record in series.records.items():
        if repeated := record.repeated_people:
            rows_per_person[period.ordinal - first_ordinal] = repeated.rows / repeated.people
    return row_counts * rows_per_person[period_indices] if rows_per_person.max() > 1 else None


def _list_total_cells(record: AuditRecord) -> list[_Cell]:
    favorable_count = record.favorable or 0
    return [(1, UNDECIDED, favorable_count), (0, UNDECIDED, record.people - favorable_count)]


def _list_unknown_cells(record: AuditRecord, table: GroupTable) -> list[_Cell]:
    groups = (*table.groups, *table.outside)
    favorable_count = (record.favorable or 0) - sum(group.favorable for group in groups)
    size = record.people - sum(group.n for group in groups)
    cells = [(1, UNDECIDED, favorable_count), (0, UNDECIDED, size - favorable_count)]
    return [cell for cell in cells if cell[2]]


def _iterate_group_cells(group: GroupResult, positive_side: Side) -> Iterator[_Cell]:
    remaining_counts = {1: group.favorable, 0: group.n - group.favorable}
    if group.undecided:
        remaining_counts[UNDECIDED] = group.undecided
    if confusion := group.confusion:
        positive = int(positive_side == "favorable")
        for decision, outcome, count in (
            (positive, 1, confusion.tp),
            (positive, 0, confusion.fp),
            (1 - positive, 1, confusion.fn),
            (1 - positive, 0, confusion.tn),
        ):
            yield decision, outcome, count
            remaining_counts[decision] -= count
    for decision, count in remaining_counts.items():
        yield decision, UNDECIDED, count


def _build_attribute(labels: Labels, table_mask: BoolArray, reference: str | None) -> Attribute:
    reference_code = None if reference is None else labels.find_code(reference)
    if reference is not None and reference_code is None:
        raise InputError(
            t"{Parameter('reference')} names {quote_value(reference)}, which is in none of the "
            t"records; {quote_value(labels.column)} has "
            t"{format_values(filter(None, labels.names))}."
        )
    codes = np.where(table_mask & (np.array(labels.names)[labels.codes] != ""), labels.codes, -1)
    return Attribute(labels.column, labels.names, codes, reference_code)


def _sum_row_counts(row_counts: Collection[RowCounts]) -> RowCounts:
    excluded = sum((Counter(counts.excluded) for counts in row_counts), Counter[str]())
    return RowCounts(
        read=sum(counts.read for counts in row_counts),
        used=sum(counts.used for counts in row_counts),
        excluded=dict(excluded),
    )
