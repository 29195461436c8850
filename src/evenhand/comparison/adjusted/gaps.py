"""Adjusted gaps in every table and segment, tested under one false-alarm budget."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from evenhand.comparison.adjusted.entries import (
    build_gap_entry,
    build_model_entry,
    get_headline_gaps,
)
from evenhand.comparison.adjusted.estimated import EstimatedTableSample
from evenhand.comparison.adjusted.judgement import TableJudgement
from evenhand.comparison.adjusted.levels import iterate_level_judgements
from evenhand.comparison.adjusted.limits import GapLimits, get_model_limits
from evenhand.comparison.adjusted.sample import ModelSample, split_segments
from evenhand.comparison.adjusted.schema import AdjustedGap, Adjustment, Caveat
from evenhand.comparison.adjusted.table import GroupTableSample
from evenhand.comparison.conversion import to_optional_float
from evenhand.config.features import GapVerdictSettings
from evenhand.preprocessing.attributes import Crossing, list_crossings
from evenhand.results.schema import Finding, FindingSide, GroupVerdict
from evenhand.results.verdict import allocate_alpha, is_material
from evenhand.stats.arrays import BoolArray, divide_or_nan
from evenhand.stats.background import limit_blas_threads
from evenhand.stats.multiplicity import apply_holm


@dataclass(frozen=True)
class AdjustedComparison:
    gaps: list[AdjustedGap]
    adjustment: Adjustment
    findings: list[Finding]
    is_decided: bool  # Whether nothing but a finding prevents a pass.


@limit_blas_threads()
def compare_adjusted(
    sample: ModelSample,
    settings: GapVerdictSettings,
    alpha: float,
    crossings: Sequence[Crossing] | None = None,
) -> AdjustedComparison:
    """Test each group against each comparator at a family-wise `alpha`.

    `crossings` default to an audit's. Each is modelled overall, and again in each segment.
    """
    tables = list(_iterate_tables(sample, crossings or list_crossings(len(sample.attributes))))
    limits = get_model_limits(sample, settings.limits)
    gaps = []
    findings = []
    is_decided = True
    for table, significant_mask in zip(tables, _find_significant_pairs(tables, alpha), strict=True):
        if len(table.labels) < 2:
            is_decided &= not _is_primary(table)
            continue
        if _is_primary(table) and not isinstance(table, EstimatedTableSample):
            table.flag_unknown_sensitive_pairs(sample, limits.bound)
        judgement = TableJudgement(table, significant_mask, limits, settings.alpha)
        for group in range(len(table.labels)):
            verdict = judgement.get_verdict(group)
            is_required = _is_primary(table) or judgement.is_suspected(group)
            is_decided &= verdict != "inconclusive" or not is_required
            finding_comparator = judgement.find_comparator(group)
            comparators = dict.fromkeys([table.reference, finding_comparator])
            if _is_primary(table) and verdict == "inconclusive" and group == table.reference:
                comparators[judgement.find_caveat_comparator(group)] = None
            for comparator in comparators:
                if comparator is None or comparator == group:
                    continue
                entry = _build_entry(judgement, group, comparator, verdict, settings.alpha)
                gaps.append(entry)
                if comparator == finding_comparator:
                    findings.append(_build_finding(entry, judgement, group, comparator, limits))
    if is_decided and not any(map(is_material, findings)):
        for index, caveat in _iterate_uneven_gaps(tables, gaps, limits, settings.alpha):
            caveats = [*gaps[index].caveats, caveat]
            gaps[index] = replace(gaps[index], verdict="inconclusive", caveats=caveats)
            is_decided = False
    adjustment = Adjustment(
        scale=sample.scale,
        controls=[control.name for control in sample.controls],
        is_clustered=sample.person_codes is not None,
        models=[build_model_entry(table) for table in tables],
        basis_point_factor=sample.basis_point_factor,
    )
    return AdjustedComparison(gaps, adjustment, findings, is_decided)


def compare_within_strata(
    sample: ModelSample, strata_name: str, settings: GapVerdictSettings, alpha: float
) -> Iterator[tuple[AdjustedGap, Finding]]:
    """Yield each disparity within one level of the control `strata_name`, with `alpha` for all."""
    if all(control.name != strata_name for control in sample.controls):
        return
    crossings = list_crossings(len(sample.attributes))
    tables = list(_iterate_tables(dataclasses.replace(sample, segments=None), crossings))
    limits = get_model_limits(sample, settings.limits)
    for table in tables:
        for judgement in iterate_level_judgements(
            table, strata_name, limits, alpha / len(tables), settings.alpha
        ):
            for pair in judgement.iterate_disparities():
                entry = _build_entry(judgement, *pair, "disparity", settings.alpha)
                yield entry, _build_finding(entry, judgement, *pair, limits)


def _iterate_uneven_gaps(
    tables: Sequence[GroupTableSample], gaps: Sequence[AdjustedGap], limits: GapLimits, alpha: float
) -> Iterator[tuple[int, Caveat]]:
    """Yield an index in `gaps` and a caveat for each level of a control that is past the bound.

    It gives no finding, so it takes no alpha from the findings.
    """
    searches = [
        (table, control.name)
        for table in filter(_is_primary, tables)
        for control in table.sample.controls
        if control.levels is not None
    ]
    for table, control in searches:
        for judgement in iterate_level_judgements(
            table, control, limits, alpha / len(searches), alpha
        ):
            for pair in judgement.iterate_disparities(limits.bound):
                labels = [judgement.table.labels[group] for group in pair]
                index = next(
                    index
                    for label in labels  # The reference has no entry of its own.
                    for index, gap in enumerate(gaps)
                    if (gap.segment, gap.attributes, gap.group) == (None, table.attributes, label)
                )
                pair = pair if gaps[index].group == labels[0] else pair[::-1]
                value = None
                if judgement.table.pair_mask[pair]:
                    entry = build_gap_entry(judgement.table, *pair, alpha)
                    value = get_headline_gaps(entry, is_relative=table.sample.scale == "log")[
                        1
                    ].value
                yield index, Caveat("uneven_gap", control, value, judgement.table.segment)


def _iterate_tables(
    sample: ModelSample, crossings: Sequence[Crossing]
) -> Iterator[GroupTableSample]:
    for crossing in crossings:
        yield GroupTableSample(sample, crossing)
    if sample.memberships:
        yield EstimatedTableSample(sample)
    if sample.segments is None:
        return
    for label, rows in split_segments(sample.segments):
        segment_sample = sample.select_rows(rows)
        for crossing in crossings:
            yield GroupTableSample(segment_sample, crossing, label)
        if sample.memberships:
            yield EstimatedTableSample(segment_sample, label)


def _is_primary(table: GroupTableSample) -> bool:
    return table.segment is None and len(table.attributes) == 1


def _find_significant_pairs(tables: list[GroupTableSample], alpha: float) -> list[BoolArray]:
    """Apply Holm's procedure to every unordered pair. Weights depend only on the groups' sizes."""
    pairs = [np.nonzero(np.triu(table.pair_mask | table.pair_mask.T)) for table in tables]
    families = [(table.segment is None, len(table.attributes) == 1) for table in tables]
    tested = [index for index, (rows, _) in enumerate(pairs) if len(rows)]
    table_counts = Counter(families[index] for index in tested)
    primary = (True, True)
    shares = allocate_alpha(1, primary, [family for family in table_counts if family != primary])
    p_values = [np.empty(0)] * len(tables)
    weights = list(p_values)
    for index in tested:
        p_values[index] = np.nan_to_num(tables[index].model.estimates.p_value[pairs[index]], nan=1)
        share = shares[families[index]] / table_counts[families[index]]
        weights[index] = np.full(len(p_values[index]), share / len(p_values[index]))
    rejected_mask = apply_holm(np.concatenate(p_values), np.concatenate(weights), alpha)
    ends = np.cumsum(list(map(len, p_values)))
    masks = []
    for table, pair, rejected in zip(
        tables, pairs, np.split(rejected_mask, ends[:-1]), strict=True
    ):
        mask = np.zeros_like(table.pair_mask)
        mask[pair] = rejected
        masks.append((mask | mask.T) & table.pair_mask)
    return masks


def _build_entry(
    judgement: TableJudgement, group: int, comparator: int, verdict: GroupVerdict, alpha: float
) -> AdjustedGap:
    entry = replace(build_gap_entry(judgement.table, group, comparator, alpha), verdict=verdict)
    if entry.gap.value is None:
        return entry
    caveats = list(entry.caveats)
    if judgement.depends_on_outliers(group, comparator):
        difference = judgement.table.complete_model.estimates.difference[group, comparator]
        caveats.append(Caveat("outliers", value=to_optional_float(np.expm1(difference))))
    if judgement.depends_on_form(group, comparator):
        caveats.append(Caveat("functional_form", value=entry.flexible_gap))
    return replace(entry, caveats=caveats)


def _add_weighted_value(
    finding: Finding, table: EstimatedTableSample, pair: tuple[int, int], limits: GapLimits
) -> Finding:
    """Add the weighted estimate, as an odds ratio or a ratio of amounts."""
    difference = table.model.compute_weighted_difference(*pair)
    if table.sample.scale == "linear":
        ratio = 1 + divide_or_nan(difference, max(table.means[pair[1]], 0)).item()
    else:
        ratio = np.exp(-difference if table.sample.scale == "logit" else difference)
    return replace(
        finding,
        estimated=True,
        weighted_value=to_optional_float(float(ratio)),
        holds_when_weighted=-table.sample.direction * difference >= limits.material,
    )


def _build_finding(
    entry: AdjustedGap, judgement: TableJudgement, group: int, comparator: int, limits: GapLimits
) -> Finding:
    table = judgement.table
    finding = Finding(
        attributes=entry.attributes,
        group=entry.group,
        against=entry.reference,
        segment=entry.segment,
        measure="adjusted_gap",
        step=entry.step,
        severity=judgement.get_severity(group, comparator),
        value=entry.gap.value,
        interval=entry.gap.interval,
        p_value=entry.p_value,
        relative_gap=entry.relative_gap,
        odds_ratio=entry.odds_ratio,
        own=FindingSide(None, entry.n, float(table.means[group])),
        other=FindingSide(None, entry.reference_n, float(table.means[comparator])),
        columns=[control.name for control in table.sample.controls],
    )
    if isinstance(table, EstimatedTableSample):
        return _add_weighted_value(finding, table, (group, comparator), limits)
    return finding
