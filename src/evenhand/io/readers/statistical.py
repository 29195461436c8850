"""Reads Stata, SPSS and SAS files, with their value labels in place of their codes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.exceptions import InputError, format_values, import_optional, quote_value
from evenhand.io.batch import Batch
from evenhand.io.dtypes import cast_whole_floats
from evenhand.io.formats import FileFormat
from evenhand.io.headers import NUMERIC_KEYWORDS, ColumnSelection
from evenhand.preprocessing.vocabulary import is_unknown_label

_READER_NAMES = {
    "stata": "read_dta",
    "spss": "read_sav",
    "sas": "read_sas7bdat",
    "xport": "read_xport",
}


def find_sas_catalog(path: Path) -> Path | None:
    """Return the format catalog beside `path`, which is where SAS keeps value labels."""
    candidates = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def read_statistical(
    path: Path, file_format: FileFormat, selection: ColumnSelection, encoding: str | None
) -> Batch:
    """Read the selected columns of `path`. A value that the file declares missing is null."""
    pyreadstat = import_optional("pyreadstat", "readstat")
    read_file = getattr(pyreadstat, _READER_NAMES[file_format])
    options = {"encoding": encoding, "output_format": "polars"}
    _, metadata = read_file(path, metadataonly=True, **options)
    indices = selection.locate_columns(metadata.column_names)
    stored_names = {name: metadata.column_names[index] for name, index in indices.items()}
    frame, _ = read_file(path, usecols=list(set(stored_names.values())), **options)
    if metadata.number_rows and frame.height < metadata.number_rows:
        raise InputError(
            f"The file declares {metadata.number_rows:,} rows, but holds {frame.height:,}.",
            hint="It is truncated. Copy or export it again.",
        )
    notes = []
    labels_by_column = metadata.variable_value_labels
    if file_format == "sas" and (catalog_path := find_sas_catalog(path)):
        _, catalog = pyreadstat.read_sas7bcat(catalog_path, **options)
        labels_by_column = {
            column: catalog.value_labels.get(format_name, {})
            for column, format_name in metadata.variable_to_label.items()
        }
        notes.append(f"Took value labels from {quote_value(catalog_path.name)}.")
    columns = {
        name: _apply_labels(
            cast_whole_floats(frame.get_column(stored_name)),
            labels_by_column.get(stored_name, {}),
            is_numeric=selection.columns.get(name) in NUMERIC_KEYWORDS,
        )
        for name, stored_name in stored_names.items()
    }
    labelled_names = [
        name for name in selection.columns if labels_by_column.get(stored_names[name])
    ]
    if labelled_names:
        notes.append(f"Used the file's value labels for {format_values(labelled_names)}.")
    return Batch(pl.DataFrame(columns), notes=notes)


def _apply_labels(codes: pl.Series, labels: Mapping[Any, str], *, is_numeric: bool) -> pl.Series:
    """Replace `codes` with `labels`, unless they are measurements, such as ages or ratings."""
    if not labels:
        return codes
    distinct_codes = codes.drop_nulls().unique().to_list()
    used_labels = {code: labels[code] for code in distinct_codes if code in labels}
    unknown_codes = [
        code for code, label in used_labels.items() if is_unknown_label(label.strip().casefold())
    ]
    # An age column labels only its placeholders, such as 99 for "Refused".
    if is_numeric or len(unknown_codes) == len(used_labels) < len(distinct_codes):
        return codes.set(codes.is_in(unknown_codes).fill_null(False), None)
    if not used_labels:
        return codes
    return codes.replace_strict(used_labels, default=codes.cast(pl.String), return_dtype=pl.String)
