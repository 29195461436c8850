"""The parts that all records share. Records are saved as they are, so fields are only ever added.

None means undefined or hidden, never zero.
"""

from typing import Literal

from msgspec import Struct

from evenhand.config.types import Measure

FORMAT_VERSION = 1
VERSION = "0.2.0"

Verdict = Literal["disparity", "inconclusive", "within_threshold"]
GroupVerdict = Literal["disparity", "inconclusive", "within_threshold", "reference"]
Severity = Literal["HIGH", "MEDIUM", "LOW"]
Interval = tuple[float | None, float | None]
BiasSource = Literal[
    "history",
    "representation",
    "measurement",
    "aggregation",
    "evaluation",
    "deployment",
    "proxies",
    "drivers",
    "subgroups",
]
TimePattern = Literal["lasting", "recent", "changed", "widening"]


class IntervalEstimate(Struct, frozen=True, omit_defaults=True, gc=False):
    value: float | None
    interval: Interval | None
    reason: str | None = None  # Why it is undefined.

    def is_within(self, limit: float) -> bool:
        """Return whether the whole interval is within `limit` of zero."""
        bounds = self.interval or (None, None)
        return all(bound is not None and abs(bound) <= limit for bound in bounds)


class FindingSide(Struct, frozen=True):
    """One group of a finding: `count` of `n` people, at a rate or mean of `value`."""

    count: int | None
    n: int | None
    value: float | None


class Finding(Struct, frozen=True, kw_only=True):
    """A statistically significant gap on `measure` between `group` and `against`."""

    attributes: list[str]
    group: list[str]
    against: list[str] = []
    measure: Measure
    severity: Severity
    value: float | None  # A ratio for impact_ratio and adverse_ratio, otherwise the gap.
    interval: Interval | None
    p_value: float | None  # Uncorrected, though it passed the corrected test.
    own: FindingSide | None = None
    other: FindingSide | None = None
    people: float | None = None  # How many would have fared better at the other group's rate.
    step: str | None = None  # The stage or class.
    segment: str | None = None  # The value of `by`, or the stratum.
    z: float | None = None  # The gap in standard deviations.
    crossing_shown: bool | None = None  # Whether a one-sided bound is past the limit too.
    adverse_ratio: IntervalEstimate | None = None  # The ratio of the unfavourable rates.
    error_ratio: IntervalEstimate | None = None  # The ratio of the error rates.
    relative_gap: IntervalEstimate | None = None  # Of amounts: -0.045 is 4.5% less.
    odds_ratio: IntervalEstimate | None = None  # Adjusted, of the unfavourable result.
    estimated: bool = False
    weighted_value: float | None = None  # Estimated groups: `value` by weighting, not regression.
    holds_when_weighted: bool | None = None  # Whether the weighted rates are past a limit too.
    source: BiasSource | None = None  # diagnose: the kind of bias that it is evidence of.
    columns: list[str] = []  # diagnose: the columns involved, besides the attributes.
    since: str | None = None  # monitor: the first period that the figures cover.
    pattern: TimePattern | None = None  # monitor.
    text: str = ""


class RowCounts(Struct, frozen=True):
    read: int
    used: int
    excluded: dict[str, int]


class RepeatedPeople(Struct, frozen=True):
    """By the IDs in `column`, the `rows` that were used are those of `people`."""

    column: str
    rows: int
    people: int
    detected: bool  # The user did not name the column.
    estimated: bool  # `people` comes from a sample of the IDs.


class InputIdentity(Struct, frozen=True):
    name: str
    sha256: str | None
    join_sha256: str | None = None  # Of the file that was joined to it.


class Record(Struct, frozen=True, kw_only=True):
    """The base of every command's JSON. Each subclass adds a literal `kind`, the union's tag."""

    format_version: int = FORMAT_VERSION
    version: str = VERSION
    input: InputIdentity

    @property
    def has_current_rule(self) -> bool:
        """Whether the verdict and findings follow today's rule, which replaced that of 0.1."""
        return not self.version.startswith("0.1.")
