"""The pass: an intersection-union test, which must also survive whatever is missing.

Every group must clear every limit against every comparator, so no correction is due.
"""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.comparison import rule
from evenhand.comparison.contrasts import PooledContrast, StratifiedContrast, build_rate_contrast
from evenhand.comparison.conversion import to_optional_floats
from evenhand.comparison.pairwise import PairwiseTestPlan
from evenhand.comparison.rate_limits import RateAssessment, get_selection_limits
from evenhand.comparison.rate_test import SelectionRateTest
from evenhand.comparison.schema import PassBlocker, RatioBounds
from evenhand.comparison.stratum_gaps import find_blank_stratum_groups
from evenhand.comparison.unknown_bounds import find_unknown_sensitive_pairs
from evenhand.config.groups import SignificanceSettings
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, sum_by_key
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_ratio_interval


@dataclass(frozen=True)
class PassResult:
    """Each field has an entry per group."""

    pass_mask: BoolArray  # Shown to be within the limits. An intersection need not be.
    blockers: list[PassBlocker | None]
    curable_mask: BoolArray  # Nothing prevents a pass that a larger sample could not cure.
    worst_comparator_index: IntArray
    margin_z: FloatArray  # Against that comparator.
    bounds: list[RatioBounds | None]
    undecided_counts: FloatArray
    uncompared_counts: FloatArray


@dataclass(frozen=True)
class _BoundTest:
    """The one-sided bounds of `contrast`, for every pair in `plan`."""

    contrast: PooledContrast
    plan: PairwiseTestPlan
    settings: SignificanceSettings

    @cached_property
    def assessment(self) -> RateAssessment:
        counts = self.contrast.get_counts(*self.plan.pairs)
        return RateAssessment(counts, get_selection_limits(self.settings))

    @cached_property
    def cleared_mask(self) -> BoolArray:
        """The groups that clear both limits against every comparator."""
        z_critical = rule.get_one_sided_z(self.settings.alpha)
        cleared_mask = self.plan.is_true_for_all(self.assessment.is_cleared(z_critical))
        return cleared_mask & (self.plan.sizes > 0)

    @cached_property
    def suspected_mask(self) -> BoolArray:
        """The groups that are past a limit against a comparator, at two standard deviations."""
        distant_mask = self.contrast.compute_z(*self.plan.pairs) <= -rule.SUSPECTED_GAP_Z
        return ~self.plan.is_true_for_all(~(self.assessment.exceeds_mask & distant_mask))

    def get_failure_mask(self, required_mask: BoolArray) -> BoolArray:
        """Return the groups that are suspected, or are in `required_mask` and not cleared."""
        uncleared_mask = required_mask & ~self.cleared_mask & (self.plan.sizes > 0)
        return uncleared_mask | self.suspected_mask


def run_pass_test(
    test: SelectionRateTest, findings: dict[int, Finding], undecided_mask: BoolArray | None
) -> PassResult:
    """Decide which groups pass, and why each of the others prevents the audit's pass.

    `findings` is indexed by group. A group with a material one is decided, so it has no blocker.
    """
    groups = test.groups
    plan = test.plan
    bound_test = _BoundTest(test.contrast, plan, test.settings)
    single_mask = ~rule.get_intersection_mask(groups)
    required_mask = single_mask | _build_group_mask(test, findings)
    occupied_mask = test.rates.size > 0
    isolated_mask = test.estimator.isolated_mask & occupied_mask
    uncompared_counts = _count_uncompared_people(test)
    undecided_counts, missing_mask = _test_missing_decisions(test, undecided_mask, required_mask)
    unknown_pair_mask = find_unknown_sensitive_pairs(
        groups, test.favorable, plan.pairs, get_selection_limits(test.settings)
    )
    failure_mask = bound_test.get_failure_mask(required_mask)
    no_comparator_mask = isolated_mask | (2 * uncompared_counts > test.rates.size)
    unknown_mask = ~plan.is_true_for_all(~unknown_pair_mask)
    blank_stratum_mask = find_blank_stratum_groups(test) & single_mask
    small_favored_mask = _find_small_favored_groups(test, single_mask)
    # In order of precedence. A larger sample cannot cure the first four.
    mask_by_blocker: dict[PassBlocker, BoolArray] = {
        "no_comparator": no_comparator_mask & single_mask,
        "unknown_group": unknown_mask & single_mask,
        "blank_stratum": blank_stratum_mask,
        "missing_decisions": missing_mask & ~failure_mask,
        "small_favored_group": small_favored_mask,
        "suspected_gap": bound_test.suspected_mask,
        "sample_size": failure_mask,
    }
    material_groups = [group for group, finding in findings.items() if is_material(finding)]
    blocker_masks = np.array(list(mask_by_blocker.values()))
    blocker_masks &= ~_build_group_mask(test, material_groups)
    names: list[PassBlocker | None] = [*mask_by_blocker, None]
    codes = np.where(blocker_masks.any(axis=0), blocker_masks.argmax(axis=0), -1)
    incurable_mask = (
        no_comparator_mask | unknown_mask | blank_stratum_mask | (missing_mask & ~failure_mask)
    )
    worst_comparator_index, margin_z = _find_worst_comparators(bound_test)
    return PassResult(
        pass_mask=bound_test.cleared_mask & ~incurable_mask,
        blockers=[names[code] for code in codes.tolist()],
        curable_mask=~incurable_mask,
        worst_comparator_index=worst_comparator_index,
        margin_z=margin_z,
        bounds=_compute_bounds(bound_test, single_mask),
        undecided_counts=undecided_counts,
        uncompared_counts=uncompared_counts,
    )


def _build_group_mask(test: SelectionRateTest, selected_groups: Collection[int]) -> BoolArray:
    mask = np.zeros(test.groups.group_count, dtype=bool)
    mask[list(selected_groups)] = True
    return mask


def _test_missing_decisions(
    test: SelectionRateTest, undecided_mask: BoolArray | None, required_mask: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """Count each group's people in `undecided_mask`, and mask the groups that could then fail."""
    failure_mask = np.zeros_like(required_mask)
    if undecided_mask is None or not undecided_mask.any():
        return np.zeros(len(required_mask)), failure_mask
    for bound_test in _iterate_imputed_tests(test, undecided_mask):
        failure_mask |= bound_test.get_failure_mask(required_mask)
    person_counts = test.groups.cube.restore_blank_cells().person_counts
    return test.groups.sum_by_group(person_counts * undecided_mask), failure_mask


def find_imputed_gaps(test: SelectionRateTest, undecided_mask: BoolArray) -> BoolArray:
    """Mask the groups that are suspected if `undecided_mask` is all refused or all selected."""
    refused, selected = _iterate_imputed_tests(test, undecided_mask)
    return refused.suspected_mask | selected.suspected_mask


def _iterate_imputed_tests(
    test: SelectionRateTest, undecided_mask: BoolArray
) -> Iterator[_BoundTest]:
    groups = copy(test.groups)
    groups.cube = groups.cube.restore_blank_cells()
    for decision in (0, 1):
        imputed = np.where(undecided_mask, decision, test.favorable)
        contrast = build_rate_contrast(groups, imputed == 1, imputed >= 0)
        yield _BoundTest(contrast, PairwiseTestPlan(groups, contrast.rates.size), test.settings)


def _count_uncompared_people(test: SelectionRateTest) -> FloatArray:
    """Count each group's people in the strata that hold none of its comparators."""
    contrast = test.contrast
    groups = test.groups
    if not isinstance(contrast, StratifiedContrast):
        return np.zeros(groups.group_count)
    comparator_mask = test.plan.comparator_mask
    # A table's only comparator is compared with every other group.
    other_counts = groups.get_table_totals(comparator_mask) - comparator_mask
    keys = groups.table_indices[contrast.entry_groups] * contrast.stratum_count
    _, key_indices = np.unique(keys + contrast.entry_strata, return_inverse=True)
    entry_mask = comparator_mask[contrast.entry_groups]
    alone_mask = sum_by_key(key_indices, entry_mask)[key_indices] == entry_mask
    counts = sum_by_key(contrast.entry_groups, contrast.entry_n * alone_mask, groups.group_count)
    return counts * (other_counts > 0)


def _find_small_favored_groups(test: SelectionRateTest, single_mask: BoolArray) -> BoolArray:
    """Mask the groups that are no comparator, and against which one is shown past a limit."""
    plan = test.plan
    small_mask = single_mask & ~plan.comparator_mask & (plan.sizes > 0)
    if not small_mask.any():
        return small_mask
    group_index, comparator_index = plan.pairs
    pair_mask = small_mask[group_index]
    counts = test.contrast.get_counts(comparator_index[pair_mask], group_index[pair_mask])
    assessment = RateAssessment(counts, get_selection_limits(test.settings))
    shown_mask = assessment.is_crossing_shown(get_critical_z(test.settings.alpha / pair_mask.sum()))
    return sum_by_key(group_index[pair_mask], shown_mask, len(small_mask)) > 0


def _find_worst_comparators(bound_test: _BoundTest) -> tuple[IntArray, FloatArray]:
    """Return each group's comparator with the smallest margin, and that margin."""
    group_index, comparator_index = bound_test.plan.pairs
    pair_margins = bound_test.assessment.margin_z
    min_margins = np.full(bound_test.plan.groups.group_count, np.inf)
    np.fmin.at(min_margins, group_index, pair_margins)
    # Reversed, so that the first of several equal pairs is assigned last.
    worst_pairs = np.flatnonzero(pair_margins == min_margins[group_index])[::-1]
    worst_comparator_index = np.arange(bound_test.plan.groups.group_count)
    margin_z = np.full(len(worst_comparator_index), np.nan)
    worst_comparator_index[group_index[worst_pairs]] = comparator_index[worst_pairs]
    margin_z[group_index[worst_pairs]] = pair_margins[worst_pairs]
    return worst_comparator_index, margin_z


def _compute_bounds(bound_test: _BoundTest, group_mask: BoolArray) -> list[RatioBounds | None]:
    """Compute the bounds of each group in `group_mask` that has a comparator."""
    assessment = bound_test.assessment
    pair_mask = group_mask[bound_test.plan.pairs[0]]
    group_index = bound_test.plan.pairs[0][pair_mask]
    counts = np.stack([assessment.counts, assessment.adverse_counts], axis=1)
    k1, n1, k0, n0 = counts[..., pair_mask]
    low, high = compute_ratio_interval(
        k1, n1, k0, n0, rule.get_one_sided_z(bound_test.settings.alpha)
    )
    starts = np.flatnonzero(np.diff(group_index, prepend=-1))
    # An undefined bound in any pair makes the group's undefined.
    min_ratios = to_optional_floats(np.minimum.reduceat(low[0], starts))
    max_ratios = to_optional_floats(np.maximum.reduceat(high[1], starts))
    bounds: list[RatioBounds | None] = [None] * len(group_mask)
    for group, *values in zip(group_index[starts].tolist(), min_ratios, max_ratios, strict=True):
        bounds[group] = RatioBounds(*values)
    return bounds
