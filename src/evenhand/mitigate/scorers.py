"""Trained models as plain data. Their fields and tags are the saved-model format."""

from functools import cached_property

import lightgbm
import numpy as np
from msgspec import Struct

from evenhand.mitigate.shapley import Explanation, explain_trees
from evenhand.stats.arrays import FloatArray

ALL_THREADS = 0  # To LightGBM, as many as OpenMP allows.
_MAX_SINGLE_THREAD_ROW_COUNT = 10_000


def get_thread_count(row_count: int) -> int:
    """Return the number of threads with which to score `row_count` rows."""
    return ALL_THREADS if row_count > _MAX_SINGLE_THREAD_ROW_COUNT else 1


class Trees(Struct, frozen=True, dict=True, tag="trees"):
    """Boosted trees, in LightGBM's text format."""

    lightgbm_text: str
    intercept: float

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.lightgbm_text)

    def compute_scores(self, matrix: FloatArray, thread_count: int = 1) -> FloatArray:
        """Compute the log-odds of each row of encoded features."""
        raw_scores = self._booster.predict(matrix, raw_score=True, num_threads=thread_count)
        return np.asarray(np.add(raw_scores, self.intercept))

    def explain_scores(self, matrix: FloatArray) -> Explanation:
        """Compute the scores, and each feature's part of their distance from the mean."""
        raw_scores, shapley_values = explain_trees(self._booster, matrix)
        return Explanation(raw_scores + self.intercept, shapley_values)

    def compute_mean_contributions(self, matrix: FloatArray) -> FloatArray:
        """Average the contributions of a few rows, for which LightGBM's own way is faster."""
        contributions = self._booster.predict(matrix, pred_contrib=True, num_threads=1)
        return np.asarray(np.asarray(contributions)[:, :-1].mean(axis=0))


class Term(Struct, frozen=True):
    """One feature's term in a linear score. Its mean over the training rows is zero."""

    missing: float
    centre: float = 0
    slope: float = 0
    offset: float = 0
    by_category: list[float] | None = None

    def __call__(self, values: FloatArray) -> FloatArray:
        missing_mask = np.isnan(values)
        if self.by_category is None:
            linear_part = (values - self.centre) * self.slope + self.offset
            return np.where(missing_mask, self.missing, linear_part)
        lookup_table = np.array([*self.by_category, self.missing])
        return np.asarray(lookup_table[np.where(missing_mask, -1, values).astype(np.intp)])


class Linear(Struct, frozen=True, tag="linear"):
    """A linear score, with one term for each feature."""

    terms: list[Term]
    intercept: float

    def compute_scores(self, matrix: FloatArray, thread_count: int = 1) -> FloatArray:
        """Compute the log-odds of each row of encoded features."""
        return self.explain_scores(matrix).scores

    def explain_scores(self, matrix: FloatArray) -> Explanation:
        """Compute the scores, and each feature's term in them."""
        terms = np.array([term(column) for term, column in zip(self.terms, matrix.T, strict=True)])
        # A matrix product could round differently depending on the batch size.
        return Explanation(sum(terms, start=np.full(len(matrix), self.intercept)), terms.T)


type Scorer = Trees | Linear
