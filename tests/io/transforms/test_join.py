import hashlib

import duckdb
import polars as pl
import pytest
import xlsxwriter

import evenhand
from evenhand import InputError, datasets
from evenhand.cli import main
from tests.io.helpers import read_rows, read_source

DECISIONS = "id,status\n7,Hired\n8,Rejected\n9,Hired\n7,Rejected\n,Hired\n"
HIRING = datasets.hiring(600)
SETTINGS = {"groups": "race", "decision": "model_decision", "favorable": "Advance"}
OPTIONS = ["--group", "race", "--decision", "model_decision", "--favorable", "Advance"]


@pytest.fixture
def read_joined(write_file):
    def read_files(people, decisions=DECISIONS, on=("id",)):
        columns = {"status": "decision", "race": "groups"}
        path = write_file(people, "people.csv")
        rows, source = read_source(write_file(decisions), columns, join=path, on=on)
        return pl.DataFrame(rows, source.frame.columns, orient="row")["race"].to_list(), source

    return read_files


@pytest.fixture
def split_paths(tmp_path):
    HIRING.drop("race", "sex").write_csv(tmp_path / "decisions.csv")
    HIRING.select("applicant_id", "race", "sex").reverse().write_excel(tmp_path / "people.xlsx")
    return tmp_path / "decisions.csv", tmp_path / "people.xlsx"


def test_join_keeps_every_row_and_reports_the_unmatched(read_joined):
    races, source = read_joined("ID,Race\n8,Black\n7,White\n5,Asian\n,Asian\n")
    assert races == ["White", "Black", None, "White", None]
    assert "blank: 2 of 5. Its entries that match no row: 2." in source.notes[0]


def test_join_ignores_leading_zeros_unless_they_distinguish_keys(read_joined):
    races, source = read_joined("id,race\n007,White\n 8.0 ,Black\n")
    assert races == ["White", "Black", None, "White", None]
    assert source.notes[1].endswith("are ignored: 2.")
    races, _ = read_joined("id,race\n007,White\n7,Asian\n008,Black\n")
    assert races == ["Asian", None, None, "Asian", None]


def test_join_matches_several_keys_with_different_names(read_joined):
    decisions = "id,year,status\n1,2025,Hired\n1,2026,Hired\n"
    people = "person,year,race\n1,2026,Black\n1,2025,White\n"
    assert read_joined(people, decisions, ("id=person", "year"))[0] == ["White", "Black"]


def test_join_accepts_a_repeated_key_only_with_the_same_values(read_joined):
    races, _ = read_joined("id,race,sent\n7,White,May\n7,White,June\n")
    assert races == ["White", None, None, "White", None]
    with pytest.raises(InputError, match=r"more than once.*: 1\..*data rows 1 and 3") as caught:
        read_joined("id,race\nSECRET,White\n8,Black\nSECRET,Asian\n")
    assert "secret" not in str(caught.value).lower()


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ("id,race\n1,White\n", "No row matches"),
        ("id,ethnicity\n7,White\n", "no column 'race'.*joined table has 'id', 'ethnicity'"),
        ("key,race\n7,White\n", "In the joined table: There is no column 'id'"),
        ("id,race,status\n8,White,Hired\n", "Both tables have the column 'status'.*data row 2"),
    ],
)
def test_join_rejects_with_the_cause(people, message, read_joined):
    with pytest.raises(InputError, match=message):
        read_joined(people)


def test_join_does_not_fetch_a_remote_table():
    people = pl.DataFrame({"id": [1], "race": ["White"]})
    with pytest.raises(InputError, match="in their engine"):
        read_rows(duckdb.sql("SELECT 1 AS id, 'Hired' AS status"), join=people, on=("id",))


def test_audit_joins_frames():
    people = HIRING.select("applicant_id", "race").to_pandas()
    result = evenhand.audit(HIRING.drop("race"), **SETTINGS, join=people, on="applicant_id")
    assert result.record.tables == evenhand.audit(HIRING, **SETTINGS).record.tables
    assert result.record.settings.join == "data frame"


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (evenhand.ll144, {"sex": "sex", "race": "race"}),
        (evenhand.monitor, {"groups": "race", "time": "date"}),
        (evenhand.diagnose, {"groups": "race"}),
    ],
)
def test_other_commands_give_the_findings_of_one_table(function, keywords, split_paths):
    keywords |= {"decision": "model_decision", "favorable": "Advance"}
    result = function(split_paths[0], **keywords, join=split_paths[1], on="applicant_id")
    expected = function(HIRING, **keywords)
    assert [f.text for f in result.findings] == [f.text for f in expected.findings]
    assert result.record.input.join_sha256


def test_record_identifies_the_joined_file_and_verify_repeats_the_join(split_paths, tmp_path):
    decisions, people = split_paths
    record_path = tmp_path / "audit.json"
    arguments = ["audit", str(decisions), *OPTIONS, "--join", str(people), "--on", "applicant_id"]
    assert main([*arguments, "--out", str(record_path)]) == 0
    digest = hashlib.sha256(people.read_bytes()).hexdigest()
    assert evenhand.load(record_path).record.input.join_sha256 == digest
    assert str(tmp_path) not in record_path.read_text()
    assert evenhand.verify(record_path, decisions).matches

    assert main([*arguments, "--out", str(people)]) == 2
    assert hashlib.sha256(people.read_bytes()).hexdigest() == digest

    moved = people.rename(tmp_path / "moved.xlsx")
    with pytest.raises(InputError, match=r"joined 'people\.xlsx'"):
        evenhand.verify(record_path, decisions)
    assert main(["verify", str(record_path), str(decisions), "--join", str(moved)]) == 0
    HIRING.select("applicant_id", "race").write_csv(tmp_path / "other.csv")
    assert not evenhand.verify(record_path, decisions, join=tmp_path / "other.csv").matches


def test_join_sheet_selects_among_sheets_that_have_the_key(tmp_path):
    path = tmp_path / "both.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        HIRING.drop("race").write_excel(workbook, "Decisions")
        HIRING.select("applicant_id", "race").reverse().write_excel(workbook, "People")
    settings = SETTINGS | {"join": path, "on": "applicant_id"}
    with pytest.raises(InputError, match=r"Several sheets.*Choose one with join_sheet"):
        evenhand.audit(path, **settings)
    result = evenhand.audit(path, **settings, join_sheet="People")
    assert result.record.tables == evenhand.audit(HIRING, **SETTINGS).record.tables
    with pytest.raises(InputError, match="join_sheet requires join"):
        evenhand.audit(HIRING, **SETTINGS, join_sheet="People")
