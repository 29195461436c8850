"""How tones and reference lines are drawn, and which items a crowded chart keeps."""

from collections.abc import Iterable, Sequence

from evenhand.reporting.charts.marks import LegendEntry, Line, Markers, MarkerShape, Point
from evenhand.reporting.document import Tone
from evenhand.reporting.palette import TEXT_COLOR, TONE_COLORS

_TONE_SHAPES: dict[Tone, MarkerShape] = {"bad": "v", "unsure": "D", "good": "s", "neutral": "o"}
_TONE_LABELS: dict[Tone, str] = {"bad": "Finding", "unsure": "Inconclusive", "good": "Within limit"}


def build_tone_markers(tone: Tone, points: Sequence[Point] = ()) -> Markers:
    """Build markers that show `tone` by shape too, so that no meaning depends on color alone."""
    radius = 4.5 if tone == "bad" else 3.5
    is_hollow = tone == "unsure"
    return Markers(points, TONE_COLORS[tone], _TONE_SHAPES[tone], is_hollow, radius)


def build_tone_legend(tones: Iterable[Tone]) -> list[LegendEntry]:
    used_tones = set(tones)
    return [
        LegendEntry(label, [build_tone_markers(tone)])
        for tone, label in _TONE_LABELS.items()
        if tone in used_tones
    ]


def build_reference_line(points: Sequence[Point] = (), dashes: Sequence[float] = (5, 3)) -> Line:
    return Line(points, TEXT_COLOR, 1.1, dashes)


def select_by_severity(item_tones: Sequence[Sequence[Tone]], max_count: int) -> list[int]:
    """Return up to `max_count` indices in ascending order, preferring "bad", then "unsure"."""

    def get_priority(index: int) -> tuple[bool, bool]:
        return "bad" not in item_tones[index], "unsure" not in item_tones[index]

    return sorted(sorted(range(len(item_tones)), key=get_priority)[:max_count])
