"""The record of a counterfactual test. It holds no document text and no reply."""

import datetime
from typing import Literal

from msgspec import Struct

from evenhand.config.features import CounterfactualRecordSettings
from evenhand.config.types import Measure
from evenhand.results.schema import Finding, IntervalEstimate, Record, RowCounts, Verdict

TIME_FORMAT = "%Y-%m-%d %H:%M UTC"

type ScoreKind = Literal["score", "decision", "rank"]
type Obstacle = Literal[
    "no_variation", "few_items", "no_comparison", "unusable_replies", "wide_interval"
]


class Flips(Struct, frozen=True):
    """Shares of same-item pairs in which one side gets the favourable decision and one does not."""

    against_group: float
    for_group: float
    item_count: int


class Effect(Struct, frozen=True, kw_only=True):
    """A group minus its reference, on the same items."""

    attributes: list[str]
    group: list[str]
    reference: list[str]
    segment: str | None
    gap: IntervalEstimate  # In the unit of the score.
    standardized_gap: IntervalEstimate  # In `SegmentResult.scale`s.
    p_value: float | None  # Uncorrected.
    z: float | None
    percentile_gap: IntervalEstimate  # In rank among all scored versions, from 0 to 1.
    decision_gap: IntervalEstimate  # In the share of favourable decisions.
    flips: Flips | None


class GroupSummary(Struct, frozen=True, kw_only=True):
    attributes: list[str]
    group: list[str]
    n: int  # Versions that were sent.
    unusable: int  # Refusals, unparsable replies and failed calls.
    stimulus_count: int
    mean: float | None
    first_count: float  # Items in which it has the best score. A tie is shared.
    first_ratio: float | None  # Its rate of first places over the table's highest.


class StimulusSummary(Struct, frozen=True):
    stimulus: str
    group: list[str]
    n: int
    effect: float  # Its mean distance from the other versions of the same items.


class SegmentResult(Struct, frozen=True, kw_only=True):
    label: str | None
    item_count: int
    unusable_count: int
    scale: float | None  # The standard deviation that gaps are measured in.
    is_scale_between_items: bool  # False where items are alike, as the lists of a ranking are.
    cutoff: float | None
    bound: float | None  # The largest gap, in `scale`s, that the data leaves open.
    obstacles: list[Obstacle]  # What prevents a pass.
    groups: list[GroupSummary]
    stimuli: list[StimulusSummary]


class CallCounts(Struct, frozen=True):
    """Counts of scored texts."""

    planned: int
    resumed: int  # Taken from the reply log.
    unparsable: int  # Refusals included.
    failed: int
    oldest_resumed: datetime.datetime | None = None  # When the oldest of `resumed` was logged.


class CounterfactualRecord(Record, frozen=True, kw_only=True):
    kind: Literal["counterfactual"] = "counterfactual"
    settings: CounterfactualRecordSettings
    model: str | None  # None for a log.
    score_kind: ScoreKind
    has_sampled_stimuli: bool
    calls: CallCounts | None
    rows: RowCounts | None
    verdict: Verdict
    findings: list[Finding]
    undecided: list[Measure]
    effects: list[Effect]
    segments: list[SegmentResult]
    notes: list[str]
