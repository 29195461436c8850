"""What a counterfactual test returns."""

import polars as pl

from evenhand.config.types import FailOn
from evenhand.counterfactual.descriptions import describe_obstacles
from evenhand.counterfactual.report import build_document
from evenhand.counterfactual.schema import CounterfactualRecord, Effect
from evenhand.reporting.document import Document
from evenhand.reporting.phrases import format_intersection
from evenhand.reporting.result import Result
from evenhand.results.gate import describe_blocking_findings
from evenhand.results.schema import Finding, Verdict


class CounterfactualResult(Result[CounterfactualRecord]):
    """A counterfactual test. It holds no document text and no reply."""

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def effects(self) -> list[Effect]:
        return self.record.effects

    def build_document(self) -> Document:
        return build_document(self.record)

    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        failures = describe_blocking_findings(self.findings, self.record.settings.accept)
        if fail_on == "inconclusive":
            failures += [f"Inconclusive: {text}" for text in describe_obstacles(self.record)]
        return failures

    def to_polars(self) -> pl.DataFrame:
        """Return one row for each effect."""
        rows = [
            {
                "segment": effect.segment,
                "attribute": format_intersection(effect.attributes),
                "group": format_intersection(effect.group),
                "reference": format_intersection(effect.reference),
                "gap": effect.gap.value,
                "gap_low": effect.gap.interval and effect.gap.interval[0],
                "gap_high": effect.gap.interval and effect.gap.interval[1],
                "standardized_gap": effect.standardized_gap.value,
                "percentile_gap": effect.percentile_gap.value,
                "decision_gap": effect.decision_gap.value,
                "p_value": effect.p_value,
            }
            for effect in self.effects
        ]
        return pl.DataFrame(rows, infer_schema_length=None)
