"""The test of one subgroup on one half of the rows.

People with a low score and no degree have a low rate under any fair rule. So a subgroup must have
more adverse events than an additive model predicts, and than each neighbour: the people who
satisfy all its conditions but one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from evenhand.diagnosis.context import MIN_GROUP_SIZE
from evenhand.diagnosis.subgroup_search import MAX_SUBGROUP_SHARE, Condition
from evenhand.stats.arrays import BoolArray, FloatArray, sum_by_key
from evenhand.stats.distributions import compute_normal_p_value
from evenhand.stats.exact import compute_fisher_p_value
from evenhand.stats.intervals import compute_pooled_z
from evenhand.stats.regression import fit_logistic_regression

_MIN_NEIGHBOR_Z = 2  # Under this, the slower tests cannot be significant.
_LOG_ODDS_BIN_WIDTH = 0.2
_MAX_LOG_ODDS = 10


@dataclass(frozen=True)
class SubgroupTest:
    """`k` adverse events among `n` people, both weighted to the effective sample size."""

    conditions: list[Condition]
    member_mask: BoolArray
    k: float
    n: float
    expected_rate: float
    other_rate: float
    log_likelihood_gain: float  # From knowing the conditions. It ranks overlapping subgroups.
    p_value: float  # The largest of its component tests', so that it holds for all together.


class SampleSplit:
    """The discovery or the holdout `rows`, binned by expected log odds so that fits are fast."""

    def __init__(
        self, rows: slice, event_mask: BoolArray, expected_log_odds: FloatArray, weights: FloatArray
    ) -> None:
        self.rows = rows
        self.event_mask = event_mask[rows]
        weights = weights[rows]
        self.weights = weights * weights.sum() / (weights @ weights)
        self.log_odds = np.clip(expected_log_odds[rows], -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        self.bin_codes = ((self.log_odds + _MAX_LOG_ODDS) / _LOG_ODDS_BIN_WIDTH).astype(np.intp)

    def test_subgroup(self, conditions: list[Condition]) -> SubgroupTest | None:
        """Test the subgroup. Return None if its size is out of range or a neighbour is as bad."""
        # A pattern has one bit for each condition that a row satisfies.
        bits = 1 << np.arange(len(conditions))
        full_pattern = int(bits.sum())
        pattern_count = full_pattern + 1
        row_patterns = sum(
            condition.get_mask(self.rows) * bit
            for condition, bit in zip(conditions, bits, strict=True)
        )
        member_mask = np.asarray(row_patterns == full_pattern)
        if not MIN_GROUP_SIZE / 2 <= member_mask.sum() <= MAX_SUBGROUP_SHARE * len(member_mask):
            return None

        row_cells = self.bin_codes * pattern_count + row_patterns
        sizes = sum_by_key(row_cells, self.weights)
        cells = np.flatnonzero(sizes)
        sizes = sizes[cells]
        events = sum_by_key(row_cells, self.weights * self.event_mask)[cells]
        log_odds = sum_by_key(row_cells, self.weights * self.log_odds)[cells] / sizes
        patterns = cells & full_pattern
        pattern_sizes = sum_by_key(patterns, sizes, pattern_count)
        pattern_events = sum_by_key(patterns, events, pattern_count)
        k = pattern_events[full_pattern]
        n = pattern_sizes[full_pattern]
        neighbor_events = pattern_events[full_pattern - bits]
        neighbor_sizes = pattern_sizes[full_pattern - bits]
        if not (compute_pooled_z(k, n, neighbor_events, neighbor_sizes) > _MIN_NEIGHBOR_Z).all():
            return None

        main_effects = [(patterns & bit) > 0 for bit in bits] if len(bits) > 1 else []
        matrix = np.array(
            [np.ones(len(cells)), log_odds, *main_effects, patterns == full_pattern]
        ).T
        _, baseline_loss = _fit_cells(matrix[:, :2], events, sizes)
        _, additive_loss = _fit_cells(matrix[:, :-1], events, sizes)
        coefficients, full_loss = _fit_cells(matrix, events, sizes)
        additive_rates = expit(matrix[:, :-1] @ coefficients[:-1])
        expected_rate = float(np.average(additive_rates, weights=sizes * matrix[:, -1]))
        deviance = max(2 * (additive_loss - full_loss), 0) if k / n > expected_rate else 0
        interaction_p_value = float(compute_normal_p_value(np.sqrt(deviance)))
        neighbor_p_values = compute_fisher_p_value(
            np.full(len(bits), k.round()),
            np.full(len(bits), n.round()),
            neighbor_events.round(),
            neighbor_sizes.round(),
        )
        other_rate = pattern_events[:full_pattern].sum() / pattern_sizes[:full_pattern].sum()
        return SubgroupTest(
            conditions=conditions,
            member_mask=member_mask,
            k=k,
            n=n,
            expected_rate=expected_rate,
            other_rate=float(other_rate),
            log_likelihood_gain=baseline_loss - full_loss,
            p_value=max(interaction_p_value, float(neighbor_p_values.max())),
        )


def _fit_cells(
    matrix: FloatArray, events: FloatArray, sizes: FloatArray
) -> tuple[FloatArray, float]:
    # Start from the additive model's own prediction, which is column 1.
    initial_coefficients = np.eye(matrix.shape[1])[1]
    return fit_logistic_regression(
        matrix, events / sizes, sizes, initial_coefficients, ridge=0.01, tolerance=1e-3
    )
