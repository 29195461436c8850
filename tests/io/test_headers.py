import pytest

from evenhand.exceptions import InputError
from evenhand.io.headers import ColumnSelection
from evenhand.io.preview import preview_file
from tests.io.helpers import ROWS, read_rows, read_source, write_workbook

PEOPLE = [["Ann Secret", "White", "Hired"], ["Bo", "Black", "Rejected"], ["Cy", "White", "Hired"]]
COUNTS = ",n,hired\nBlack,40,12\nWhite,80,48\n"


@pytest.fixture(params=["csv", "xlsx"])
def write_rows(request, write_file, tmp_path):
    if request.param == "xlsx":
        return lambda rows: write_workbook(tmp_path / "a.xlsx", Data=rows)
    return lambda rows: write_file("".join(",".join(row) + "\n" for row in rows))


def test_header_names_the_columns_of_a_file_without_one(write_rows):
    path = write_rows(PEOPLE)
    assert read_rows(path, header=("name, race,status",)) == [*ROWS, ROWS[0]]
    with pytest.raises(InputError, match=r"3 (cells|columns)"):
        read_rows(path, header=("race", "status"))


def test_missing_header_is_reported_without_quoting_a_row(write_rows):
    with pytest.raises(InputError, match="no header row") as caught:
        read_rows(write_rows(PEOPLE))
    assert caught.value.field == "header"
    assert "Secret" not in str(caught.value)


def test_value_given_as_a_column_does_not_make_its_row_the_header(write_rows):
    path = write_rows([["name", "race", "status"], *PEOPLE])
    with pytest.raises(InputError, match=r"The columns are 'name', 'race', 'status'"):
        read_rows(path, {"ethnicity": "groups", "Hired": "decision"})


def test_repeated_name_is_accepted_only_for_identical_columns(write_rows):
    rows = [["race", "status", "race"], ["White", "Hired", "White"], ["Black", "Rejected", "Black"]]
    assert read_rows(write_rows(rows), include_all_columns=True) == ROWS
    with pytest.raises(InputError, match="repeated, as columns 1 and 3"):
        read_rows(write_rows([*rows, ["Asian", "Hired", "White"]]))


def test_blank_corner_is_part_of_the_header(write_file):
    path = write_file(COUNTS)
    assert preview_file(path).columns == ["column 1", "n", "hired"]
    rows, source = read_source(path, {"race": "groups", "n": "total", "hired": "selected"})
    assert rows[0] == ("Black", "40", "12")
    assert source.notes == ["Read the unnamed first column as 'race'."]


def test_blank_corner_does_not_stand_in_for_a_misspelt_column(write_file):
    path = write_file(",race,n,hired\n0,Black,40,12\n1,White,80,48\n")
    with pytest.raises(InputError, match="Did you mean 'race'"):
        read_rows(path, {"rase": "groups", "n": "total", "hired": "selected"})


def test_locate_columns_selects_a_repeated_name_by_its_number():
    selection = ColumnSelection({"race (2)": "groups", "Race (1)": "by"})
    assert selection.locate_columns(["race", "id", "race"]) == {"race (2)": 2, "Race (1)": 0}
    with pytest.raises(InputError, match="There is no column"):
        selection.locate_columns(["race", "id"])
