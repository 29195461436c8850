"""Detection of people who appear on several rows, and the link from their rows to a cube."""

from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from evenhand.config.columns import get_columns
from evenhand.exceptions import InputError, quote_value
from evenhand.preprocessing.cell_interpreter import CellInterpreter
from evenhand.preprocessing.column_roles import is_person_name, select_person_id_names
from evenhand.preprocessing.columns import list_other_columns
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.person_ids import (
    count_ids,
    encode_ids,
    get_sampling_interval,
    select_identified_rows,
)
from evenhand.preprocessing.repeated_rows import RepeatedRows
from evenhand.results.schema import RepeatedPeople
from evenhand.stats.arrays import IntArray, sum_by_key

MAX_DETECTION_ROW_COUNT = 20_000
MAX_LOCAL_ROW_COUNT = 20_000_000
MAX_FETCHED_ROW_COUNT = 2_000_000
_MEAN_NAMES = ("score", "log_score", "error", "absolute_error")
# A name such as "id" or "ref" needs more evidence than one such as "candidate_id".
_MIN_GENERIC_ID_COUNT = 50
_MIN_GENERIC_REPEAT_COUNT = 20
# As shares of the rate at which two random rows differ in group. People change band as they age.
_MAX_GENERIC_MISMATCH = 0.1
_MAX_PERSON_MISMATCH = 0.5


def link_repeated_rows(interpreter: CellInterpreter, cube: Cube) -> Cube:
    """Set `repeats`, if `person_id` or a detected column shows that people have several rows."""
    query = interpreter.query
    if query.settings.person_id is False or query.is_count_table:
        return cube
    row_count = interpreter.cell_row_counts.sum()
    max_row_count = MAX_LOCAL_ROW_COUNT if query.is_local else MAX_FETCHED_ROW_COUNT
    interval = get_sampling_interval(row_count, max_row_count)
    if isinstance(column := query.settings.person_id, str):
        repeats = _fetch_repeated_rows(interpreter, cube, column, interval)
        # A sample can miss every ID of a sparse column, so only a full read proves it blank.
        if repeats is None and interval == 1 and count_ids(query.source, column, 1)[0] == 0:
            raise InputError(f"Column {quote_value(column)} is blank.", field="person_id")
        return replace(cube, repeats=repeats)
    sample_interval = get_sampling_interval(row_count, MAX_DETECTION_ROW_COUNT)
    other_columns = list_other_columns(query.source, get_columns(query.settings))
    for column in select_person_id_names(other_columns):
        if sample := _detect_repeated_rows(interpreter, cube, column, sample_interval):
            if sample_interval == interval:
                return replace(cube, repeats=sample)
            return replace(cube, repeats=_fetch_repeated_rows(interpreter, cube, column, interval))
    return cube


def _detect_repeated_rows(
    interpreter: CellInterpreter, cube: Cube, column: str, sampling_interval: int
) -> RepeatedRows | None:
    """Return a sample of the repeated rows, or None unless `column` identifies people."""
    source = interpreter.query.source
    dtype = source.get_dtype(column)
    if not (dtype.is_numeric() or dtype in (nw.String, nw.Categorical, nw.Enum)):
        return None
    row_count, id_count = count_ids(source, column, sampling_interval)
    if row_count == id_count:
        return None
    is_person = is_person_name(column)
    has_evidence = (
        bool(cube.attributes)
        and id_count * sampling_interval >= _MIN_GENERIC_ID_COUNT
        and row_count - id_count >= _MIN_GENERIC_REPEAT_COUNT
    )
    if not (is_person or has_evidence):
        return None
    rows = _fetch_repeated_rows(interpreter, cube, column, sampling_interval)
    if rows is None:
        return None
    # The ID of a site or a job repeats too, but not with a constant race, sex and age.
    max_mismatch = _MAX_PERSON_MISMATCH if is_person else _MAX_GENERIC_MISMATCH
    for attribute in cube.attributes:
        codes = np.full(rows.cell_count, -1)
        codes[cube.raw_indices] = attribute.codes
        known_mask = attribute.codes >= 0
        sizes = sum_by_key(attribute.codes[known_mask], cube.person_counts[known_mask])
        random_mismatch = 1 - ((sizes / sizes.sum()) ** 2).sum()
        mismatch = _compute_mismatch_rate(rows.person_indices, codes[rows.cell_indices])
        if mismatch > max_mismatch * random_mismatch:
            return None
    return rows


def _compute_mismatch_rate(person_indices: IntArray, codes: IntArray) -> float:
    """Average over people the probability that two of their rows differ in a known group.

    Each person counts once, so a placeholder ID on many rows cannot outweigh the rest.
    """
    people = person_indices[codes >= 0]
    codes = codes[codes >= 0]
    code_count = codes.max(initial=0) + 1
    keys, counts = np.unique(people * code_count + codes, return_counts=True)
    matching_pairs = sum_by_key(keys // code_count, counts * (counts - 1))
    row_counts = sum_by_key(people, None)
    pairs = row_counts * (row_counts - 1)
    return float(1 - np.mean(matching_pairs[pairs > 0] / pairs[pairs > 0])) if pairs.any() else 0


def _fetch_repeated_rows(
    interpreter: CellInterpreter, cube: Cube, column: str, sampling_interval: int
) -> RepeatedRows | None:
    """Fetch the rows in `cube` of a sample of the people who have several, or None if none do."""
    query = interpreter.query
    keys = list(query.keys)
    sums = {name: query.sums[name] for name in ("weight", *_MEAN_NAMES) if name in query.sums}
    selected = select_identified_rows(query.source, column, sampling_interval, **query.keys, **sums)
    if not query.is_local:  # People with one row stay in the engine.
        selected = selected.with_columns(row_count=nw.len().over("id"))
        selected = selected.filter(nw.col("row_count") > 1)
    cells = interpreter.cells.frame.select(keys).with_row_index("cell")[cube.raw_indices]
    rows = query.source.collect(selected).join(cells, on=keys, nulls_equal=True)
    first_indices = encode_ids(rows)
    row_counts = np.bincount(first_indices, minlength=1)
    repeated_mask = row_counts[first_indices] > 1
    if not repeated_mask.any():
        return None
    rows = rows.select("cell", *(pl.col(name).fill_null(0) for name in sums)).filter(repeated_mask)
    person_indices = (np.cumsum(row_counts > 1) - 1)[first_indices[repeated_mask]]
    total_count = round(cube.person_counts.sum())
    repeated_count = int((row_counts > 1).sum()) * sampling_interval
    single_count = max(total_count - rows.height * sampling_interval, 0)
    values = {name: rows[name].to_numpy().astype(float) for name in sums}
    return RepeatedRows(
        summary=RepeatedPeople(
            column=column,
            rows=total_count,
            people=repeated_count + single_count,
            detected=query.settings.person_id is None,
            estimated=sampling_interval > 1,
        ),
        cell_count=len(interpreter.kept_mask),
        cell_indices=rows["cell"].to_numpy().astype(np.intp),
        person_indices=person_indices,
        weights=values.pop("weight", np.ones(rows.height)),
        sums=values,
        sampling_interval=sampling_interval,
    )
