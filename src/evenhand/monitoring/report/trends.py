"""One attribute's or intersection's estimates over time, as charts and as a table."""

from collections.abc import Callable, Iterator
from functools import partial

from evenhand.monitoring.schema import GAP_KEYS, Alarm, GroupPeriodResult, MonitorRecord
from evenhand.reporting.document import (
    Cell,
    Column,
    Estimate,
    LineChart,
    ReferenceLine,
    Series,
    Table,
    Tone,
    Unit,
)
from evenhand.reporting.phrases import (
    MEASURE_NAMES,
    format_confidence_level,
    format_group_name,
    format_intersection,
    format_threshold,
    join_words,
)

_TITLE_BY_GAP_KEY = {key: f"Gap in {MEASURE_NAMES[measure]}" for measure, key in GAP_KEYS.items()}
_MAX_PLOTTED_RATIO = 2  # One outlying period of a small group would flatten every line.
_MAX_PERIOD_ROWS = 40
_MAX_GAP_SERIES_COUNT = 12  # With more groups, a gap is plotted only if it raised an alarm.

type _EstimateGetter = Callable[[GroupPeriodResult], Estimate]


def _get_ratio(result: GroupPeriodResult) -> Estimate:
    return Estimate.from_interval(result.impact_ratio, result.impact_ratio_interval)


def _get_adverse_ratio(result: GroupPeriodResult) -> Estimate:
    """Omit the interval, whose upper bound is huge where the comparator has few such decisions."""
    return Estimate(result.adverse_ratio.value if result.adverse_ratio else None)


def _get_running_ratio(result: GroupPeriodResult) -> Estimate:
    return Estimate.from_record(result.running_ratio)


def _get_gap(key: str, result: GroupPeriodResult) -> Estimate:
    return Estimate.from_record(result.gaps[key])


def _get_share(result: GroupPeriodResult) -> Estimate:
    return Estimate(result.share)


def _clip_ratio(estimate: Estimate) -> Estimate:
    return Estimate(*(value and min(value, _MAX_PLOTTED_RATIO) for value in estimate))


class TableTrend:
    """The results of `record.tables[table_index]` in every period."""

    def __init__(self, record: MonitorRecord, table_index: int) -> None:
        self.settings = record.settings
        self.table = record.tables[table_index]
        self.name = format_intersection(self.table.attributes)
        self._period_labels = [period.period for period in record.periods]
        self._results_by_period = [
            {tuple(result.group): result for result in period.tables[table_index].groups}
            for period in record.periods
        ]
        self._alarms = [
            item
            for item in record.alarms
            if item.attributes == self.table.attributes and not item.segment
        ]
        self._groups = [status.group for status in self.table.groups]
        self._compared_groups = [group for group in self._groups if group != self.table.reference]

    def iterate_charts(self) -> Iterator[LineChart]:
        """Yield the running ratio and, for a single attribute, its ratios, gaps and shares."""
        if not self._compared_groups or self.table.reference is None:
            return
        settings = self.settings
        reference = format_group_name(self.table.attributes, self.table.reference)
        threshold_line = ReferenceLine(settings.threshold, format_threshold(settings))
        build_ratio_chart = partial(
            self._build_chart, measure="impact_ratio", unit="ratio", line=threshold_line
        )
        bands = f"with {format_confidence_level(settings)} bands"
        per_period = f"to {reference} in each {settings.every} alone, {bands}"
        is_intersection = len(self.table.attributes) > 1
        if any(alarm.measure == "adverse_ratio" for alarm in self._alarms):
            limit = settings.max_adverse_ratio
            yield self._build_chart(
                "Unfavourable ratio",
                f"Ratio of unfavourable rates to {reference} in each {settings.every} alone",
                _get_adverse_ratio,
                measure="adverse_ratio",
                unit="ratio",
                line=ReferenceLine(limit, f"{limit:g}"),
            )
        if not is_intersection:
            yield build_ratio_chart("Impact ratio", f"Ratio {per_period}", _get_ratio)
        y_title = f"Ratio to {reference} since the last change, {bands} that hold at every look"
        yield build_ratio_chart("Evidence so far", y_title, _get_running_ratio)
        if is_intersection:
            return
        for measure, key in GAP_KEYS.items():
            if self._is_gap_plotted(measure, key):
                yield self._build_chart(
                    _TITLE_BY_GAP_KEY[key],
                    f"Gap {per_period}",
                    partial(_get_gap, key),
                    measure=measure,
                    unit="points",
                    line=ReferenceLine(0, ""),
                )
        y_title = "Share of the people whose group is known"
        yield self._build_chart("Group mix", y_title, _get_share, measure="share", unit="percent")

    def _iterate_results(self) -> Iterator[GroupPeriodResult]:
        for results in self._results_by_period:
            yield from results.values()

    def _is_gap_plotted(self, measure: str, key: str) -> bool:
        if not any(key in item.gaps and item.gaps[key].value for item in self._iterate_results()):
            return False
        has_alarm = any(alarm.measure == measure for alarm in self._alarms)
        return has_alarm or len(self._compared_groups) <= _MAX_GAP_SERIES_COUNT

    def _build_chart(
        self,
        title: str,
        y_title: str,
        get_estimate: _EstimateGetter,
        *,
        measure: str,
        unit: Unit,
        line: ReferenceLine | None = None,
    ) -> LineChart:
        labels = self._period_labels
        alarms = [alarm for alarm in self._alarms if alarm.measure == measure and not alarm.step]
        groups = self._groups if measure == "share" else self._compared_groups
        all_series = [self._build_series(group, get_estimate, measure, alarms) for group in groups]
        is_clipped = any(
            _MAX_PLOTTED_RATIO in value for item in all_series for value in item.values
        )
        if is_clipped and measure == "impact_ratio":
            y_title += f", cut off at {_MAX_PLOTTED_RATIO}"
        change_line = None
        change_start = next((alarm.began for alarm in alarms if alarm.began_between), None)
        if change_start and len(self._compared_groups) == 1:
            change_line = ReferenceLine(labels.index(change_start), f"first change, {change_start}")
        return LineChart(
            title=f"{title} by {self.name}",
            description=f"{y_title}, from {labels[0]} to {labels[-1]}. {_describe_alarms(alarms)}",
            series=all_series,
            x_title=str(self.settings.every).capitalize(),
            y_title=y_title,
            y_unit=unit,
            x_labels=labels,
            x_reference_line=change_line,
            y_reference_line=line,
        )

    def _build_series(
        self, group: list[str], get_estimate: _EstimateGetter, measure: str, alarms: list[Alarm]
    ) -> Series:
        values = []
        for results in self._results_by_period:
            if result := results.get(tuple(group)):
                values.append(get_estimate(result))
            else:
                values.append(Estimate(0.0 if results and measure == "share" else None))
        if measure == "impact_ratio":
            values = list(map(_clip_ratio, values))
        # The reference has no line, so its alarms are marked on its comparator's.
        alarm_periods = {
            alarm.period
            for alarm in alarms
            if alarm.group == group
            or (alarm.group == self.table.reference and alarm.against == group)
        }
        tones: list[Tone] = [
            "bad" if label in alarm_periods else "neutral" for label in self._period_labels
        ]
        return Series(format_intersection(group), values, tones=tones)

    def build_period_table(self) -> Table:
        """Build a table of every period, the latest first so that truncation drops the oldest."""
        first_result = next(self._iterate_results(), None)
        gap_keys = list(first_result.gaps) if first_result else []
        columns = [
            Column("Period"),
            Column(self.name),
            Column("People", "count"),
            Column("Rate", "percent"),
            Column("Impact ratio", "ratio", self.settings.threshold),
            *(Column(_TITLE_BY_GAP_KEY[key], "points") for key in gap_keys),
        ]
        periods = list(zip(self._period_labels, self._results_by_period, strict=True))
        rows: list[list[Cell]] = [
            [
                label,
                format_intersection(result.group),
                result.n,
                result.rate,
                _get_ratio(result),
                *(result.gaps[key].value for key in gap_keys),
            ]
            for label, results in reversed(periods)
            for result in results.values()
        ]
        note = f"Against {format_intersection(self.table.reference or [])}." if rows else ""
        return Table(f"{self.name} by {self.settings.every}", columns, rows, note, _MAX_PERIOD_ROWS)


def _describe_alarms(alarms: list[Alarm]) -> str:
    names = dict.fromkeys(
        f"{format_group_name(alarm.attributes, alarm.group)} in {alarm.period}" for alarm in alarms
    )
    return f"Alarms: {join_words(list(names))}." if names else "No alarms."
