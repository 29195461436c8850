"""The verdict rule applied to a mean: each group's finding, and whether it passes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.comparison import rule
from evenhand.comparison.amount_scale import find_unevenly_omitted_cells
from evenhand.comparison.conversion import to_estimates, to_optional_float
from evenhand.comparison.mean_gaps import MIN_TESTED_SIZE, MeanGapModel, MeanGaps
from evenhand.comparison.mean_limits import MeanLimits
from evenhand.comparison.pairwise import PairwiseTestPlan, compute_simultaneous_z
from evenhand.comparison.schema import PassBlocker
from evenhand.comparison.unknown_bounds import MIN_UNKNOWN_Z
from evenhand.config.types import AuditMeasure
from evenhand.results.schema import Finding, FindingSide, IntervalEstimate
from evenhand.results.verdict import HIGH_SEVERITY_LIMIT_MULTIPLE, get_severity, is_material
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_pooled_z

_MAX_BLANK_SHARE_GAP = 0.02
_UNDEFINED_REASON = "nobody in the group has a value that can be compared"


@dataclass(frozen=True)
class _Assessment:
    """Pairs of groups against their limits."""

    gaps: MeanGaps
    harm: FloatArray  # The gap, positive where the group is worse off.
    limit: FloatArray
    high_limit: FloatArray

    @property
    def exceeds_mask(self) -> BoolArray:
        return self.harm > self.limit

    def is_crossing_shown(self, z_critical: float) -> BoolArray:
        return self.harm - self.gaps.compute_margin(z_critical) > self.limit

    def is_cleared(self, z_critical: float) -> BoolArray:
        tested_mask = self.gaps.effective_size.round(9) >= MIN_TESTED_SIZE
        return tested_mask & (self.harm + self.gaps.compute_margin(z_critical) <= self.limit)


@dataclass(frozen=True, kw_only=True)
class MeanTest:
    model: MeanGapModel
    measure: AuditMeasure
    limits: MeanLimits
    lower_is_worse: bool
    has_relative_gap: bool  # False if values can be negative, so that a percentage has no meaning.
    interval_alpha: float

    @cached_property
    def plan(self) -> PairwiseTestPlan:
        return PairwiseTestPlan(self.model.groups, self.model.sizes)

    @cached_property
    def reference_index(self) -> IntArray:
        """For each group, the candidate that does best against the largest one of its table."""
        groups = self.model.groups
        sizes = self.model.sizes
        largest_index = rule.select_reference(groups, sizes, sizes)
        harm = self._assess_pairs(np.arange(groups.group_count), largest_index).harm
        return rule.select_reference(groups, -harm, sizes)

    def find_disparities(self, alpha: float) -> dict[int, Finding]:
        """Return the finding of each group that is significantly worse off than a comparator."""
        groups = self.model.groups
        z_critical = rule.get_one_sided_z(self.interval_alpha)
        group_index, comparator_index, p_values = self.plan.find_significant_pairs(
            self.model,
            alpha,
            self.reference_index,
            is_material=lambda *pairs: self._assess_pairs(*pairs).exceeds_mask,
            is_crossing_shown=lambda *pairs: self._assess_pairs(*pairs).is_crossing_shown(
                z_critical
            ),
            lower_is_worse=self.lower_is_worse,
        )
        assessment = self._assess_pairs(group_index, comparator_index)
        margins = assessment.gaps.compute_margin(get_critical_z(self.interval_alpha))
        gaps, relative_gaps = self._estimate_gaps(assessment.gaps, margins)
        exceeds_flags = assessment.exceeds_mask.tolist()
        high_flags = (assessment.harm > assessment.high_limit).tolist()
        shown_flags = assessment.is_crossing_shown(z_critical).tolist()
        t_values = assessment.gaps.t.tolist()
        return {
            group: Finding(
                attributes=groups.get_attributes(group),
                group=groups.labels[group],
                against=groups.labels[comparator_index[pair]],
                measure=self.measure,
                severity=get_severity(
                    exceeds_limit=exceeds_flags[pair], exceeds_high_limit=high_flags[pair]
                ),
                value=gaps[pair].value,
                interval=gaps[pair].interval,
                p_value=float(p_values[pair]),
                own=self._build_side(group),
                other=self._build_side(comparator_index[pair]),
                segment=groups.get_segment(group),
                z=t_values[pair],
                crossing_shown=shown_flags[pair],
                relative_gap=relative_gaps[pair] if self.has_relative_gap else None,
            )
            for pair, group in enumerate(group_index.tolist())
        }

    def estimate_reference_gaps(self) -> tuple[list[IntervalEstimate], list[IntervalEstimate]]:
        """Estimate the gaps in the value's unit and as shares, with simultaneous intervals."""
        groups = self.model.groups
        all_groups = np.arange(groups.group_count)
        gaps = self.model.fit_gaps(all_groups, self.reference_index)
        z_critical = compute_simultaneous_z(groups, self.model.sizes, self.interval_alpha)
        margins = np.where(all_groups == self.reference_index, 0, gaps.compute_margin(z_critical))
        return self._estimate_gaps(gaps, margins)

    def run_pass_test(
        self, findings: dict[int, Finding]
    ) -> tuple[BoolArray, list[PassBlocker | None]]:
        """Return the groups that clear every comparator, and why each other one prevents a pass."""
        groups = self.model.groups
        plan = self.plan
        sizes = self.model.sizes
        assessment = self._assess_pairs(*plan.pairs)
        z_critical = rule.get_one_sided_z(self.interval_alpha)
        cleared_mask = plan.is_true_for_all(assessment.is_cleared(z_critical)) & (sizes > 0)
        distant_mask = np.abs(assessment.gaps.t) >= rule.SUSPECTED_GAP_Z
        majority_mask = 2 * assessment.gaps.compared_size >= sizes[plan.pairs[0]]
        has_comparator = sum_by_key(plan.pairs[0], None, groups.group_count) > 0
        uncompared_mask = has_comparator & plan.is_true_for_all(~majority_mask)
        uncompared_mask |= groups.get_table_totals(sizes > 0) < 2
        single_mask = ~rule.get_intersection_mask(groups)
        missing_mask = self._find_incomplete_groups() & single_mask
        unknown_mask = self._find_unknown_sensitive_groups(assessment) & single_mask
        required_mask = single_mask.copy()
        required_mask[list(findings)] = True
        mask_by_blocker: dict[PassBlocker, BoolArray] = {
            "no_comparator": uncompared_mask & single_mask & (sizes > 0),
            "missing_decisions": missing_mask,
            "unknown_group": unknown_mask,
            "small_favored_group": self._find_small_favored_groups(single_mask),
            "suspected_gap": ~plan.is_true_for_all(~(assessment.exceeds_mask & distant_mask)),
            "sample_size": required_mask & ~cleared_mask,
        }
        blockers: list[PassBlocker | None] = [None] * groups.group_count
        for blocker, mask in reversed(mask_by_blocker.items()):  # The first takes precedence.
            for group in np.flatnonzero(mask & ((sizes > 0) | missing_mask)).tolist():
                if not (group in findings and is_material(findings[group])):
                    blockers[group] = blocker
        return cleared_mask & ~uncompared_mask & ~missing_mask & ~unknown_mask, blockers

    def _find_unknown_sensitive_groups(self, assessment: _Assessment) -> BoolArray:
        """Mask the groups that the unknown people would put past a limit, from either side."""
        group_index, comparator_index = self.plan.pairs
        shifts = self.model.compute_unknown_shifts(MIN_UNKNOWN_Z)
        harms = -shifts if self.lower_is_worse else shifts
        added_harm = np.fmax(harms[group_index], -harms[comparator_index])
        pair_mask = (added_harm > 0) & (assessment.harm + added_harm > assessment.limit)
        return ~self.plan.is_true_for_all(~pair_mask)

    def _find_incomplete_groups(self) -> BoolArray:
        """Mask the groups whose values are left out more often than the rest of their table's.

        A blank amount has no worst case, so the gap could be of any size.
        """
        groups = self.model.groups
        k1 = self.model.nonpositive_counts
        if groups.cube.blank_sizes:
            k1 = k1 + groups.sum_by_group(groups.cube.blank_sizes["person_counts"])
        n1 = k1 + self.model.sizes
        k0 = groups.get_table_totals(k1) - k1
        n0 = groups.get_table_totals(n1) - n1
        excess_mask = divide_or_nan(k1, n1) - divide_or_nan(k0, n0) > _MAX_BLANK_SHARE_GAP
        distant_mask = compute_pooled_z(k1, n1, k0, n0) >= rule.SUSPECTED_GAP_Z
        return excess_mask & (distant_mask | (self.model.sizes == 0)) | self._find_uneven_zeros()

    def _find_uneven_zeros(self) -> BoolArray:
        """Mask the groups of single attributes that have more amounts of 0 or less left out."""
        groups = self.model.groups
        cube = groups.cube
        mask = np.zeros(groups.group_count + 1, dtype=bool)
        if self.model.nonpositive_counts.any():
            counts = cube.person_counts * cube.sums["is_nonpositive"]
            for crossing, membership in zip(groups.crossings, groups.membership, strict=True):
                if len(crossing) == 1:
                    attribute = cube.attributes[crossing[0]]
                    mask[membership[find_unevenly_omitted_cells(cube, attribute, counts)]] = True
        return mask[:-1]

    def _find_small_favored_groups(self, single_mask: BoolArray) -> BoolArray:
        """Mask the groups that are no comparator, and against which one is shown past a limit."""
        group_index, comparator_index = self.plan.pairs
        pair_mask = (single_mask & ~self.plan.comparator_mask)[group_index]
        assessment = self._assess_pairs(comparator_index[pair_mask], group_index[pair_mask])
        z_critical = get_critical_z(self.interval_alpha / max(int(pair_mask.sum()), 1))
        shown_mask = assessment.is_crossing_shown(z_critical)
        return sum_by_key(group_index[pair_mask], shown_mask, len(single_mask)) > 0

    def _assess_pairs(self, group_index: IntArray, comparator_index: IntArray) -> _Assessment:
        pairs = (group_index, comparator_index)
        gaps = self.model.fit_gaps(*pairs)
        return _Assessment(
            gaps,
            harm=-gaps.value if self.lower_is_worse else gaps.value,
            limit=self.limits.compute_limits(gaps, pairs, 1),
            high_limit=self.limits.compute_limits(gaps, pairs, HIGH_SEVERITY_LIMIT_MULTIPLE),
        )

    def _estimate_gaps(
        self, gaps: MeanGaps, margins: FloatArray
    ) -> tuple[list[IntervalEstimate], list[IntervalEstimate]]:
        """Convert to the value's unit and to shares, both at the comparator's mean."""
        values = np.array([gaps.value, gaps.value - margins, gaps.value + margins])
        if self.model.is_log:
            with np.errstate(over="ignore"):  # Two or three people can give an infinite bound.
                shares = np.expm1(values)
                values = shares * gaps.baseline
        else:
            shares = divide_or_nan(values, gaps.baseline)
        return (
            to_estimates(values[0], values[1], values[2], _UNDEFINED_REASON),
            to_estimates(shares[0], shares[1], shares[2], _UNDEFINED_REASON),
        )

    def _build_side(self, group: int) -> FindingSide:
        mean = to_optional_float(self.model.means[group])
        return FindingSide(None, round(self.model.sizes[group]), mean)
