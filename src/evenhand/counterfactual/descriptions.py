"""The sentences of a counterfactual test's findings, banner and gate."""

from operator import attrgetter

from evenhand.counterfactual.analysis import (
    MAX_UNUSABLE_SHARE,
    MIN_ITEM_COUNT,
    PASS_BOUND_MULTIPLE,
)
from evenhand.counterfactual.schema import (
    TIME_FORMAT,
    CounterfactualRecord,
    Obstacle,
    SegmentResult,
)
from evenhand.reporting.document import Estimate, Unit
from evenhand.reporting.findings import drop_redundant_intersections
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    format_confidence_level,
    format_group_name,
    format_interval_suffix,
    join_words,
)
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material

_OBSTACLE_TEXTS: dict[Obstacle, str] = {
    "unusable_replies": f"over {MAX_UNUSABLE_SHARE:.0%} of a group's versions got no usable reply",
    "no_variation": "every version got the same score, so the model was never put to the test",
    "few_items": f"there are fewer than {MIN_ITEM_COUNT} documents or matched sets",
    "no_comparison": "some groups have too few items in common to be compared",
    "wide_interval": "a gap past the limit is not ruled out",
}


def get_gap_unit(record: CounterfactualRecord) -> Unit:
    return "points" if record.score_kind == "decision" else "number"


def get_item_noun(record: CounterfactualRecord) -> str:
    """Return what matched versions share, in the singular."""
    return record.settings.item or "document"


def format_finding_lead(finding: Finding) -> str:
    name = format_group_name(finding.attributes, finding.group)
    return f"{name}, in {finding.segment}" if finding.segment else name


def describe_finding(finding: Finding, record: CounterfactualRecord) -> str:
    assert finding.value is not None
    lead = format_finding_lead(finding)
    other = format_group_name(finding.attributes, finding.against)
    estimate = Estimate.from_interval(finding.value, finding.interval)
    if finding.measure == "unusable_replies":
        assert finding.own and finding.other
        interval = format_interval_suffix(estimate, "points", record.settings)
        return (
            f"{lead}: {format_number(finding.own.value, 'percent')} of versions got no usable "
            f"reply, against {format_number(finding.other.value, 'percent')} for {other}, a gap of "
            f"{format_number(finding.value, 'points')}{interval}."
        )
    interval = format_interval_suffix(estimate, get_gap_unit(record), record.settings)
    gap = format_number(finding.value, get_gap_unit(record))
    return (
        f"{lead}: {_describe_gap(finding.value, record)} than {other}, all else being the same. "
        f"The gap is {gap}{interval}, or {_describe_size(finding, record)}."
        f"{_describe_rates(finding, record)}{_describe_flips(finding, record)}"
    )


def _describe_size(finding: Finding, record: CounterfactualRecord) -> str:
    segment = next(part for part in record.segments if part.label == finding.segment)
    size = format_number(abs(finding.value or 0) / (segment.scale or 1), "ratio")
    return f"{size} {describe_scale(segment, record)}"


def describe_scale(segment: SegmentResult, record: CounterfactualRecord) -> str:
    if segment.is_scale_between_items and record.score_kind != "rank":
        return f"standard deviations between one {get_item_noun(record)} and another"
    return f"standard deviations of the {record.score_kind}"


def _describe_gap(gap: float, record: CounterfactualRecord) -> str:
    magnitude = format_number(abs(gap), "number")
    match record.score_kind:
        case "rank":
            return f"ranked {magnitude} places lower"
        case "decision":
            return f"{abs(gap) * 100:.1f} points less likely to get the favourable decision"
    return f"scored {magnitude} {'lower' if gap < 0 else 'higher, which is worse,'}"


def _describe_rates(finding: Finding, record: CounterfactualRecord) -> str:
    if record.score_kind != "decision":
        return ""
    assert finding.own and finding.other
    settings = record.settings
    # The mean is the share of positive decisions, which may be the adverse ones.
    result = "adverse" if settings.adverse or settings.higher_is == "adverse" else "favourable"
    return (
        f" The {result} rate is {format_number(finding.own.value, 'percent')} against "
        f"{format_number(finding.other.value, 'percent')}."
    )


def _describe_flips(finding: Finding, record: CounterfactualRecord) -> str:
    if record.score_kind != "decision" and record.settings.cutoff is None:
        return ""
    key = (finding.attributes, finding.group, finding.against, finding.segment)
    for effect in record.effects:
        if (
            effect.attributes,
            effect.group,
            effect.reference,
            effect.segment,
        ) == key and effect.flips:
            return (
                f" The swap turns {format_number(effect.flips.against_group, 'percent')} of "
                f"decisions against them, and {format_number(effect.flips.for_group, 'percent')} "
                "in their favour."
            )
    return ""


def describe_obstacles(record: CounterfactualRecord) -> list[str]:
    """Return a sentence for each segment that cannot pass, with its first obstacle."""
    return [
        (f"In {segment.label}, " if segment.label else "")
        + _capitalize_if(not segment.label, _OBSTACLE_TEXTS[segment.obstacles[0]])
        + "."
        for segment in record.segments
        if segment.obstacles
    ]


def describe_reuse(record: CounterfactualRecord) -> list[str]:
    if not (calls := record.calls) or not calls.oldest_resumed:
        return []
    return [
        f"Replies for {calls.resumed:,} of the {calls.planned:,} versions were reused from the "
        f"reply log, the oldest from {calls.oldest_resumed:{TIME_FORMAT}}. They show the model as "
        "it was then."
    ]


def _capitalize_if(condition: bool, text: str) -> str:
    return text[0].upper() + text[1:] if condition else text


def build_summary(record: CounterfactualRecord) -> str:
    """Return the banner: who, how much and how sure."""
    if record.findings:
        worst = record.findings[0]
        rest = drop_redundant_intersections(record.findings, get_scope=attrgetter("segment"))
        peers = [f for f in rest if f is not worst and is_material(f) == is_material(worst)]
        names = list(dict.fromkeys(map(format_finding_lead, peers)))
        others = f" Also treated worse: {join_words(names, None, max_count=3)}." if names else ""
        first_sentence = worst.text
        if worst.measure == "counterfactual_gap" and worst.value is not None:
            other = format_group_name(worst.attributes, worst.against)
            gap = _describe_gap(worst.value, record)
            size = f", which is {_describe_size(worst, record)}"
            first_sentence = f"{format_finding_lead(worst)}: {gap} than {other}{size}."
        return (
            f"{first_sentence} That is more than chance explains.{others}{_describe_scope(record)}"
        )
    obstacles = describe_obstacles(record)[:1]
    return " ".join(["No gap between groups is shown.", *obstacles, *_describe_bound(record)])


def _describe_scope(record: CounterfactualRecord) -> str:
    if any(segment.item_count > 1 for segment in record.segments):
        return ""
    return f" Only one {get_item_noun(record)} was tested, and others may be treated differently."


def _describe_bound(record: CounterfactualRecord) -> list[str]:
    if any(
        part.bound is None or part.obstacles[:1] not in ([], ["wide_interval"])
        for part in record.segments
    ):
        return []
    widest = max(record.segments, key=lambda segment: segment.bound or 0)
    limit = PASS_BOUND_MULTIPLE * record.settings.max_effect
    return [
        f"With {format_confidence_level(record.settings)} confidence, no gap in a single attribute "
        f"is over {format_number(widest.bound, 'number')} {describe_scale(widest, record)}; a pass "
        f"needs {limit:g} or less."
    ]
