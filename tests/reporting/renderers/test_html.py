from html.parser import HTMLParser

import pytest

from evenhand.reporting.document import Paragraph
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.renderers.formats import render_document
from evenhand.reporting.renderers.html import render_html, render_html_fragment
from tests.reporting.samples import MARKUP_LABELS, make_document, make_labels, wrap_in_document


class ParsedPage(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags = set()
        self.texts = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("render", [render_html, render_html_fragment])
def test_render_html_keeps_labels_as_text(render):
    page = ParsedPage(render(make_document(MARKUP_LABELS)))
    assert page.tags == ParsedPage(render(make_document(make_labels(len(MARKUP_LABELS))))).tags
    assert set(escape_control_characters(MARKUP_LABELS)) <= set(page.texts)


def test_render_html_puts_the_verdict_and_next_steps_before_details():
    page = render_html(make_document())
    order = ["Disparity found", "<h2>Findings", "<h2>Next steps", "<h2>By White", "<h2>Method"]
    assert sorted(order, key=page.index) == order


def test_render_html_keeps_a_number_after_a_hebrew_label():
    assert "עברית\u200e: 12 of 40" in render_html(wrap_in_document(Paragraph("עברית: 12 of 40")))


def test_render_html_is_under_a_megabyte_for_500_groups():
    assert len(render_document(make_document(make_labels(500)), ".html")) < 1_000_000
