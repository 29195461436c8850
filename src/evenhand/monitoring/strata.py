"""The panel that follows each stratum alone, as harm in one can vanish in the pooled rate."""

from dataclasses import replace

import numpy as np

from evenhand.aggregation.time_series import PeriodAggregates
from evenhand.monitoring.design_effects import MAX_COVARIANCE_COUNT
from evenhand.monitoring.pairs import MAX_COMPARISON_COUNT
from evenhand.monitoring.panel import Panel
from evenhand.stats.arrays import sum_by_key

MAX_STRATUM_COUNT = 1_000


def build_strata_panel(aggregates: PeriodAggregates) -> tuple[Panel, int]:
    """Build a panel of single attributes in the largest strata, and count the strata omitted."""
    cube = aggregates.cube
    assert cube.strata is not None
    sizes = sum_by_key(cube.strata.codes, cube.person_counts)
    largest_codes = np.argsort(-sizes, kind="stable")[: _get_max_stratum_count(aggregates)]
    cell_mask = np.isin(cube.strata.codes, largest_codes)
    score_bands = aggregates.score_bands
    selected = replace(
        aggregates,
        cube=cube.select_cells(cell_mask),
        period_indices=aggregates.period_indices[cell_mask],
        score_bands=None if score_bands is None else score_bands[cell_mask],
        crossings=[(index,) for index in range(len(cube.attributes))],
    )
    omitted_count = np.count_nonzero(sizes) - np.count_nonzero(sizes[largest_codes])
    return Panel(selected, selected.cube.strata), int(omitted_count)


def _get_max_stratum_count(aggregates: PeriodAggregates) -> int:
    """Return how many strata fit the size limits, if each holds every group."""
    period_count = len(aggregates.periods)
    label_counts = [len(attribute.labels) or 1 for attribute in aggregates.cube.attributes]
    comparison_count = sum(count**2 for count in label_counts) * period_count
    counts = [MAX_STRATUM_COUNT, MAX_COMPARISON_COUNT // comparison_count]
    if aggregates.cube.repeats is not None:
        counts.append(MAX_COVARIANCE_COUNT // (sum(label_counts) * period_count**2))
    return max(min(counts), 1)
