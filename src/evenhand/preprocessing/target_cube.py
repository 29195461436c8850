"""The cube of a training target, built from interpreted cells."""

from typing import NamedTuple

import numpy as np

from evenhand.exceptions import quote_value, select_quotable_values
from evenhand.preprocessing.cell_interpreter import CellInterpreter
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.decisions import BLANK, EXCLUDED, get_decision_rule, swap_sides
from evenhand.results.schema import RowCounts


class TargetCube(NamedTuple):
    cube: Cube
    row_counts: RowCounts
    target_labels: tuple[str, str]  # Unfavourable, then favourable.


def build_target_cube(interpreter: CellInterpreter) -> TargetCube:
    """Build the cube of the cells that can be trained on. The query's decision is the target.

    Unlike a decision cube, it requires the score, which is the baseline of a search.
    """
    settings = interpreter.settings
    interpreter.drop_total_rows()
    interpreter.drop_excluded_rows()
    rule = get_decision_rule(settings)
    labels, label_sides = interpreter.classify_key("decision", rule, interpreter.kept_mask)
    if settings.adverse:
        label_sides = swap_sides(label_sides)
    favorable = label_sides[labels.codes]
    interpreter.drop_cells("decision", favorable == BLANK, "no target")
    interpreter.drop_cells("decision", favorable == EXCLUDED, "excluded target")
    interpreter.drop_missing("has_score", "no score")
    interpreter.drop_missing("has_weight", "no weight")

    all_cells_mask = np.ones_like(interpreter.kept_mask)
    attributes = [
        interpreter.read_attribute(index, all_cells_mask) for index in range(len(settings.groups))
    ]
    unfavorable_label, favorable_label = (
        " or ".join(select_quotable_values(labels.get_counts(np.flatnonzero(label_sides == side))))
        or "other"
        for side in (0, 1)
    )
    interpreter.notes.append(
        f"In {quote_value(labels.column)}, {quote_value(favorable_label)} is favourable, "
        f"against {quote_value(unfavorable_label)}."
    )
    cube = Cube(
        attributes=attributes,
        person_counts=interpreter.person_counts,
        weights=interpreter.cells.get_floats("weight" if settings.weight else "rows"),
        squared_weights=interpreter.cells.get_floats("weight_squared") if settings.weight else None,
        favorable=favorable,
        raw_indices=np.arange(len(favorable)),
    )
    return TargetCube(
        cube.select_cells(interpreter.kept_mask),
        interpreter.get_row_counts(),
        (unfavorable_label, favorable_label),
    )
