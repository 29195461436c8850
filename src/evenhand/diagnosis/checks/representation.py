"""Representation bias: each group's share of the data against a benchmark population."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc

from evenhand.comparison.conversion import to_optional_float
from evenhand.config.features import DiagnosisSettings
from evenhand.diagnosis.context import MIN_GROUP_SIZE, CheckContext
from evenhand.diagnosis.evidence import Evidence, get_shortfall_severity, get_significance_mask
from evenhand.diagnosis.population import PopulationBenchmark
from evenhand.diagnosis.schema import PopulationShare
from evenhand.preprocessing.attributes import Attribute
from evenhand.results.schema import Finding, FindingSide
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_wilson_interval


class _ShareTest(NamedTuple):
    entry: PopulationShare
    finding: Finding
    one_sided_p_value: float  # Of underrepresentation. The record holds the two-sided one.


def check_representation(context: CheckContext, alpha: float) -> Evidence:
    """Test each group's share of the data against its benchmark, by an exact binomial test."""
    tests: list[_ShareTest] = []
    has_enough_data = True
    for attribute in context.cube.attributes:
        if not (benchmark := context.benchmarks.get(attribute.name)):
            continue
        row_mask = attribute.codes >= 0
        if not benchmark.is_partial:
            row_mask &= np.isin(attribute.codes, benchmark.codes)
        weights = context.cube.weights[row_mask]
        has_enough_data &= len(weights) >= 2 * MIN_GROUP_SIZE
        if len(weights):
            tests += _test_shares(
                attribute.select_rows(row_mask), weights, benchmark, context.settings
            )
    significant_mask = get_significance_mask([test.one_sided_p_value for test in tests], alpha)
    findings = [test.finding for test in compress(tests, significant_mask)]
    uncovered = [name for name in context.settings.groups if name not in context.benchmarks]
    reason = f"the population says nothing of {', '.join(uncovered)}" if uncovered else None
    return Evidence(findings, [test.entry for test in tests], has_enough_data, reason)


def _test_shares(
    attribute: Attribute,
    weights: FloatArray,
    benchmark: PopulationBenchmark,
    settings: DiagnosisSettings,
) -> Iterator[_ShareTest]:
    row_count = len(weights)
    groups = zip(benchmark.labels, benchmark.codes, benchmark.shares.tolist(), strict=True)
    for label, code, expected_share in groups:
        member_mask = attribute.codes == code
        member_count = int(member_mask.sum())
        share = float(weights @ member_mask / weights.sum())
        n = _compute_effective_size(member_mask, weights, share)
        k = round(share * n)
        standard_deviation = np.sqrt(n * expected_share * (1 - expected_share))
        z = float(divide_or_nan((share - expected_share) * n, standard_deviation))
        lower_tail = bdtr(k, n, expected_share)
        upper_tail = bdtrc(k - 1, n, expected_share) if k else 1.0
        entry = PopulationShare(
            attribute=attribute.name,
            group=label,
            n=member_count,
            share=share,
            benchmark=expected_share,
            expected=expected_share * row_count,
            z=to_optional_float(z),
            p_value=float(min(2 * lower_tail, 2 * upper_tail, 1)),
            absent=not member_count and expected_share > 0,
        )
        bounds = compute_wilson_interval(k, n, get_critical_z(settings.alpha))
        ratio, low, high = (
            to_optional_float(float(divide_or_nan(value, expected_share)))
            for value in (share, *bounds)
        )
        finding = Finding(
            source="representation",
            measure="representation",
            severity=get_shortfall_severity(share, expected_share, settings.threshold),
            attributes=[attribute.name],
            group=[label],
            value=ratio,
            interval=(low, high),
            p_value=entry.p_value,
            own=FindingSide(member_count, row_count, share),
            other=FindingSide(None, row_count, expected_share),
        )
        yield _ShareTest(entry, finding, lower_tail if share < expected_share else 1.0)


def _compute_effective_size(member_mask: BoolArray, weights: FloatArray, share: float) -> int:
    """Return the smaller of Kish's effective sample size and that of this weighted share."""
    squared_residuals = weights**2 @ (member_mask - share) ** 2
    relative_variance = float(divide_or_nan(squared_residuals, share * (1 - share)))
    return round(float(weights.sum() ** 2 / np.fmax(weights @ weights, relative_variance)))
