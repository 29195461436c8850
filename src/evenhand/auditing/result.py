"""What `audit` returns."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from msgspec.structs import asdict
lazy from matplotlib.figure import Figure

from evenhand.auditing.report import builder
from evenhand.auditing.report.rates import build_rate_chart
from evenhand.auditing.schema import AuditRecord, EstimatedRates
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.types import FailOn
from evenhand.preprocessing.memberships import ESTIMATED_ATTRIBUTE
from evenhand.reporting.document import Document
from evenhand.reporting.phrases import describe_undecided_measures, format_intersection
from evenhand.reporting.result import Result
from evenhand.results.gate import describe_blocking_findings
from evenhand.results.schema import Finding, Verdict
lazy from evenhand.reporting.charts.figure import draw_figure

_FLAT_FIELDS = (
    *("n", "favorable", "rate", "impact_ratio", "below_threshold"),
    *("p_value", "z", "verdict", "severity"),
)


class AuditResult(Result[AuditRecord]):
    """An audit. It holds no rows, only counts and the statistics computed from them."""

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def tables(self) -> list[GroupTable]:
        return self.record.tables

    def build_document(self) -> Document:
        return builder.build_document(self.record)

    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        failures = describe_blocking_findings(self.findings, self.record.settings.accept)
        if fail_on == "inconclusive":
            failures += describe_undecided_measures(self.record.undecided)
        return failures

    def to_polars(self) -> pl.DataFrame:
        """Return one row per group of every table, with the name of its `reference`.

        With `by`, the rows of each segment follow, under `segment` and, for a stage or class,
        `step`. Both are null for all segments combined.
        """
        rows = [row for table in self.tables for row in flatten_table(table)]
        rows += _flatten_estimates(self.record.estimated)
        if self.record.segments:
            rows = [{"segment": None, "step": None} | row for row in rows]
            rows += [
                {"segment": segment.label, "step": step} | row
                for segment in self.record.segments
                for step, tables in segment.list_steps()
                for table in tables
                for row in flatten_table(table)
            ]
            rows += [
                {"segment": segment.label, "step": None} | row
                for segment in self.record.segments
                for row in _flatten_estimates(segment.estimated)
            ]
        frame = pl.DataFrame(rows, infer_schema_length=None)
        return frame.cast({"step": pl.String}) if "step" in frame.columns else frame

    def plot(self, title: str | Sequence[str] = "") -> Figure:
        """Plot the rates of the attributes in `title`, or else the chart that it matches."""
        names = [title] if isinstance(title, str) else list(title)
        for table in self.tables:
            if sorted(table.attributes) == sorted(names):
                return draw_figure(build_rate_chart(table, self.record.settings))
        return super().plot(" ".join(names))


def flatten_table(table: GroupTable) -> list[dict[str, Any]]:
    """Return a flat row per group of `table`. A suppressed group has the verdict "hidden"."""
    attribute = format_intersection(table.attributes)
    rows = [_flatten_group(attribute, group) for group in (*table.groups, *table.outside)]
    for labels in table.hidden:
        group = format_intersection(labels)
        rows.append({"attribute": attribute, "group": group, "verdict": "hidden"})
    reference = format_intersection(table.reference) if table.reference else None
    return [row | {"reference": reference} for row in rows]


def _flatten_estimates(estimated: EstimatedRates | None) -> list[dict[str, Any]]:
    """Return a flat row per estimated group. Its rate and ratio are those of the regression."""
    rows = []
    for group in estimated.groups if estimated else []:
        low, high = group.regression_ratio.interval or (None, None)
        rows.append(
            {
                "attribute": ESTIMATED_ATTRIBUTE,
                "group": format_intersection(group.group),
                "n": round(group.expected_n),
                "rate": group.regression_rate.value,
                "impact_ratio": group.regression_ratio.value,
                "verdict": group.verdict,
                "impact_ratio_low": low,
                "impact_ratio_high": high,
                "weighted_rate": group.weighted_rate,
                "weighted_ratio": group.weighted_ratio,
                "effective_n": group.effective_n,
                **{name: estimate.value for name, estimate in group.metrics.items()},
            }
        )
    return rows


def _flatten_group(attribute: str, group: GroupResult) -> dict[str, Any]:
    low, high = group.impact_ratio_interval or (None, None)
    return {
        "attribute": attribute,
        "group": format_intersection(group.group),
        **{name: getattr(group, name) for name in _FLAT_FIELDS},
        "impact_ratio_low": low,
        "impact_ratio_high": high,
        "adverse_ratio": group.adverse_ratio.value if group.adverse_ratio else None,
        **({"stratified_ratio": group.stratified.impact_ratio} if group.stratified else {}),
        **(asdict(group.confusion) if group.confusion else {}),
        **{name: estimate.value for name, estimate in group.metrics.items()},
    }
