"""Each row's probability of being in each group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from evenhand.config.groups import GroupSettings
from evenhand.io.source import Source
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.columns import read_numbers
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key

ESTIMATED_ATTRIBUTE = "estimated group"  # The attribute of a finding on estimated groups.


@dataclass(frozen=True)
class Memberships:
    labels: list[str]
    probabilities: FloatArray  # Groups by rows. A row's add up to 1, or to 0 if they are unknown.

    @property
    def known_mask(self) -> BoolArray:
        return np.asarray(self.probabilities.any(axis=0))

    def build_modal_attribute(self) -> Attribute:
        """Assign each row to its likeliest group. That may steer training, but is no estimate."""
        codes = np.where(self.known_mask, self.probabilities.argmax(axis=0), -1)
        return Attribute(ESTIMATED_ATTRIBUTE, self.labels, codes)

    def sum_by_cell(self, cell_indices: IntArray) -> dict[str, FloatArray]:
        """Return the entries of `Cube.sums` that the cell query computes for probabilities."""
        values = self.probabilities
        products = {
            f"probability{i}_{j}": sum_by_key(cell_indices, values[i] * values[j])
            for i, j in combinations_with_replacement(range(len(values)), 2)
        }
        return products | {"has_probabilities": np.sign(sum_by_key(cell_indices, self.known_mask))}

    def select_rows(self, indices: IntArray | BoolArray) -> Self:
        return replace(self, probabilities=self.probabilities[:, indices])


def list_attribute_names(settings: GroupSettings) -> list[str]:
    """List the protected attributes. With none, the groups are estimated."""
    return list(settings.groups) or [ESTIMATED_ATTRIBUTE]


def read_memberships(source: Source, column_by_label: Mapping[str, str]) -> Memberships:
    """Read and normalize the probabilities. The cell query validates them."""
    columns = column_by_label.values()
    values = np.array([read_numbers(source, column, "probabilities") for column in columns])
    normalized = np.nan_to_num(divide_or_nan(values, values.sum(axis=0)))
    return Memberships(list(column_by_label), normalized)
