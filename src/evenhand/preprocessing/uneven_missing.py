"""The groups whose values are missing more often than everyone else's."""

import numpy as np

from evenhand.preprocessing.attributes import Attribute
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan, sum_by_key
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_pooled_z

_ALPHA = 0.0027  # Three standard deviations, shared between the strata.


def find_unevenly_missing_cells(
    attribute: Attribute,
    missing_counts: FloatArray,
    total_counts: FloatArray,
    min_gap: float,
    strata: Attribute | None = None,
) -> BoolArray:
    """Mask the cells whose group's missing share significantly exceeds the others' by `min_gap`.

    The counts have an entry per cell. With `strata`, groups are compared within each stratum.
    """
    known_mask = attribute.codes >= 0
    stratum_codes = strata.codes if strata else np.zeros_like(attribute.codes)
    keys = stratum_codes.astype(np.intp) * (len(attribute.labels) + 1) + attribute.codes + 1
    _, key_indices = np.unique(keys, return_inverse=True)
    known_counts = (missing_counts * known_mask, total_counts * known_mask)
    k1, n1 = (sum_by_key(key_indices, counts)[key_indices] for counts in known_counts)
    k, n = (sum_by_key(stratum_codes, counts)[stratum_codes] for counts in known_counts)
    excess_mask = divide_or_nan(k1, n1) - divide_or_nan(k - k1, n - n1) > min_gap
    min_z = get_critical_z(_ALPHA / (len(strata.labels) if strata else 1))
    return excess_mask & (compute_pooled_z(k1, n1, k - k1, n - n1) >= min_z)
