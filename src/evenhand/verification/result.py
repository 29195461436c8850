"""What `verify` returns."""

import polars as pl

from evenhand.config.types import FailOn
from evenhand.reporting.document import Document
from evenhand.reporting.result import Result
from evenhand.verification.differences import format_value
from evenhand.verification.report import FILE_COMPARISON_TEXTS, build_document
from evenhand.verification.schema import Difference, VerificationRecord


class VerifyResult(Result[VerificationRecord]):
    """A verification. It is true if the data gives the saved result."""

    @property
    def matches(self) -> bool:
        return self.record.matches

    @property
    def differences(self) -> list[Difference]:
        return self.record.differences

    def __bool__(self) -> bool:
        return self.matches

    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        file_failures = [FILE_COMPARISON_TEXTS[False]] if self.record.same_file is False else []
        return file_failures + [difference.text for difference in self.differences]

    def to_polars(self) -> pl.DataFrame:
        """Return one row for each figure that differs."""
        rows = [
            (difference.where, format_value(difference.saved), format_value(difference.now))
            for difference in self.differences
        ]
        return pl.DataFrame(rows, dict.fromkeys(("where", "saved", "now"), pl.String), orient="row")

    def build_document(self) -> Document:
        return build_document(self.record)
