from types import SimpleNamespace

import polars as pl
import pyreadstat
import pytest

from evenhand.exceptions import InputError
from tests.io.helpers import FRAME, ROWS, read_rows, read_source

CODES = pl.DataFrame({"race": [1, 2, 3], "age": [30, 99, 41], "rating": [1, 5, 9]})
LABELS = {
    "race": {1: "White", 2: "Black"},
    "age": {99: "Refused"},
    "rating": {1: "Poor", 5: "Good", 9: "Not stated"},
}
WRITERS = [pyreadstat.write_dta, pyreadstat.write_sav]


@pytest.mark.parametrize("write", WRITERS)
def test_read_statistical_labels_categories_and_keeps_measurements(write, tmp_path):
    write(CODES, tmp_path / "data", variable_value_labels=LABELS)
    rows = read_rows(tmp_path / "data", {"RACE": "groups", "age": "groups", "rating": "score"})
    assert rows == [("White", 30, 1), ("Black", None, 5), ("3", 41, None)]


@pytest.mark.parametrize("version", [8, 12, 13, 15])
def test_detect_format_recognizes_each_stata_version(version, tmp_path):
    pyreadstat.write_dta(FRAME, tmp_path / "data", version=version)
    assert read_rows(tmp_path / "data") == ROWS


@pytest.mark.parametrize("version", [5, 8])
def test_read_statistical_reads_a_sas_transport_file(version, tmp_path):
    pyreadstat.write_xport(FRAME, tmp_path / "data.xpt", file_format_version=version)
    assert read_rows(tmp_path / "data.xpt") == ROWS


def test_read_statistical_reads_spss_missing_values_as_null(tmp_path):
    pyreadstat.write_sav(CODES, tmp_path / "a.zsav", missing_ranges={"age": [99]}, compress=True)
    assert read_rows(tmp_path / "a.zsav", {"age": "groups"}) == [(30,), (None,), (41,)]


def test_read_statistical_takes_sas_labels_from_the_catalog(write_file, monkeypatch):
    """No library writes sas7bdat or sas7bcat, so pyreadstat is mocked."""
    metadata = SimpleNamespace(
        column_names=CODES.columns,
        number_rows=3,
        variable_value_labels={},
        variable_to_label={"race": "RACEF"},
    )
    catalog = SimpleNamespace(value_labels={"RACEF": {1.0: "White", 2.0: "Black"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bdat", lambda *_, **__: (CODES * 1.0, metadata))
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, catalog))
    write_file(b"", "formats.sas7bcat")
    path = write_file(bytes(12) + b"\xc2\xea\x81\x60", "a.sas7bdat")
    rows, source = read_source(path, {"race": "groups"})
    assert rows == [("White",), ("Black",), ("3",)]
    assert "'formats.sas7bcat'" in source.notes[0]


@pytest.mark.parametrize("write", WRITERS)
def test_read_statistical_rejects_a_truncated_file(write, tmp_path):
    path = tmp_path / "data"
    write(pl.concat([FRAME] * 500), path)
    path.write_bytes(path.read_bytes()[:-3_000])
    with pytest.raises(InputError, match=r"Cannot read 'data'|truncated"):
        read_rows(path)
