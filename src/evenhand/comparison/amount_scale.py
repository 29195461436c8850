"""The scale on which an amount is compared, and its unit if it is an interest rate."""

import re

import numpy as np

from evenhand.config.features import AggregationSettings
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.column_roles import split_column_name
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.uneven_missing import find_unevenly_missing_cells
from evenhand.stats.arrays import BoolArray, FloatArray, sum_by_key

_MAX_NONPOSITIVE_SHARE = 0.05
_MAX_NEGATIVE_SHARE = 0.001
_MIN_GROUP_NONPOSITIVE_COUNT = 5
_MAX_OMITTED_SHARE_GAP = 0.01  # As zeros, they would be a gap of 1%, which is material.
_INTEREST_NAME = re.compile(r"\b(apr|interest|spread)\b")
_BASIS_POINT_NAME = re.compile(r"\b(bps|basis points?)\b|\b(apr|rate|spread) bp\b")
_MAX_INTEREST_PERCENT = 50
_MAX_SPREAD_SHARE = 0.05


def uses_log_scale(cube: Cube, settings: AggregationSettings) -> bool:
    """Return whether amounts of 0 or less are exceptions, which a fit of logarithms leaves out.

    They are not if they are common overall or in one group, where they may be the gap itself.
    """
    counts = cube.person_counts
    nonpositive_counts = counts * cube.sums["is_nonpositive"]
    if (
        _is_spread(settings)  # A difference of two rates has no natural zero.
        or nonpositive_counts.sum() > _MAX_NONPOSITIVE_SHARE * counts.sum()
        or counts @ cube.sums["is_negative"] > max(1, _MAX_NEGATIVE_SHARE * counts.sum())
    ):
        return False
    for attribute in cube.attributes:
        group_counts = sum_by_key(attribute.codes + 1, nonpositive_counts)
        common_mask = group_counts > _MAX_NONPOSITIVE_SHARE * sum_by_key(
            attribute.codes + 1, counts
        )
        if (common_mask & (group_counts >= _MIN_GROUP_NONPOSITIVE_COUNT)).any():
            return False
    return True


def find_unevenly_omitted_cells(
    cube: Cube, attribute: Attribute, omitted_counts: FloatArray
) -> BoolArray:
    """Mask the cells whose group is left out of a fit of logarithms more often than the others.

    `omitted_counts` has an entry per cell. Groups are compared overall and within each stratum and
    segment, where an excess in one can offset a deficit in another.
    """
    counts = (omitted_counts, cube.person_counts)
    mask = find_unevenly_missing_cells(attribute, *counts, _MAX_OMITTED_SHARE_GAP)
    for parts in filter(None, (cube.strata, cube.segments)):
        keys = parts.codes.astype(np.intp) * (len(attribute.labels) + 1) + attribute.codes + 1
        _, key_indices = np.unique(keys, return_inverse=True)
        # The normal approximation would flag a single row in a small stratum.
        common_mask = sum_by_key(key_indices, omitted_counts) >= _MIN_GROUP_NONPOSITIVE_COUNT
        mask |= common_mask[key_indices] & find_unevenly_missing_cells(
            attribute, *counts, _MAX_OMITTED_SHARE_GAP, parts
        )
    return mask


def _is_spread(settings: AggregationSettings) -> bool:
    return "spread" in split_column_name(settings.amount or "")


def get_basis_point_factor(
    settings: AggregationSettings, mean: float | None, root_mean_square: float | None = None
) -> int | None:
    """Return the basis points per unit if the amount is an interest rate, else None.

    A rate that is good for the person, such as an hourly one, is not one. The `mean` of a spread
    can be near 0 in any unit, and only `root_mean_square` then tells which.
    """
    words = split_column_name(settings.amount or "")
    name = " ".join(words)
    if _BASIS_POINT_NAME.search(name):
        return 1
    is_price_rate = words[-1:] == ["rate"] and settings.higher_is == "adverse"
    if not (is_price_rate or _INTEREST_NAME.search(name)):
        return None
    if mean is None or abs(mean) >= _MAX_INTEREST_PERCENT:
        return None
    if not _is_spread(settings):
        return 100 if abs(mean) >= _MAX_INTEREST_PERCENT / 100 else 10_000
    # A spread of 0.3 is in percentage points, where a rate of 0.3 is a share.
    if (root_mean_square or abs(mean)) >= _MAX_SPREAD_SHARE:
        return 100
    return 10_000 if root_mean_square else None
