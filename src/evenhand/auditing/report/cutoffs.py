"""The section on the impact ratio at every cutoff of a score."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from evenhand.auditing.report.queries import list_group_labels
from evenhand.auditing.schema import ScoreSummary, ScoreTable
from evenhand.config.features import AuditSettings
from evenhand.reporting.document import (
    Block,
    BulletList,
    Cell,
    Column,
    Estimate,
    LineChart,
    Paragraph,
    ReferenceLine,
    Section,
    Series,
    Table,
)
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import build_threshold_line, format_threshold, join_words

_MAX_LISTED_CUTOFFS = 12


def format_score(score: float) -> str:
    return f"{score:,.0f}" if score.is_integer() else format_number(score, "number")


def build_cutoff_section(
    tables: Sequence[ScoreTable], scores: ScoreSummary, settings: AuditSettings
) -> Section:
    introduction = Paragraph(
        "These ratios make no allowance for chance or strata. Before you rely on another "
        "cutoff, audit it on new people."
    )
    summaries = [_describe_passing_cutoffs(table, scores, settings) for table in tables]
    blocks: list[Block] = [introduction, BulletList(summaries)] if tables else []
    for table in tables:
        blocks.append(_build_sweep_chart(table, scores, settings))
        blocks.append(_build_sweep_table(table, scores, settings))
    return Section("Every cutoff", blocks)


def _describe_passing_cutoffs(
    table: ScoreTable, scores: ScoreSummary, settings: AuditSettings
) -> str:
    # The lowest cutoff gives everyone the same decision, so it is not an option.
    results = list(zip(scores.cutoffs, table.cutoffs_below_threshold, strict=True))[1:]
    ranges = []
    for is_below_threshold, run in groupby(results, key=itemgetter(1)):
        if is_below_threshold is False:  # None is undefined, which is not a pass.
            cutoffs = [cutoff for cutoff, _ in run]
            first = format_score(cutoffs[0])
            last = format_score(cutoffs[-1])
            ranges.append(first if first == last else f"{first} to {last}")
    subject = f"a cutoff of {join_words(ranges, 'or')}" if ranges else "no cutoff"
    threshold = format_threshold(settings)
    return f"By {table.attributes[0]}, {subject} brings every group to {threshold}."


def _build_sweep_chart(
    table: ScoreTable, scores: ScoreSummary, settings: AuditSettings
) -> LineChart:
    series = [
        Series(label, [Estimate(ratio) for ratio in group.sweep.impact_ratio], scores.cutoffs)
        for label, group in zip(list_group_labels(table), table.groups, strict=True)
    ]
    cutoff_line = None if scores.cutoff is None else ReferenceLine(scores.cutoff, "Your cutoff")
    return LineChart(
        title=f"Impact ratio at every cutoff, by {table.attributes[0]}",
        description="Each group's impact ratio as the cutoff moves.",
        series=series,
        x_title=f"Cutoff on {settings.numeric_column}",
        y_title="Impact ratio",
        y_unit="ratio",
        x_reference_line=cutoff_line,
        y_reference_line=build_threshold_line(settings),
    )


def _build_sweep_table(table: ScoreTable, scores: ScoreSummary, settings: AuditSettings) -> Table:
    columns = [Column("Cutoff", "number"), Column("Lowest ratio", "ratio"), Column("Its group")]
    if settings.outcome:
        columns += [Column("Widest TPR gap", "points"), Column("Widest FPR gap", "points")]
    rows = []
    step = math.ceil(len(scores.cutoffs) / _MAX_LISTED_CUTOFFS)
    for index in range(step, len(scores.cutoffs), step):
        cutoff = scores.cutoffs[index]
        row: list[Cell] = [int(cutoff) if cutoff.is_integer() else cutoff]
        row += _find_lowest_ratio(table, index)
        if settings.outcome:
            row.append(_find_widest_gap((group.sweep.tpr_gap for group in table.groups), index))
            row.append(_find_widest_gap((group.sweep.fpr_gap for group in table.groups), index))
        rows.append(row)
    return Table(f"Cutoffs by {table.attributes[0]}", columns, rows)


def _find_lowest_ratio(table: ScoreTable, cutoff_index: int) -> tuple[float | None, str | None]:
    """Return the lowest defined ratio at one cutoff, and the label of its group."""
    ratios = [
        (ratio, group.group[0])
        for group in table.groups
        if (ratio := group.sweep.impact_ratio[cutoff_index]) is not None
    ]
    return min(ratios, default=(None, None))


def _find_widest_gap(
    gaps_by_group: Iterable[list[float | None] | None], cutoff_index: int
) -> float | None:
    gaps = (gaps[cutoff_index] for gaps in gaps_by_group if gaps)
    return max((gap for gap in gaps if gap is not None), key=abs, default=None)
