import polars as pl
import pytest

import evenhand
from evenhand import InputError
from tests.preprocessing.samples import get_selection_counts

COUNTS = pl.DataFrame({"g": ["a", "b"], "yes": [30, 0], "no": [10, 25], "n": [40, 25]})
PIVOT = COUNTS.with_columns(pl.col("yes").replace(0, None), pl.col("n").alias("Grand Total"))
EXPECTED = {"a": (30, 40), "b": (0, 25)}


@pytest.mark.parametrize("omitted", ["total", "selected", "not_selected", None])
def test_audit_takes_any_two_of_the_three_counts(omitted):
    columns = {"total": "n", "selected": "yes", "not_selected": "no"}
    columns.pop(omitted, None)
    assert get_selection_counts(evenhand.audit(COUNTS, "g", **columns)) == EXPECTED


def test_audit_rejects_counts_that_do_not_add_up():
    rows = COUNTS.with_columns(pl.col("n") + 1)
    with pytest.raises(InputError, match="must be the sum"):
        evenhand.audit(rows, "g", total="n", selected="yes", not_selected="no")


@pytest.mark.parametrize("columns", [{"not_selected": "no"}, {"total": "Grand Total"}])
def test_audit_reads_a_blank_in_a_pivot_table_as_zero(columns, tmp_path):
    PIVOT.write_csv(tmp_path / "pivot.csv")
    for data in (PIVOT, PIVOT.to_pandas(), tmp_path / "pivot.csv"):
        result = evenhand.audit(data, "g", selected="yes", **columns)
        assert get_selection_counts(result) == EXPECTED
        assert "Blanks in 'yes' read as 0, as in a pivot table: 1." in result.record.notes


@pytest.mark.parametrize("selected", [["30", "N/A"], ["0", None]])
def test_audit_does_not_read_a_withheld_count_as_zero(selected):
    rows = COUNTS.with_columns(yes=pl.Series(selected))
    with pytest.raises(InputError) as error:
        evenhand.audit(rows, "g", selected="yes", not_selected="no")
    assert error.value.field == "selected"


@pytest.mark.parametrize(
    ("row", "is_valid"),
    [([0.49, 0.49], True), ([0.17] * 5 + [0.18], True), ([0.45, 0.45], False)],
)
def test_probabilities_may_differ_from_one_by_rounding(row, is_valid):
    columns = {f"p{index}": [value] * 4 for index, value in enumerate(row)}
    settings = {"probabilities": {name: name for name in columns}, "decision": "y", "favorable": 1}
    rows = columns | {"y": [1, 0, 1, 0]}
    if is_valid:
        assert evenhand.audit(rows, **settings).record.people == 4
    else:
        with pytest.raises(InputError, match="add up to 1"):
            evenhand.audit(rows, **settings)


@pytest.mark.parametrize(("count", "text"), [(None, r"'\(blank\)'"), (26, "'26'"), (-1, "'-1'")])
def test_invalid_count_is_reported_with_its_row(count, text):
    frame = COUNTS.with_columns(yes=pl.Series([30, count]))
    with pytest.raises(InputError, match=rf"holds {text} \(1\).*See data row 2\."):
        evenhand.audit(frame, "g", total="n", selected="yes")
