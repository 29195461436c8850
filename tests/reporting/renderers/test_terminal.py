import re

import pytest
from rich.cells import cell_len

from evenhand.reporting.document import Column, Estimate, Table
from evenhand.reporting.renderers.terminal import render_terminal
from tests.reporting.samples import (
    LONG_LABELS,
    MARKUP_LABELS,
    NON_LATIN_LABELS,
    PLAIN_LABELS,
    make_document,
    make_wide_table,
    wrap_in_document,
)


def test_render_terminal_puts_the_verdict_first_and_next_steps_last():
    text = render_terminal(make_document())
    indices = [text.index(part) for part in ("Disparity found", "HIGH", "12,000", "Next steps")]
    assert indices == sorted(indices)
    assert "Reviewer: [Not provided]" in text
    assert not any(skipped in text for skipped in ("Method", "Fisher", "Calibration"))


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_render_terminal_fits_the_width_without_splitting_numbers(width):
    labels = PLAIN_LABELS + NON_LATIN_LABELS + LONG_LABELS
    text = render_terminal(make_document(labels), width=width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert text.count("12,000") == len(labels)
    assert text.count("0.73–0.95") == 3


def test_render_terminal_splits_a_wide_table():
    table = make_wide_table()
    text = render_terminal(wrap_in_document(table))
    assert max(map(len, text.splitlines())) <= 80
    for label, *values in table.rows:
        for value in values:
            assert re.search(f"^{label} .*{value:,}", text, re.MULTILINE)


def test_render_terminal_color_adds_only_escape_codes():
    colored = render_terminal(make_document(), use_color=True)
    plain = render_terminal(make_document())
    assert "\x1b[1;31mDisparity found" in colored
    assert re.sub("\x1b\\[[\\d;]+m", "", colored).split() == plain.split()


def test_render_terminal_escapes_control_characters():
    text = render_terminal(make_document([*MARKUP_LABELS, "two\nlines", "\x9b2J"]), width=200)
    assert all(line.isprintable() for line in text.split("\n"))
    assert all(
        expected in text for expected in ("[red]a[/red]", r"\x1b[31m", r"\u202e", "two lines")
    )


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        (Estimate(0.79, 0.78, 0.799), "●│"),
        (Estimate(0.81, 0.801, 0.82), "│●"),
        (Estimate(0.79, 0.78, 0.801), "●┼─"),
    ],
)
def test_render_terminal_draws_a_bar_on_its_side_of_the_threshold(estimate, expected):
    table = Table("", [Column("Group"), Column("Ratio", "ratio", 0.8)], [["A", estimate]])
    assert render_terminal(wrap_in_document(table)).split()[-1] == expected


def test_render_terminal_counts_truncated_rows():
    table = Table("", [Column("Group")], [["one"], ["two"], ["three"]], max_rows=2)
    text = render_terminal(wrap_in_document(table))
    assert "Showing 2 of 3 rows" in text
    assert "three" not in text
