"""Clones of a user's estimator as a scorer, stored through skops instead of pickle."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec import Struct
from narwhals.dependencies import is_pandas_dataframe
from sklearn.base import BaseEstimator

from evenhand.exceptions import InputError, Parameter, format_values, import_optional
from evenhand.mitigate.scorers import Linear
from evenhand.mitigate.shapley import Explanation, explain_function
from evenhand.mitigate.user_estimator import compute_classifier_scores
from evenhand.preprocessing.encoding import Encoding, decode_matrix
from evenhand.stats.arrays import FloatArray

# Plain data in LightGBM's and scikit-learn's own models, which skops does not trust by default.
_TRUSTED_TYPES = (
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
)


class FrameFormat(Struct, frozen=True):
    """The type of frame that the user's estimator expects, which is the type that they passed."""

    pandas: bool = False
    categorical: list[str] = []  # The columns with pandas' category dtype.

    @classmethod
    def from_data(cls, data: Any) -> Self:
        """Describe `data`. Anything but a pandas frame is given to the estimator as polars."""
        if not is_pandas_dataframe(data):
            return cls()
        return cls(True, [str(name) for name, dtype in data.dtypes.items() if dtype == "category"])

    def build_frame(self, encodings: Sequence[Encoding], matrix: FloatArray) -> Any:
        """Decode `matrix` for an estimator that does its own encoding."""
        frame = decode_matrix(encodings, matrix)
        if not self.pandas:
            return frame
        pandas = import_optional("pandas", "pandas")
        dtypes = {
            encoding.name: pandas.CategoricalDtype(encoding.categories)
            for encoding in encodings
            if encoding.categories and encoding.name in self.categorical
        }
        return pandas.DataFrame({column.name: column.to_numpy() for column in frame}).astype(dtypes)


class Blend(Struct, frozen=True):
    """A linear combination of the scores of `estimators`."""

    estimators: list[BaseEstimator]
    encodings: list[Encoding]
    weights: Linear
    frame_format: FrameFormat
    typical_row: list[float | None] | None = None  # Encoded, with None for missing. Not in 0.1.0.

    def compute_scores(self, matrix: FloatArray, thread_count: int = 1) -> FloatArray:
        """Compute the log-odds of each row of encoded features."""
        frame = self.frame_format.build_frame(self.encodings, matrix)
        return compute_blended_scores(self.estimators, self.weights, frame)

    def explain_scores(self, matrix: FloatArray) -> Explanation:
        """Compute the scores, and each feature's part of their distance from `typical_row`'s."""
        origin = np.array(self.typical_row, dtype=float)
        return explain_function(self.compute_scores, matrix, origin.tolist())


class StoredBlend(Struct, frozen=True, tag="blend"):
    """A Blend in the saved-model format."""

    skops_archive: bytes
    weights: Linear
    form: FrameFormat
    typical_row: list[float | None] | None = None


def compute_blended_scores(
    estimators: Sequence[BaseEstimator], weights: Linear, X: Any
) -> FloatArray:
    """Score `X` with each of `estimators`, and combine the scores by `weights`."""
    scores = [compute_classifier_scores(estimator, X) for estimator in estimators]
    return weights.compute_scores(np.column_stack(scores))


def serialize_blend(blend: Blend) -> StoredBlend:
    """Convert `blend` to the saved-model format."""
    archive = import_optional("skops.io", "models").dumps(blend.estimators)
    return StoredBlend(archive, blend.weights, blend.frame_format, blend.typical_row)


def deserialize_blend(
    stored: StoredBlend, encodings: list[Encoding], trusted_types: Sequence[str]
) -> Blend:
    """Rebuild a Blend. Raises InputError if it needs a type that is not trusted."""
    skops = import_optional("skops.io", "models")
    required_types = skops.get_untrusted_types(data=stored.skops_archive)
    if untrusted_types := sorted(set(required_types) - {*_TRUSTED_TYPES, *trusted_types}):
        raise InputError(
            f"The model contains types that could run code: {format_values(untrusted_types)}.",
            hint=t"If you trust the file, name each one with {Parameter('trusted')}.",
        )
    estimators = skops.loads(stored.skops_archive, required_types)
    return Blend(estimators, encodings, stored.weights, stored.form, stored.typical_row)
