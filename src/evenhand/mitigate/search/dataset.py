"""A search's training data: loaded rows, validated, encoded and put in a canonical order."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.config.features import SearchSettings
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.opening import open_source
from evenhand.mitigate.blend import FrameFormat
from evenhand.mitigate.model import SIZE_LIMIT
from evenhand.mitigate.targets import TrainingTargets, renumber_by_first_row
from evenhand.mitigate.types import ClassLabel
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.columns import materialize_source
from evenhand.preprocessing.encoding import Encoding, encode_features
from evenhand.preprocessing.exclusions import Exclusion, ExclusionReason
from evenhand.preprocessing.leakage import find_leaking_features
from evenhand.preprocessing.memberships import Memberships
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.preprocessing.row_loader import get_row_columns, list_feature_columns, load_rows
from evenhand.results.schema import InputIdentity, RepeatedPeople, RowCounts
from evenhand.stats.arrays import FloatArray, IntArray

MIN_ROW_COUNT = 200
MIN_CLASS_SIZE = 20
_ESTIMATED_GROUPS_NOTE = (
    "Groups are estimated. Their rates come from a regression on the probabilities, and their "
    "counts are expected values. The check for proxies uses each person's likeliest group."
)
_MAX_LISTED_EXCLUSIONS = 8
_MAX_OTHER_GROUP_COUNT = 12
_PROTECTED_REASONS = (ExclusionReason.PROTECTED_NAME, ExclusionReason.PROTECTED_VALUES)
_INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True, kw_only=True)
class SearchDataset:
    input_identity: InputIdentity
    input_paths: tuple[Path, ...]
    row_counts: RowCounts
    repeated_people: RepeatedPeople | None
    notes: list[str]
    target: str
    labels: tuple[ClassLabel, ClassLabel]  # The target's unfavourable and favourable values.
    targets: TrainingTargets
    attributes: list[Attribute]
    other_attribute_codes: dict[str, IntArray]  # Of protected columns that the bound omits.
    weight_name: str | None  # None unless the weights differ.
    scores: FloatArray | None
    encodings: list[Encoding]
    matrix: FloatArray
    excluded_features: dict[str, str]  # The reason for each.
    frame_format: FrameFormat


def load_search_dataset(
    data: Any, target: str, settings: SearchSettings, *, keep_column_order: bool
) -> SearchDataset:
    """Load `data`. Features are sorted by name, unless an estimator may depend on their order."""
    columns = get_row_columns(settings)
    with open_source(data, columns, settings, include_all_columns=not settings.features) as source:
        source = materialize_source(source, SIZE_LIMIT)
        feature_names = list_feature_columns(source, settings)
        if not keep_column_order:
            feature_names = sorted(feature_names, key=str.casefold)
        rows = load_rows(source, settings, features=feature_names)
        input_identity = InputIdentity(*source.get_identity())
    _validate_row_counts(rows, target)
    if rows.memberships:
        rows = _add_modal_groups(rows, rows.memberships)
    targets = TrainingTargets.from_dataset(rows)
    leaks = find_leaking_features(rows, settings)
    other_attribute_codes = _find_other_attributes(rows, leaks)
    rows = rows.exclude_features(leaks)
    exclusions = {name: exclusion.description for name, exclusion in rows.excluded_features.items()}
    _validate_features(rows, exclusions, is_explicit=bool(settings.features))
    encodings, matrix = encode_features(rows.features)
    scores = rows.numbers[settings.score] if settings.score else None

    # Sorting makes the split independent of the order of the rows in the file.
    sort_keys = [*matrix.T, targets.favorable_mask, *(each.codes for each in rows.attributes)]
    sort_keys += [values for values in (scores, targets.weights) if values is not None]
    sort_keys += list(rows.memberships.probabilities) if rows.memberships else []
    order = np.lexsort(sort_keys)
    targets = targets.select_rows(order)
    if targets.person_codes is not None:
        targets = replace(targets, person_codes=renumber_by_first_row(targets.person_codes))
    assert rows.target_labels is not None
    return SearchDataset(
        input_identity=input_identity,
        input_paths=source.paths,
        row_counts=rows.row_counts,
        notes=list(dict.fromkeys([*source.notes, *rows.notes])),
        target=target,
        labels=_parse_labels(*rows.target_labels),
        targets=targets,
        repeated_people=rows.repeated_people,
        attributes=[attribute.select_rows(order) for attribute in rows.attributes],
        other_attribute_codes={name: codes[order] for name, codes in other_attribute_codes.items()},
        weight_name=None if targets.weights is None else settings.weight,
        scores=None if scores is None else scores[order],
        encodings=encodings,
        matrix=matrix[order],
        excluded_features=dict(sorted(exclusions.items())),
        frame_format=FrameFormat.from_data(data),
    )


def _add_modal_groups(rows: RowDataset, memberships: Memberships) -> RowDataset:
    """Give `rows` an attribute, which the checks for proxies and the repairs of data need."""
    cube = replace(rows.cube, attributes=[memberships.build_modal_attribute()])
    notes = [*rows.notes, _ESTIMATED_GROUPS_NOTE]
    return replace(
        rows,
        cell_cube=replace(cube, repeats=rows.cell_cube.repeats),
        cell_indices=np.arange(len(rows)),
        notes=notes,
    )


def _find_other_attributes(rows: RowDataset, leaks: dict[str, Exclusion]) -> dict[str, IntArray]:
    """Return the codes, with -1 for null, of the protected features that have few values."""
    codes_by_name = {}
    for feature in rows.features:
        if feature.name in leaks and leaks[feature.name].reason in _PROTECTED_REASONS:
            distinct, codes = np.unique(feature.values, return_inverse=True)
            if len(distinct) <= _MAX_OTHER_GROUP_COUNT:
                codes_by_name[feature.name] = np.where(feature.missing_mask, -1, codes)
    return codes_by_name


def _validate_row_counts(rows: RowDataset, target: str) -> None:
    favorable_count = int(np.sum(rows.favorable == 1))
    unfavorable_count = len(rows) - favorable_count
    if len(rows) < MIN_ROW_COUNT or min(favorable_count, unfavorable_count) < MIN_CLASS_SIZE:
        raise InputError(
            f"A search requires at least {MIN_ROW_COUNT} usable rows, with {MIN_CLASS_SIZE} in "
            f"each class of {quote_value(target)}; got {favorable_count:,} favourable and "
            f"{unfavorable_count:,} unfavourable.",
            field="target",
        )


def _validate_features(rows: RowDataset, exclusions: dict[str, str], *, is_explicit: bool) -> None:
    """Raise InputError if no feature is left, or if one that the user named was excluded."""
    if is_explicit and exclusions:
        name, reason = next(iter(exclusions.items()))
        raise InputError(f"{quote_value(name)} cannot be a feature, as {reason}.", field="features")
    if not rows.features:
        listed = list(exclusions.items())[:_MAX_LISTED_EXCLUSIONS]
        reasons = "".join(f" {quote_value(name)}: {reason}." for name, reason in listed)
        raise InputError(
            f"No column is usable as a feature.{reasons}",
            hint=t"Name some with {Parameter('features')}.",
        )


def _parse_labels(unfavorable: str, favorable: str) -> tuple[ClassLabel, ClassLabel]:
    """Convert the target's labels from text to booleans or integers, if both are such."""
    if {unfavorable, favorable} == {"True", "False"}:
        return unfavorable == "True", favorable == "True"
    if _INTEGER_PATTERN.fullmatch(unfavorable) and _INTEGER_PATTERN.fullmatch(favorable):
        return int(unfavorable), int(favorable)
    return unfavorable, favorable
