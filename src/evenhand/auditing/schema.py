"""The record of an audit. Saved files hold exactly this, so fields are only ever added.

None means undefined or hidden. Analyses fill these in, and reports read nothing else.
"""

from typing import Literal

from msgspec import Struct

from evenhand.comparison.adjusted.schema import AdjustedGap, Adjustment
from evenhand.comparison.schema import GroupTable
from evenhand.config.features import RecordSettings
from evenhand.config.types import AuditMeasure
from evenhand.results.schema import (
    Finding,
    GroupVerdict,
    IntervalEstimate,
    Record,
    RepeatedPeople,
    RowCounts,
    Verdict,
)

POOLED_COMPARATOR = "everyone else"  # The comparator of a finding on calibration.


class StageResult(Struct, frozen=True):
    name: str
    entered: int
    passed: int
    pending: int  # Reached the stage, but have no decision there.
    tables: list[GroupTable]
    cumulative: list[GroupTable]


class ClassResult(Struct, frozen=True):
    """Rates are of being in the class or, for an adverse class, of not being in it."""

    name: str
    side: Literal["favorable", "adverse", "unstated"]
    tables: list[GroupTable]
    n: int | None  # People in the class.


class StrataTable(Struct, frozen=True):
    """Counts for one attribute. Each list has an entry per non-empty stratum and group."""

    attribute: str
    uninformative: int
    stratum: list[str]
    group: list[str]
    n: list[int]
    favorable: list[int]


class StrataSummary(Struct, frozen=True):
    count: int
    tables: list[StrataTable]


class CutoffSweep(Struct, frozen=True):
    """One entry per cutoff, each against the reference that an audit at that cutoff selects."""

    rate: list[float | None]
    impact_ratio: list[float | None]
    tpr_gap: list[float | None] | None
    fpr_gap: list[float | None] | None


class CalibrationPoint(Struct, frozen=True):
    """A point on a reliability curve."""

    score: float
    n: int
    rate: IntervalEstimate


class CalibrationResult(Struct, frozen=True):
    n: int
    mean_prediction: float | None  # Only for probabilities, like `error` and `fit_p_value`.
    actual_rate: IntervalEstimate
    error: float | None
    fit_p_value: float | None
    gap: IntervalEstimate  # The outcome rate minus that of other groups at the same scores.
    p_value: float | None
    curve: list[CalibrationPoint]


class RegressionErrors(Struct, frozen=True):
    """Statistics of the amount minus the actual value."""

    n: int
    mean: IntervalEstimate
    mean_absolute: float | None
    root_mean_square: float | None


class ScoreGroup(Struct, frozen=True):
    group: list[str]
    n: int
    mean: IntervalEstimate
    sd: float | None
    mean_gap: IntervalEstimate
    standardized_mean_difference: float | None  # In pooled within-group standard deviations.
    beyond_median: int
    scoring_rate: float | None
    scoring_ratio: float | None
    distribution: list[float | None]  # The share in each of `ScoreSummary.bins`.
    sweep: CutoffSweep
    calibration: CalibrationResult | None
    errors: RegressionErrors | None


class ScoreTable(Struct, frozen=True):
    attributes: list[str]
    reference: list[str] | None
    cutoffs_below_threshold: list[bool | None]
    groups: list[ScoreGroup]


class ScoreSummary(Struct, frozen=True):
    n: int
    missing: int
    is_probability: bool
    median: float
    tied_at_median: int
    cutoff: float | None
    tied_at_cutoff: int
    bins: list[float]  # The lowest score of each.
    cutoffs: list[float]
    tables: list[ScoreTable]


EstimateBlocker = Literal["incomplete", "attenuated"]


class EstimatedGroup(Struct, frozen=True):
    group: list[str]
    expected_n: float
    weighted_rate: float | None
    weighted_ratio: float | None
    regression_rate: IntervalEstimate
    regression_ratio: IntervalEstimate
    verdict: GroupVerdict
    effective_n: float | None = None  # The people of known group that the regression is worth.
    metrics: dict[str, IntervalEstimate] = {}  # Error rates by regression: tpr, fpr and ppv.


class EstimatedRates(Struct, frozen=True):
    """Selection rates estimated from membership probabilities."""

    reference: list[str] | None
    unknown: int
    groups: list[EstimatedGroup]
    undecided: list[AuditMeasure] = []
    blocker: EstimateBlocker | None = None  # What prevents a pass, whatever the sample size.


class DecisionChanges(Struct, frozen=True):
    """One group under the audited decision (before) and the compared one (after)."""

    attributes: list[str]
    group: list[str]
    n: int
    swapped_in: int
    swapped_out: int
    ratio_before: float | None
    ratio_after: float | None
    accuracy_before: float | None
    accuracy_after: float | None


class DecisionComparison(Struct, frozen=True):
    missing: int  # People who lack either decision.
    overall: DecisionChanges
    groups: list[DecisionChanges]
    tables: list[GroupTable]


class CategoryMapping(Struct, frozen=True):
    """A label in the data, and the Local Law 144 category that it was counted in."""

    column: str
    label: str
    category: str
    n: int | None


class SegmentResult(Struct, frozen=True, kw_only=True):
    """The analysis of one value of `by`. Its findings are the record's, under `segment`."""

    label: str
    verdict: Verdict
    undecided: list[AuditMeasure] = []
    people: int | None = None
    favorable: int | None = None
    rate: float | None = None
    tables: list[GroupTable] = []
    stages: list[StageResult] = []
    classes: list[ClassResult] = []
    estimated: EstimatedRates | None = None

    def list_steps(self) -> list[tuple[str | None, list[GroupTable]]]:
        """List the tables of each stage or stated class, then the overall ones under None."""
        return [*_list_steps(self), (None, self.tables)]


class AuditRecord(Record, frozen=True, kw_only=True):
    """What `audit` and `ll144` return and save."""

    kind: Literal["audit", "ll144"] = "audit"
    settings: RecordSettings
    rows: RowCounts
    people: int
    favorable: int | None
    rate: float | None
    verdict: Verdict
    findings: list[Finding]
    undecided: list[AuditMeasure]  # Shown to be neither within their limit nor past it.
    tables: list[GroupTable]
    notes: list[str]  # How the data was interpreted.
    without_outcome: int | None = None
    accuracy: float | None = None
    strata: StrataSummary | None = None
    segments: list[SegmentResult] = []
    stages: list[StageResult] = []
    classes: list[ClassResult] = []
    scores: ScoreSummary | None = None
    estimated: EstimatedRates | None = None
    comparison: DecisionComparison | None = None
    mapping: list[CategoryMapping] = []
    repeated_people: RepeatedPeople | None = None  # If set, the other counts are of rows.
    adjusted: list[AdjustedGap] = []
    adjustment: Adjustment | None = None  # None unless the verdict follows adjusted gaps.
    withheld: list[str] = []  # What `min_cell` removed entirely.

    def get_verdict_tables(self) -> list[GroupTable]:
        """Return the tables whose groups count toward the verdict."""
        if self.adjustment:
            return []
        return [*self.tables, *(table for _, tables in _list_steps(self) for table in tables)]


def _list_steps(result: AuditRecord | SegmentResult) -> list[tuple[str | None, list[GroupTable]]]:
    steps: list[tuple[str | None, list[GroupTable]]] = [
        (stage.name, stage.tables) for stage in result.stages
    ]
    classes = [entry for entry in result.classes if entry.side != "unstated"]
    return [*steps, *((entry.name, entry.tables) for entry in classes)]
