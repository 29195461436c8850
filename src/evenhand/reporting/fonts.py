"""Font coverage for labels in any script, so that no character is drawn as an empty box."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

lazy from matplotlib.ft2font import FT2Font

from evenhand.reporting.escaping import escape_character, map_strings

_UNIVERSAL_CHARACTERS = {*map(chr, range(0x100)), *"–—‘’“”…≤≥∞"}


class InstalledFont(NamedTuple):
    family: str
    path: str


def resolve_fonts[T](node: T, fonts: Iterable[InstalledFont]) -> tuple[T, list[str]]:
    """Find which of `fonts`, in order of preference, cover the text of a document's `node`.

    Returns a copy of `node` with every uncovered character escaped, and the families needed.
    """
    uncovered = {
        character
        for character in _collect_characters(node) - _UNIVERSAL_CHARACTERS
        if unicodedata.category(character) != "Cf"
    }
    families = []
    checked_families = set()
    for family, path in fonts:
        if not uncovered:
            break
        # Last Resort covers every character, but with boxes.
        if family in checked_families or "lastresort" in family.lower().replace(" ", ""):
            continue
        checked_families.add(family)
        if covered := _find_covered_characters(path, uncovered):
            families.append(family)
            uncovered -= covered
    escapes = {ord(character): escape_character(character) for character in uncovered}
    return map_strings(node, lambda text: text.translate(escapes)), families


def _collect_characters(node: object) -> set[str]:
    characters: set[str] = set()

    def record_text(text: str) -> str:
        characters.update(text)
        return text

    map_strings(node, record_text)
    return characters


def _find_covered_characters(font_path: str, characters: set[str]) -> set[str]:
    with suppress(OSError, RuntimeError):  # The font was removed, or is damaged.
        font = FT2Font(font_path)
        return {character for character in characters if font.get_char_index(ord(character))}
    return set()
