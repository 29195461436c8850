import re
from html import unescape

from markdown_it import MarkdownIt

from evenhand.reporting.document import Column, Paragraph, Table
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.renderers.markdown import render_markdown
from tests.reporting.samples import (
    MARKUP_LABELS,
    wrap_in_document,
)


def test_render_markdown_keeps_labels_as_text():
    labels = [*MARKUP_LABELS, "- a", "# b", "2) c", "---", "a\\", "~~d~~", "www.example.com|x"]
    parser = MarkdownIt().enable(["table", "strikethrough"])
    table = Table("", [Column("Group")], [[label] for label in labels])
    page = parser.render(render_markdown(wrap_in_document(table, *map(Paragraph, labels))))
    page = re.sub("</?code>", "", page)
    for tag in ("td", "p"):
        contents = re.findall(f"<{tag}>([^<]*)</{tag}>", page)
        assert list(map(unescape, contents))[-len(labels) :] == escape_control_characters(labels)


def test_render_markdown_creates_no_mention_or_link():
    text = render_markdown(wrap_in_document(Paragraph("@team #12 https://example.com 0.80.")))
    assert "`@team` `#12` `https://example.com` 0.80." in text
