"""What the renderers share in a table: row truncation and interval bars."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evenhand.reporting.document import Cell, Estimate, Table


class IntervalBar(NamedTuple):
    """Positions along a bar, from 0 to 1."""

    low: float
    value: float | None
    high: float
    threshold: float


def truncate_rows(table: Table) -> tuple[Sequence[Sequence[Cell]], str]:
    """Return the first `table.max_rows` rows, and the table's note with any truncation stated."""
    rows = table.rows[: table.max_rows]
    if len(rows) == len(table.rows):
        return rows, table.note
    notice = f"Showing {len(rows):,} of {len(table.rows):,} rows. The .xlsx report holds them all."
    return rows, f"{notice} {table.note}".strip()


def compute_interval_bars(cells: Sequence[Cell], threshold: float) -> list[IntervalBar | None]:
    """Return a bar for each defined Estimate in `cells`, on one scale and clipped to it."""
    start, end = _compute_bar_range(cells, threshold)

    def get_position(number: float) -> float:
        return min(max((number - start) / (end - start), 0.0), 1.0)

    def build_bar(cell: Cell) -> IntervalBar | None:
        if not isinstance(cell, Estimate):
            return None
        value, low, high = (
            None if number is None or math.isnan(number) else get_position(number)
            for number in cell
        )
        if low is not None or high is not None:
            high = 1.0 if high is None else high
            return IntervalBar(low or 0.0, value, high, get_position(threshold))
        if value is None:
            return None
        return IntervalBar(value, value, value, get_position(threshold))

    return [build_bar(cell) for cell in cells]


def _compute_bar_range(cells: Sequence[Cell], threshold: float) -> tuple[float, float]:
    """Return a range that starts at 0 for a ratio, and is centered on `threshold` for a gap."""
    values = [
        cell.value
        for cell in cells
        if isinstance(cell, Estimate) and cell.value is not None and math.isfinite(cell.value)
    ]
    if threshold > 0:
        end = max([1.5 * threshold, *(1.1 * value for value in values)])
        return 0.0, min(end, 3 * threshold)
    half_width = 1.5 * max([0.05, *(abs(value - threshold) for value in values)])
    return threshold - half_width, threshold + half_width
