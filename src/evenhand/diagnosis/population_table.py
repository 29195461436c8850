"""The layouts of a benchmark population: which columns hold its labels, and which its sizes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.config.features import DiagnosisSettings
from evenhand.config.groups import ReadSettings
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.opening import open_source
from evenhand.io.source import Source
from evenhand.preprocessing.attributes import Attribute, find_total_codes
from evenhand.preprocessing.columns import (
    list_other_columns,
    materialize_source,
    read_labels,
    read_numbers,
)
from evenhand.preprocessing.labels import Labels, build_labels
from evenhand.preprocessing.vocabulary import fold_text
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

_SHARE_PATTERN = re.compile(r"share|percent|pct|%|proportion|fraction|availab")
_COUNT_PATTERN = re.compile(r"count(?![ry])|population|people|persons|total|weight|^n$")
_FRACTION_PATTERN = re.compile(r"0?[.,]\d|.*%")
_REQUIRED_LAYOUT = t"a column named after one of {Parameter('groups')}, and one of counts or shares"
_MIN_PERSON_ROW_COUNT = 120  # More rows than there are years of age must be individual people.


class PopulationColumn(NamedTuple):
    """The label and the size of each population row for `attribute`. A total's size is NaN."""

    attribute: Attribute
    labels: Labels
    sizes: FloatArray


class _LabelLocation(NamedTuple):
    column: str
    rows: BoolArray | slice = slice(None)


def read_population_table(
    population: object, attributes: list[Attribute], settings: DiagnosisSettings
) -> list[PopulationColumn]:
    """Read a path, a frame or a mapping, for each of `attributes` that it covers."""
    data = _convert_mapping(population) if isinstance(population, Mapping) else population
    read_settings = ReadSettings(decimal=settings.decimal)
    with open_source(data, {}, read_settings, include_all_columns=True) as source:
        return _read_columns(materialize_source(source), attributes, settings)


def find_group_codes(attribute: Attribute, names: list[str]) -> IntArray:
    """Return the code in `attribute` of each of `names`, or -1."""
    # Normalising both lists together matches synonyms, such as M and Male.
    combined = [*names, *attribute.labels]
    shared_codes = build_labels(attribute.name, combined, np.ones(len(combined))).codes.tolist()
    group_by_code = {code: group for group, code in enumerate(shared_codes[len(names) :])}
    return np.array([group_by_code.get(code, -1) for code in shared_codes[: len(names)]], np.intp)


def _convert_mapping(population: Mapping[object, object]) -> object:
    """Convert {attribute: {group: size}} or {group: size}. Any other mapping holds columns."""
    tables = {key: value for key, value in population.items() if isinstance(value, Mapping)}
    rows: list[tuple[object, ...]]
    if len(tables) == len(population):
        rows = [(name, *item) for name, sizes in tables.items() for item in sizes.items()]
        schema = ["attribute", "group", "count"]
    elif all(map(np.isscalar, population.values())):
        rows = list(population.items())
        schema = ["group", "count"]
    else:
        return population
    return pl.DataFrame([list(map(str, row)) for row in rows], schema, orient="row")


def _read_columns(
    source: Source, attributes: list[Attribute], settings: DiagnosisSettings
) -> list[PopulationColumn]:
    column_by_key = {fold_text(column): column for column in list_other_columns(source, ())}
    locations = {
        attribute.name: _LabelLocation(column_by_key[fold_text(attribute.name)])
        for attribute in attributes
        if fold_text(attribute.name) in column_by_key
    }
    label_columns = {location.column for location in locations.values()}
    other_columns = [column for column in column_by_key.values() if column not in label_columns]
    row_count = source.row_count or 0
    size_column = _find_size_column(other_columns)
    is_short_pair = len(column_by_key) == 2 and row_count < _MIN_PERSON_ROW_COUNT
    if size_column is None and is_short_pair and other_columns:
        size_column = other_columns[-1]
    sizes = np.ones(row_count) if size_column is None else _read_sizes(source, size_column)

    candidates = [
        column for column in other_columns if column != size_column and not _is_share_name(column)
    ]
    locations = locations or _infer_label_locations(source, candidates, attributes)
    if not locations:
        columns = format_values(column_by_key.values())
        raise InputError(t"it needs {_REQUIRED_LAYOUT}, but has {columns}.")
    labels_by_attribute = {
        name: read_labels(source, location.column, settings.merge.get(name))
        for name, location in locations.items()
    }
    for labels in labels_by_attribute.values():
        total_mask = labels.get_mask(find_total_codes(labels, settings, is_count_table=True))
        sizes = np.where(total_mask, np.nan, sizes)
    if size_column is None and row_count < _MIN_PERSON_ROW_COUNT:
        raise InputError(
            t"it needs {_REQUIRED_LAYOUT}, or a row each for {_MIN_PERSON_ROW_COUNT} or more "
            t"people; got {row_count} rows."
        )
    if size_column and _is_share_name(size_column) and np.nanmax(sizes) > 1:
        sizes = sizes / 100

    columns_read = []
    for attribute in attributes:
        if location := locations.get(attribute.name):
            labels = labels_by_attribute[attribute.name]
            labels = replace(labels, column=attribute.name, codes=labels.codes[location.rows])
            columns_read.append(PopulationColumn(attribute, labels, sizes[location.rows]))
    return columns_read


def _is_share_name(column: str) -> bool:
    return bool(_SHARE_PATTERN.search(fold_text(column)))


def _find_size_column(columns: list[str]) -> str | None:
    """Return the column whose name says that it holds counts or, failing that, shares."""
    candidates = [
        column
        for column in columns
        if _is_share_name(column) or _COUNT_PATTERN.search(fold_text(column))
    ]
    if len(candidates) > 1:  # "Population group" is a header of labels.
        candidates = [column for column in candidates if "group" not in fold_text(column)]
    candidates = [column for column in candidates if not _is_share_name(column)] or candidates
    if len(candidates) > 1:
        cause = f"{format_values(candidates)} could each be the benchmark."
        raise InputError(cause, hint="Keep one.")
    return next(iter(candidates), None)


def _read_sizes(source: Source, column: str) -> FloatArray:
    # Among counts, 1,234 and 1.234 are both thousands.
    has_fractions = any(map(_FRACTION_PATTERN.match, read_labels(source, column).names))
    is_count = not _is_share_name(column) and not has_fractions
    sizes = read_numbers(source, column, "population", is_count=is_count)
    if np.isnan(sizes).any() or (sizes < 0).any() or not sizes.sum():
        cause = f"each row of {quote_value(column)} needs a count or a share of 0 or more."
        raise InputError(cause)
    return sizes


def _infer_label_locations(
    source: Source, columns: list[str], attributes: list[Attribute]
) -> dict[str, _LabelLocation]:
    """Locate the labels in `columns`, none of which is named after an attribute."""
    name_columns = [column for column in columns if fold_text(column) == "attribute"]
    if len(columns) == 2 and name_columns:
        (label_column,) = (column for column in columns if column not in name_columns)
        names = read_labels(source, name_columns[0])
        return {
            attribute.name: _LabelLocation(label_column, names.codes == code)
            for attribute in attributes
            if (code := names.find_code(attribute.name)) is not None
        }
    if len(columns) == 1:
        labels = read_labels(source, columns[0]).names
        matches = [
            attribute.name
            for attribute in attributes
            if (find_group_codes(attribute, labels) >= 0).any()
        ]
        if len(matches) == 1:
            return {matches[0]: _LabelLocation(columns[0])}
    return {}
