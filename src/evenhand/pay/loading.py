"""From an open source to each worker's pay, bonus and working time."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from msgspec import structs

from evenhand.aggregation.model_rows import MODEL_SIZE_LIMIT
from evenhand.comparison.adjusted.sample import ModelSample, build_model_sample
from evenhand.comparison.amount_scale import find_unevenly_omitted_cells
from evenhand.config.features import PaySettings, RowSettings
from evenhand.config.options import project_settings
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.source import Source
from evenhand.pay.comparability import describe_proration, find_token_pay, find_working_time_column
from evenhand.pay.workers import Workers, build_workers
from evenhand.preprocessing.column_roles import select_person_id_names
from evenhand.preprocessing.columns import list_other_columns, materialize_source, read_numbers
from evenhand.preprocessing.numeric_labels import mask_numeric_labels
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.preprocessing.row_loader import load_rows
from evenhand.reporting.phrases import format_group_name, join_words
from evenhand.results.schema import RepeatedPeople, RowCounts
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key

_MAX_FTE = 2


@dataclass(frozen=True, kw_only=True)
class Payroll:
    """One entry per row that has a positive pay and working time."""

    sample: ModelSample  # Its values are `pay` / `working_time`.
    pay: FloatArray
    working_time: FloatArray  # Hours, full-time equivalents, or 1.
    source_indices: IntArray
    source_rows: pl.DataFrame  # The IDs and the named columns, by `source_indices`.
    workers: Workers  # Those without usable pay too, who count in the bonus figures.
    category_workers: Workers | None
    row_counts: RowCounts
    repeated_people: RepeatedPeople | None
    notes: list[str]
    blockers: list[str]  # A sentence on each fault in the data that prevents a pass.
    basis_warnings: list[str]  # Those of `blockers` on working time, which distort a statement too.

    def count_people(self, row_mask: BoolArray) -> int:
        codes = self.sample.person_codes
        return int(row_mask.sum()) if codes is None else len(np.unique(codes[row_mask]))

    def add_raises(self, raises: FloatArray) -> Self:
        pay = self.pay + raises
        return replace(self, pay=pay, sample=replace(self.sample, values=pay / self.working_time))


def _convert_to_shares(fte: FloatArray, column: str) -> FloatArray:
    """Return `fte` with 1 as full time. It is in percent if it has a 100 and no share."""
    is_percent = (fte == 100).any() and not ((fte > 0) & (fte <= _MAX_FTE)).any()
    shares = fte / 100 if is_percent else fte
    if (shares > _MAX_FTE).any():
        raise InputError(
            t"{Parameter('fte')} must be all shares (1 is full time) or all percentages (100); "
            t"column {quote_value(column)} runs from {np.nanmin(fte):g} to {np.nanmax(fte):g}."
        )
    return shares


def load_payroll(source: Source, settings: PaySettings, columns: Collection[str]) -> Payroll:
    """Load `columns` and any ID. A blank bonus is none; a row without pay or time is counted."""
    other_columns = list_other_columns(source, columns)
    aliases = {
        name: source.get_alias(name) for name in (*select_person_id_names(other_columns), *columns)
    }
    time_column = settings.hours or settings.fte
    unused_time_column = None if time_column else find_working_time_column(other_columns)
    extra_aliases = [source.get_alias(unused_time_column)] if unused_time_column else []
    source = replace(source, frame=source.frame.select(*aliases.values(), *extra_aliases))
    source = materialize_source(source, MODEL_SIZE_LIMIT)
    row_settings = project_settings(
        settings, RowSettings, amount=settings.pay, higher_is="favorable"
    )
    assert settings.pay
    # As a zero, a blank or withheld pay keeps its row for the bonus figures.
    masked = mask_numeric_labels(source, row_settings)
    filled_pay = parse_numbers(masked, settings.pay, field="pay").fill_null(0)
    filled_frame = masked.frame.with_columns(filled_pay.alias(aliases[settings.pay]))
    dataset = load_rows(replace(masked, frame=filled_frame), row_settings)
    indices = dataset.source_indices
    pay = dataset.numbers[settings.pay]
    working_time = np.ones(len(pay))
    sample = replace(build_model_sample(dataset, row_settings), scale="log", values=pay)
    warnings = []
    if time_column:
        keyword = "hours" if settings.hours else "fte"
        working_time = read_numbers(source, time_column, keyword)[indices]
    elif unused_time_column:
        with suppress(InputError):  # The user did not name it, so it need not hold numbers.
            unused_time = read_numbers(source, unused_time_column, "hours")[indices]
            warnings = describe_proration(sample, unused_time, unused_time_column, is_divided=False)
    if settings.fte:
        working_time = _convert_to_shares(working_time, settings.fte)
    bonus = None
    if settings.bonus:
        bonus = np.nan_to_num(read_numbers(source, settings.bonus, "bonus")[indices])
        if negative_count := np.count_nonzero(bonus < 0):
            raise InputError(
                t"{Parameter('bonus')} must be >= 0; column {quote_value(settings.bonus)} is "
                t"negative in {negative_count:,} rows."
            )
    positive_mask = (pay > 0) & (working_time > 0)
    if not positive_mask.any():
        raise InputError("No row has both a positive pay and working time.", field="pay")
    rates = np.where(positive_mask, divide_or_nan(pay, working_time), np.nan)
    token_mask = find_token_pay(rates, settings.pay)
    rates[token_mask] = np.nan
    if time_column:
        warnings = describe_proration(sample, working_time, time_column, is_divided=True)
    omitted_mask = np.isnan(rates)
    kept = np.flatnonzero(~omitted_mask)
    mask_by_reason = {
        "no pay": pay <= 0,
        "no working time": (pay > 0) & ~positive_mask,
        "pay under a hundredth of the median": token_mask,
    }
    counts = {reason: int(mask.sum()) for reason, mask in mask_by_reason.items() if mask.any()}
    sample = replace(sample, values=rates)
    category_workers = None
    if sample.segments:
        category_workers = build_workers(sample, working_time, bonus, by_segment=True)
    frame = source.collect(source.frame)
    return Payroll(
        sample=replace(sample.select_rows(kept), basis_point_factor=None),
        pay=pay[kept],
        working_time=working_time[kept],
        source_indices=indices[kept],
        source_rows=pl.DataFrame({name: frame[alias] for name, alias in aliases.items()}),
        workers=build_workers(sample, working_time, bonus, by_segment=False),
        category_workers=category_workers,
        row_counts=structs.replace(
            dataset.row_counts, used=len(kept), excluded=dataset.row_counts.excluded | counts
        ),
        repeated_people=dataset.repeated_people,
        blockers=[*warnings, *_describe_incomplete_groups(dataset, omitted_mask)],
        basis_warnings=warnings,
        notes=[
            *_describe_omitted_rows(dataset, omitted_mask),
            *_describe_repeated_people(dataset.repeated_people),
            *dict.fromkeys([*dataset.notes, *source.notes]),
        ],
    )


def _describe_repeated_people(repeated: RepeatedPeople | None) -> list[str]:
    if repeated is None:
        return []
    return [
        f"By {repeated.column}, there are {repeated.people:,} people on {repeated.rows:,} rows. "
        "Raw figures add up each person's rows. The model fits rows, with errors clustered by "
        "person, and raises are for each row."
    ]


def _describe_omitted_rows(dataset: RowDataset, omitted_mask: BoolArray) -> list[str]:
    items = [
        f"{format_group_name([attribute.name], [attribute.labels[code]])} {count:,}"
        for attribute in dataset.attributes
        for code, count in zip(*np.unique_counts(attribute.codes[omitted_mask]), strict=True)
        if code >= 0
    ]
    return [f"Rows without usable pay, by group: {join_words(items, None, 20)}."] if items else []


def _describe_incomplete_groups(dataset: RowDataset, omitted_mask: BoolArray) -> list[str]:
    cube = dataset.cell_cube
    omitted_counts = sum_by_key(dataset.cell_indices, omitted_mask, len(cube.person_counts))
    names = []
    for attribute in cube.attributes:
        mask = find_unevenly_omitted_cells(cube, attribute, omitted_counts)
        for code in np.unique(attribute.codes[mask]).tolist():
            names.append(format_group_name([attribute.name], [attribute.labels[code]]))
    return [
        f"Pay or working time is blank, zero or negative more often for {name} than for the "
        "others, overall or in one category, which could hide a gap and prevents a pass."
        for name in names
    ]
