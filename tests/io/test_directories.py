import deltalake
import polars as pl
import pytest

from evenhand.exceptions import InputError
from tests.io.helpers import CSV, FRAME, ROWS, read_rows, read_source

LONG_FRAME = pl.concat([FRAME] * 15)


@pytest.fixture
def delta_directory(tmp_path):
    directory = tmp_path / "my hires"
    deltalake.write_deltalake(directory, LONG_FRAME, partition_by="race")
    deltalake.write_deltalake(directory, FRAME, mode="overwrite", partition_by="race")
    return directory


def test_delta_table_is_read_without_its_removed_files(delta_directory):
    rows, source = read_source(delta_directory)
    assert sorted(rows) == sorted(ROWS)
    assert source.name == "my hires"


def test_files_of_a_delta_table_are_rejected(delta_directory):
    for data in (delta_directory.parent, delta_directory / "**" / "*.parquet"):
        with pytest.raises(InputError, match="belong to a Delta Lake table"):
            read_rows(data)


def test_delta_table_with_a_missing_file_is_rejected(delta_directory):
    for path in delta_directory.glob("race=White/*"):
        path.unlink()
    with pytest.raises(InputError, match="missing or not local"):
        read_rows(delta_directory)


def test_uncommitted_spark_files_are_not_read(tmp_path):
    (tmp_path / "_temporary" / "0").mkdir(parents=True)
    FRAME.write_parquet(tmp_path / "part-0.parquet")
    FRAME.write_parquet(tmp_path / "_temporary" / "0" / "part-1.parquet")
    for data in (tmp_path, tmp_path / "**" / "*.parquet", list(tmp_path.rglob("*.parquet"))):
        assert read_rows(data) == ROWS


def test_text_files_in_subdirectories_are_read_or_reported(write_file, tmp_path):
    write_file(CSV, "2025/a.csv")
    write_file(CSV + "Asian,Hired\n", "2026/a.csv")
    assert len(read_rows(tmp_path)) == 5
    write_file(CSV + "Black,Hired\n", "all.csv")
    with pytest.raises(InputError, match=r"2 more in subdirectories, such as '2025/a\.csv'"):
        read_rows(tmp_path)


@pytest.mark.parametrize(
    ("frame", "name", "method_name"),
    [
        (FRAME, "hires.xlsx", "write_excel"),
        (LONG_FRAME, "final.xlsx", "write_excel"),
        (LONG_FRAME, "final.parquet", "write_parquet"),
    ],
)
def test_table_in_two_formats_is_rejected(frame, name, method_name, tmp_path):
    frame.write_csv(tmp_path / "hires.csv")
    getattr(frame, method_name)(tmp_path / name)
    with pytest.raises(InputError, match="holds the same table as") as caught:
        read_rows(tmp_path)
    assert str(tmp_path) not in str(caught.value)


def test_different_tables_in_two_formats_are_read(tmp_path):
    LONG_FRAME.write_csv(tmp_path / "june.csv")
    LONG_FRAME.reverse().write_excel(tmp_path / "july.xlsx")
    assert len(read_rows(tmp_path)) == 60
