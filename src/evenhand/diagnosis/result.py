"""The result of `diagnose`."""

import polars as pl

from evenhand.config.types import FailOn
from evenhand.diagnosis.report.builder import build_document
from evenhand.diagnosis.report.descriptions import CHECK_TITLES, describe_undecided_check
from evenhand.diagnosis.schema import DiagnosisRecord, DiagnosisVerdict, Proxy, Subgroup
from evenhand.reporting.document import Document
from evenhand.reporting.phrases import format_intersection
from evenhand.reporting.result import Result
from evenhand.results.gate import describe_blocking_findings
from evenhand.results.schema import Finding

_FRAME_SCHEMA = {
    "source": pl.String,
    "measure": pl.String,
    "step": pl.String,
    "severity": pl.String,
    "attribute": pl.String,
    "group": pl.String,
    "against": pl.String,
    "columns": pl.String,
    "text": pl.String,
    "value": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
    "p_value": pl.Float64,
    "segment": pl.String,
}


class DiagnosisResult(Result[DiagnosisRecord]):
    """The findings and tables of a diagnosis. It holds no rows of the data."""

    @property
    def verdict(self) -> DiagnosisVerdict:
        """One of "disparity", "inconclusive" and "nothing_found"."""
        return self.record.verdict

    @property
    def findings(self) -> list[Finding]:
        """The significant findings of every check, by descending severity."""
        return self.record.findings

    @property
    def proxies(self) -> list[Proxy]:
        """The confirmed proxies, by descending AUC."""
        return self.record.proxies

    @property
    def subgroups(self) -> list[Subgroup]:
        """The subgroups that were confirmed on the holdout half."""
        return self.record.subgroups

    def build_document(self) -> Document:
        return build_document(self.record)

    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        failures = describe_blocking_findings(self.findings, self.record.settings.accept)
        if fail_on == "inconclusive":
            failures += [
                f"Inconclusive: {CHECK_TITLES[check.name]}. {describe_undecided_check(check)}"
                for check in self.record.checks
                if check.is_undecided
            ]
        return failures

    def to_polars(self) -> pl.DataFrame:
        """Return one row per finding."""
        rows = [
            (
                finding.source,
                finding.measure,
                finding.step,
                finding.severity,
                format_intersection(finding.attributes),
                format_intersection(finding.group),
                format_intersection(finding.against),
                ", ".join(finding.columns),
                finding.text,
                finding.value,
                *(finding.interval or (None, None)),
                finding.p_value,
                finding.segment,
            )
            for finding in self.findings
        ]
        return pl.DataFrame(rows, _FRAME_SCHEMA, orient="row")
