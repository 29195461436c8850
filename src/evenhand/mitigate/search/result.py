"""The result of a search."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl
from msgspec import structs

from evenhand.config.types import FailOn, PathLike
from evenhand.exceptions import InputError
from evenhand.mitigate.search import report
from evenhand.mitigate.search.schema import SearchRecord, SearchVerdict
from evenhand.reporting.document import Document
from evenhand.reporting.result import Result
lazy from evenhand.mitigate.model import Model
lazy from evenhand.mitigate.storage import save


class SearchResult(Result[SearchRecord]):
    """A search. `model` is the alternative, or None if none was found or the JSON was reopened."""

    def __init__(
        self, record: SearchRecord, input_paths: Iterable[Path] = (), model: Model | None = None
    ) -> None:
        super().__init__(record, input_paths)
        self.model = model

    @property
    def verdict(self) -> SearchVerdict:
        return self.record.verdict

    def build_document(self) -> Document:
        return report.build_document(self.record)

    def to_polars(self) -> pl.DataFrame:
        """Return one row for each candidate."""
        return pl.DataFrame(map(structs.asdict, self.record.candidates), infer_schema_length=None)

    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        bound = self.record.bound
        disparity = self.record.final_model.disparity
        if disparity is not None and bound.compute_slack(disparity) < 0:
            return [f"The bound is {bound}, but on the test rows it is {disparity:.4f}."]
        certificate = self.record.final_model.certificate
        return [certificate.reason] if fail_on == "inconclusive" and not certificate.met else []

    def save_model(self, path: PathLike) -> Path:
        """Write `model` as JSON, for `evenhand.mitigate.load`, and return `path`."""
        if self.model is not None:
            return save(self.model, path, input_paths=self.input_paths)
        if self.record.is_baseline_replaced:
            raise InputError(
                "There is no model to save, since a search's record does not contain its model.",
                hint="Run the search again, and save the model from that result.",
            )
        raise InputError("There is no model to save, since no alternative was selected.")
