"""A tested decision as the record's tables, with the statistics that describe each group."""

from itertools import repeat
from typing import Any

import numpy as np
from msgspec.structs import fields, replace

from evenhand.comparison.contrasts import StratifiedContrast
from evenhand.comparison.conversion import (
    to_counts,
    to_estimates,
    to_intervals,
    to_optional_bools,
    to_optional_counts,
    to_optional_floats,
    transpose_columns,
)
from evenhand.comparison.pass_test import PassResult
from evenhand.comparison.rate_limits import complement_counts
from evenhand.comparison.rate_test import SelectionRateTest
from evenhand.comparison.ratios import estimate_count_ratios
from evenhand.comparison.rule import get_group_verdict, get_one_sided_z
from evenhand.comparison.schema import GroupResult, GroupTable, Shortfall
from evenhand.comparison.strata import build_stratified_results
from evenhand.comparison.unknown_bounds import compute_unknown_bounds
from evenhand.results.schema import Finding
from evenhand.stats.arrays import BoolArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_difference_interval, compute_wilson_interval

_EXACT_TEST_MARGIN = 1.1  # Exact tests need a slightly larger sample than the normal approximation.
_MIN_RELATIVE_INCREASE = 0.1
_MAX_PEOPLE_NEEDED = 1e10
_NO_ADVERSE_RATIO_REASON = "there is no unfavourable rate to compare with"
_GROUP_DEFAULTS: dict[str, Any] = {
    field.name: {} if field.default_factory is dict else field.default
    for field in fields(GroupResult)
}


def build_group_tables(
    test: SelectionRateTest, findings: dict[int, Finding], pass_result: PassResult
) -> list[GroupTable]:
    """Build a table per crossing. `findings` is indexed by group."""
    groups = test.groups
    columns = _compute_group_columns(test, findings, pass_result)
    # Positional arguments take a fifth of the time of keywords, which tells with many segments.
    arguments = [columns.get(name) or repeat(default) for name, default in _GROUP_DEFAULTS.items()]
    results = list(map(GroupResult, *arguments, strict=False)) if groups.group_count else []
    total_counts = groups.sum_cells_by_table(groups.cube.person_counts * (test.favorable >= 0))
    tables = []
    for table, total_count in zip(groups.tables, to_counts(total_counts), strict=True):
        non_empty = [result for result in results[table.group_slice] if result.n]
        known_count = sum([result.n for result in non_empty])
        decided_count = sum([result.n for result in non_empty if result.verdict != "inconclusive"])
        rates = [result.rate or 0.0 for result in non_empty]
        reference = None
        if non_empty:
            reference = groups.labels[test.reference_index[table.group_slice.start]]
        tables.append(
            GroupTable(
                attributes=table.attributes,
                reference=reference,
                unknown=total_count - known_count,
                decided_share=decided_count / known_count if known_count else None,
                demographic_parity_difference=max(rates) - min(rates) if len(rates) > 1 else None,
                groups=results[table.group_slice],
            )
        )
    return tables


def replace_group_fields(tables: list[GroupTable], **columns: list[Any]) -> list[GroupTable]:
    """Set fields of every group in `tables`. Each column has a value per group, in flat order."""
    rows = iter(transpose_columns(columns))
    return [
        replace(table, groups=[replace(group, **next(rows)) for group in table.groups])
        for table in tables
    ]


def _compute_group_columns(
    test: SelectionRateTest, findings: dict[int, Finding], pass_result: PassResult
) -> dict[str, list[Any]]:
    """Compute each field of `GroupResult` for all groups at once."""
    settings = test.settings
    rates = test.rates
    contrast = test.pooled_contrast
    ratios = test.pooled_ratios
    reference_index = test.reference_index
    pairs = (test.all_groups, reference_index)
    reference_mask = test.all_groups == reference_index
    isolated_mask = test.estimator.isolated_mask
    compared_mask = ~reference_mask & (rates.size > 0) & ~isolated_mask

    rate_bounds = compute_wilson_interval(rates.k, rates.n, get_critical_z(settings.alpha))
    below_mask = contrast.is_ratio_below(*pairs, settings.threshold)
    p_values = np.where(compared_mask, contrast.compute_p_value(*pairs), np.nan)
    z = np.where(compared_mask, contrast.compute_z(*pairs), np.nan)
    gaps = np.where(isolated_mask, np.nan, rates.rate - rates.rate[reference_index])
    low, high = compute_difference_interval(*contrast.get_counts(*pairs), test.estimator.z_critical)
    # Whether moving one favourable decision from the reference to the group reverses their order.
    flip_mask = (rates.count + 1) * rates.size[reference_index] > (
        rates.count[reference_index] - 1
    ) * rates.size
    adverse_counts = complement_counts(contrast.get_counts(*pairs))
    adverse_ratios = estimate_count_ratios(adverse_counts, test.estimator.z_critical)
    adverse_low, adverse_high = np.where(reference_mask, 1, adverse_ratios[1:])
    adverse_values = np.where(isolated_mask, np.nan, adverse_ratios.value)
    # The reference's ratio is 1 by definition, so a small sample shows only in its `blocker`.
    reference_pass_mask = np.isfinite(test.ratios.value) & pass_result.curable_mask
    pass_mask = np.where(reference_mask, reference_pass_mask, pass_result.pass_mask)
    group_findings = [findings.get(group) for group in range(len(reference_index))]
    verdicts = [
        get_group_verdict(finding, passes=passes, is_reference=is_reference)
        for finding, passes, is_reference in zip(
            group_findings, pass_mask.tolist(), reference_mask.tolist(), strict=True
        )
    ]
    columns: dict[str, list[Any]] = {
        "group": test.groups.labels,
        "n": to_counts(rates.size),
        "favorable": to_counts(rates.count),
        "rate": to_optional_floats(rates.rate),
        "rate_interval": to_intervals(*rate_bounds),
        "impact_ratio": to_optional_floats(ratios.value),
        "impact_ratio_interval": to_intervals(ratios.low, ratios.high),
        "below_threshold": to_optional_bools(below_mask, np.isfinite(ratios.value)),
        "p_value": to_optional_floats(p_values),
        "z": to_optional_floats(z),
        "parity_difference": to_estimates(
            gaps, low * compared_mask, high * compared_mask, "no other group"
        ),
        "flip_flop": to_optional_bools(flip_mask, compared_mask & (gaps < 0)),
        "shortfall": _compute_shortfalls(test),
        "verdict": verdicts,
        "severity": [finding.severity if finding else None for finding in group_findings],
        "people_needed": _estimate_people_needed(
            test, pass_result, np.array(verdicts, object) == "inconclusive"
        ),
        "adverse_rate": to_optional_floats(divide_or_nan(*adverse_counts[:2])),
        "adverse_ratio": to_estimates(
            adverse_values, adverse_low, adverse_high, _NO_ADVERSE_RATIO_REASON
        ),
        "bounds": pass_result.bounds,
        "undecided": to_counts(pass_result.undecided_counts),
        "uncompared": to_counts(pass_result.uncompared_counts),
        "blocker": pass_result.blockers,
        "reason": _get_undefined_reasons(test),
        "unknown_bounds": compute_unknown_bounds(
            test.groups, test.favorable, reference_index, ratios.value, settings.threshold
        ),
    }
    if isinstance(test.contrast, StratifiedContrast):
        columns["stratified"] = build_stratified_results(
            test.contrast,
            reference_index,
            ratios.value,
            test.ratios,
            settings.alpha,
        )
    return columns


def _get_undefined_reasons(test: SelectionRateTest) -> list[str | None]:
    mask_by_reason = {
        "nobody has a decision": test.rates.size == 0,
        "there is no other group": test.estimator.isolated_mask,
        "nobody in the reference group was favoured": test.rates.k[test.reference_index] == 0,
    }
    codes = np.select(list(mask_by_reason.values()), range(len(mask_by_reason)), -1)
    reasons: list[str | None] = np.array([*mask_by_reason, None])[codes].tolist()
    return reasons


def _compute_shortfalls(test: SelectionRateTest) -> list[Shortfall | None]:
    groups = test.groups
    rates = test.rates
    favorable_counts = rates.rate * rates.size
    table_rates = divide_or_nan(
        groups.get_table_totals(np.nan_to_num(favorable_counts)),
        groups.get_table_totals(rates.size),
    )
    reference_rates = rates.rate[test.reference_index]
    targets = np.array([table_rates, reference_rates, test.settings.threshold * reference_rates])
    shortfalls = np.maximum(rates.size * targets - favorable_counts, 0).round(9)
    shortfalls[2] = np.ceil(shortfalls[2])  # Crossing the threshold takes a whole number of people.
    undefined_mask = test.estimator.isolated_mask | (rates.size == 0)
    results: list[Shortfall | None] = list(map(Shortfall, *shortfalls.tolist(), strict=True))
    for group in np.flatnonzero(undefined_mask).tolist():
        results[group] = None
    return results


def _estimate_people_needed(
    test: SelectionRateTest, pass_result: PassResult, undecided_mask: BoolArray
) -> list[int | None]:
    """Estimate the extra people that would decide each group's verdict at the observed rates.

    All groups are assumed to grow by the same factor. The result has two significant digits.
    """
    undecided_mask = undecided_mask & pass_result.curable_mask
    margin_z = pass_result.margin_z
    # Past a limit, it is the test that needs more people. Within it, it is the bound.
    past = np.flatnonzero(undecided_mask & (margin_z < 0))
    past_pairs = (past, pass_result.worst_comparator_index[past])
    pair_alphas = test.alpha * test.plan.get_weights(*past_pairs)
    distinct_alphas, alpha_indices = np.unique(pair_alphas, return_inverse=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = (get_one_sided_z(test.settings.alpha) / margin_z) ** 2
        z_critical = np.array(
            [get_critical_z(alpha) if alpha else np.nan for alpha in distinct_alphas.tolist()]
        )[alpha_indices]
        growth[past] = (z_critical / test.contrast.compute_z(*past_pairs)) ** 2
        growth[growth < 0.5] = np.nan  # Then the sample size is not why it is undecided.
        increase = np.maximum(growth * _EXACT_TEST_MARGIN - 1, _MIN_RELATIVE_INCREASE)
        needed = increase * test.rates.size
        unit = 10 ** np.maximum(np.floor(np.log10(needed)) - 1, 0)
        defined_mask = undecided_mask & (needed < _MAX_PEOPLE_NEEDED)
        rounded = np.where(defined_mask, np.ceil(needed / unit) * unit, np.nan)
    return to_optional_counts(rounded)
