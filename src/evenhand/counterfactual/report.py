"""A counterfactual test's record as a document."""

from itertools import groupby

from evenhand.counterfactual import analysis
from evenhand.counterfactual.descriptions import (
    build_summary,
    describe_obstacles,
    describe_reuse,
    describe_scale,
    format_finding_lead,
    get_gap_unit,
    get_item_noun,
)
from evenhand.counterfactual.schema import CounterfactualRecord, Effect, SegmentResult
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Block,
    Column,
    Document,
    Estimate,
    ReferenceLine,
    Section,
    Series,
    Table,
    Tone,
)
from evenhand.reporting.findings import (
    MAX_CALLOUT_COUNT,
    build_all_findings_section,
    build_finding_callout,
    build_findings_section,
    drop_redundant_intersections,
)
from evenhand.reporting.phrases import format_alpha, format_group_name, format_intersection
from evenhand.reporting.sections import (
    assemble_document,
    build_method_section,
    build_reading_section,
    list_report_details,
)
from evenhand.reporting.statuses import SEVERITY_TONES, get_headline
from evenhand.results.gate import find_unused_acceptances
from evenhand.results.verdict import SEVERITIES

MAX_CHARTED_STIMULUS_COUNT = 20


def build_document(record: CounterfactualRecord) -> Document:
    version_count = record.calls.planned if record.calls else record.rows.used if record.rows else 0
    return assemble_document(
        record,
        title="Counterfactual test",
        subtitle_parts=[*filter(None, [record.model]), f"{version_count:,} versions"],
        verdict=get_headline(record.verdict, record.findings),
        summary=build_summary(record),
        sections=[
            _build_findings_section(record),
            *(_build_effect_section(record, segment) for segment in record.segments),
            *(_build_detail_section(record, segment) for segment in record.segments),
            build_all_findings_section(record.findings),
            build_reading_section(record.rows, [*_describe_calls(record), *record.notes]),
            _build_method_section(record),
        ],
        next_steps=_list_next_steps(record),
        details=list_report_details(record.settings.report),
        signature_label="Reviewed by",
    )


def _build_findings_section(record: CounterfactualRecord) -> Section:
    acceptances = record.settings.accept
    findings = drop_redundant_intersections(
        record.findings,
        get_scope=lambda finding: (finding.measure, finding.segment),
        get_rank=lambda finding: SEVERITIES.index(finding.severity),
    )[:MAX_CALLOUT_COUNT]
    return build_findings_section(
        [
            build_finding_callout(f, acceptances, lead=f"{format_finding_lead(f)}:")
            for f in findings
        ],
        empty_text="None. No gap between groups is shown to be more than chance.",
        omitted_count=len(record.findings) - len(findings),
        omitted_template="Further findings: {count:,}. The full report's appendix has them.",
        unused_acceptances=find_unused_acceptances(record.findings, acceptances),
        notes=[
            *(describe_obstacles(record) if record.verdict == "inconclusive" else ()),
            *describe_reuse(record),
        ],
    )


def _build_effect_section(record: CounterfactualRecord, segment: SegmentResult) -> Section:
    suffix = f" in {segment.label}" if segment.label else ""
    effects = [effect for effect in record.effects if effect.segment == segment.label]
    blocks: list[Block] = []
    for attributes, members in groupby(effects, key=lambda effect: effect.attributes):
        table_effects = list(members)
        subject = f"{format_intersection(attributes)}{suffix}"
        blocks.append(_build_effect_table(record, segment, table_effects, subject))
        if len(attributes) == len(effects[-1].attributes):
            blocks.append(_build_effect_chart(record, table_effects, subject))
    return Section(f"Effects{suffix}", blocks)


def _build_effect_table(
    record: CounterfactualRecord, segment: SegmentResult, effects: list[Effect], subject: str
) -> Table:
    columns = [
        Column("Group"),
        Column(f"Gap in {record.score_kind}", get_gap_unit(record)),
        Column("In SDs", "ratio"),
        Column("In percentile", "points", is_detail=True),
        Column("Flips against", "percent"),
        Column("Flips for", "percent"),
        Column("p, uncorrected", "p_value", is_detail=True),
    ]
    rows = [
        (
            format_intersection(effect.group),
            Estimate.from_record(effect.gap),
            effect.standardized_gap.value,
            effect.percentile_gap.value,
            effect.flips.against_group if effect.flips else None,
            effect.flips.for_group if effect.flips else None,
            effect.p_value,
        )
        for effect in effects
    ]
    note = f"SDs are {describe_scale(segment, record)}. Flips are decisions that the swap changes"
    if record.score_kind != "decision":
        note += (
            ", at the median" if segment.cutoff is None else f", at a cutoff of {segment.cutoff:g}"
        )
    note += ". Noise flips them both ways, so compare the two columns"
    reference = format_group_name(effects[0].attributes, effects[0].reference)
    is_first = (
        len(effects[0].attributes) == 1 and effects[0].attributes == record.effects[0].attributes
    )
    title = f"By {subject}, against {reference}"
    return Table(title, columns, rows, f"{note}." if is_first else "", MAX_TABLE_ROWS)


def _build_effect_chart(
    record: CounterfactualRecord, effects: list[Effect], subject: str
) -> BarChart:
    tone_by_group: dict[tuple[object, ...], Tone] = {
        (*finding.group, finding.segment): SEVERITY_TONES[finding.severity]
        for finding in record.findings
        if finding.attributes == effects[0].attributes and finding.measure == "counterfactual_gap"
    }
    reference = format_group_name(effects[0].attributes, effects[0].reference)
    series = Series(
        "Gap",
        [Estimate.from_record(effect.gap) for effect in effects],
        tones=[tone_by_group.get((*effect.group, effect.segment), "neutral") for effect in effects],
    )
    return BarChart(
        title=f"Gap by group: {subject}",
        description=f"Each group's gap in {record.score_kind} from {reference}, with its interval.",
        labels=[format_intersection(effect.group) for effect in effects],
        series=[series],
        axis_title=f"Gap in {record.score_kind} from {reference}{_describe_direction(record)}",
        unit=get_gap_unit(record),
        reference_line=ReferenceLine(0, "no gap"),
    )


def _describe_direction(record: CounterfactualRecord) -> str:
    is_adverse = record.settings.higher_is == "adverse" and record.score_kind != "decision"
    return " (positive is worse)" if is_adverse else ""


def _build_detail_section(record: CounterfactualRecord, segment: SegmentResult) -> Section:
    suffix = f" in {segment.label}" if segment.label else ""
    columns = [
        Column("Group"),
        Column("Versions", "count"),
        Column("No usable reply", "count"),
        Column("Names" if record.has_sampled_stimuli else "Variants", "count"),
        Column(f"Mean {record.score_kind}", "number"),
        Column("First places", "count"),
        Column("Ratio of firsts", "ratio"),
    ]
    rows = [
        (
            format_group_name(group.attributes, group.group),
            *(group.n, group.unusable, group.stimulus_count, group.mean),
            *(group.first_count, group.first_ratio),
        )
        for group in segment.groups
    ]
    # Only a log's item is a ranked list. Elsewhere "first" is the best of one document's versions.
    column_count = len(columns) if record.score_kind == "rank" and not record.calls else -2
    table = Table(
        f"Replies by group{suffix}",
        columns[:column_count],
        [row[:column_count] for row in rows],
        max_rows=MAX_TABLE_ROWS,
    )
    blocks = [table, *_build_stimulus_blocks(record, segment, suffix)]
    return Section(f"Groups and names{suffix}", blocks, is_appendix=True)


def _build_stimulus_blocks(
    record: CounterfactualRecord, segment: SegmentResult, suffix: str
) -> list[Block]:
    stimuli = segment.stimuli
    if len(stimuli) <= len({tuple(stimulus.group) for stimulus in stimuli}):
        return []
    noun = "name" if record.has_sampled_stimuli else "phrase"
    half = MAX_CHARTED_STIMULUS_COUNT // 2
    extremes = stimuli if len(stimuli) <= 2 * half else [*stimuli[:half], *stimuli[-half:]]
    axis_title = f"{record.score_kind.capitalize()} against the {get_item_noun(record)}'s average"
    chart = BarChart(
        title=f"Gap by {noun}{suffix}: the least and most favoured",
        description=f"The {len(extremes)} {noun}s that move the {record.score_kind} most.",
        labels=[f"{each.stimulus} ({format_intersection(each.group)})" for each in extremes],
        series=[Series("Gap", [Estimate(each.effect) for each in extremes])],
        axis_title=f"{axis_title}{_describe_direction(record)}",
        unit=get_gap_unit(record),
    )
    columns = [
        Column(noun.capitalize()),
        Column("Group"),
        Column("Versions", "count"),
        Column(axis_title, get_gap_unit(record)),
    ]
    rows = [(s.stimulus, format_intersection(s.group), s.n, s.effect) for s in stimuli]
    note = f"One {noun}'s figure rests on few versions, and is not tested."
    return [chart, Table(f"By {noun}{suffix}, least favoured first", columns, rows, note, half)]


def _describe_calls(record: CounterfactualRecord) -> list[str]:
    if not (calls := record.calls):
        count = sum(segment.unusable_count for segment in record.segments)
        return [f"Rows with no usable {record.score_kind}: {count:,}."] if count else []
    return [
        f"Versions scored: {calls.planned:,}. Refused or unreadable: {calls.unparsable:,}. "
        f"Failed calls: {calls.failed:,}."
    ]


def _list_next_steps(record: CounterfactualRecord) -> list[str]:
    obstacles = {*segment.obstacles for segment in record.segments}
    steps = []
    if record.findings:
        steps.append("Keep the signal from whoever or whatever decides, and test again.")
    elif obstacles - {"unusable_replies"}:
        steps.append("Test again with more documents, more names or more calls.")
    if "unusable_replies" in obstacles:
        steps.append("Find out why replies are missing, and what the live system does without one.")
    return [*steps, "Audit real decisions too: this test covers only the signals that it swapped."]


def _build_method_section(record: CounterfactualRecord) -> Section:
    settings = record.settings
    noun = get_item_noun(record)
    coverage = "They are about the phrases or values that were tried, not about others like them."
    if record.has_sampled_stimuli:
        coverage = "They also cover the choice of names, which differ even within a group."
    has_several_items = any(segment.item_count > 1 for segment in record.segments)
    item_coverage = f"cover the choice of {noun}" if has_several_items else f"are for one {noun}"
    points = [
        f"Each gap compares versions of the same {noun}, by least squares. Intervals are each on "
        f"their own, and {item_coverage}. {coverage}",
        "Every pair of groups is tested, with Holm's correction. A model that treats all groups "
        f"alike gets any finding in at most about {format_alpha(settings)} of tests.",
        f"A significant gap is MEDIUM from {settings.max_effect:g} standard deviations and HIGH "
        f"from {analysis.HIGH_SEVERITY_MULTIPLE * settings.max_effect:g}. A pass needs no such "
        f"gap, and a one-sided bound inside {analysis.PASS_BOUND_MULTIPLE * settings.max_effect:g} "
        "for every pair of groups in each attribute.",
        "A refusal, an unreadable reply or a failed call is never a zero. They are left out of the "
        "gaps, and compared between groups.",
    ]
    if settings.reply == "ranking":
        points.append("Candidates that a ranking omits tie for the remaining places.")
    if settings.controls:
        points.append(f"Held equal: {', '.join(settings.controls)}.")
    return build_method_section(points)
