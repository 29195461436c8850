"""The record of `ll144`."""

from typing import Literal

from msgspec import Struct

from evenhand.auditing.schema import AuditRecord

LEFT_OUT_REASON = "the auditor left this category out"
EMPTY_CATEGORY_REASON = "nobody is known to be in it"


class AssessedCounts(Struct, frozen=True):
    """Everyone whom the tool assessed, including those whose decision or score is blank."""

    people: int
    without_decision: int
    unknown: tuple[int, int, int]  # Of unknown sex, race/ethnicity, and either.


class LocalLaw144Record(AuditRecord, frozen=True, kw_only=True):
    """An audit whose tables are by sex, by race/ethnicity and by both, in that order.

    `tables` is empty for classes of which none is favourable or adverse.
    """

    kind: Literal["ll144"] = "ll144"
    assessed: AssessedCounts | None = None  # None under `min_cell`, and in 0.1.0.
