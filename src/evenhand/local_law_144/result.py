"""The result of `ll144`."""

from typing import override

import polars as pl

from evenhand.auditing.result import AuditResult, flatten_table
from evenhand.local_law_144.report.builder import build_document
from evenhand.local_law_144.schema import LocalLaw144Record
from evenhand.reporting.document import Document


class LocalLaw144Result(AuditResult):
    """An audit by the rule's categories. It prints as the summary to publish."""

    record: LocalLaw144Record

    @override
    def build_document(self) -> Document:
        return build_document(self.record)

    @override
    def to_polars(self) -> pl.DataFrame:
        """Return one row for each category of each table and, with `classes`, of each class."""
        if not self.record.classes:
            return super().to_polars()
        rows = [
            {"class": decision_class.name} | row
            for decision_class in self.record.classes
            for table in decision_class.tables
            for row in flatten_table(table)
        ]
        return pl.DataFrame(rows, infer_schema_length=None)
