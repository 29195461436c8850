import polars as pl
import pytest

from evenhand.preprocessing.cell_lookup import match_rows_to_cells


@pytest.mark.parametrize("dtype", [pl.String, pl.Enum(["b", "a", "unused"])])
@pytest.mark.parametrize(
    ("cell_rows", "expected_pairs"),
    [
        ([3, 1, 0], [(0, 2), (1, 1), (3, 0), (4, 2)]),
        ([2, 2], [(2, 0), (2, 1)]),
        ([], []),
    ],
)
def test_rows_match_cells_with_equal_keys(dtype, cell_rows, expected_pairs):
    rows = pl.DataFrame(
        {
            "group": pl.Series(["a", None, "b", "a", "a"], dtype=dtype),
            "has_score": [True, False, True, None, True],
        }
    )
    cell_indices, row_indices = match_rows_to_cells(rows, rows[cell_rows, :])
    assert sorted(zip(row_indices, cell_indices, strict=True)) == expected_pairs
    assert row_indices.tolist() == sorted(row_indices)
