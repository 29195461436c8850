"""The certificate, as it is stored in records and saved models."""

from msgspec import Struct

from evenhand.mitigate.bound import Bound
from evenhand.reporting.phrases import format_intersection


class Rate(Struct, frozen=True):
    """One group's rate on the holdout rows."""

    group: tuple[str, ...]
    measure: str
    n: float  # The effective sample size, if there are weights.
    rate: float | None
    before: float | None  # The same model's rate before the constraint was applied.


class Certificate(Struct, frozen=True, kw_only=True):
    """Whether rows that a model was not trained on show its bound. It is truthy if they do."""

    met: bool
    reason: str
    bound: Bound
    confidence: float | None
    estimate: float | None  # The lowest ratio, or the largest gap.
    limit: float | None  # Its one-sided confidence limit.
    rows: int
    rows_needed: int | None  # In total, training rows included.
    accuracy: float
    selection_rate: float
    rates: list[Rate]
    lowered: list[tuple[str, ...]]  # The groups whose rate decreased.

    def __bool__(self) -> bool:
        return self.met

    def __str__(self) -> str:
        lowered = ", ".join(map(format_intersection, self.lowered))
        return self.reason + (f" The rate went down for {lowered}." if lowered else "")
