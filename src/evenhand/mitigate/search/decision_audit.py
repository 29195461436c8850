"""The audit of a model's decisions, computed from arrays."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.pipeline import finalize_record, run_analyses
from evenhand.auditing.schema import AuditRecord
from evenhand.config.features import RecordSettings
from evenhand.config.groups import SignificanceSettings
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.search.dataset import SearchDataset
from evenhand.preprocessing.attributes import Attribute, build_attribute
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.decisions import describe_decision_sides, describe_outcome_sides
from evenhand.preprocessing.labels import build_labels
from evenhand.preprocessing.repeated_rows import build_repeated_rows
from evenhand.results.schema import InputIdentity, RowCounts
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, sum_by_key

_INPUT_IDENTITY = InputIdentity("data frame", None)
_SELECTED_LABEL = "selected"
_REJECTED_LABEL = "passed over"


def audit_decisions(
    dataset: SearchDataset,
    indices: IntArray,
    selected_mask: BoolArray,
    bound: Bound,
    significance: SignificanceSettings,
) -> AuditRecord:
    """Audit `selected_mask`, the decisions for the rows at `indices`, against the target."""
    targets = dataset.targets.select_rows(indices)
    attributes = [attribute.select_rows(indices) for attribute in dataset.attributes]
    memberships = targets.groups.memberships
    if memberships:
        attributes = []
    settings = _build_audit_settings(dataset, attributes, bound, significance)
    # People without probabilities need cells of their own, as the unknown group does.
    unknown = [Attribute("", [""], np.minimum(targets.groups.codes, 0))] if memberships else []
    first_indices, cell_indices = _group_rows(
        attributes or unknown, selected_mask, targets.favorable_mask
    )
    person_counts = sum_by_key(cell_indices, None)

    decision_counts = _count_sides(selected_mask, _SELECTED_LABEL, _REJECTED_LABEL)
    notes = [describe_decision_sides(str(settings.decision), *decision_counts)]
    cell_attributes = [
        _rebuild_attribute(attribute.select_rows(first_indices), person_counts, settings, notes)
        for attribute in attributes
    ]
    outcome_labels = (*settings.outcome_positive, *settings.outcome_negative)
    outcome_counts = _count_sides(targets.favorable_mask, *outcome_labels)
    notes.append(describe_outcome_sides(dataset.target, *outcome_counts))

    sums = {}
    if memberships:
        settings = replace(settings, probabilities={label: label for label in memberships.labels})
        sums = memberships.sum_by_cell(cell_indices)
    weights = targets.weights
    repeats = None
    if dataset.repeated_people and targets.person_codes is not None:
        summary = structs.replace(
            dataset.repeated_people, rows=len(targets), people=targets.count_people()
        )
        repeats = build_repeated_rows(summary, targets.person_codes, targets.get_weights())
    if repeats is not None:
        repeats = replace(
            repeats, cell_count=len(first_indices), cell_indices=cell_indices[repeats.cell_indices]
        )
    cube = Cube(
        attributes=cell_attributes,
        person_counts=person_counts,
        weights=sum_by_key(cell_indices, weights),
        squared_weights=None if weights is None else sum_by_key(cell_indices, weights**2),
        favorable=selected_mask[first_indices].astype(np.intp),
        outcome=targets.favorable_mask[first_indices].astype(np.intp),
        repeats=repeats,
        sums=sums,
        raw_indices=np.arange(len(first_indices)),
    )
    row_counts = RowCounts(read=len(indices), used=len(indices), excluded={})
    aggregates = Aggregates(cube, row_counts, notes, class_sides=[], scores=None)
    return finalize_record(run_analyses(aggregates, settings, _INPUT_IDENTITY))


def _build_audit_settings(
    dataset: SearchDataset,
    attributes: list[Attribute],
    bound: Bound,
    significance: SignificanceSettings,
) -> RecordSettings:
    groups = tuple(attribute.name for attribute in attributes)
    decision_name = "decision"
    while decision_name in (*groups, dataset.target, dataset.weight_name):
        decision_name = f"new {decision_name}"
    is_parity = bound.constraint == "demographic_parity"
    return RecordSettings(
        groups=groups,
        known=tuple(
            label
            for attribute in attributes
            for code, label in enumerate(attribute.labels)
            if code in attribute.codes
        ),
        reference={
            attribute.name: attribute.labels[attribute.reference]
            for attribute in attributes
            if attribute.reference is not None and attribute.reference in attribute.codes
        },
        decision=decision_name,
        favorable=(_SELECTED_LABEL,),
        outcome=dataset.target,
        outcome_positive=(str(dataset.labels[1]),),
        outcome_negative=(str(dataset.labels[0]),),
        weight=dataset.weight_name,
        threshold=(is_parity and bound.min_ratio) or significance.threshold,
        max_adverse_ratio=significance.max_adverse_ratio,
        alpha=significance.alpha,
    )


def _group_rows(
    attributes: list[Attribute], selected_mask: BoolArray, outcome_mask: BoolArray
) -> tuple[IntArray, IntArray]:
    """Group equal rows into cells. Returns each cell's first row, and each row's cell."""
    cell_indices = 2 * selected_mask.astype(np.intp) + outcome_mask
    for attribute in attributes:
        keys = cell_indices * (len(attribute.labels) + 1) + attribute.codes + 1
        _, first_indices, cell_indices = np.unique(keys, return_index=True, return_inverse=True)
    return first_indices, cell_indices


def _rebuild_attribute(
    attribute: Attribute, person_counts: FloatArray, settings: RecordSettings, notes: list[str]
) -> Attribute:
    """Keep only the groups that occur in these cells, with an audit's order and notes."""
    values = [attribute.labels[code] if code >= 0 else None for code in attribute.codes]
    return build_attribute(build_labels(attribute.name, values, person_counts), settings, notes)


def _count_sides(mask: BoolArray, true_label: str, false_label: str) -> list[dict[str, int]]:
    counts = [(true_label, int(mask.sum())), (false_label, int((~mask).sum()))]
    return [{label: count} if count else {} for label, count in counts]
