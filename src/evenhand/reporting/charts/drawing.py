"""A laid-out chart, and the layout of the parts that every chart type has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from evenhand.reporting.charts.marks import (
    FONT_SIZE,
    LINE_HEIGHT,
    TICK_PADDING,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Text,
    TextAnchor,
    Tick,
)
from evenhand.reporting.palette import MUTED_COLOR, TEXT_COLOR
from evenhand.reporting.text_metrics import estimate_text_width, wrap_text

EMPTY_CHART_TEXT = "There is nothing to draw: no value is defined."
BOLD_WIDTH_FACTOR = 1.1
_MAX_LABEL_WIDTH_FRACTION = 0.34


class RowAxis(NamedTuple):
    """A categorical y axis, in pixels from the top of its panel."""

    ticks: list[Tick]
    edges: list[int]  # One more than there are rows.
    label_width: float

    @property
    def height(self) -> int:
        return self.edges[-1]


@dataclass
class Drawing:
    """Panels and marks, added from the top down. The next element starts at `height`."""

    width: float
    height: float = 2
    panels: list[Panel] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)

    def add_text(
        self, text: str, *, font_size: float = FONT_SIZE, is_bold: bool = False, left: float = 0
    ) -> None:
        """Add wrapped `text`: left-aligned, or centered in the space to the right of `left`."""
        if not text:
            return
        layout_size = font_size * BOLD_WIDTH_FACTOR if is_bold else font_size
        lines = wrap_text(text, self.width - left - 4, layout_size, max_lines=4)
        text_height = len(lines) * font_size * LINE_HEIGHT / FONT_SIZE
        x = (left + self.width) / 2 if left else 1
        y = self.height + text_height / 2
        anchor: TextAnchor = "middle" if left else "start"
        color = TEXT_COLOR if is_bold else MUTED_COLOR
        self.marks.append(Text((x, y), lines, anchor, color, font_size, is_bold))
        self.height += text_height + 4

    def add_panel_titles(
        self, titles: Sequence[str], left_edges: Sequence[float], width: float
    ) -> None:
        """Add a row of `titles`, each wrapped to `width` and aligned at the bottom."""
        layout_size = FONT_SIZE * BOLD_WIDTH_FACTOR
        wrapped_titles = [wrap_text(title, width, layout_size, max_lines=4) for title in titles]
        self.height += LINE_HEIGHT * max(map(len, wrapped_titles)) + 4
        for lines, left in zip(wrapped_titles, left_edges, strict=False):
            y = self.height - 4 - LINE_HEIGHT * len(lines) / 2
            self.marks.append(Text((left, y), lines, is_bold=True))

    def add_legend(self, entries: Sequence[LegendEntry]) -> None:
        """Add `entries` from left to right, in as many rows as they need."""
        if not entries:
            return
        x = 1.0
        row_height = 0
        for entry in entries:
            sample_width = 26 if any(isinstance(mark, Line) for mark in entry.samples) else 12
            lines = wrap_text(entry.label, self.width - sample_width - 10, FONT_SIZE)
            label_width = max(estimate_text_width(line, FONT_SIZE) for line in lines)
            entry_width = sample_width + 5 + label_width
            if x > 1 and x + entry_width > self.width:
                self.height += row_height + 3
                x = 1
                row_height = 0
            sample_y = self.height + LINE_HEIGHT / 2
            for mark in entry.samples:
                if isinstance(mark, Line):
                    mark.points = [(x, sample_y), (x + sample_width, sample_y)]
                else:
                    mark.points = [(x + sample_width / 2, sample_y)]
                self.marks.append(mark)
            label_y = self.height + LINE_HEIGHT * len(lines) / 2
            self.marks.append(Text((x + sample_width + 5, label_y), lines, color=MUTED_COLOR))
            x = x + entry_width + 14
            row_height = max(row_height, LINE_HEIGHT * len(lines))
        self.height += row_height + 10

    def add_truncation_note(self, shown_count: int, total_count: int, noun: str) -> None:
        """Add a note if only `shown_count` of `total_count` items are drawn."""
        if shown_count < total_count:
            self.add_text(f"Showing {shown_count} of {total_count:,} {noun}, any findings first.")

    def build_row_axis(self, labels: Sequence[str], row_padding: int) -> RowAxis:
        """Wrap `labels` for the left margin, and give each row the height that its label needs."""
        max_width = self.width * _MAX_LABEL_WIDTH_FRACTION
        max_lines = int(1000 / max_width)
        wrapped_labels = [wrap_text(label, max_width, FONT_SIZE, max_lines) for label in labels]
        text_width = max(
            estimate_text_width(line, FONT_SIZE) for lines in wrapped_labels for line in lines
        )
        row_heights = (len(lines) * LINE_HEIGHT + row_padding for lines in wrapped_labels)
        edges = list(accumulate(row_heights, initial=0))
        ticks: list[Tick] = [
            ((top + bottom) / 2, lines)
            for (top, bottom), lines in zip(pairwise(edges), wrapped_labels, strict=True)
        ]
        return RowAxis(ticks, edges, text_width + TICK_PADDING + 4)
