"""Raw indicators: mean and median gaps, bonus gaps and quartile bands, with small cells hidden."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE
from evenhand.comparison.adjusted.sample import split_segments
from evenhand.pay.schema import QuartileShares, RawGap
from evenhand.preprocessing.attributes import Attribute
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.factor_design import Factor, cross_tabulate

_MARKED_GAP = 0.05
_BAND_COUNT = 4


def iterate_raw_gaps(
    attribute: Attribute,
    groups: Sequence[int],
    reference: int,
    amounts: tuple[FloatArray, FloatArray | None],
    segments: Attribute | None = None,
) -> Iterator[RawGap]:
    """Compare each of `groups` with `reference` on `amounts`: pay, and any bonus.

    With `segments`, the comparison is made in each one that holds either group. People whose pay
    is NaN count only in the bonus figures.
    """
    rates, bonus = amounts
    for segment, rows in _split_rows(segments, len(rates)):
        codes = attribute.codes[rows]
        other = rows[codes == reference]
        for group in groups:
            own = rows[codes == group]
            if not (len(own) or len(other)):
                continue
            entry = RawGap(
                attributes=[attribute.name],
                group=[attribute.labels[group]],
                reference=[attribute.labels[reference]],
                segment=segment,
            )
            if min(len(own), len(other)) >= MIN_GROUP_SIZE:
                entry = _add_pay_gaps(entry, rates[own], rates[other])
                if bonus is not None:
                    entry = _add_bonus_gaps(entry, bonus[own], bonus[other])
            yield entry


def _split_rows(segments: Attribute | None, count: int) -> Iterator[tuple[str | None, IntArray]]:
    if segments is None:
        yield None, np.arange(count)
    else:
        yield from split_segments(segments)


def _compute_gaps(own: FloatArray, other: FloatArray) -> tuple[float | None, float | None]:
    if min(len(own), len(other)) < MIN_GROUP_SIZE:
        return None, None
    return float(own.mean() / other.mean() - 1), float(np.median(own) / np.median(other) - 1)


def _add_pay_gaps(entry: RawGap, own: FloatArray, other: FloatArray) -> RawGap:
    own = own[~np.isnan(own)]
    other = other[~np.isnan(other)]
    mean_gap, median_gap = _compute_gaps(own, other)
    if mean_gap is None:
        return entry
    return replace(
        entry,
        n=len(own),
        reference_n=len(other),
        mean_gap=mean_gap,
        median_gap=median_gap,
        reaches_five_percent=round(abs(mean_gap), 12) >= _MARKED_GAP,
    )


def _add_bonus_gaps(entry: RawGap, own: FloatArray, other: FloatArray) -> RawGap:
    def compute_share(bonus: FloatArray) -> float | None:
        count = int(np.count_nonzero(bonus))
        return None if 0 < min(count, len(bonus) - count) < MIN_GROUP_SIZE else count / len(bonus)

    mean_gap, median_gap = _compute_gaps(own[own > 0], other[other > 0])
    share_gap = float((own > 0).mean() - (other > 0).mean())
    return replace(
        entry,
        bonus_shares_differ=round(abs(share_gap), 12) >= _MARKED_GAP,
        mean_bonus_gap=mean_gap,
        median_bonus_gap=median_gap,
        bonus_share=compute_share(own),
        reference_bonus_share=compute_share(other),
    )


def compute_quartile_shares(
    attribute: Attribute, groups: Sequence[int], rates: FloatArray
) -> list[QuartileShares]:
    """Rank the people in `groups` by `rates`, and return each group's share of each band.

    People tied across a boundary are split between the bands in proportion.
    """
    row_mask = np.isin(attribute.codes, groups) & ~np.isnan(rates)
    _, ranks, tie_counts = np.unique(rates[row_mask], return_inverse=True, return_counts=True)
    if not len(ranks):
        return []
    group_factor = Factor(np.searchsorted(np.sort(groups), attribute.codes[row_mask]), len(groups))
    starts = np.cumsum(tie_counts) - tie_counts
    edges = np.linspace(0, len(ranks), _BAND_COUNT + 1)
    fractions_below = ((edges[:, None] - starts) / tie_counts).clip(0, 1)
    counts = np.diff(fractions_below, axis=0) @ cross_tabulate(
        Factor(ranks, len(tie_counts)), group_factor
    )
    small_mask = (counts > 1e-9) & (counts < MIN_GROUP_SIZE - 1e-9)
    # A lone hidden cell would follow from its band's or its group's total.
    hidden_mask = small_mask.copy()
    while _hide_complements(hidden_mask, counts) or _hide_complements(hidden_mask.T, counts.T):
        pass
    shares = divide_or_nan(counts, counts.sum(axis=1, keepdims=True))
    return [
        QuartileShares(
            [attribute.name],
            [attribute.labels[group]],
            [
                None if is_hidden else float(share)
                for share, is_hidden in zip(shares[:, index], hidden_mask[:, index], strict=True)
            ],
        )
        for index, group in enumerate(sorted(groups))
    ]


def _hide_complements(hidden_mask: BoolArray, counts: FloatArray) -> bool:
    """In the first row with one hidden cell, hide the smallest other. Return whether one was."""
    rows = np.flatnonzero(hidden_mask.sum(axis=1) == 1)
    if not len(rows) or hidden_mask.shape[1] == 1:
        return False
    # A cell whose column already has a hidden one needs no further complement.
    costs = counts[rows[0]] + counts.sum() * ~hidden_mask.any(axis=0)
    hidden_mask[rows[0], np.where(hidden_mask[rows[0]], np.inf, costs).argmin()] = True
    return True
