"""The record of a pay audit. It holds no person's row. None means undefined or hidden."""

from typing import Literal

from msgspec import Struct

from evenhand.comparison.adjusted.schema import AdjustedGap, Adjustment
from evenhand.config.features import PaySettings
from evenhand.config.tables import ReportDetails
from evenhand.config.types import AuditMeasure
from evenhand.results.schema import (
    Finding,
    IntervalEstimate,
    Record,
    RepeatedPeople,
    RowCounts,
    Verdict,
)


class RawGap(Struct, frozen=True, kw_only=True):
    """A group against the reference. Gaps are relative: -0.12 is 12% less."""

    attributes: list[str]
    group: list[str]
    reference: list[str]
    segment: str | None = None
    n: int | None = None
    reference_n: int | None = None
    mean_gap: float | None = None
    median_gap: float | None = None
    reaches_five_percent: bool | None = None  # The mean gap, in either direction.
    mean_bonus_gap: float | None = None  # Among those who got a bonus.
    median_bonus_gap: float | None = None
    bonus_share: float | None = None
    reference_bonus_share: float | None = None
    bonus_shares_differ: bool | None = None  # By 5 points or more, even where a share is hidden.


class QuartileShares(Struct, frozen=True):
    """A group's share of each of the four pay bands, from the lowest."""

    attributes: list[str]
    group: list[str]
    shares: list[float | None]


class CategoryGaps(Struct, frozen=True, kw_only=True):
    """One category's mean gaps, signed as in `Statement`."""

    category: str
    basic_pay_gap: float | None
    bonus_gap: float | None
    total_pay_gap: float | None
    reaches_five_percent: bool | None  # The total gap, in either direction.


class Statement(Struct, frozen=True, kw_only=True):
    """The published indicators. A gap of 0.12 means that women get 12% less than men."""

    mean_pay_gap: float | None
    median_pay_gap: float | None
    mean_bonus_gap: float | None
    median_bonus_gap: float | None
    women_bonus_share: float | None
    men_bonus_share: float | None
    quartiles: list[QuartileShares]
    categories: list[CategoryGaps]
    warnings: list[str] = []  # Signs that pay is on the wrong basis of working time.


class StatementSettings(Struct, frozen=True, kw_only=True):
    """What a statement shows of the audit's settings."""

    statement: Literal["eu", "uk"]
    pay_name: str
    has_bonus: bool
    period: str | None
    report: ReportDetails


class StatementRecord(Record, frozen=True, kw_only=True):
    """What a pay audit with `statement` saves."""

    kind: Literal["pay_statement"] = "pay_statement"
    settings: StatementSettings
    indicators: Statement


class RemediatedGap(Struct, frozen=True):
    """An adjusted relative gap, and the same gap refitted with the raises."""

    attributes: list[str]
    group: list[str]
    reference: list[str]
    segment: str | None
    before: float | None
    after: IntervalEstimate


class Remediation(Struct, frozen=True, kw_only=True):
    """Costs are in the unit and for the period of the pay column."""

    cost: float  # Of the proposed raises, which keep to any budget.
    full_cost: float  # With no budget.
    payroll: float
    below_expected: int  # People in the affected groups.
    raised: int
    gaps: list[RemediatedGap]


class PayRecord(Record, frozen=True, kw_only=True):
    """What `audit_pay` returns and, without `statement`, saves."""

    kind: Literal["pay"] = "pay"
    settings: PaySettings
    rows: RowCounts
    verdict: Verdict
    findings: list[Finding]
    undecided: list[AuditMeasure]
    raw: list[RawGap]
    categories: list[RawGap]  # Within each segment of `by`.
    quartiles: list[QuartileShares]
    adjusted: list[AdjustedGap]
    adjustment: Adjustment
    remediation: Remediation | None  # None without controls, as nothing says what pay to expect.
    statement: Statement | None
    notes: list[str]
    blockers: list[str] = []  # Faults in the data that prevent a pass.
    repeated_people: RepeatedPeople | None = None
