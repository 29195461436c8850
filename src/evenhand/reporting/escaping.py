"""Escaping that keeps users' text from controlling the program that displays it."""

import re
from collections.abc import Callable
from typing import Any, cast

from msgspec import Struct, structs

from evenhand.reporting.document import Estimate, ReferenceLine, Status

_LINE_BREAK_PATTERN = re.compile("[\t\n\r\u2028\u2029]+")
# Terminal escapes, bidirectional controls, and what XML or UTF-8 cannot encode.
_CONTROL_CHARACTER_PATTERN = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_RIGHT_TO_LEFT_CLASS = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_RUN_END = f"({_RIGHT_TO_LEFT_CLASS})(?! *{_RIGHT_TO_LEFT_CLASS}|$)"


def map_strings[T](node: T, transform: Callable[[str], str]) -> T:
    """Copy a document, or any `node` of one, with `transform` applied to every string."""
    copy: Any = node
    match node:
        case str():
            copy = transform(node)
        case Estimate():
            pass
        case Status() | ReferenceLine():
            copy = type(node)._make(map_strings(item, transform) for item in node)
        case list() | tuple():
            copy = [map_strings(item, transform) for item in node]
        case Struct():
            copy = type(node)(*(map_strings(item, transform) for item in structs.astuple(node)))
    return cast("T", copy)


def escape_control_characters[T](node: T) -> T:
    """Copy `node` with line breaks and tabs as spaces, and other control characters escaped."""
    return map_strings(node, _escape_text)


def _escape_text(text: str) -> str:
    if text.isprintable():
        return text
    single_line = _LINE_BREAK_PATTERN.sub(" ", text)
    return _CONTROL_CHARACTER_PATTERN.sub(lambda match: escape_character(match[0]), single_line)


def escape_character(character: str) -> str:
    """Return the backslash escape of `character`."""
    return ascii(character)[1:-1]


def terminate_right_to_left_runs(text: str) -> str:
    """Put a left-to-right mark after each run of Hebrew or Arabic.

    Without it, "NAME: 12 of 40" is displayed as "12 :NAME of 40".
    """
    if text.isascii():
        return text
    return re.sub(_RIGHT_TO_LEFT_RUN_END, "\\1\u200e", text)
