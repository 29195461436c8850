import pytest

from evenhand.exceptions import InputError
from evenhand.io.opening import open_source
from tests.io.helpers import read_rows, read_source, write_workbook

TABLE = "office,race,status\nOslo,White,Hired\nOslo,Black,Rejected\nLima,White,Hired\n"
ROWS = [("White", "Hired"), ("Black", "Rejected"), ("White", "Hired")]
COUNT_COLUMNS = {"race": "groups", "n": "total", "hired": "selected"}


@pytest.mark.parametrize(
    ("ending", "expected_counts"),
    [
        ("Total,,3", {"total row": 1}),
        (",Grand Total,", {"total row": 1}),
        ("Lima Total,,1\nTOTAL:,,3\nAverage,,66.7%", {"total row": 3}),
        ("Total applicants: 3", {"total row": 1}),
        ("office,race,status", {"repeated header": 1}),
        ("Confidential - do not distribute,,", {"footer": 1}),
        ("\nRun by,Jo\nPage 1", {"footer": 2}),
        (",,\nTotal,,3\n,,\nSource: tracker,,", {"total row": 1, "footer": 1}),
        ("-----,-----,-----", {}),
    ],
)
def test_filter_rows_drops_and_counts_non_data_rows(ending, expected_counts, write_file):
    rows, source = read_source(write_file(TABLE + ending))
    assert (rows, source.dropped_row_counts) == (ROWS, expected_counts)


@pytest.mark.parametrize(
    ("ending", "extra_rows"),
    [
        ("Total,Black,Hired", [("Black", "Hired")]),
        ("Total,,Hired", [(None, "Hired")]),
        ("Total Rewards,Black,1\nTotal Rewards,,1", [("Black", "1"), (None, "1")]),
        ("Oslo,,", [(None, None)]),
        ("\nOslo,Black,Hired", [("Black", "Hired")]),
        ("\n,,Hired", [(None, "Hired")]),
        ("\nOslo,,Hired", [(None, "Hired")]),
        ("\n,Black,", [("Black", None)]),
    ],
)
def test_filter_rows_keeps_data_rows_that_resemble_totals_or_footers(
    ending, extra_rows, write_file
):
    rows, source = read_source(write_file(TABLE + ending))
    assert (rows, source.dropped_row_counts) == (ROWS + extra_rows, {})


def test_filter_rows_finds_totals_and_headers_throughout_a_file(write_file):
    page = "office,race,status\n" + "Oslo,White,1\n" * 500 + "Oslo Total,,500\n"
    rows, source = read_source(write_file(page * 4))
    assert rows == [("White", "1")] * 2_000
    assert source.dropped_row_counts == {"total row": 4, "repeated header": 3}
    assert source.notes == ["Left out as a total row: lines 502, 1004, 1506 and 1 more."]


def test_filter_rows_finds_a_total_between_many_incomplete_rows(write_file):
    page = "Oslo,,Hired\nLima,Black,\n" * 200 + ",Grand Total,\n,,\n"
    rows, source = read_source(write_file("office,race,status\n" + page * 2))
    assert rows == [(None, "Hired"), ("Black", None)] * 400
    assert source.dropped_row_counts == {"total row": 2}


def test_filter_rows_drops_a_total_marked_in_an_unrequested_column(write_file):
    content = "site,race,n,hired\nA,White,5,2\nB,White,3,1\nTotal,White,8,3\nAll,,8,3\n"
    rows, source = read_source(write_file(content), COUNT_COLUMNS)
    assert rows == [("White", "5", "2"), ("White", "3", "1")]
    assert source.dropped_row_counts == {"total row": 2}


def test_filter_rows_keeps_a_total_whose_parts_are_absent(write_file):
    content = "sex,race,n,hired\nAll,White,8,3\nAll,Black,4,1\n"
    assert len(read_rows(write_file(content), COUNT_COLUMNS)) == 2


def test_filter_rows_drops_an_unlabelled_last_row_only_if_it_is_the_sum(write_file):
    content = "race,n,hired\nWhite,8,3\nBlack,4,1\n"
    assert read_source(write_file(content + ",12,4\n"), COUNT_COLUMNS)[1].dropped_row_counts == {
        "total row": 1
    }
    assert read_source(write_file(content + ",12,3\n"), COUNT_COLUMNS)[1].dropped_row_counts == {}


def test_filter_rows_rejects_merged_labels(write_file):
    content = "race,sex,n,hired\nWhite,F,8,3\n,M,9,4\nBlack,F,4,1\n,M,5,2\n"
    with pytest.raises(InputError, match=r"'race' is blank.*merged"):
        read_rows(write_file(content), COUNT_COLUMNS)
    unknown = "race,sex,n,hired\nWhite,F,8,3\nWhite,M,9,4\n,F,4,1\n,M,5,2\n"
    assert len(read_rows(write_file(unknown), COUNT_COLUMNS)) == 4


@pytest.mark.parametrize("label", ["Gesamt", "Grand Sum", "All applicants"])
def test_filter_rows_uses_the_shared_total_vocabulary(label, write_file):
    content = f"site,race,n,hired\nA,White,5,2\nB,White,3,1\n{label},White,8,3\n"
    rows, source = read_source(write_file(content), COUNT_COLUMNS)
    assert (len(rows), source.dropped_row_counts) == (2, {"total row": 1})


STAFF = "surname,salary,race,status\n" + "Lee,48000,White,1\nRoy,51000,Black,0\n" * 5


@pytest.mark.parametrize("row", ["Sum,49000,,1", "Sum,52000,,", "SUM,900000,,0", "Mean,49000,,0"])
def test_filter_rows_keeps_a_person_named_like_a_total(row, write_file):
    rows, source = read_source(write_file(STAFF + row))
    assert (len(rows), source.dropped_row_counts) == (11, {})


@pytest.mark.parametrize("row", ["Sum,495000,,5", "Sum,,,5", "Mean,49500,,0.5"])
def test_filter_rows_drops_a_sum_or_a_mean(row, write_file):
    rows, source = read_source(write_file(STAFF + row))
    assert (len(rows), source.notes) == (10, ["Left out as a total row: line 12."])


@pytest.mark.parametrize("ending", [",,,\nAnn de Vries,a.v@x.nl,,\n", "Mary Jo Smith,,,\n"])
def test_filter_rows_keeps_pending_people_at_the_end(ending, write_file):
    table = "name,email,race,status\nJo Lee,jo@example.com,White,1\nAl Roy,al@example.com,Black,0\n"
    rows, source = read_source(write_file(table + ending))
    assert (rows[2:], source.dropped_row_counts) == ([(None, None)], {})


def test_notes_give_the_line_across_blocks_and_quoted_line_breaks(write_file, small_blocks):
    content = "Title\nnote,race,status\n" + '"a\nb",White,Hired\n' * 400 + "Total,,400\n"
    _, source = read_source(write_file(content))
    assert source.notes[1] == "Left out as a total row: line 803."


def test_notes_give_the_row_of_a_sheet(tmp_path):
    rows = [[], ["race", "status"], *ROWS, [], ["Printed for Ann Secret"]]
    _, source = read_source(write_workbook(tmp_path / "a.xlsx", Data=rows))
    assert source.notes == ["Left out as a footer: row 7."]


@pytest.mark.parametrize(("last_pay", "row_count"), [(500_000, 10), (400_000, 11)])
def test_filter_rows_drops_an_unlabelled_sum_of_amounts(last_pay, row_count, write_file):
    path = write_file("name,race,pay\n" + "Ann,White,50000\n" * 10 + f",,{last_pay}\n")
    assert len(read_rows(path, {"race": "groups", "pay": "amount"})) == row_count


def test_filter_rows_drops_dashes_below_the_header(write_file):
    assert len(read_rows(write_file("race,status\n----,------\n" + "White,Hired\n" * 99))) == 99


def test_filter_rows_drops_a_blank_row_when_no_column_is_named(write_file):
    path = write_file("a,b\n1,2\n,\n" + "1,2\n" * 99)
    with open_source(path, {}, include_all_columns=True) as source:
        assert source.row_count == 100
