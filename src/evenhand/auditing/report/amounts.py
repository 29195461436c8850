"""The section on gaps in an amount, and what the summary and the method say about them."""

from evenhand.auditing.report.queries import has_amount_verdicts
from evenhand.auditing.schema import AuditRecord
from evenhand.comparison import rule
from evenhand.comparison.amount_scale import get_basis_point_factor
from evenhand.comparison.schema import AmountResult, GroupTable
from evenhand.config.features import AuditSettings
from evenhand.reporting.amount_text import format_relative_gap
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Block,
    Column,
    Estimate,
    Paragraph,
    ReferenceLine,
    Section,
    Series,
    Table,
)
from evenhand.reporting.phrases import (
    describe_weighting,
    format_alpha,
    format_confidence_level,
    format_group_name,
    format_intersection,
    join_words,
)
from evenhand.reporting.statuses import GROUP_STATUSES
from evenhand.results.schema import IntervalEstimate

_REASON_BY_BLOCKER = {
    "no_comparator": "Too few can be compared with anyone in another group",
    "unknown_group": "People of unknown group have unusual amounts, which could hide a gap",
    "blank_stratum": "The stratum is unevenly missing, which could hide a gap",
    "missing_decisions": "The amount is blank or zero more often than for others",
    "small_favored_group": "Favoured past the limit, but too small to be a comparator",
    "suspected_gap": "Past the limit at two standard deviations, but not after the correction",
    "sample_size": "Too few people to rule out a gap past the limit",
}


def build_sections(record: AuditRecord) -> list[Section]:
    settings = record.settings
    tables = [table for table in record.tables if _list_results(table)]
    if settings.min_cell and has_amount_verdicts(record):
        text = (
            f"The verdicts above are on the gaps in {settings.amount}, whose figures are withheld. "
            "They do not follow from the share on each side of the median."
        )
        return [Section(f"Gaps in {settings.amount}", [Paragraph(text)])]
    if not tables:
        return []
    blocks: list[Block] = [Paragraph(_describe_scale(_list_results(tables[0])[0], settings))]
    for table in tables:
        if len(table.attributes) == 1 and len(table.groups) > 1:
            blocks.append(_build_gap_chart(table, settings))
        blocks.append(_build_gap_table(table, settings))
    return [Section(f"Gaps in {settings.amount}", blocks)]


def describe_amount_verdict(record: AuditRecord) -> list[str]:
    """Return the summary's sentences for an audit of amounts that shows no disparity, or none."""
    if record.verdict == "disparity" or not has_amount_verdicts(record):
        return []
    settings = record.settings
    if record.verdict == "within_threshold":
        return [
            f"No group's {settings.amount} is worse than another's by more than the limit, with "
            f"{format_confidence_level(settings)} confidence.",
            *_describe_worst_bound(record),
            *(["There is a small but real gap: see the findings."] if record.findings else []),
        ]
    blocked = [
        (format_group_name(table.attributes, group.group), group.amount.blocker)
        for table in record.tables
        for group in table.groups
        if group.amount and group.amount.blocker
    ]
    statements = ["No disparity is shown, but one is not ruled out, so this is not a pass."]
    for blocker, reason in _REASON_BY_BLOCKER.items():
        if names := [name for name, other_blocker in blocked if other_blocker == blocker]:
            statements.append(f"{reason}: {join_words(names, max_count=3)}.")
            break
    if not any(blocker in ("no_comparator", "missing_decisions") for _, blocker in blocked):
        statements += _describe_worst_bound(record)
    return statements


def list_amount_method_points(settings: AuditSettings) -> list[str]:
    limit = f"{rule.get_mean_gap_limit('mean_gap', settings.limits):g} standard deviations"
    if share := rule.get_relative_gap_limit(settings.limits):
        limit = f"{100 * share:g}% or {limit}"
    effects = f", with {settings.strata_name} as fixed effects" if settings.strata_name else ""
    points = [
        f"Each group's {settings.amount} is compared with that of every group that has at least 2% "
        f"of the table, by least squares on the two groups' rows{effects}, with HC3 standard "
        "errors. The fit is of its logarithm, unless amounts of 0 or less are common.",
        f"A gap that is significant after Holm's correction is MEDIUM past {limit}, HIGH past "
        "twice that, and otherwise LOW. A process that treats all groups alike gets any finding "
        f"in at most {format_alpha(settings)} of audits. A pass needs a one-sided "
        f"{format_confidence_level(settings)} bound inside the limit, for every group.",
    ]
    if settings.actual:
        ratio = settings.limits.error_size or settings.max_adverse_ratio
        points.append(
            f"A group's errors are too large if their mean size is over {ratio:g} times another's, "
            "beyond what larger amounts explain."
        )
    return points + describe_weighting(settings, "Means")


def _list_results(table: GroupTable) -> list[AmountResult]:
    return [group.amount for group in table.groups if group.amount]


def _describe_worst_bound(record: AuditRecord) -> list[str]:
    """Return a sentence on the largest gap that the single attributes' intervals allow."""
    side, sign = (0, -1) if record.settings.higher_is == "favorable" else (1, 1)
    gaps = [
        result.relative_gap
        for table in record.tables
        for result in _list_results(table)
        if len(table.attributes) == 1
    ]
    bounds = [gap.interval[side] if gap and gap.interval else None for gap in gaps]
    harms = [sign * bound for bound in bounds if bound is not None]
    if not harms or len(harms) < len(bounds) or not 0 < max(harms) < 1:
        return []
    worst = format_relative_gap(sign * max(harms))
    amount = record.settings.amount
    return [f"At worst, a main group's {amount} is {worst} than the reference group's."]


def _describe_scale(result: AmountResult, settings: AuditSettings) -> str:
    scope = f" within each {settings.strata_name}" if settings.strata_name else ""
    if result.is_log:
        return (
            f"Amounts are compared in proportion{scope}, so that a few very large ones cannot "
            "hide or create a gap. The gap in their own unit is that share of the reference's mean."
        )
    if result.relative_gap:
        return (
            f"Amounts can be zero, so means are compared{scope}, zeros included. A few very "
            "large amounts can leave that undecided."
        )
    return f"Some amounts are negative, so means are compared{scope}, and not in percent."


def _scale_estimate(estimate: IntervalEstimate | None, factor: int) -> Estimate:
    values = Estimate.from_record(estimate) if estimate else Estimate(None)
    return Estimate(*(value and value * factor for value in values))


def _build_gap_chart(table: GroupTable, settings: AuditSettings) -> BarChart:
    results = _list_results(table)
    is_relative = results[0].relative_gap is not None
    gaps = [Estimate.from_record(result.relative_gap or result.gap) for result in results]
    tones = [GROUP_STATUSES[result.verdict].tone for result in results]
    line = None
    if is_relative and (limit := rule.get_relative_gap_limit(settings.limits)):
        sign = -1 if settings.higher_is == "favorable" else 1
        line = ReferenceLine(sign * limit, format_relative_gap(sign * limit))
    return BarChart(
        title=f"Gap in {settings.amount} by {table.attributes[0]}",
        description="Each group's gap, with its interval.",
        labels=[format_intersection(group.group) for group in table.groups],
        series=[Series("Gap", gaps, tones=tones)],
        axis_title=f"Gap against {format_intersection(results[0].reference)}",
        unit="percent" if is_relative else "number",
        reference_line=line,
    )


def _build_gap_table(table: GroupTable, settings: AuditSettings) -> Table:
    results = _list_results(table)
    attributes = format_intersection(table.attributes)
    is_relative = results[0].relative_gap is not None
    factor = get_basis_point_factor(settings, max(result.mean or 0 for result in results))
    has_nonpositive = any(result.nonpositive for result in results)
    columns = [
        Column(attributes),
        Column("People", "count"),
        *([Column("Left out: 0 or less", "count")] if has_nonpositive else []),
        Column("Mean", "number"),
        *([Column("Gap", "percent")] if is_relative else []),
        Column("In basis points" if factor else "In its unit", "number", is_detail=is_relative),
        Column("Verdict"),
    ]
    rows = [
        (
            format_intersection(group.group),
            group.n,
            *([result.nonpositive] if has_nonpositive else []),
            result.mean,
            *([_scale_estimate(result.relative_gap, 1)] if is_relative else []),
            _scale_estimate(result.gap, factor or 1),
            GROUP_STATUSES[result.verdict],
        )
        for group, result in zip(table.groups, results, strict=True)
    ]
    note = (
        f"Gaps are against {format_intersection(results[0].reference)}. "
        "The intervals hold together across the table."
    )
    return Table(f"{settings.amount} by {attributes}", columns, rows, note, MAX_TABLE_ROWS)
