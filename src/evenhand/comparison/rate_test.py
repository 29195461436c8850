"""The rule applied to one binary decision: each group's ratios and finding."""

import numpy as np

from evenhand.comparison import rule
from evenhand.comparison.contrasts import (
    PooledContrast,
    StratifiedContrast,
    build_finding_sides,
    build_rate_contrast,
)
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.pairwise import PairwiseTestPlan, SignificantPairs, compute_simultaneous_z
from evenhand.comparison.rate_findings import build_rate_findings
from evenhand.comparison.rate_limits import RateAssessment, get_selection_limits
from evenhand.comparison.ratios import RatioEstimator
from evenhand.config.groups import SignificanceSettings
from evenhand.results.schema import Finding
from evenhand.stats.arrays import IntArray


class SelectionRateTest:
    """Tests the rates of `favorable` at `alpha`. Intervals use `settings.alpha`.

    `contrast` and `ratios` decide the verdict, and are stratified if the cube has strata.
    `pooled_contrast` and `pooled_ratios` never are.
    """

    def __init__(
        self, groups: GroupIndex, favorable: IntArray, settings: SignificanceSettings, alpha: float
    ) -> None:
        self.groups = groups
        self.favorable = favorable
        self.settings = settings
        self.alpha = alpha
        self.contrast = build_rate_contrast(groups, favorable == 1, favorable >= 0)
        self.rates = self.contrast.rates
        self.all_groups = np.arange(groups.group_count)
        self.reference_index = rule.select_reference(groups, self.rates.rate, self.rates.size)
        self.plan = PairwiseTestPlan(groups, self.rates.size)
        z_critical = compute_simultaneous_z(groups, self.rates.size, settings.alpha)
        self.estimator = RatioEstimator(groups, self.contrast, z_critical)
        self.ratios = self.estimator.estimate_ratios(self.all_groups, self.reference_index)

        self.pooled_contrast = self.contrast
        self.pooled_ratios = self.ratios
        if isinstance(self.contrast, StratifiedContrast):
            has_integer_counts = not self.contrast.is_weighted
            self.pooled_contrast = PooledContrast(self.rates, has_integer_counts=has_integer_counts)
            estimator = RatioEstimator(groups, self.pooled_contrast, z_critical)
            self.pooled_ratios = estimator.estimate_ratios(self.all_groups, self.reference_index)

    def find_disparities(
        self, step: str | None, parent_decision: IntArray | None = None
    ) -> dict[int, Finding]:
        """Return the finding of each group that is significantly below a comparator.

        With `parent_decision`, at least half of the gap must remain in that decision.
        """
        groups = self.groups
        contrast = self.contrast
        limits = get_selection_limits(self.settings)
        z_critical = rule.get_one_sided_z(self.settings.alpha)

        def assess_pairs(*pairs: IntArray) -> RateAssessment:
            return RateAssessment(contrast.get_counts(*pairs), limits)

        pairs = self.plan.find_significant_pairs(
            contrast,
            self.alpha,
            self.reference_index,
            is_material=lambda *pairs: assess_pairs(*pairs).exceeds_mask,
            is_crossing_shown=lambda *pairs: assess_pairs(*pairs).is_crossing_shown(z_critical),
        )
        if parent_decision is not None:
            parent = build_rate_contrast(groups, parent_decision == 1, parent_decision >= 0)
            remaining_mask = parent.compute_gap(*pairs[:2]) <= contrast.compute_gap(*pairs[:2]) / 2
            pairs = SignificantPairs._make(values[remaining_mask] for values in pairs)
        if not pairs.group_index.size:
            return {}
        indices = (pairs.group_index, pairs.comparator_index)
        findings = build_rate_findings(
            groups,
            contrast.get_counts(*indices),
            build_finding_sides(contrast, *indices),
            pairs,
            self.settings,
            step,
            z=contrast.compute_z(*indices),
        )
        return dict(zip(pairs.group_index.tolist(), findings, strict=True))
