"""The record of a diagnosis. It is saved as it is, so fields are only ever added."""

from typing import Literal

from msgspec import Struct

from evenhand.comparison.adjusted.schema import ModelScale
from evenhand.config.features import RecordSettings
from evenhand.config.types import DiagnosisMeasure
from evenhand.results.schema import (
    BiasSource,
    Finding,
    Interval,
    IntervalEstimate,
    Record,
    RepeatedPeople,
    RowCounts,
)
from evenhand.results.verdict import SELECTION_MEASURES

CheckStatus = Literal["found", "nothing_found", "too_few", "not_checked"]
DiagnosisVerdict = Literal["disparity", "inconclusive", "nothing_found"]
ProxyKind = Literal["single", "pair", "all"]
SubgroupMeasure = Literal["subgroup_rate", "subgroup_errors"]


class CheckResult(Struct, frozen=True):
    """The status of one check for a source of bias."""

    source: BiasSource
    name: str
    status: CheckStatus
    needs: list[str]  # The missing inputs that would let it run.
    reason: str | None  # Why it is incomplete, where no further input would help.
    alpha: float  # Its share of the diagnosis's alpha.

    @property
    def is_undecided(self) -> bool:
        """Whether the check left a group or an attribute unexamined."""
        return self.status in ("too_few", "not_checked") or self.reason is not None


class GroupGap(Struct, frozen=True):
    """A group's rate or mean, and its gap from `GroupComparison.against`."""

    group: str
    n: int
    value: float | None
    gap: IntervalEstimate


class GroupComparison(Struct, frozen=True):
    """One rate or mean across the groups of an attribute."""

    measure: DiagnosisMeasure
    columns: list[str]
    attribute: str
    against: str
    groups: list[GroupGap]


class Amplification(Struct, frozen=True):
    """A group's share of all people, and of those favoured by past and present decisions."""

    attribute: str
    group: str
    share_of_people: float
    share_of_past: float
    share_of_present: float
    change: IntervalEstimate


class PopulationShare(Struct, frozen=True):
    """A group's share of the data, tested against its share of the benchmark population."""

    attribute: str
    group: str
    n: int
    share: float
    benchmark: float
    expected: float
    z: float | None
    p_value: float
    absent: bool


class SlopeDifference(Struct, frozen=True):
    """The change in the outcome's rate per standard deviation of a feature, or with one level."""

    attribute: str
    group: str
    feature: str
    level: str | None
    own: float | None
    others: float | None
    difference: IntervalEstimate  # Adjusted for the other features.


class DetectableGap(Struct, frozen=True):
    """The smallest gaps that an audit of this size would detect with 80% power."""

    attributes: list[str]
    group: list[str]
    n: int
    detectable_ratio: float | None  # None if not even a ratio of 0 would be detected.
    detectable_gap: float | None
    detectable_tpr_gap: float | None
    too_small: bool


class Proxy(Struct, frozen=True):
    """How well `features` separate a group from all other people, on holdout rows."""

    attribute: str
    features: list[str]
    auc: float
    interval: Interval
    p_value: float
    group: str
    kind: ProxyKind
    alone: list[float] = []  # For a pair, the AUC of each of its features.


class AttributeRecovery(Struct, frozen=True):
    """The highest AUC of all features together for any group, significant or not."""

    attribute: str
    group: str
    auc: IntervalEstimate


class Contribution(Struct, frozen=True):
    """The part of a gap that is associated with one feature."""

    feature: str
    gap: IntervalEstimate


class GapDecomposition(Struct, frozen=True):
    """A gap in a rate or an amount, as the sum of `contributions`, `in_combination` and `left`."""

    attributes: list[str]
    group: list[str]
    against: list[str]
    step: str | None
    n: int  # The sample size of the regression.
    gap: float
    contributions: list[Contribution]
    in_combination: float | None  # The non-additive part.
    left: IntervalEstimate  # The residual gap, adjusted for the features.
    set_aside: list[str]  # Features that alone separate the groups, so cannot be adjusted for.
    # Gaps are in the favourable rate (logit), shares of an amount (log) or its unit (linear).
    scale: ModelScale = "logit"

    def is_for(self, finding: Finding) -> bool:
        """Return whether this decomposes the gap that `finding` reports."""
        return (
            finding.measure in (SELECTION_MEASURES if self.scale == "logit" else ["mean_gap"])
            and finding.segment is None
            and self.attributes == finding.attributes
            and self.group == finding.group
            and self.step == finding.step
        )


class Subgroup(Struct, frozen=True):
    """A confirmed subgroup. `n` counts all who match `where`; rates are from the holdout half."""

    where: dict[str, str]
    n: int
    measure: SubgroupMeasure
    confirmed_on: int
    rate: IntervalEstimate
    expected: float  # Under an additive model of the columns.
    others: float
    p_value: float
    falls_on: dict[str, str] = {}  # If no attribute defines it, a group overrepresented in it.


class DiagnosisRecord(Record, frozen=True, kw_only=True):
    kind: Literal["diagnosis"] = "diagnosis"
    settings: RecordSettings
    rows: RowCounts
    people: int
    verdict: DiagnosisVerdict
    findings: list[Finding]
    checks: list[CheckResult]
    features: list[str]
    features_left_out: dict[str, str]
    proxies: list[Proxy]  # Confirmed proxies, by descending AUC.
    recovery: list[AttributeRecovery]
    subgroups: list[Subgroup]
    drivers: list[GapDecomposition]
    comparisons: list[GroupComparison]
    amplification: list[Amplification]
    representation: list[PopulationShare]
    aggregation: list[SlopeDifference]
    evaluation: list[DetectableGap]
    notes: list[str]
    repeated_people: RepeatedPeople | None = None

    @property
    def has_amount_gaps(self) -> bool:
        """Whether the gaps are in an amount. Those of 0.1 are in the share above its median."""
        return self.settings.uses_mean_gaps and self.has_current_rule
