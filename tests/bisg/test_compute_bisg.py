import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand import InputError
from evenhand.cli import main

COLUMNS = ["p_white", "p_black", "p_hispanic", "p_api", "p_aian", "p_multiracial"]
SURNAME_CSV = """\
name,rank,count,prop100k,cum_prop100k,pctwhite,pctblack,pctapi,pctaian,pct2prace,pcthispanic
SMITH,1,9,1,1,70,24,1,1,2,2
GARCIA,2,9,1,2,5,1,1,1,0,92
OBRIEN,3,9,1,3,94,(S),1,(S),1,2
DELACRUZ,4,9,1,4,4,1,20,0,1,74
LE,5,9,1,5,0,0,100,0,0,0
NULL,6,9,1,6,90,4,1,1,2,2
NA,7,9,1,7,4,1,90,1,2,2
SORENSEN,8,9,1,8,95,1,1,1,1,1
ALL OTHER NAMES,0,9,1,9,66,9,8,1,2,14
"""


def make_areas(code_column="ZCTA5", codes=("02134", "60601", "00601", "99999")):
    counts = pl.DataFrame(
        [(60, 10, 20, 0, 5, 5), (40, 90, 30, 20, 5, 15), (0, 0, 900, 0, 0, 0), (0,) * 6],
        evenhand.datasets.bisg_tables()[1].columns[1:7],
        orient="row",
    )
    empty_columns = evenhand.datasets.bisg_tables()[1].columns[7:]
    return counts.with_columns(pl.Series(code_column, codes), **dict.fromkeys(empty_columns, 0))


@pytest.fixture
def surname_path(tmp_path):
    path = tmp_path / "names.csv"
    path.write_text(SURNAME_CSV)
    return path


@pytest.fixture
def estimate(surname_path):
    def estimate_rows(names, codes, **tables):
        tables = {"surname_table": surname_path, "geography_table": make_areas()} | tables
        people = pl.DataFrame({"name": names, "area": codes})
        return evenhand.compute_bisg(people, surname="name", geography="area", **tables)

    return estimate_rows


def test_probabilities_match_the_cfpbs_own_output(real_data):
    expected = pl.read_csv(real_data / "bisg/cfpb_expected.csv")
    races = ["white", "black", "hispanic", "api", "aian", "mult_other"]
    names = [chr(65 + index // 26) + chr(65 + index % 26) + "X" for index in range(len(expected))]
    surnames = expected.select(
        (100 * pl.col(f"surname_{race}")).alias(f"pct{race.replace('mult_other', '2prace')}")
        for race in races
    ).with_columns(name=pl.Series(names))
    rows = evenhand.compute_bisg(
        {"name": names, "zip": expected["zcta"]},
        surname="name",
        geography="zip",
        surname_table=surnames,
        geography_table=real_data / "bisg/zip_over18_race_dec10.dta",
    )
    expected_values = expected.select(f"expected_{race}" for race in races)
    np.testing.assert_allclose(rows[COLUMNS], expected_values, rtol=0, atol=1e-6)


def test_top_1000_list_is_read_as_published(real_data, estimate):
    table = real_data / "bisg/census_surnames_top1000.csv"
    rows = estimate(["Smith"], [""], surname_table=table)
    assert rows[COLUMNS].row(0) == pytest.approx([0.709, 0.231, 0.024, 0.005, 0.009, 0.022])


def test_each_source_yields_its_own_probabilities(estimate):
    rows = estimate(
        ["Smith", "OBrien", "Unlisted", None, "Le", "Smith", "Smith", "All Other Names"],
        ["02134", "11111", "02134", None, "02134", "00601", "99999", ""],
    )
    product = np.array([70 * 0.6, 24 * 0.1, 2 * 0.4, 0, 0.5, 2 * 0.25])
    assert rows[COLUMNS].row(0) == pytest.approx(product / product.sum())
    assert rows[COLUMNS].row(1) == pytest.approx([0.94, 0.01, 0.02, 0.01, 0.01, 0.01])
    assert rows[COLUMNS].row(2) == pytest.approx([0.6, 0.1, 0.2, 0, 0.05, 0.05])
    assert rows[COLUMNS].row(3) == (None,) * 6
    assert rows["p_api"][4] == 1
    assert rows["bisg_source"].to_list() == [
        *("both", "surname", "geography", "none", "surname", "surname", "surname", "none")
    ]


def test_spellings_match_the_listed_surname(estimate):
    expected = {
        " garcía, Jr. ": "GARCIA",
        "Garcia Smith": "GARCIA",
        "Smith – Garcia III": "SMITH",
        "Unlisted-Garcia": "GARCIA",
        "J. Smith M.D.": "SMITH",
        "O’Brien": "OBRIEN",
        "O Brien": "OBRIEN",
        "de la Cruz": "DELACRUZ",
        "Sørensen": "SORENSEN",
        "Unlisted, Garcia": "UNLISTED",
        "Le Unlisted": "UNLISTED",
        "N/A": "UNLISTED",
        "NA": "UNLISTED",
    }
    codes = ["60601"] * len(expected)
    rows = estimate(list(expected), codes)
    assert rows[COLUMNS].equals(estimate(list(expected.values()), codes)[COLUMNS])
    assert set(estimate(["Null", "Na"], codes[:2])["bisg_source"]) == {"both"}


@pytest.mark.parametrize(
    "codes",
    [
        ["2134", "02134-1234", "021341234", "21341234", " 02134 1234", "2134.0"],
        ["'02134", '="02134"', "MA 02134-1234"],
        [2134, 21341234],
        [2134.0],
    ],
)
def test_zip_code_formats_match_one_area(estimate, codes):
    rows = estimate([""] * len(codes), codes)
    assert rows["p_white"].to_list() == pytest.approx([0.6] * len(codes))
    assert rows["area"].to_list() == codes


@pytest.mark.parametrize("column, suffix", [("GEOID10_Tract", ""), ("GEOID20_BlkGrp", "1")])
def test_tracts_and_block_groups_match_without_their_leading_zero(estimate, column, suffix):
    codes = [f"{state}001020100{suffix}" for state in ("01", "36", "72", "48")]
    rows = estimate([""] * 4, list(map(int, codes)), geography_table=make_areas(column, codes))
    assert rows["p_white"].to_list() == pytest.approx([0.6, 0.2, None, None])


@pytest.mark.parametrize(
    "areas, message",
    [
        (make_areas().drop("NH_API_Other"), "no column 'NH_API_Other'"),
        (make_areas().with_columns(NH_Other_alone=-1), "numbers of 0 or more"),
        (make_areas().with_columns(NH_White_Other=50), "must include"),
        (pl.concat([make_areas()] * 2), "repeats"),
        (make_areas().head(1), "whole national table"),
    ],
)
def test_invalid_area_table_is_rejected(estimate, areas, message):
    with pytest.raises(InputError, match=message) as error:
        estimate(["Smith"], ["02134"], geography_table=areas)
    assert error.value.field == "geography_table"


def test_surname_shares_must_be_percentages(estimate, surname_path):
    surname_path.write_text(SURNAME_CSV.replace("70,24", "0.7,0.24"))
    with pytest.raises(InputError, match="'SMITH' do not add up"):
        estimate(["Smith"], ["02134"])


def test_column_of_full_names_is_rejected(estimate):
    with pytest.raises(InputError, match="a given name could be taken"):
        estimate(["Jordan Garcia"] * 60, ["60601"] * 60)
    assert set(estimate(["Garcia, Ana M"] * 60, ["60601"] * 60)["bisg_source"]) == {"both"}


def test_column_of_double_surnames_is_matched(estimate):
    names = ["Garcia Smith", "Smith Garcia", "De La Garcia"] * 20
    assert set(estimate(names, ["60601"] * 60)["bisg_source"]) == {"both"}


def test_column_with_no_match_is_rejected(estimate):
    with pytest.raises(InputError, match="No value of 'area'"):
        estimate(["Smith"] * 100, ["01001020100"] * 100)


def test_command_keeps_every_cell_and_no_input_is_overwritten(surname_path, monkeypatch, capsys):
    monkeypatch.chdir(surname_path.parent)
    make_areas().write_parquet("areas.parquet")
    lines = ["id,name,zip,rate", "007,Smith,02134,1.50", "008,=1+1,02134,-2"]
    surname_path.with_name("people.csv").write_text("\n".join(lines))
    options = ["--surname", "name", "--geography", "zip", "--surname-table", "names.csv"]
    options += ["--geography-table", "areas.parquet", "--out"]
    assert main(["bisg", "people.csv", *options, "out.csv"]) == 0
    assert pl.read_csv("out.csv", infer_schema=False)[:, :4].rows() == [
        ("007", "Smith", "02134", "1.50"),
        ("008", "'=1+1", "02134", "-2"),
    ]
    assert "From the area alone 1 50.0%" in " ".join(capsys.readouterr().out.split())
    assert main(["bisg", "people.csv", *options, "names.csv"]) == 2
    assert main(["bisg", "out.csv", *options, "again.csv"]) == 2
    assert "already has 'p_white'" in capsys.readouterr().err


def test_ll144_refuses_estimated_groups(hires_path, capsys):
    policy = hires_path.with_name("policy.toml")
    policy.write_text('probabilities = { Black = "p_black", White = "p_white" }')
    with pytest.raises(InputError, match="FAQ on Local Law 144 bars imputed"):
        evenhand.ll144(hires_path, policy=policy)
    assert main(["ll144", str(hires_path), "--probability", "Black=p_black"]) == 2
    assert "bars imputed" in capsys.readouterr().err


def test_reference_tables_are_read_like_any_saved_file(estimate, tmp_path):
    areas = make_areas().with_columns(pl.exclude("ZCTA5") * 50)
    saved_areas = areas.with_columns(
        pl.exclude("ZCTA5").cast(pl.String).str.replace(r"(\d)(\d{3})$", "$1.$2")
    )
    saved_areas.write_csv(tmp_path / "areas.csv", separator=";")
    (tmp_path / "spaced.csv").write_text(SURNAME_CSV.replace(",", " , "))
    people = (["Smith", "OBrien"], ["02134", "60601"])
    rows = estimate(
        *people, geography_table=tmp_path / "areas.csv", surname_table=tmp_path / "spaced.csv"
    )
    assert rows.equals(estimate(*people, geography_table=areas))
