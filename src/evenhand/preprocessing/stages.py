"""The decisions of a funnel, stage by stage."""

import numpy as np

from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.preprocessing.cell_interpreter import CellInterpreter
from evenhand.preprocessing.cube import NOT_ENTERED, UNDECIDED
from evenhand.stats.arrays import BoolArray, IntArray


def read_stages(interpreter: CellInterpreter) -> list[IntArray]:
    """Return for each stage and cell: 1 if passed, 0 if failed, else UNDECIDED or NOT_ENTERED."""
    stages: list[IntArray] = []
    failed_mask = np.zeros_like(interpreter.kept_mask)
    for stage_index in range(len(interpreter.settings.stages)):
        key = f"stage{stage_index}"
        entering_mask = interpreter.kept_mask & ~failed_mask
        sides = np.zeros(len(failed_mask), dtype=np.intp)
        if entering_mask.any():
            sides = interpreter.read_decisions(key, entering_mask)[interpreter.labels[key].codes]
        if stages:
            dropout_mask = entering_mask & (stages[-1] == 1) & (sides == 0)
            _validate_stage_order(interpreter, key, failed_mask, dropout_mask)
        stages.append(np.where(failed_mask, NOT_ENTERED, np.maximum(sides, UNDECIDED)))
        failed_mask = failed_mask | (stages[-1] == 0)
    return stages


def _validate_stage_order(
    interpreter: CellInterpreter, key: str, failed_mask: BoolArray, dropout_mask: BoolArray
) -> None:
    """Note the people who pass `key` after failing earlier, or raise InputError if they are many.

    `dropout_mask` selects the cells that pass the previous stage and fail this one.
    """
    labels = interpreter.labels[key]
    passed_mask = labels.get_mask(labels.find_codes(interpreter.settings.favorable))
    reentry_mask = interpreter.kept_mask & failed_mask & passed_mask
    reentry_count = interpreter.person_counts[reentry_mask].sum()
    if not reentry_count:
        return
    summary = (
        f"People who pass {quote_value(labels.column)} after failing earlier: {reentry_count:,.0f}."
    )
    # In the wrong order, hardly anyone passes the previous stage and fails this one.
    if reentry_count > 10 * interpreter.person_counts[dropout_mask].sum():
        raise InputError(summary, hint=t"Give {Parameter('stages')} in the order of the funnel.")
    interpreter.notes.append(f"{summary} They count as stopped where they first failed.")
