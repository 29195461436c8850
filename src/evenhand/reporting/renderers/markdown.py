"""A document as GitHub Flavored Markdown, for a pull request or a model card. It has no charts."""

import re
from collections.abc import Iterable

from evenhand.reporting.document import (
    Block,
    BulletList,
    Callout,
    Cell,
    Column,
    DefinitionList,
    Document,
    Paragraph,
    SignOff,
    Table,
)
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.number_format import format_cell
from evenhand.reporting.renderers.common import MISSING_VALUE_TEXT, order_sections
from evenhand.reporting.renderers.tables import truncate_rows

# A backslash does not stop GitHub from making links, mentions and emoji, but a code span does.
_AUTOLINK = r"[^\s`|\\]*(?:://|www\.|@\w|#\d|:[a-z_+-]+:)[^\s`|\\]*"
_MARKUP = r"[\\`*_\[\]<>|&~$#]|^[-+=]|(?<=\d)[.)](?=\s|$)"
_SPECIAL_PATTERN = re.compile(rf"(?<![^\s`|\\])(?P<autolink>{_AUTOLINK})|{_MARKUP}", re.IGNORECASE)


def render_markdown(document: Document) -> str:
    document = escape_control_characters(document)
    paragraphs = [
        _render_bold(document.legend),
        f"# {_escape_markdown(document.title)}",
        _escape_markdown(document.subtitle),
        f"> {_render_bold(document.verdict.text)}\n>\n> {_escape_markdown(document.summary)}",
        _render_block(DefinitionList(document.details)),
    ]
    for section in order_sections(document):
        paragraphs.append(f"## {_escape_markdown(section.title)}")
        paragraphs += map(_render_block, section.blocks)
    if document.footer:
        paragraphs += ["---", _escape_markdown(document.footer)]
    return _join_paragraphs(paragraphs) + "\n"


def _render_block(block: Block) -> str:
    match block:
        case Paragraph():
            return _escape_markdown(block.text)
        case BulletList():
            return "\n".join(
                f"{f'{number}.' if block.is_numbered else '-'} {_escape_markdown(item)}"
                for number, item in enumerate(block.items, 1)
            )
        case Callout():
            text = f"{_escape_markdown(block.text)} {_escape_markdown(block.note)}"
            return f"{_render_bold(block.tag)} {text}".strip()
        case DefinitionList():
            return "\n".join(_render_definition(label, value) for label, value in block.items)
        case SignOff():
            return _render_block(block.to_definition_list())
        case Table():
            return _render_table(block)
    return ""


def _render_definition(label: str, value: str | None) -> str:
    text = _render_bold(f"[{MISSING_VALUE_TEXT}]") if value is None else _escape_markdown(value)
    return f"- {_escape_markdown(label)}: {text}"


def _render_table(table: Table) -> str:
    rows, note = truncate_rows(table)
    lines = [
        [_escape_markdown(column.header) for column in table.columns],
        ["---" if column.unit == "text" else "--:" for column in table.columns],
        *(map(_render_cell, row, table.columns, strict=False) for row in rows),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return _join_paragraphs([_render_bold(table.title), grid, _escape_markdown(note)])


def _render_cell(cell: Cell, column: Column) -> str:
    text, interval = format_cell(cell, column)
    return _escape_markdown(f"{text} ({interval})" if interval else text)


def _join_paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _render_bold(text: str) -> str:
    return f"**{_escape_markdown(text)}**" if text.strip() else ""


def _escape_markdown(text: str) -> str:
    return _SPECIAL_PATTERN.sub(_escape_match, text.strip())


def _escape_match(match: re.Match[str]) -> str:
    if match["autolink"]:
        return f"`{match['autolink']}`"
    # "1." and "1)" start a list only at the start of the text.
    if match[0] in ".)" and not match.string[: match.start()].isdigit():
        return match[0]
    return "\\" + match[0]
