import json

import duckdb
import polars as pl
import pytest

import evenhand
from evenhand import InputError
from evenhand.cli import main

STAGES = {"last": ["Applied", "Screen", "Offer"]}
FURTHEST = pl.DataFrame(
    {
        "sex": ["F"] * 3 + ["M"] * 3,
        "last": ["Applied", "screen ", "Offer"] * 2,
        "n": [100, 90, 10, 100, 50, 50],
    }
)


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
def test_furthest_stage_equals_one_column_for_each_stage(engine):
    columns = FURTHEST.with_columns(
        Screen=pl.Series([0, 1, 1] * 2), Offer=pl.Series([None, 0, 1] * 2)
    )
    expected = evenhand.audit(columns, "sex", stages=["Screen", "Offer"], favorable=1, count="n")
    data = FURTHEST if engine == "polars" else duckdb.from_arrow(FURTHEST.to_arrow())
    result = evenhand.audit(data, "sex", furthest_stage=STAGES, count="n")
    assert result.verdict == "disparity"
    assert result.record.tables == expected.record.tables
    assert result.to_dict()["stages"] == expected.to_dict()["stages"]
    assert evenhand.verify(result, data).matches


def test_furthest_stage_rejects_an_unlisted_value_unless_excluded():
    data = pl.concat(
        [FURTHEST, pl.DataFrame({"sex": "F", "last": ["Withdrew"] * 12, "n": 1}, FURTHEST.schema)]
    )
    with pytest.raises(InputError, match=r"not among the stages.*'Withdrew' \(12\)"):
        evenhand.audit(data, "sex", furthest_stage=STAGES, count="n")
    result = evenhand.audit(data, "sex", furthest_stage=STAGES, count="n", exclude="Withdrew")
    assert (result.record.people, sum(result.record.rows.excluded.values())) == (400, 12)


def test_command_takes_numbers_as_stages(write_file, capsys):
    path = write_file("sex,last\n" + "F,1\nF,2\nM,2\n" * 40)
    options = ["--group", "sex", "--furthest-stage", "last=1,2", "--format", "json"]
    assert main(["audit", str(path), *options]) == 0
    assert json.loads(capsys.readouterr().out)["favorable"] == 80


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"furthest_stage": {"last": ["Applied"]}}, "2 or more distinct stages"),
        ({"furthest_stage": STAGES, "favorable": "Offer"}, "not both"),
    ],
)
def test_furthest_stage_rejects_invalid_settings(keywords, message):
    with pytest.raises(InputError, match=message):
        evenhand.audit(FURTHEST, "sex", **keywords)


def test_furthest_stage_counts_a_merged_label_as_its_stage():
    data = FURTHEST.with_columns(pl.col("last").replace("screen ", "Failed screen"))
    settings = {"groups": "sex", "furthest_stage": STAGES, "count": "n"}
    result = evenhand.audit(data, **settings, merge={"last": {"Failed screen": "Screen"}})
    assert result.to_dict()["stages"] == evenhand.audit(FURTHEST, **settings).to_dict()["stages"]


@pytest.mark.parametrize("exclude", ["Withdrew", "last=withdrew", {"last": ["Withdrew"]}])
def test_furthest_stage_counts_an_excluded_value_under_its_label(exclude):
    withdrawn = pl.DataFrame({"sex": ["F", "M"] * 6, "last": "Withdrew", "n": 1}, FURTHEST.schema)
    data = pl.concat([FURTHEST, withdrawn])
    result = evenhand.audit(data, "sex", furthest_stage=STAGES, count="n", exclude=exclude)
    assert (result.record.people, result.record.rows.excluded) == (400, {"excluded Withdrew": 12})
    assert not any(note.startswith("No row has") for note in result.record.notes)
    assert evenhand.verify(result, data).matches


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
def test_furthest_stage_excludes_by_another_column(engine):
    withdrawn = FURTHEST.with_columns(n=pl.lit(2, pl.Int64), status=pl.lit("withdrew "))
    rows = pl.concat([FURTHEST.with_columns(status=pl.lit("Closed")), withdrawn])
    data = rows if engine == "polars" else duckdb.from_arrow(rows.to_arrow())
    settings = {"groups": "sex", "furthest_stage": STAGES, "count": "n"}
    result = evenhand.audit(data, **settings, exclude=["status=Withdrew", "status=Active"])
    assert (result.record.people, result.record.favorable) == (400, 60)
    assert list(result.record.rows.excluded) == ["excluded status=Withdrew"]
    assert any("status=Active" in note for note in result.record.notes)
    assert evenhand.verify(result, data).matches
    controlled = evenhand.audit(data, **settings, exclude="status=Withdrew", controls="status")
    assert controlled.record.people == 400
    with pytest.raises(InputError, match="statsu"):
        evenhand.audit(data, **settings, exclude="statsu=Withdrew")
