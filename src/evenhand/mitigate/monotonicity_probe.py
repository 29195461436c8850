"""An empirical test that a blend of a user's estimators keeps each feature's direction."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator

from evenhand.mitigate.scorers import Linear
from evenhand.mitigate.training_data import get_named_columns, select_rows
from evenhand.mitigate.user_estimator import compute_classifier_scores
from evenhand.preprocessing.arrays import get_row_count
from evenhand.preprocessing.encoding import Encoding, encode_columns
from evenhand.stats.arrays import FloatArray

_SAMPLE_ROW_COUNT = 4_000
_ROUNDING_TOLERANCE = 1e-6


class MonotonicityProbe:
    """Each estimator's change of score when one feature of a row takes another row's value."""

    def __init__(
        self,
        estimators: Sequence[BaseEstimator],
        X: Any,
        directions: Mapping[str, int],
        strict_names: Container[str],
        score_sign: int,
    ) -> None:
        def compute_scores(rows: Any) -> FloatArray:
            return np.column_stack([compute_classifier_scores(each, rows) for each in estimators])

        rng = np.random.default_rng(0)
        row_count = get_row_count(X)
        indices = rng.integers(row_count, size=_SAMPLE_ROW_COUNT)
        # Steps of every size, in ranks, since a large one would pass over a local reversal.
        steps = rng.choice([-1, 1], len(indices)) * np.exp(rng.uniform(-5, 0, len(indices)))
        steps = (steps * row_count).astype(np.intp)
        rows = select_rows(X, indices)
        columns = get_named_columns(X)
        scores = compute_scores(rows)
        self.directions: dict[str, int] = {}  # Those that must hold for every row.
        self._changes: dict[str, FloatArray] = {}
        for position, name in enumerate(columns):
            if name not in directions:
                continue
            values = encode_columns([Encoding(name)], columns)[:, 0]
            order = np.argsort(values)
            donor_indices = order.take(np.argsort(order)[indices] + steps, mode="clip")
            donors = select_rows(X, donor_indices)
            differences = values[donor_indices] - values[indices]
            expected_signs = directions[name] * np.nan_to_num(np.sign(differences))
            new_scores = compute_scores(_replace_column(rows, donors, position))
            changes = (new_scores - scores) * expected_signs[:, None]
            unconstrained_changes = score_sign * changes[:, 0]
            if name in strict_names or unconstrained_changes.min() >= -_ROUNDING_TOLERANCE:
                self.directions[name] = directions[name]
                self._changes[name] = changes
            elif unconstrained_changes.mean() > 0:
                self._changes[name] = changes.mean(axis=0, keepdims=True)

    def list_reversed_features(self, weights: Linear) -> list[str]:
        """List the features whose direction the blend with `weights` reverses."""
        slopes = np.array([term.slope for term in weights.terms])
        return [
            name
            for name, changes in self._changes.items()
            if (changes @ slopes).min() < -_ROUNDING_TOLERANCE
        ]


def _replace_column(rows: Any, donors: Any, position: int) -> Any:
    if isinstance(rows, np.ndarray):
        return np.where(np.arange(rows.shape[1]) == position, donors, rows)
    frame = nw.from_native(rows, eager_only=True)
    return frame.with_columns(nw.from_native(donors, eager_only=True)[:, position]).to_native()
