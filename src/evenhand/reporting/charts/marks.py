"""Drawing primitives. Coordinates are CSS pixels from the top left, or data units in a Panel."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from evenhand.reporting.palette import TEXT_COLOR

FONT_SIZE = 12
LINE_HEIGHT = 15
TICK_FONT_SIZE = 11
TICK_PADDING = 6

type Point = tuple[float, float]
type Range = tuple[float, float]
type Tick = tuple[float, Sequence[str]]  # The position, and the lines of its label.
type MarkerShape = Literal["o", "s", "v", "D", "^", "X"]  # As matplotlib names them.
type TextAnchor = Literal["start", "middle", "end"]


class Line(Struct):
    points: Sequence[Point]
    color: str
    width: float = 1.5
    dashes: Sequence[float] = ()


class Polygon(Struct):
    points: Sequence[Point]
    color: str
    opacity: float


class Rectangle(Struct):
    x: float
    y: float
    width: float
    height: float
    color: str
    opacity: float


class Markers(Struct):
    points: Sequence[Point]
    color: str
    shape: MarkerShape = "o"
    is_hollow: bool = False
    radius: float = 3.5


class Text(Struct):
    """Lines of text, centered vertically on `point`."""

    point: Point
    lines: Sequence[str]
    anchor: TextAnchor = "start"
    color: str = TEXT_COLOR
    font_size: float = FONT_SIZE
    is_bold: bool = False


type Mark = Line | Polygon | Rectangle | Markers | Text


class Panel(Struct):
    """A pair of axes, with `marks` in data units."""

    left: float
    top: float
    width: float
    height: float
    x_range: Range
    y_range: Range  # Bottom, then top.
    x_ticks: Sequence[Tick] = ()
    y_ticks: Sequence[Tick] = ()
    grid_axis: Literal["x", "y"] | None = None
    marks: list[Mark] = []

    def transform_point(self, point: Point) -> Point:
        """Convert `point` from data units to pixels."""
        x, y = point
        x_left, x_right = self.x_range
        y_bottom, y_top = self.y_range
        return (
            self.left + (x - x_left) / (x_right - x_left) * self.width,
            self.top + (y_top - y) / (y_top - y_bottom) * self.height,
        )


class LegendEntry(Struct):
    """A label and its sample marks, whose points the legend sets."""

    label: str
    samples: Sequence[Line | Markers]
