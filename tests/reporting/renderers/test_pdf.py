import re
import shutil
import subprocess

import pytest
from msgspec.structs import replace

from evenhand.reporting.document import Paragraph, Section
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.renderers.formats import render_document
from tests.browser import skip_or_fail
from tests.reporting.samples import (
    LONG_LABELS,
    MARKUP_LABELS,
    NON_LATIN_LABELS,
    make_document,
    make_wide_table,
    wrap_in_document,
)


def extract_pdf_text(document, *options):
    executable = shutil.which("pdftotext") or skip_or_fail("pdftotext is not on PATH")
    command = [executable, *options, "-", "-"]
    process = subprocess.run(
        command, input=render_document(document, ".pdf"), capture_output=True, check=True
    )
    return process.stdout.decode()


def test_render_pdf_puts_the_verdict_on_the_first_numbered_page():
    text = extract_pdf_text(make_document(), "-l", "1")
    for part in ("Disparity found", "HIGH", "Audit again.", "Not provided", "Page 1 of "):
        assert part in text


def test_render_pdf_keeps_labels_as_text():
    text = "".join(extract_pdf_text(wrap_in_document(*map(Paragraph, MARKUP_LABELS))).split())
    for label in escape_control_characters(MARKUP_LABELS):
        assert "".join(label.split()) in text


def test_render_pdf_escapes_characters_that_no_font_covers():
    assert r"a\U0010fffdb" in extract_pdf_text(wrap_in_document(Paragraph("a\U0010fffdb")))


@pytest.mark.parametrize(
    "document",
    [
        make_document(NON_LATIN_LABELS + LONG_LABELS + MARKUP_LABELS),
        wrap_in_document(make_wide_table()),
    ],
)
def test_render_pdf_stays_within_the_margins(document):
    bounding_boxes = extract_pdf_text(document, "-bbox")
    assert min(map(float, re.findall('xMin="(.+?)"', bounding_boxes))) > 48
    assert max(map(float, re.findall('xMax="(.+?)"', bounding_boxes))) < 595 - 48


def test_render_pdf_keeps_each_value_of_a_wide_table_beside_its_label():
    table = make_wide_table()
    text = extract_pdf_text(wrap_in_document(table), "-layout")
    for label, *values in table.rows:
        for value in values:
            assert re.search(f"^ *{label} .*{value:,}", text, re.MULTILINE)


def test_render_pdf_puts_the_legend_on_every_letter_page_and_lists_contents():
    sections = [Section(f"Part {name}", [Paragraph("A sentence. " * 450)]) for name in "ABCDEF"]
    document = replace(make_document(), sections=sections, legend="Privileged #1", paper="letter")
    pages = extract_pdf_text(document, "-layout").split("\f")[:-1]
    assert len(pages) >= 4 and all("Privileged #1" in page for page in pages)
    (page_number,) = re.findall(r"Part F[ .\u2060]+(\d+)", "".join(pages))
    assert re.search(r"^\s*Part F$", pages[int(page_number) - 1], re.MULTILINE)
    assert 'width="612.0' in extract_pdf_text(document, "-bbox", "-l", "1")


def test_render_pdf_omits_contents_from_a_short_report():
    sections = [Section(f"Part {name}", [Paragraph("A sentence.")]) for name in "ABCDEF"]
    assert "Contents" not in extract_pdf_text(replace(make_document(), sections=sections))
