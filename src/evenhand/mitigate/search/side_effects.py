"""The sections of a search's report on how the alternative reaches its result."""

from evenhand.exceptions import format_values
from evenhand.mitigate.bound import MIN_MEASURABLE_SIZE
from evenhand.mitigate.search.schema import GapChange, SearchRecord
from evenhand.reporting.document import (
    Block,
    BulletList,
    Cell,
    Column,
    Paragraph,
    Section,
    Status,
    Table,
)

_MAX_LISTED_FEATURE_COUNT = 60
_MAX_FLIP_ROW_COUNT = 12
_DIRECTION_TEXTS = {
    1: "A higher value never lowers the score",
    -1: "A higher value never raises the score",
    0: "No direction is enforced",
}


def build_gap_section(record: SearchRecord) -> Section:
    columns = [
        Column("Attribute"),
        Column("Gap in"),
        Column("Before", "percent"),
        Column("After", "percent"),
        Column("Change"),
    ]
    rows: list[list[Cell]] = [
        [
            gap.attribute,
            gap.measure,
            gap.before,
            gap.after,
            _describe_change(gap),
        ]
        for gap in record.gaps
    ]
    note = (
        f"The highest rate less the lowest, among groups of {MIN_MEASURABLE_SIZE} or more test "
        "rows. A gap widens if it grows by a point and by 3 standard errors, and may widen if "
        "it grows by a point alone. Positive is favourable."
    )
    return Section("Other gaps", [Table("Every gap", columns, rows, note)] if rows else [])


def _describe_change(gap: GapChange) -> Cell:
    if gap.is_significantly_widened:
        return Status("Widens", "unsure")
    return "May widen" if gap.is_widened else ""


def build_safeguard_section(record: SearchRecord) -> Section:
    if record.monotone is None:
        return Section("Directions and proxies", [])
    points = []
    for direction, text in _DIRECTION_TEXTS.items():
        if names := [name for name in record.features if record.monotone.get(name, 0) == direction]:
            points.append(f"{text}: {format_values(names, _MAX_LISTED_FEATURE_COUNT)}.")
    blocks: list[Block] = [Paragraph("In every candidate:"), BulletList(points)]
    if record.flips:
        blocks.append(_build_flip_table(record))
    else:
        blocks.append(Paragraph("No feature alone marks a group, so none was flipped."))
    return Section("Directions and proxies", blocks)


def _build_flip_table(record: SearchRecord) -> Table:
    columns = [Column("Proxy"), Column("Changed"), Column("Baseline", "percent")]
    if record.alternative:
        columns.append(Column("Alternative", "percent"))
    rows: list[list[Cell]] = [
        [flip.feature, flip.change, flip.before, flip.after] for flip in record.flips
    ]
    note = (
        "The change in the share of validation rows selected when nothing else changes. A "
        "candidate is rejected if it moves over 5 points further than the baseline, or over 5 "
        "points the other way."
    )
    if record.settings.score:
        note += " The baseline's figures are those of a model that imitates your score."
    return Table(
        "Flip test", columns, [row[: len(columns)] for row in rows], note, _MAX_FLIP_ROW_COUNT
    )
