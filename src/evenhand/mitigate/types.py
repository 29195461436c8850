"""The types that the estimators and the repairs accept."""

from collections.abc import Mapping, Sequence
from typing import Literal

from numpy.random import RandomState
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix

type ColumnLike = ArrayLike | Sequence[object]
type MatrixLike = ArrayLike | Sequence[Sequence[object]] | sparray | spmatrix
type SensitiveFeatures = ColumnLike | Mapping[str, ColumnLike]
type RandomStateLike = int | RandomState | None
type DirectionLike = int | Literal["increasing", "decreasing", "none"]
type MonotoneLike = Literal["auto"] | Mapping[str, DirectionLike] | None
type ClassLabel = bool | int | float | str
