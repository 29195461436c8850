"""Weighted linear and logistic regression, and gaps between groups adjusted for a design."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, sum_by_key
from evenhand.stats.design_matrix import DesignMatrix

_CHUNK_ROW_COUNT = 8_192
_MAX_NEWTON_STEPS = 30
_MIN_STEP_SIZE = 1e-3
_MAX_VARIANCE_INFLATION = 200  # Beyond it, the design determines the group.


def compute_gram_matrix(matrix: sparse.csr_array | FloatArray, weights: FloatArray) -> FloatArray:
    """Compute X'WX. Dense chunks are faster unless under an eighth of the entries are stored."""
    if isinstance(matrix, np.ndarray):
        return np.asarray((matrix.T * weights) @ matrix)
    row_count, column_count = matrix.shape
    if column_count * row_count > 8 * matrix.nnz:
        return np.asarray((matrix.T @ matrix.multiply(weights[:, None]).tocsr()).toarray())
    gram_matrix = np.zeros((column_count, column_count))
    for start in range(0, row_count, _CHUNK_ROW_COUNT):
        rows = slice(start, start + _CHUNK_ROW_COUNT)
        chunk = matrix[rows].toarray()
        chunk *= np.sqrt(weights[rows])[:, None]
        gram_matrix += chunk.T @ chunk
    return gram_matrix


def solve_ridge_system(
    gram_matrix: FloatArray, right_hand_side: FloatArray, ridge: float
) -> FloatArray:
    """Solve the normal equations. `ridge` is needed, as each block is collinear with column 0."""
    regularized = gram_matrix + ridge * np.eye(len(gram_matrix))
    factor = linalg.cho_factor(regularized, check_finite=False)
    solution: FloatArray = linalg.cho_solve(factor, right_hand_side, check_finite=False)
    return solution


def fit_logistic_regression(
    matrix: sparse.csr_array | FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    initial_coefficients: FloatArray,
    *,
    ridge: float,
    tolerance: float,
) -> tuple[FloatArray, float]:
    """Fit by Newton's method, and return the coefficients and loss. `targets` are in [0, 1]."""

    def compute_loss(log_odds: FloatArray, coefficients: FloatArray) -> float:
        log_loss = weights @ (np.logaddexp(0, log_odds) - targets * log_odds)
        return float(log_loss + ridge * coefficients @ coefficients / 2)

    coefficients = initial_coefficients
    log_odds = matrix @ coefficients
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = expit(log_odds)
        gradient = matrix.T @ (weights * (targets - probabilities)) - ridge * coefficients
        hessian = compute_gram_matrix(matrix, weights * probabilities * (1 - probabilities))
        step = solve_ridge_system(hessian, gradient, ridge)
        log_odds_step = matrix @ step
        previous_loss = compute_loss(log_odds, coefficients)
        step_size = 1.0
        while (
            step_size > _MIN_STEP_SIZE
            and compute_loss(log_odds + step_size * log_odds_step, coefficients + step_size * step)
            > previous_loss
        ):
            step_size /= 2
        coefficients = coefficients + step_size * step
        log_odds = log_odds + step_size * log_odds_step
        if gradient @ step < tolerance:
            break
    return coefficients, compute_loss(log_odds, coefficients)


def predict_log_odds(
    matrix: sparse.csr_array,
    targets: FloatArray | BoolArray,
    weights: FloatArray,
    train_row_count: int,
) -> FloatArray:
    """Predict every row from a logistic regression fitted on the first `train_row_count`."""
    coefficients, _ = fit_logistic_regression(
        matrix[:train_row_count],
        targets[:train_row_count].astype(float),
        weights[:train_row_count],
        np.zeros(matrix.shape[1]),
        ridge=0.1,
        tolerance=0.5,
    )
    log_odds: FloatArray = matrix @ coefficients
    return log_odds


@dataclass(frozen=True)
class GroupEffects:
    """Each group's difference from group 0, adjusted for the columns of the design."""

    effects: FloatArray
    robust_covariance: FloatArray  # From each row's own residual.
    pooled_covariance: FloatArray  # From the residual variance of all rows.
    inverse_gram: FloatArray  # Of the group indicators, with the design partialled out.
    group_weights: FloatArray
    coefficients: FloatArray  # Of the design's columns.
    imbalance: FloatArray  # Each group indicator's coefficients on those columns.
    residual_variance: float

    def estimate_gap(
        self, group_index: IntArray, comparator_index: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return gaps and their standard errors, NaN where the design determines the group."""

        def compute_gap_variance(covariance: FloatArray) -> FloatArray:
            variance_sum = (
                covariance[group_index, group_index]
                + covariance[comparator_index, comparator_index]
            )
            return np.maximum(variance_sum - 2 * covariance[group_index, comparator_index], 0)

        unadjusted = 1 / self.group_weights[group_index] + 1 / self.group_weights[comparator_index]
        adjusted = compute_gap_variance(self.inverse_gram)
        identified_mask = adjusted < _MAX_VARIANCE_INFLATION * unadjusted
        # A small group's residuals may be small at random, so they never narrow the interval.
        variance = np.maximum(
            compute_gap_variance(self.robust_covariance),
            compute_gap_variance(self.pooled_covariance),
        )
        gap = self.effects[group_index] - self.effects[comparator_index]
        standard_error = np.where(identified_mask, np.sqrt(variance), np.nan)
        return np.where(identified_mask, gap, np.nan), standard_error


class LinearRegression:
    """Weighted least squares on one design, to which any attribute's groups can be added."""

    def __init__(self, design: DesignMatrix, targets: FloatArray, weights: FloatArray) -> None:
        self.matrix = design.matrix
        self.weights = weights
        self.ridge = 1e-10 * weights.sum()
        self.gram_matrix = compute_gram_matrix(self.matrix, weights)
        centered = targets - np.average(targets, weights=weights)
        self.coefficients = self.solve_normal_equations(self.matrix.T @ (weights * centered))
        self.residuals = centered - self.matrix @ self.coefficients
        self.parameter_count = np.count_nonzero(np.diag(self.gram_matrix)) - len(design.blocks)

    def solve_normal_equations(self, right_hand_side: FloatArray) -> FloatArray:
        return solve_ridge_system(self.gram_matrix, right_hand_side, self.ridge)

    def estimate_group_effects(self, codes: IntArray, groups: IntArray) -> GroupEffects:
        """Estimate an effect for each of `groups`, in order, and a last one for all other codes."""
        weights = self.weights
        effect_count = len(groups) + 1
        effect_index_by_code = np.full(codes.max() + 2, len(groups))
        effect_index_by_code[groups] = np.arange(len(groups))
        effect_indices = effect_index_by_code[codes]

        # Frisch-Waugh-Lovell: partial the design out of the group indicators.
        indicators = (effect_indices[:, None] == np.arange(1, effect_count)).astype(float)
        imbalance = self.solve_normal_equations(self.matrix.T @ (indicators * weights[:, None]))
        indicators -= self.matrix @ imbalance
        weighted = indicators * weights[:, None]
        inverse_gram = np.linalg.inv(
            weighted.T @ indicators + self.ridge * np.eye(effect_count - 1)
        )
        effects = inverse_gram @ (weighted.T @ self.residuals)
        residuals = self.residuals - indicators @ effects

        degrees_of_freedom = len(codes) - self.parameter_count - effect_count
        correction = len(codes) / degrees_of_freedom if degrees_of_freedom > 0 else np.nan
        residual_variance = float(np.average(residuals**2, weights=weights)) * correction
        pooled = residual_variance * inverse_gram @ (weighted.T @ weighted) @ inverse_gram
        weighted *= residuals[:, None]
        robust = correction * inverse_gram @ (weighted.T @ weighted) @ inverse_gram
        return GroupEffects(
            effects=np.pad(effects, (1, 0)),
            robust_covariance=np.pad(robust, (1, 0)),
            pooled_covariance=np.pad(pooled, (1, 0)),
            inverse_gram=np.pad(inverse_gram, (1, 0)),
            group_weights=sum_by_key(effect_indices, weights, effect_count),
            coefficients=self.coefficients - imbalance @ effects,
            imbalance=np.pad(imbalance, ((0, 0), (1, 0))),
            residual_variance=residual_variance,
        )
