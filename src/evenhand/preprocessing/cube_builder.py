"""The cube of a decision process, built from interpreted cells."""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from msgspec import structs

from evenhand.config.features import AggregationSettings
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.preprocessing.attributes import (
    Attribute,
    anonymize_labels,
    cross_attributes,
    find_unknown_codes,
)
from evenhand.preprocessing.cell_interpreter import TOTAL_ROW_REASON, CellInterpreter
from evenhand.preprocessing.cube import NOT_ENTERED, UNDECIDED, Cube
from evenhand.preprocessing.decisions import BLANK, EXCLUDED, WILDCARD, swap_sides
from evenhand.preprocessing.labels import Labels, get_label_key
from evenhand.preprocessing.stages import read_stages
from evenhand.preprocessing.uneven_missing import find_unevenly_missing_cells
from evenhand.results.schema import RowCounts
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

_MIN_PASSABLE_PERSON_COUNT = 20  # Fewer people are inconclusive whatever was decided.
_MAX_EXCLUDED_SHARE_GAP = 0.1
_INDICATOR_KEYS = ("has_score", "has_error", "has_probabilities", "is_nonpositive", "is_negative")


class DecisionCube(NamedTuple):
    cube: Cube
    row_counts: RowCounts
    class_sides: list[int]  # For each label of the decision: 1 if it is on the positive side.


def build_decision_cube(interpreter: CellInterpreter, *, keep_blanks: bool = False) -> DecisionCube:
    """Build the cube of the cells that have people and a decision.

    With `keep_blanks`, the cells that have no decision remain as empty cells. See `blank_sizes`.
    """
    settings = interpreter.settings
    cells = interpreter.cells
    interpreter.drop_total_rows()
    interpreter.drop_excluded_rows()
    interpreter.drop_missing("has_count", "no count")
    interpreter.drop_missing("has_weight", "no weight")

    blank_mask = interpreter.kept_mask & keep_blanks
    excluded_mask = np.zeros_like(blank_mask)
    stages = read_stages(interpreter)
    class_sides = []
    if stages:
        if settings.furthest_stage:
            _drop_excluded_stages(interpreter, stages)
        interpreter.drop_cells("stages", np.max(stages, axis=0) < 0, "no decision")
        favorable = np.where(stages[-1] == NOT_ENTERED, 0, stages[-1])
    elif settings.decision:
        label_sides = interpreter.read_decisions("decision", interpreter.kept_mask)
        class_sides = (swap_sides(label_sides) if settings.adverse else label_sides).tolist()
        favorable = label_sides[interpreter.labels["decision"].codes]
        _drop_undecided_cells(interpreter, favorable)
        excluded_mask = blank_mask & (favorable == EXCLUDED)
        blank_mask &= favorable == BLANK
    else:
        interpreter.drop_missing("has_score", "no score" if settings.score else "no amount")
        favorable = _read_cutoff_decisions(interpreter, "meets_cutoff")
    blank_mask &= ~interpreter.kept_mask
    _note_absent_decisions(interpreter)
    _reject_empty_result(interpreter)

    sum_names = interpreter.query.sums.keys() - interpreter.query.weights.keys() - {"selected"}
    sum_names |= set(_INDICATOR_KEYS)
    cube = Cube(
        attributes=[_read_attribute(interpreter, index) for index in range(len(settings.groups))],
        person_counts=interpreter.person_counts,
        weights=cells.get_floats("weight") if settings.weight else interpreter.person_counts,
        squared_weights=cells.get_floats("weight_squared") if settings.weight else None,
        favorable=favorable,
        outcome=np.maximum(interpreter.read_outcomes(), UNDECIDED) if settings.outcome else None,
        segments=_read_strata(interpreter, len(settings.by)),
        strata=_read_strata(interpreter, len(settings.strata_columns)),
        blank_stratum_mask=_find_blank_strata(interpreter),
        stages=stages,
        classes=_read_classes(interpreter) if settings.classes else None,
        compared=_read_compared_decisions(interpreter) if settings.compare else None,
        sums={name: cells.get_floats(name) for name in cells.frame.columns if name in sum_names},
        raw_indices=np.arange(len(favorable)),
    )
    if excluded_mask.any():
        blank_mask |= _find_uneven_exclusions(cube, excluded_mask, interpreter.kept_mask)
    if blank_mask.any():
        cube = cube.separate_blank_cells(blank_mask)
    cube = cube.select_cells(interpreter.kept_mask | blank_mask)
    _reject_one_sided_cutoff(cube, settings)
    if settings.has_count_columns:
        cube = _split_selected(cube, cells.get_floats("selected")[interpreter.kept_mask])
    if not cube.person_counts.all():
        cube = cube.select_cells((cube.person_counts > 0) | cube.get_blank_mask())
    row_counts = interpreter.get_row_counts()
    row_counts = structs.replace(row_counts, excluded=dict(sorted(row_counts.excluded.items())))
    return DecisionCube(cube, row_counts, class_sides)


def _drop_undecided_cells(interpreter: CellInterpreter, favorable: IntArray) -> None:
    labels = interpreter.labels["decision"]
    for code in np.unique(labels.codes[favorable == EXCLUDED]):
        reason = f"excluded {labels.names[code]}" if labels.names[code] else "no decision"
        interpreter.drop_cells("decision", labels.codes == code, reason)
    interpreter.drop_cells("decision", favorable == BLANK, "no decision")


def _drop_excluded_stages(interpreter: CellInterpreter, stages: list[IntArray]) -> None:
    """Count the rows whose furthest stage is excluded under its label."""
    labels = interpreter.labels["stage0"]
    for code in np.unique(labels.codes[stages[0] < 0]):
        if name := labels.names[code]:
            interpreter.drop_cells("stages", labels.codes == code, f"excluded {name}")


def _find_uneven_exclusions(
    cube: Cube, excluded_mask: BoolArray, kept_mask: BoolArray
) -> BoolArray:
    """Mask the cells of `excluded_mask` whose group is excluded much more often than the others.

    They count as undecided, since a label such as "Withdrew" may then stand for a rejection.
    """
    excluded_counts = cube.person_counts * excluded_mask
    total_counts = cube.person_counts * (excluded_mask | kept_mask)
    uneven_mask = np.zeros_like(excluded_mask)
    for attribute in cube.attributes:
        for strata in (None, cube.strata) if cube.strata else (None,):
            uneven_mask |= find_unevenly_missing_cells(
                attribute, excluded_counts, total_counts, _MAX_EXCLUDED_SHARE_GAP, strata
            )
    return uneven_mask & excluded_mask


def _read_cutoff_decisions(interpreter: CellInterpreter, key: str) -> IntArray:
    """Return each cell's decision by the cutoff, or UNDECIDED while there is no cutoff."""
    if key not in interpreter.cells:
        return np.full(len(interpreter.kept_mask), UNDECIDED)
    meets_cutoff = interpreter.cells.get_floats(key)
    favorable = meets_cutoff == (interpreter.settings.higher_is == "favorable")
    return np.where(np.isnan(meets_cutoff), UNDECIDED, favorable)


def _read_compared_decisions(interpreter: CellInterpreter) -> IntArray:
    if "compare" not in interpreter.labels:
        return _read_cutoff_decisions(interpreter, "compare_meets_cutoff")
    label_sides = interpreter.read_decisions("compare", interpreter.kept_mask)
    return label_sides[interpreter.labels["compare"].codes]


def _read_attribute(interpreter: CellInterpreter, attribute_index: int) -> Attribute:
    attribute = interpreter.read_attribute(attribute_index, interpreter.kept_mask)
    if attribute.reference is None:
        return attribute
    reference_mask = interpreter.kept_mask & (attribute.codes == attribute.reference)
    if not interpreter.person_counts[reference_mask].any():
        label = quote_value(attribute.labels[attribute.reference])
        raise InputError(
            f"The reference {label} has no people.", field="reference", column=attribute.name
        )
    return attribute


def _to_attribute(labels: Labels) -> Attribute:
    """Make every label a group, nulls included."""
    names = ["(blank)" if get_label_key(name) in ("", "nan") else name for name in labels.names]
    return Attribute(labels.column, names, labels.codes)


def _read_classes(interpreter: CellInterpreter) -> Attribute:
    return _to_attribute(anonymize_labels(interpreter.labels["decision"]))


def _read_strata(interpreter: CellInterpreter, column_count: int) -> Attribute | None:
    """Cross the first `column_count` of `strata_columns`."""
    labels = [interpreter.labels[f"strata{index}"] for index in range(column_count)]
    return reduce(cross_attributes, map(_to_attribute, labels)) if labels else None


def _find_blank_strata(interpreter: CellInterpreter) -> BoolArray | None:
    """Mask the cells in which any of `strata_columns` is null or undisclosed."""
    masks = [
        labels.get_mask(find_unknown_codes(labels, interpreter.settings))
        for key, labels in interpreter.labels.items()
        if key.startswith("strata")
    ]
    return np.any(masks, axis=0) if masks else None


def _split_selected(cube: Cube, selected_counts: FloatArray) -> Cube:
    """Split each cell of a count table into a favourable and an unfavourable cell."""
    cell_count = len(selected_counts)
    person_counts = np.concatenate([selected_counts, cube.person_counts - selected_counts])
    return replace(
        cube.select_cells(np.tile(np.arange(cell_count), 2)),
        person_counts=person_counts,
        weights=person_counts,
        favorable=np.repeat([1, 0], cell_count),
    )


def _note_absent_decisions(interpreter: CellInterpreter) -> None:
    # A label may be absent from one month's file, so this is a note and not an error.
    for text in interpreter.declared_decisions:
        keys = [key for key, labels in interpreter.labels.items() if labels.find_codes([text])]
        is_decision = any(not key.startswith(("group", "strata")) for key in keys)
        if is_decision or text in ("", WILDCARD):
            continue
        interpreter.notes.append(f"No row has the decision {quote_value(text)}.")


def _reject_empty_result(interpreter: CellInterpreter) -> None:
    if interpreter.person_counts[interpreter.kept_mask].sum():
        return
    dropped_counts = interpreter.dropped_row_counts
    reasons = f": {format_values(dropped_counts)}" if dropped_counts else ""
    hint = ""
    if TOTAL_ROW_REASON in dropped_counts and len(interpreter.settings.groups) > 1:
        hint = "If each row is for one attribute alone, audit them one at a time."
    raise InputError(f"No people are left to audit{reasons}.", hint=hint, field="data")


def _reject_one_sided_cutoff(cube: Cube, settings: AggregationSettings) -> None:
    # A cutoff of 70 for a score of 70% puts every row on one side, and all groups look alike.
    if settings.cutoff is None and not settings.top:
        return
    positive_code = int(settings.higher_is == "favorable")
    for column, decisions in (
        (settings.numeric_column, cube.favorable),
        (settings.compare, cube.compared),
    ):
        if decisions is None:
            continue
        person_count = cube.count_people(decisions >= 0)
        selected_count = cube.count_people(decisions == positive_code)
        if person_count < _MIN_PASSABLE_PERSON_COUNT or 0 < selected_count < person_count:
            continue
        keyword = "top" if settings.top else "cutoff"
        cause = (
            t"{Parameter(keyword, getattr(settings, keyword))} selects "
            t"{'everyone' if selected_count else 'no one'} under {quote_value(column)}, so there "
            t"is nothing to compare."
        )
        if column == settings.compare:
            hint = t"Both scores share one cutoff. Put them on one scale, or compare two decisions."
            raise InputError(cause, hint=hint, field="compare")
        mean_score = cube.sums["score"].sum() / cube.weights.sum()
        hint = t"The column averages {mean_score:.3g}. Set {Parameter(keyword)} on that scale."
        raise InputError(cause, hint=t"Select fewer people." if settings.top else hint)
