"""Reads the people and both tables, and adds the probabilities to the rows."""

from typing import Any

import polars as pl

from evenhand.bisg.areas import load_area_table, match_areas
from evenhand.bisg.posterior import OUTPUT_COLUMNS, compute_posterior
from evenhand.bisg.surnames import has_full_names, load_surname_table, match_surnames
from evenhand.bisg.tables import collect_rows
from evenhand.config.groups import ReadSettings
from evenhand.config.validation import build_role_conflict_error
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.opening import open_source
from evenhand.io.source import Source
from evenhand.progress import report_progress
from evenhand.stats.background import start_thread

_MIN_ROWS_TO_REQUIRE_MATCH = 100


def add_probabilities(
    data: Any,
    settings: ReadSettings,
    *,
    surname: str,
    geography: str,
    surname_table: Any,
    geography_table: Any,
) -> tuple[pl.DataFrame, Source]:
    """Return the rows with OUTPUT_COLUMNS, and their closed source, for its notes and paths."""
    if surname == geography:
        raise build_role_conflict_error(surname, "surname", "geography")
    report_progress("Reading the tables")
    surnames = load_surname_table(surname_table)
    area_future = start_thread(load_area_table, geography_table)
    columns = {surname: "surname", geography: "geography"}
    with open_source(data, columns, settings, include_all_columns=True) as source:
        rows = collect_rows(source)
        if existing_columns := [name for name in rows.columns if name.lower() in OUTPUT_COLUMNS]:
            raise InputError(
                f"The data already has {format_values(existing_columns)}.",
                hint="Rename or remove those columns.",
            )
        if has_full_names(rows[surname]):
            raise InputError(
                f"Most values of {quote_value(surname)} have several words, so a given name could "
                "be taken for the surname.",
                hint='Give surnames in a form such as "Smith", "Garcia-Lopez" or "Smith, Ana".',
                field="surname",
            )
        report_progress("Matching surnames and areas")
        name_future = start_thread(match_surnames, rows[surname], surnames)
        areas = area_future.result()
        area_indices = match_areas(rows[geography], areas)
        name_indices = name_future.result()
    _validate_matches(name_indices, surname, "surname")
    _validate_matches(area_indices, geography, "geography")
    posterior = compute_posterior(surnames.values, name_indices, areas.values, area_indices)
    return rows.hstack(posterior), source


def _validate_matches(indices: pl.Series, column: str, keyword: str) -> None:
    if indices.null_count() == len(indices) >= _MIN_ROWS_TO_REQUIRE_MATCH:
        raise InputError(
            t"No value of {quote_value(column)} is in {Parameter(f'{keyword}_table')}.",
            hint=t"Check that {Parameter(keyword)} names the column that this table describes.",
            field=keyword,
        )
