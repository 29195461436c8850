"""evenhand bisg"""

import argparse
import io
from pathlib import Path

import polars as pl

from evenhand.bisg.estimation import add_probabilities
from evenhand.bisg.posterior import SOURCE_COLUMN
from evenhand.cli.console import show_progress, write_stderr, write_stdout
from evenhand.cli.options import add_file_arguments, get_data
from evenhand.cli.output import get_input_paths, print_saved_paths
from evenhand.config.groups import ReadSettings
from evenhand.config.loading import build_settings
from evenhand.config.options import SETTING_SPECS
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.atomic_write import validate_output_path, write_atomically
from evenhand.io.csv_output import format_csv

_REQUIRED_OPTIONS = (
    ("--surname", "COL", "the column with surnames"),
    ("--geography", "COL", "the column with ZIP codes, tracts or block groups"),
    ("--surname-table", "FILE", "the Census Bureau's list, such as Names_2010Census.csv"),
    ("--geography-table", "FILE", "the CFPB's table, such as zip_over18_race_dec10.dta"),
    ("--out", "FILE", "save the rows with their probabilities, as .csv or .parquet"),
)
_SOURCE_LABELS = {
    "both": "From surname and area",
    "surname": "From the surname alone",
    "geography": "From the area alone",
    "none": "No match, so no estimate",
}


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: evenhand bisg loans.csv --surname last_name --geography zip --surname-table "
        "Names_2010Census.csv --geography-table zip_over18_race_dec10.dta --out estimated.csv"
    )
    add_file_arguments(parser)
    for flag, metavar, help_text in _REQUIRED_OPTIONS:
        parser.add_argument(flag, required=True, metavar=metavar, help=help_text)
    section = parser.add_argument_group("reading the file")
    for spec in (SETTING_SPECS[name] for name in ("sheet", "table", "encoding", "header")):
        assert spec.option
        section.add_argument(spec.flag, metavar=spec.option.metavar, help=spec.option.help)


def run_command(arguments: argparse.Namespace) -> None:
    path = Path(arguments.out)
    table_paths = [Path(arguments.surname_table), Path(arguments.geography_table)]
    validate_output_path(path, [*get_input_paths(arguments), *table_paths])
    if path.suffix.lower() not in (".csv", ".parquet"):
        cause = f"Cannot save {quote_value(path.name)}: its name must end in .csv or .parquet."
        raise InputError(cause, field="out")
    with show_progress():
        rows, source = add_probabilities(
            get_data(arguments),
            build_settings(ReadSettings, vars(arguments)),
            surname=arguments.surname,
            geography=arguments.geography,
            surname_table=arguments.surname_table,
            geography_table=arguments.geography_table,
        )
        write_atomically(path, _serialize_rows(rows, path), input_paths=source.paths)
    for note in source.notes:
        write_stderr(note)
    for reason, count in source.dropped_row_counts.items():
        write_stderr(f"Rows left out ({reason}): {count:,}")
    for name, label in _SOURCE_LABELS.items():
        count = int((rows[SOURCE_COLUMN] == name).sum())
        write_stdout(f"{label:<26}{count:>12,}{count / len(rows):>8.1%}\n")
    print_saved_paths([path])


def _serialize_rows(rows: pl.DataFrame, path: Path) -> bytes:
    if path.suffix.lower() == ".parquet":
        buffer = io.BytesIO()
        rows.write_parquet(buffer)
        return buffer.getvalue()
    try:
        return format_csv(rows).encode()
    except pl.exceptions.ComputeError as error:
        hint = t"Give {Parameter('out')} a .parquet file."
        raise InputError(f"Cannot save these columns as CSV: {error}.", hint=hint) from None
