"""Linear and logistic regression on a `FactorDesign`, with sandwich covariances."""

from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.background import start_thread
from evenhand.stats.factor_design import FactorDesign
from evenhand.stats.normal_equations import NormalEquations

_MAX_NEWTON_STEPS = 50
_MIN_STEP_SIZE = 1e-4
_DECREMENT_TOLERANCE = 1e-7  # The squared length of a Newton step, in standard errors.
_MAX_UNCHECKED_STEP = 1.5  # In log odds. A shorter Newton step always lowers the loss.
_MAX_LOG_ODDS = 35.0
_MAX_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True)
class RegressionFit:
    """Coefficients of the dense columns, which are 0 for baseline and collinear ones."""

    equations: NormalEquations
    level_effects: FloatArray
    coefficients: FloatArray
    covariance: FloatArray  # HC3 if linear, HC0 if logistic, or CR1 with clusters.
    model_covariance: FloatArray  # Assumes independent rows with the model's own variance.
    predictions: FloatArray  # Of each row: the fitted value, or the log odds.
    r_squared: float  # McFadden's if logistic.
    residual_sd: float  # NaN if logistic.
    observation_count: int  # Rows with a positive weight.
    has_converged: bool = True


def fit_linear_model(
    design: FactorDesign, targets: FloatArray, weights: FloatArray, clusters: IntArray | None = None
) -> RegressionFit:
    """Fit weighted least squares. `weights` are sampling weights with a mean of 1."""
    equations = NormalEquations(design, weights)
    complements = (
        start_thread(_compute_leverage_complements, equations, weights)
        if clusters is None
        else None
    )
    mean = weights @ targets / weights.sum()
    centered = targets - mean
    weighted = weights * centered
    total_squares = weighted @ centered
    level_effects, coefficients = equations.solve_for(weighted)
    predictions = design.predict_rows(level_effects + mean, coefficients)
    residuals = np.subtract(targets, predictions, out=weighted)  # Reuse saves page faults.
    scores = np.multiply(weights, residuals, out=centered)
    residual_squares = scores @ residuals
    observation_count = int(np.count_nonzero(weights > 0))
    variance = float(divide_or_nan(residual_squares, observation_count - equations.rank))
    if complements is not None:
        scores /= complements.result()
    return RegressionFit(
        equations=equations,
        level_effects=level_effects + mean,
        coefficients=coefficients,
        covariance=_compute_sandwich(equations, scores, clusters, observation_count),
        model_covariance=variance * equations.inverse,
        predictions=predictions,
        r_squared=1 - float(divide_or_nan(residual_squares, total_squares)),
        residual_sd=variance**0.5,
        observation_count=observation_count,
    )


def _compute_leverage_complements(equations: NormalEquations, weights: FloatArray) -> FloatArray:
    leverages = equations.design.compute_quadratic_forms(
        equations.inverse_totals, equations.level_means, equations.inverse
    )
    leverages *= weights
    # A row with a leverage of 1 is fitted exactly, and its residual is rounding error.
    return np.subtract(1, leverages.clip(max=_MAX_LEVERAGE, out=leverages), out=leverages)


def fit_logistic_model(
    design: FactorDesign,
    targets: FloatArray,
    weights: FloatArray,
    clusters: IntArray | None = None,
    initial_log_odds: FloatArray | None = None,
) -> RegressionFit:
    """Fit by Newton's method. `targets` are in [0, 1], and must vary among the weighted rows.

    Give the rows of `find_separated_rows` a weight of 0, as their level's effect is infinite.
    `initial_log_odds` must be predictions of a model nested in this one.
    """
    rate = weights @ targets / weights.sum()
    log_odds = initial_log_odds
    if log_odds is None:
        log_odds = np.full(len(targets), np.log(rate / (1 - rate)))
    has_converged = False
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = compute_probabilities(log_odds)
        scores = weights * (targets - probabilities)
        curvatures = weights * probabilities * (1 - probabilities)
        equations = NormalEquations(design, curvatures)
        step = design.predict_rows(*equations.solve_for(scores))
        has_converged = bool(scores @ step < _DECREMENT_TOLERANCE)
        log_odds = log_odds + _limit_step(log_odds, step, targets, weights)
        if has_converged:
            break
    level_effects, coefficients = equations.solve_for(curvatures * log_odds)
    null_loss = -weights.sum() * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate))
    observation_count = int(np.count_nonzero(weights > 0))
    return RegressionFit(
        equations=equations,
        level_effects=level_effects,
        coefficients=coefficients,
        covariance=_compute_sandwich(equations, scores, clusters, observation_count),
        model_covariance=equations.inverse,
        predictions=log_odds,
        r_squared=1 - _compute_log_loss(log_odds, targets, weights) / null_loss,
        residual_sd=np.nan,
        observation_count=observation_count,
        has_converged=has_converged,
    )


def compute_probabilities(log_odds: FloatArray) -> FloatArray:
    """Compute the logistic function, which stays strictly between 0 and 1."""
    values = log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    np.exp(np.negative(values, out=values), out=values)
    values += 1
    return np.reciprocal(values, out=values)


def find_separated_rows(factor_codes: list[IntArray], targets: FloatArray) -> BoolArray:
    """Mask the rows in a level whose `targets` are all 0 or all 1, until no such level is left."""
    kept = np.ones(len(targets))
    is_changed = True
    while is_changed:
        is_changed = False
        for codes in factor_codes:
            sizes = np.bincount(codes, kept)
            successes = np.bincount(codes, kept * targets)
            separated_mask = (sizes > 0) & ((successes == 0) | (successes == sizes))
            if separated_mask.any():
                kept[separated_mask[codes]] = 0
                is_changed = True
    return np.asarray(kept == 0)


def _compute_log_loss(log_odds: FloatArray, targets: FloatArray, weights: FloatArray) -> float:
    softplus = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
    return float(weights @ (softplus - targets * log_odds))


def _limit_step(
    log_odds: FloatArray, step: FloatArray, targets: FloatArray, weights: FloatArray
) -> FloatArray:
    """Halve a long `step` until it lowers the loss."""
    if max(step.max(), -step.min()) <= _MAX_UNCHECKED_STEP:
        return step
    loss = _compute_log_loss(log_odds, targets, weights)
    size = 1.0
    while size > _MIN_STEP_SIZE and (
        _compute_log_loss(log_odds + size * step, targets, weights) > loss
    ):
        size /= 2
    return size * step


def _compute_sandwich(
    equations: NormalEquations,
    scores: FloatArray,
    clusters: IntArray | None,
    observation_count: int,
) -> FloatArray:
    design = equations.design
    if clusters is None:
        meat = equations.center_products(design.compute_cross_products(scores * scores))
    else:
        cluster_count = np.count_nonzero(np.bincount(clusters))
        meat = design.compute_cluster_products(scores, clusters, equations.level_means)
        meat *= divide_or_nan(cluster_count, cluster_count - 1)
        meat *= divide_or_nan(observation_count - 1, observation_count - equations.rank)
    return np.asarray(equations.inverse @ meat @ equations.inverse)
