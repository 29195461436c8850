"""What an analysis module provides, and what it receives and returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.schema import GroupTable
from evenhand.config.features import AggregationSettings, AuditSettings
from evenhand.config.types import AuditMeasure
from evenhand.reporting.document import Section
from evenhand.results.schema import Finding
from evenhand.stats.arrays import BoolArray


@dataclass(frozen=True)
class AnalysisContext:
    groups: GroupIndex
    settings: AuditSettings
    alpha: float  # This analysis's share of `settings.alpha`.
    tables: list[GroupTable]  # The record's tables, as the earlier analyses left them.


@dataclass(frozen=True)
class AnalysisResult:
    record_fields: Mapping[str, object]  # The fields of `AuditRecord` that the analysis sets.
    findings: Sequence[Finding] = ()
    # Whether each group, or all, is shown within or past a limit. Only explicit limits require it.
    is_decided_by_measure: Mapping[AuditMeasure, BoolArray | bool] = field(default_factory=dict)
    undecided_measures: Sequence[AuditMeasure] = ()  # These prevent a pass, whatever the limits.


class Analysis[T](Protocol):
    """A module with these five functions. `T` is the part of the aggregates that it needs."""

    def is_enabled(self, settings: AggregationSettings, /) -> bool:
        """Return whether `settings` ask for this analysis."""

    def spends_alpha(self, settings: AggregationSettings, /) -> bool:
        """Return whether, once enabled, it is a family of tests that needs a share of alpha."""

    def select_aggregates(self, aggregates: Aggregates, /) -> T | None:
        """Return the aggregates that it needs, or None if the caller left them out."""

    def analyze_aggregates(self, selected: T, context: AnalysisContext, /) -> AnalysisResult:
        """Compute its part of the record, and its findings."""

    def build_sections(self, record: AuditRecord, /) -> list[Section]:
        """Build its report sections from `record` alone; none if the analysis did not run."""
