"""The cells below a header row, of which only some columns need be parsed."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from evenhand.stats.arrays import IntArray


class Grid(NamedTuple):
    columns: Mapping[int, pl.Series]  # Those that were parsed, by index.
    row_numbers: IntArray  # By which notes identify each row.
    read_rows: Callable[[IntArray], pl.DataFrame]  # Returns every cell of the rows at some indices.


def build_grid(cells: pl.DataFrame, row_numbers: IntArray) -> Grid:
    """Wrap cells that are all parsed."""
    return Grid(dict(enumerate(cells)), row_numbers, cells.__getitem__)
