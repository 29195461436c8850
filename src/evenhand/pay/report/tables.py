"""The tables of raw indicators, which the report and the statement share."""

from collections.abc import Sequence

from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE
from evenhand.pay.schema import CategoryGaps, QuartileShares, RawGap
from evenhand.reporting.document import MAX_TABLE_ROWS, Cell, Column, Status, Table
from evenhand.reporting.phrases import format_group_name

HIDDEN_NOTE = f"A figure is hidden if it rests on, or would reveal, under {MIN_GROUP_SIZE} people."
BAND_NAMES = ("Lower", "Lower middle", "Upper middle", "Upper")


def list_period_details(period: str | None) -> list[tuple[str, str]]:
    return [("Period", period)] if period else []


def mark_hidden(value: float | None) -> Cell:
    return "hidden" if value is None else value


def mark_gap(gap: RawGap | CategoryGaps) -> Cell:
    """Return the cell that marks a mean gap of 5% or more."""
    return Status("5% or more", "unsure") if gap.reaches_five_percent else ""


def build_raw_table(title: str, gaps: Sequence[RawGap], *, has_bonus: bool) -> Table:
    """Build a table with a row for each of `gaps`, those of 5% or more first."""
    has_segments = any(gap.segment is not None for gap in gaps)
    columns = [Column("Category")] if has_segments else []
    columns += [Column("Group"), Column("Against", is_detail=has_segments)]
    columns += [Column("People", "count"), Column("Mean gap", "percent")]
    columns.append(Column("Median gap", "percent"))
    if has_bonus:
        columns.append(Column("Mean bonus gap", "percent", is_detail=True))
    rows = [
        [
            *([gap.segment] if has_segments else []),
            format_group_name(gap.attributes, gap.group),
            gap.reference[0],
            *map(mark_hidden, (gap.n, gap.mean_gap, gap.median_gap)),
            *([mark_hidden(gap.mean_bonus_gap)] if has_bonus else []),
            mark_gap(gap),
        ]
        for gap in sorted(gaps, key=lambda gap: (gap.n is None, not gap.reaches_five_percent))
    ]
    note = f"A negative gap means less pay. {HIDDEN_NOTE}"
    return Table(title, [*columns, Column("Mean gap is")], rows, note, MAX_TABLE_ROWS)


def build_bonus_table(gaps: Sequence[RawGap]) -> Table:
    headers = ("Got a bonus", "Reference got one", "Mean bonus gap", "Median bonus gap")
    columns = [Column("Group"), Column("Against"), *(Column(name, "percent") for name in headers)]
    rows = [
        [
            format_group_name(gap.attributes, gap.group),
            gap.reference[0],
            *map(mark_hidden, (gap.bonus_share, gap.reference_bonus_share)),
            *map(mark_hidden, (gap.mean_bonus_gap, gap.median_bonus_gap)),
        ]
        for gap in gaps
    ]
    return Table("Bonuses", columns, rows, "Bonus gaps are among those who got one.")


def build_quartile_table(quartiles: Sequence[QuartileShares], title_prefix: str = "") -> Table:
    columns = [Column("Group"), *(Column(name, "percent") for name in BAND_NAMES)]
    rows = [
        [format_group_name(entry.attributes, entry.group), *map(mark_hidden, entry.shares)]
        for entry in quartiles
    ]
    return Table(f"{title_prefix}Share of each quartile pay band", columns, rows)
