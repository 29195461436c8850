"""The rule's three tables: the audit's analyses, on the rule's categories and references."""

import dataclasses

import numpy as np
from msgspec.structs import asdict, replace

from evenhand.aggregation.group_by import Aggregates
from evenhand.aggregation.scores import ScoreDistribution
from evenhand.auditing.pipeline import run_analyses
from evenhand.auditing.schema import ScoreSummary
from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.rule import has_minimum_share
from evenhand.comparison.schema import GroupResult, GroupTable
from evenhand.config.features import LocalLaw144Settings, RecordSettings
from evenhand.config.options import project_settings
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.local_law_144.categories import is_official_category
from evenhand.local_law_144.mapping import categorize_cube
from evenhand.local_law_144.schema import (
    EMPTY_CATEGORY_REASON,
    LEFT_OUT_REASON,
    AssessedCounts,
    LocalLaw144Record,
)
from evenhand.local_law_144.settings import has_neutral_classes, is_left_out
from evenhand.preprocessing.cube import Cube
from evenhand.reporting.phrases import format_intersection
from evenhand.results.schema import InputIdentity, IntervalEstimate


def analyze_categories(
    aggregates: Aggregates, settings: LocalLaw144Settings, input_identity: InputIdentity
) -> LocalLaw144Record:
    """Audit `aggregates` by the rule's categories. Small cells are not yet suppressed."""
    cube, mapping, notes = categorize_cube(aggregates.cube, settings)
    groups = _build_group_index(cube, settings)
    _validate_left_out_sizes(groups, settings)
    categorized = dataclasses.replace(
        aggregates,
        cube=cube,
        # The rule's rate is always that of being in a class, so an adverse one is not inverted.
        class_sides=[0 if settings.adverse else side for side in aggregates.class_sides],
        scores=None,
        notes=[*aggregates.notes, *notes],
    )
    attribute_names = tuple(attribute.name for attribute in cube.attributes)
    audit_settings = project_settings(settings, RecordSettings, groups=attribute_names)
    audit = run_analyses(categorized, audit_settings, input_identity, groups)
    is_neutral = has_neutral_classes(settings)
    audit = replace(
        audit,
        kind="ll144",
        settings=project_settings(settings, RecordSettings),
        rate=None if is_neutral else audit.rate,
        tables=[] if is_neutral else _split_tables(audit.tables, settings),
        classes=[
            replace(decision_class, tables=_split_tables(decision_class.tables, settings))
            for decision_class in audit.classes
        ],
        scores=_summarize_scores(scores, settings) if (scores := aggregates.get_scores()) else None,
        mapping=mapping,
    )
    return LocalLaw144Record(**asdict(audit), assessed=_count_assessed(cube))


def _count_assessed(cube: Cube) -> AssessedCounts:
    all_cells = cube.restore_blank_cells()
    sex_mask, race_mask = (attribute.codes < 0 for attribute in cube.attributes)
    person_count = round(all_cells.person_counts.sum())
    return AssessedCounts(
        people=person_count,
        without_decision=person_count - round(cube.person_counts.sum()),
        unknown=(
            all_cells.count_people(sex_mask),
            all_cells.count_people(race_mask),
            all_cells.count_people(sex_mask | race_mask),
        ),
    )


def _build_group_index(cube: Cube, settings: LocalLaw144Settings) -> GroupIndex:
    """Let any of the rule's categories be the reference, however small, unless it is left out."""
    groups = GroupIndex(cube)
    groups.allows_small_reference = True
    groups.reference_eligible_mask = np.array(
        [
            is_official_category(labels) and not is_left_out(labels, settings)
            for labels in groups.labels
        ]
    )
    return groups


def _validate_left_out_sizes(groups: GroupIndex, settings: LocalLaw144Settings) -> None:
    person_counts = groups.cube.person_counts
    total = person_counts.sum()
    for labels, size in zip(groups.labels, groups.sum_by_group(person_counts), strict=True):
        name = format_intersection(labels)
        if name in settings.leave_out and has_minimum_share(size, total):
            raise InputError(
                t"{Parameter('leave_out')} takes only categories under 2% of the data; "
                t"{quote_value(name)} has {size:,.0f} of {total:,.0f} people ({size / total:.2%})."
            )


def _split_tables(tables: list[GroupTable], settings: LocalLaw144Settings) -> list[GroupTable]:
    """Move the groups that are not the rule's categories to each table's `outside`."""
    split_tables = []
    for table in tables:
        groups = [_mark_undefined_ratio(group, settings) for group in table.groups]
        official = [group for group in groups if is_official_category(group.group)]
        outside = [group for group in groups if not is_official_category(group.group)]
        split_tables.append(replace(table, groups=official, outside=outside))
    return split_tables


def _mark_undefined_ratio(group: GroupResult, settings: LocalLaw144Settings) -> GroupResult:
    if is_left_out(group.group, settings):
        # The verdict stays, so that leaving a category out never turns a disparity into a pass.
        group = replace(
            group,
            impact_ratio=None,
            impact_ratio_interval=None,
            below_threshold=None,
            p_value=None,
            z=None,
            parity_difference=IntervalEstimate(None, None, LEFT_OUT_REASON),
            flip_flop=None,
            shortfall=None,
            people_needed=None,
            unknown_bounds=None,
            adverse_ratio=None,
            bounds=None,
            reason=LEFT_OUT_REASON,
        )
    return group if group.n else replace(group, reason=EMPTY_CATEGORY_REASON)


def _summarize_scores(scores: ScoreDistribution, settings: LocalLaw144Settings) -> ScoreSummary:
    """Summarise the full sample, which includes people of unknown category."""
    person_counts = scores.binned_cube.person_counts
    lower_edges = scores.edges[scores.binned_cube.sums["bin"].astype(np.intp)]
    cutoff = scores.cutoff if settings.top or settings.cutoff is not None else None
    return ScoreSummary(
        n=round(person_counts.sum()),
        missing=0,
        is_probability=bool(lower_edges.min() >= 0 and scores.maximum <= 1),
        median=scores.median,
        tied_at_median=scores.binned_cube.count_people(lower_edges == scores.median),
        cutoff=cutoff,
        tied_at_cutoff=scores.binned_cube.count_people(lower_edges == cutoff),
        bins=[],
        cutoffs=[],
        tables=[],
    )
