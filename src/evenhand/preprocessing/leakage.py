"""Detection of features that leak the decision, the target or a protected attribute."""

import numpy as np

from evenhand.config.features import RowSettings
from evenhand.config.options import Settings, project_settings
from evenhand.exceptions import quote_value
from evenhand.preprocessing import column_roles
from evenhand.preprocessing.exclusions import Exclusion, ExclusionReason
from evenhand.preprocessing.features import Feature
from evenhand.preprocessing.labels import get_label_key
from evenhand.preprocessing.protected_features import is_attribute_copy
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, sum_by_key

_SAMPLE_ROW_COUNT = 20_000
_MIN_CLASS_SIZE = 20
_MIN_LEAK_ACCURACY = 0.95
_MIN_RESULT_ACCURACY = 0.8
_MIN_NEAR_COPY_ACCURACY = 0.85
_MIN_NEAR_COPY_GROUP_SIZE = 50
_QUANTILE_BIN_COUNT = 50
_MIN_PEOPLE_PER_CODE = 10
_BOOLEAN_KEYS = frozenset({"yes", "no", "true", "false", "y", "n", "0", "1"})


def find_leaking_features(dataset: RowDataset, settings: Settings) -> dict[str, Exclusion]:
    """Return the reason to exclude each feature of `dataset` that leaks.

    A decision is made from its features, so only a near copy of it leaks. A target is a later
    event, so any feature that predicts it almost perfectly does, and a model of it must not see a
    protected attribute. If `settings` name the features, only copies of an attribute are returned.
    Against a decision, only the leading rows are tested, so `dataset` should be shuffled.
    """
    row_settings = project_settings(settings, RowSettings)
    find_leak = _find_target_leak if row_settings.target else _find_decision_leak
    return {
        feature.name: exclusion
        for feature in dataset.features
        if (exclusion := find_leak(feature, dataset, row_settings)) is not None
    }


def is_label_determined_by(feature: Feature, labels: IntArray, tolerance: float = 0.01) -> bool:
    """Return whether a lookup table or one threshold on `feature` separates labels 1 and 0.

    `tolerance` is the number of errors allowed, as a share of the smaller class. Rows with a
    negative label are ignored.
    """
    indices = np.flatnonzero(labels >= 0)[:_SAMPLE_ROW_COUNT]
    missing_mask = np.isnan(feature.values[indices])
    if feature.levels is None and missing_mask.sum() < len(indices) / 2:
        indices = indices[~missing_mask]
    distinct, codes = np.unique(feature.values[indices], return_inverse=True)
    positive_counts = sum_by_key(codes, labels[indices] == 1, len(distinct))
    negative_counts = sum_by_key(codes, labels[indices] == 0, len(distinct))
    minority_count = min(positive_counts.sum(), negative_counts.sum())
    if minority_count < _MIN_CLASS_SIZE:
        return False
    max_error_count = tolerance * minority_count
    if feature.levels is not None:
        error_count = np.minimum(positive_counts, negative_counts).sum()
        return bool(error_count <= max_error_count and len(distinct) * 5 < minority_count)
    error_counts: FloatArray = (
        np.cumsum(positive_counts) + negative_counts.sum() - np.cumsum(negative_counts)
    )
    return bool(np.minimum(error_counts, len(indices) - error_counts).min() <= max_error_count)


def _find_decision_leak(
    feature: Feature, dataset: RowDataset, settings: RowSettings
) -> Exclusion | None:
    # As a control, a column that follows from the decision would explain any gap away.
    if settings.features:
        return None
    feature = feature.select_rows(slice(_SAMPLE_ROW_COUNT))
    favorable = dataset.favorable[:_SAMPLE_ROW_COUNT]
    if is_label_determined_by(feature, favorable):
        return Exclusion(ExclusionReason.DECISION_COPY)
    if _has_one_sided_nulls(feature, favorable):
        return Exclusion(ExclusionReason.DECISION_DEPENDENT_NULLS)
    decision_keys = set(map(get_label_key, settings.favorable or settings.adverse)) - _BOOLEAN_KEYS
    has_decision_labels = not decision_keys.isdisjoint(map(get_label_key, feature.levels or ()))
    is_suspect = has_decision_labels or column_roles.is_model_output_name(feature.name)
    if is_suspect and is_label_determined_by(feature, favorable, tolerance=0.5):
        return Exclusion(ExclusionReason.MODEL_OUTPUT)
    return None


def _has_one_sided_nulls(feature: Feature, favorable: IntArray) -> bool:
    non_null_masks = [~feature.missing_mask[favorable == side] for side in (0, 1)]
    if min(map(len, non_null_masks)) < _MIN_CLASS_SIZE:
        return False
    lower_rate, higher_rate = sorted(mask.mean() for mask in non_null_masks)
    return bool(lower_rate <= 0.01 and higher_rate > 0.5)


def _find_target_leak(
    feature: Feature, dataset: RowDataset, settings: RowSettings
) -> Exclusion | None:
    distinct, codes = np.unique(feature.values, return_inverse=True)
    for attribute in dataset.attributes:
        if is_attribute_copy(codes, attribute.codes):
            return Exclusion(ExclusionReason.PROTECTED_COPY, quote_value(attribute.name))
    if settings.features:
        return None
    level_counts = _count_levels(feature)
    is_race_estimate = column_roles.is_race_estimate_name(feature.name)
    if is_race_estimate or column_roles.get_protected_kinds(feature.name):
        return Exclusion(ExclusionReason.PROTECTED_NAME)
    if column_roles.has_protected_values(level_counts):
        return Exclusion(ExclusionReason.PROTECTED_VALUES)
    if column_roles.is_result_name(feature.name):
        return Exclusion(ExclusionReason.DECISION_NAME)
    codings = []
    if feature.levels is None and len(distinct) > _QUANTILE_BIN_COUNT:
        # A number may be a code, such as a branch's, whose neighbouring values are unrelated.
        codings = [codes] if _has_shared_values(codes, dataset) else []
        bin_indices = np.cumsum(np.bincount(codes)) * _QUANTILE_BIN_COUNT // len(codes)
        codes = np.where(feature.missing_mask, _QUANTILE_BIN_COUNT + 1, bin_indices[codes])
    accuracy = _compute_lookup_accuracy(codes, dataset.favorable == 1)
    if accuracy >= _MIN_LEAK_ACCURACY:
        return Exclusion(ExclusionReason.TARGET_LEAKAGE)
    if column_roles.has_decision_values(level_counts):
        return Exclusion(ExclusionReason.MODEL_OUTPUT)
    if column_roles.is_ambiguous_result_name(feature.name):
        present_values = distinct[~np.isnan(distinct)]
        is_flag_or_probability = present_values.min() >= 0 and present_values.max() <= 1
        if is_flag_or_probability or accuracy >= _MIN_RESULT_ACCURACY:
            return Exclusion(ExclusionReason.DECISION_NAME)
    for attribute in dataset.attributes:
        if any(_is_near_copy(coding, attribute.codes) for coding in [codes, *codings]):
            return Exclusion(ExclusionReason.PROTECTED_NEAR_COPY, quote_value(attribute.name))
    return None


def _has_shared_values(codes: IntArray, dataset: RowDataset) -> bool:
    """Return whether many people share each value, so that a value does not identify a person."""
    person_count = dataset.repeated_people.people if dataset.repeated_people else len(codes)
    return bool(person_count >= _MIN_PEOPLE_PER_CODE * (codes.max() + 1))


def _count_levels(feature: Feature) -> dict[str, float]:
    if feature.levels is None:
        return {}
    codes = feature.values[~feature.missing_mask].astype(np.intp)
    return dict(zip(feature.levels, sum_by_key(codes, None, len(feature.levels)), strict=True))


def _is_near_copy(codes: IntArray, group_codes: IntArray) -> bool:
    """Return whether `codes` tell some group's members from everyone else with few errors."""
    codes = codes[group_codes >= 0]
    group_codes = group_codes[group_codes >= 0]
    sizes = np.bincount(group_codes)
    measurable_mask = np.minimum(sizes, len(codes) - sizes) >= _MIN_NEAR_COPY_GROUP_SIZE
    return any(
        _compute_lookup_accuracy(codes, group_codes == code) >= _MIN_NEAR_COPY_ACCURACY
        for code in np.flatnonzero(measurable_mask)
    )


def _compute_lookup_accuracy(codes: IntArray, positive_mask: BoolArray) -> float:
    """Fit a lookup table on the even rows, and compute its balanced accuracy on the odd rows."""
    negative_shares, positive_shares = (
        np.bincount(codes[::2], mask[::2], codes.max(initial=0) + 1) / (mask[::2].sum() or 1)
        for mask in (~positive_mask, positive_mask)
    )
    predicted = (positive_shares > negative_shares)[codes[1::2]]
    actual = positive_mask[1::2]
    recalls = [
        np.sum(predicted[actual == side] == side) / (np.sum(actual == side) or 1) for side in (0, 1)
    ]
    return float(np.mean(recalls))
