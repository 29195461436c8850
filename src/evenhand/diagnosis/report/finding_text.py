"""The text of each finding. It states associations, never causes."""

from evenhand.config.features import RecordSettings
from evenhand.diagnosis.report.descriptions import (
    describe_outcome,
    describe_past_decision,
    format_subgroup_name,
)
from evenhand.diagnosis.schema import Contribution, DiagnosisRecord, GapDecomposition, Proxy
from evenhand.reporting import finding_text
from evenhand.reporting.adjusted.statements import HEADLINE_UNITS, describe_adjusted_finding
from evenhand.reporting.document import Estimate, Unit
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    describe_decision,
    format_group_name,
    format_interval_suffix,
    format_people,
    join_words,
)
from evenhand.results.schema import Finding, FindingSide, IntervalEstimate

_MIN_NOTABLE_SHARE_OF_GAP = 0.05
_EMPTY_SIDE = FindingSide(None, 0, None)


def describe_finding(finding: Finding, record: DiagnosisRecord) -> str:
    """Return the text of `finding`, with supporting figures from the tables of `record`."""
    settings = record.settings
    columns = finding.columns
    name = format_group_name(finding.attributes, finding.group)
    match finding.measure:
        case "impact_ratio" | "adverse_ratio" | "mean_gap":
            decompositions = [
                describe_decomposition(decomposition, settings)
                for decomposition in record.drivers
                if decomposition.is_for(finding)
            ]
            is_stratum = columns != list(settings.by)
            text = finding_text.describe_finding(finding, settings, is_stratum=is_stratum)
            return " ".join([text, *decompositions])
        case "adjusted_gap":
            return f"{name}: {describe_adjusted_finding(finding, settings.amount, settings)}"
        case "proxy":
            return f"{name} {_describe_proxies(finding, record)}"
        case "subgroup_rate" | "subgroup_errors":
            return _describe_subgroup(finding, record)
        case "past_gap":
            gap = _describe_rate_gap(finding, describe_past_decision(settings), settings)
            caveat = "" if settings.past else " The data cannot say whether they are fair."
            return f"{name}: {gap} A model trained on these labels would learn the gap.{caveat}"
        case "amplification":
            own, other = _get_sides(finding)
            return (
                f"{name}: {format_number(other.value, 'percent')} of those who "
                f"{describe_past_decision(settings)}, but {format_number(own.value, 'percent')} "
                f"of those who {describe_decision(settings)}: a change of "
                f"{_format_estimate(finding, 'points', settings)}. The decisions are more uneven "
                f"than {columns[0]} is."
            )
        case "merit_gap":
            direction = "higher" if (finding.value or 0) > 0 else "lower"
            return (
                f"{name}: at the same {columns[1]}, {columns[0]} is {direction} than for "
                f"{_format_comparator(finding)}: a gap of "
                f"{_format_estimate(finding, 'number', settings)}. The same score does not mean "
                "the same for both groups."
            )
        case "representation":
            return f"{name}: {_describe_representation(finding, record)}"
        case "missing":
            return f"{name}: {_describe_rate_gap(finding, f'have no {columns[0]}', settings)}"
        case "measurement_error":
            gap = _describe_mean_gap(finding, settings)
            return f"{name}: {columns[0]} minus {columns[1]} averages {gap}"
        case "measurement_noise":
            gap = _describe_mean_gap(finding, settings)
            return f"{name}: on average, {columns[0]} misses {columns[1]} by {gap}"
        case "slope":
            return f"{name}: {_describe_slope(finding, record)}"
        case "override_against":
            gap = _describe_rate_gap(finding, f"were overturned in {columns[0]}", settings)
            return f"{name}: of favourable decisions, {gap}"
        case "override_for":
            gap = _describe_rate_gap(finding, f"were lifted in {columns[0]}", settings)
            return f"{name}: of unfavourable decisions, {gap}"
    raise ValueError(f"{finding.measure} is not a measure of a diagnosis.")


def describe_decomposition(decomposition: GapDecomposition, settings: RecordSettings) -> str:
    """Describe the largest contributions to a gap, and the residual gap."""
    if decomposition.left.value is None:
        return "The features together tell these groups apart, so the gap cannot be split."
    unit = HEADLINE_UNITS[decomposition.scale]
    parts = [
        f"{format_number(contribution.gap.value, unit)} with {contribution.feature}"
        for contribution in _find_notable_contributions(decomposition, decomposition.gap)[:3]
    ]
    verb = "go" if unit == "points" else "goes"
    explanation = join_words(parts).replace(" with ", f" {verb} with ", 1)
    explanation = explanation or "little goes with any feature"
    for opposing in _find_notable_contributions(decomposition, -decomposition.gap)[:1]:
        size = format_number(opposing.gap.value, unit)
        explanation += f", and {opposing.feature} works the other way ({size})"
    excluded = join_words(decomposition.set_aside)
    exception = f"but {excluded} " if decomposition.set_aside else ""
    caveat = f" The groups do not overlap on {excluded}." if decomposition.set_aside else ""
    # The finding's own gap is within strata, which are one of the features here.
    scope = f" before allowing for {settings.strata_name}" if settings.strata_name else ""
    return (
        f"Of the gap of {format_number(decomposition.gap, unit)}{scope}, {explanation}. With all "
        f"the features {exception}held equal, the gap is "
        f"{_format_estimate(decomposition.left, unit, settings)}.{caveat}"
    )


def _find_notable_contributions(decomposition: GapDecomposition, sign: float) -> list[Contribution]:
    """Return the non-negligible contributions whose whole interval has `sign`, largest first."""
    min_size = _MIN_NOTABLE_SHARE_OF_GAP * abs(decomposition.gap)
    notable = [
        contribution
        for contribution in decomposition.contributions
        if all(sign * (bound or 0) > 0 for bound in contribution.gap.interval or [0])
        and abs(contribution.gap.value or 0) > min_size
    ]
    return sorted(notable, key=lambda contribution: -abs(contribution.gap.value or 0))


def _get_sides(finding: Finding) -> tuple[FindingSide, FindingSide]:
    return finding.own or _EMPTY_SIDE, finding.other or _EMPTY_SIDE


def _format_comparator(finding: Finding) -> str:
    return format_group_name(finding.attributes, finding.against)


def _format_estimate(
    source: Finding | IntervalEstimate, unit: Unit, settings: RecordSettings
) -> str:
    estimate = Estimate.from_interval(source.value, source.interval)
    return format_number(estimate.value, unit) + format_interval_suffix(estimate, unit, settings)


def _format_rate(side: FindingSide, settings: RecordSettings, *, uses_strata: bool = False) -> str:
    qualifier = " weighted" if settings.weight else ""
    if uses_strata and settings.strata_name:
        qualifier = " like for like"
    rate = format_number(side.value, "percent")
    return f"{side.count or 0:,} of {side.n or 0:,} ({rate}{qualifier})"


def _describe_rates(finding: Finding, predicate: str, settings: RecordSettings) -> str:
    own, other = (_format_rate(side, settings, uses_strata=True) for side in _get_sides(finding))
    return f"{own} {predicate}, against {other} for {_format_comparator(finding)}"


def _describe_rate_gap(finding: Finding, predicate: str, settings: RecordSettings) -> str:
    scope = f" within each {settings.strata_name}" if settings.strata_name else ""
    gap = _format_estimate(finding, "points", settings)
    return f"{_describe_rates(finding, predicate, settings)}: a gap{scope} of {gap}."


def _describe_mean_gap(finding: Finding, settings: RecordSettings) -> str:
    own, other = (format_number(side.value, "number") for side in _get_sides(finding))
    gap = _format_estimate(finding, "number", settings)
    return f"{own}, against {other} for {_format_comparator(finding)}: a gap of {gap}."


def _describe_subgroup(finding: Finding, record: DiagnosisRecord) -> str:
    settings = record.settings
    own, other = _get_sides(finding)
    conditions = dict(zip(finding.attributes, finding.group, strict=True))
    affected_group = "".join(
        " No protected attribute defines it, but it falls most on "
        f"{format_group_name([attribute], [label])}."
        for subgroup in record.subgroups
        if subgroup.where == conditions and subgroup.measure == finding.measure
        for attribute, label in subgroup.falls_on.items()
    )
    is_rate = finding.measure == "subgroup_rate"
    predicate = describe_decision(settings) if is_rate else "got a wrong decision"
    return (
        f"{format_subgroup_name(finding.attributes, finding.group)}: in the half of the data kept "
        f"back to confirm it, {_format_rate(own, settings)} {predicate}, where the columns taken "
        f"one at a time predict {format_number(other.value, 'percent')}.{affected_group}"
    )


def _describe_proxies(finding: Finding, record: DiagnosisRecord) -> str:
    attribute = finding.attributes[0]
    proxies = [proxy for proxy in record.proxies if proxy.attribute == attribute]
    singles = [proxy for proxy in proxies if proxy.kind == "single"]
    single_features = {proxy.features[0] for proxy in singles}
    joint_only_pairs = [
        proxy
        for proxy in proxies
        if proxy.kind == "pair" and single_features.isdisjoint(proxy.features)
    ]
    best = proxies[0]
    predictors = "the features together" if best.kind == "all" else " with ".join(best.features)
    auc = _format_estimate(finding, "ratio", record.settings)
    text = f"can be told from everyone else by {predictors}, with an AUC of {auc}."
    if singles and singles != [best]:
        text += f" Proxies for {attribute} on their own: {_format_proxies(singles)}."
    if joint_only_pairs:
        text += f" Harmless singly, but a proxy together: {_format_proxies(joint_only_pairs)}."
    return f"{text} Leaving {attribute} out of a model does not hide it."


def _format_proxies(proxies: list[Proxy]) -> str:
    return join_words(
        [
            f"{' with '.join(proxy.features)} ({format_number(proxy.auc, 'ratio')})"
            for proxy in proxies
        ]
    )


def _describe_representation(finding: Finding, record: DiagnosisRecord) -> str:
    row = next(
        row
        for row in record.representation
        if [row.attribute] == finding.attributes and [row.group] == finding.group
    )
    rate = _format_rate(finding.own or _EMPTY_SIDE, record.settings)
    presence = "absent from the data" if row.absent else f"{rate} of the data"
    shortfall = row.expected * (1 - row.share / row.benchmark)
    return (
        f"{presence}, against {format_number(row.benchmark, 'percent')} of the population. That "
        f"is about {format_people(shortfall)} short (z = {format_number(row.z, 'number')})."
    )


def _describe_slope(finding: Finding, record: DiagnosisRecord) -> str:
    feature = finding.columns[0]
    level = next(
        row.level
        for row in record.aggregation
        if row.attribute == finding.attributes[0] and row.feature == feature
    )
    increment = f"{feature} = {level}" if level else f"a standard deviation more {feature}"
    own, other = (format_number(side.value, "points") for side in _get_sides(finding))
    return (
        f"{increment} goes with {own} in the share who {describe_outcome(record.settings)}, "
        f"against {other} for everyone else. With other features held equal, the difference is "
        f"{_format_estimate(finding, 'points', record.settings)}. One rule for all would miss this."
    )
