"""A document as terminal text, without its charts and appendices."""

from collections.abc import Iterator

from rich.cells import cell_len

from evenhand.reporting.document import (
    Block,
    BulletList,
    Callout,
    DefinitionList,
    Document,
    Paragraph,
    Section,
    SignOff,
    Table,
)
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.renderers.common import MISSING_VALUE_TEXT, build_next_steps_section
from evenhand.reporting.renderers.terminal_table import render_table
from evenhand.reporting.renderers.terminal_text import TerminalFormatter

_MIN_WIDTH = 40


def render_terminal(document: Document, *, width: int = 80, use_color: bool = False) -> str:
    """Render the verdict, the main sections and the next steps in `width` character cells."""
    formatter = TerminalFormatter(max(width, _MIN_WIDTH), use_color)
    lines = _render_lines(escape_control_characters(document), formatter)
    return "\n".join(line.rstrip() for line in lines) + "\n"


def _render_lines(document: Document, formatter: TerminalFormatter) -> Iterator[str]:
    if document.legend:
        yield from formatter.format_paragraph(document.legend, "strong")
    yield from formatter.format_paragraph(document.title, "strong")
    yield from formatter.format_paragraph(document.subtitle, "faint")
    yield ""
    yield from formatter.format_paragraph(document.verdict.text, document.verdict.tone)
    yield from formatter.format_paragraph(document.summary)
    if document.details:
        yield ""
        yield from _render_block(DefinitionList(document.details), formatter)
    for section in (*document.sections, build_next_steps_section(document)):
        if not section.is_appendix:
            yield from _render_section(section, formatter)


def _render_section(section: Section, formatter: TerminalFormatter) -> Iterator[str]:
    """Yield the section's lines. One that holds only charts gets no heading either."""
    rendered_blocks = (_render_block(block, formatter) for block in section.blocks)
    for index, lines in enumerate(filter(None, rendered_blocks)):
        yield ""
        if index == 0:
            yield from formatter.format_paragraph(section.title, "strong")
            yield formatter.apply_style("─" * formatter.width, "faint")
        yield from lines


def _render_block(block: Block, formatter: TerminalFormatter) -> list[str]:
    lines: list[str] = []
    match block:
        case Paragraph():
            lines = formatter.format_paragraph(block.text)
        case BulletList():
            for number, item in enumerate(block.items, 1):
                bullet = f"{number}. " if block.is_numbered else "- "
                lines += formatter.format_paragraph(item, prefix=bullet)
        case Callout():
            tag = f"{block.tag:<6}  "
            lines = formatter.format_paragraph(block.text, prefix=tag, prefix_style=block.tone)
            if block.note:
                lines += formatter.format_paragraph(block.note, "faint", " " * cell_len(tag))
        case DefinitionList():
            for label, value in block.items:
                text = f"[{MISSING_VALUE_TEXT}]" if value is None else value
                lines += formatter.format_paragraph(f"{label}: {text}")
        case SignOff():
            lines = _render_block(block.to_definition_list(), formatter)
        case Table():
            lines = render_table(block, formatter)
    return lines
