"""A chart as SVG. Text stays text, so it is searchable and the viewer supplies the fonts."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from msgspec.structs import replace

from evenhand.reporting.charts.drawing import Drawing
from evenhand.reporting.charts.layout import DEFAULT_CHART_WIDTH, lay_out_chart
from evenhand.reporting.charts.marks import (
    FONT_SIZE,
    LINE_HEIGHT,
    TICK_FONT_SIZE,
    TICK_PADDING,
    Line,
    Mark,
    Markers,
    MarkerShape,
    Panel,
    Point,
    Polygon,
    Rectangle,
    Text,
)
from evenhand.reporting.document import Chart
from evenhand.reporting.palette import BACKGROUND_COLOR, BORDER_COLOR, MUTED_COLOR, TEXT_COLOR

_FONT_FAMILIES = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
_BASELINE_OFFSET = 0.35  # From a line's center, in ems.
_MARKER_VERTICES: dict[MarkerShape, Sequence[Point]] = {  # In radii.
    "s": [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    "v": [(-1.1, -0.9), (1.1, -0.9), (0, 1.1)],
    "^": [(-1.2, 1), (1.2, 1), (0, -1.2)],
    "D": [(0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)],
    "X": [
        (-1.2, -1.2),
        (0, -0.3),
        (1.2, -1.2),
        (0.3, 0),
        (1.2, 1.2),
        (0, 0.3),
        (-1.2, 1.2),
        (-0.3, 0),
    ],
}


def render_svg(chart: Chart, width: int = DEFAULT_CHART_WIDTH) -> str:
    """Render `chart` without its title. Its control characters must already be escaped."""
    drawing = lay_out_chart(chart, width)
    return _render_root(drawing, _flatten_drawing(drawing), chart.description or chart.title)


def render_svg_and_labels(chart: Chart) -> dict[str, object]:
    """Render `chart` with its text as separate labels: Typst garbles some scripts inside SVG."""
    drawing = lay_out_chart(chart)
    marks = list(_flatten_drawing(drawing))
    shapes = (mark for mark in marks if not isinstance(mark, Text))
    labels = [line for mark in marks if isinstance(mark, Text) for line in _split_lines(mark)]
    return {
        "svg": _render_root(drawing, shapes, ""),
        "labels": labels,
        "width": drawing.width,
        "height": round(drawing.height),
    }


def _render_root(drawing: Drawing, marks: Iterable[Mark], description: str) -> str:
    width = round(drawing.width)
    height = round(drawing.height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{escape(description)}" '
        f'font-family="{_FONT_FAMILIES}" font-size="{FONT_SIZE}" fill="{TEXT_COLOR}">'
        f"{''.join(map(_render_mark, marks))}</svg>"
    )


def _flatten_drawing(drawing: Drawing) -> Iterator[Mark]:
    """Yield every mark in pixels, axes included."""
    for panel in drawing.panels:
        yield from _build_axis_marks(panel)
        yield from (_transform_mark(mark, panel) for mark in panel.marks)
    yield from drawing.marks


def _transform_mark(mark: Mark, panel: Panel) -> Mark:
    match mark:
        case Text():
            return replace(mark, point=panel.transform_point(mark.point))
        case Rectangle():
            left, top = panel.transform_point((mark.x, mark.y))
            right, bottom = panel.transform_point((mark.x + mark.width, mark.y + mark.height))
            return replace(mark, x=left, y=top, width=right - left, height=bottom - top)
    return replace(mark, points=list(map(panel.transform_point, mark.points)))


def _build_axis_marks(panel: Panel) -> Iterator[Mark]:
    right = panel.left + panel.width
    bottom = panel.top + panel.height
    for value, lines in panel.x_ticks:
        x, _ = panel.transform_point((value, 0))
        if panel.grid_axis == "x":
            yield Line([(x, panel.top), (x, bottom)], BORDER_COLOR, 0.8)
        label_y = bottom + TICK_PADDING + len(lines) * TICK_FONT_SIZE * 0.55
        yield Text((x, label_y), lines, "middle", MUTED_COLOR, TICK_FONT_SIZE)
    for value, lines in panel.y_ticks:
        _, y = panel.transform_point((0, value))
        if panel.grid_axis == "y":
            yield Line([(panel.left, y), (right, y)], BORDER_COLOR, 0.8)
        color = MUTED_COLOR if panel.grid_axis == "y" else TEXT_COLOR
        yield Text((panel.left - TICK_PADDING, y), lines, "end", color)
    if panel.grid_axis:
        yield Line([(panel.left, bottom), (right, bottom)], MUTED_COLOR, 0.8)


def _render_mark(mark: Mark) -> str:
    match mark:
        case Line():
            stroke = f'stroke="{mark.color}" stroke-width="{mark.width}"'
            if mark.dashes:
                stroke += f' stroke-dasharray="{" ".join(map(str, mark.dashes))}"'
            return f'<path d="{_format_path(mark.points)}" fill="none" {stroke}/>'
        case Rectangle():
            right = mark.x + mark.width
            bottom = mark.y + mark.height
            corners = [(mark.x, mark.y), (right, mark.y), (right, bottom), (mark.x, bottom)]
            return _render_mark(Polygon(corners, mark.color, mark.opacity))
        case Polygon():
            path = _format_path(mark.points)
            return f'<path d="{path}Z" fill="{mark.color}" fill-opacity="{mark.opacity:.2f}"/>'
        case Markers():
            path = "".join(_format_marker_path(point, mark) for point in mark.points)
            fill = BACKGROUND_COLOR if mark.is_hollow else mark.color
            return f'<path d="{path}" fill="{fill}" stroke="{mark.color}"/>'
        case Text():
            return "".join(map(_render_text_line, _split_lines(mark)))


def _format_path(points: Sequence[Point]) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _format_marker_path(center: Point, markers: Markers) -> str:
    x, y = center
    radius = markers.radius
    if markers.shape == "o":
        arc = f"a{radius},{radius} 0 1 0"
        return f"M{x - radius:.1f},{y:.1f}{arc} {2 * radius},0{arc} {-2 * radius},0"
    vertices = [(x + radius * dx, y + radius * dy) for dx, dy in _MARKER_VERTICES[markers.shape]]
    return _format_path(vertices) + "Z"


def _split_lines(text: Text) -> Iterator[Text]:
    """Yield each line of `text` as its own mark, with its point on the baseline."""
    x, y = text.point
    center_index = (len(text.lines) - 1) / 2
    for index, line in enumerate(text.lines):
        offset = _BASELINE_OFFSET + (index - center_index) * LINE_HEIGHT / FONT_SIZE
        yield replace(text, point=(x, y + text.font_size * offset), lines=[line])


def _render_text_line(text: Text) -> str:
    attributes = "".join(
        f' {name}="{value}"'
        for name, value, default in [
            ("text-anchor", text.anchor, "start"),
            ("fill", text.color, TEXT_COLOR),
            ("font-size", text.font_size, FONT_SIZE),
            ("font-weight", "bold" if text.is_bold else "normal", "normal"),
        ]
        if value != default
    )
    x, y = text.point
    return f'<text x="{x:.1f}" y="{y:.1f}"{attributes}>{escape(text.lines[0])}</text>'
