"""What `build_model_card` returns."""

from typing import override

import polars as pl

from evenhand.config.types import FailOn
from evenhand.model_card.acceptances import list_acceptance_states
from evenhand.model_card.report.builder import build_document
from evenhand.model_card.schema import ModelCardRecord, SystemCard
from evenhand.reporting.document import Document
from evenhand.reporting.result import Result
from evenhand.results.gate import describe_blocking_findings
from evenhand.results.schema import Finding, Verdict

_FRAME_SCHEMA = pl.Schema(
    {
        "system": pl.String,
        "verdict": pl.String,
        "owner": pl.String,
        "last_audit": pl.Date,
        "last_period": pl.String,
        "expiring_acceptances": pl.Int64,
        "evidence_gaps": pl.Int64,
    }
)


class ModelCardResult(Result[ModelCardRecord]):
    """The evidence on one or more systems. `verdict` is that of the worst."""

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def systems(self) -> list[SystemCard]:
        return self.record.systems

    @override
    def build_document(self) -> Document:
        return build_document(self.record)

    @override
    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        failures = []
        for system in self.systems:
            texts = []
            for item in system.list_current():
                findings = item.findings if fail_on == "inconclusive" else item.list_disparities()
                reasons = describe_blocking_findings(findings, item.acceptances)
                reasons += item.undecided if fail_on == "inconclusive" else []
                texts += [f"{item.name}: {reason}" for reason in reasons]
            if fail_on == "inconclusive":
                texts += [gap.text for gap in system.gaps if gap.prevents_pass]
            prefix = f"{system.details.system}: " if len(self.systems) > 1 else ""
            failures += [prefix + text for text in texts]
        return failures

    @override
    def to_polars(self) -> pl.DataFrame:
        """Return one row for each system."""
        today = self.record.date
        rows = [
            (
                system.details.system,
                system.verdict,
                system.details.owner,
                system.last_audit,
                system.last_period,
                sum(state.is_expiring for state in list_acceptance_states(system, today)),
                len(system.gaps),
            )
            for system in self.systems
        ]
        return pl.DataFrame(rows, _FRAME_SCHEMA, orient="row")
