"""The rates that a bound compares: one for each cell, which is one group in one slice."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from evenhand.mitigate.bound import MIN_MEASURABLE_SIZE, RATE_NAMES, SLICE_OUTCOMES
from evenhand.mitigate.performance import compute_ranking_quality
from evenhand.mitigate.targets import CrossedGroups, TrainingTargets
from evenhand.stats.arrays import BoolArray, FloatArray, divide_or_nan
from evenhand.stats.membership import compute_independent_sizes, compute_mean_weights


@dataclass(frozen=True)
class Evaluation:
    """The rates by cell, the accuracy and the selection rate of one set of decisions."""

    rates: FloatArray
    accuracy: float
    selection_rate: float
    auc: float | None = None  # Only where a search asks for it.

    @property
    def is_constant(self) -> bool:
        """Whether every row gets the same decision."""
        return not 0 < self.selection_rate < 1


class RateCells:
    """The rows of each cell. Arrays by cell have the shape (slices, groups)."""

    def __init__(self, targets: TrainingTargets, constraint: str, *, has_auc: bool = False) -> None:
        weights_by_slice = compute_slice_weights(targets, constraint)
        group_count = len(targets.groups.names)
        self.targets = targets
        self.has_auc = has_auc
        self.slice_names = list(weights_by_slice)
        self.shape = (len(weights_by_slice), group_count)

        weights = np.array(list(weights_by_slice.values()))
        self._membership = _build_membership(targets.groups, weights)
        self._transposed_membership = self._membership.T

        self.total_weights: FloatArray = self._membership.sum(axis=0).reshape(self.shape)
        person_weights = self._membership
        if targets.person_codes is not None:
            person_rows = (targets.person_codes, np.arange(len(targets)))
            person_weights = csr_array((np.ones(len(targets)), person_rows)) @ self._membership
        squared_weights = person_weights.power(2).sum(axis=0).reshape(self.shape)
        # Kish's effective sample size, over people. Taking a person's rows as perfectly correlated
        # holds for every candidate, so the order of their tests is free of holdout decisions.
        self.sizes = np.nan_to_num(divide_or_nan(self.total_weights**2, squared_weights))
        if targets.groups.memberships:  # Estimates from the same rows are correlated.
            products = (person_weights.T @ person_weights).toarray()
            covariance = divide_or_nan(products, np.outer(self.total_weights, self.total_weights))
            blocks = np.arange(len(covariance)).reshape(self.shape)
            self.sizes = np.array(
                [compute_independent_sizes(covariance[np.ix_(block, block)]) for block in blocks]
            )

    def compute_rates(self, decisions: FloatArray | BoolArray) -> FloatArray:
        """Compute each cell's weighted mean of `decisions`, which may be soft."""
        selected_weights = (self._transposed_membership @ decisions).reshape(self.shape)
        return divide_or_nan(selected_weights, self.total_weights).clip(0, 1)

    def expand_to_rows(self, cell_values: FloatArray) -> FloatArray:
        """Compute each row's weighted sum of `cell_values` over the cells that contain it."""
        return np.asarray(self._membership @ cell_values.ravel())

    def evaluate_decisions(self, selected_mask: BoolArray) -> Evaluation:
        """Compute the rates, the accuracy and the selection rate of `selected_mask`."""
        targets = self.targets
        return Evaluation(
            rates=self.compute_rates(selected_mask),
            accuracy=compute_fraction(selected_mask == targets.favorable_mask, targets.weights),
            selection_rate=compute_fraction(selected_mask, targets.weights),
        )

    def evaluate_scores(self, scores: FloatArray, cutoff: float) -> Evaluation:
        """Evaluate the decisions at `cutoff`, and with `has_auc` the ranking too."""
        evaluation = self.evaluate_decisions(scores > cutoff)
        if not self.has_auc:
            return evaluation
        return replace(evaluation, auc=compute_ranking_quality(scores, self.targets).auc)


def _build_membership(groups: CrossedGroups, weights: FloatArray) -> csr_array:
    """Build the matrix of rows by cells, from `weights` of slices by rows."""
    if groups.memberships:
        probabilities = groups.memberships.probabilities
        blocks = [
            compute_mean_weights(probabilities, row).T * (probabilities @ row) for row in weights
        ]
        return csr_array(np.nan_to_num(np.hstack(blocks)))
    slice_indices, row_indices = np.nonzero(weights)
    cell_indices = slice_indices * len(groups.names) + groups.codes[row_indices]
    coordinates = (row_indices.astype(np.int32), cell_indices.astype(np.int32))
    return csr_array(
        (weights[slice_indices, row_indices], coordinates),
        shape=(len(groups.codes), len(weights) * len(groups.names)),
    )


def compute_slice_weights(targets: TrainingTargets, constraint: str) -> dict[str, FloatArray]:
    """Compute each row's weight in each rate that `constraint` compares, by the rate's name.

    Weights may represent a population or only steer training, as those of `reweigh` do. The bound
    applies both with and without them, so that neither interpretation gives a false pass.
    """
    known_mask = targets.groups.codes >= 0
    unweighted = {}
    for outcome in SLICE_OUTCOMES[constraint]:
        slice_mask = outcome is None or targets.favorable_mask == outcome
        unweighted[RATE_NAMES[outcome]] = np.where(slice_mask, known_mask, 0.0)
    if targets.weights is None:
        return unweighted
    weighted = {f"weighted {name}": ones * targets.weights for name, ones in unweighted.items()}
    return unweighted | weighted


def compute_fraction(mask: BoolArray, weights: FloatArray | None) -> float:
    """Compute the weighted fraction of rows in `mask`."""
    if weights is None:
        return int(np.count_nonzero(mask)) / len(mask)
    return float(weights @ mask / weights.sum())


def compute_pooled_rates(rates: FloatArray, sizes: FloatArray) -> FloatArray:
    """Compute each slice's rate over all its groups, with the shape (slices, 1)."""
    return divide_or_nan(np.nansum(rates * sizes, axis=1), sizes.sum(axis=1))[:, None]


def compute_safety_margins(
    rates: FloatArray, sizes: FloatArray, z_critical: float, ratio: float, gap: float
) -> FloatArray:
    """Compute how far inside the allowed band each rate must be for a test on `sizes` to pass."""
    if not z_critical:
        return np.zeros_like(sizes)
    pooled_rates = compute_pooled_rates(rates, sizes)
    variances = np.maximum(pooled_rates * (1 - pooled_rates), 0) / np.maximum(sizes, 1)
    band_widths = (1 - ratio) * pooled_rates + gap
    # Two errors add in quadrature, so each takes 0.7 of the allowance. The band must stay open.
    return np.nan_to_num(np.minimum(0.7 * z_critical * np.sqrt(variances), 0.45 * band_widths))


def get_measurable_mask(sizes: FloatArray) -> BoolArray:
    """Return the groups, at least two, that are large enough that noise will not drive a choice."""
    min_sizes = sizes.min(axis=0)
    return np.asarray(min_sizes >= min(MIN_MEASURABLE_SIZE, np.sort(min_sizes)[-2]))


def select_measurable_groups(
    evaluations: list[Evaluation], sizes: FloatArray
) -> tuple[list[Evaluation], FloatArray]:
    """Restrict `evaluations` and `sizes` to the measurable groups."""
    mask = get_measurable_mask(sizes)
    return [replace(each, rates=each.rates[:, mask]) for each in evaluations], sizes[:, mask]
