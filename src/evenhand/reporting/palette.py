"""The colors of every format. Each tone's color is readable as text on white and on its tint."""

from evenhand.reporting.document import Tone

TEXT_COLOR = "#1b2733"
HEADING_COLOR = "#14365a"
MUTED_COLOR = "#566472"
BORDER_COLOR = "#d9dfe5"
BACKGROUND_COLOR = "#ffffff"

TONE_COLORS: dict[Tone, str] = {
    "bad": "#b3261e",
    "unsure": "#8a5a00",
    "good": "#17694f",
    "neutral": "#33567a",
}
TONE_TINTS: dict[Tone, str] = {
    "bad": "#fcefed",
    "unsure": "#fdf6e4",
    "good": "#ebf6f1",
    "neutral": "#f0f4f8",
}
SERIES_COLORS = ("#1f5c99", "#c55a11", "#00806b", "#8a4f9e", "#4d4d4d", "#a07800")
