"""User-supplied text templates for the reasons of an unfavourable decision."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

import msgspec

from evenhand.config.types import NonBlank, PathLike
from evenhand.exceptions import InputError, Parameter, quote_value

ValueDirection = Literal["low", "high", "missing"]
type ReasonTemplatesLike = Mapping[str, str | Mapping[str, str]] | PathLike
type ReasonTemplates = dict[str, dict[str | None, str]]  # By feature, then by direction.


def load_reason_templates(wording: ReasonTemplatesLike) -> ReasonTemplates:
    """Read a mapping or a TOML file. Each feature has one text, or one for each direction."""
    try:
        if not isinstance(wording, Mapping):
            wording = tomllib.loads(Path(wording).read_text(encoding="utf-8-sig"))
        entries = msgspec.convert(wording, dict[str, NonBlank | dict[ValueDirection, NonBlank]])
    except (OSError, ValueError, TypeError) as error:
        reason = getattr(error, "strerror", None) or str(error).replace("`", "")
        raise InputError(
            t"Cannot read {Parameter('wording')} {quote_value(wording, 200)}: {reason}.",
            hint="Give each feature a text, or a table of texts under low, high and missing.",
        ) from None
    return {
        name: {
            direction: text
            for direction in (*get_args(ValueDirection), None)
            if (text := entry if isinstance(entry, str) else direction and entry.get(direction))
        }
        for name, entry in entries.items()
    }
