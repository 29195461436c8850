"""Wrapping and ANSI styling of terminal text, measured in character cells."""

import re
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

_ANSI_CODES = {"bad": "1;31", "unsure": "1;33", "good": "1;32", "strong": "1", "faint": "2"}


@dataclass(frozen=True)
class TerminalFormatter:
    width: int
    use_color: bool

    def apply_style(self, text: str, style: str) -> str:
        if self.use_color and text and style in _ANSI_CODES:
            return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m"
        return text

    def format_paragraph(
        self, text: str, style: str = "", prefix: str = "", prefix_style: str = ""
    ) -> list[str]:
        """Wrap `text` after `prefix`, with a hanging indent as wide as `prefix`."""
        if not text and not prefix:
            return []
        indent = cell_len(prefix)
        lines = [self.apply_style(line, style) for line in wrap_cells(text, self.width - indent)]
        first_line = self.apply_style(prefix, prefix_style) + lines[0]
        return [first_line, *(" " * indent + line for line in lines[1:])]


def wrap_cells(text: str, width: int) -> list[str]:
    """Wrap `text` at spaces, and within a word only if that is wider than `width` cells."""
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in re.split("(?<!×) ", text):  # An intersection's label breaks before its sign.
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " + word
        else:
            lines += [line.strip() for line in chop_cells(word, max(width, 2))]
    return lines or [""]
