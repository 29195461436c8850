import io

import openpyxl
import pytest

from evenhand import InputError
from evenhand.reporting.document import (
    Column,
    Estimate,
    Table,
)
from evenhand.reporting.escaping import escape_control_characters
from evenhand.reporting.renderers.formats import render_document
from tests.helpers import audit_counts
from tests.reporting.samples import (
    MARKUP_LABELS,
    make_document,
    wrap_in_document,
)


def load_workbook(document):
    return openpyxl.load_workbook(io.BytesIO(render_document(document, ".xlsx")))


def test_render_xlsx_writes_every_row_as_numbers():
    columns = [Column("Group"), Column("Rate", "percent"), Column("Ratio", "ratio", is_detail=True)]
    rows = [["007", 1 / 3, Estimate(0.7996, 0.5, 0.9)], ["B", None, Estimate(None)]]
    sheet = load_workbook(wrap_in_document(Table("Rates", columns, rows, max_rows=1)))["Rates"]
    assert list(sheet.values)[2:] == [
        ("Group", "Rate", "Ratio", "Ratio, low", "Ratio, high"),
        ("007", pytest.approx(1 / 3, abs=1e-15), 0.7996, 0.5, 0.9),
        ("B", "n/a", "n/a", "n/a", "n/a"),
    ]
    assert [sheet[cell].number_format for cell in ("B4", "C4")] == ["#,##0.0%", "#,##0.0000"]


def test_render_xlsx_keeps_labels_as_text():
    workbook = load_workbook(make_document(MARKUP_LABELS))
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert [row[0] for row in workbook.worksheets[1].values][3:] == escape_control_characters(
        MARKUP_LABELS
    )


def test_render_xlsx_writes_each_table_to_a_distinct_sheet():
    titles = ["Summary", "History", "a/b", "A:B", "'", "", "x" * 40, "x" * 41]
    workbook = load_workbook(
        wrap_in_document(*(Table(title, [Column("Group")], [["A"]]) for title in titles))
    )
    assert [sheet["A1"].value or "" for sheet in workbook.worksheets[1:]] == titles


def test_render_xlsx_rejects_a_table_that_a_sheet_cannot_hold(monkeypatch):
    monkeypatch.setattr("evenhand.reporting.renderers.xlsx._MAX_SHEET_ROW_COUNT", 20)
    result = audit_counts({f"group {index}": (50, 100) for index in range(20)})
    with pytest.raises(InputError, match="has 20 rows"):
        result.to_bytes(".xlsx")
