"""Mantel-Haenszel sums for pairs of groups, which add across periods and strata."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.monitoring.design_effects import WindowDesignEffects
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.sequential import compute_sequential_critical_z, compute_third_cumulant
from evenhand.stats.stratified import compute_excess_and_variance

TERM_COUNT = 7
# The first axis of `PairSums.terms`. Each slice holds the group's term, then the comparator's.
_WEIGHT = 0
_WEIGHTED_RATES = slice(1, 3)
_SQUARED_WEIGHTS = slice(3, 5)
_VARIANCE = 5
_THIRD_CUMULANT = 6


def compute_pair_terms(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray
) -> list[FloatArray]:
    """Compute the TERM_COUNT terms of each 2x2 table, in the order of `PairSums.terms`."""
    share1 = n1 / (n1 + n0)
    share0 = n0 / (n1 + n0)
    _, variance = compute_excess_and_variance(k1, n1, k0, n0)
    variance = np.maximum(variance, 0)
    return [
        n1 * share0,
        k1 * share0,
        k0 * share1,
        n1 * share0**2,
        n0 * share1**2,
        variance,
        compute_third_cumulant(variance, n1, n0, k1 + k0),
    ]


@dataclass(frozen=True)
class PairSums:
    """The terms of a group and its comparator, summed over a window of periods.

    People are compared only within a period and stratum, so drift in the overall rate or volume
    has no effect.
    """

    terms: FloatArray

    @property
    def rates(self) -> tuple[FloatArray, FloatArray]:
        """The standardised rates of the group and of the comparator."""
        rates = np.clip(divide_or_nan(self.terms[_WEIGHTED_RATES], self.terms[_WEIGHT]), 0, 1)
        return rates[0], rates[1]

    @property
    def counts(self) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """The effective sample: k1, n1, k0 and n0."""
        weight = np.maximum(self.terms[_WEIGHT], 0)
        squared_weights = self.terms[_SQUARED_WEIGHTS]
        scale = weight / np.maximum(squared_weights, 1e-300) * (squared_weights > 0)
        n1, n0 = scale * weight
        k1, k0 = scale * np.clip(self.terms[_WEIGHTED_RATES], 0, weight)
        return k1, n1, k0, n0

    @property
    def moments(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The group's count minus its expectation, its variance and its third cumulant."""
        excess = np.subtract(*self.terms[_WEIGHTED_RATES])
        return excess, np.maximum(self.terms[_VARIANCE], 0), self.terms[_THIRD_CUMULANT]

    def compute_sequential_z(self, alpha: FloatArray | float) -> FloatArray:
        """Compute the two-sided critical z that holds at every look."""
        _, n1, _, n0 = self.counts
        # The boundary depends on sample sizes alone, so it is independent of the observed rates.
        information = np.nan_to_num(divide_or_nan(n1 * n0, n1 + n0)) / 4
        return compute_sequential_critical_z(information, alpha)


class PairDesign(NamedTuple):
    """The design effects of repeated people, and each pair's two keys in them."""

    effects: WindowDesignEffects
    groups: IntArray
    comparators: IntArray


class PrefixSums:
    """Prefix sums of `period_terms`, an array of shape (term, pair, period).

    With `design`, every window's sums are those of its effective sample.
    """

    def __init__(self, period_terms: FloatArray, design: PairDesign | None = None) -> None:
        self.design = design
        prefix_sums = np.pad(np.cumsum(period_terms, axis=2), ((0, 0), (0, 0), (1, 0)))
        # Period-major, the order in which the detectors read them.
        self._prefix_sums = prefix_sums.transpose(0, 2, 1).reshape(len(period_terms), -1)
        self.pair_count, self.period_count = period_terms.shape[1:]
        self.has_data: BoolArray = period_terms[_WEIGHT] > 0

    def sum_window(
        self, pairs: IntArray | int, first: IntArray | int, last: IntArray | int
    ) -> PairSums:
        """Sum periods `first` to `last` inclusive. `pairs` broadcasts along the leading axis."""
        pairs, first, last = np.atleast_1d(pairs, first, last)
        dimension_count = max(pairs.ndim, first.ndim, last.ndim)
        pairs = pairs.reshape(pairs.shape + (1,) * (dimension_count - pairs.ndim))
        upper = self._prefix_sums.take((last + 1) * self.pair_count + pairs, axis=1)
        lower = self._prefix_sums.take(first * self.pair_count + pairs, axis=1)
        terms = upper - lower
        if self.design is None:
            return PairSums(terms)
        effects, *keys = self.design
        side_effects = [effects.compute_effects(key[pairs], first, last) for key in keys]
        variance_shares = terms[_SQUARED_WEIGHTS]
        inflated_variance = (variance_shares * side_effects).sum(axis=0)
        pair_effects = divide_or_nan(inflated_variance, variance_shares.sum(axis=0))
        return PairSums(terms / np.fmax(pair_effects, 1))


def build_share_sums(
    counts: FloatArray, totals: FloatArray, design: PairDesign | None
) -> PrefixSums:
    """Express each row's share of `totals` as its ratio to a constant rate of 1.

    The constant gets 1,000 times the sample size, so it adds next to no variance.
    """
    return PrefixSums(np.array([totals, counts, totals, totals, totals * 1e-3]), design)
