"""Dispatches each file to the reader for its format, and accumulates the rows of all of them."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from evenhand.config.groups import ReadSettings
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.batch import FILE_NAME_COLUMN, ROW_NUMBER_COLUMN, ROW_UNIT_COLUMN, Batch
from evenhand.io.column_aliases import build_column_aliases
from evenhand.io.formats import COLUMNAR_FORMATS, STATISTICAL_FORMATS, FileFormat
from evenhand.io.headers import FLOAT_KEYWORDS, ColumnSelection
from evenhand.io.id_hashing import IdSampler, hash_ids
from evenhand.io.non_data_rows import LABEL_KEYWORDS
from evenhand.io.number_parsing import cast_if_plain_floats
from evenhand.io.readers.columnar import scan_columnar
from evenhand.io.readers.databases import read_sqlite
from evenhand.io.readers.delimited import DelimitedReader
from evenhand.io.readers.json_array import is_json_array, read_json_array
from evenhand.io.readers.jsonl import is_json, read_jsonl
from evenhand.io.readers.statistical import read_statistical
from evenhand.io.readers.text import TextFile
from evenhand.io.row_numbers import format_row_numbers
from evenhand.io.spool import MIN_ROWS_TO_CONVERT, RowSpool
lazy from evenhand.io.readers.workbooks import WorkbookReader

_MAX_NOTE_COUNT = 10
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table|meta)", re.IGNORECASE)


@dataclass
class FileReader:
    """Reads the selected columns of files into `spool`, and records how they were read."""

    selection: ColumnSelection
    settings: ReadSettings
    spool: RowSpool
    first_batch_only: bool = False
    may_hash_ids: bool = False
    id_sampler: IdSampler | None = None  # If set, it gets the candidate IDs, and `spool` does not.
    dropped_row_counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    column_aliases: dict[str, str] = field(default_factory=dict)
    may_have_decimal_comma: bool = False
    file_row_count: int = 0  # Of the last file, unless it was scanned.
    file_labels: pl.LazyFrame | None = None  # The label columns of the last file's first batch.
    file_name: str | None = None  # Set if notes must say which of several files they are about.

    def read_file(self, path: Path, file_format: FileFormat) -> None:
        """Append the rows of `path`."""
        self.file_row_count = 0
        self.file_labels = None
        if self.selection.header and file_format not in ("text", "workbook"):
            raise InputError(t"{Parameter('header')} applies only to text files and workbooks.")
        if file_format in COLUMNAR_FORMATS:
            self._add_scan(scan_columnar(path, file_format))
        elif file_format == "workbook":
            self._read_workbook(path)
        elif file_format in STATISTICAL_FORMATS:
            batch = read_statistical(path, file_format, self.selection, self.settings.encoding)
            self._add_batches([batch])
        elif file_format == "sqlite":
            self._add_batches(read_sqlite(path, self.settings.table, self.selection))
        elif file_format == "duckdb":
            raise InputError("A DuckDB file cannot be read together with other files.")
        else:
            self._read_text(TextFile(path, self.settings.encoding))

    def _read_text(self, file: TextFile) -> None:
        if is_json_array(file):
            self._add_batches([read_json_array(file, self.selection)])
            return
        if is_json(file):
            self._add_batches(read_jsonl(file, self.selection))
            return
        if _MARKUP.match(file.head):
            raise InputError(
                "The file is a web page or XML, whatever its extension.",
                hint="Open it in a spreadsheet, and save it as xlsx or CSV.",
            )
        reader = DelimitedReader(file, self.selection)
        self.may_have_decimal_comma |= reader.separator in ";\t"
        self._note_title_rows(reader.title_row_count)
        self._add_batches(reader.read_batches())

    def _read_workbook(self, path: Path) -> None:
        workbook = WorkbookReader(path)
        sheet, cells = workbook.select_sheet(self.settings.sheet, self.selection)
        if len(workbook.sheet_names) > 1:
            self._add_note(f"Read the sheet {sheet!r}.")
        batch, title_row_count = workbook.read_sheet(sheet, cells, self.selection)
        self.may_have_decimal_comma = True  # A number stored as text was in a foreign locale.
        self._note_title_rows(title_row_count)
        self._add_batches([batch], row_unit="row")

    def _add_scan(self, scan: pl.LazyFrame) -> None:
        indices = self.selection.locate_columns(scan.collect_schema().names())
        aliases = self._register_aliases(indices)
        columns = (pl.nth(index).alias(aliases[name]) for name, index in indices.items())
        scan = scan.select(columns)
        self._keep_labels(scan)
        self.spool.add_scan(scan.with_columns(**self._get_origin(None, "")))

    def _add_batches(self, batches: Iterable[Batch], row_unit: str = "line") -> None:
        dropped_counts: Counter[str] = Counter()
        dropped_numbers: defaultdict[str, list[int]] = defaultdict(list)
        for batch in itertools.islice(batches, 1 if self.first_batch_only else None):
            dropped_counts += batch.dropped_row_counts
            for reason, row_numbers in batch.dropped_row_numbers.items():
                dropped_numbers[reason] += row_numbers
            for note in batch.notes:
                self._add_note(note)
            columns = {column.name: column for column in batch.frame}
            for name, keyword in self.selection.columns.items():
                if keyword in FLOAT_KEYWORDS and batch.frame.height >= MIN_ROWS_TO_CONVERT:
                    columns[name] = cast_if_plain_floats(columns[name])
            if self.may_hash_ids and not self.selection.include_all_columns:
                for name in columns.keys() - {
                    *self.selection.columns,
                    *self.selection.optional_columns,
                }:
                    if self.id_sampler:
                        self.id_sampler.add_ids(columns.pop(name))
                    else:
                        columns[name] = hash_ids(columns[name])
            aliases = self._register_aliases(columns)
            frame = pl.DataFrame({aliases[name]: column for name, column in columns.items()})
            if self.file_labels is None:
                self._keep_labels(frame.lazy())
            if origin := self._get_origin(batch.row_numbers, row_unit):
                frame = frame.with_columns(**origin)
            self.file_row_count += frame.height
            self.spool.add_frame(frame)
        self.dropped_row_counts += dropped_counts
        for reason, row_numbers in dropped_numbers.items():
            location = format_row_numbers(row_numbers, row_unit, dropped_counts[reason])
            suffix = f" of {quote_value(self.file_name)}" if self.file_name else ""
            self._add_note(f"Left out as a {reason}: {location}{suffix}.")

    def _get_origin(self, row_numbers: pl.Series | None, row_unit: str) -> dict[str, pl.Expr]:
        """Return the columns that say where a count table's rows are."""
        if not self.selection.is_count_table:
            return {}
        numbers = (
            pl.int_range(pl.len()) + self.file_row_count + 1
            if row_numbers is None
            else pl.lit(row_numbers)
        )
        return {
            ROW_NUMBER_COLUMN: numbers.cast(pl.Int64),
            ROW_UNIT_COLUMN: pl.lit("data row" if row_numbers is None else row_unit),
            FILE_NAME_COLUMN: pl.lit(self.file_name, pl.String),
        }

    def _keep_labels(self, frame: pl.LazyFrame) -> None:
        """Keep the columns whose text is the same in every format, unlike floats and dates."""
        if self.file_name:
            names = [
                self.column_aliases.get(name, name)
                for name, keyword in self.selection.columns.items()
                if keyword in LABEL_KEYWORDS
            ]
            self.file_labels = frame.select(names)

    def _register_aliases(self, names: Collection[str]) -> dict[str, str]:
        """Record the aliases that `names` need, and map each name to its name in the frame."""
        self.column_aliases |= build_column_aliases(names, is_polars=True)
        return {name: self.column_aliases.get(name, name) for name in names}

    def _note_title_rows(self, count: int) -> None:
        if count:
            self._add_note(f"Skipped {count} {'row' if count == 1 else 'rows'} above the header.")

    def _add_note(self, note: str) -> None:
        if note not in self.notes and len(self.notes) < _MAX_NOTE_COUNT:
            self.notes.append(note)
