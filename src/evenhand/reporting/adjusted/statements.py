"""Plain-language sentences on adjusted gaps and their caveats."""

from collections.abc import Sequence

from evenhand.comparison.adjusted.entries import get_headline_gaps
from evenhand.comparison.adjusted.limits import NOMINAL_RATE_BASIS_POINTS
from evenhand.comparison.adjusted.schema import AdjustedGap, Adjustment, Caveat, ModelScale
from evenhand.comparison.amount_scale import get_basis_point_factor
from evenhand.config.features import AuditSettings
from evenhand.config.groups import AlphaSettings
from evenhand.reporting.amount_text import format_amount, format_basis_points
from evenhand.reporting.document import Estimate, Unit
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import format_group_name, format_interval_suffix, join_words
from evenhand.results.schema import Finding

HEADLINE_UNITS: dict[ModelScale, Unit] = {"log": "percent", "linear": "number", "logit": "points"}


def format_direction(value: float, unit: Unit) -> str:
    """Format a gap as "4.5% lower" or "3.1 pts higher"."""
    magnitude = format_number(abs(value), unit).removeprefix("+")
    return f"{magnitude} {'lower' if value < 0 else 'higher'}"


def format_gap_name(gap: AdjustedGap) -> str:
    """Name the group of `gap`, and its segment and step if it has them."""
    name = format_group_name(gap.attributes, gap.group)
    if gap.segment is not None:
        name += f" in {gap.segment}"
    return name if gap.step is None else f"{name} at {gap.step}"


def format_gap_sizes(gap: AdjustedGap, adjustment: Adjustment) -> list[str | None]:
    """Format the raw and the adjusted gap, in basis points for an interest rate."""
    factor = adjustment.basis_point_factor
    raw, adjusted = get_headline_gaps(gap, is_relative=adjustment.scale == "log" and not factor)

    def format_size(value: float) -> str:
        if factor:
            return f"{format_basis_points(value, factor)} {'lower' if value < 0 else 'higher'}"
        return format_direction(value, HEADLINE_UNITS[adjustment.scale])

    return [None if value is None else format_size(value) for value in (raw, adjusted.value)]


def describe_adjusted_finding(finding: Finding, amount: str | None, settings: AlphaSettings) -> str:
    """Describe `finding` after the name of its group: the adjusted gap, then the raw one."""
    own = finding.own.value if finding.own else None
    other = finding.other.value if finding.other else None
    assert finding.value is not None
    alike = f"among people alike in {join_words(finding.columns, max_count=5)}"
    if not finding.columns:
        alike = "for a typical person"
    if finding.step is not None:
        alike = f"at {finding.step}, {alike}"
    if finding.segment is not None and not isinstance(settings, AuditSettings):
        alike = f"in {finding.segment}, {alike}"  # An audit's own text names the segment.
    comparator = format_group_name(finding.attributes, finding.against)
    if ratio := finding.odds_ratio:
        interval = format_interval_suffix(Estimate.from_record(ratio), "ratio", settings)
        return (
            f"{alike}, the odds of the unfavourable result are "
            f"{format_number(ratio.value, 'ratio')} times those of {comparator}{interval}, and "
            f"the favourable rate is {format_direction(finding.value, 'points')}. Before the "
            f"controls it is {format_number(own, 'percent')} against "
            f"{format_number(other, 'percent')}."
        )
    size = format_direction(finding.value, "number")
    suffix = format_interval_suffix(
        Estimate.from_interval(finding.value, finding.interval), "number", settings
    )
    factor = isinstance(settings, AuditSettings) and get_basis_point_factor(settings, other)
    if (relative := finding.relative_gap) and relative.value is not None:
        size = format_direction(relative.value, "percent")
        suffix = format_interval_suffix(Estimate.from_record(relative), "percent", settings)
        if not factor:
            suffix += f", or {format_amount(abs(finding.value))} on average"
    if factor:
        suffix += f", or {format_basis_points(finding.value, factor)} on average"
    return (
        f"{alike}, {amount} is {size} than for {comparator}{suffix}. Before the controls it "
        f"averages {format_amount(own)} against {format_amount(other)}."
    )


def describe_gap_pair(gap: AdjustedGap, adjustment: Adjustment, quantity: str) -> str:
    """Return one sentence with the raw and the adjusted gap in `quantity`, and the controls."""
    raw, adjusted = format_gap_sizes(gap, adjustment)
    name = format_gap_name(gap)
    if raw is None:
        return f"{name}: there are too few people to compare."
    reference = format_group_name(gap.attributes, gap.reference)
    if not adjustment.controls:
        return f"{name}: {quantity} is {adjusted or raw} than for {reference}."
    before = f"{name}: {quantity} is {raw} than for {reference} (the raw gap)"
    if adjusted is None:
        return f"{before}, and there is no adjusted gap, as {gap.gap.reason}."
    figure = "the adjusted gap"
    if gap.odds_ratio:
        figure += f"; odds ratio {format_number(gap.odds_ratio.value, 'ratio')}"
    controls = join_words(adjustment.controls, max_count=5)
    return f"{before}, and {adjusted} among people alike in {controls} ({figure})."


def is_main_gap(gap: AdjustedGap) -> bool:
    """Return whether `gap` is of a single attribute, over all segments."""
    return gap.segment is None and len(gap.attributes) == 1


def select_headline_gaps(gaps: Sequence[AdjustedGap], max_count: int) -> list[AdjustedGap]:
    """Select main gaps in the whole decision: disparities first, then the widest raw gaps."""
    candidates = [gap for gap in gaps if is_main_gap(gap) and gap.step is None]
    candidates.sort(key=lambda gap: (gap.verdict != "disparity", -abs(gap.raw_gap or 0)))
    gap_by_pair: dict[frozenset[tuple[str, ...]], AdjustedGap] = {}
    for gap in candidates:  # Two groups can each have an entry against the other.
        pair = frozenset((*gap.attributes, *labels) for labels in (gap.group, gap.reference))
        gap_by_pair.setdefault(pair, gap)
    return list(gap_by_pair.values())[:max_count]


def describe_limit(limit: float, adjustment: Adjustment) -> str:
    """Return the noun phrase for one of the limits of `get_gap_limits`."""
    if adjustment.scale == "logit":
        return f"an odds ratio of {limit:g}"
    if adjustment.scale == "log":
        return f"{100 * limit:g}%"
    if adjustment.basis_point_factor:
        return f"{limit * NOMINAL_RATE_BASIS_POINTS:g} basis points"
    return f"{100 * limit:g}% of the average amount"


def describe_caveat(gap: AdjustedGap, caveat: Caveat, scale: ModelScale) -> str:
    """Return what `caveat` means for `gap`, as one sentence."""
    name = format_gap_name(gap)
    reference = format_group_name(gap.attributes, gap.reference)
    control = caveat.control or "The set of controls"
    share = format_number(caveat.value, "percent")
    size = "not defined"
    if caveat.value is not None:
        size = format_direction(caveat.value, HEADLINE_UNITS[scale])
    return {
        "too_few": f"{name} and {reference} have too few people with complete data to compare.",
        "no_variation": f"People alike in the controls all had the same decision, so {name} "
        f"cannot be compared with {reference}.",
        "determined": f"{control} alone tells {name} from {reference}: it is the group under "
        "another name, and nobody has a counterpart, so audit again without it.",
        "no_overlap": f"{name} and {reference} do not overlap on {control}, so nobody has a "
        "counterpart; audit again without it.",
        "low_overlap": f"Only {share} of {name} have a counterpart in {reference} on {control}, "
        "so the adjusted gap says little about the rest.",
        "near_proxy": f"{control} nearly tells {name} from {reference}, so it may hide the gap "
        "that it seems to explain.",
        "missing_values": f"{share} of {name} or of {reference} lack a control or a usable "
        "result, and are left out of the adjusted gap.",
        "unknown_group": f"{share} of the people have no known group, and fare differently from "
        f"the rest, so they could hide a gap between {name} and {reference}.",
        "separation": f"For {name} or {reference}, the decision can be predicted perfectly, so "
        "the size of the odds ratio is not reliable.",
        "attenuated": f"The controls help to tell {name} from {reference}, which the "
        f"probabilities do only in part, so the adjusted gap may be only {share} of the true one.",
        "functional_form": f"The verdict on {name} depends on numbers entering as straight "
        f"lines: with curves, the gap against {reference} is {size}.",
        "outliers": "A few people who fare over twice as well as the controls predict, as "
        f"executives may, are left out; with them the result for {name} is {size}, so check "
        "whether a control is missing.",
        "uneven_gap": f"The average hides a gap where {control} is {caveat.level}: there, the "
        f"result for {name} is {size}, so audit again by {control}.",
    }[caveat.kind]


def describe_caveats(gaps: Sequence[AdjustedGap], adjustment: Adjustment) -> list[str]:
    """List the caveats of overall single attributes, and of any other gap that is a disparity."""
    has_overall_outliers = bool(describe_outliers(gaps, adjustment))
    return [
        describe_caveat(gap, caveat, adjustment.scale)
        for gap in gaps
        if is_main_gap(gap) or gap.verdict == "disparity"
        for caveat in gap.caveats
        if is_main_gap(gap) or not (caveat.kind == "outliers" and has_overall_outliers)
    ]


def describe_outliers(gaps: Sequence[AdjustedGap], adjustment: Adjustment) -> list[str]:
    """List the caveats on outliers of overall single attributes."""
    return [
        describe_caveat(gap, caveat, adjustment.scale)
        for gap in filter(is_main_gap, gaps)
        for caveat in gap.caveats
        if caveat.kind == "outliers"
    ]
