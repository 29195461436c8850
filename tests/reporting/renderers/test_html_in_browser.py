import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from evenhand.reporting.renderers.html import render_html, render_html_fragment
from tests.browser import browser, find_serious_violations, open_monitored_page  # noqa: F401
from tests.helpers import audit_counts
from tests.reporting.samples import (
    LONG_LABELS,
    MARKUP_LABELS,
    NON_LATIN_LABELS,
    make_document,
    make_labels,
    make_wide_table,
    wrap_in_document,
)

pytestmark = pytest.mark.slow


def render_demo_page(name):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "demo.html"
        subprocess.run([sys.executable, "-m", "evenhand", "demo", name, "--out", path], check=True)
        return path.read_text(encoding="utf-8")


PAGE_FACTORIES = {
    "hiring": lambda: render_demo_page("hiring"),
    "lending": lambda: render_demo_page("lending"),
    "plain": lambda: render_html(make_document()),
    "awkward labels": lambda: render_html(
        make_document(LONG_LABELS + NON_LATIN_LABELS + MARKUP_LABELS)
    ),
    "forty groups": lambda: render_html(make_document(make_labels(40))),
    "wide table": lambda: render_html(wrap_in_document(make_wide_table())),
}


FIND_CLIPPED_OR_OVERLAPPING_TEXT = """
[...document.querySelectorAll('.chart svg')].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll('text')]
    .map(t => [t.textContent, t.getBoundingClientRect()]);
  const overlaps = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 6;
  return texts.filter(([, box], index) =>
    box.left < frame.left - 1 || box.right > frame.right + 1
    || box.top < frame.top - 2 || box.bottom > frame.bottom + 2
    || texts.slice(index + 1).some(([, other]) => overlaps(box, other))
  ).map(([text]) => text);
})
"""


COUNT_SCROLLING_ELEMENTS = (
    "[...document.querySelectorAll('{}')].filter(e => e.scrollWidth > e.clientWidth).length"
)


@pytest.mark.parametrize("width", [1300, 375])
@pytest.mark.parametrize("name", PAGE_FACTORIES)
def test_html_page_is_unclipped_accessible_and_self_contained(browser, tmp_path, name, width):  # noqa: F811
    path = tmp_path / "report.html"
    path.write_text(PAGE_FACTORIES[name](), encoding="utf-8")
    page, errors, requests = open_monitored_page(browser, viewport={"width": width, "height": 900})
    page.goto(path.as_uri())
    assert (
        page.evaluate(COUNT_SCROLLING_ELEMENTS.format("html, .scroll" if width > 900 else "html"))
        == 0
    )
    assert page.evaluate(FIND_CLIPPED_OR_OVERLAPPING_TEXT) == []
    assert find_serious_violations(page) == []
    assert errors == []
    assert requests == [path.as_uri()]
    page.close()


def test_html_page_shows_verdicts_on_a_phone_without_scrolling(browser):  # noqa: F811
    result = audit_counts({LONG_LABELS[0]: (400, 1000), "African-American": (12, 30)})
    page = browser.new_page(viewport={"width": 375, "height": 800})
    page.set_content(render_html(result.build_document()))
    box = page.get_by_role("cell", name="inconclusive").first.bounding_box()
    assert box["x"] + box["width"] <= 375 - 16


def test_html_fragment_does_not_style_its_host_page(browser):  # noqa: F811
    host = '<h1>a</h1><p class="note bad">b</p><nav>c</nav><table><tr><td class="bar">d</table>'
    styles = """[document.body, ...document.querySelectorAll('#host *')].map(element => {
      const style = getComputedStyle(element);
      return ['color', 'font', 'margin', 'padding', 'background', 'display'].map(key => style[key]);
    })"""
    page = browser.new_page()
    page.set_content(f'<div id="host">{host}</div>')
    expected_styles = page.evaluate(styles)
    page.set_content(f'<div id="host">{host}</div>{render_html_fragment(make_document())}')
    assert page.evaluate(styles) == expected_styles
    assert (
        page.evaluate("getComputedStyle(document.querySelector('.verdict')).borderLeftWidth")
        == "5px"
    )


def test_page_checks_detect_a_faulty_page(browser):  # noqa: F811
    page, errors, _ = open_monitored_page(browser)
    page.set_content(
        '<div class="chart"><svg><text x="-9" y="20">cut</text><text y="60">one</text>'
        '<text y="62">two</text></svg></div><button></button><script>console.error("x")</script>'
    )
    assert page.evaluate(FIND_CLIPPED_OR_OVERLAPPING_TEXT) == ["cut", "one"]
    assert "button-name" in dict(find_serious_violations(page))
    assert errors == ["x"]
