import csv
import io
import random

import pytest

from evenhand import InputError
from evenhand.io.readers.row_layout import scan_rows
from tests.io.helpers import read_rows

CELLS = ["", "a", "word " * 15, "é", "a,b", 'say "no"', "two\nlines", '"']


def make_text(rng):
    stream = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(stream, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerows(rng.choices(CELLS, k=4) for _ in range(rng.randint(1, 12)))
    return stream.getvalue()[: rng.choice([None, -1])].removesuffix("\r")


def list_row_ends(text):
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    return [(len(row), reader.line_num) for row in reader]


def test_scan_rows_agrees_with_the_csv_module():
    rng = random.Random(0)
    rejected_count = 0
    for _ in range(1_000):
        text = make_text(rng)
        assert scan_rows(text.encode(), ",", 4) is not None
        offset = rng.randrange(len(text))
        text = text[:offset] + rng.choice(["", ",", '"', "\n", "\r\n"]) + text[offset + 1 :]
        layout = scan_rows(text.encode(), ",", 4)
        if layout is None:
            rejected_count += 1
        else:
            assert list_row_ends(text) == [(4, number) for number in layout.line_indices[1:]]
    assert 300 < rejected_count < 900


def test_long_line_is_refused_when_a_short_one_balances_it(write_file):
    rows = "White,Hired,x,y\n" * 500
    path = write_file(f"race,status,a,b\n{rows}White,Hired,x,y,z\nWhite,Hired,x\n{rows}")
    with pytest.raises(InputError, match="Line 502 has 5 cells"):
        read_rows(path)


def test_single_column_with_blank_lines_is_read(write_file):
    path = write_file("race\n" + "White\n" * 60 + "\n" + "Black\n" * 60)
    assert len(read_rows(path, {"race": "groups"})) == 120
