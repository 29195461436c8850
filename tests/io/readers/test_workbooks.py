import datetime
import re
import zipfile

import pytest
import xlsxwriter

from evenhand.exceptions import InputError, Parameter
from evenhand.io import limits
from tests.io.helpers import ROWS, SHEET_ROWS, read_rows, write_workbook


def test_select_sheet_finds_the_sheet_with_the_requested_columns(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx", Notes=[["race"]], Empty=[], Data=[["Title"], [], *SHEET_ROWS]
    )
    assert read_rows(path) == ROWS


def test_select_sheet_requires_a_name_if_several_sheets_match(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Q1=SHEET_ROWS, Q2=SHEET_ROWS[:2])
    with pytest.raises(InputError, match="'Q1', 'Q2'") as caught:
        read_rows(path)
    assert Parameter("sheet") in caught.value.hint
    assert read_rows(path, sheet="q2") == ROWS[:1]
    with pytest.raises(InputError, match="no sheet 'Q3'"):
        read_rows(path, sheet="Q3")


def test_read_sheet_keeps_precision_and_text_in_the_last_row(tmp_path):
    day = datetime.datetime(2026, 3, 1)
    cells = [["race", "status", "score", "day"], *[[1, 1, 1e-12, day]] * 2_000, ["X", 0, 0.5, day]]
    rows = read_rows(write_workbook(tmp_path / "a.xlsx", Data=cells), include_all_columns=True)
    assert rows[0] == ("1", 1, 1e-12, day)
    assert rows[-1] == ("X", 0, 0.5, day)


def test_read_sheet_keeps_na_in_a_column_of_numeric_codes(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Data=[["race", "status"], [1, True], ["NA", False]])
    assert read_rows(path) == [("1", "true"), ("NA", "false")]


def test_validate_workbook_size_rejects_a_huge_bounding_box(tmp_path):
    path = tmp_path / "declared.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "race")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(InputError, match="spans 17,179,869,184 cells"):
        read_rows(path)
    undeclared_path = tmp_path / "undeclared.xlsx"
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(undeclared_path, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, re.sub(rb"<dimension[^>]*>", b"", original.read(name)))
    with pytest.raises(InputError, match="spans 17,179,869,184 cells"):
        read_rows(undeclared_path)


def test_validate_workbook_size_limits_the_uncompressed_size(tmp_path, monkeypatch):
    path = write_workbook(tmp_path / "a.xlsx", Data=SHEET_ROWS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(1_000_000))
    monkeypatch.setattr(limits, "MAX_UNCOMPRESSED_WORKBOOK_BYTES", 500_000)
    with pytest.raises(InputError, match="uncompressed, and the limit is 500,000"):
        read_rows(path)


def test_validate_workbook_size_ignores_a_distant_cell_that_is_only_formatted(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(SHEET_ROWS):
            sheet.write_row(index, 0, row)
        sheet.write_blank("CV950000", None, workbook.add_format({"bold": True}))
    assert read_rows(tmp_path / "a.xlsx") == ROWS


def test_load_sheet_reads_a_spill_error_as_null(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx", Data=[[*SHEET_ROWS[0], "x"], [*ROWS[0], "=A9#"], ROWS[1]]
    )
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            content = source.read(name).replace(b'<c r="C2">', b'<c r="C2" t="e">')
            target.writestr(name, content.replace(b"</f><v>0</v>", b"</f><v>#SPILL!</v>"))
    assert b"#SPILL!" in (tmp_path / "b.xlsx").read_bytes()
    assert read_rows(tmp_path / "b.xlsx") == ROWS


def test_validate_workbook_size_rejects_a_stray_cell_in_an_ods_file(tmp_path):
    content = (
        '<table:table><table:table-row table:number-rows-repeated="299999"/><table:table-row>'
        '<table:table-cell table:number-columns-repeated="99"/>'
        '<table:table-cell office:value-type="string"/></table:table-row></table:table>'
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("content.xml", content)
    with pytest.raises(InputError, match="column CV and row 300000"):
        read_rows(tmp_path / "a.ods")
