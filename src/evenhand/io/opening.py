"""The entry point for every kind of input data."""

import functools
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl
import polars.selectors as cs

from evenhand.config.groups import PersonSettings, ReadSettings
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.engine_errors import translate_engine_errors
from evenhand.io.file_source import open_files
from evenhand.io.headers import ColumnSelection
from evenhand.io.paths import expand_paths
from evenhand.io.readers.files import FileReader
from evenhand.io.readers.frames import open_frame
from evenhand.io.source import Source
from evenhand.io.spool import RowSpool
from evenhand.io.transforms.derivation import derive_columns, get_stored_columns
lazy from evenhand.io import count_tables
lazy from evenhand.io.transforms import join


@contextmanager
def open_source(
    data: Any,
    columns: Mapping[str, str],
    settings: ReadSettings | None = None,
    *,
    include_all_columns: bool = False,
    first_batch_only: bool = False,
) -> Iterator[Source]:
    """Open `data` for the duration of a `with` block, in which engine errors become InputError.

    Args:
        data: A path, a list of paths, a mapping of arrays or a frame of any engine.
        columns: Maps each column to read, as the user typed it, to the keyword that names it.
        settings: How to read `data`, what to join to it and which columns to derive. If they
            leave `person_id` to be detected, the candidate columns are read too.
        include_all_columns: Whether to read the columns outside `columns` too.
        first_batch_only: Whether a large file may be read only in part.
    """
    settings = settings or ReadSettings()
    detects_people = isinstance(settings, PersonSettings) and settings.person_id is None
    header = [name.strip() for entry in settings.header for name in entry.split(",")]
    requested = ColumnSelection(columns, include_all_columns, detects_people, header=header)
    selection = replace(requested, columns=get_stored_columns(requested, settings))
    with ExitStack() as exit_stack:
        if settings.join is None:
            source = _open_table(data, selection, settings, exit_stack, first_batch_only)
        else:
            source = _open_joined_tables(data, selection, settings, exit_stack)
        source.decimal = settings.decimal
        source.date_order = settings.date_order
        with translate_engine_errors(_describe_source(source)):
            derive_columns(source, requested, settings)
            source.original = replace(source)
            yield source


def _open_table(
    data: Any,
    selection: ColumnSelection,
    settings: ReadSettings,
    exit_stack: ExitStack,
    first_batch_only: bool = False,
) -> Source:
    @functools.cache
    def get_temp_directory() -> Path:
        return Path(exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="evenhand-")))

    stored = selection
    if selection.is_count_table:  # Any column may mark a total.
        stored = replace(selection, include_all_columns=True)

    def build_reader() -> FileReader:
        return FileReader(stored, settings, RowSpool(get_temp_directory), first_batch_only)

    inputs = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(item, str | os.PathLike) for item in inputs):
        with translate_engine_errors("the file", include_file_errors=True):
            paths = expand_paths(inputs, get_temp_directory)
        source = open_files(paths, build_reader, exit_stack, get_temp_directory)
    else:
        with translate_engine_errors("the data"):
            source = open_frame(data, stored)
    if source.row_count == 0:
        raise InputError(f"There are no rows in {_describe_source(source)}.")
    with translate_engine_errors(_describe_source(source)):
        _join_list_cells(source, selection)
        if selection.is_count_table:
            count_tables.drop_total_rows(source, selection, settings)
    return source


def _join_list_cells(source: Source, selection: ColumnSelection) -> None:
    """Write a multi-select answer that is stored as a list of strings as "White; Asian"."""
    native = source.frame.to_native()
    if not isinstance(native, pl.LazyFrame):
        return
    aliases = map(source.get_alias, selection.columns)
    text_lists = native.select(cs.list(cs.string() | cs.categorical() | cs.enum())).collect_schema()
    if names := [name for name in aliases if name in text_lists]:
        texts = pl.col(names).cast(pl.List(pl.String)).list.join("; ")
        source.frame = nw.from_native(native.with_columns(texts))


def _open_joined_tables(
    data: Any, selection: ColumnSelection, settings: ReadSettings, exit_stack: ExitStack
) -> Source:
    """Open `settings.join` first, since `data` need not have the columns that it supplies."""
    keys = join.parse_join_keys(settings.on)
    try:
        right_selection = ColumnSelection(dict.fromkeys(keys.right, "on"), include_all_columns=True)
        right_settings = ReadSettings(sheet=settings.join_sheet)
        right = _open_table(settings.join, right_selection, right_settings, exit_stack)
        with translate_engine_errors(_describe_source(right)):
            right_columns = join.fetch_columns(right)
    except InputError as error:
        if error.field == "sheet":
            error.hint = ("Choose one with ", Parameter("join_sheet"), ".")
            error.field = "join_sheet"
        elif error.field in ("table", "encoding", "header"):  # These describe `data` only.
            error.hint = ("Save it as UTF-8 CSV with a header row.",)
            error.field = "join"
        raise error.add_prefix("In the joined table: ") from None
    joined_columns = join.select_joined_columns(right_columns, keys, selection)
    own_columns = {
        name: key for name, key in selection.columns.items() if name not in joined_columns
    }
    left_selection = replace(
        selection,
        columns=own_columns | {name: "on" for name in keys.left if name not in own_columns},
        optional_columns=[name for name in selection.columns if name in joined_columns],
    )
    try:
        left = _open_table(data, left_selection, settings, exit_stack)
    except InputError as error:
        if any(error.hint) or error.field not in own_columns.values():
            raise
        hint = f"The joined table has {format_values(right_columns.keys(), 30)}."
        raise InputError(str(error), hint=hint, field=error.field) from None
    with translate_engine_errors(_describe_source(left)):
        right_keys = [right_columns[name] for name in keys.right]
        source = join.join_columns(left, keys.left, right_keys, joined_columns, selection)
    source.paths += right.paths
    source.join_sha256_future = right.sha256_future
    source.may_have_decimal_comma |= right.may_have_decimal_comma
    source.notes += [f"In the joined table: {note}" for note in right.notes]
    return source


def _describe_source(source: Source) -> str:
    return quote_value(source.name, 200) if source.sha256_future else "the data"
