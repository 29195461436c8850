"""Adjusted gaps, as records store them. None means undefined or hidden, never zero."""

from typing import Literal

from msgspec import Struct

from evenhand.results.schema import Finding, GroupVerdict, IntervalEstimate

ModelScale = Literal["log", "linear", "logit"]
CaveatKind = Literal[
    "too_few",
    "no_variation",
    "determined",
    "no_overlap",
    "low_overlap",
    "near_proxy",
    "missing_values",
    "separation",
    "functional_form",
    "attenuated",
    "unknown_group",
    "uneven_gap",
    "outliers",
]


class Caveat(Struct, frozen=True):
    """A reason to distrust an adjusted gap. Each one prevents a pass."""

    kind: CaveatKind
    control: str | None = None  # The control at fault.
    value: float | None = None  # The share of people concerned, or the gap in another fit.
    level: str | None = None  # The level of `control` that has a gap of its own.


class ControlContribution(Struct, frozen=True):
    """The part of the raw gap that one control accounts for."""

    control: str
    value: float


class AdjustedGap(Struct, frozen=True, kw_only=True):
    """One group against a reference, before and after the controls.

    `contributions`, `unattributed` and `flexible_gap` are relative gaps on the log scale, and
    otherwise in the unit of `gap`. The first two add up to the raw gap minus the adjusted one.
    """

    attributes: list[str]
    group: list[str]
    reference: list[str]
    segment: str | None = None  # The value of `by`, or the stratum.
    step: str | None = None  # The stage or class.
    n: int  # Rows, including those that lack a control.
    reference_n: int
    verdict: GroupVerdict
    gap: IntervalEstimate  # In the amount's unit, or as a share of favourable decisions.
    relative_gap: IntervalEstimate | None = None  # Amounts: -0.045 is 4.5% less.
    odds_ratio: IntervalEstimate | None = None  # Decisions: of the unfavourable result.
    p_value: float | None = None
    coefficient: float | None = None  # On the model's scale, with the error that the test used.
    standard_error: float | None = None
    mean: float | None = None  # Raw: the amount, or the favourable rate.
    reference_mean: float | None = None
    raw_gap: float | None = None
    raw_relative_gap: float | None = None
    raw_odds_ratio: float | None = None
    contributions: list[ControlContribution] = []
    unattributed: float | None = None
    flexible_gap: float | None = None
    overlap: float | None = None  # The share of the group with a counterpart in the reference.
    caveats: list[Caveat] = []


class Coefficient(Struct, frozen=True):
    """A numeric control's slope, or a level's difference from `baseline`."""

    term: str
    level: str | None
    baseline: str | None
    value: float | None
    standard_error: float | None


class OmittedRows(Struct, frozen=True):
    """Of a group's `n` rows, `count` lack a control, a decision or a usable amount."""

    group: list[str]
    count: int
    n: int


class AdjustedModel(Struct, frozen=True, kw_only=True):
    """The regression behind one table of groups."""

    attributes: list[str]
    segment: str | None = None
    step: str | None = None
    controls: list[str] = []  # A stage has only those that are recorded by then.
    n: int
    omitted: list[OmittedRows]
    parameter_count: int | None = None
    r_squared: float | None = None  # McFadden's for a decision.
    residual_sd: float | None = None
    separated: int = 0  # Rows in a level where everyone had the same decision.
    outliers: int = 0  # Rows left out of `n` for an amount far more favourable than predicted.
    collinear: list[str] = []  # Controls that the others determine.
    level_counts: dict[str, int] = {}  # Of each categorical control.
    coefficients: list[Coefficient] = []


class Adjustment(Struct, frozen=True, kw_only=True):
    """How the gaps were adjusted, and what an audit without controls found."""

    scale: ModelScale
    controls: list[str]  # Strata included.
    is_clustered: bool
    models: list[AdjustedModel]
    raw_findings: list[Finding] = []
    basis_point_factor: int | None = None  # Per unit, if the amount is an interest rate.
