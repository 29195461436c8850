"""Selection rates, impact ratios and error gaps at every cutoff of a score."""

import numpy as np

from evenhand.auditing.schema import CutoffSweep
from evenhand.auditing.scoring.binned_scores import BinnedScores
from evenhand.comparison.contrasts import ROUNDING_TOLERANCE
from evenhand.comparison.conversion import to_optional_bools, to_optional_floats
from evenhand.comparison.rule import select_reference
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan


def sweep_cutoffs(
    binned: BinnedScores, group_sizes: FloatArray
) -> tuple[list[CutoffSweep], list[list[bool | None]]]:
    """Return each group's sweep and, per table and cutoff, whether any ratio is too low."""
    cube = binned.cube
    groups = binned.groups
    settings = binned.settings
    # Bins (rows) at or above each cutoff (columns).
    above_mask = binned.distribution.edges[:, None] >= binned.distribution.cutoffs

    def compute_rates(cell_weights: FloatArray, selected_mask: BoolArray) -> FloatArray:
        weights = binned.sum_by_group_and_bin(cell_weights)
        return divide_or_nan(weights @ selected_mask, weights.sum(axis=1)[:, None])

    rates = compute_rates(cube.weights, above_mask == (settings.higher_is == "favorable"))
    reference_index = select_reference(groups, rates.T, group_sizes).T
    ratios = divide_or_nan(rates, np.take_along_axis(rates, reference_index, axis=0))

    def compute_gaps(outcome: int) -> list[list[float | None] | None]:
        if cube.outcome is None:
            return [None] * groups.group_count
        positive_mask = above_mask == binned.predicts_outcome
        positive_rates = compute_rates(cube.weights * (cube.outcome == outcome), positive_mask)
        gaps = positive_rates - np.take_along_axis(positive_rates, reference_index, axis=0)
        return list(map(to_optional_floats, gaps))

    sweeps = map(
        CutoffSweep,
        map(to_optional_floats, rates),
        map(to_optional_floats, ratios),
        compute_gaps(1),
        compute_gaps(0),
        strict=True,
    )
    below_threshold = []
    for table in groups.tables:
        min_ratios = np.fmin.reduce(ratios[table.group_slice], axis=0, initial=np.nan)
        defined_mask = ~np.isnan(min_ratios) & (table.group_count > 1)
        below_mask = min_ratios < settings.threshold - ROUNDING_TOLERANCE
        below_threshold.append(to_optional_bools(below_mask, defined_mask))
    return list(sweeps), below_threshold
