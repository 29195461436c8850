"""Strata: the counts in each. The stratified tests are part of every comparison."""

import numpy as np

from evenhand.aggregation.group_by import Aggregates
from evenhand.auditing.analyses.protocol import AnalysisContext, AnalysisResult
from evenhand.auditing.report.strata import build_sections as build_sections
from evenhand.auditing.schema import StrataSummary, StrataTable
from evenhand.comparison.conversion import to_counts
from evenhand.config.features import AggregationSettings
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import Cube
from evenhand.stats.arrays import sum_by_key


def is_enabled(settings: AggregationSettings) -> bool:
    return bool(settings.strata_name)


def spends_alpha(_settings: AggregationSettings) -> bool:
    return False


def select_aggregates(aggregates: Aggregates) -> Attribute | None:
    return aggregates.cube.strata


def analyze_aggregates(strata: Attribute, context: AnalysisContext) -> AnalysisResult:
    cube = context.groups.cube
    stratum_count = len(np.unique(strata.codes[cube.favorable >= 0]))
    tables = [
        _build_strata_table(cube, strata, stratum_count, attribute) for attribute in cube.attributes
    ]
    return AnalysisResult({"strata": StrataSummary(stratum_count, tables)})


def _build_strata_table(
    cube: Cube, strata: Attribute, stratum_count: int, attribute: Attribute
) -> StrataTable:
    cell_mask = (cube.favorable >= 0) & (attribute.codes >= 0)
    group_count = max(len(attribute.labels), 1)
    cell_keys = strata.codes[cell_mask] * group_count + attribute.codes[cell_mask]
    entry_keys, cell_entries = np.unique(cell_keys, return_inverse=True)
    entry_strata, entry_groups = np.divmod(entry_keys, group_count)
    n = sum_by_key(cell_entries, cube.person_counts[cell_mask])
    k = sum_by_key(cell_entries, (cube.person_counts * (cube.favorable == 1))[cell_mask])
    stratum_k = np.bincount(entry_strata, k)
    stratum_n = np.bincount(entry_strata, n)
    informative_mask = (np.bincount(entry_strata) > 1) & (stratum_k > 0) & (stratum_k < stratum_n)
    return StrataTable(
        attribute=attribute.name,
        uninformative=stratum_count - int(informative_mask.sum()),
        stratum=[strata.labels[code] for code in entry_strata.tolist()],
        group=[attribute.labels[code] for code in entry_groups.tolist()],
        n=to_counts(n),
        favorable=to_counts(k),
    )
