"""The audit's pass test on the past year, so that old evidence or missing data earns no pass."""

from dataclasses import replace
from itertools import compress

import numpy as np

from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.pass_test import run_pass_test
from evenhand.comparison.rate_test import SelectionRateTest
from evenhand.comparison.schema import PassBlocker
from evenhand.config.groups import SignificanceSettings
from evenhand.monitoring.detection import WINDOW_LENGTHS
from evenhand.monitoring.estimated import find_incomplete_blocker, has_estimated_groups
from evenhand.monitoring.metric_series import MetricSeries
from evenhand.monitoring.panel import Panel
from evenhand.monitoring.recent_missing import find_window_blockers
from evenhand.preprocessing.attributes import Attribute, Crossing, cross_attributes
from evenhand.stats.arrays import BoolArray, IntArray


def find_year_blockers(
    series: MetricSeries, settings: SignificanceSettings
) -> dict[int, PassBlocker]:
    """Return, by group of a single attribute, why the selection rate of `series` cannot pass.

    People are compared within each period, from their table's last change if that is in the year.
    Missing data is also tested in each shorter window that ends at the last period.
    """
    panel = series.panel
    metric = series.metric
    assert metric.decisions is not None and metric.undecided_mask is not None
    periods = Attribute("period", panel.period_labels, panel.period_indices)
    strata = cross_attributes(panel.cube.strata, periods) if panel.cube.strata else periods
    cube = replace(panel.cube, strata=strata)
    starts = _get_table_starts(series).reshape(len(panel.crossings), -1)
    lengths = WINDOW_LENGTHS[panel.year_length > WINDOW_LENGTHS]
    recent_starts = np.unique(panel.get_window_start(lengths, panel.last_period))
    decisions = metric.decisions

    def build_test(crossing: Crossing, cell_mask: BoolArray) -> SelectionRateTest:
        segments = panel.segments and panel.segments.select_rows(cell_mask)
        groups = GroupIndex(cube.select_cells(cell_mask), [crossing], segments)
        return SelectionRateTest(groups, decisions[cell_mask], settings, settings.alpha)

    blockers: dict[int, PassBlocker] = {}
    for index, crossing in enumerate(panel.crossings):
        if len(crossing) > 1:
            continue
        cell_mask = panel.period_indices >= starts[index, panel.cell_segments]
        cell_mask &= (cube.person_counts > 0) | cube.get_blank_mask()
        if panel.crossing_masks is not None:
            cell_mask &= panel.crossing_masks[index]
        has_missing = (cell_mask & metric.undecided_mask).any() or (
            cell_mask & (panel.membership[index] == panel.group_count)
        ).any()
        for start in recent_starts if has_missing else ():
            window_mask = cell_mask & (panel.period_indices >= start)
            if panel_groups := _list_panel_groups(panel, index, window_mask):
                test = build_test(crossing, window_mask)
                masks = find_window_blockers(test, metric.undecided_mask[window_mask], *crossing)
                for name, mask in masks.items():
                    blockers |= dict.fromkeys(compress(panel_groups, mask), name)
        if not (panel_groups := _list_panel_groups(panel, index, cell_mask)):
            continue
        test = build_test(crossing, cell_mask)
        result = run_pass_test(test, {}, metric.undecided_mask[cell_mask])
        for group, blocker in zip(panel_groups, result.blockers, strict=True):
            if blocker and not (blocker == "sample_size" and group in blockers):
                blockers[group] = blocker
        if has_estimated_groups(cube) and (blocker := find_incomplete_blocker(test.groups.cube)):
            blockers |= dict.fromkeys(panel_groups, blocker)
    return blockers


def _list_panel_groups(panel: Panel, crossing_index: int, cell_mask: BoolArray) -> list[int]:
    """List the groups in `cell_mask` by segment and code, the order of any `GroupIndex`."""
    groups = np.unique(panel.membership[crossing_index, cell_mask]).tolist()
    return [group for group in groups if group < panel.group_count]


def _get_table_starts(series: MetricSeries) -> IntArray:
    panel = series.panel
    starts = np.full(
        len(panel.tables), panel.get_window_start(panel.year_length, panel.last_period)
    )
    for change in series.change_points:
        table_index = panel.table_indices[series.pairs.groups[change.pair]]
        starts[table_index] = max(starts[table_index], change.start)
    return starts
