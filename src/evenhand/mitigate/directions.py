"""Each feature's monotone direction: 1 if a higher value never lowers the score, -1, or 0."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata

from evenhand.exceptions import InputError, Parameter, format_values, quote_value, suggest_match
from evenhand.mitigate.feature_bins import MAX_BIN_COUNT, bin_feature
from evenhand.mitigate.targets import TrainingTargets
from evenhand.preprocessing.encoding import Encoding
from evenhand.stats.arrays import FloatArray, IntArray, sum_by_key

DIRECTION_NAMES = {1: "increasing", -1: "decreasing", 0: "none"}
OTHER_FEATURES_KEY = "*"
_SAMPLE_ROW_COUNT = 20_000
_BACKFITTING_SWEEP_COUNT = 15
_MIN_TREND_Z = 3
_MAX_NON_MONOTONE_SHARE = 0.1
_MIN_CODE_IRREGULAR_SHARE = 0.3
_MIN_BASELINE_VARIANCE_SHARE = 0.005  # A score has no noise, so any effect on it is significant.


def parse_monotone(monotone: object) -> dict[str, int]:
    """Convert the `monotone` parameter to the directions that it sets. The rest are inferred."""
    if monotone is None:
        return {OTHER_FEATURES_KEY: 0}
    if isinstance(monotone, str) and monotone == "auto":
        return {}
    if not isinstance(monotone, Mapping):
        raise InputError(
            t"{Parameter('monotone')} must be 'auto', None or a mapping from features to "
            t"directions; got {quote_value(monotone)}."
        )
    return {str(name): _parse_direction(str(name), value) for name, value in monotone.items()}


def merge_directions(specified: Mapping[str, int], native: Mapping[str, int]) -> dict[str, int]:
    """Add an estimator's `native` constraints to the `specified` directions, which must agree."""
    for name, direction in native.items():
        if specified.get(name, direction) != direction:
            raise InputError(
                t"{Parameter('monotone')} sets {quote_value(name)} to "
                t"{DIRECTION_NAMES[specified[name]]!r}, but the estimator's own constraint on the "
                t"favourable score is {DIRECTION_NAMES[direction]!r}."
            )
    return {**specified, **native}


def resolve_directions(
    specified: Mapping[str, int],
    encodings: Sequence[Encoding],
    matrix: FloatArray,
    targets: TrainingTargets,
    baseline_scores: FloatArray | None = None,
) -> dict[str, int]:
    """Return each constrained feature's direction: as `specified`, or else inferred."""
    names = [encoding.name for encoding in encodings]
    numeric_names = {encoding.name for encoding in encodings if encoding.categories is None}
    for name, direction in specified.items():
        if name not in (*names, OTHER_FEATURES_KEY):
            raise InputError(
                t"{Parameter('monotone')} names {quote_value(name)}, but the features are "
                t"{format_values(names)}.",
                hint=suggest_match(name, names).strip(),
            )
        if direction and name in names and name not in numeric_names:
            cause = t"{Parameter('monotone')} requires numbers; {quote_value(name)} has categories."
            raise InputError(cause)
    if OTHER_FEATURES_KEY in specified:
        defaults = [specified[OTHER_FEATURES_KEY]] * len(names)
    else:
        defaults = infer_directions(encodings, matrix, targets, baseline_scores)
    return {
        name: direction
        for name, default in zip(names, defaults, strict=True)
        if name in numeric_names and (direction := specified.get(name, default))
    }


def infer_directions(
    encodings: Sequence[Encoding],
    matrix: FloatArray,
    targets: TrainingTargets,
    baseline_scores: FloatArray | None = None,
) -> list[int]:
    """Infer each feature's direction from the first of these effects that is clear.

    They are its effect on `baseline_scores` and on the target with the other features held fixed,
    then its effect on the target alone. The last keeps a redundant merit from being inverted.
    """
    sample_size = min(len(matrix), _SAMPLE_ROW_COUNT)
    indices = np.random.default_rng(0).choice(len(matrix), sample_size, replace=False)
    codes = [
        bin_feature(encoding, column)
        for encoding, column in zip(encodings, matrix[indices].T, strict=True)
    ]
    labels = targets.favorable_mask[indices].astype(float)
    noise_variance = labels.var() * len(targets) / targets.count_people()
    target_effects = _fit_additive_effects(codes, labels)
    baseline_effects = None
    if baseline_scores is not None:
        ranks = rankdata(baseline_scores[indices])
        baseline_effects = _fit_additive_effects(codes, ranks / (ranks.std() or 1))

    def infer_direction(index: int) -> int:
        if _is_nominal_code(matrix[indices, index], labels, noise_variance):
            return 0
        counts = sum_by_key(codes[index], None)
        if baseline_effects is not None:
            min_trend = _MIN_BASELINE_VARIANCE_SHARE * sample_size
            if direction := _classify_effect(baseline_effects[index], counts, min_trend, 0):
                return direction
        marginal_effect = sum_by_key(codes[index], labels) / np.maximum(counts, 1)
        for effect in (target_effects[index], marginal_effect):
            min_trend = _MIN_TREND_Z**2 * noise_variance
            direction = _classify_effect(effect, counts, min_trend, noise_variance)
            if direction is not None:
                return direction
        return 0

    return [
        infer_direction(index) if encoding.categories is None else 0
        for index, encoding in enumerate(encodings)
    ]


def _parse_direction(name: str, value: object) -> int:
    for direction, word in DIRECTION_NAMES.items():
        if isinstance(value, str | Real) and value in (direction, word, str(direction)):
            return direction
    raise InputError(
        t"{Parameter('monotone')} for {quote_value(name)} must be 'increasing' (1), 'decreasing' "
        t"(-1) or 'none' (0); got {quote_value(value)}."
    )


def _is_nominal_code(values: FloatArray, labels: FloatArray, noise_variance: float) -> bool:
    """Return whether `values` are integers whose neighbours have unrelated rates of `labels`.

    Quantile bins average such codes, and can leave a trend that is an accident of their numbering.
    """
    present_mask = ~np.isnan(values)
    labels = labels[present_mask]
    distinct, keys, counts = np.unique(
        values[present_mask], return_inverse=True, return_counts=True
    )
    if len(distinct) <= MAX_BIN_COUNT or (distinct % 1).any():
        return False
    rates = sum_by_key(keys, labels) / counts
    # A cubic follows an effect that is smooth but turns, and an isotonic fit one that is steep.
    design = np.vander((np.cumsum(counts) - counts / 2) / len(labels), 4)
    scales = np.sqrt(counts)
    fits = [design @ np.linalg.lstsq(design * scales[:, None], rates * scales)[0]]
    fits += [isotonic_regression(rates, weights=counts, increasing=up).x for up in (True, False)]
    residual = min(counts @ (rates - fitted) ** 2 for fitted in fits)
    signal = counts @ (rates - labels.mean()) ** 2 - noise_variance * len(counts)
    max_noise = _compute_max_noise(noise_variance, len(counts) - 1)
    return bool(residual > max_noise + _MIN_CODE_IRREGULAR_SHARE * max(signal, 0))


def _compute_max_noise(noise_variance: float, degrees_of_freedom: int) -> float:
    """Compute the sum of squares that is three standard deviations above that of noise alone."""
    return float(noise_variance * (degrees_of_freedom + 3 * np.sqrt(2 * degrees_of_freedom)))


def _fit_additive_effects(codes: list[IntArray], response: FloatArray) -> list[FloatArray]:
    """Fit one value for each code of each feature, by damped backfitting."""
    counts = [np.bincount(feature_codes) for feature_codes in codes]
    effects = [np.zeros(len(feature_counts)) for feature_counts in counts]
    residuals = response - response.mean()
    for _ in range(_BACKFITTING_SWEEP_COUNT):
        for feature_codes, feature_counts, effect in zip(codes, counts, effects, strict=True):
            # Half steps share an effect between collinear features, whichever comes first.
            step = 0.5 * sum_by_key(feature_codes, residuals) / (feature_counts + 10)
            effect += step
            residuals -= step[feature_codes]
    return effects


def _classify_effect(
    effect: FloatArray, counts: FloatArray, min_trend: float, noise_variance: float
) -> int | None:
    """Return the direction of `effect`, 0 if it is not monotone, or None if it is too weak to say.

    `min_trend` is the least sum of squares that a linear trend in the ranks must explain.
    """
    bin_indices = np.flatnonzero(counts[1:]) + 1
    if len(bin_indices) < 2:
        return None
    weights = counts[bin_indices]
    effect = effect[bin_indices] - np.average(effect[bin_indices], weights=weights)
    ranks = np.cumsum(weights) - weights / 2 - weights.sum() / 2
    covariance = weights @ (ranks * effect)
    fitted = isotonic_regression(effect, weights=weights, increasing=covariance > 0).x
    max_noise = _compute_max_noise(noise_variance, len(weights) - 1)
    residual = weights @ (effect - fitted) ** 2
    if residual > max_noise + _MAX_NON_MONOTONE_SHARE * (weights @ effect**2):
        return 0
    if covariance**2 / (weights @ ranks**2) < min_trend:
        return None
    return 1 if covariance > 0 else -1
