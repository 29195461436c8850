"""Fisher's exact test for many 2x2 tables at once, at any size, and the exact stratified test.

A table is k1 of n1 against k0 of n0. `cells` stacks its four counts a, b, c, d on the first axis.
"""

import math

import numpy as np

from evenhand.stats.arrays import FloatArray

_LOOKUP_SIZE = 1024
_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(_LOOKUP_SIZE)])
_TIE_TOLERANCE = 1e-7  # Relative difference under which two probabilities are equal.
_UNIT_SHIFT = np.array([[1.0], [-1.0], [-1.0], [1.0]])  # Adds 1 to cell a at fixed margins.
_ROW_SWAP = [2, 3, 0, 1]
_MAX_NEWTON_STEPS = 60
_MIN_BATCH_SIZE = 32
_MAX_BATCH_TERM_COUNT = 1_000_000


def compute_table_probability(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray
) -> FloatArray:
    """Compute each table's hypergeometric probability, a cheap lower bound on Fisher's p-value."""
    cells = _stack_cells(k1, n1, k0, n0)
    log_denominator = _compute_log_factorial(cells).sum(axis=0)
    probability: FloatArray = np.exp(_compute_log_margin_term(cells) - log_denominator)
    return probability


def compute_fisher_p_value(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray
) -> FloatArray:
    """Compute the two-sided p-value: the total probability of all tables no more probable."""
    cells = _stack_cells(k1, n1, k0, n0)
    # Orient each table so that cell a is at or below its expected value.
    cells = np.where(k1 * n0 > k0 * n1, cells[_ROW_SWAP], cells)
    log_margin_term = _compute_log_margin_term(cells)
    log_denominator = _compute_log_factorial(cells).sum(axis=0)
    bound = log_denominator - _TIE_TOLERANCE - 2e-15 * log_denominator
    shift, opposite_log_denominator = _find_opposite_tail(cells, bound)
    has_opposite_tail = (shift > 0) & (opposite_log_denominator >= bound)
    opposite_cells = (cells + _UNIT_SHIFT * shift)[_ROW_SWAP]
    opposite_log_denominator = np.where(has_opposite_tail, opposite_log_denominator, np.inf)
    probabilities = np.exp(log_margin_term - [log_denominator, opposite_log_denominator])
    both_tables = np.concatenate([cells, opposite_cells], axis=1)
    tails = _sum_lower_tails(both_tables, probabilities.ravel()).reshape(2, -1)
    is_mode = (shift == 0) | (has_opposite_tail & (shift == 1))
    return np.where(is_mode, 1.0, np.minimum(tails.sum(axis=0), 1.0))


def compute_stratified_exact_p_value(
    k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray
) -> float:
    """Compute the two-sided exact p-value of sum(k1), given the margins of every stratum."""
    k = k1 + k0
    min_k1 = np.maximum(k - n0, 0)
    max_k1 = np.minimum(k, n1)
    support_sizes = (max_k1 - min_k1 + 1).astype(np.intp)
    stops = np.cumsum(support_sizes)
    stratum = np.repeat(np.arange(len(support_sizes)), support_sizes)
    support = min_k1[stratum] + np.arange(stops[-1]) - (stops - support_sizes)[stratum]
    probabilities = compute_table_probability(
        support, n1[stratum], k[stratum] - support, n0[stratum]
    )
    distribution = np.ones(1)
    for stratum_distribution in np.split(probabilities, stops[:-1]):
        distribution = np.convolve(distribution, stratum_distribution)
    observed_probability = distribution[int((k1 - min_k1).sum())]
    extreme_mask = distribution <= observed_probability * (1 + _TIE_TOLERANCE)
    return min(1.0, float(distribution[extreme_mask].sum()))


def _compute_log_factorial(n: FloatArray) -> FloatArray:
    """Past the lookup table Stirling's series is exact to rounding, and avoids importing SciPy."""
    if n.max(initial=0) < _LOOKUP_SIZE:
        return _LOG_FACTORIALS[n.astype(np.intp)]
    x = np.maximum(n, _LOOKUP_SIZE)
    series: FloatArray = (
        (x + 0.5) * np.log(x) - x + math.log(2 * math.pi) / 2 + (1 - 1 / (30 * x * x)) / (12 * x)
    )
    if n.min() >= _LOOKUP_SIZE:
        return series
    lookup_index = np.minimum(n, _LOOKUP_SIZE - 1).astype(np.intp)
    return np.where(n < _LOOKUP_SIZE, _LOG_FACTORIALS[lookup_index], series)


def _stack_cells(k1: FloatArray, n1: FloatArray, k0: FloatArray, n0: FloatArray) -> FloatArray:
    return np.array([k1, n1 - k1, k0, n0 - k0], dtype=float)


def _compute_log_margin_term(cells: FloatArray) -> FloatArray:
    """Compute the part of the log probability that depends only on the margins."""
    a, b, c, d = cells
    margins = _compute_log_factorial(np.array([a + b, c + d, a + c, b + d, a + b + c + d]))
    term: FloatArray = margins[:4].sum(axis=0) - margins[4]
    return term


def _find_opposite_tail(cells: FloatArray, bound: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Find the smallest shift past the mode whose sum of log factorials reaches `bound`.

    Returns that shift, or else the largest possible one, and the sum there. The sum is convex in
    the shift, so Newton's method converges in a few steps.
    """
    a, b, c, d = cells
    max_shift = np.minimum(b, c)
    next_shift = np.ceil(2 * (b * c - a * d) / np.maximum(a + b + c + d, 1)) + 1
    next_shift = np.minimum(next_shift, max_shift)
    for _ in range(_MAX_NEWTON_STEPS):
        shift = next_shift
        shifted = cells + _UNIT_SHIFT * shift
        log_denominator = _compute_log_factorial(shifted).sum(axis=0)
        growth = shifted[0] * shifted[3] / ((shifted[1] + 1) * (shifted[2] + 1))
        slope = np.log(np.maximum(growth, 1 + 1e-15))
        step = np.floor((log_denominator - bound) / slope)
        next_shift = np.minimum(np.maximum(shift - step, 1), max_shift)
        if (next_shift == shift).all():
            break
    return shift, log_denominator


def _sum_lower_tails(cells: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Compute P(cell a <= observed) from each table's own probability, until the terms vanish."""
    relative_sum = np.ones(len(probabilities))
    last_term = np.ones(len(probabilities))
    active = np.flatnonzero(probabilities)
    offset = 0
    batch_size = _MIN_BATCH_SIZE
    while active.size:
        a, b, c, d = cells[:, active, None]
        j = np.arange(offset, offset + batch_size, dtype=float)
        terms = np.cumprod((a - j) * (d - j) / ((b + 1 + j) * (c + 1 + j)), axis=1)
        relative_sum[active] += last_term[active] * terms.sum(axis=1)
        last_term[active] *= terms[:, -1]
        active = active[last_term[active] > 1e-13 * relative_sum[active]]
        offset += batch_size
        max_batch_size = _MAX_BATCH_TERM_COUNT // max(active.size, 1)
        batch_size = max(_MIN_BATCH_SIZE, min(2 * batch_size, max_batch_size))
    return probabilities * relative_sum
