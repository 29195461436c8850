"""Legal notes. Their text is in legal.toml, which is dated and reviewed apart from the code."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from evenhand.reporting.document import BulletList, Paragraph, Section


@cache
def _load_legal_file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def get_legal_note(name: str) -> str:
    return str(_load_legal_file()["notes"][name])


def build_legal_section(*names: str) -> Section:
    """Build the appendix with the general disclaimer and the notes with these `names`."""
    review_date = _load_legal_file()["reviewed"]
    disclaimer = Paragraph(f"{get_legal_note('general')} These notes are dated {review_date}.")
    notes = BulletList([get_legal_note(name) for name in names])
    return Section("Legal notes", [disclaimer, notes], is_appendix=True)
