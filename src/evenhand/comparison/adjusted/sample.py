"""The rows that an adjusted comparison models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand.comparison.adjusted.schema import ModelScale
from evenhand.comparison.amount_scale import get_basis_point_factor, uses_log_scale
from evenhand.config.features import AggregationSettings
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.features import Feature
from evenhand.preprocessing.memberships import Memberships
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class ModelSample:
    """Parallel arrays with one entry per row."""

    scale: ModelScale
    direction: int  # 1 if a higher value is good for the person, else -1.
    values: FloatArray  # The amount, or 1 for a favourable decision and 0 if not. NaN is missing.
    attributes: list[Attribute]
    controls: list[Feature]
    sample_weights: FloatArray | None = None
    person_codes: IntArray | None = None
    segments: Attribute | None = None
    memberships: Memberships | None = None
    step: str | None = None  # The stage or class that `values` are the decisions of.
    basis_point_factor: int | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def has_negative_values(self) -> bool:
        return bool((self.values < 0).any())

    @cached_property
    def weights(self) -> FloatArray:
        """The sampling weights, scaled to a mean of 1."""
        if self.sample_weights is None:
            return np.ones(len(self))
        return self.sample_weights / float(self.sample_weights.mean())

    @cached_property
    def targets(self) -> FloatArray:
        """The values on the model's scale."""
        return np.log(self.values) if self.scale == "log" else self.values

    @cached_property
    def complete_mask(self) -> BoolArray:
        """The rows that have a value and every control."""
        missing_mask = np.isnan(self.values)
        for control in self.controls:
            missing_mask |= control.missing_mask
        return ~missing_mask

    def select_rows(self, indices: IntArray | BoolArray) -> Self:
        if indices.dtype == bool and indices.all():
            return self
        return replace(
            self,
            values=self.values[indices],
            attributes=[attribute.select_rows(indices) for attribute in self.attributes],
            controls=[control.select_rows(indices) for control in self.controls],
            sample_weights=None if self.sample_weights is None else self.sample_weights[indices],
            person_codes=None if self.person_codes is None else self.person_codes[indices],
            segments=self.segments and self.segments.select_rows(indices),
            memberships=self.memberships and self.memberships.select_rows(indices),
        )


def split_segments(segments: Attribute) -> list[tuple[str, IntArray]]:
    """Return the label and the row indices of each non-empty segment."""
    ends = np.cumsum(np.bincount(segments.codes, minlength=len(segments.labels)))
    parts = np.split(np.argsort(segments.codes, kind="stable"), ends[:-1])
    return [(label, rows) for label, rows in zip(segments.labels, parts, strict=True) if len(rows)]


def build_model_sample(dataset: RowDataset, settings: AggregationSettings) -> ModelSample:
    """Model the amount, unless a cutoff makes it a decision. Strata become a control."""
    cube = dataset.cell_cube
    controls = list(dataset.controls)
    if cube.strata:
        controls = [control for control in controls if control.name != cube.strata.name]
        controls.append(Feature.from_attribute(cube.strata.select_rows(dataset.cell_indices)))
    scale: ModelScale = "logit"
    direction = 1
    basis_point_factor = None
    if settings.amount and settings.uses_mean_gaps:
        values = dataset.numbers[settings.amount]
        scale = "log" if uses_log_scale(cube, settings) else "linear"
        if scale == "log" and cube.sums["is_nonpositive"].any():
            values = np.where(values > 0, values, np.nan)
        mean, mean_square = (
            float(cube.sums[name].sum() / cube.weights.sum()) for name in ("score", "score_squared")
        )
        basis_point_factor = get_basis_point_factor(settings, mean, mean_square**0.5)
        direction = 1 if settings.higher_is == "favorable" else -1
    else:
        values = np.where(cube.favorable < 0, np.nan, cube.favorable)[dataset.cell_indices]
    return ModelSample(
        scale=scale,
        direction=direction,
        values=values,
        attributes=dataset.attributes,
        controls=controls,
        sample_weights=dataset.sample_weights,
        person_codes=dataset.person_codes,
        memberships=dataset.memberships,
        basis_point_factor=basis_point_factor,
        segments=cube.segments and cube.segments.select_rows(dataset.cell_indices),
    )
