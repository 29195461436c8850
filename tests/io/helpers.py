"""One small table, writers for it in each format, and readers for what `open_source` yields."""

import sqlite3
from contextlib import closing

import duckdb
import polars as pl
import xlsxwriter

from evenhand.config.groups import ReadSettings
from evenhand.io.opening import open_source

CSV = "race,status\nWhite,Hired\nBlack,Rejected\n"
ROWS = [("White", "Hired"), ("Black", "Rejected")]
FRAME = pl.DataFrame(ROWS, ["race", "status"], orient="row")
SHEET_ROWS = [FRAME.columns, *ROWS]


def read_source(data, columns=None, *, include_all_columns=False, **settings):
    """Return the rows of `data` and its Source."""
    columns = columns or {"race": "groups", "status": "decision"}
    with open_source(
        data, columns, ReadSettings(**settings), include_all_columns=include_all_columns
    ) as source:
        return source.collect(source.frame).rows(), source


def read_rows(data, columns=None, **options):
    rows, _ = read_source(data, columns, **options)
    return rows


def parse_column(parser, data, settings, **options):
    """Apply `parser` to a list of values, or to the column "x" of a file."""
    data = pl.DataFrame({"x": data}) if isinstance(data, list) else data
    with open_source(data, {"x": "score"}, ReadSettings(**settings)) as source:
        expression = parser(source, "x", field="score", **options)
        return source.collect(source.frame.select(expression))["x"].to_list()


def write_workbook(path, **rows_by_sheet):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        for name, rows in rows_by_sheet.items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(row_index, 0, row)
    return path


def write_sqlite(path, table="people"):
    with closing(sqlite3.connect(path)) as connection:
        FRAME.to_pandas().to_sql(table, connection, index=False)


def write_duckdb(path, table="people"):
    with duckdb.connect(path) as connection:
        connection.register("staged", FRAME.to_arrow())
        escaped_name = table.replace('"', '""')
        connection.execute(f'CREATE TABLE "{escaped_name}" AS FROM staged')
