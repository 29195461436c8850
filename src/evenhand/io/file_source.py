"""Opens a list of files as one source."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.exceptions import InputError, quote_value
from evenhand.io.archives import extract_table
from evenhand.io.duplicate_files import DuplicateFileDetector
from evenhand.io.engine_errors import translate_engine_errors
from evenhand.io.formats import COLUMNAR_FORMATS, detect_format
from evenhand.io.hashing import hash_in_background
from evenhand.io.id_hashing import IdSampler
from evenhand.io.readers.databases import open_duckdb
from evenhand.io.readers.delta import list_delta_files
from evenhand.io.readers.files import FileReader
from evenhand.io.readers.frames import open_frame
from evenhand.io.source import Source

MIN_BYTES_TO_SAMPLE_IDS = 20_000_000


def open_files(
    paths: list[Path],
    build_reader: Callable[[], FileReader],
    exit_stack: ExitStack,
    get_temp_directory: Callable[[], Path],
) -> Source:
    """Read `paths`, and hash them until `exit_stack` closes."""
    name = paths[0].resolve().name if paths[0].is_dir() else paths[0].name
    if len(paths) > 1:
        name += f" and {len(paths) - 1:,} more"
    with translate_engine_errors(quote_value(name, 200), include_file_errors=True):
        stored_paths = [*(list_delta_files(path) if path.is_dir() else [path]) for path in paths]
    sha256_future = exit_stack.enter_context(hash_in_background(stored_paths))
    # Keeping a large file's IDs slows every audit, so it is read again only if they repeat.
    sampler = IdSampler()
    with translate_engine_errors(quote_value(name, 200), include_file_errors=True):
        is_large = sum(path.stat().st_size for path in stored_paths) >= MIN_BYTES_TO_SAMPLE_IDS
    reader = replace(build_reader(), id_sampler=sampler if is_large else None)
    source = _read_files(paths, reader, exit_stack, get_temp_directory)
    if sampler.has_repeats():
        source = _read_files(paths, build_reader(), exit_stack, get_temp_directory)
    return replace(source, name=name, paths=tuple(stored_paths), sha256_future=sha256_future)


def _read_files(
    paths: list[Path],
    reader: FileReader,
    exit_stack: ExitStack,
    get_temp_directory: Callable[[], Path],
) -> Source:
    has_several_formats = len({path.suffix for path in paths}) > 1
    # A scanned file keeps its IDs, so among files of several formats hashes would not match them.
    reader.may_hash_ids = not has_several_formats
    detector = DuplicateFileDetector()
    for path in paths:
        reader.file_name = path.name if len(paths) > 1 else None
        with translate_engine_errors(quote_value(path.name, 200), include_file_errors=True):
            try:
                table_path = path
                file_format = detect_format(path)
                if file_format == "zip":
                    table_path = extract_table(path, get_temp_directory())
                    file_format = detect_format(table_path)
                    # The web page refuses databases by their signature, which an archive hides.
                    if file_format in ("zip", "sqlite", "duckdb"):
                        raise InputError(
                            "The zip archive holds a database or another archive.",
                            hint="Extract it first.",
                        )
                if file_format == "duckdb" and len(paths) == 1:
                    table = reader.settings.table
                    relation = open_duckdb(path, table, exit_stack, get_temp_directory())
                    return open_frame(relation, reader.selection)
                reader.read_file(table_path, file_format)
                if reader.file_row_count and file_format not in COLUMNAR_FORMATS:
                    detector.reject_copy(path)
                if has_several_formats and reader.file_labels is not None:
                    row_count = reader.file_row_count
                    if file_format in COLUMNAR_FORMATS:
                        row_count = reader.file_labels.select(pl.len()).collect().item()
                    detector.reject_conversion(path, row_count, reader.file_labels)
            except InputError as error:
                if len(paths) > 1:
                    error.add_prefix(f"In {quote_value(path.name, 200)}: ")
                raise
    return Source(
        nw.from_native(reader.spool.build_frame()),
        name="",
        row_count=reader.spool.row_count,
        dropped_row_counts=dict(reader.dropped_row_counts),
        notes=reader.notes,
        column_aliases=reader.column_aliases,
        may_have_decimal_comma=reader.may_have_decimal_comma,
    )
