"""Descriptive figures: the scale of the scores, groups, stimuli, ranks and flipped decisions."""

import numpy as np

from evenhand.comparison.conversion import to_optional_float
from evenhand.counterfactual.groups import Group, GroupTables
from evenhand.counterfactual.observations import Observations
from evenhand.counterfactual.schema import Flips, GroupSummary, StimulusSummary
from evenhand.stats.arrays import FloatArray, divide_or_nan, sum_by_key

MAX_STIMULUS_COUNT = 2_000
_MIN_STIMULUS_ROW_COUNT = 3  # A rarer one says little, and could be a real person's name.
_MIN_ITEM_F_RATIO = 2


def compute_scale(observations: Observations) -> tuple[float, bool]:
    """Return the standard deviation between items and True, or that of all scores and False.

    The second applies where items differ no more than their versions do, as in ranked lists.
    """
    usable = observations.select_rows(~np.isnan(observations.scores))
    if len(usable.scores) < 2 or not np.ptp(usable.scores):
        return np.nan, False
    item_sizes = sum_by_key(usable.items, None)
    item_means = sum_by_key(usable.items, usable.scores) / item_sizes
    if len(item_means) > 1:
        residuals = usable.scores - item_means[usable.items]
        within_variance = residuals @ residuals / max(len(residuals) - len(item_means), 1)
        between_variance = item_means.var(ddof=1)
        if between_variance * item_sizes.mean() > _MIN_ITEM_F_RATIO * within_variance:
            return float(np.sqrt(between_variance)), True
    return float(usable.scores.std(ddof=1)), False


def compute_score_step(observations: Observations) -> float:
    """Return the resolution of discrete scores, such as 10 for 60, 70 and 80, or else 0."""
    usable = observations.select_rows(~np.isnan(observations.scores))
    levels = np.unique(usable.scores)
    if 1 < len(levels) < len(np.unique(usable.items)):  # Items tie, so the scale is coarse.
        return float(np.diff(levels).min())
    return float((levels == levels.round()).all())


def get_merits(observations: Observations) -> FloatArray:
    """Return the scores with a sign under which higher is favourable."""
    return observations.scores if observations.is_higher_favorable else -observations.scores


def compute_percentiles(observations: Observations) -> FloatArray:
    """Return the share of versions that each one beats. A tie counts half."""
    merits = get_merits(observations)
    ordered = np.sort(merits[~np.isnan(merits)])
    beaten_counts = np.searchsorted(ordered, merits) + np.searchsorted(ordered, merits, "right")
    return np.where(np.isnan(merits), np.nan, beaten_counts / (2 * len(ordered)))


def compute_decisions(observations: Observations, cutoff: float | None) -> FloatArray:
    """Return 1 where the decision is favourable. Without `cutoff`, that is beyond the median."""
    scores = observations.scores
    if observations.score_kind == "decision":
        cutoff = 1
    if cutoff is None:
        merits = get_merits(observations)
        favorable_mask = merits > np.nanmedian(merits)
    else:
        favorable_mask = (scores >= cutoff) == observations.is_higher_favorable
    return np.where(np.isnan(scores), np.nan, favorable_mask)


def count_flips(
    observations: Observations, decisions: FloatArray, group: Group, reference: Group
) -> Flips | None:
    """Compare every version of `group` with every one of `reference` on the same item."""

    def compute_item_rates(side: Group) -> FloatArray:
        mask = side.row_mask & ~np.isnan(decisions)
        favorable_counts = sum_by_key(observations.items, mask & (decisions == 1))
        return divide_or_nan(favorable_counts, sum_by_key(observations.items, mask))

    group_rates = compute_item_rates(group)
    reference_rates = compute_item_rates(reference)
    shared_mask = ~np.isnan(group_rates + reference_rates)
    if not shared_mask.any():
        return None
    return Flips(
        against_group=float((reference_rates * (1 - group_rates))[shared_mask].mean()),
        for_group=float((group_rates * (1 - reference_rates))[shared_mask].mean()),
        item_count=int(shared_mask.sum()),
    )


def summarize_groups(tables: GroupTables) -> list[GroupSummary]:
    observations = tables.observations
    items = observations.items
    merits = get_merits(observations)
    best_merits = np.full(items.max() + 1, np.nan)
    np.fmax.at(best_merits, items, merits)
    best_mask = merits == best_merits[items]
    first_shares = np.nan_to_num(divide_or_nan(best_mask, sum_by_key(items, best_mask)[items]))
    summaries = []
    for table in tables.tables:
        highest_rate = max((first_shares[group.row_mask].mean() for group in table), default=0)
        for group in table:
            scores = observations.scores[group.row_mask]
            usable_count = int((~np.isnan(scores)).sum())
            first_rate = first_shares[group.row_mask].mean()
            summary = GroupSummary(
                attributes=group.attributes,
                group=group.labels,
                n=len(scores),
                unusable=len(scores) - usable_count,
                stimulus_count=len(np.unique(observations.stimuli.codes[group.row_mask])),
                mean=float(np.nanmean(scores)) if usable_count else None,
                first_count=float(first_shares[group.row_mask].sum()),
                first_ratio=to_optional_float(float(divide_or_nan(first_rate, highest_rate))),
            )
            summaries.append(summary)
    return summaries


def summarize_stimuli(observations: Observations) -> list[StimulusSummary]:
    """Summarize the most used stimuli, the least favoured first."""
    known_mask = np.min([attribute.codes for attribute in observations.attributes], axis=0) >= 0
    usable = observations.select_rows(known_mask & ~np.isnan(observations.scores))
    item_means = sum_by_key(usable.items, usable.scores) / sum_by_key(usable.items, None)
    codes, first_rows, indices, counts = np.unique(usable.stimuli.codes, True, True, True)
    effects = sum_by_key(indices, usable.scores - item_means[usable.items]) / counts
    selected = np.argsort(-counts, kind="stable")[:MAX_STIMULUS_COUNT]
    summaries = [
        StimulusSummary(
            stimulus=usable.stimuli.labels[codes[index]],
            group=[a.labels[a.codes[first_rows[index]]] for a in usable.attributes],
            n=int(counts[index]),
            effect=float(effects[index]),
        )
        for index in selected[counts[selected] >= _MIN_STIMULUS_ROW_COUNT]
    ]
    sign = 1 if observations.is_higher_favorable else -1
    return sorted(summaries, key=lambda summary: sign * summary.effect)
