"""The tables of the sources that have no chart."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from evenhand.config.types import DiagnosisMeasure
from evenhand.diagnosis.report.descriptions import describe_past_decision, format_subgroup_name
from evenhand.diagnosis.report.limits import MAX_ROW_COUNT
from evenhand.diagnosis.schema import DiagnosisRecord, GroupComparison, GroupGap
from evenhand.reporting.document import Cell, Column, Estimate, Status, Table, Unit
from evenhand.reporting.phrases import format_group_name, format_threshold, join_words
from evenhand.results.schema import BiasSource

type _Row = tuple[Cell, ...]


class _ComparisonFormat(NamedTuple):
    source: BiasSource
    title_template: str
    value_header: str
    value_unit: Unit


_COMPARISON_FORMATS = {
    "adjusted_gap": _ComparisonFormat(
        "drivers", "Gap among people alike in {columns}", "Raw rate", "percent"
    ),
    "past_gap": _ComparisonFormat("history", "Share who {past_decision}", "Rate", "percent"),
    "merit_gap": _ComparisonFormat("history", "{0} at the same {1}", "Raw mean", "number"),
    "missing": _ComparisonFormat("measurement", "Share with no {0}", "Missing", "percent"),
    "measurement_error": _ComparisonFormat("measurement", "{0} minus {1}", "Mean error", "number"),
    "measurement_noise": _ComparisonFormat(
        "measurement", "Distance of {0} from {1}", "Mean distance", "number"
    ),
    "override_against": _ComparisonFormat(
        "deployment", "Favourable decisions overturned", "Rate", "percent"
    ),
    "override_for": _ComparisonFormat(
        "deployment", "Unfavourable decisions lifted", "Rate", "percent"
    ),
}


def build_comparison_tables(record: DiagnosisRecord) -> Iterator[tuple[BiasSource, Table]]:
    """Yield a table for each measure and its columns. Missing values need a finding to get one."""
    columns_with_findings = {
        tuple(finding.columns) for finding in record.findings if finding.measure == "missing"
    }
    comparisons_by_key: dict[tuple[DiagnosisMeasure, tuple[str, ...]], list[GroupComparison]]
    comparisons_by_key = defaultdict(list)
    for comparison in record.comparisons:
        names = tuple(comparison.columns)
        if comparison.measure != "missing" or names in columns_with_findings:
            comparisons_by_key[comparison.measure, names].append(comparison)
    past_decision = describe_past_decision(record.settings)
    for (measure, names), comparisons in comparisons_by_key.items():
        source, template, header, unit = _COMPARISON_FORMATS[measure]
        if measure == "adjusted_gap" and record.has_amount_gaps:
            header = "Raw mean"
            unit = "number"
        title = template.format(*names, columns=join_words(names), past_decision=past_decision)
        columns = [
            Column("Group"),
            Column("People", "count"),
            Column(header, unit),
            Column("Gap", "points" if unit == "percent" else unit),
            Column("From"),
        ]
        rows = [
            _build_comparison_row(comparison, group)
            for comparison in comparisons
            for group in comparison.groups
        ]
        yield source, Table(title, columns, rows, max_rows=MAX_ROW_COUNT)


def _build_comparison_row(comparison: GroupComparison, group: GroupGap) -> _Row:
    name = format_group_name([comparison.attribute], [group.group])
    if group.group == comparison.against:
        return name, group.n, group.value, "base", ""
    return name, group.n, group.value, Estimate.from_record(group.gap), comparison.against


def build_subgroup_table(record: DiagnosisRecord) -> Table:
    """Build the table of confirmed subgroups."""
    columns = [
        Column("Subgroup"),
        Column("People", "count"),
        Column("Rate of"),
        Column("Rate", "percent"),
        Column("Expected", "percent"),
        Column("Everyone else", "percent", is_detail=True),
    ]
    rows: list[_Row] = [
        (
            format_subgroup_name(list(subgroup.where), list(subgroup.where.values())),
            subgroup.n,
            "favourable decisions" if subgroup.measure == "subgroup_rate" else "errors",
            Estimate.from_record(subgroup.rate),
            subgroup.expected,
            subgroup.others,
        )
        for subgroup in record.subgroups
    ]
    note = (
        "Rates are from the confirming half alone. A low rate that no protected attribute defines "
        "is a finding only where it falls more on one group."
    )
    return Table("Confirmed subgroups", columns, rows, note, MAX_ROW_COUNT)


def build_amplification_table(record: DiagnosisRecord) -> Table:
    """Build the table of each group's share of past and present favourable decisions."""
    columns = [
        Column("Group"),
        Column("Of everyone", "percent"),
        Column("Of those favoured before", "percent"),
        Column("Of those favoured now", "percent"),
        Column("Change", "points"),
    ]
    rows: list[_Row] = [
        (
            format_group_name([row.attribute], [row.group]),
            row.share_of_people,
            row.share_of_past,
            row.share_of_present,
            Estimate.from_record(row.change),
        )
        for row in record.amplification
    ]
    note = f"Before means those who {describe_past_decision(record.settings)}."
    return Table("Each group's share of those favoured", columns, rows, note, MAX_ROW_COUNT)


def build_representation_table(record: DiagnosisRecord) -> Table:
    """Build the table of each group's share of the data and of the population."""
    columns = [
        Column("Group"),
        Column("People", "count"),
        Column("Expected", "count"),
        Column("Share", "percent"),
        Column("Population", "percent"),
        Column("z", "number"),
    ]
    rows: list[_Row] = [
        (
            format_group_name([row.attribute], [row.group]) + (" (absent)" if row.absent else ""),
            row.n,
            row.expected,
            row.share,
            row.benchmark,
            row.z,
        )
        for row in record.representation
    ]
    note = "z is the binomial number of standard deviations. The population is taken as exact."
    return Table("Shares against the population", columns, rows, note, MAX_ROW_COUNT)


def build_slope_table(record: DiagnosisRecord) -> Table:
    """Build the table of features whose slope on the outcome differs in a group."""
    columns = [
        Column("Group"),
        Column("Feature"),
        Column("In the group", "points"),
        Column("In everyone else", "points"),
        Column("Difference, others held equal", "points"),
    ]
    rows: list[_Row] = [
        (
            format_group_name([row.attribute], [row.group]),
            row.feature if row.level is None else f"{row.feature} = {row.level}",
            row.own,
            row.others,
            Estimate.from_record(row.difference),
        )
        for row in record.aggregation
    ]
    note = "The change in the outcome's rate with a standard deviation more, or with that value."
    title = "Features that relate to the outcome differently"
    return Table(title, columns, rows, note, MAX_ROW_COUNT)


def build_detectable_gap_table(record: DiagnosisRecord, *, for_intersections: bool) -> Table:
    """Build the table of minimum detectable gaps, for single attributes or for intersections."""
    has_outcome = bool(record.settings.outcome)
    columns = [
        Column("Group"),
        Column("People", "count"),
        Column("Ratio", "ratio"),
        Column("Gap in rate", "points"),
        *([Column("Gap in TPR", "points")] if has_outcome else []),
        Column("Size"),
    ]
    rows: list[_Row] = [
        (
            format_group_name(row.attributes, row.group),
            row.n,
            "none" if row.detectable_ratio is None else row.detectable_ratio,
            _build_shortfall_cell(row.detectable_gap),
            *([_build_shortfall_cell(row.detectable_tpr_gap)] if has_outcome else []),
            Status("too small", "unsure") if row.too_small else Status("enough", "neutral"),
        )
        for row in sorted(record.evaluation, key=lambda row: not row.too_small)
        if (len(row.group) > 1) == for_intersections
    ]
    note = (
        "The mildest gap that an audit of this data would find four times in five. A group is too "
        f"small if a ratio of {format_threshold(record.settings)} would be missed more often than "
        "that."
    )
    scope = " in intersections" if for_intersections else ""
    title = f"The smallest gaps that this data could detect{scope}"
    return Table(title, columns, rows, note, MAX_ROW_COUNT)


def _build_shortfall_cell(gap: float | None) -> Cell:
    return "none" if gap is None else -gap
