"""Upper estimates of text width, for layouts that must hold in whichever font the viewer has."""

from functools import lru_cache

from rich.cells import cell_len


@lru_cache(maxsize=4096)
def _estimate_em_width(character: str) -> float:
    """Return slightly more than the width of `character` in Arial, in ems."""
    if character in " iljtfI.,:;!|'/":
        return 0.3
    if character in "r()[]-":
        return 0.37
    if character in "MWmw@%…—ЖШЩЮМжшщюм":
        return 0.96
    if character.isupper():
        return 0.75
    width_by_cell_count = (0.0, 0.58 if character.isascii() else 0.66, 1.1)
    return width_by_cell_count[cell_len(character)]


def estimate_text_width(text: str, font_size: float) -> float:
    """Return the width of `text`, in the unit of `font_size`."""
    return font_size * sum(map(_estimate_em_width, text))


def wrap_text(text: str, width: float, font_size: float, max_lines: int = 3) -> list[str]:
    """Wrap `text` into at most `max_lines` lines no wider than `width`.

    Overlong text is elided before its end, which is where intersections' labels differ.
    """
    lines: list[str] = []
    remainder = text.strip()
    while (fit_count := _count_fitting_characters(remainder, width, font_size)) < len(remainder):
        if len(lines) == max_lines - 1:
            tail_length = _count_fitting_characters(remainder[::-1], width - font_size, font_size)
            return [*lines, "…" + remainder[-tail_length:].lstrip()]
        break_index = _find_break_index(remainder, fit_count)
        lines.append(remainder[:break_index].rstrip())
        remainder = remainder[break_index:].lstrip()
    return [*lines, remainder]


def _find_break_index(text: str, fit_count: int) -> int:
    """Return where to break: before an intersection's sign, else between words, else anywhere."""
    sign_index = text.rfind(" × ", fit_count // 3, fit_count + 3)
    if sign_index > 0:
        return sign_index
    space_index = text.rfind(" ", 0, fit_count + 1)
    separator_end = max(text.rfind(separator, 0, fit_count) for separator in "-_/") + 1
    return max(space_index, separator_end) or fit_count


def _count_fitting_characters(text: str, width: float, font_size: float) -> int:
    """Return how many leading characters fit in `width`. The first always counts as fitting."""
    for index, character in enumerate(text):
        width -= font_size * _estimate_em_width(character)
        if width < -1e-6 and index:
            return index
    return len(text)
