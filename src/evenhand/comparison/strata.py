"""What a stratified comparison adds: its ratio, and the strata that differ from the average."""

from dataclasses import replace

import numpy as np

from evenhand.comparison.contrasts import StratifiedContrast
from evenhand.comparison.conversion import (
    to_counts,
    to_intervals,
    to_optional_float,
    to_optional_floats,
)
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.ratios import RatioEstimates
from evenhand.comparison.schema import StratifiedResult
from evenhand.stats.arrays import FloatArray, IntArray, sum_by_key
from evenhand.stats.stratified import compute_excess_and_variance, run_breslow_day_test

_MIN_STRATUM_SIZE = 8
_MIN_STRATUM_VARIANCE = 1  # Breslow-Day is a large-sample test within each stratum.
_HOMOGENEITY_ALPHA = 0.05


class StratumIndex(GroupIndex):
    """The groups of each stratum. There can be very many, so they give findings and no tables."""

    needs_tables = False


def build_stratum_index(groups: GroupIndex) -> StratumIndex | None:
    """Index the strata of `groups.cube` that can be tested on their own, or return None.

    A stratum that is a whole segment, or the whole cube, has been tested already.
    """
    cube = groups.cube
    if cube.strata is None:
        return None
    codes = cube.strata.codes
    sizes = sum_by_key(codes, cube.person_counts)[codes]
    parents = cube.segments.codes if cube.segments else np.zeros_like(codes)
    cell_mask = sizes < sum_by_key(parents, cube.person_counts)[parents]
    # No table of n people has an exact p-value under 2 ** -n, and alpha is shared by all strata.
    stratum_count = len(np.unique(codes[sizes >= _MIN_STRATUM_SIZE]))
    cell_mask &= sizes >= _MIN_STRATUM_SIZE + np.log2(max(stratum_count, 1))
    if not cell_mask.any():
        return None
    cube = cube.select_cells(cell_mask)
    return StratumIndex(replace(cube, strata=None), groups.crossings, cube.strata)


def build_stratified_results(
    contrast: StratifiedContrast,
    reference_index: IntArray,
    pooled_ratios: FloatArray,
    ratios: RatioEstimates,
    alpha: float,
) -> list[StratifiedResult]:
    """Describe each group's stratified comparison with its reference."""
    all_groups = np.arange(len(reference_index))
    compared = np.flatnonzero(all_groups != reference_index)
    p_values = np.full(len(all_groups), np.nan)
    p_values[compared] = contrast.compute_p_value(compared, reference_index[compared])
    informative_counts = to_counts(contrast.count_informative_strata(all_groups, reference_index))
    reversal_mask = (pooled_ratios - 1) * (ratios.value - 1) < -1e-9
    values = to_optional_floats(ratios.value)
    intervals = to_intervals(ratios.low, ratios.high)
    results = []
    for group, reference in enumerate(reference_index.tolist()):
        breslow_day_p = deviating_stratum = None
        if group != reference and informative_counts[group] > 1:
            breslow_day_p, deviating_stratum = _test_homogeneity(
                contrast, group, reference, alpha / len(compared)
            )
        results.append(
            StratifiedResult(
                impact_ratio=values[group],
                impact_ratio_interval=intervals[group],
                p_value=to_optional_float(p_values[group]),
                breslow_day_p=breslow_day_p,
                informative_strata=informative_counts[group],
                reversal=bool(reversal_mask[group]),
                deviating_stratum=deviating_stratum,
            )
        )
    return results


def _test_homogeneity(
    contrast: StratifiedContrast, group: int, comparator: int, alpha: float
) -> tuple[float | None, str | None]:
    """Return Breslow-Day's p-value, and the stratum, if any, without which the rest agree."""
    strata, stratum_counts = contrast.get_stratum_counts(group, comparator)
    design_effects = contrast.design_effect[[group, group, comparator, comparator], None]
    counts = np.array(stratum_counts) / design_effects
    large_mask = compute_excess_and_variance(*counts)[1] >= _MIN_STRATUM_VARIANCE
    strata = strata[large_mask]
    counts = counts[:, large_mask]
    p_value, terms = run_breslow_day_test(*counts)
    if not p_value <= alpha or len(strata) < 3:
        return to_optional_float(p_value), None
    outlier = int(np.argmax(terms))
    remaining_p_value, _ = run_breslow_day_test(*np.delete(counts, outlier, axis=1))
    is_only_outlier = remaining_p_value > _HOMOGENEITY_ALPHA
    return p_value, contrast.stratum_labels[strata[outlier]] if is_only_outlier else None
