import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest

import evenhand

PARTS = "race,sex,t,s\nW,M,120,50\nW,F,80,40\nB,M,90,30\nB,F,110,35\n"


def audit_text(tmp_path, text, groups):
    path = tmp_path / "counts.csv"
    path.write_text(text)
    return evenhand.audit(path, groups, total="t", selected="s").record


@pytest.mark.parametrize("groups", [["race"], ["race", "sex"]])
@pytest.mark.parametrize("grand_total", ["", ",,400,155\n"])
@pytest.mark.parametrize("label", ["Both", "", "NULL"])
def test_exact_subtotal_is_left_out(tmp_path, label, grand_total, groups):
    text = f"{PARTS}W,{label},200,90\nB,{label},200,65\n{grand_total}"
    record = audit_text(tmp_path, text, groups)
    assert record.people == 400
    assert record.rows.excluded == {"total row": 2 + bool(grand_total)}


@pytest.mark.parametrize(
    ("rows", "people"), [("W,,200,90\nB,,200,64\n", 800), ("W,,200,90\n", 600)]
)
def test_blank_label_stays_unless_every_group_adds_up(tmp_path, rows, people):
    assert audit_text(tmp_path, PARTS + rows, ["race"]).people == people


def test_two_categories_of_equal_size_both_stay(tmp_path):
    text = "race,site,t,s\nW,North,100,50\nW,,100,50\nB,North,100,30\nB,,100,30\n"
    assert audit_text(tmp_path, text, ["race"]).people == 400


def test_level_that_adds_up_for_most_groups_is_rejected(tmp_path):
    rows = "".join(
        f"{race},North,100,50\n{race},South,60,20\n{race},,{total},70\n"
        for race, total in zip("WBAH", (160, 160, 160, 161), strict=True)
    )
    with pytest.raises(evenhand.InputError, match="3 rows that are blank in 'site' are sums"):
        audit_text(tmp_path, f"race,site,t,s\n{rows}", ["race"])


def write_table(frame, kind, directory):
    path = directory / f"counts.{kind}"
    if kind == "frame":
        return frame
    if kind == "pandas":
        return frame.to_pandas()
    if kind == "relation":
        return duckdb.from_arrow(frame.to_arrow())
    if kind == "dta":
        frame.fill_null("").to_pandas().to_stata(path, write_index=False)
    elif kind == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_pandas().to_sql("counts", connection, index=False)
    elif kind == "parts":
        for index, part in enumerate(frame.iter_slices(3)):
            part.write_parquet(directory / f"part-{index}.parquet")
        return directory
    else:
        getattr(frame, f"write_{'excel' if kind == 'xlsx' else kind}")(path)
    return path


@pytest.mark.parametrize("label", ["Total", None])
@pytest.mark.parametrize(
    "kind",
    "csv xlsx parquet parts json ndjson dta sqlite frame pandas relation".split(),  # noqa: SIM905
)
def test_total_in_an_unused_column_is_left_out_of_every_source(kind, label, tmp_path):
    parts = pl.read_csv(PARTS.encode())
    totals = parts.group_by("race", maintain_order=True).agg(pl.col("t", "s").sum())
    frame = pl.concat([parts, totals.with_columns(sex=pl.lit(label, pl.String))], how="diagonal")
    data = write_table(frame, kind, tmp_path)
    record = evenhand.audit(data, ["race"], total="t", selected="s").record
    assert (record.people, record.favorable) == (400, 155)
    assert record.rows.excluded == {"total row": 2}


def make_people(seed, person_count):
    rng = np.random.default_rng(seed)
    levels = {
        "race": ["White", "Black", "Asian", None],
        "sex": ["Male", "Female", None],
        "site": ["North", "South", "East", None],
        "year": [2025, 2026],
        "hired": [0, 1],
    }
    return pl.DataFrame(
        {
            name: [values[index] for index in rng.integers(len(values), size=person_count)]
            for name, values in levels.items()
        }
    )


@pytest.mark.parametrize("groups", [["race"], ["race", "sex"]])
@pytest.mark.parametrize("has_null_categories", [False, True])
@pytest.mark.parametrize(
    "grouping",
    [
        "race, sex, site",
        "ROLLUP (race, sex, site)",
        "ROLLUP (site, race, sex)",
        "year, ROLLUP (race, sex, site)",
        "ROLLUP (year, race, sex, site)",
        "CUBE (race, sex, site)",
        "GROUPING SETS ((race, sex, site), (race, sex), ())",
    ],
)
def test_sql_rollup_counts_each_person_once(grouping, has_null_categories, groups):
    people = make_people(0, 3_000)
    people = people if has_null_categories else people.drop_nulls()
    year = "year," if "year" in grouping else ""
    query = f"""
        SELECT {year} race, sex, site, count(*) AS t, sum(hired)::INT AS s, avg(hired) AS rate
        FROM people GROUP BY {grouping} ORDER BY ALL
    """
    counts = duckdb.sql(query).pl().sample(fraction=1, shuffle=True, seed=0)
    record = evenhand.audit(counts, groups, total="t", selected="s").record
    assert (record.people, record.favorable) == (people.height, people["hired"].sum())


def test_pivot_margins_are_left_out():
    people = make_people(0, 500).drop_nulls().to_pandas().assign(t=1)
    counts = people.pivot_table(["hired", "t"], ["site", "race"], aggfunc="sum", margins=True)
    assert evenhand.audit(counts, ["race"], total="t", selected="hired").record.people == len(
        people
    )


def test_column_that_always_says_all_hides_no_total(tmp_path):
    rows = "All,North,W,100,50\nAll,South,W,60,20\nAll,Total,W,160,70\nAll,North,B,90,30\n"
    assert audit_text(tmp_path, f"job,site,race,t,s\n{rows}", ["race"]).people == 250


def test_note_reports_the_line_of_each_total(tmp_path):
    text = f'Title\n{PARTS}\nW,"Grand\nTotal",200,90\nB,Total,200,65\n'
    assert "Left out as a total row: lines 8 and 10." in audit_text(tmp_path, text, ["race"]).notes


@pytest.mark.parametrize("label", ["All Sites", "Company-wide", "Total 2026"])
def test_subtotal_with_any_label_is_left_out(tmp_path, label):
    text = f"{PARTS}W,{label},200,90\nB,{label},200,65\n"
    assert audit_text(tmp_path, text, ["race"]).people == 400


def test_category_with_half_of_the_people_stays(tmp_path):
    assert audit_text(tmp_path, f"{PARTS}W,X,210,90\nB,X,190,65\n", ["race"]).people == 800


def test_small_department_named_like_a_total_stays(tmp_path):
    assert audit_text(tmp_path, f"{PARTS},Total Rewards,4,1\n", ["race"]).people == 404


@pytest.mark.parametrize(
    "text",
    [
        "race,t,s\nWomen,300,120\nW,200,100\nB,100,20\nMen,500,200\nW,300,150\nB,200,50\n"
        "Grand Total,800,320\n",
        "site,race,t,s\nNorth,,300,120\n,W,200,100\n,B,100,20\nSouth,,500,200\n,W,300,150\n"
        ",B,200,50\nGrand Total,,800,320\n",
    ],
    ids=["compact", "outline"],
)
def test_pivot_table_whose_rows_exceed_its_total_is_rejected(tmp_path, text):
    with pytest.raises(evenhand.InputError, match=r"add up to 1,600 people.* is 800"):
        audit_text(tmp_path, text, ["race"])


def test_mapping_may_have_entries_that_are_not_columns():
    data = {"race": ["W", "B"], "t": [100, 100], "s": [50, 20], "title": "2026"}
    assert evenhand.audit(data, "race", total="t", selected="s").record.people == 200


def test_blank_total_is_reported_in_its_own_column(tmp_path):
    with pytest.raises(evenhand.InputError, match=r"Column 't' holds '\(blank\)'.*data row 5"):
        audit_text(tmp_path, f"{PARTS}A,M,,5\n", ["race"])


@pytest.mark.parametrize("grouping", ["race, ROLLUP (site)", "GROUPING SETS ((race, site), ())"])
def test_long_table_loses_its_totals(grouping):
    sites = np.arange(25_000)
    people = pl.DataFrame({"race": np.where(sites % 3, "W", "B"), "site": sites, "y": sites % 2})
    query = f"SELECT race, site, count(*) t, sum(y)::INT s FROM people GROUP BY {grouping}"
    record = evenhand.audit(duckdb.sql(query).pl(), "race", total="t", selected="s").record
    assert record.people == people.height


@pytest.mark.parametrize("label", ["Dim Sum", "Ensemble", "All", "All Souls", "Total Rewards"])
def test_category_named_like_a_total_stays(tmp_path, label):
    text = f"{PARTS}W,{label},30,10\nB,{label},20,5\n"
    assert audit_text(tmp_path, text, ["race"]).people == 450


@pytest.mark.parametrize("seed", range(3))
def test_jobs_open_at_all_sites_stay(seed):
    rng = np.random.default_rng(seed)
    jobs = pl.DataFrame(
        {
            "job": range(200),
            "site": rng.choice(["N", "S", "All"], 200),
            "day": rng.integers(0, 60, 200),
        }
    )
    rows = jobs.join(pl.DataFrame({"race": ["W", "B"]}), how="cross")
    rows = rows.with_columns(t=rng.integers(1, 6, 400), s=rng.integers(0, 2, 400))
    assert evenhand.audit(rows, "race", total="t", selected="s").record.people == rows["t"].sum()


def test_all_is_a_total_where_it_sums_one_department(tmp_path):
    rows = "A,N,W,50,9\nA,S,W,30,9\nA,All,W,80,18\nB,N,W,200,50\nB,N,B,100,20\n"
    assert audit_text(tmp_path, f"dept,site,race,t,s\n{rows}", ["race"]).people == 380


def test_rounded_all_is_a_total(tmp_path):
    assert audit_text(tmp_path, f"{PARTS}W,All,205,90\nB,All,195,65\n", ["race"]).people == 400


@pytest.mark.parametrize(
    "rows",
    [
        "W,Quality Total,30,10\n",
        "W,All,190,90\nB,All,185,65\n",
        "W,All departments,200,90\nB,All departments,205,65\n",
    ],
)
def test_ambiguous_total_is_rejected(tmp_path, rows):
    with pytest.raises(evenhand.InputError, match="'sex' says Total, All or the like"):
        audit_text(tmp_path, PARTS + rows, ["race"])


def test_year_with_no_breakdown_keeps_its_totals(tmp_path):
    rows = "2025,N,W,60,30\n2025,N,B,40,10\n2025,Total,W,60,30\n2025,Total,B,40,10\n"
    rows += "2026,Total,W,130,60\n2026,Total,B,90,20\n"
    assert audit_text(tmp_path, f"year,site,race,t,s\n{rows}", ["race"]).people == 320


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "relation"])
def test_subtotal_with_a_numeric_code_is_left_out(kind, tmp_path):
    rows = "1,W,60,30\n1,B,40,10\n2,W,70,30\n2,B,50,10\n0,W,130,60\n0,B,90,20\n"
    data = write_table(pl.read_csv(f"site,race,t,s\n{rows}".encode()), kind, tmp_path)
    assert evenhand.audit(data, "race", total="t", selected="s").record.people == 220


@pytest.mark.parametrize(("suffix", "total_count"), [(" Total", 1), (None, 24_000)])
def test_long_table_loses_totals_as_small_as_its_rows(suffix, total_count):
    indices = np.arange(25_000)
    parts = pl.DataFrame({"race": np.where(indices % 3, "W", "B"), "job": indices % 24_000})
    parts = parts.with_columns(site=pl.lit("North"), t=10, s=4)
    totals = parts.group_by("race", "job", maintain_order=True).agg(pl.col("t", "s").sum())
    totals = totals.tail(total_count).with_columns(
        site=pl.lit(suffix and f"North{suffix}", pl.String)
    )
    rows = pl.concat([parts, totals], how="diagonal")
    assert evenhand.audit(rows, "race", total="t", selected="s").record.people == 250_000
