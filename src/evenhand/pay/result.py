"""What `audit_pay` returns."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
lazy import xlsxwriter

from evenhand.comparison.adjusted.schema import AdjustedGap
from evenhand.config.types import FailOn, PathLike
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.atomic_write import write_atomically
from evenhand.pay.bonus_gaps import describe_bonus_gaps
from evenhand.pay.report import builder
from evenhand.pay.schema import PayRecord, QuartileShares, RawGap, Remediation
from evenhand.pay.statement import build_statement_record
from evenhand.pay.statement_result import PayStatementResult
from evenhand.reporting.document import Document
from evenhand.reporting.phrases import describe_undecided_measures
from evenhand.reporting.result import Result
from evenhand.results.gate import describe_blocking_findings
from evenhand.results.schema import Finding, Verdict


def validate_adjustments_path(path: PathLike) -> None:
    """Raise InputError unless `path` names a workbook."""
    if Path(path).suffix.lower() != ".xlsx":
        name = quote_value(Path(path).name)
        raise InputError(t"{Parameter('adjustments')} must end in .xlsx; got {name}.")


class PayResult(Result[PayRecord]):
    """A pay audit. Only `adjustments` holds people's rows, and `save` never writes them.

    With `statement`, every output format holds the published indicators alone.
    """

    def __init__(
        self,
        record: PayRecord,
        input_paths: Iterable[Path] = (),
        adjustments: pl.DataFrame | None = None,
    ) -> None:
        super().__init__(record, input_paths)
        self._adjustments = adjustments

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def raw(self) -> list[RawGap]:
        return self.record.raw

    @property
    def adjusted(self) -> list[AdjustedGap]:
        return self.record.adjusted

    @property
    def quartiles(self) -> list[QuartileShares]:
        return self.record.quartiles

    @property
    def remediation(self) -> Remediation | None:
        return self.record.remediation

    def _build_statement(self) -> PayStatementResult | None:
        record = build_statement_record(self.record)
        return PayStatementResult(record) if record else None

    def build_document(self) -> Document:
        if statement := self._build_statement():
            return statement.build_document()
        return builder.build_document(self.record)

    def to_json(self) -> str:
        statement = self._build_statement()
        return statement.to_json() if statement else super().to_json()

    def to_dict(self) -> dict[str, Any]:
        statement = self._build_statement()
        return statement.to_dict() if statement else super().to_dict()

    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        failures = describe_blocking_findings(self.findings, self.record.settings.accept)
        if fail_on == "inconclusive":
            failures += describe_undecided_measures(self.record.undecided)
            failures += [*self.record.blockers, *describe_bonus_gaps(self.record)]
        return failures

    def to_polars(self) -> pl.DataFrame:
        """Return one row per group, overall and in each segment, with its raw and adjusted gap.

        The reference groups come last, and have no gaps.
        """
        if statement := self._build_statement():
            return statement.to_polars()
        adjusted = {
            (gap.segment, *gap.attributes, *gap.group, *gap.reference): gap.relative_gap.value
            for gap in self.adjusted
            if gap.relative_gap
        }
        gaps = [*self.raw, *self.record.categories]
        references = {(gap.segment, *gap.attributes, *gap.reference): gap for gap in gaps}
        rows = []
        for gap in (*gaps, *map(_build_reference_gap, references.values())):
            key = (gap.segment, *gap.attributes, *gap.group, *gap.reference)
            figures = msgspec.structs.asdict(gap) | {"adjusted_gap": adjusted.get(key)}
            del figures["attributes"]
            names = {"attribute": gap.attributes[0], "group": gap.group[0]}
            rows.append(names | figures | names | {"reference": gap.reference[0]})
        return pl.DataFrame(rows, infer_schema_length=None)

    def adjustments(self) -> pl.DataFrame:
        """Return a row for each person who is paid below expectation, with the proposed raise.

        `row` counts the input's data rows from 1.
        """
        if self._adjustments is not None:
            return self._adjustments
        if self.remediation is None:
            raise InputError(
                t"Adjustments need {Parameter('controls')}, to say what pay to expect."
            )
        raise InputError("A saved record holds no person's row.", hint="Audit the data again.")

    def save_adjustments(self, path: PathLike) -> Path:
        """Write `adjustments()` to the .xlsx file `path` atomically, and return the path."""
        validate_adjustments_path(path)
        frame = self.adjustments()
        buffer = io.BytesIO()
        options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
        with xlsxwriter.Workbook(buffer, options | {"nan_inf_to_errors": True}) as workbook:
            sheet = workbook.add_worksheet("Adjustments")
            sheet.write_row(0, 0, frame.columns, workbook.add_format({"bold": True}))
            for index, row in enumerate(frame.iter_rows(), start=1):
                if sheet.write_row(index, 0, row) == -1:
                    raise InputError(f"{frame.height:,} adjustments do not fit in one sheet.")
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, frame.width - 1, 15)
        write_atomically(path, buffer.getvalue(), input_paths=self.input_paths)
        return Path(path)


def _build_reference_gap(gap: RawGap) -> RawGap:
    return RawGap(
        attributes=gap.attributes,
        group=gap.reference,
        reference=gap.reference,
        segment=gap.segment,
        n=gap.reference_n,
        reference_n=gap.reference_n,
        bonus_share=gap.reference_bonus_share,
        reference_bonus_share=gap.reference_bonus_share,
    )
