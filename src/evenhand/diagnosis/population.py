"""A benchmark population, matched to the groups of the data."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.config.features import DiagnosisSettings
from evenhand.diagnosis.population_table import find_group_codes, read_population_table
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.preprocessing.attributes import (
    Attribute,
    build_banded_attribute,
    find_unknown_codes,
)
from evenhand.preprocessing.labels import Labels, build_labels, parse_number
from evenhand.stats.arrays import FloatArray, IntArray, sum_by_key

_MIN_COMPLETE_SHARE_SUM = 0.98  # Rounded shares may sum to slightly less than 1.


@dataclass(frozen=True)
class PopulationBenchmark:
    """The population's share of each group of one attribute."""

    labels: list[str]
    shares: FloatArray
    codes: IntArray  # Each group's code in the data, or -1 if the data lacks it.
    is_partial: bool  # Whether the remaining share belongs to the data's unlisted groups.


def load_benchmarks(
    population: object, attributes: list[Attribute], settings: DiagnosisSettings, notes: list[str]
) -> dict[str, PopulationBenchmark]:
    """Load the benchmark of each attribute that `population`, a path, frame or mapping, covers."""
    try:
        return {
            attribute.name: _match_groups(
                _apply_bands(labels, settings), sizes, attribute, settings, notes
            )
            for attribute, labels, sizes in read_population_table(population, attributes, settings)
        }
    except InputError as error:
        error.field = "population"
        error.add_prefix("In the population: ")
        raise


def _apply_bands(labels: Labels, settings: DiagnosisSettings) -> Labels:
    """Replace numeric labels, such as single years of age, with the data's bands."""
    values = [parse_number(name) for name in labels.names]
    if labels.column not in settings.bands or all(value is None for value in values):
        return labels
    edges = settings.bands[labels.column]
    band_names = build_banded_attribute(labels.column, labels.codes, settings).labels
    names = [
        name if value is None else band_names[np.searchsorted(edges, value, side="right")]
        for name, value in zip(labels.names, values, strict=True)
    ]
    banded = build_labels(labels.column, names, np.ones(len(names)))
    return replace(banded, codes=banded.codes[labels.codes])


def _match_groups(
    labels: Labels,
    row_sizes: FloatArray,
    attribute: Attribute,
    settings: DiagnosisSettings,
    notes: list[str],
) -> PopulationBenchmark:
    counted_mask = ~np.isnan(row_sizes)
    row_codes = labels.codes[counted_mask]
    sizes = sum_by_key(row_codes, row_sizes[counted_mask], len(labels.names))
    known_codes = np.setdiff1d(row_codes, find_unknown_codes(labels, settings))
    names = [labels.names[code] for code in known_codes]
    data_codes = find_group_codes(attribute, names)
    present_codes = np.unique(attribute.codes[attribute.codes >= 0])
    unlisted = [attribute.labels[code] for code in np.setdiff1d(present_codes, data_codes)]
    absent = [name for name, code in zip(names, data_codes, strict=True) if code < 0]
    if unlisted and absent:
        raise _build_mismatch_error(attribute.name, absent, unlisted)

    total = sizes.sum()
    known_total = sizes[known_codes].sum()
    is_incomplete = total < _MIN_COMPLETE_SHARE_SUM
    is_partial = bool(is_incomplete and unlisted)
    column = quote_value(attribute.name)
    if not known_total or (len(known_codes) < 2 and not is_partial):
        raise InputError(f"{column} needs two or more groups, or a share such as 0.25 or 25%.")
    if unlisted and not is_partial:
        notes.append(
            f"The population has no {format_values(unlisted)} in {column}, so shares are of the "
            "other groups."
        )
    if is_incomplete and not is_partial:
        notes.append(
            f"The population's shares of {column} sum to {total:.0%}, and were scaled to 100%."
        )
    denominator = 1 - (total - known_total) if is_partial else known_total
    display_names = [
        attribute.labels[code] if code >= 0 else name
        for name, code in zip(names, data_codes, strict=True)
    ]
    shares = sizes[known_codes] / denominator
    return PopulationBenchmark(display_names, shares, data_codes, is_partial)


def _build_mismatch_error(column: str, absent: list[str], unlisted: list[str]) -> InputError:
    merge = Parameter("merge", {column: {absent[0]: unlisted[0]}})
    return InputError(
        f"{quote_value(column)} has {format_values(absent)}, which the data lacks, and lacks "
        f"{format_values(unlisted)}, which the data has.",
        hint=t"If they are the same groups, join them, as in {merge}. If not, add the data's "
        t"groups to the population.",
    )
