import gzip
import hashlib
import io
import subprocess
import sys
import tempfile

import pandas as pd
import polars as pl
import pytest
import xlwt

from evenhand.exceptions import InputError
from evenhand.io.opening import open_source
from tests.io.helpers import CSV, FRAME, ROWS, SHEET_ROWS, read_rows, write_duckdb, write_sqlite


def write_xls(path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for row_index, row in enumerate(SHEET_ROWS):
        for column_index, cell in enumerate(row):
            sheet.write(row_index, column_index, cell)
    workbook.save(path)


WRITERS = {
    "parquet": FRAME.write_parquet,
    "arrow": FRAME.write_ipc,
    "jsonl": FRAME.write_ndjson,
    "jsonl.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_ndjson().encode())),
    "xlsx": FRAME.write_excel,
    "xls": write_xls,
    "ods": lambda path: FRAME.to_pandas().to_excel(path, index=False),
    "sqlite": write_sqlite,
    "duckdb": write_duckdb,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_open_source_detects_each_format_and_leaves_the_file_unchanged(suffix, tmp_path):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](path)
    content = path.read_bytes()
    assert read_rows(path) == ROWS
    assert read_rows(path.rename(tmp_path / "[odd] name.csv")) == ROWS
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("suffix", WRITERS)
def test_open_source_rejects_a_truncated_file(suffix, tmp_path):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(InputError):
        read_rows(path)


def test_open_source_concatenates_several_files(write_file, tmp_path):
    first_path = write_file(CSV, "a.csv")
    second_path = write_file("Status;x;Race\nHired;1;Asian\n", "b.csv")
    for ignored_name in ("~$a.xlsx", ".hidden.csv", "README.txt"):
        write_file("x", ignored_name)
    for data in (tmp_path, tmp_path / "*.csv", [first_path, str(second_path), tmp_path / "a.*"]):
        assert read_rows(data) == [*ROWS, ("Asian", "Hired")]
    write_file("race\nWhite\n", "c.csv")
    with pytest.raises(InputError, match=r"c\.csv.*no column 'status'") as caught:
        read_rows(tmp_path)
    assert caught.value.field == "decision"


def test_open_source_reads_partition_keys_and_unifies_dtypes(tmp_path):
    pl.DataFrame({"race": ["007", None], "status": [1, 0]}).write_parquet(
        tmp_path, partition_by="race"
    )
    pl.DataFrame({"race": ["A/B"], "status": ["1"]}).write_parquet(tmp_path, partition_by="race")
    assert set(read_rows(tmp_path)) == {("007", "1"), (None, "0"), ("A/B", "1")}


def test_open_source_finds_parquet_files_with_an_uppercase_suffix(tmp_path):
    FRAME.write_parquet(tmp_path / "PART.PARQUET")
    assert read_rows(tmp_path) == ROWS


def test_open_source_suggests_a_similar_file_name(write_file, tmp_path):
    write_file(CSV, "hiring.csv")
    with pytest.raises(InputError, match=r"Did you mean 'hiring\.csv'"):
        read_rows(tmp_path / "hirng.csv")


def test_open_source_rejects_a_url():
    with pytest.raises(InputError, match="no network call"):
        read_rows("https://example.invalid/data.csv")


def test_open_source_rejects_html_with_a_spreadsheet_suffix(write_file):
    with pytest.raises(InputError, match="web page"):
        read_rows(write_file("<html><table><tr><td>race", "export.xls"))


def test_open_source_rejects_a_duplicate_file_unless_it_has_no_rows(write_file):
    header = "race,status\n"
    paths = [
        write_file(header, "may.csv"),
        write_file(header, "june.csv"),
        write_file(header + "White,Hired\n", "july.csv"),
        write_file(header + "Black,Hired\n", "august.csv"),
    ]
    assert len(read_rows(paths)) == 2
    with pytest.raises(InputError, match=r"july \(1\).csv.*copy of.*july.csv"):
        read_rows([*paths, write_file(header + "White,Hired\n", "july (1).csv")])


def test_open_source_copies_stdin_to_a_private_directory_and_removes_it(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    with open_source("-", {"race": "groups"}) as source:
        assert (source.name, source.row_count) == ("standard input", 2)
        assert source.get_sha256() == hashlib.sha256(CSV.encode()).hexdigest()
        assert [directory.stat().st_mode & 0o777 for directory in tmp_path.iterdir()] == [0o700]
    assert not list(tmp_path.iterdir())


def test_get_sha256_ignores_the_order_of_files(write_file):
    paths = [write_file(CSV, "a.csv"), write_file(CSV + "Asian,Hired\n", "b.csv")]
    lines = sorted(hashlib.sha256(path.read_bytes()).hexdigest() + "\n" for path in paths)
    digest = hashlib.sha256("".join(lines).encode()).hexdigest()
    for data, expected in [(paths, digest), (paths[::-1], digest), (FRAME, None)]:
        with open_source(data, {"race": "groups"}) as source:
            assert source.get_sha256() == expected


def test_open_source_propagates_an_error_that_no_engine_raised():
    with pytest.raises(KeyError), open_source(pd.DataFrame({"a": [1]}), {"a": "groups"}):
        raise KeyError("a")


def test_open_source_translates_an_engine_error_inside_its_block():
    frame = pl.LazyFrame({"a": ["x"]}).cast(pl.Int64)
    with pytest.raises(InputError, match="conversion"), open_source(frame, {"a": "f"}) as source:
        source.collect(source.frame)


def test_open_source_imports_no_heavy_library_for_csv(write_file):
    script = (
        "import sys; from evenhand.io.opening import open_source\n"
        "with open_source(sys.argv[1], {'a': 'groups'}) as s: s.collect(s.frame)\n"
        "print({'pandas', 'pyarrow', 'duckdb', 'fastexcel', 'sqlite3'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", script, write_file("a,b\n1,2\n")]
    assert subprocess.check_output(command, text=True).strip() == "set()"
