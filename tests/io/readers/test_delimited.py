import csv
import gzip
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.exceptions import InputError
from evenhand.io import enum_encoding, limits, spool
from tests.io.helpers import read_rows, read_source

CLEAN = "id,race,status\n1,White,Hired\n2,Black,Rejected\n3,Métis,Hired\n"
ROWS = [("White", "Hired"), ("Black", "Rejected"), ("Métis", "Hired")]


def make_long_csv(rows_by_line_number):
    """Return 1,000 valid lines, with the given lines replaced."""
    rows = [rows_by_line_number.get(n, f"{n},White,Hired,note") for n in range(2, 1_001)]
    return "\n".join(["id,race,status,note", *rows]) + "\n"


VARIANTS = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "one old mac line end": CLEAN.replace("Rejected\n", "Rejected\r"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n\n" + CLEAN.replace("Rejected\n", "Rejected\n\n  \n,,\n") + "\n\n",
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "comma in a header of semicolons": CLEAN.replace(",", ";").replace("id", "Name, first"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces before quotes": CLEAN.replace(",", ', "').replace(', "H', '", "H')
    .replace(', "R', '", "R').replace(', "s', '", "s').replace("\n", '"\n'),
    "separator after every line": CLEAN.replace("\n", ",\n"),
    "separator after every row": CLEAN.replace("ed\n", "ed,\n"),
    "separator after the header": CLEAN.replace("status", "status,"),
    "blanks omitted at the end": CLEAN.replace("status", "status,note"),
    "inches": CLEAN.replace("2,", '5" tall,'),
    "line break in a cell": CLEAN.replace("2,", '"two\nlines",'),
    "header in another case": CLEAN.replace("race,status", " RACE\xa0,Sta tus"),
    "title that names a column": "Hiring by race\nGrouped by,race\n\n" + CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}  # fmt: skip


@pytest.mark.parametrize("variant", VARIANTS)
def test_delimited_reader_reads_each_variant_alike(variant, write_file):
    rows, source = read_source(write_file(VARIANTS[variant]))
    assert rows == ROWS
    assert (source.row_count, source.dropped_row_counts) == (3, {})


def test_delimited_reader_keeps_cells_as_text(write_file):
    rows = read_rows(write_file("race,status\n007,F\nNA,1.0\n"))
    assert rows == [("007", "F"), ("NA", "1.0")]


@pytest.mark.parametrize("line_number", [2, 500, 1_000])
@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("1,White,Hired,Boston, MA", "has 5 cells"),
        ("1,White,Hired,Boston,,MA", "has 6 cells"),
        ("Smith, Jo,White,Hired,", "has 5 cells"),
        ("White,Hired,note", "has 3 cells"),
        ('1,White,Hired,"open', "has a quotation mark"),
    ],
)
def test_delimited_reader_reports_the_number_of_a_malformed_line(
    row, problem, line_number, write_file, small_blocks
):
    with pytest.raises(InputError, match=f"Line {line_number} {problem}"):
        read_rows(write_file(make_long_csv({line_number: row})))


def test_delimited_reader_rejects_a_long_line_next_to_a_short_one(write_file):
    with pytest.raises(InputError, match="Line 11 has 5"):
        read_rows(write_file(make_long_csv({10: "1,White,Hired", 11: "Smith, Jo,White,Hired,"})))


def test_delimited_reader_counts_titles_and_quoted_breaks_in_line_numbers(write_file):
    with pytest.raises(InputError, match="Line 7 has 4"):
        read_rows(
            write_file('Title\n\nid,race,status\n"a\nb",White,Hired\n2,White,Hired\n3,x,y,z\n')
        )


def test_text_file_reports_the_line_of_an_undecodable_byte(write_file, small_blocks):
    path = write_file(make_long_csv({900: "1,Métis,Hired,"}).encode("cp1252"))
    with pytest.raises(InputError, match=r"Line 900 is not utf-8.*encoding='cp1252'") as caught:
        read_rows(path)
    assert caught.value.field == "encoding"
    assert ("Métis", "Hired") in read_rows(path, encoding="cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("padding", range(4))
def test_text_file_detects_the_encoding_if_the_sample_splits_a_character(
    encoding, padding, write_file, small_blocks
):
    content = "race,status" + " " * padding + "\n" + "漢族😀,是\n" * 900
    assert set(read_rows(write_file(content.encode(encoding)))) == {("漢族😀", "是")}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_text_file_detects_the_encoding_from_a_late_character(encoding, write_file):
    content = "race,status\n" + "White,Hired\n" * 30_000 + "Métis,Hired\n"
    assert read_rows(write_file(content.encode(encoding)))[-1] == ("Métis", "Hired")


def test_text_file_reads_utf8_after_an_ascii_sample(write_file, small_blocks):
    path = write_file(make_long_csv({900: "1,Métis,Hired,"}))
    assert ("Métis", "Hired") in read_rows(path)


def test_text_file_keeps_a_quoted_cell_in_one_block(write_file, small_blocks):
    content = "note,race,status\n" + '"a,b\nc,d,e\n""f""",White,Hired\n' * 700
    assert read_rows(write_file(content)) == [("White", "Hired")] * 700


def test_row_spool_encodes_and_spills_without_loss(write_file, small_blocks, monkeypatch):
    monkeypatch.setattr(spool, "MIN_ROWS_TO_CONVERT", 1)
    monkeypatch.setattr(spool, "_MAX_MEMORY_BYTES", 5_000)
    monkeypatch.setattr(enum_encoding, "_MAX_CATEGORY_COUNT", 400)
    rows = [(f"race {n // 300}", None if n % 7 == 0 else f"{n:05}") for n in range(4_000)]
    content = "race,status\n" + "".join(f"{race},{status or ''}\n" for race, status in rows)
    assert read_rows(write_file(content)) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,race,status\n", "no rows"),
        ("id,rase,status\n1,2,3\n", "Did you mean 'rase'.*'id', 'rase', 'status'"),
        ("Report\n\nid;ethnicity;result\n1;2;3\n", "'id', 'ethnicity', 'result'"),
        ("race,status,race\n1,2,3\n", "repeated, as columns 1 and 3"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read 'data.csv'"),
        ("race,status" + ",x" * limits.MAX_COLUMN_COUNT + "\n", "limit is 10,000"),
        ("race,status\n" + "x" * 110_000 + ",1\n", "limit of 100,000"),
        ("race,status\n" + "x" * 900_000 + ",1\n", "limit of 100,000"),
    ],
    ids=range(10),
)
def test_delimited_reader_rejects_an_invalid_file_with_the_cause(content, message, write_file):
    with pytest.raises(InputError, match=message):
        read_rows(write_file(content))


def test_locate_columns_reports_the_keyword_of_a_missing_column(write_file):
    with pytest.raises(InputError) as caught:
        read_rows(write_file(CLEAN), {"race": "groups", "grade": "score"})
    assert caught.value.field == "score"


def test_locate_columns_names_every_column_in_order(write_file):
    path = write_file("a,RACE,,a,status\n1,2,3,4,5\n")
    rows, source = read_source(path, include_all_columns=True)
    assert source.frame.collect_schema().names() == ["a", "race", "column 3", "a (2)", "status"]
    assert rows == [("1", "2", "3", "4", "5")]


NAMES = st.text("abcé ,;'\"().*^$`|/", min_size=1, max_size=8).filter(
    lambda name: any(letter in name for letter in "abcé")
)
CELLS = st.text("xyz09é ,;'\"\n\t|", max_size=6).map(lambda cell: f"w{cell}w")


@given(
    header=st.lists(NAMES, min_size=2, max_size=5, unique_by=lambda name: name.replace(" ", "")),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    transform_name=st.sampled_from(
        [str, str.upper, lambda name: unicodedata.normalize("NFD", name)]
    ),
    has_title=st.booleans(),
    data=st.data(),
)
def test_delimited_reader_round_trips_any_table(
    header, separator, quoting, transform_name, has_title, data, tmp_path_factory
):
    table = data.draw(st.lists(st.tuples(*[CELLS] * len(header)), min_size=1, max_size=6))
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, quoting=quoting)
    writer.writerows([["Q3 2026"], []] * has_title + [list(map(transform_name, header)), *table])
    path = tmp_path_factory.mktemp("table") / "data.csv"
    path.write_bytes(stream.getvalue().encode())
    try:
        assert read_rows(path, dict.fromkeys(header, "groups")) == table
    except InputError:
        assert set("".join(header)) & set(",;|") - {separator}, (
            "rejected without an ambiguous separator"
        )
