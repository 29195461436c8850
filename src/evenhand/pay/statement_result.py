"""A statement for publication, which holds the published indicators and nothing else."""

import polars as pl

from evenhand.config.types import FailOn
from evenhand.pay.report import statement
from evenhand.pay.schema import StatementRecord
from evenhand.reporting.document import Document
from evenhand.reporting.result import Result


class PayStatementResult(Result[StatementRecord]):
    """What a pay audit with `statement` saves, and what `load` opens."""

    def build_document(self) -> Document:
        return statement.build_document(self.record)

    def list_gate_failures(self, _fail_on: FailOn) -> list[str]:
        return ["A saved statement holds no verdict. Audit the data again."]

    def to_polars(self) -> pl.DataFrame:
        """Return one row per published figure. A hidden one is null."""
        rows = statement.iterate_figures(self.record)
        schema = {"indicator": pl.String, "category": pl.String, "value": pl.Float64}
        return pl.DataFrame(list(rows), schema=schema, orient="row")
