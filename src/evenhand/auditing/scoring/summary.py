"""The record's description of a score or an amount: its mean, median and histogram by group."""

import numpy as np

from evenhand.aggregation.scores import get_median_cutoff
from evenhand.auditing.schema import (
    CalibrationResult,
    RegressionErrors,
    ScoreGroup,
    ScoreSummary,
    ScoreTable,
)
from evenhand.auditing.scoring.binned_scores import BinnedScores, merge_bins
from evenhand.auditing.scoring.cutoff_sweep import sweep_cutoffs
from evenhand.comparison.conversion import to_counts, to_optional_float, to_optional_floats
from evenhand.comparison.means import GroupMeans
from evenhand.comparison.rule import select_reference
from evenhand.stats.arrays import IntArray, divide_or_nan


def summarize_scores(
    binned: BinnedScores,
    means: GroupMeans,
    person_count: float,
    calibrations: list[CalibrationResult] | None,
    errors: list[RegressionErrors] | None,
) -> ScoreSummary:
    """Summarize `binned`. `person_count` includes the people who have no score."""
    distribution = binned.distribution
    settings = binned.settings
    bin_sizes = binned.sum_by_bin(binned.cube.person_counts)
    coarse_bins = merge_bins(bin_sizes)
    non_empty_bins = np.flatnonzero(bin_sizes)
    first_bins = non_empty_bins[np.unique(coarse_bins[non_empty_bins], return_index=True)[1]]
    explicit_cutoff = distribution.cutoff if settings.top or settings.cutoff is not None else None
    return ScoreSummary(
        n=round(bin_sizes.sum()),
        missing=round(person_count - bin_sizes.sum()),
        is_probability=binned.is_probability,
        median=distribution.median,
        tied_at_median=round(bin_sizes[distribution.edges == distribution.median].sum()),
        cutoff=explicit_cutoff,
        tied_at_cutoff=round(bin_sizes[distribution.edges == explicit_cutoff].sum()),
        bins=distribution.edges[first_bins].tolist(),
        cutoffs=distribution.cutoffs.tolist(),
        tables=_build_score_tables(binned, coarse_bins, means, calibrations, errors),
    )


def _build_score_tables(
    binned: BinnedScores,
    coarse_bins: IntArray,
    means: GroupMeans,
    calibrations: list[CalibrationResult] | None,
    errors: list[RegressionErrors] | None,
) -> list[ScoreTable]:
    groups = binned.groups
    settings = binned.settings
    weights = binned.sum_by_group_and_bin(binned.cube.weights)
    person_counts = binned.sum_by_group_and_bin(binned.cube.person_counts)
    group_weights = weights.sum(axis=1)
    group_sizes = person_counts.sum(axis=1)

    pairs = (np.arange(groups.group_count), means.reference_index)
    mean_estimates = means.estimate_means(settings.alpha)
    gap_estimates = means.estimate_gaps(*pairs, settings.alpha)
    standardized_gaps = divide_or_nan(means.compute_gap(*pairs).value, means.pooled_sd)

    median_cutoff = get_median_cutoff(binned.distribution.median, settings.higher_is)
    above_mask = binned.distribution.edges >= median_cutoff
    favorable_mask = above_mask == (settings.higher_is == "favorable")
    beyond_median_counts = to_counts(person_counts @ favorable_mask)
    scoring_rates = divide_or_nan(weights @ favorable_mask, group_weights)
    reference_rates = scoring_rates[select_reference(groups, scoring_rates, group_sizes)]
    scoring_ratios = divide_or_nan(scoring_rates, reference_rates)

    merge_matrix = np.eye(coarse_bins.max() + 1)[coarse_bins]
    histograms = divide_or_nan(weights @ merge_matrix, group_weights[:, None])
    sweeps, below_threshold = sweep_cutoffs(binned, group_sizes)
    score_groups = [
        ScoreGroup(
            group=labels,
            n=round(group_sizes[group]),
            mean=mean_estimates[group],
            sd=to_optional_float(means.variance[group] ** 0.5),
            mean_gap=gap_estimates[group],
            standardized_mean_difference=to_optional_float(standardized_gaps[group]),
            beyond_median=beyond_median_counts[group],
            scoring_rate=to_optional_float(scoring_rates[group]),
            scoring_ratio=to_optional_float(scoring_ratios[group]),
            distribution=to_optional_floats(histograms[group]),
            sweep=sweeps[group],
            calibration=calibrations[group] if calibrations else None,
            errors=errors[group] if errors else None,
        )
        for group, labels in enumerate(groups.labels)
    ]
    tables = []
    for table, cutoffs_below_threshold in zip(groups.tables, below_threshold, strict=True):
        reference = None
        if table.group_count:
            reference = groups.labels[means.reference_index[table.group_slice.start]]
        table_groups = score_groups[table.group_slice]
        tables.append(
            ScoreTable(table.attributes, reference, cutoffs_below_threshold, table_groups)
        )
    return tables
