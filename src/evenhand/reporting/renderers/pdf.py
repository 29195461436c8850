"""A document as a tagged PDF. Typst receives it as JSON, so no label is parsed as markup."""

import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from evenhand.exceptions import import_optional
from evenhand.reporting.charts.svg import render_svg_and_labels
from evenhand.reporting.document import Document
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.fonts import InstalledFont, resolve_fonts
from evenhand.reporting.renderers.template_context import build_template_context

_TEMPLATE_PATH = Path(__file__).with_name("templates") / "report.typ"


def render_pdf(document: Document) -> bytes:
    typst = import_optional("typst", "pdf")
    font_set = _load_font_set()
    fonts = [InstalledFont(font.family, font.path) for font in font_set.fonts() if font.path]
    document, _ = resolve_fonts(escape_control_characters(document), fonts)
    context = build_template_context(document, render_svg_and_labels)
    content: bytes = typst.compile(
        _TEMPLATE_PATH.read_bytes(),
        font_paths=font_set,
        sys_inputs={"report": msgspec.json.encode(context, enc_hook=float).decode()},
    )
    return content


@cache
def _load_font_set() -> Any:
    """Load the system's fonts, and matplotlib's DejaVu Sans for a system that has none."""
    module_spec = importlib.util.find_spec("matplotlib")
    assert module_spec and module_spec.origin
    font_directory = Path(module_spec.origin).with_name("mpl-data") / "fonts" / "ttf"
    return import_optional("typst", "pdf").Fonts(font_paths=[str(font_directory)])
