"""A table of groups, as records store it. None means undefined or hidden, never zero."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from evenhand.results.schema import GroupVerdict, Interval, IntervalEstimate, Severity

PassBlocker = Literal[
    "sample_size",  # A one-sided bound is past a limit.
    "suspected_gap",  # An intersection is past a limit, at two standard deviations.
    "no_comparator",  # Most of the group is in strata that hold no comparator.
    "failing_stratum",
    "blank_stratum",  # Whether the stratum is blank depends on the group or the decision.
    "missing_decisions",
    "unknown_group",
    "small_favored_group",  # A group too small to be a comparator is favoured past a limit.
]


class Shortfall(Struct, frozen=True, gc=False):
    """The additional favourable decisions that a group needs to reach each of three targets."""

    fixed_total: float
    to_reference: float
    to_threshold: float


class ConfusionCounts(Struct, frozen=True):
    tp: int
    fp: int
    fn: int
    tn: int


class StratifiedResult(Struct, frozen=True, gc=False):
    """A group's comparison with the reference, within strata."""

    impact_ratio: float | None
    impact_ratio_interval: Interval | None
    p_value: float | None
    breslow_day_p: float | None
    informative_strata: int
    reversal: bool
    deviating_stratum: str | None
    failing_stratum: str | None = None  # The worst stratum or segment with a gap past a limit.


class UnknownBounds(Struct, frozen=True, gc=False):
    """The range of the impact ratio over every assignment of the people of unknown group."""

    impact_ratio: Interval
    could_flip: bool


class RatioBounds(Struct, frozen=True, gc=False):
    """A group's least favourable one-sided bounds, over all of its comparators."""

    min_impact_ratio: float | None
    max_adverse_ratio: float | None


class AmountResult(Struct, frozen=True):
    """A group's amounts against those of `reference`, within strata if there are any."""

    reference: list[str]
    mean: float | None
    gap: IntervalEstimate  # In the amount's unit, at the reference's mean.
    relative_gap: IntervalEstimate | None  # -0.045 is 4.5% less. None if negative amounts are used.
    is_log: bool
    verdict: GroupVerdict
    severity: Severity | None
    blocker: PassBlocker | None
    nonpositive: int = 0  # Rows left out of `mean` and the gaps, as they have no logarithm.


class GroupResult(Struct, frozen=True, gc=False):
    """One group's selection rate, and its comparison with the reference of its table."""

    group: list[str]
    n: int
    favorable: int
    rate: Annotated[float, Meta(ge=0, le=1.000001)] | None  # Weights leave rounding errors.
    rate_interval: Interval | None
    impact_ratio: float | None
    impact_ratio_interval: Interval | None
    below_threshold: bool | None
    p_value: float | None
    z: float | None
    parity_difference: IntervalEstimate
    flip_flop: bool | None
    shortfall: Shortfall | None
    verdict: GroupVerdict
    severity: Severity | None
    people_needed: int | None  # The approximate extra sample that would decide the verdict.
    reason: str | None  # Why the ratio is undefined.
    stratified: StratifiedResult | None = None
    unknown_bounds: UnknownBounds | None = None
    confusion: ConfusionCounts | None = None
    metrics: dict[str, IntervalEstimate] = {}
    gaps: dict[str, IntervalEstimate] = {}
    adverse_rate: float | None = None
    adverse_ratio: IntervalEstimate | None = None
    bounds: RatioBounds | None = None
    undecided: int | None = None  # People of the group who have no decision, and are not in `n`.
    uncompared: int | None = None  # People in strata that hold no comparator.
    blocker: PassBlocker | None = None  # Why the group prevents a pass.
    amount: AmountResult | None = None


class GroupTable(Struct, frozen=True, gc=False):
    """The groups of one attribute, or of one crossing of attributes."""

    attributes: list[str]
    reference: list[str] | None
    unknown: int | None  # None only where `min_cell` hides it, like every optional count.
    decided_share: float | None
    demographic_parity_difference: float | None
    groups: list[GroupResult]
    outside: list[GroupResult] = []  # Local Law 144: groups outside the rule's categories.
    hidden: list[list[str]] = []  # The groups that `min_cell` removed from the table.

    def prevents_pass(self) -> bool:
        """Return whether a group has a blocker, or nobody's attribute is known."""
        has_no_group = self.decided_share is None and len(self.attributes) == 1
        return has_no_group or any(group.blocker for group in self.groups)
