"""The two models that train one step at a time: boosted trees and a linear score."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy import linalg, sparse
from scipy.optimize import nnls

from evenhand.exceptions import InputError
from evenhand.mitigate.scorers import Linear, Term, Trees
from evenhand.mitigate.targets import TrainingTargets
from evenhand.mitigate.training import Schedule
from evenhand.preprocessing.encoding import Encoding
from evenhand.stats.arrays import FloatArray, IntArray

MAX_COEFFICIENT_COUNT = 10_000
_SHRINKAGE_GAIN = 2.0  # Over-relaxed, since the next tree restores what was not in excess.
_MAX_SHRINKAGE = 0.1
_MIN_SCALE = 1e-12  # Gradients are divided by it, and LightGBM holds them as float32.


class TreeState(NamedTuple):
    tree_count: int
    scale: float
    intercept: float


class TreeLearner:
    """A LightGBM booster that is given its gradients. `params` override the default ones."""

    def __init__(
        self,
        encodings: Sequence[Encoding],
        train_matrix: FloatArray,
        holdout_matrix: FloatArray,
        targets: TrainingTargets,
        *,
        directions: Mapping[str, int] = frozendict(),
        round_count: int | None = None,
        params: Mapping[str, Any],
    ) -> None:
        person_count = targets.count_people()
        round_count = round_count or round(np.interp(np.log10(person_count), [3, 5], [70, 230]))
        self.schedule = Schedule(round_count // 6, round_count - round_count // 6, 60)
        self.intercept = _compute_base_log_odds(targets)
        params = {**_get_default_params(person_count, len(encodings)), **params}
        if any(constraints := [directions.get(encoding.name, 0) for encoding in encodings]):
            params["monotone_constraints"] = constraints
        self.is_monotone = any(constraints)
        self.scale = 1.0  # Of the booster's raw scores.
        self._train_scores: FloatArray | None = None
        categorical_indices = [
            index for index, encoding in enumerate(encodings) if encoding.categories is not None
        ]
        dataset = lightgbm.Dataset(
            train_matrix, categorical_feature=categorical_indices, params=params
        )
        self.booster = lightgbm.Booster(params, dataset)
        self.booster.add_valid(dataset.create_valid(holdout_matrix, params=params), "holdout")
        self.can_split = any(map(dataset.feature_num_bin, range(len(encodings))))

    def get_train_scores(self) -> FloatArray:
        if self._train_scores is None:
            self._train_scores = self._capture_scores(self.booster.eval_train)
        return self._train_scores

    def get_holdout_scores(self) -> FloatArray:
        return self._capture_scores(self.booster.eval_valid)

    def take_step(self, gradient: FloatArray, hessian: FloatArray) -> None:
        if not self.can_split:
            return
        if self.is_monotone:
            gradient = self._shrink_trees(gradient, hessian) / self.scale
        self.booster.update(fobj=lambda *_: (gradient, hessian))
        self._train_scores = None

    def get_state(self) -> TreeState:
        return TreeState(self.booster.current_iteration(), self.scale, self.intercept)

    def build_scorer(self, state: TreeState) -> Trees:
        text = self.booster.model_to_string(num_iteration=state.tree_count)
        return Trees(
            text if state.scale == 1 else _scale_leaves(text, state.scale), state.intercept
        )

    def _shrink_trees(self, gradient: FloatArray, hessian: FloatArray) -> FloatArray:
        """Take a Newton step on the scale of all trees so far, and return the new gradient.

        A monotone tree can only add to a feature's effect. Shrinking is the one way to reduce it.
        """
        scores = self.get_train_scores()
        mean = float(scores.mean())
        deviations = scores - mean
        curvature = hessian @ deviations**2
        if curvature < 1e-9 or self.scale < _MIN_SCALE:
            return gradient
        shrinkage = float(
            np.clip(_SHRINKAGE_GAIN * (gradient @ deviations) / curvature, 0, _MAX_SHRINKAGE)
        )
        self.scale *= 1 - shrinkage
        self.intercept += shrinkage * (mean - self.intercept)
        return gradient - shrinkage * hessian * deviations

    def _capture_scores(self, evaluate: Callable[[Any], object]) -> FloatArray:
        """Return LightGBM's running scores, which it exposes only to a metric."""
        captured = []

        def record_scores(scores: FloatArray, _: object) -> tuple[str, float, bool]:
            captured.append(self.scale * scores + self.intercept)
            return "", 0, True

        evaluate(record_scores)
        return captured[0]


def _scale_leaves(lightgbm_text: str, scale: float) -> str:
    def scale_values(match: re.Match[str]) -> str:
        return " ".join(repr(float(value) * scale) for value in match[0].split())

    text = re.sub(r"(?m)(?<=^leaf_value=).*", scale_values, lightgbm_text)
    return re.sub(r"(?m)^tree_sizes=.*\n", "", text)  # Optional byte offsets, now out of date.


def _get_default_params(row_count: int, feature_count: int) -> dict[str, Any]:
    # A model that memorizes its rows meets the bound on them alone, so capacity follows row_count.
    magnitude = np.log10(row_count)
    return {
        "objective": "none",
        "metric": "none",
        "learning_rate": np.interp(magnitude, [3.5, 5], [0.12, 0.2]),
        "num_leaves": round(np.interp(magnitude, [3.7, 4, 4.4], [3, 4.5, 16])),
        "min_data_in_leaf": int(np.clip(row_count // 50, 2, 50)),
        "feature_fraction": 0.4 if feature_count > 4 else 1.0,
        "max_bin": round(np.interp(magnitude, [4, 4.7], [31, 1023])),
        "max_cat_threshold": 128,
        "cat_smooth": 25,
        "cat_l2": 25,
        "min_data_per_group": int(np.clip(row_count // 50, 2, 100)),
        "feature_pre_filter": False,
        "deterministic": True,
        "force_row_wise": True,
        "verbose": -1,
    }


class LinearLearner:
    """Damped Newton steps on standardized numbers and one-hot categories, with a ridge penalty."""

    schedule = Schedule(40, 80, 100)

    def __init__(
        self,
        encodings: Sequence[Encoding],
        train_matrix: FloatArray,
        holdout_matrix: FloatArray,
        targets: TrainingTargets,
        *,
        directions: Mapping[str, int] = frozendict(),
        ridge: float = 1,
    ) -> None:
        coefficient_count = count_coefficients(encodings)
        if coefficient_count > MAX_COEFFICIENT_COUNT:
            raise InputError(
                f"A linear model takes at most {MAX_COEFFICIENT_COUNT:,} coefficients; "
                f"these features need {coefficient_count:,}."
            )
        self.encodings = encodings
        self.offsets = _compute_coefficient_offsets(encodings)
        masked_matrix = np.ma.masked_invalid(train_matrix)
        self.means = masked_matrix.mean(axis=0).filled(0)
        self.scales = masked_matrix.std(axis=0).filled(0)
        self.scales[self.scales < 1e-12 * np.abs(self.means) + 1e-300] = np.inf
        self.train_design = self._build_design_matrix(train_matrix)
        self.holdout_design = self._build_design_matrix(holdout_matrix)
        self.ridge = np.r_[1e-9, np.full(coefficient_count - 1, ridge)]
        self.coefficients = np.zeros(coefficient_count)
        self.coefficients[0] = _compute_base_log_odds(targets)
        self.step_count = 0
        signs = np.array([directions.get(encoding.name, 0) for encoding in encodings])
        self.slope_indices = self.offsets[:-1][signs != 0] + 1
        self.slope_signs = signs[signs != 0]

    def get_train_scores(self) -> FloatArray:
        return np.asarray(self.train_design @ self.coefficients)

    def get_holdout_scores(self) -> FloatArray:
        return np.asarray(self.holdout_design @ self.coefficients)

    def take_step(self, gradient: FloatArray, hessian: FloatArray) -> None:
        design = self.train_design
        unconstrained_steps = self.schedule.unconstrained_steps
        if self.step_count in (0, 10, unconstrained_steps):  # The Hessian changes slowly.
            hessian_matrix = (design.T @ (design * hessian[:, None])).toarray()
            self.cholesky_factor = linalg.cho_factor(hessian_matrix + np.diag(self.ridge))
        total_gradient = design.T @ gradient + self.ridge * self.coefficients
        # Steps are short under a penalty, which must observe their effect before it can respond.
        step_size = 0.8 if self.step_count < unconstrained_steps else 0.15
        direction = linalg.cho_solve(self.cholesky_factor, total_gradient, check_finite=False)
        self.coefficients = self._project_coefficients(self.coefficients - step_size * direction)
        self.step_count += 1

    def get_state(self) -> FloatArray:
        return self.coefficients

    def get_single_feature_state(self, index: int, slope: float) -> FloatArray:
        """Return the state whose score is `slope` times the numeric feature at `index`."""
        state = np.zeros_like(self.coefficients)
        state[0] = slope * self.means[index]
        state[self.offsets[index] + 1] = slope * np.nan_to_num(self.scales[index], posinf=0)
        return state

    def build_scorer(self, state: FloatArray) -> Linear:
        mean_contributions = self.train_design.mean(axis=0) * state
        terms = []
        for index, encoding in enumerate(self.encodings):
            block = slice(self.offsets[index], self.offsets[index + 1])
            mean = float(mean_contributions[block].sum())
            missing, *by_category = (state[block] - mean).tolist()
            if encoding.categories is None:
                slope = float(state[block][1] / self.scales[index])
                terms.append(Term(missing, float(self.means[index]), slope, -mean))
            else:
                terms.append(Term(missing, by_category=by_category))
        return Linear(terms, float(mean_contributions.sum()))

    def _project_coefficients(self, coefficients: FloatArray) -> FloatArray:
        """Project `coefficients`, in the Hessian's metric, so that the slopes keep their signs."""
        signed_slopes = self.slope_signs * coefficients[self.slope_indices]
        if (signed_slopes >= 0).all():
            return coefficients
        normals = np.zeros((len(coefficients), len(signed_slopes)))
        normals[self.slope_indices, np.arange(len(signed_slopes))] = self.slope_signs
        responses = linalg.cho_solve(self.cholesky_factor, normals, check_finite=False)
        # The dual of the projection is a non-negative least squares problem.
        factor = linalg.cholesky(normals.T @ responses)
        multipliers, _ = nnls(factor, -linalg.solve_triangular(factor, signed_slopes, trans="T"))
        projected: FloatArray = coefficients + responses @ multipliers
        signed_slopes = self.slope_signs * projected[self.slope_indices]
        # Exactly zero at an active constraint, or rounding error would rank the rows.
        projected[self.slope_indices[(multipliers > 0) | (signed_slopes < 0)]] = 0
        return projected

    def _build_design_matrix(self, matrix: FloatArray) -> sparse.csr_array:
        missing_mask = np.isnan(matrix)
        numeric_mask = np.array([encoding.categories is None for encoding in self.encodings])
        values = np.where(numeric_mask & ~missing_mask, (matrix - self.means) / self.scales, 1)
        indices_in_block = np.where(missing_mask, 0, np.where(numeric_mask, 0, matrix) + 1)
        # Column 0 is the intercept.
        values = np.insert(values, 0, 1, axis=1)
        column_indices = np.insert(self.offsets[:-1] + indices_in_block, 0, 0, axis=1)
        row_pointers = np.arange(len(matrix) + 1) * values.shape[1]
        return sparse.csr_array(
            (values.ravel(), column_indices.ravel().astype(np.int32), row_pointers),
            shape=(len(matrix), self.offsets[-1]),
        )


def count_coefficients(encodings: Sequence[Encoding]) -> int:
    """Count the coefficients of a linear model on `encodings`, with its intercept."""
    return int(_compute_coefficient_offsets(encodings)[-1])


def _compute_coefficient_offsets(encodings: Sequence[Encoding]) -> IntArray:
    """Compute where each feature's block starts: "missing", then a slope or each category."""
    widths = [2 if each.categories is None else 1 + len(each.categories) for each in encodings]
    return np.cumsum([1, *widths])


def _compute_base_log_odds(targets: TrainingTargets) -> float:
    rate = np.clip(np.average(targets.favorable_mask, weights=targets.weights), 1e-3, 1 - 1e-3)
    return float(np.log(rate / (1 - rate)))
