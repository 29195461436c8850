"""Significant gaps between selection rates, as findings."""

from evenhand.comparison.contrasts import PairCounts
from evenhand.comparison.conversion import to_intervals, to_optional_floats
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.pairwise import SignificantPairs
from evenhand.comparison.rate_limits import RateAssessment, get_selection_limits
from evenhand.comparison.ratios import estimate_count_ratios
from evenhand.comparison.rule import get_one_sided_z
from evenhand.config.groups import SignificanceSettings
from evenhand.results.schema import Finding, FindingSide, IntervalEstimate
from evenhand.stats.arrays import FloatArray
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.intervals import compute_pooled_z

type FindingSides = tuple[list[FindingSide], list[FindingSide], list[float | None]]


def build_rate_findings(
    groups: GroupIndex,
    counts: PairCounts,
    sides: FindingSides,
    pairs: SignificantPairs,
    settings: SignificanceSettings,
    step: str | None = None,
    *,
    z: FloatArray | None = None,
) -> list[Finding]:
    """Build a finding per pair from its `counts` of the favourable decision.

    `z` is the test's statistic, and defaults to the two-sample z of `counts`.
    """
    assessment = RateAssessment(counts, get_selection_limits(settings))
    severities = assessment.get_severities()
    adverse_only_flags = assessment.adverse_only_mask.tolist()
    shown_flags = assessment.is_crossing_shown(get_one_sided_z(settings.alpha)).tolist()
    impact_ratios = estimate_finding_ratios(counts, settings.alpha)
    adverse_ratios = estimate_finding_ratios(assessment.adverse_counts, settings.alpha)
    z_values = to_optional_floats(compute_pooled_z(*counts) if z is None else z)
    own, other, affected_counts = sides
    findings = []
    for pair, group in enumerate(pairs.group_index.tolist()):
        leading_ratio = adverse_ratios[pair] if adverse_only_flags[pair] else impact_ratios[pair]
        findings.append(
            Finding(
                attributes=groups.get_attributes(group),
                group=groups.labels[group],
                against=groups.labels[pairs.comparator_index[pair]],
                measure="adverse_ratio" if adverse_only_flags[pair] else "impact_ratio",
                severity=severities[pair],
                value=leading_ratio.value,
                interval=leading_ratio.interval,
                p_value=float(pairs.p_values[pair]),
                own=own[pair],
                other=other[pair],
                people=affected_counts[pair],
                step=step,
                segment=groups.get_segment(group),
                z=z_values[pair],
                crossing_shown=shown_flags[pair],
                adverse_ratio=adverse_ratios[pair],
            )
        )
    return findings


def estimate_finding_ratios(counts: PairCounts, alpha: float) -> list[IntervalEstimate]:
    """Estimate each pair's ratio. If the comparator's rate is 0, only the lower bound is defined.

    The interval is uncorrected, as a simultaneous one can include 1 for a significant pair.
    """
    ratios = estimate_count_ratios(counts, get_critical_z(alpha))
    values = to_optional_floats(ratios.value)
    return list(map(IntervalEstimate, values, to_intervals(ratios.low, ratios.high), strict=True))
