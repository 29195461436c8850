"""The rule applied to one error metric: gaps in points, and ratios of the error."""

import numpy as np

from evenhand.comparison import rule
from evenhand.comparison.confusion import MEASURE_BY_METRIC
from evenhand.comparison.contrasts import PairCounts, PooledContrast, build_finding_sides
from evenhand.comparison.conversion import to_estimates, to_optional_floats
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.pairwise import PairwiseTestPlan, compute_simultaneous_z
from evenhand.comparison.rate_findings import estimate_finding_ratios
from evenhand.comparison.rate_limits import (
    RateAssessment,
    complement_counts,
    get_error_limits,
)
from evenhand.config.features import AuditSettings
from evenhand.results.schema import Finding, IntervalEstimate
from evenhand.results.verdict import is_material
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_difference_interval


class ErrorRateTest:
    """Tests the rates of `metric`, a key of MEASURE_BY_METRIC, in the groups of `defined_mask`."""

    def __init__(
        self,
        groups: GroupIndex,
        metric: str,
        contrast: PooledContrast,
        defined_mask: BoolArray,
        settings: AuditSettings,
    ) -> None:
        self.groups = groups
        self.metric = metric
        self.contrast = contrast
        self.settings = settings
        self.measure = MEASURE_BY_METRIC[metric]
        gap_limit = rule.get_gap_limit(self.measure, settings.limits)
        self.limits = get_error_limits(settings, gap_limit)
        self.bound_z = rule.get_one_sided_z(settings.alpha)
        self.plan = PairwiseTestPlan(groups, contrast.rates.size * defined_mask)

    def estimate_reference_gaps(self, reference_index: IntArray) -> list[IntervalEstimate]:
        """Estimate each group's gap, with intervals that cover together in each table."""
        z_critical = compute_simultaneous_z(self.groups, self.plan.sizes, self.settings.alpha)
        return self._estimate_gaps(np.arange(len(reference_index)), reference_index, z_critical)

    def find_disparities(
        self, alpha: float, reference_index: IntArray, selection_rates: FloatArray
    ) -> dict[int, Finding]:
        """Return the finding of each group that is significantly worse off than a comparator."""
        groups = self.groups
        # The harm is fewer positives if a positive is favourable, and a lower PPV if it is adverse.
        is_favorable = self.settings.positive_side == "favorable"
        is_ppv = self.metric == "ppv"
        group_index, comparator_index, p_values = self.plan.find_significant_pairs(
            self.contrast,
            alpha,
            reference_index,
            is_material=lambda *pairs: self._assess_pairs(*pairs).exceeds_mask,
            is_crossing_shown=lambda *pairs: self._assess_pairs(*pairs).is_crossing_shown(
                self.bound_z
            ),
            lower_is_worse=is_favorable != is_ppv,
            # A higher PPV may mean a stricter cutoff or a higher base rate, so it shows no harm.
            ranking=selection_rates if is_favorable and is_ppv else None,
        )
        if not group_index.size:
            return {}
        pairs = (group_index, comparator_index)
        assessment = self._assess_pairs(*pairs)
        severities = assessment.get_severities()
        shown_flags = assessment.is_crossing_shown(self.bound_z).tolist()
        gaps = self._estimate_gaps(*pairs, get_critical_z(self.settings.alpha))
        error_counts = complement_counts(self._get_correct_counts(*pairs))
        error_ratios = estimate_finding_ratios(error_counts, self.settings.alpha)
        z_values = to_optional_floats(self.contrast.compute_z(*pairs))
        own, other, affected_counts = build_finding_sides(self.contrast, *pairs)
        return {
            group: Finding(
                attributes=groups.get_attributes(group),
                group=groups.labels[group],
                against=groups.labels[comparator_index[pair]],
                measure=self.measure,
                severity=severities[pair],
                value=gaps[pair].value,
                interval=gaps[pair].interval,
                p_value=float(p_values[pair]),
                own=own[pair],
                other=other[pair],
                people=None if is_ppv else affected_counts[pair],
                segment=groups.get_segment(group),
                z=z_values[pair],
                crossing_shown=shown_flags[pair],
                error_ratio=error_ratios[pair],
            )
            for pair, group in enumerate(group_index.tolist())
        }

    def get_decided_mask(self, findings: dict[int, Finding]) -> BoolArray:
        """Mask the groups whose every pair is within the limits both ways, or has a finding.

        An intersection only has to be short of a limit at two standard deviations.
        """
        group_index, comparator_index = self.plan.pairs
        counts = self._get_correct_counts(group_index, comparator_index)
        cleared_mask = RateAssessment(counts, self.limits).is_cleared(self.bound_z)
        reverse = RateAssessment((*counts[2:], *counts[:2]), self.limits)
        cleared_mask &= reverse.is_cleared(self.bound_z)
        distant_mask = np.abs(self.contrast.compute_z(*self.plan.pairs)) >= rule.SUSPECTED_GAP_Z
        suspected_mask = distant_mask & self._assess_pairs(*self.plan.pairs).exceeds_mask
        intersection_mask = rule.get_intersection_mask(self.groups)
        material_mask = np.zeros_like(intersection_mask)
        material_mask[[group for group, finding in findings.items() if is_material(finding)]] = True
        pair_mask = np.where(intersection_mask[group_index], ~suspected_mask, cleared_mask)
        pair_mask |= material_mask[group_index] | material_mask[comparator_index]
        return self.plan.is_true_for_all(pair_mask) & (intersection_mask | (self.plan.sizes > 0))

    def _get_correct_counts(self, group_index: IntArray, comparator_index: IntArray) -> PairCounts:
        counts = self.contrast.get_counts(group_index, comparator_index)
        return complement_counts(counts) if self.metric == "fpr" else counts

    def _assess_pairs(self, group_index: IntArray, comparator_index: IntArray) -> RateAssessment:
        """Assess each pair with the higher error rate first, whichever group the gap harms."""
        k1, n1, k0, n0 = self._get_correct_counts(group_index, comparator_index)
        k1, n1, k0, n0 = np.where(k1 * n0 <= k0 * n1, (k1, n1, k0, n0), (k0, n0, k1, n1))
        return RateAssessment((k1, n1, k0, n0), self.limits)

    def _estimate_gaps(
        self, group_index: IntArray, comparator_index: IntArray, z_critical: FloatArray | float
    ) -> list[IntervalEstimate]:
        counts = self.contrast.get_counts(group_index, comparator_index)
        bounds = compute_difference_interval(*counts, z_critical)
        low, high = np.where(group_index == comparator_index, 0, bounds)
        defined_mask = (self.plan.sizes[group_index] > 0) & (self.plan.sizes[comparator_index] > 0)
        gaps = np.where(
            defined_mask, self.contrast.compute_gap(group_index, comparator_index), np.nan
        )
        return to_estimates(gaps, low, high, f"one group has no {self.metric.upper()}")
