"""A document as plain data for the HTML and Typst templates, which decide only its appearance."""

from collections.abc import Callable

from evenhand.reporting import palette
from evenhand.reporting.document import (
    Block,
    BulletList,
    Callout,
    Chart,
    DefinitionList,
    Document,
    Paragraph,
    SignOff,
    Table,
)
from evenhand.reporting.escaping import (
    escape_control_characters,
    map_strings,
    terminate_right_to_left_runs,
)
from evenhand.reporting.renderers.common import MISSING_VALUE_TEXT, order_sections
from evenhand.reporting.renderers.table_layout import TemplateData, lay_out_table
from evenhand.reporting.renderers.tables import truncate_rows

type ChartRenderer = Callable[[Chart], object]

# The keys are the names of the stylesheet's custom properties.
_COLORS = {
    "ink": palette.TEXT_COLOR,
    "navy": palette.HEADING_COLOR,
    "muted": palette.MUTED_COLOR,
    "rule": palette.BORDER_COLOR,
    **palette.TONE_COLORS,
    **{f"{tone}-tint": tint for tone, tint in palette.TONE_TINTS.items()},
}


def build_template_context(document: Document, render_chart: ChartRenderer) -> TemplateData:
    """Convert `document` to template variables, with each chart converted by `render_chart`."""
    document = map_strings(escape_control_characters(document), terminate_right_to_left_runs)
    sections = [
        {
            "title": section.title,
            "is_appendix": section.is_appendix,
            "blocks": [_convert_block(block, render_chart) for block in section.blocks],
        }
        for section in order_sections(document)
    ]
    return {
        "title": document.title,
        "subtitle": document.subtitle,
        "verdict": document.verdict._asdict(),
        "summary": document.summary,
        "details": document.details,
        "footer": document.footer,
        "signature_label": document.signature_label,
        "legend": document.legend,
        "paper": document.paper,
        "contents_index": 2 if document.next_steps else 1,  # After what belongs on page one.
        "missing_value_text": MISSING_VALUE_TEXT,
        "colors": _COLORS,
        "sections": sections,
    }


def _convert_block(block: Block, render_chart: ChartRenderer) -> TemplateData:
    match block:
        case Paragraph():
            return {"kind": "paragraph", "text": block.text}
        case BulletList():
            return {"kind": "bullet_list", "entries": block.items, "is_numbered": block.is_numbered}
        case DefinitionList():
            return {"kind": "definition_list", "entries": block.items}
        case Callout():
            lead = block.lead if block.text.startswith(block.lead) else ""
            return {
                "kind": "callout",
                "tone": block.tone,
                "tag": block.tag,
                "lead": lead,
                "text": block.text.removeprefix(lead),
                "note": block.note,
            }
        case SignOff():
            return {"kind": "sign_off", "entries": block.signers}
        case Table():
            rows, note = truncate_rows(block)
            parts = lay_out_table(block, rows)
            return {"kind": "table", "title": block.title, "note": note, "parts": parts}
    return {
        "kind": "chart",
        "title": block.title,
        "description": block.description,
        "drawing": render_chart(block),
    }
