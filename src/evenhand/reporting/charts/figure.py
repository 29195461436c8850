"""A chart as a matplotlib Figure, with real axes that the caller can go on editing."""

import io
from typing import Any, Literal

from matplotlib import patches
from matplotlib import text as matplotlib_text
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from evenhand.reporting.charts.drawing import Drawing
from evenhand.reporting.charts.layout import lay_out_chart
from evenhand.reporting.charts.marks import (
    FONT_SIZE,
    TICK_FONT_SIZE,
    TICK_PADDING,
    Line,
    Mark,
    Markers,
    Panel,
    Polygon,
    Rectangle,
    Text,
    TextAnchor,
)
from evenhand.reporting.document import Chart
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.fonts import InstalledFont, resolve_fonts
from evenhand.reporting.palette import BACKGROUND_COLOR, BORDER_COLOR, MUTED_COLOR, TEXT_COLOR

_DEFAULT_FAMILY = "DejaVu Sans"  # It is bundled with matplotlib.
_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 0.75
_FONT_POINTS_PER_PIXEL = _POINTS_PER_PIXEL * 0.88  # DejaVu Sans is wider than the layout assumes.
_MARGIN = 14
_HORIZONTAL_ALIGNMENTS: dict[TextAnchor, Literal["left", "center", "right"]] = {
    "start": "left",
    "middle": "center",
    "end": "right",
}


class NotebookFigure(Figure):
    """A Figure that a notebook displays even if pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def draw_figure(chart: Chart) -> Figure:
    """Draw `chart` with its title, on a Figure that is not registered with pyplot."""
    chart, families = resolve_fonts(escape_control_characters(chart), _list_installed_fonts())
    text_style = {
        "family": list(dict.fromkeys([_DEFAULT_FAMILY, *families])),
        "parse_math": False,
        "usetex": False,
        "linespacing": 1.3,
    }
    return _build_figure(lay_out_chart(chart, include_title=True), text_style)


def _list_installed_fonts() -> list[InstalledFont]:
    """List the regular-weight upright fonts: the default family, then sans-serif, then others."""
    fonts = [
        font
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal")
    ]
    fonts.sort(key=lambda font: (font.name != _DEFAULT_FAMILY, "Sans" not in font.name, font.name))
    return [InstalledFont(font.name, font.fname) for font in fonts]


def _build_figure(drawing: Drawing, text_style: dict[str, Any]) -> Figure:
    width = drawing.width + 2 * _MARGIN
    height = drawing.height + 2 * _MARGIN
    size = (width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH)
    figure = NotebookFigure(size, dpi=120, facecolor=BACKGROUND_COLOR)
    figure.set_layout_engine("none")
    pixels_to_figure = Affine2D().translate(_MARGIN, _MARGIN - height).scale(1 / width, -1 / height)
    for panel in drawing.panels:
        left, bottom = pixels_to_figure.transform((panel.left, panel.top + panel.height))
        axes = figure.add_axes((left, bottom, panel.width / width, panel.height / height))
        _configure_axes(axes, panel, text_style)
        for mark in panel.marks:
            artist = _build_artist(mark, text_style)
            artist.set(clip_on=False, zorder=3)
            axes.add_artist(artist)
    for mark in drawing.marks:
        artist = _build_artist(mark, text_style)
        artist.set_transform(pixels_to_figure + figure.transFigure)
        figure.add_artist(artist)
    return figure


def _configure_axes(axes: Axes, panel: Panel, text_style: dict[str, Any]) -> None:
    y_color = MUTED_COLOR if panel.grid_axis == "y" else TEXT_COLOR
    for axis, ticks, font_size, color in (
        (axes.xaxis, panel.x_ticks, TICK_FONT_SIZE, MUTED_COLOR),
        (axes.yaxis, panel.y_ticks, FONT_SIZE, y_color),
    ):
        positions = [position for position, _ in ticks]
        labels = ["\n".join(lines) for _, lines in ticks]
        size = font_size * _FONT_POINTS_PER_PIXEL
        axis.set_ticks(positions, labels, size=size, color=color, **text_style)
    axes.set(xlim=panel.x_range, ylim=panel.y_range, facecolor=BACKGROUND_COLOR, axisbelow=True)
    axes.tick_params(length=0, pad=TICK_PADDING * _POINTS_PER_PIXEL)
    axes.grid(False)
    if panel.grid_axis:
        axes.grid(axis=panel.grid_axis, color=BORDER_COLOR, linewidth=0.8 * _POINTS_PER_PIXEL)
    for side, spine in axes.spines.items():
        is_visible = side == "bottom" and panel.grid_axis is not None
        spine.set(visible=is_visible, color=MUTED_COLOR, linewidth=0.6)


def _build_artist(mark: Mark, text_style: dict[str, Any]) -> Artist:
    match mark:
        case Line():
            x_values, y_values = zip(*mark.points, strict=True)
            line_width = mark.width * _POINTS_PER_PIXEL
            line = Line2D(x_values, y_values, color=mark.color, linewidth=line_width)
            if mark.dashes:
                line.set_dashes([dash / mark.width for dash in mark.dashes])
            return line
        case Markers():
            x_values, y_values = zip(*mark.points, strict=True)
            return Line2D(
                x_values,
                y_values,
                linestyle="none",
                color=mark.color,
                marker=mark.shape,
                markersize=2 * mark.radius * _POINTS_PER_PIXEL,
                markeredgewidth=_POINTS_PER_PIXEL,
                markerfacecolor=BACKGROUND_COLOR if mark.is_hollow else mark.color,
            )
        case Polygon():
            return patches.Polygon(
                mark.points, facecolor=mark.color, alpha=mark.opacity, linewidth=0
            )
        case Rectangle():
            return patches.Rectangle(
                (mark.x, mark.y),
                mark.width,
                mark.height,
                facecolor=mark.color,
                alpha=mark.opacity,
                linewidth=0,
            )
        case Text():
            # Few fonts for other scripts have a bold face, and matplotlib logs each that lacks one.
            is_bold = mark.is_bold and len(text_style["family"]) == 1
            return matplotlib_text.Text(
                *mark.point,
                "\n".join(mark.lines),
                color=mark.color,
                size=mark.font_size * _FONT_POINTS_PER_PIXEL,
                weight="bold" if is_bold else "normal",
                horizontalalignment=_HORIZONTAL_ALIGNMENTS[mark.anchor],
                verticalalignment="center",
                **text_style,
            )
