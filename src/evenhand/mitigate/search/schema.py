"""The JSON of a search."""

from typing import Literal

from msgspec import Struct

from evenhand.auditing.schema import AuditRecord
from evenhand.config.features import RecordSettings
from evenhand.config.types import MetricName
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.certificate import Certificate
from evenhand.results.schema import Record, RepeatedPeople, RowCounts

SearchVerdict = Literal["certified", "improved", "none_found", "not_needed"]
Rejection = Literal["constant", "proxy"]
JOINT_PROXY = "all features with no direction"  # In place of a feature's name.
_MIN_WIDENING = 0.01
_MIN_WIDENING_Z = 3  # Many gaps are compared, each between its two most extreme groups.


class Trial(Struct, frozen=True):
    """One candidate, evaluated on the validation rows."""

    method: str
    step: int | None  # Its position on that method's path, from loosest to strictest.
    accuracy: float
    selection_rate: float
    disparity: float | None  # The lowest ratio or the largest gap, over the measurable groups.
    chosen: bool = False
    auc: float | None = None
    # Only a candidate that would otherwise have been chosen is checked for proxies.
    rejection: Rejection | None = None
    proxy: str | None = None  # The feature that it was rejected for.

    def get_quality(self, metric: MetricName) -> float:
        """Return the value of `metric`."""
        return self.auc if metric == "auc" and self.auc is not None else self.accuracy


class AccuracyCost(Struct, frozen=True):
    """The baseline's accuracy, or AUC, minus the alternative's."""

    value: float
    interval: tuple[float, float]


class GroupSwaps(Struct, frozen=True):
    """One group's test rows under the baseline and under the alternative."""

    group: tuple[str, ...] | None  # None is the unknown group.
    n: int
    rate_before: float | None
    rate_after: float | None
    swapped_in: int
    swapped_out: int
    favorable_in: int  # How many of those swapped in had the favourable outcome.
    favorable_out: int

    @property
    def is_lowered(self) -> bool:
        return (self.rate_after or 0) < (self.rate_before or 0)


class FeatureImportance(Struct, frozen=True):
    """A feature's share of the mean absolute contribution to the score."""

    feature: str
    before: float | None
    after: float | None


class FlipEffect(Struct, frozen=True):
    """The change in the share of validation rows selected, when only a proxy is changed."""

    feature: str
    change: str
    before: float
    after: float | None


class GapChange(Struct, frozen=True):
    """The range of one rate over one attribute's groups, on the test rows."""

    attribute: str
    measure: str
    before: float
    after: float
    standard_error: float = 0.0  # Of the change, between the two groups that end furthest apart.

    @property
    def is_widened(self) -> bool:
        return self.after - self.before >= _MIN_WIDENING

    @property
    def is_significantly_widened(self) -> bool:
        return self.is_widened and self.after - self.before > _MIN_WIDENING_Z * self.standard_error


class ModelAssessment(Struct, frozen=True):
    """A model, evaluated on the test rows."""

    method: str
    disparity: float | None  # As in a Trial. The certificate covers every group, however small.
    certificate: Certificate
    audit: AuditRecord
    auc: float | None = None
    ks: float | None = None
    bad_rate: float | None = None  # The share of those selected whose target is unfavourable.
    beats_constant: bool | None = None  # Significantly, by the search's metric.


class SearchRecord(Record, frozen=True, kw_only=True):
    kind: Literal["mitigate"] = "mitigate"
    settings: RecordSettings
    target: str
    bound: Bound
    selection_rate: float
    max_cost: float
    seed: int
    rows: RowCounts
    split: dict[str, int]
    features: list[str]
    left_out: dict[str, str]
    verdict: SearchVerdict
    baseline: ModelAssessment
    alternative: ModelAssessment | None  # Selected on validation rows, whatever the test showed.
    accuracy_cost: AccuracyCost | None
    swaps: list[GroupSwaps]
    lowered: list[tuple[str, ...]]
    importances: list[FeatureImportance]
    candidates: list[Trial]
    cost_to_meet: float | None  # Of the best candidate that meets the bound on validation rows.
    notes: list[str]
    metric: MetricName = "accuracy"  # That of `max_cost` and `cost_to_meet`.
    auc_cost: AccuracyCost | None = None
    constant_accuracy: float | None = None  # Of deciding alike for everyone, on the test rows.
    constant_bad_rate: float | None = None  # Of selecting everyone, on the test rows.
    monotone: dict[str, int] | None = None  # None in 0.1.0, which had no such checks.
    flips: list[FlipEffect] = []
    gaps: list[GapChange] = []
    repeated_people: RepeatedPeople | None = None
    skipped: dict[str, str] = {}  # The reason for each method.

    @property
    def is_baseline_replaced(self) -> bool:
        return self.verdict in ("certified", "improved")

    @property
    def final_model(self) -> ModelAssessment:
        """The alternative if it replaces the baseline, or else the baseline."""
        return self.alternative if self.alternative and self.is_baseline_replaced else self.baseline
