"""Features whose values mark a group, and the changes of value that a flip test makes to them."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evenhand.exceptions import quote_value
from evenhand.mitigate.feature_bins import bin_feature
from evenhand.mitigate.search.schema import JOINT_PROXY
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.encoding import Encoding
from evenhand.reporting.phrases import format_group_name
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, sum_by_key

MAX_PROXY_COUNT = 30
_MAX_GROUPS_PER_PROXY = 3
_MIN_VALUE_COVERAGE = 0.05
_MIN_Z = 3
_MAX_JOINT_FLIP_COUNT = 6  # For each attribute.
_MIN_JOINT_FLIP_GROUP_SIZE = 100


class _MarkerLimits(NamedTuple):
    min_ratio: float  # How many times as common in the group as outside it a value must be.
    min_coverage: float  # The share of the group that must have such values.


_LIMITS = _MarkerLimits(2, 0.1)
# A monotone feature cannot be inverted to decode the group, so only a strong link counts.
_MONOTONE_LIMITS = _MarkerLimits(3, 0.3)


class Flip(NamedTuple):
    """A change of features, from values that are usual outside a group to those that mark it."""

    name: str
    feature_indices: list[int]
    description: str
    old_values: FloatArray  # One column for each of `feature_indices`.
    new_values: FloatArray


class _Marker(NamedTuple):
    strength: float
    group_name: str
    shares: FloatArray  # Of each bin: among the group's rows, then among the others.
    bin_mask: BoolArray


def list_flips(
    encodings: Sequence[Encoding],
    matrix: FloatArray,
    attributes: Sequence[Attribute],
    monotone_names: Container[str],
) -> list[Flip]:
    """List the flips of the strongest proxies in `matrix`, whose rows must be in random order."""
    proxies = []
    for index, encoding in enumerate(encodings):
        values = matrix[:, index]
        is_monotone = encoding.name in monotone_names
        limits = _MONOTONE_LIMITS if is_monotone else _LIMITS
        binnings = [(bin_feature(encoding, values), limits)]
        if is_monotone and np.isnan(values).any():  # A direction does not bind a missing value.
            binnings.append((np.where(np.isnan(values), 0, 1), _LIMITS))
        for codes, limits in binnings:
            markers = sorted(
                _iterate_markers(codes, attributes, limits), key=lambda marker: -marker.strength
            )
            flips = {
                description: Flip(encoding.name, [index], description, old[:, None], new[:, None])
                for marker in markers[:_MAX_GROUPS_PER_PROXY]
                for description, old, new in _iterate_changes(
                    encoding, values, codes, marker, is_monotone
                )
            }
            if flips:
                proxies.append((markers[0].strength, list(flips.values())))
    proxies.sort(key=lambda proxy: -proxy[0])
    single_flips = [flip for _, flips in proxies[:MAX_PROXY_COUNT] for flip in flips]
    indices = [index for index, each in enumerate(encodings) if each.name not in monotone_names]
    return [*single_flips, *_iterate_joint_flips(indices, matrix, attributes)]


def _iterate_joint_flips(
    feature_indices: list[int], matrix: FloatArray, attributes: Sequence[Attribute]
) -> Iterator[Flip]:
    """Take all of `feature_indices` from one row, since weak proxies can mark a group together."""
    if not feature_indices:
        return
    values = matrix[:, feature_indices]
    for attribute in attributes:
        known_mask = attribute.codes >= 0
        sizes = np.bincount(attribute.codes[known_mask])
        # The largest group's flip would mirror the others'.
        for code in np.argsort(-sizes, kind="stable")[1 : _MAX_JOINT_FLIP_COUNT + 1]:
            if sizes[code] >= _MIN_JOINT_FLIP_GROUP_SIZE:
                own_mask = attribute.codes == code
                group_name = format_group_name([attribute.name], (attribute.labels[code],))
                description = f"together, to values typical of {group_name}"
                old_values = values[known_mask & ~own_mask]
                yield Flip(JOINT_PROXY, feature_indices, description, old_values, values[own_mask])


def _iterate_markers(
    codes: IntArray, attributes: Sequence[Attribute], limits: _MarkerLimits
) -> Iterator[_Marker]:
    """Select the bins that mark each group on the even rows, and confirm them on the odd rows."""
    bin_count = int(codes.max()) + 1
    for attribute in attributes:
        for code, label in enumerate(attribute.labels):
            masks = (attribute.codes == code, (attribute.codes != code) & (attribute.codes >= 0))
            even_counts, odd_counts = (
                np.array([sum_by_key(codes[rows], mask[rows], bin_count) for mask in masks])
                for rows in (slice(0, None, 2), slice(1, None, 2))
            )
            sizes = odd_counts.sum(axis=1)
            if not (sizes.all() and even_counts.sum(axis=1).all()):
                continue
            shares = even_counts / even_counts.sum(axis=1, keepdims=True)
            bin_mask = shares[0] > limits.min_ratio * shares[1]
            own_share, other_share = odd_counts[:, bin_mask].sum(axis=1) / sizes
            pooled_share = odd_counts[:, bin_mask].sum() / sizes.sum()
            standard_error = np.sqrt(pooled_share * (1 - pooled_share) * (1 / sizes).sum())
            if (
                own_share >= max(limits.min_coverage, limits.min_ratio * other_share)
                and own_share - other_share > _MIN_Z * standard_error
            ):
                group_name = format_group_name([attribute.name], (label,))
                yield _Marker(own_share - other_share, group_name, shares, bin_mask)


def _iterate_changes(
    encoding: Encoding,
    values: FloatArray,
    codes: IntArray,
    marker: _Marker,
    is_monotone: bool,
) -> Iterator[tuple[str, FloatArray, FloatArray]]:
    """Yield each change's description, old values and new values."""
    own_shares, other_shares = marker.shares
    old_values = values[(own_shares < other_shares)[codes]]
    new_values = values[marker.bin_mask[codes]]
    if np.isnan(new_values).all():
        yield "to blank", old_values, new_values
    elif is_monotone or len(np.unique(values)) > 2:
        yield f"to values typical of {marker.group_name}", old_values, new_values
    if is_monotone:
        return
    # Opposite effects can cancel over many values, so the most telling pair is flipped alone.
    ratios = (own_shares + 1e-3) / (other_shares + 1e-3)
    new_ratios = np.where(marker.bin_mask & (own_shares >= _MIN_VALUE_COVERAGE), ratios, 0)
    old_ratios = np.where(other_shares >= _MIN_VALUE_COVERAGE, ratios, np.inf)
    if new_ratios.max() > 0 and old_ratios.min() < 1:
        old = values[codes == old_ratios.argmin()][:1]
        new = values[codes == new_ratios.argmax()][:1]
        old_text, new_text = (_format_value(encoding, each.item()) for each in (old, new))
        yield f"from {old_text} to {new_text}", old, new


def _format_value(encoding: Encoding, value: float) -> str:
    if np.isnan(value):
        return "blank"
    if encoding.categories is None:
        return f"{value:,.6g}"
    return quote_value(encoding.categories[int(value)])
