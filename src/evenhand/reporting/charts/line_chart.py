"""The layout of a line chart: a few series overlaid, or a small panel for each of many."""

import math
from collections.abc import Iterator, Sequence
from itertools import batched, groupby

from msgspec.structs import replace

from evenhand.reporting.charts.drawing import EMPTY_CHART_TEXT, Drawing
from evenhand.reporting.charts.marks import (
    FONT_SIZE,
    LINE_HEIGHT,
    TICK_FONT_SIZE,
    TICK_PADDING,
    LegendEntry,
    Line,
    Mark,
    Markers,
    MarkerShape,
    Panel,
    Point,
    Polygon,
    Range,
    Tick,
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
from evenhand.reporting.document import Estimate, LineChart, Series
from evenhand.reporting.palette import BORDER_COLOR, MUTED_COLOR, SERIES_COLORS
from evenhand.reporting.text_metrics import estimate_text_width, wrap_text

type Segment = list[tuple[float, Estimate]]

_SERIES_SHAPES: Sequence[MarkerShape] = ("o", "^", "X", "s", "D", "v")
_SERIES_DASHES: Sequence[Sequence[float]] = ((), (7, 2), (2, 2), (9, 2, 2, 2), (4, 4), (1, 3))
_MAX_OVERLAID_BAND_COUNT = 3  # More overlapping bands cannot be told apart.
_MAX_PANEL_COUNT = 40
_MAX_LARGE_PANEL_COUNT = 12
_MAX_BACKGROUND_SERIES_COUNT = 8
_MAX_MARKER_COUNT = 14
_GUTTER_WIDTH = 22


def add_line_chart(chart: LineChart, drawing: Drawing) -> None:
    defined_series = [series for series in chart.series if _has_defined_value(series)]
    if not defined_series:
        drawing.add_text(EMPTY_CHART_TEXT)
        return
    indices = select_by_severity([series.tones for series in defined_series], _MAX_PANEL_COUNT)
    all_series = [defined_series[index] for index in indices]
    x_range, y_range = _compute_ranges(chart, all_series)
    is_overlaid = _can_overlay(all_series, y_range)
    has_background = not is_overlaid and len(all_series) <= _MAX_BACKGROUND_SERIES_COUNT
    background_lines = _build_background_lines(all_series) if has_background else []
    reference_lines = list(_build_reference_lines(chart, x_range, y_range))

    legend = []
    if is_overlaid:
        legend += [_build_legend_entry(series, index) for index, series in enumerate(all_series)]
    if has_background:
        legend.append(LegendEntry("Other groups", [Line((), BORDER_COLOR)]))
    legend += build_tone_legend(
        tone for series in all_series for tone in series.tones if tone != "good"
    )
    legend += [LegendEntry(label, [replace(line)]) for label, line in reference_lines if label]
    drawing.add_legend(legend)
    drawing.add_text(chart.y_title)

    panel_contents = [all_series] if is_overlaid else [[series] for series in all_series]
    column_count, panel_height = _get_panel_grid(len(panel_contents), drawing.width)
    y_ticks = compute_ticks(y_range, chart.y_unit, panel_height, is_horizontal=False)
    label_widths = (estimate_text_width(label, FONT_SIZE) for _, (label,) in y_ticks)
    margin = TICK_PADDING + 4 + max(label_widths, default=0)
    stride = (drawing.width - margin) / column_count
    panel_width = stride - _GUTTER_WIDTH
    left_edges = [margin + stride * index for index in range(column_count)]
    max_overhang = min(margin, _GUTTER_WIDTH if is_overlaid else _GUTTER_WIDTH / 2)
    x_ticks = _compute_x_ticks(chart, x_range, panel_width, max_overhang)
    x_label_height = LINE_HEIGHT * max((len(lines) for _, lines in x_ticks), default=0)

    for panel_row in batched(panel_contents, column_count, strict=False):
        if not is_overlaid:
            titles = [series.name for (series,) in panel_row]
            drawing.add_panel_titles(titles, left_edges, panel_width + _GUTTER_WIDTH - 8)
        drawing.height += 4
        for panel_series, left in zip(panel_row, left_edges, strict=False):
            panel = Panel(
                left=left,
                top=drawing.height,
                width=panel_width,
                height=panel_height,
                x_range=x_range,
                y_range=y_range,
                x_ticks=x_ticks,
                y_ticks=y_ticks if left == margin else [(y, []) for y, _ in y_ticks],
                grid_axis="y",
                marks=[*background_lines, *(line for _, line in reference_lines)],
            )
            for style_index, series in enumerate(panel_series):
                panel.marks += _build_series_marks(series, style_index, y_range)
            drawing.panels.append(panel)
        drawing.height += panel_height + 11 + x_label_height

    drawing.add_text(chart.x_title, left=margin)
    drawing.add_truncation_note(len(all_series), len(defined_series), "series")
    if empty_names := [series.name for series in chart.series if not _has_defined_value(series)]:
        drawing.add_text(f"Nothing to draw for {', '.join(empty_names)}.")


def _can_overlay(all_series: Sequence[Series], y_range: Range) -> bool:
    band_count = sum(
        any(clip_interval(estimate, y_range) for estimate in series.values) for series in all_series
    )
    return len(all_series) <= len(SERIES_COLORS) and band_count <= _MAX_OVERLAID_BAND_COUNT


def _get_panel_grid(panel_count: int, drawing_width: float) -> tuple[int, float]:
    """Return the number of panels in a row, and the height of each."""
    if panel_count == 1:
        return 1, min(240, drawing_width * 0.6)
    is_crowded = panel_count > _MAX_LARGE_PANEL_COUNT
    panel_height = 72 if is_crowded else 130
    if drawing_width < 500 or panel_count == 4:
        return 2, panel_height
    return 5 if is_crowded else 3, panel_height


def _compute_ranges(chart: LineChart, all_series: Sequence[Series]) -> tuple[Range, Range]:
    x_values = [
        x for series in all_series for segment in _iterate_segments(series) for x, _ in segment
    ]
    if chart.x_labels:
        x_values += [0, len(chart.x_labels) - 1]
    if chart.x_reference_line:
        x_values.append(chart.x_reference_line.value)
    left, right = compute_axis_range([], x_values)
    # A few named steps, as of a funnel, need space for the first and last names.
    x_padding = max((right - left) * 0.03, 0.4 if 0 < len(chart.x_labels) <= 8 else 0)

    y_values = [chart.y_reference_line.value] if chart.y_reference_line else []
    if chart.is_zero_based:
        y_values.append(0)
    if chart.has_diagonal:
        y_values += [min(x_values), max(x_values)]
    estimates = [estimate for series in all_series for estimate in series.values]
    bottom, top = compute_axis_range(estimates, y_values)
    if 0 < bottom < top / 5:
        bottom = 0
    y_padding = (top - bottom) * 0.03
    y_range = (bottom - y_padding if bottom else 0.0, top + y_padding)
    return (left - x_padding, right + x_padding), y_range


def _build_reference_lines(
    chart: LineChart, x_range: Range, y_range: Range
) -> Iterator[tuple[str, Line]]:
    """Yield each reference line with its legend label."""
    if chart.has_diagonal:
        start = max(x_range[0], y_range[0])
        end = min(x_range[1], y_range[1])
        yield "Equal on both axes", Line([(start, start), (end, end)], MUTED_COLOR, 0.8)
    if horizontal := chart.y_reference_line:
        yield horizontal.label, build_reference_line([(x, horizontal.value) for x in x_range])
    if vertical := chart.x_reference_line:
        points = [(vertical.value, y) for y in y_range]
        yield vertical.label, build_reference_line(points, dashes=(1.5, 2.5))


def _compute_x_ticks(
    chart: LineChart, x_range: Range, panel_width: float, max_overhang: float
) -> list[Tick]:
    """Return ticks whose labels do not overlap, or extend over `max_overhang` past the panel."""
    left, right = x_range
    pixels_per_unit = panel_width / (right - left)
    ticks: list[Tick]
    if chart.x_labels:
        max_width = max(pixels_per_unit - 10, 64)
        labels = [wrap_text(label, max_width, TICK_FONT_SIZE) for label in chart.x_labels]
        step = math.ceil((max(map(_measure_tick_label, labels)) + 2) / pixels_per_unit)
        ticks = [(index, labels[index]) for index in range(0, len(labels), step)]
    else:
        ticks = compute_ticks(x_range, chart.x_unit, panel_width, is_horizontal=True)
    return [
        (x, lines)
        for x, lines in ticks
        if _measure_tick_label(lines) / 2
        <= pixels_per_unit * min(x - left, right - x) + max_overhang
    ]


def _measure_tick_label(lines: Sequence[str]) -> float:
    return max(estimate_text_width(line, TICK_FONT_SIZE) for line in lines)


def _get_x_values(series: Series) -> Sequence[float]:
    return series.x or range(len(series.values))


def _iterate_segments(series: Series) -> Iterator[Segment]:
    """Yield each run of defined points, so that no line crosses an undefined one."""
    points = zip(_get_x_values(series), series.values, strict=True)
    for is_defined, segment in groupby(points, _is_defined_point):
        if is_defined:
            yield list(segment)


def _is_defined_point(point: tuple[float, Estimate]) -> bool:
    x, estimate = point
    return is_finite(x) and is_finite(estimate.value)


def _has_defined_value(series: Series) -> bool:
    return any(_iterate_segments(series))


def _get_points(segment: Segment) -> list[Point]:
    return [(x, estimate.value) for x, estimate in segment if estimate.value is not None]


def _build_background_lines(all_series: Sequence[Series]) -> list[Line]:
    return [
        Line(_get_points(segment), BORDER_COLOR)
        for series in all_series
        if series.is_connected
        for segment in _iterate_segments(series)
    ]


def _build_legend_entry(series: Series, style_index: int) -> LegendEntry:
    lines = [_build_series_line((), style_index)] if series.is_connected else []
    return LegendEntry(series.name, [*lines, _build_series_markers((), series, style_index)])


def _build_series_line(points: Sequence[Point], style_index: int) -> Line:
    return Line(points, SERIES_COLORS[style_index], 1.8, _SERIES_DASHES[style_index])


def _build_series_markers(points: Sequence[Point], series: Series, style_index: int) -> Markers:
    scatter_radius = 5.5 if len(series.values) == 1 else 3.5
    radius = 2.8 if series.is_connected else scatter_radius
    return Markers(points, SERIES_COLORS[style_index], _SERIES_SHAPES[style_index], radius=radius)


def _build_series_marks(series: Series, style_index: int, y_range: Range) -> Iterator[Mark]:
    color = SERIES_COLORS[style_index]
    for segment in _iterate_segments(series):
        intervals = [
            (x, *interval)
            for x, estimate in segment
            if (interval := clip_interval(estimate, y_range))
        ]
        if series.is_connected and len(intervals) > 1:
            lower_edge = [(x, low) for x, low, _ in intervals]
            upper_edge = [(x, high) for x, _, high in reversed(intervals)]
            yield Polygon(lower_edge + upper_edge, color, 0.14)
        else:
            yield from (Line([(x, low), (x, high)], color, 1) for x, low, high in intervals)
        points = _get_points(segment)
        if series.is_connected:
            yield _build_series_line(points, style_index)
            points = points[:: math.ceil(len(series.values) / _MAX_MARKER_COUNT)]
        yield _build_series_markers(points, series, style_index)
    for x, estimate, tone in zip(_get_x_values(series), series.values, series.tones, strict=False):
        if tone in ("bad", "unsure") and is_finite(estimate.value):
            yield build_tone_markers(tone, [(x, estimate.value)])
