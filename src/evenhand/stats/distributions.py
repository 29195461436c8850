"""Critical values and p-values. The normal ones avoid SciPy, which is slow to import."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import chdtrc, stdtr, stdtrit

from evenhand.stats.arrays import FloatArray, IntArray

_STANDARD_NORMAL = NormalDist()


def get_critical_z(alpha: float) -> float:
    """Return the two-sided critical value of the standard normal distribution."""
    return -_STANDARD_NORMAL.inv_cdf(alpha / 2)


def compute_normal_p_value(z: ArrayLike) -> FloatArray:
    """Compute the two-sided p-value of a standard normal statistic."""
    erfc = np.frompyfunc(math.erfc, 1, 1)
    return np.asarray(erfc(np.abs(np.asarray(z, dtype=float)) / math.sqrt(2)), dtype=float)


def get_critical_t(z_critical: ArrayLike, degrees_of_freedom: FloatArray) -> FloatArray:
    """Return the t with the tail probability of `z_critical`; NaN under 1 degree of freedom."""
    tail_probability = compute_normal_p_value(z_critical) / 2
    t_critical: FloatArray = -stdtrit(degrees_of_freedom, tail_probability)
    return np.where(degrees_of_freedom >= 1, t_critical, np.nan)


def compute_t_p_value(t: FloatArray, degrees_of_freedom: FloatArray) -> FloatArray:
    """Compute the two-sided p-value of Student's t."""
    return np.asarray(2 * stdtr(degrees_of_freedom, -np.abs(t)))


def compute_chi_squared_p_value(
    statistic: FloatArray | float, degrees_of_freedom: FloatArray | IntArray | float
) -> FloatArray:
    """Compute the upper tail probability; NaN with no degrees of freedom."""
    p_value: FloatArray = chdtrc(degrees_of_freedom, statistic)
    return np.where(np.asarray(degrees_of_freedom) > 0, p_value, np.nan)
