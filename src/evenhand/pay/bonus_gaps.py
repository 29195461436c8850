"""The raw bonus gaps that the verdict, which is on basic pay, does not cover."""

from collections.abc import Iterator

from evenhand.pay.schema import PayRecord, RawGap
from evenhand.reporting.amount_text import format_relative_gap
from evenhand.reporting.phrases import format_group_name, join_words

_MIN_BONUS_GAP = 0.05


def describe_bonus_gaps(record: PayRecord) -> Iterator[str]:
    """Name the groups whose bonuses differ, as the verdict would otherwise seem to clear them."""
    items = [
        f"{format_group_name(gap.attributes, gap.group)} ({join_words(details)})"
        for gap in record.raw
        if (details := list(_iterate_differences(gap)))
    ]
    if items:
        yield (
            "The verdict does not cover bonuses, which differ from the reference group's for "
            f"{join_words(items, None, 3)}."
        )


def _iterate_differences(gap: RawGap) -> Iterator[str]:
    if gap.mean_bonus_gap is not None and abs(gap.mean_bonus_gap) >= _MIN_BONUS_GAP:
        yield f"{format_relative_gap(gap.mean_bonus_gap)} on average"
    own = gap.bonus_share
    other = gap.reference_bonus_share
    if gap.bonus_shares_differ and (own is None or other is None):
        yield "the shares who get one are 5 points or more apart"
    elif gap.bonus_shares_differ:
        yield f"paid to {own:.0%} against {other:.0%}"
