"""People with several rows are found on every kind of input, and nothing else is taken for them."""

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.cli import main
from evenhand.config.features import AuditSettings, RowSettings
from evenhand.exceptions import InputError
from evenhand.io import file_source, id_hashing
from evenhand.io.opening import open_source
from evenhand.preprocessing import repeated_people
from evenhand.preprocessing.columns import materialize_source
from evenhand.preprocessing.row_loader import get_row_columns, load_rows
from tests.conftest import get_shared_directory

PASSED = {"decision": "result", "favorable": "Pass"}


def make_rows(column="candidate_id", person_count=200, repeat_count=4):
    index = pl.int_range(pl.len())
    people = pl.DataFrame({column: [f"C{number}" for number in range(person_count)]}).with_columns(
        sex=pl.when(index % 2 == 0).then(pl.lit("F")).otherwise(pl.lit("M")),
        result=pl.when(index % 100 < 22 + 8 * (index % 2))
        .then(pl.lit("Pass"))
        .otherwise(pl.lit("Fail")),
    )
    return pl.concat([people] * repeat_count)


def get_repeated_people(data, **keywords):
    return evenhand.audit(data, "sex", **PASSED, **keywords).record.repeated_people


def test_audit_of_repeat_applicants_is_inconclusive():
    path = get_shared_directory("cases") / "repeat_applicants.csv"
    result = evenhand.audit(path, "sex", **PASSED)
    assert result.verdict == "inconclusive"
    assert sorted(group.rate for group in result.tables[0].groups) == pytest.approx([0.22, 0.3])
    assert "200 people on 800 rows" in str(result)
    assert evenhand.audit(path, "sex", **PASSED, person_id=False).verdict == "disparity"


@pytest.mark.parametrize("column", ["candidate_id", "EmployeeID", "Email", "personid", "id"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson"])
def test_link_repeated_rows_detects_an_id_in_a_file(tmp_path, column, suffix):
    path = tmp_path / f"rows.{suffix}"
    getattr(make_rows(column), f"write_{suffix}")(path)
    found = get_repeated_people(path)
    assert (found.column, found.rows, found.people, found.detected) == (column, 800, 200, True)


def test_link_repeated_rows_matches_ids_across_file_formats(tmp_path):
    rows = make_rows(repeat_count=1)
    rows.write_csv(tmp_path / "a.csv")
    rows.head(100).write_parquet(tmp_path / "b.parquet")
    assert get_repeated_people([tmp_path / "a.csv", tmp_path / "b.parquet"]).people == 200


@pytest.mark.parametrize("placeholder", [None, "N/A", "unknown"])
def test_link_repeated_rows_takes_each_null_id_as_a_person(tmp_path, placeholder):
    anonymous = make_rows(repeat_count=1).with_columns(candidate_id=pl.lit(placeholder, pl.String))
    rows = pl.concat([make_rows(), anonymous])
    rows.write_csv(tmp_path / "rows.csv")
    assert get_repeated_people(rows).people == 400
    assert get_repeated_people(tmp_path / "rows.csv").people == 400


def test_link_repeated_rows_ignores_ids_of_other_things():
    assert get_repeated_people(make_rows("job_id")) is None
    assert get_repeated_people(make_rows(repeat_count=1)) is None
    mixed_ids = np.random.default_rng(0).integers(0, 200, 800)
    assert get_repeated_people(make_rows().with_columns(candidate_id=mixed_ids)) is None


def test_link_repeated_rows_uses_a_named_column_of_any_name():
    found = get_repeated_people(make_rows("who"), person_id="who")
    assert (found.people, found.detected) == (200, False)


def test_link_repeated_rows_counts_only_the_rows_that_are_used():
    withdrawn = make_rows(person_count=300).with_columns(result=pl.lit("Withdrew"))
    found = get_repeated_people(pl.concat([make_rows(), withdrawn]), exclude="Withdrew")
    assert (found.rows, found.people) == (800, 200)


def test_link_repeated_rows_is_exact_after_detection_in_a_sample(monkeypatch):
    monkeypatch.setattr(repeated_people, "MAX_DETECTION_ROW_COUNT", 100)
    found = get_repeated_people(make_rows())
    assert (found.people, found.estimated) == (200, False)


@pytest.mark.parametrize(("repeat_count", "has_ids"), [(1, False), (2, True)])
def test_open_source_keeps_the_ids_of_a_large_file_only_if_they_repeat(
    tmp_path, monkeypatch, repeat_count, has_ids
):
    monkeypatch.setattr(file_source, "MIN_BYTES_TO_SAMPLE_IDS", 0)
    monkeypatch.setattr(id_hashing, "MAX_SAMPLED_ID_COUNT", 50)
    paths = [tmp_path / f"{index}.csv" for index in range(repeat_count)]
    for index, path in enumerate(paths):
        make_rows(person_count=200 + index, repeat_count=1).write_csv(path)
    with open_source(paths, {"sex": "groups"}, AuditSettings()) as source:
        assert ("candidate_id" in source.frame.collect_schema()) == has_ids
        assert source.row_count == (401 if has_ids else 200)
    assert (get_repeated_people(paths) is not None) == has_ids


def test_load_rows_yields_each_person_one_code():
    settings = RowSettings(groups=("sex",), decision="result", favorable=("Pass",))
    with open_source(make_rows(), get_row_columns(settings), include_all_columns=True) as source:
        dataset = load_rows(materialize_source(source), settings)
    assert dataset.person_codes.tolist() == list(range(200)) * 4


def test_person_id_rejects_true_and_count_tables():
    with pytest.raises(InputError, match="column name or False"):
        get_repeated_people(make_rows(), person_id=True)
    with pytest.raises(InputError, match="person_id or count"):
        get_repeated_people(make_rows().with_columns(n=2), person_id="candidate_id", count="n")


def test_no_person_id_flag_turns_detection_off(tmp_path, capsys):
    make_rows().write_csv(path := tmp_path / "rows.csv")
    arguments = [
        "audit",
        str(path),
        "--group",
        "sex",
        "--decision",
        "result",
        "--favorable",
        "Pass",
    ]
    main(arguments)
    assert "200 people on 800 rows" in capsys.readouterr().out
    main([*arguments, "--no-person-id"])
    assert "800 people" in capsys.readouterr().out


@pytest.mark.parametrize("value", [None, ""])
def test_blank_person_id_column_is_rejected(value):
    frame = pl.DataFrame({"g": list("AABB"), "d": [0, 1] * 2, "pid": [value] * 4})
    with pytest.raises(evenhand.InputError, match="'pid' is blank"):
        evenhand.audit(frame, "g", decision="d", favorable=1, person_id="pid")
