"""The layout of a heat map. Hue shows the verdict, so a tiny group's low ratio is not alarming."""

from collections.abc import Iterator
from itertools import batched, pairwise

from msgspec.structs import replace

from evenhand.reporting.charts.drawing import EMPTY_CHART_TEXT, Drawing
from evenhand.reporting.charts.marks import FONT_SIZE, LINE_HEIGHT, Mark, Panel, Rectangle, Text
from evenhand.reporting.charts.scales import is_finite
from evenhand.reporting.charts.styles import (
    build_tone_legend,
    build_tone_markers,
    select_by_severity,
)
from evenhand.reporting.document import HeatMap, Tone
from evenhand.reporting.number_format import format_number
from evenhand.reporting.palette import MUTED_COLOR, TEXT_COLOR, TONE_COLORS
from evenhand.reporting.text_metrics import estimate_text_width, wrap_text

_MAX_ROW_COUNT = 40
_MAX_COLUMN_COUNT = 8
_MIN_CELL_WIDTH = 62
_MAX_CELL_WIDTH = 170


def add_heat_map(chart: HeatMap, drawing: Drawing) -> None:
    if not any(is_finite(value) for row in chart.values for value in row):
        drawing.add_text(EMPTY_CHART_TEXT)
        return
    # A page has more height than width.
    if chart.is_transposable and len(chart.columns) > len(chart.rows):
        chart = _transpose_heat_map(chart)
    columns = select_by_severity(list(zip(*chart.tones, strict=True)), _MAX_COLUMN_COUNT)
    row_tones = [[tones[column] for column in columns] for tones in chart.tones]
    rows = select_by_severity(row_tones, _MAX_ROW_COUNT)
    drawing.add_legend(build_tone_legend(tone for row in rows for tone in row_tones[row]))

    row_padding = 17 if len(rows) <= 12 else 7
    axis = drawing.build_row_axis([chart.rows[row] for row in rows], row_padding)
    available_width = drawing.width - axis.label_width - 1
    columns_per_panel = min(len(columns), max(1, int(available_width // _MIN_CELL_WIDTH)))
    cell_width = min(available_width / columns_per_panel, _MAX_CELL_WIDTH)
    for panel_columns in batched(columns, columns_per_panel, strict=False):
        headers = [
            wrap_text(chart.columns[column], cell_width - 6, FONT_SIZE, max_lines=5)
            for column in panel_columns
        ]
        drawing.height += LINE_HEIGHT * max(map(len, headers)) + 4
        panel_width = cell_width * len(panel_columns)
        panel = Panel(
            left=axis.label_width,
            top=drawing.height,
            width=panel_width,
            height=axis.height,
            x_range=(0, panel_width),
            y_range=(axis.height, 0),
            y_ticks=axis.ticks,
        )
        for index, (column, header) in enumerate(zip(panel_columns, headers, strict=True)):
            header_x = panel.left + (index + 0.5) * cell_width
            header_y = panel.top - 4 - LINE_HEIGHT * len(header) / 2
            drawing.marks.append(Text((header_x, header_y), header, "middle"))
            for row, (top, bottom) in zip(rows, pairwise(axis.edges), strict=True):
                background = Rectangle(
                    x=index * cell_width + 1,
                    y=top + 1,
                    width=cell_width - 2,
                    height=bottom - top - 2,
                    color=MUTED_COLOR,
                    opacity=0.05,
                )
                value = chart.values[row][column]
                tone = chart.tones[row][column]
                panel.marks += _build_cell(background, value, tone, chart.threshold)
        drawing.panels.append(panel)
        drawing.height += axis.height + 10
    drawing.add_truncation_note(len(rows), len(chart.rows), "rows")
    drawing.add_truncation_note(len(columns), len(chart.columns), "columns")


def _transpose_heat_map(chart: HeatMap) -> HeatMap:
    return replace(
        chart,
        rows=chart.columns,
        columns=chart.rows,
        values=list(zip(*chart.values, strict=True)),
        tones=list(zip(*chart.tones, strict=True)),
    )


def _build_cell(
    background: Rectangle, value: float | None, tone: Tone, threshold: float | None
) -> Iterator[Mark]:
    if is_finite(value):
        intensity = min(max(1 - value, 0), 1) if tone == "bad" else 0
        background = replace(background, color=TONE_COLORS[tone], opacity=0.13 + 0.4 * intensity)
    yield background
    x = background.x + background.width / 2
    y = background.y + background.height / 2
    text = format_number(value, "ratio", threshold)
    if tone != "neutral":
        x += 6
        yield build_tone_markers(tone, [(x - estimate_text_width(text, FONT_SIZE) / 2 - 9, y)])
    color = TEXT_COLOR if is_finite(value) else MUTED_COLOR
    yield Text((x, y), [text], "middle", color, is_bold=tone == "bad")
