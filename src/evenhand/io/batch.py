"""The unit in which readers deliver rows."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

# A count table's totals are found once all its rows are read, and these columns locate them.
ROW_NUMBER_COLUMN = "__evenhand_row_number"
ROW_UNIT_COLUMN = "__evenhand_row_unit"
FILE_NAME_COLUMN = "__evenhand_file_name"


@dataclass
class Batch:
    """Consecutive rows of the selected columns, with an account of the rows dropped from them."""

    frame: pl.DataFrame
    dropped_row_counts: Counter[str] = field(default_factory=Counter)  # By reason.
    # By reason, where the first few totals and footers are: line numbers, or a sheet's rows.
    dropped_row_numbers: dict[str, list[int]] = field(default_factory=dict)
    row_numbers: pl.Series | None = None  # Of each row in `frame`, for a count table.
    line_count: int = 0
    notes: list[str] = field(default_factory=list)
