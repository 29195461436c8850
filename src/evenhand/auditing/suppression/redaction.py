"""A record without the values that would reveal a suppressed count.

The result is built from an allowlist of fields, so a new field is withheld until it is added here.
"""

from msgspec.structs import replace

from evenhand.auditing.schema import AuditRecord, ClassResult, SegmentResult
from evenhand.auditing.suppression.counts import GroupLabels, PublishedCounts
from evenhand.auditing.suppression.grid import TableSuppression
from evenhand.auditing.suppression.plan import SuppressionPlan, plan_suppression
from evenhand.comparison.adjusted.schema import Adjustment
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.exceptions import InputError, Parameter
from evenhand.reporting.phrases import format_intersection
from evenhand.results.schema import Finding, FindingSide, IntervalEstimate
from evenhand.results.verdict import SELECTION_MEASURES

HIDDEN_REFERENCE_REASON = "the reference group is hidden"
_HIDDEN_SIDE = FindingSide(None, None, None)
_HIDDEN_GAP = IntervalEstimate(None, None, HIDDEN_REFERENCE_REASON)


def suppress_small_cells(record: AuditRecord) -> AuditRecord:
    """Hide the counts under `settings.min_cell`, keeping the verdict and every finding."""
    settings = record.settings
    min_cell = settings.min_cell
    if min_cell is None:
        return record
    if record.people < min_cell:
        raise InputError(
            t"{Parameter('min_cell')} is {min_cell:,}, which exceeds the number of people and "
            t"would hide every count."
        )
    is_ll144 = record.kind == "ll144"
    classes = record.classes if is_ll144 else []
    published = PublishedCounts(record, classes)
    plan = plan_suppression(published, min_cell)

    def redact_tables(tables: list[GroupTable]) -> list[GroupTable]:
        # With classes that have no side, `record.tables` is empty.
        return list(map(_redact_table, tables, plan, strict=False))

    tables = redact_tables(record.tables)
    shows_totals = published.totals.min() >= min_cell
    # A stratified finding's values are not those of any published table.
    visible_groups = set() if settings.strata_name else _get_visible_groups(tables)
    # A file of counts is so short that its hash could be matched by trying each hidden number.
    hides_counts = any(suppression is None or not suppression.is_empty for suppression in plan)
    hides_hash = (settings.has_count_columns or settings.count) and hides_counts
    return type(record)(
        format_version=record.format_version,
        version=record.version,
        input=replace(record.input, sha256=None) if hides_hash else record.input,
        kind=record.kind,
        settings=settings,
        rows=record.rows,
        people=record.people,
        favorable=record.favorable if shows_totals else None,
        rate=record.rate if shows_totals and not settings.weight else None,
        verdict=record.verdict,
        findings=[_redact_finding(finding, visible_groups) for finding in record.findings],
        undecided=record.undecided,
        tables=tables,
        notes=[],
        repeated_people=record.repeated_people,
        segments=[
            SegmentResult(label=segment.label, verdict=segment.verdict, undecided=segment.undecided)
            for segment in record.segments
        ],
        classes=[
            ClassResult(
                name=decision_class.name,
                side=decision_class.side,
                tables=redact_tables(decision_class.tables),
                n=decision_class.n if shows_totals else None,
            )
            for decision_class in classes
        ],
        scores=record.scores if is_ll144 else None,  # There it is only the full sample's median.
        mapping=[replace(mapping, n=None) for mapping in record.mapping],
        adjustment=record.adjustment and _redact_adjustment(record.adjustment, visible_groups),
        withheld=_list_withheld_parts(record, published.tables, plan),
    )


def _redact_adjustment(adjustment: Adjustment, visible_groups: set[GroupLabels]) -> Adjustment:
    findings = [_redact_finding(finding, visible_groups) for finding in adjustment.raw_findings]
    return replace(adjustment, models=[], raw_findings=findings)


def _get_visible_groups(tables: list[GroupTable]) -> set[GroupLabels]:
    return {
        (*table.attributes, *group.group)
        for table in tables
        for group in (*table.groups, *table.outside)
    }


def _list_withheld_parts(
    record: AuditRecord, tables: list[GroupTable], plan: SuppressionPlan
) -> list[str]:
    is_audit = record.kind == "audit"
    has_unknowns = any(table.unknown for table in tables)
    content_by_part = {
        "error rates": record.settings.outcome,
        "figures within strata": record.settings.strata,
        "figures within segments": record.segments,
        "stages": record.stages,
        "adjusted gaps": record.adjusted,
        "classes": is_audit and record.classes,
        "scores and amounts": is_audit and record.scores,
        "estimated groups": record.estimated,
        "the comparison of two decisions": record.comparison,
        "how far unknown groups could move a ratio": is_audit and has_unknowns,
        "notes on how the data was read": record.notes,
    }
    withheld_tables = [
        f"the table by {format_intersection(table.attributes)}"
        for table, suppression in zip(tables, plan, strict=True)
        if suppression is None
    ]
    return withheld_tables + [part for part, content in content_by_part.items() if content]


def _redact_table(table: GroupTable, suppression: TableSuppression | None) -> GroupTable:
    if suppression is None:
        return GroupTable(table.attributes, None, None, None, None, [])
    hidden_groups = suppression.groups
    shows_reference = tuple(table.reference or ()) not in hidden_groups

    def redact_groups(groups: list[GroupResult]) -> list[GroupResult]:
        return [
            _redact_group(group, shows_reference=shows_reference, shows_all=suppression.is_empty)
            for group in groups
            if tuple(group.group) not in hidden_groups
        ]

    all_labels = [group.group for group in (*table.groups, *table.outside)]
    parity_difference = None if hidden_groups else table.demographic_parity_difference
    return GroupTable(
        attributes=table.attributes,
        reference=table.reference if shows_reference else None,
        unknown=None if suppression.hides_unknown else table.unknown,
        decided_share=None if hidden_groups else table.decided_share,
        demographic_parity_difference=parity_difference,
        groups=redact_groups(table.groups),
        outside=redact_groups(table.outside),
        hidden=[labels for labels in all_labels if tuple(labels) in hidden_groups],
    )


def _redact_group(group: GroupResult, *, shows_reference: bool, shows_all: bool) -> GroupResult:
    # An unrounded ratio would reveal the reference's counts, and a shortfall the table's.
    return GroupResult(
        group=group.group,
        n=group.n,
        favorable=group.favorable,
        rate=group.rate,
        rate_interval=group.rate_interval,
        impact_ratio=group.impact_ratio if shows_reference else None,
        impact_ratio_interval=group.impact_ratio_interval if shows_reference else None,
        below_threshold=group.below_threshold if shows_reference else None,
        p_value=group.p_value if shows_reference else None,
        z=group.z if shows_reference else None,
        parity_difference=group.parity_difference if shows_reference else _HIDDEN_GAP,
        flip_flop=group.flip_flop if shows_reference else None,
        shortfall=group.shortfall if shows_all else None,
        verdict=group.verdict,
        severity=group.severity,
        people_needed=None,
        reason=group.reason if shows_reference or not group.n else HIDDEN_REFERENCE_REASON,
        adverse_rate=group.adverse_rate,
        adverse_ratio=group.adverse_ratio if shows_reference else _HIDDEN_GAP,
        blocker=group.blocker,
    )


def _redact_finding(finding: Finding, visible_groups: set[GroupLabels]) -> Finding:
    """Keep the values of `finding` only if they follow from a published table."""
    sides = {(*finding.attributes, *labels) for labels in (finding.group, finding.against)}
    is_main_ratio = finding.measure in SELECTION_MEASURES and not (
        finding.step or finding.estimated
    )
    if is_main_ratio and sides <= visible_groups:
        return finding
    return replace(
        finding,
        value=None,
        interval=None,
        p_value=None,
        people=None,
        z=None,
        crossing_shown=None,
        adverse_ratio=None,
        error_ratio=None,
        odds_ratio=None,
        relative_gap=None,
        weighted_value=None,
        own=_HIDDEN_SIDE,
        other=_HIDDEN_SIDE,
        text="",
    )
