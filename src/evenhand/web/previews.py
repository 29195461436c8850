"""Loads an upload's first rows, and the column suggestions that follow from them."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import polars as pl

from evenhand.exceptions import InputError
from evenhand.io.formats import detect_format
from evenhand.io.headers import ColumnSelection
from evenhand.io.number_parsing import is_number_text
from evenhand.io.preview import NO_HEADER_INDEX, Preview, preview_file
from evenhand.io.transforms.join import parse_join_keys
from evenhand.progress import report_progress
from evenhand.web.suggestions import get_sample_values, suggest_columns
from evenhand.web.uploads import JoinedFile, StoredFile, Upload

_READ_QUESTION_NAMES = ("job", "sheet", "encoding", "join_sheet")


def reject_database(file: StoredFile) -> None:
    """Raise InputError if `file` is a database, whose views could read other files."""
    if detect_format(file.path) in ("sqlite", "duckdb"):
        raise InputError("The page does not read databases.", hint="Export the table as CSV first.")


def load_preview(upload: Upload) -> bool:
    """Read the file's first rows, and return whether its columns are those of the last preview."""
    report_progress("Reading the file")
    previous_preview = upload.preview
    upload.preview = None
    preview = preview_file(upload.path, header_index=upload.header_index, **upload.read_settings)
    upload.sheets = preview.sheets
    upload.head_rows = preview.head_rows
    if upload.header_index is None:
        _reject_numeric_header(preview)
    sample = _build_display_sample(preview)
    upload.preview = dataclasses.replace(preview, sample=sample, columns=sample.columns)
    upload.header_index = preview.header_index
    upload.own_sample_values = get_sample_values(sample)
    if previous_preview and previous_preview.columns == sample.columns:
        return True
    upload.suggested_columns = suggest_columns(upload.sample_values)
    upload.answers = {
        name: answer for name, answer in upload.answers.items() if name in _READ_QUESTION_NAMES
    }
    return False


def load_joined_file(
    file: StoredFile, sheet: str | None = None, header_index: int | None = None
) -> JoinedFile:
    """Read the first rows of a second file."""
    reject_database(file)
    preview = preview_file(file.path, sheet=sheet, header_index=header_index)
    return JoinedFile(file, sheet, preview, get_sample_values(_build_display_sample(preview)))


def validate_header_choices(upload: Upload, columns: dict[str, str], on: Sequence[str]) -> None:
    """Raise InputError unless the audit, which finds a header by its names, finds the user's."""
    own_columns = {name: key for name, key in columns.items() if name in upload.own_sample_values}
    keys = parse_join_keys(on)
    own_columns |= dict.fromkeys(keys.left, "on")
    _validate_header_index(upload.head_rows, upload.header_index, own_columns, "header")
    if upload.joined_file:
        preview = upload.joined_file.preview
        key_columns = dict.fromkeys(keys.right, "on")
        _validate_header_index(preview.head_rows, preview.header_index, key_columns, "join_header")


def _validate_header_index(
    rows: list[list[str]], chosen_index: int | None, columns: dict[str, str], field: str
) -> None:
    if chosen_index in (None, NO_HEADER_INDEX):
        return
    index = ColumnSelection(columns).find_header_index(rows)
    if index != chosen_index:
        raise InputError(
            f"The chosen columns' names fit row {index + 1} as well as the chosen row.",
            hint="Choose that row, or remove it from the file.",
            field=field,
        )


def _reject_numeric_header(preview: Preview) -> None:
    """Leave the choice to the user: a row of counts taken for the header would drop its group."""
    if preview.header_index is None:
        return
    cells = [cell for cell in preview.head_rows[preview.header_index] if cell.strip()]
    if 2 * sum(map(is_number_text, cells)) >= len(cells):
        raise InputError(f"Row {preview.header_index + 1} holds numbers, so it may be data.")


def _build_display_sample(preview: Preview) -> pl.DataFrame:
    # A workbook's dates are read with a time of day that the user never entered.
    sample = preview.sample.select(pl.all().str.strip_suffix(" 00:00:00"))
    if preview.header_index is None or preview.header_index == NO_HEADER_INDEX:
        return sample
    # Without its number, the first copy of a repeated name would be refused as ambiguous.
    counts = Counter(cell.strip() for cell in preview.head_rows[preview.header_index])
    return sample.rename(
        lambda name: f"{name} (1)" if counts[name] > 1 and not counts[f"{name} (1)"] else name
    )
