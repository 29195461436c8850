"""Reads CSV and other delimited text. Every cell is text, and every line's width is validated."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from evenhand.exceptions import InputError
from evenhand.io import limits
from evenhand.io.batch import Batch
from evenhand.io.grid import Grid, build_grid
from evenhand.io.headers import ColumnSelection, count_nonblank_rows
from evenhand.io.non_data_rows import DataRowFilter
from evenhand.io.readers.row_layout import scan_rows
from evenhand.io.readers.text import Block, LineError, TextFile, decode_utf8
from evenhand.preprocessing.vocabulary import fold_text
from evenhand.stats.arrays import IntArray

_SEPARATORS = ",;\t|"
_MAX_NARROW_WIDTH = 12
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


class DelimitedReader:
    """Detects the separator and the header row of `file`, and reads the rows below it."""

    def __init__(self, file: TextFile, selection: ColumnSelection) -> None:
        self._file = file
        self.separator, rows, end_line_numbers = read_head(file, selection)
        if selection.header:
            rows.insert(0, list(selection.header))
            end_line_numbers.insert(0, 0)
        header_index = selection.find_header_index(rows[: limits.MAX_ROWS_ABOVE_HEADER + 1])
        header = rows[header_index]
        while header and not header[-1].strip():
            header.pop()
        self.title_row_count = count_nonblank_rows(rows[:header_index])
        self._header_line_number = end_line_numbers[header_index]
        self._header_width = len(header)
        # Some exports end every line with a separator, and some omit trailing blank cells.
        typical_width = _estimate_row_width(rows[header_index + 1 :], len(header))
        self._min_width = min(len(header), typical_width)
        self._max_width = max(len(header), typical_width)
        self._row_filter = DataRowFilter(header, selection)

    def read_batches(self) -> Iterator[Batch]:
        """Yield the data rows, one batch per block."""
        batches = self._file.parse_blocks(self._parse_block, has_quoted_cells=True)
        line_count = 0
        for batch in batches:
            for line_numbers in batch.dropped_row_numbers.values():
                line_numbers[:] = [line_count + line_number for line_number in line_numbers]
            if batch.row_numbers is not None:
                batch.row_numbers += line_count
            line_count += batch.line_count
            yield batch

    def _parse_block(self, block: Block) -> Batch:
        skipped_line_count = self._header_line_number if block.is_first else 0
        offset = 0
        for line_end in itertools.islice(_LINE_END.finditer(block.content), skipped_line_count):
            offset = line_end.end()
        body = block.content[offset:]
        first_line_number = skipped_line_count + 1
        batch = self._parse_regular_lines(body, first_line_number, block.is_last)
        batch = batch or self._parse_irregular_lines(body, first_line_number, block.is_last)
        batch.line_count += skipped_line_count
        return batch

    def _parse_regular_lines(
        self, body: bytes, first_line_number: int, is_last: bool
    ) -> Batch | None:
        """Parse the selected columns, or return None if a line's width or quoting is irregular."""
        if not body:
            return None
        width = self._max_width
        unnamed_indices = range(self._header_width, width)
        indices = [*self._row_filter.list_column_indices(), *unnamed_indices]
        # In a narrow file, a full last column is the cheapest proof that no row is short.
        extra_indices = (
            [width - 1] if width <= _MAX_NARROW_WIDTH and width - 1 not in indices else []
        )
        try:
            cells = self._parse_columns(body, [*indices, *extra_indices])
        except pl.exceptions.PolarsError:
            return None
        last_column = cells.get_column(f"column_{width - 1}", default=None)
        may_have_short_rows = last_column is None or last_column.has_nulls()
        layout = scan_rows(body, self.separator, width, may_have_short_rows=may_have_short_rows)
        if layout is None:
            return None
        columns = dict(zip(indices, cells, strict=False))
        if cells.height != len(layout.line_indices) - 1 or any(
            (columns[index].str.strip_chars() != "").any() for index in unnamed_indices
        ):
            return None

        def read_rows(row_indices: IntArray) -> pl.DataFrame:
            spans = zip(layout.offsets[row_indices], layout.offsets[row_indices + 1], strict=True)
            lines = b"".join(body[start:end] for start, end in spans)
            return self._parse_columns(lines, range(self._max_width))

        grid = Grid(columns, first_line_number + layout.line_indices[:-1], read_rows)
        batch, _ = self._row_filter.filter_rows(grid, is_last=is_last)
        batch.line_count = int(layout.line_indices[-1])
        return batch

    def _parse_columns(self, lines: bytes, indices: Sequence[int]) -> pl.DataFrame:
        scan = pl.scan_csv(
            lines,
            has_header=False,
            separator=self.separator,
            schema={f"column_{index}": pl.String for index in range(self._max_width)},
            null_values="" if b'"' in lines else None,
            raise_if_empty=False,
        )
        return scan.select(pl.nth(indices)).collect(engine="in-memory")  # Faster on one block.

    def _parse_irregular_lines(self, body: bytes, first_line_number: int, is_last: bool) -> Batch:
        """Parse `body` with the slower `csv` module, which gives each line's number and width."""
        reader = csv.reader(
            io.StringIO(decode_utf8(body), newline=""),
            delimiter=self.separator,
            skipinitialspace=True,
            strict=True,
        )
        width = self._header_width
        rows: list[list[str]] = []
        short_row_errors: dict[int, LineError] = {}
        line_numbers: list[int] = []
        line_number = first_line_number
        try:
            for row in reader:
                if len(row) > width:
                    # An extra blank cell may be the last cell, shifted by an unquoted separator.
                    is_shifted = len(row) > self._max_width and any(row[1:])
                    if is_shifted or "".join(row[width:]).strip():
                        raise self._build_width_error(line_number, len(row))
                elif 1 < len(row) < self._min_width:
                    short_row_errors[len(rows)] = self._build_width_error(line_number, len(row))
                rows.append(row[:width] + [""] * (width - len(row)))
                line_numbers.append(line_number)
                line_number = first_line_number + reader.line_num
        except csv.Error as error:
            raise LineError(line_number, _describe_csv_error(error)) from None
        schema = {f"column_{index}": pl.String for index in range(width)}
        cells = pl.DataFrame(rows, schema, orient="row").select(pl.all().replace("", None))
        batch, dropped_indices = self._row_filter.filter_rows(
            build_grid(cells, np.array(line_numbers, dtype=np.intp)),
            is_last=is_last,
            short_row_indices=list(short_row_errors),
        )
        if short_data_indices := short_row_errors.keys() - dropped_indices:
            raise short_row_errors[min(short_data_indices)]
        batch.line_count = reader.line_num
        return batch

    def _build_width_error(self, line_number: int, cell_count: int) -> LineError:
        if cell_count > self._header_width:
            hint = f"Put quotation marks around any value that contains {self.separator!r}."
        else:
            hint = f"Look for a missing {self.separator!r}, a stray line break or a truncated file."
        problem = f"has {cell_count} cells, but the header has {self._header_width}."
        return LineError(line_number, problem, hint)


def read_head(file: TextFile, selection: ColumnSelection) -> tuple[str, list[list[str]], list[int]]:
    """Return the separator of `file`, its first rows, and the line on which each of them ends."""
    head = io.StringIO(file.head, newline="")
    lines = list(itertools.islice(head, 2 * limits.MAX_ROWS_ABOVE_HEADER))
    separator = _detect_separator(lines[: limits.MAX_ROWS_ABOVE_HEADER], selection)
    return separator, *_parse_head(lines, separator)


def _parse_head(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows in `lines`, and the number of the line on which each row ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    end_line_numbers: list[int] = []
    try:
        for row in reader:
            rows.append(row)
            end_line_numbers.append(reader.line_num)
    except csv.Error as error:
        line_number = max(end_line_numbers, default=0) + 1
        raise InputError(f"Line {line_number} {_describe_csv_error(error)}") from None
    if not rows:
        raise InputError("The file is empty.")
    return rows, end_line_numbers


def _estimate_row_width(rows: list[list[str]], header_width: int) -> int:
    """Return the modal width of `rows`, if they are enough to have one."""
    widths = [len(row) for row in rows if len(row) > 1]
    if len(widths) >= 3 and widths.count(mode := statistics.mode(widths)) > 1:
        return mode
    return max(header_width, min(widths, default=0))


def _detect_separator(lines: list[str], selection: ColumnSelection) -> str:
    """Return the separator of the line that most resembles the header."""
    names = [fold_text(column) for column in selection.columns]

    def score_line(line: str) -> tuple[int, int]:
        folded_line = fold_text(line)
        return sum(name in folded_line for name in names), max(map(line.count, _SEPARATORS))

    line = max(lines, key=score_line, default="")
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_SEPARATORS, key=line.count, reverse=True)
    try:
        return sniffer.sniff(line[:2000], _SEPARATORS).delimiter
    except csv.Error:  # The file has one column.
        return ","


def _describe_csv_error(error: csv.Error) -> str:
    if "field limit" in str(error):  # `csv` has one exception type and no error codes.
        return (
            f"has a cell longer than the limit of {limits.MAX_CELL_BYTES:,} bytes. "
            "Look for an unclosed quotation mark."
        )
    return "has a quotation mark that is not closed, or text after a closing one."
