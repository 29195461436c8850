"""A model's decisions on new rows, as a result that prints and saves."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
import polars as pl
import polars.selectors as cs

from evenhand.config.groups import get_flag
from evenhand.config.types import FailOn, PathLike
from evenhand.exceptions import InputError
from evenhand.io.atomic_write import write_atomically
from evenhand.io.csv_output import format_csv
from evenhand.mitigate.certificate import Certificate
from evenhand.reporting.document import Column, Document, Section, Status, Table, Unit
from evenhand.reporting.phrases import format_people
from evenhand.reporting.renderers.formats import render_document
from evenhand.reporting.result import Result
from evenhand.reporting.sections import assemble_document, build_reading_section
from evenhand.results.schema import Record

_MAX_REPORT_ROW_COUNT = 25
_REQUIRED_SCHEMA = pl.Schema({"row": pl.UInt32, "favorable": pl.Boolean, "score": pl.Float64})


class PredictionRecord(Record, frozen=True, kw_only=True):
    """The JSON of `predict`. `decisions` is an array with one object for each row."""

    kind: Literal["predict"] = "predict"
    method: str
    certificate: Certificate
    notes: list[str]
    decisions: msgspec.Raw = msgspec.Raw(b"[]")


class PredictionResult(Result[PredictionRecord]):
    """Each row's decision, score and reasons. If `table` is given, it replaces `decisions`."""

    def __init__(
        self,
        record: PredictionRecord,
        input_paths: Iterable[Path] = (),
        table: pl.DataFrame | None = None,
    ) -> None:
        super().__init__(record, input_paths)
        self.table = _parse_decisions(record.decisions) if table is None else table
        self._is_serialized = table is None

    @property
    def record(self) -> PredictionRecord:
        """The complete record. Millions of rows are slow to serialize, so that waits until here."""
        if not self._is_serialized:
            decisions = msgspec.Raw(self.table.write_json().encode())
            self.record = msgspec.structs.replace(self._record, decisions=decisions)
        return self._record

    @record.setter
    def record(self, record: PredictionRecord) -> None:
        self._record = record
        self._is_serialized = True

    @property
    def notes(self) -> list[str]:
        """How the data was read, including missing values and unseen categories."""
        return self._record.notes

    @property
    def fail_on(self) -> None:
        """None, since a prediction has no settings."""
        return None

    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        certificate = self._record.certificate
        return [] if certificate.met else [certificate.reason]

    def to_polars(self) -> pl.DataFrame:
        """Return one row for each input row."""
        return self.table

    def to_json(self) -> str:
        """Return the record as JSON, without indentation since it holds every row."""
        return msgspec.json.encode(self.record).decode() + "\n"

    def to_csv(self) -> str:
        """Return the table as CSV. Text that a spreadsheet would run as a formula gets a quote."""
        return format_csv(self.table)

    def to_bytes(self, suffix: str) -> bytes:
        """Return the content of a file with `suffix`. A workbook has every row."""
        if suffix == ".xlsx":
            return render_document(self.build_document(len(self.table)), suffix)
        return super().to_bytes(suffix)

    def save(self, path: PathLike) -> Path:
        """Write a .csv, .xlsx or .json file, or a summary as .html, .pdf or .md."""
        if Path(path).suffix.lower() != ".csv":
            return super().save(path)
        write_atomically(Path(path), self.to_csv().encode(), input_paths=self.input_paths)
        return Path(path)

    def build_document(self, max_row_count: int = _MAX_REPORT_ROW_COUNT) -> Document:
        record = self._record
        favorable_count = int(self.table["favorable"].sum())
        headline = f"Favourable for {favorable_count:,} of {format_people(len(self.table))}."
        if record.certificate.met:
            verdict = Status(headline, "neutral")
        else:
            verdict = Status(f"{headline} The model is not certified.", "unsure")
        return assemble_document(
            record,
            title="Decisions",
            subtitle_parts=[record.method],
            verdict=verdict,
            summary=f"When the model was made: {record.certificate.reason}",
            sections=[
                Section("Decisions", [_build_decision_table(self.table, max_row_count)]),
                build_reading_section(None, record.notes),
            ],
        )


def _parse_decisions(decisions: msgspec.Raw) -> pl.DataFrame:
    try:
        table = pl.read_json(bytes(decisions), infer_schema_length=None)
        if table.is_empty():
            return pl.DataFrame(schema=_REQUIRED_SCHEMA)
        # A text column with no values has no type in JSON.
        return table.with_columns(cs.by_dtype(pl.Null).cast(pl.String)).cast(_REQUIRED_SCHEMA)
    except pl.exceptions.PolarsError as error:
        cause = "The record is damaged: each of its decisions must have row, favorable and score."
        raise InputError(cause, field="record") from error


def _build_decision_table(table: pl.DataFrame, max_row_count: int) -> Table:
    head = table.head(max_row_count).drop("favorable")
    if reason_columns := [name for name in head.columns if name.startswith("reason_")]:
        text_columns = [name for name in reason_columns if name.endswith("_text")]
        # A record from 0.1.0 has only the features' names.
        reasons = pl.concat_str(text_columns or reason_columns, separator="; ", ignore_nulls=True)
        head = head.with_columns(reasons.alias("main reasons")).drop(reason_columns)
    units: dict[str, Unit] = {"row": "count", "score": "number"}
    head = head.with_columns(cs.exclude(*units).cast(pl.String).fill_null(""))
    note = "A score above zero is favourable."
    if len(head) < len(table):
        note += (
            f" These are the first {len(head)}. For all of them, use {get_flag('out')} "
            "decisions.csv."
        )
    columns = [Column(name, units.get(name, "text")) for name in head.columns]
    return Table("Each person", columns, head.rows(), note)
