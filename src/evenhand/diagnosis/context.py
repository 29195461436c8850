"""The input that every check receives, and the size limits that the checks share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.comparison.group_index import GroupIndex
from evenhand.config.features import AggregationSettings, DiagnosisSettings
from evenhand.config.options import project_settings
from evenhand.diagnosis.population import PopulationBenchmark
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.stats.arrays import IntArray

MIN_GROUP_SIZE = 20  # For a normal approximation.
MAX_GROUP_COUNT = 20  # Per attribute, in a regression.


@dataclass(frozen=True)
class CheckContext:
    """One row per person, shuffled, so that any leading slice is a random sample."""

    dataset: RowDataset
    settings: DiagnosisSettings
    benchmarks: dict[str, PopulationBenchmark]  # By attribute.

    @property
    def cube(self) -> Cube:
        """One cell per person. A decision is 1 if favourable, 0 if not and negative if absent."""
        return self.dataset.cube

    @cached_property
    def aggregation_settings(self) -> AggregationSettings:
        return project_settings(self.settings, AggregationSettings)

    @cached_property
    def attribute_groups(self) -> GroupIndex:
        """The groups of each attribute over `cube`, without intersections."""
        return GroupIndex(self.cube, [(index,) for index in range(len(self.cube.attributes))])

    @cached_property
    def audit_groups(self) -> GroupIndex:
        """The audit's own groups and intersections, which count every row of a repeated person."""
        return GroupIndex(self.dataset.cell_cube)

    @cached_property
    def segment_groups(self) -> dict[str, GroupIndex]:
        """The groups within each value of "by" and of "strata", for those that are set."""
        cube = self.dataset.cell_cube
        indices = {}
        if self.settings.by:
            indices["by"] = GroupIndex(cube, segments=cube.segments)
        if self.settings.strata:
            indices["strata"] = GroupIndex(cube, self.attribute_groups.crossings, cube.strata)
        return indices

    def has_two_testable_groups(self) -> bool:
        """Return whether every attribute has two or more groups of MIN_GROUP_SIZE."""
        return all(
            len(find_testable_groups(attribute.codes, 2)) == 2 for attribute in self.cube.attributes
        )


def find_testable_groups(codes: IntArray, max_count: int) -> IntArray:
    """Return up to `max_count` group codes with MIN_GROUP_SIZE people, by descending size."""
    sizes = np.bincount(codes[codes >= 0])
    order = np.argsort(-sizes, kind="stable")[:max_count]
    return order[sizes[order] >= MIN_GROUP_SIZE]
