"""Format 1 of a monitor's record. Periods are identified by label, and None means undefined."""

from typing import Literal

from msgspec import Struct

from evenhand.comparison.schema import PassBlocker
from evenhand.config.features import RecordSettings
from evenhand.config.types import AuditMeasure
from evenhand.results.schema import (
    Finding,
    GroupVerdict,
    Interval,
    IntervalEstimate,
    Record,
    RepeatedPeople,
    RowCounts,
    Verdict,
)

AlarmKind = Literal["disparity", "change", "widening", "mix", "improvement"]
OutcomeStatus = Literal["counted", "waiting"]

# The key in `GroupPeriodResult.gaps` of each measure. As in an audit's record, "equalized_odds"
# is not a key, because it would mean the larger of two gaps.
GAP_KEYS: dict[AuditMeasure, str] = {
    "equal_opportunity": "equal_opportunity",
    "equalized_odds": "false_positive_rate",
    "predictive_parity": "predictive_parity",
    "calibration": "calibration",
}


class Alarm(Struct, frozen=True, kw_only=True):
    """An event as estimated in the `period` that raised it. Later periods never alter it.

    `before` and `value` are ratios for a selection rate, shares for the mix, and otherwise gaps.
    """

    period: str
    attributes: list[str]
    group: list[str]
    kind: AlarmKind
    measure: AuditMeasure | Literal["share"]
    step: str | None
    against: list[str] | None
    began: str
    began_between: tuple[str, str] | None
    before: float | None
    value: float | None
    text: str = ""
    segment: str | None = None  # The value of `by`, or the stratum.


class GroupStatus(Struct, frozen=True):
    """A group at the last period: its worst comparison, since that pair's last change point."""

    group: list[str]
    n: int
    first_period: str
    last_period: str
    verdict: GroupVerdict | Literal["absent"]  # Absent: no decisions for a year, so not tested.
    against: list[str] | None
    since: str | None
    impact_ratio: float | None
    impact_ratio_interval: Interval | None  # Anytime-valid.
    slipping: bool  # The latest periods are past the limit, with too little evidence for an alarm.
    lapsed: bool  # It has stopped appearing, so its earlier periods cannot give a pass.
    adverse_ratio: float | None = None
    blocker: PassBlocker | None = None  # Why the group prevents a pass.


class StatusTable(Struct, frozen=True):
    """The current status of each group of one attribute or intersection."""

    attributes: list[str]
    reference: list[str] | None  # The reference of every `GroupPeriodResult`.
    groups: list[GroupStatus]


class SegmentStatus(Struct, frozen=True):
    """One value of `by`, or one stratum, at the last period."""

    label: str
    people: int
    verdict: Verdict
    tables: list[StatusTable]


class GroupPeriodResult(Struct, frozen=True):
    """One group in one period. Except in `running_ratio`, intervals are for that period alone."""

    group: list[str]
    n: int
    favorable: int
    rate: float | None
    share: float | None
    impact_ratio: float | None
    impact_ratio_interval: Interval | None
    running_ratio: IntervalEstimate  # Since the last change point detected by then; anytime-valid.
    gaps: dict[str, IntervalEstimate]
    adverse_ratio: IntervalEstimate | None = None


class PeriodTable(Struct, frozen=True):
    """The groups of one attribute or intersection in one period."""

    attributes: list[str]
    unknown: int
    groups: list[GroupPeriodResult]


class PeriodResult(Struct, frozen=True):
    """One period's totals and tables."""

    period: str
    people: int
    favorable: int
    rate: float | None
    outcomes: OutcomeStatus | None
    tables: list[PeriodTable]


class MonitorRecord(Record, frozen=True, kw_only=True):
    """The JSON of `monitor`. Each finding has `since` and `pattern` set."""

    kind: Literal["monitor"] = "monitor"
    settings: RecordSettings
    rows: RowCounts
    people: int
    verdict: Verdict
    findings: list[Finding]
    undecided: list[AuditMeasure]
    alarms: list[Alarm]
    improvements: list[Alarm]
    tables: list[StatusTable]
    periods: list[PeriodResult]
    notes: list[str]
    segments: list[SegmentStatus] = []
    strata: list[SegmentStatus] = []  # Only those with a disparity or a blocker.
    repeated_people: RepeatedPeople | None = None
