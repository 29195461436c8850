"""The rows on which each stage or stated class is adjusted for the controls."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenhand.aggregation.group_by import Aggregates
from evenhand.comparison.adjusted.sample import ModelSample, build_model_sample
from evenhand.config.features import AuditSettings
from evenhand.preprocessing.features import Feature
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.results.verdict import allocate_alpha
from evenhand.stats.arrays import FloatArray

_MIN_LATER_BLANK_SHARE = 0.9


def list_model_samples(
    aggregates: Aggregates, settings: AuditSettings, alpha: float
) -> list[tuple[ModelSample, float]]:
    """List the whole decision's sample and then each step's, with their shares of `alpha`."""
    rows = aggregates.rows
    assert rows is not None
    sample = build_model_sample(rows, settings)
    steps = [
        *_iterate_stage_samples(sample, rows, settings),
        *_iterate_class_samples(sample, aggregates, settings),
    ]
    # A step at which everyone fares alike has no gap to adjust.
    samples = [sample, *(step for step in steps if np.isin((0, 1), step.values).all())]
    shares = allocate_alpha(alpha, 0, range(1, len(samples)))
    return [(item, shares[index]) for index, item in enumerate(samples)]


def _iterate_stage_samples(
    sample: ModelSample, rows: RowDataset, settings: AuditSettings
) -> Iterator[ModelSample]:
    """Yield each stage on those who entered it. One who waits there has no value."""
    cube = rows.cell_cube
    if len(cube.stages) < 2:
        return
    for index, (name, decisions) in enumerate(zip(settings.stages, cube.stages, strict=True)):
        entered_mask = (decisions >= 0) | cube.get_undecided_mask(index)
        values = np.where(decisions < 0, np.nan, decisions)[rows.cell_indices]
        controls = [item for item in sample.controls if not _is_recorded_later(item, values)]
        stage = replace(sample, step=name, values=values, controls=controls)
        yield stage.select_rows(entered_mask[rows.cell_indices])


def _is_recorded_later(control: Feature, decisions: FloatArray) -> bool:
    """Return whether `control` is blank for those who stop at a stage, and so cannot explain it."""
    blank_mask = control.missing_mask[decisions == 0]
    return bool(blank_mask.sum() > _MIN_LATER_BLANK_SHARE * len(blank_mask))


def _iterate_class_samples(
    sample: ModelSample, aggregates: Aggregates, settings: AuditSettings
) -> Iterator[ModelSample]:
    rows = aggregates.rows
    assert rows is not None
    classes = rows.cell_cube.classes
    stated_codes = [code for code, side in enumerate(aggregates.class_sides) if side == 1]
    if classes is None or len(stated_codes) < 2:
        return
    for code in stated_codes:
        favorable_mask = (classes.codes == code) != bool(settings.adverse)
        values = favorable_mask[rows.cell_indices].astype(float)
        yield replace(sample, step=classes.labels[code], values=values)
