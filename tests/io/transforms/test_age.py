import random
from datetime import date, timedelta

import duckdb
import polars as pl
import pytest
from dateutil.relativedelta import relativedelta

import evenhand
from evenhand import InputError
from tests.io.helpers import read_source


def read_ages(births, as_of="2026-03-01", **settings):
    data = {"born": births} if isinstance(births, list) else births
    rows, source = read_source(data, {"age": "groups"}, birth_date="born", as_of=as_of, **settings)
    return [row[-1] for row in rows], source


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
def test_add_age_agrees_with_dateutil(engine):
    rng = random.Random(0)
    births = [date(1950, 3, 1) + timedelta(rng.randrange(600)) for _ in range(2_000)]
    days = [date(2023, 3, 1) + timedelta(rng.randrange(600)) for _ in births]
    frame = pl.DataFrame({"born": births, "applied": days})
    ages, _ = read_ages(
        frame if engine == "polars" else duckdb.from_arrow(frame.to_arrow()), "applied"
    )
    assert ages == [relativedelta(*pair).years for pair in zip(days, births, strict=True)]


def test_add_age_reads_two_digit_years_and_early_serial_numbers():
    assert read_ages(["3/1/60", "3/2/60", "12/31/05", "18264", ""])[0] == [66, 65, 20, 76, None]


def test_add_age_counts_impossible_ages_as_unknown():
    ages, source = read_ages(["1900-01-01", "2026-03-02", "1986-03-01"])
    assert ages == [None, None, 40]
    assert source.notes[-1].endswith("unknown: 2.")


@pytest.mark.parametrize(
    "births", [["01/02/1983"], ["13/02/1983", "02/13/1983"], ["1983-02-31", "1990-01-01"]]
)
def test_errors_quote_no_date_of_birth(births):
    with pytest.raises(InputError) as caught:
        read_ages(births)
    assert "1983" not in str(caught.value)


def test_audit_adds_age_to_the_groups():
    data = {"born": ["1986-03-01", "1986-03-02"] * 50, "hired": [0, 1] * 50}
    settings = {"decision": "hired", "favorable": 1, "birth_date": "born", "bands": {"age": 40}}
    result = evenhand.audit(data, **settings, as_of=date(2026, 3, 1))
    assert result.findings[0].group == ["40 and over"]
    assert evenhand.verify(result, data).matches
    with pytest.raises(InputError, match="birth_date requires as_of"):
        evenhand.audit(data, **settings)
    with pytest.raises(InputError, match="such as 2026-03-31"):
        evenhand.audit(data, **settings, as_of="01/03/2026")
