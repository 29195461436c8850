"""The section on why fairness measures conflict when groups' base rates differ."""

from operator import attrgetter
from typing import NamedTuple

from evenhand.auditing.report.queries import get_single_attribute_tables
from evenhand.auditing.schema import AuditRecord, ScoreSummary
from evenhand.comparison.rule import get_gap_limit
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.reporting.document import BulletList, Paragraph, Section
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import format_group_name
from evenhand.results.schema import IntervalEstimate
from evenhand.results.verdict import is_material


class _GroupPair(NamedTuple):
    """Two groups of one table, ordered by favorable rate."""

    attributes: list[str]
    lower: GroupResult
    higher: GroupResult

    @property
    def relevance(self) -> float:
        """Larger for bigger groups whose base rates are further apart."""
        separation = _compute_base_rate_separation(self.lower, self.higher)
        return min(self.lower.n, self.higher.n) * separation

    def format_rates(self, lower_rate: float | None, higher_rate: float | None) -> str:
        lower_name = format_group_name(self.attributes, self.lower.group)
        higher_name = format_group_name(self.attributes, self.higher.group)
        return (
            f"{format_number(lower_rate, 'percent')} for {lower_name} and "
            f"{format_number(higher_rate, 'percent')} for {higher_name}"
        )

    def format_metric(self, name: str) -> str:
        return self.format_rates(self.lower.metrics[name].value, self.higher.metrics[name].value)


def build_trade_off_sections(record: AuditRecord, scores: ScoreSummary) -> list[Section]:
    """Explain the conflict with the most relevant pair, if any base rates clearly differ."""
    pairs = filter(None, map(_find_differing_pair, get_single_attribute_tables(record)))
    pair = max(pairs, key=attrgetter("relevance"), default=None)
    if pair is None:
        return []
    introduction = (
        f"The outcome's base rate is {pair.format_metric('base_rate')}. When base rates differ, no "
        "imperfect score can be calibrated, have equal error rates and select equal shares all at "
        "once: a score that means the same for everyone must place more of one group past any "
        "cutoff, rightly and wrongly alike. Choose the question that matters here, and ask whether "
        "the recorded outcome is itself fair."
    )
    gap = _find_calibration_gap(pair, scores)
    questions = [
        "Calibration: does a score mean the same for everyone? "
        f"{_describe_calibration_verdict(pair, gap, record)}. At the same score, the outcome rate "
        f"for {format_group_name(pair.attributes, pair.lower.group)} differs from everyone else's "
        f"by {format_number(gap.value if gap else None, 'points')}.",
        "Equal opportunity and equalized odds: do people with the same outcome get the same "
        f"decision? TPR is {pair.format_metric('tpr')}; FPR is {pair.format_metric('fpr')}.",
        "Demographic parity: does each group get the same share? The favourable rate is "
        f"{pair.format_rates(pair.lower.rate, pair.higher.rate)}.",
    ]
    return [Section("Why the measures disagree", [Paragraph(introduction), BulletList(questions)])]


def _find_differing_pair(table: GroupTable) -> _GroupPair | None:
    """Pair the largest group with the next largest whose base rate clearly differs from it."""
    if len(table.groups) < 2 or not table.groups[0].metrics:
        return None
    largest, *others = sorted(table.groups, key=lambda group: -group.n)
    for other in others:
        if _compute_base_rate_separation(largest, other) > 0:
            lower, higher = sorted((largest, other), key=lambda group: group.rate or 0)
            return _GroupPair(table.attributes, lower, higher)
    return None


def _compute_base_rate_separation(group: GroupResult, other: GroupResult) -> float:
    """Return the distance between the two base rates' intervals, negative if they overlap."""
    intervals = [result.metrics["base_rate"].interval or (0, 1) for result in (group, other)]
    return max(low or 0 for low, _ in intervals) - min(high or 0 for _, high in intervals)


def _find_calibration_gap(pair: _GroupPair, scores: ScoreSummary) -> IntervalEstimate | None:
    table = next(table for table in scores.tables if table.attributes == pair.attributes)
    for group in table.groups:
        if group.group == pair.lower.group and group.calibration:
            return group.calibration.gap
    return None


def _describe_calibration_verdict(
    pair: _GroupPair, gap: IntervalEstimate | None, record: AuditRecord
) -> str:
    has_finding = any(
        finding.measure == "calibration"
        and is_material(finding)
        and finding.group in (pair.lower.group, pair.higher.group)
        for finding in record.findings
    )
    if has_finding:
        return "No"
    if gap and gap.is_within(get_gap_limit("calibration", record.settings.limits)):
        return "Yes, within the limit"
    return "That is not settled"
