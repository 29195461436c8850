"""The layout of a bar chart: a row per label, with its bar, interval and value."""

import math
from collections.abc import Iterator
from itertools import batched

from evenhand.reporting.charts.drawing import BOLD_WIDTH_FACTOR, EMPTY_CHART_TEXT, Drawing
from evenhand.reporting.charts.marks import (
    FONT_SIZE,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Point,
    Range,
    Rectangle,
    Text,
)
from evenhand.reporting.charts.scales import (
    clip_interval,
    compute_axis_range,
    compute_ticks,
    is_finite,
)
from evenhand.reporting.charts.styles import (
    build_reference_line,
    build_tone_legend,
    build_tone_markers,
    select_by_severity,
)
from evenhand.reporting.document import BarChart, Estimate, Series, Tone
from evenhand.reporting.number_format import format_number
from evenhand.reporting.palette import MUTED_COLOR, TEXT_COLOR, TONE_COLORS
from evenhand.reporting.text_metrics import estimate_text_width

_MAX_ROW_COUNT = 40  # What fits on a printed page.
_MAX_PANEL_COUNT = 12
_MIN_PANEL_WIDTH = 160
_GUTTER_WIDTH = 30
_BAR_HEIGHT = 14
_CAP_HEIGHT = 7


def add_bar_chart(chart: BarChart, drawing: Drawing) -> None:
    all_series = chart.series[:_MAX_PANEL_COUNT]
    row_tones = [
        [_get_tone(series, row) for series in all_series] for row in range(len(chart.labels))
    ]
    rows = select_by_severity(row_tones, _MAX_ROW_COUNT)
    estimates = [series.values[row] for series in all_series for row in rows]
    if not any(is_finite(estimate.value) for estimate in estimates):
        drawing.add_text(EMPTY_CHART_TEXT)
        return
    reference = chart.reference_line
    ends = [_get_bar_end(series, row) for series in all_series for row in rows]
    low, high = compute_axis_range(ends, [0, reference.value] if reference else [0])
    x_range = (low * 1.03, high * 1.03)

    legend = build_tone_legend(tone for row in rows for tone in row_tones[row])
    if any(clip_interval(estimate, x_range) for estimate in estimates):
        legend.append(LegendEntry("Interval", [Line((), MUTED_COLOR)]))
    if reference:
        legend.append(LegendEntry(reference.label, [build_reference_line()]))
    drawing.add_legend(legend)

    row_padding = 11 if len(rows) <= 12 else 5
    axis = drawing.build_row_axis([chart.labels[row] for row in rows], row_padding)
    value_texts = (format_number(estimate.value, chart.unit) for estimate in estimates)
    text_width = max(estimate_text_width(text, FONT_SIZE) for text in value_texts)
    value_width = 4 + BOLD_WIDTH_FACTOR * text_width
    available_width = drawing.width - axis.label_width + _GUTTER_WIDTH - 2
    column_count = _count_panel_columns(len(all_series), available_width)
    stride = available_width / column_count
    left_edges = [axis.label_width + stride * index for index in range(column_count)]
    panel_width = stride - _GUTTER_WIDTH - value_width
    x_ticks = compute_ticks(x_range, chart.unit, panel_width, is_horizontal=True)

    for panel_row in batched(all_series, column_count, strict=False):
        if len(all_series) > 1:
            titles = [series.name for series in panel_row]
            drawing.add_panel_titles(titles, left_edges, panel_width + value_width)
        for series, left in zip(panel_row, left_edges, strict=False):
            panel = Panel(
                left=left,
                top=drawing.height,
                width=panel_width,
                height=axis.height,
                x_range=x_range,
                y_range=(axis.height, 0),
                x_ticks=x_ticks,
                y_ticks=axis.ticks if left == left_edges[0] else (),
                grid_axis="x",
            )
            drawing.panels.append(panel)
            for row, (y, _) in zip(rows, axis.ticks, strict=True):
                estimate = series.values[row]
                tone = _get_tone(series, row)
                start = series.starts[row] if series.starts else 0
                panel.marks += _build_bar(start, _get_bar_end(series, row), tone, y, x_range)
                text = format_number(estimate.value, chart.unit)
                point = (left + panel_width + value_width, panel.top + y)
                drawing.marks.append(_build_value_label(text, tone, point))
            if reference:
                points = [(reference.value, 0), (reference.value, axis.height)]
                panel.marks.append(build_reference_line(points))
        drawing.height += axis.height + 26

    drawing.add_text(chart.axis_title, left=axis.label_width)
    drawing.add_truncation_note(len(rows), len(chart.labels), "rows")
    if len(all_series) < len(chart.series):
        drawing.add_text(f"Showing the first {len(all_series)} of {len(chart.series):,} panels.")


def _count_panel_columns(panel_count: int, available_width: float) -> int:
    """Return a column count that balances the rows: four panels are 2 + 2, never 3 + 1."""
    max_column_count = max(1, int(available_width // _MIN_PANEL_WIDTH))
    row_count = math.ceil(panel_count / max_column_count)
    return math.ceil(panel_count / row_count)


def _get_tone(series: Series, row: int) -> Tone:
    return series.tones[row] if series.tones else "neutral"


def _get_bar_end(series: Series, row: int) -> Estimate:
    start = series.starts[row] if series.starts else 0
    return Estimate(*(None if x is None else x + start for x in series.values[row]))


def _build_bar(
    start: float, estimate: Estimate, tone: Tone, y: float, x_range: Range
) -> Iterator[Mark]:
    if not is_finite(estimate.value):
        return
    color = TONE_COLORS[tone]
    yield Rectangle(start, y - _BAR_HEIGHT / 2, estimate.value - start, _BAR_HEIGHT, color, 0.24)
    if interval := clip_interval(estimate, x_range):
        yield Line([(x, y) for x in interval], color)
        for x in interval:
            if x in (estimate.low, estimate.high):  # A clipped end has no cap.
                yield Line([(x, y - _CAP_HEIGHT / 2), (x, y + _CAP_HEIGHT / 2)], color, 1.2)
    yield build_tone_markers(tone, [(estimate.value, y)])


def _build_value_label(text: str, tone: Tone, point: Point) -> Text:
    is_finding = tone == "bad"
    color = TONE_COLORS[tone] if is_finding else TEXT_COLOR
    return Text(point, [text], "end", color, is_bold=is_finding)
