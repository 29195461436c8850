"""A document as one HTML file that needs no network and no script."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from evenhand.reporting.charts.svg import render_svg
from evenhand.reporting.document import Chart, Document
from evenhand.reporting.renderers.template_context import build_template_context

_PHONE_CHART_WIDTH = 350


def render_html(document: Document) -> str:
    """Render a complete page."""
    return _render_template(document, is_standalone=True)


def render_html_fragment(document: Document) -> str:
    """Render an element for a notebook or another page, with styles scoped to that element."""
    return _render_template(document, is_standalone=False)


def _render_template(document: Document, *, is_standalone: bool) -> str:
    context = build_template_context(document, _render_chart) | {"is_standalone": is_standalone}
    environment = _get_environment()
    style = environment.get_template("report.css").render(context)
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    template = environment.get_template("report.html")
    return template.render(context, style=Markup(style), style_hash=style_hash)


def _render_chart(chart: Chart) -> dict[str, Markup]:
    """Render two layouts, because the wide one would be unreadable if scaled down to a phone."""
    return {
        "wide": Markup(render_svg(chart)),
        "narrow": Markup(render_svg(chart, _PHONE_CHART_WIDTH)),
    }


@cache
def _get_environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
