"""The rates that are monitored: selection, each stage of a funnel, error rates and calibration."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evenhand.comparison.confusion import CONFUSION_METRICS, MEASURE_BY_METRIC, classify_cells
from evenhand.comparison.contrasts import PairCounts
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.one_sided_outcomes import find_one_sided_groups
from evenhand.comparison.rate_limits import (
    RateAssessment,
    RateLimits,
    complement_counts,
    get_error_limits,
    get_selection_limits,
)
from evenhand.comparison.rule import get_gap_limit
from evenhand.config.features import RecordSettings
from evenhand.config.types import AuditMeasure
from evenhand.monitoring.completeness import PeriodCompleteness
from evenhand.monitoring.sums import PairSums
from evenhand.preprocessing.cube import NOT_ENTERED, UNDECIDED
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.intervals import compute_difference_interval, compute_ratio_interval


@dataclass(frozen=True, kw_only=True)
class MonitoredMetric:
    """A rate that groups are compared on, defined by two masks over the cube's cells."""

    measure: AuditMeasure
    numerator_mask: BoolArray
    denominator_mask: BoolArray
    strata: IntArray | None
    limits: RateLimits
    is_lower_worse: bool = True
    step: str | None = None
    defined_mask: BoolArray | bool = True  # The groups that have this rate.
    # Of a selection rate: each cell's decision, and the cells that should have one and lack it.
    decisions: IntArray | None = None
    undecided_mask: BoolArray | None = None

    @property
    def is_ratio(self) -> bool:
        return self.measure == "impact_ratio"

    @property
    def max_disadvantage(self) -> float:
        """The limit on the scale of `compute_disadvantage`."""
        return self.limits.gap or round(1 - (self.limits.threshold or 0), 12)

    @property
    def sign(self) -> int:
        return 1 if self.is_lower_worse else -1

    def assess(self, sums: PairSums) -> RateAssessment:
        """Hold each pair to the limits, in the direction that disadvantages the group."""
        return RateAssessment(self.get_assessed_counts(sums), self.limits)

    def is_either_past_limit(self, sums: PairSums) -> BoolArray:
        """Return whether the group is past a limit against its comparator, or the reverse."""
        k1, n1, k0, n0 = self.get_assessed_counts(sums)
        reverse = RateAssessment((k0, n0, k1, n1), self.limits)
        return self.assess(sums).exceeds_mask | reverse.exceeds_mask

    def get_assessed_counts(self, sums: PairSums) -> PairCounts:
        """Return the counts of the favourable or correct result, the lower rate first if harmful.

        A group can be harmed by its comparator's errors, such as undeserved approvals.
        """
        k1, n1, k0, n0 = complement_counts(self.get_error_counts(sums))
        return (k0, n0, k1, n1) if self.is_lower_worse == self._counts_errors else (k1, n1, k0, n0)

    def get_error_counts(self, sums: PairSums) -> PairCounts:
        """Return the counts of the unfavourable or incorrect result."""
        return sums.counts if self._counts_errors else complement_counts(sums.counts)

    @property
    def _counts_errors(self) -> bool:
        return self.measure == MEASURE_BY_METRIC["fpr"]

    def compute_value(self, sums: PairSums) -> FloatArray:
        """Compute the group's ratio to, or gap from, its comparator."""
        rate, comparator_rate = sums.rates
        return divide_or_nan(rate, comparator_rate) if self.is_ratio else rate - comparator_rate

    def compute_disadvantage(self, sums: PairSums) -> FloatArray:
        """Compute 1 minus the ratio, or the gap against the group. Swapping the pair negates it."""
        rate, comparator_rate = sums.rates
        gap = self.sign * (comparator_rate - rate)
        if self.is_ratio:
            gap = divide_or_nan(gap, np.maximum(rate, comparator_rate))
        return gap.round(12)

    def compute_adverse_moments(self, sums: PairSums) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return `sums.moments`, signed so that a positive excess disadvantages the group."""
        excess, variance, third_cumulant = sums.moments
        return -self.sign * excess, variance, -self.sign * third_cumulant

    def estimate_interval(self, sums: PairSums, z_critical: FloatArray | float) -> FloatArray:
        """Stack the value and its lower and upper bounds along the first axis."""
        value = self.compute_value(sums)
        compute_bounds = compute_ratio_interval if self.is_ratio else compute_difference_interval
        return np.where(np.isnan(value), np.nan, [value, *compute_bounds(*sums.counts, z_critical)])

    def estimate_sequential_interval(self, sums: PairSums, alpha: FloatArray | float) -> FloatArray:
        """Return `estimate_interval` with anytime-valid bounds: a confidence sequence."""
        return self.estimate_interval(sums, sums.compute_sequential_z(alpha))


def list_metrics(
    completeness: PeriodCompleteness, settings: RecordSettings
) -> list[MonitoredMetric]:
    """List the metrics that `settings` enable. The first is the overall selection rate."""
    cube = completeness.panel.cube
    strata = cube.strata.codes if cube.strata else None
    metrics = list(_iterate_selection_metrics(completeness, strata, settings))
    if cube.outcome is not None:
        metrics += _iterate_outcome_metrics(completeness, strata, cube.outcome, settings)
    return metrics


def _iterate_selection_metrics(
    completeness: PeriodCompleteness, strata: IntArray | None, settings: RecordSettings
) -> Iterator[MonitoredMetric]:
    panel = completeness.panel

    def build_metric(
        decisions: IntArray,
        step: str | None,
        undecided_mask: BoolArray,
        excluded_periods: BoolArray | None = None,
    ) -> MonitoredMetric:
        denominator_mask = decisions >= 0
        if excluded_periods is not None:
            denominator_mask &= ~excluded_periods[panel.period_indices]
        return MonitoredMetric(
            measure="impact_ratio",
            numerator_mask=denominator_mask & (decisions == 1),
            denominator_mask=denominator_mask,
            strata=strata,
            limits=get_selection_limits(settings),
            step=step,
            decisions=decisions,
            undecided_mask=undecided_mask,
        )

    favorable = panel.cube.favorable
    yield build_metric(favorable, None, favorable == UNDECIDED, completeness.uneven_funnel_mask)
    stages = panel.cube.stages
    if len(stages) < 2:
        return
    for index, (name, decisions) in enumerate(zip(settings.stages, stages, strict=True)):
        undecided_mask = panel.cube.get_undecided_mask(index)
        yield build_metric(decisions, name, undecided_mask)
        if 0 < index < len(stages) - 1:
            cumulative = np.where(decisions == NOT_ENTERED, 0, decisions)
            step = f"{settings.stages[0]} to {name}"
            yield build_metric(
                cumulative, step, undecided_mask, completeness.find_uneven_pending(index)
            )


def _iterate_outcome_metrics(
    completeness: PeriodCompleteness,
    strata: IntArray | None,
    outcome: IntArray,
    settings: RecordSettings,
) -> Iterator[MonitoredMetric]:
    panel = completeness.panel
    confusion_codes = classify_cells(panel.cube.favorable, outcome, settings.positive_side)
    is_positive_favorable = settings.positive_side == "favorable"
    groups = GroupIndex(panel.cube, panel.crossings, panel.segments)
    two_sided_mask = ~find_one_sided_groups(groups, outcome)
    for name, measure in MEASURE_BY_METRIC.items():
        # Outcomes may exist for one decision only, as with loans. Only precision is valid then.
        is_precision = measure == "predictive_parity"
        if is_precision:
            period_mask = completeness.outcome_masks[int(is_positive_favorable)]
        else:
            period_mask = np.logical_and(*completeness.outcome_masks)
        cell_mask = period_mask[panel.period_indices]
        definition = CONFUSION_METRICS[name]
        yield MonitoredMetric(
            measure=measure,
            numerator_mask=np.isin(confusion_codes, definition.numerator) & cell_mask,
            denominator_mask=np.isin(confusion_codes, definition.denominator) & cell_mask,
            strata=strata,
            limits=get_error_limits(settings, get_gap_limit(measure, settings.limits)),
            defined_mask=is_precision or two_sided_mask,
            is_lower_worse=is_positive_favorable != is_precision,
        )
    if panel.score_bands is not None:
        mature_mask = completeness.mature_mask[panel.period_indices]
        yield MonitoredMetric(
            measure="calibration",
            numerator_mask=outcome == (settings.higher_is == settings.positive_side),
            denominator_mask=(outcome >= 0) & (panel.score_bands >= 0) & mature_mask,
            strata=panel.score_bands,
            limits=RateLimits(None, None, get_gap_limit("calibration", settings.limits)),
            # A group is disadvantaged if its outcomes are better than others' at the same score.
            is_lower_worse=settings.higher_is == "adverse",
        )
