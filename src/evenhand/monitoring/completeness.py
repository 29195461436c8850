"""The periods in which pending decisions or outcomes would bias a rate."""

from functools import cached_property

import numpy as np

from evenhand.monitoring.panel import Panel
from evenhand.stats.arrays import BoolArray, divide_or_nan
from evenhand.stats.intervals import compute_pooled_z

_MAX_PENDING_GAP = 0.05
_MAX_PENDING_Z = 4
_MIN_RELATIVE_COMPLETENESS = 0.9
_COMPLETENESS_Z = 3


class PeriodCompleteness:
    """Masks over a panel's periods, each computed once."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel

    def find_uneven_pending(self, stage_index: int) -> BoolArray:
        """Mask the periods by which groups differ in the share that is pending at a stage.

        A cumulative rate omits those people, so it then understates some groups' more than others'.
        """
        panel = self.panel
        pending_mask = panel.cube.get_pending_mask(stage_index)
        if pending_mask is None or not pending_mask.any():
            return np.zeros(panel.period_count, dtype=bool)
        entered_mask = pending_mask | (panel.cube.stages[stage_index] >= 0)
        rates = panel.compute_rates(pending_mask, entered_mask)
        k1 = rates.k.cumsum(axis=1)
        n1 = rates.n.cumsum(axis=1)
        k0 = panel.get_period_table_totals(k1) - k1
        n0 = panel.get_period_table_totals(n1) - n1
        is_large = np.abs(divide_or_nan(k1, n1) - divide_or_nan(k0, n0)) > _MAX_PENDING_GAP
        is_significant = np.abs(compute_pooled_z(k1, n1, k0, n0)) > _MAX_PENDING_Z
        return np.asarray((is_large & is_significant).any(axis=0))

    @cached_property
    def uneven_funnel_mask(self) -> BoolArray:
        """`find_uneven_pending` for the whole funnel."""
        return self.find_uneven_pending(-1)

    @cached_property
    def outcome_masks(self) -> BoolArray:
        """The periods whose outcomes are complete: row 0 for unfavourable, 1 for favourable."""
        return np.array([self._find_complete_outcomes(decision) for decision in (0, 1)])

    @cached_property
    def mature_mask(self) -> BoolArray:
        """The periods with complete outcomes for every decision that has had them so far."""
        expected_masks = np.logical_or.accumulate(self.outcome_masks, axis=1)
        is_as_expected = (self.outcome_masks == expected_masks).all(axis=0)
        return np.asarray(is_as_expected & expected_masks.any(axis=0))

    def _find_complete_outcomes(self, decision: int) -> BoolArray:
        """Mask the periods in which `decision` has nearly its earlier share of known outcomes.

        Early outcomes are a biased sample, as when defaults are known before repayments.
        """
        panel = self.panel
        assert panel.cube.outcome is not None
        person_counts = panel.cube.person_counts * (panel.cube.favorable == decision)
        sizes = panel.sum_by_period(person_counts)
        known_counts = panel.sum_by_period(person_counts * (panel.cube.outcome >= 0))
        complete_mask = np.zeros(panel.period_count, dtype=bool)
        earlier_size = 0.0
        earlier_known_count = 0.0
        for period in np.flatnonzero(known_counts):
            size = sizes[period]
            expected_share = earlier_known_count / max(earlier_size, 1)
            margin = _COMPLETENESS_Z * np.sqrt(size * expected_share * (1 - expected_share))
            if known_counts[period] >= _MIN_RELATIVE_COMPLETENESS * expected_share * size - margin:
                complete_mask[period] = True
                earlier_size += size
                earlier_known_count += known_counts[period]
        return complete_mask | ((sizes == 0) & np.logical_or.accumulate(complete_mask))
