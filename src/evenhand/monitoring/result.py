"""The result of `monitor`."""

from typing import Any, override

import polars as pl

from evenhand.config.types import FailOn
from evenhand.monitoring.report.builder import build_document
from evenhand.monitoring.schema import Alarm, GroupPeriodResult, MonitorRecord, PeriodResult
from evenhand.reporting.document import Document
from evenhand.reporting.phrases import describe_undecided_measures, format_intersection
from evenhand.reporting.result import Result
from evenhand.results.gate import describe_blocking_findings
from evenhand.results.schema import Finding, Verdict


class MonitorResult(Result[MonitorRecord]):
    """A series of periods, its alarms and each group's current status. It holds no rows."""

    @property
    def verdict(self) -> Verdict:
        """The verdict at the last period."""
        return self.record.verdict

    @property
    def alarms(self) -> list[Alarm]:
        """Every alarm in chronological order, including those of gaps that have closed."""
        return self.record.alarms

    @property
    def findings(self) -> list[Finding]:
        """The disparities that hold at the last period."""
        return self.record.findings

    @property
    def periods(self) -> list[PeriodResult]:
        """Every period from the first to the last, including empty ones."""
        return self.record.periods

    @override
    def build_document(self) -> Document:
        return build_document(self.record)

    @override
    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        failures = describe_blocking_findings(self.findings, self.record.settings.accept)
        if fail_on == "inconclusive":
            failures += describe_undecided_measures(self.record.undecided)
        return failures

    @override
    def to_polars(self) -> pl.DataFrame:
        """Return one row for each period and group, with the name of its `reference`."""
        references = {
            tuple(table.attributes): format_intersection(table.reference)
            for table in self.record.tables
            if table.reference
        }
        rows = [
            _flatten_group_result(period.period, table.attributes, result)
            | {"reference": references.get(tuple(table.attributes))}
            for period in self.periods
            for table in period.tables
            for result in table.groups
        ]
        return pl.DataFrame(rows, infer_schema_length=None)


def _flatten_group_result(
    period: str, attributes: list[str], result: GroupPeriodResult
) -> dict[str, Any]:
    low, high = result.impact_ratio_interval or (None, None)
    return {
        "period": period,
        "attribute": format_intersection(attributes),
        "group": format_intersection(result.group),
        "n": result.n,
        "favorable": result.favorable,
        "rate": result.rate,
        "share": result.share,
        "impact_ratio": result.impact_ratio,
        "impact_ratio_low": low,
        "impact_ratio_high": high,
        **{f"{key}_gap": gap.value for key, gap in result.gaps.items()},
    }
