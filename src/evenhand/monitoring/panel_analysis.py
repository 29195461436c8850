"""Every metric of one panel under one alpha: its alarms, findings and current statuses."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from evenhand.comparison.rule import list_required_measures
from evenhand.config.features import RecordSettings
from evenhand.config.types import AuditMeasure
from evenhand.monitoring.alarms import list_metric_alarms
from evenhand.monitoring.completeness import PeriodCompleteness
from evenhand.monitoring.current_status import CurrentStatus, list_group_statuses
from evenhand.monitoring.findings import list_findings
from evenhand.monitoring.metric_series import MetricSeries
from evenhand.monitoring.metrics import list_metrics
from evenhand.monitoring.pairs import PairIndex
from evenhand.monitoring.panel import Panel
from evenhand.monitoring.period_results import select_trend_references
from evenhand.monitoring.schema import Alarm, GroupStatus, SegmentStatus, StatusTable
from evenhand.results.schema import Finding
from evenhand.results.verdict import allocate_alpha, compute_verdict


def _is_flagged(group: GroupStatus) -> bool:
    return group.verdict == "disparity" or group.blocker is not None


class PanelAnalysis:
    """Without `requires_pass`, as for strata, a table is undecided only if a gap is suspected."""

    def __init__(
        self, panel: Panel, settings: RecordSettings, alpha: float, *, requires_pass: bool = True
    ) -> None:
        self.panel = panel
        self.requires_pass = requires_pass
        self.completeness = PeriodCompleteness(panel)
        self.references = select_trend_references(panel)
        self._required_measures = list_required_measures(settings.limits)
        pairs = PairIndex(panel)
        metrics = list_metrics(self.completeness, settings)
        alpha_by_index = allocate_alpha(alpha, primary=0, secondary=range(1, len(metrics)))
        self.all_series = [
            MetricSeries(pairs, metric, alpha_by_index[index], settings.alpha)
            for index, metric in enumerate(metrics)
        ]
        self._statuses = [
            CurrentStatus(series, settings, requires_pass=requires_pass)
            for series in self.all_series
        ]
        self.alarms: list[Alarm] = []
        self.findings: list[Finding] = []
        for status in self._statuses:
            metric_alarms = list_metric_alarms(status.series)
            self.alarms += metric_alarms
            self.findings += list_findings(status, metric_alarms, settings)

    @cached_property
    def tables(self) -> list[StatusTable]:
        """The status of the groups of each of the panel's tables."""
        panel = self.panel
        selection, *stages = (status for status in self._statuses if status.series.metric.is_ratio)
        groups = list_group_statuses(selection, stages)
        return [
            StatusTable(
                table.attributes,
                panel.labels[self.references[table.group_slice.start]]
                if table.group_count
                else None,
                [group for group in groups[table.group_slice] if group.n or group.blocker],
            )
            for table in panel.tables
        ]

    @cached_property
    def undecided_by_segment(self) -> dict[str | None, list[AuditMeasure]]:
        """Of the impact ratio and the measures with a set limit, those that a group leaves open."""
        panel = self.panel
        open_measures: dict[str | None, set[AuditMeasure]] = {
            label: set() for label in panel.segment_labels
        }
        for status in self._statuses:
            for group in status.blockers:
                open_measures[panel.get_segment(group)].add(status.series.metric.measure)
        monitored = {series.metric.measure for series in self.all_series}
        undecided = {}
        for index, (label, measures) in enumerate(open_measures.items()):
            measures.update(set(self._required_measures) - monitored)
            if "equal_opportunity" in measures:  # Equalized odds includes that gap.
                measures.add("equalized_odds")
            if self.requires_pass and self._lacks_groups(self._get_segment_tables(index)):
                measures.add("impact_ratio")
            required: list[AuditMeasure] = ["impact_ratio", *self._required_measures]
            undecided[label] = [measure for measure in required if measure in measures]
        return undecided

    def _get_segment_tables(self, segment_index: int) -> list[StatusTable]:
        return self.tables[segment_index :: len(self.panel.segment_labels)]

    def _lacks_groups(self, tables: Sequence[StatusTable]) -> bool:
        """Return whether an attribute has no current group, unless the segment has closed."""
        has_groups = [
            any(group.verdict != "absent" for group in table.groups)
            for table in tables
            if len(table.attributes) == 1
        ]
        has_history = any(table.groups for table in tables)
        is_closed = self.panel.segments is not None and has_history and not any(has_groups)
        return not (all(has_groups) or is_closed)

    def list_segment_statuses(self) -> list[SegmentStatus]:
        """List the status of each segment of the panel."""
        sizes = self.panel.sum_segment_sizes().sum(axis=1)
        statuses = []
        for index, (label, undecided) in enumerate(self.undecided_by_segment.items()):
            assert label is not None
            findings = [finding for finding in self.findings if finding.segment == label]
            verdict = compute_verdict(findings, is_undecided=bool(undecided))
            tables = self._get_segment_tables(index)
            if not self.requires_pass:  # A stratum makes no claim about its other groups.
                tables = [
                    replace(table, groups=list(filter(_is_flagged, table.groups)))
                    for table in tables
                ]
            statuses.append(SegmentStatus(label, round(sizes[index]), verdict, tables))
        return statuses
