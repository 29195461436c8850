"""Rejects a workbook that would exhaust memory, before it is loaded."""

import re
import zipfile
from pathlib import Path
from typing import IO
from xml.parsers import expat

lazy from xlsxwriter.utility import xl_col_to_name

from evenhand.exceptions import InputError
from evenhand.io import limits

_SHEET_MEMBER = re.compile(r"xl/worksheets/[^/]+\.xml")
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)><(?!/)')


def validate_workbook_size(path: Path) -> None:
    """Raise InputError if `path` exceeds the workbook limits."""
    if not zipfile.is_zipfile(path):
        _validate_byte_count(path.stat().st_size)
        return
    with zipfile.ZipFile(path) as archive:
        _validate_byte_count(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if _SHEET_MEMBER.fullmatch(member.filename):
                with archive.open(member) as stream:
                    _validate_sheet_span(stream, member.file_size)
            elif member.filename == "content.xml":
                with archive.open(member) as stream:
                    _validate_ods_spans(stream, member.file_size)


def _validate_byte_count(byte_count: int) -> None:
    if byte_count > limits.MAX_UNCOMPRESSED_WORKBOOK_BYTES:
        raise InputError(
            f"The workbook is {byte_count:,} bytes uncompressed, and the limit is "
            f"{limits.MAX_UNCOMPRESSED_WORKBOOK_BYTES:,}.",
            hint="Save the sheet as CSV, which has no such limit.",
        )


def _validate_sheet_span(sheet: IO[bytes], byte_count: int) -> None:
    """Limit the sheet's bounding box, which fastexcel allocates even where it is empty."""
    max_cell_count = _get_max_cell_count(byte_count)
    chunk = sheet.read(4096)
    dimension = _DIMENSION.search(chunk)
    if dimension and _parse_column_letters(dimension[1]) * int(dimension[2]) <= max_cell_count:
        return
    # Streaming writers omit the dimension, and Excel's includes cells that are only formatted.
    column_letters = {b"A"}
    last_row = 0
    while chunk:
        if references := _FILLED_CELL.findall(chunk):
            column_letters.update(letters for letters, _ in references)
            last_row = max(last_row, int(references[-1][1]))
        next_chunk = sheet.read(1 << 20)
        chunk = next_chunk and chunk[-128:] + next_chunk  # Overlap, so that no tag is split.
    _validate_span(max(map(_parse_column_letters, column_letters)), last_row, max_cell_count)


def _validate_ods_spans(content: IO[bytes], byte_count: int) -> None:
    """Limit each sheet's bounding box. OpenDocument stores a run of equal rows or cells once."""
    max_cell_count = _get_max_cell_count(byte_count)
    row = column = last_column = 0

    def visit_element(name: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, last_column
        if name == "table:table":
            row = last_column = 0
        elif name == "table:table-row":
            row += int(attributes.get("table:number-rows-repeated", 1))
            column = 0
        elif name in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                last_column = max(last_column, column)
                _validate_span(last_column, row, max_cell_count)

    parser = expat.ParserCreate()
    parser.StartElementHandler = visit_element
    try:
        parser.ParseFile(content)
    except InputError:
        raise
    except expat.ExpatError, ValueError:
        raise InputError("The workbook is damaged: its content.xml is not valid.") from None


def _get_max_cell_count(byte_count: int) -> int:
    # A filled cell takes over 20 bytes of XML, so only a mostly empty sheet exceeds this.
    max_cell_count = max(limits.MAX_SPARSE_SHEET_CELL_COUNT, byte_count // 5)
    return min(max_cell_count, limits.MAX_SHEET_CELL_COUNT)


def _validate_span(column_count: int, row_count: int, max_cell_count: int) -> None:
    if column_count * row_count > max_cell_count:
        raise InputError(
            f"A sheet has values as far as column {xl_col_to_name(column_count - 1)} and row "
            f"{row_count}, so it spans {column_count * row_count:,} cells. The limit for its size "
            f"is {max_cell_count:,}.",
            hint="Delete stray cells far from the table, or save the table as CSV.",
        )


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
