import duckdb
import pytest

from evenhand.exceptions import InputError, Parameter
from tests.io.helpers import CSV, ROWS, read_rows, write_duckdb, write_sqlite


@pytest.mark.parametrize("write_table", [write_sqlite, write_duckdb])
def test_select_table_accepts_only_names_in_the_catalog(write_table, tmp_path):
    path = tmp_path / "my #1.db"
    unusual_name = 'odd "name"; --'
    write_table(path, unusual_name)
    write_table(path, "people")
    with pytest.raises(InputError, match=r"several tables.*'people'") as caught:
        read_rows(path)
    assert Parameter("table") in caught.value.hint
    with pytest.raises(InputError, match="no table"):
        read_rows(path, table="people where 1=0")
    assert read_rows(path, table=unusual_name) == ROWS
    assert read_rows(path, table="PEOPLE") == ROWS


def test_open_duckdb_denies_a_view_access_to_other_files(tmp_path, write_file):
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute(f"CREATE VIEW people AS FROM read_csv('{write_file(CSV)}', header=true)")
    with pytest.raises(InputError, match="Cannot access file"):
        read_rows(tmp_path / "a.duckdb")


@pytest.mark.parametrize("missing_byte_count", [1, 20, 4_096])
def test_read_sqlite_rejects_a_truncated_file(missing_byte_count, tmp_path):
    path = tmp_path / "a.db"
    write_sqlite(path)
    path.write_bytes(path.read_bytes()[:-missing_byte_count])
    with pytest.raises(InputError, match=r"truncated|malformed"):
        read_rows(path)
