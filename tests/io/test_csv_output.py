import polars as pl
import pytest

from evenhand.io.csv_output import format_csv

VALUES = ["=1+1", "plain", "-3.5", " @name", "-2+cmd"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(VALUES)])
def test_formulas_are_quoted_in_every_text_type(dtype):
    table = pl.DataFrame({"=note": pl.Series(VALUES, dtype=dtype), "size": [-1, 2, 3, 4, 5]})
    assert format_csv(table).splitlines() == [
        "'=note,size",
        "'=1+1,-1",
        "plain,2",
        "-3.5,3",
        "' @name,4",
        "'-2+cmd,5",
    ]
