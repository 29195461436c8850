from evenhand.io.preview import NO_HEADER_INDEX, preview_file
from tests.io.helpers import ROWS, SHEET_ROWS, write_workbook


def test_preview_file_finds_the_header_without_column_names(write_file):
    path = write_file("Applicant flow;;\nRun on 3 March\n\nid;race;status\n1;White;Hired\n")
    preview = preview_file(path)
    assert (preview.sheets, preview.columns) == ([], ["id", "race", "status"])
    assert preview.sample.rows() == [("1", "White", "Hired")]


def test_preview_file_ignores_a_trailing_separator(write_file):
    assert preview_file(write_file("race,status,\nWhite,Hired,\n")).columns == ["race", "status"]


def test_preview_file_selects_the_largest_sheet(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=[["Title"], *SHEET_ROWS])
    preview = preview_file(path)
    assert (preview.sheets, preview.sheet) == (["Notes", "Data"], "Data")
    assert preview.sample.rows() == ROWS


def test_preview_file_uses_the_given_header_index(write_file):
    path = write_file("Hiring,2026\nrace,status\nWhite,Hired\n")
    assert preview_file(path).header_index == 0
    assert preview_file(path, header_index=1).sample.to_dicts() == [
        {"race": "White", "status": "Hired"}
    ]
    preview = preview_file(path, header_index=NO_HEADER_INDEX)
    assert (preview.columns, preview.sample.height) == (["column 1", "column 2"], 3)
