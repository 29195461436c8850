"""The row loader. It interprets cells as the audit does, then maps each row to its cell."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np

from evenhand.config.columns import get_columns, list_columns
from evenhand.config.features import RowSettings
from evenhand.config.options import Settings, project_settings
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.source import Source
from evenhand.preprocessing.cell_interpreter import CellInterpreter, validate_sample
from evenhand.preprocessing.cell_lookup import match_rows_to_cells
from evenhand.preprocessing.cell_query import CellQuery, RawCells
from evenhand.preprocessing.columns import (
    SizeLimit,
    list_other_columns,
    read_labels,
    read_numbers,
    read_raw_column,
)
from evenhand.preprocessing.cube import UNDECIDED, Cube
from evenhand.preprocessing.cube_builder import build_decision_cube
from evenhand.preprocessing.decisions import (
    LabelRule,
    classify_labels,
    get_decision_rule,
    swap_sides,
)
from evenhand.preprocessing.exclusions import Exclusion, ExclusionReason
from evenhand.preprocessing.features import Feature, read_feature, read_features
from evenhand.preprocessing.memberships import read_memberships
from evenhand.preprocessing.numeric_labels import mask_numeric_labels
from evenhand.preprocessing.person_ids import read_person_codes
from evenhand.preprocessing.repeated_people import link_repeated_rows
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.preprocessing.target_cube import build_target_cube
from evenhand.stats.arrays import FloatArray, IntArray

_ROW_INDEX_COLUMN = "\0row"  # No header can contain NUL.
_EXTRA_DECISION_KEYWORDS = ("past", "final")
_MAX_CONTROL_LEVEL_SHARE = 0.8


def get_row_columns(settings: Settings) -> dict[str, str]:
    """Map each column that `settings` name, and so must be opened, to its keyword."""
    row_settings = project_settings(settings, RowSettings)
    columns = get_columns(row_settings)
    for keyword in ("target", "features", "controls", "categories", "ignore"):
        columns |= dict.fromkeys(list_columns(getattr(row_settings, keyword)), keyword)
    columns |= dict.fromkeys(_list_measurement_columns(row_settings), "measurements")
    for keyword in ("past", "merit", "final"):
        columns |= dict.fromkeys(list_columns(getattr(row_settings, keyword)), keyword)
    return columns


def list_feature_columns(source: Source, settings: Settings) -> list[str]:
    """List the `features`, or else every column without a role. Those in `ignore` are omitted."""
    row_settings = project_settings(settings, RowSettings)
    role_columns = {*get_columns(row_settings), *row_settings.measurements.values()}
    for keyword in ("target", "merit", *_EXTRA_DECISION_KEYWORDS):
        role_columns.update(list_columns(getattr(row_settings, keyword)))
    columns = dict.fromkeys(row_settings.features) or list_other_columns(source, role_columns)
    return [column for column in columns if column not in row_settings.ignore]


def load_rows(
    source: Source,
    settings: Settings,
    *,
    features: Sequence[str] = (),
    dates_as_years: bool = False,
    cutoff: float | None = None,
    size_limit: SizeLimit | None = None,
    keep_blanks: bool = False,
    collected_cells: Sequence[RawCells] = (),
) -> RowDataset:
    """Load one row per person, in the order of the source.

    Args:
        source: A source from `materialize_source`.
        settings: Any feature's settings. Those of `RowSettings` are used.
        features: The columns to read as features. Unusable ones are excluded with a reason.
        dates_as_years: Whether a date feature is replaced by its year instead of excluded.
        cutoff: The median or top-k cutoff, where the score decides and `settings` have no cutoff.
        size_limit: The limit on the number of people, which a count table can exceed.
        keep_blanks: Whether `cell_cube` keeps the cells with no decision. They have no rows.
        collected_cells: Results of group-bys with the same source, settings and cutoff, for reuse.
    """
    row_settings = project_settings(settings, RowSettings)
    source = mask_numeric_labels(source, row_settings)
    dataset = _load_cells(
        source, row_settings, cutoff, size_limit, collected_cells, keep_blanks=keep_blanks
    )
    indices = dataset.source_indices
    id_column = dataset.repeated_people.column if dataset.repeated_people else None
    feature_columns = [column for column in features if column != id_column]
    usable_features, exclusions = _read_features(
        source, row_settings, feature_columns, dates_as_years
    )
    if id_column is not None and id_column in features:
        exclusions[id_column] = Exclusion(ExclusionReason.ID)
    controls = read_controls(source, row_settings)
    numbers = _read_numeric_columns(source, row_settings)
    weight_column = None
    if row_settings.weight:
        weights = read_numbers(source, row_settings.weight, "weight")
        weight_column = Feature(row_settings.weight, weights[indices])
    memberships = None
    if row_settings.probabilities:
        memberships = read_memberships(source, row_settings.probabilities).select_rows(indices)
    notes = list(dataset.notes)
    decisions = {
        keyword: _read_extra_decision(source, row_settings, keyword, indices, notes)
        for keyword in _EXTRA_DECISION_KEYWORDS
        if getattr(row_settings, keyword)
    }
    return replace(
        dataset,
        weight_column=weight_column,
        memberships=memberships,
        features=[feature.select_rows(indices) for feature in usable_features],
        controls=[control.select_rows(indices) for control in controls],
        numbers={column: values[indices] for column, values in numbers.items()},
        decisions=decisions,
        excluded_features=exclusions,
        notes=notes,
    )


def _load_cells(
    source: Source,
    settings: RowSettings,
    cutoff: float | None,
    size_limit: SizeLimit | None,
    collected_cells: Sequence[RawCells],
    *,
    keep_blanks: bool,
) -> RowDataset:
    """Load the part of a dataset that comes from the cube."""
    query = _build_query(source, settings)
    if cutoff is not None:
        query.set_cutoff(cutoff)
    columns = [*query.keys, "rows", *query.sums]
    cells = next((cells for cells in collected_cells if cells.frame.columns == columns), None)
    if cells is None:
        validate_sample(query)
        cells = query.collect_cells()
    interpreter = CellInterpreter(query, cells)
    target_labels = None
    if settings.target:
        cube, row_counts, target_labels = build_target_cube(interpreter)
    else:
        cube, row_counts, _ = build_decision_cube(interpreter, keep_blanks=keep_blanks)
    if size_limit is not None:
        size_limit.validate_size(source, cube.person_counts.sum())
    cell_indices, source_indices = _map_rows_to_cells(interpreter, cube)
    if cube.blank_sizes:
        decided_mask = ~cube.get_blank_mask()[cell_indices]
        cell_indices = cell_indices[decided_mask]
        source_indices = source_indices[decided_mask]
    cube = link_repeated_rows(interpreter, cube)
    person_codes = None
    if cube.repeats:
        person_codes = read_person_codes(source, cube.repeats.summary.column)[source_indices]
    return RowDataset(
        cell_cube=cube,
        cell_indices=cell_indices,
        source_indices=source_indices,
        row_counts=row_counts,
        person_codes=person_codes,
        target_labels=target_labels,
        notes=interpreter.notes,
    )


def _build_query(source: Source, settings: RowSettings) -> CellQuery:
    if settings.target:
        # The target has the decision's labels. The cutoff belongs to the baseline, not to it.
        settings = replace(settings, decision=settings.target, cutoff=None)
    elif settings.decision or settings.stages:
        settings = replace(settings, score=None)  # It decides nothing, so it needs no key.
    if not (settings.count or settings.has_count_columns):
        return CellQuery(source, settings)
    # With a cell for each row of a count table, the cell's count is that row's.
    frame = nw.from_native(source.frame.to_native().with_row_index(_ROW_INDEX_COLUMN))
    return CellQuery(replace(source, frame=frame), settings, {"row": nw.col(_ROW_INDEX_COLUMN)})


def _map_rows_to_cells(interpreter: CellInterpreter, cube: Cube) -> tuple[IntArray, IntArray]:
    """Return the cell index and the source index of each person in `cube`."""
    query = interpreter.query
    keys = list(query.keys)
    rows = query.source.collect(query.source.frame.select(**query.keys))
    cells = interpreter.cells.frame.select(keys)[cube.raw_indices]
    cell_indices, source_indices = match_rows_to_cells(rows, cells)
    if not query.is_count_table:
        return cell_indices, source_indices
    repeats = cube.person_counts[cell_indices].astype(np.intp)
    return np.repeat(cell_indices, repeats), np.repeat(source_indices, repeats)


def _read_features(
    source: Source, settings: RowSettings, columns: Sequence[str], dates_as_years: bool
) -> tuple[list[Feature], dict[str, Exclusion]]:
    features, exclusions = read_features(
        source,
        columns,
        settings.categories,
        is_explicit=bool(settings.features),
        dates_as_years=dates_as_years,
    )
    if (settings.count or settings.has_count_columns) and not settings.features:
        # A count table often has rates or remainders too, which would identify each group.
        for feature in features:
            if feature.levels is None and 2 * len(np.unique(feature.values)) > len(feature.values):
                exclusions[feature.name] = Exclusion(ExclusionReason.COUNT_TABLE_FIGURE)
    return [feature for feature in features if feature.name not in exclusions], exclusions


def read_controls(source: Source, settings: Settings) -> list[Feature]:
    """Read the `controls` of `settings`, with an entry for every row of `source`."""
    row_settings = project_settings(settings, RowSettings)
    source = mask_numeric_labels(source, row_settings)
    return [_read_control(source, row_settings, column) for column in row_settings.controls]


def _read_control(source: Source, settings: RowSettings, column: str) -> Feature:
    result = read_feature(source, column, is_categorical=column in settings.categories)
    if isinstance(result, Exclusion) and result.reason is ExclusionReason.ID_OR_TEXT:
        # Job titles can be nearly as many as people. Unlike IDs, many of them are shared.
        values = read_raw_column(source, column).drop_nulls()
        if values.n_unique() <= _MAX_CONTROL_LEVEL_SHARE * len(values):
            result = read_feature(source, column, is_categorical=True)
    if isinstance(result, Exclusion):
        cause = f"Column {quote_value(column)} cannot be a control, as {result.description}."
        raise InputError(cause, field="controls")
    return result


def _list_measurement_columns(settings: RowSettings) -> list[str]:
    return [*settings.measurements, *settings.measurements.values()]


def _read_numeric_columns(source: Source, settings: RowSettings) -> dict[str, FloatArray]:
    keywords = {settings.numeric_column: "score", settings.merit: "merit"}
    keywords |= dict.fromkeys(_list_measurement_columns(settings), "measurements")
    return {
        column: read_numbers(source, column, keyword)
        for column, keyword in keywords.items()
        if column
    }


def _read_extra_decision(
    source: Source, settings: RowSettings, keyword: str, indices: IntArray, notes: list[str]
) -> IntArray:
    """Read the decisions in the rows `indices`, by their own labels or the main decision's."""
    column = getattr(settings, keyword)
    label_keyword = f"{keyword}_favorable"
    own_labels = getattr(settings, label_keyword)
    rule = get_decision_rule(settings)._replace(positive_keyword=label_keyword)
    if own_labels:
        rule = LabelRule(own_labels, label_keyword, settings.otherwise, "otherwise", rule.exclude)
    labels = read_labels(source, column, settings.merge.get(column))
    codes = labels.codes[indices]
    unused_codes = np.flatnonzero(np.bincount(codes, minlength=len(labels.names)) == 0).tolist()
    sides = np.maximum(classify_labels(labels, rule, unused_codes), UNDECIDED)
    if not (sides == 1).any():  # Every row would be on one side, and all groups look alike.
        raise InputError(
            f"Column {quote_value(column)} has no value {quote_value(rule.positive[0])}.",
            hint=t"Name its favourable value with {Parameter(label_keyword)}.",
        )
    if settings.adverse and not own_labels:
        sides = swap_sides(sides)
    favorable = ", ".join(quote_value(labels.names[code]) for code in np.flatnonzero(sides == 1))
    notes.append(f"In {quote_value(column)}, favourable is {favorable or 'no value'}.")
    return sides[codes]
