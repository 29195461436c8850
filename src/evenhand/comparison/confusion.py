"""The cells of a confusion matrix, and the rates that are defined on them."""

from typing import NamedTuple

import numpy as np

from evenhand.config.types import AuditMeasure, Side
from evenhand.stats.arrays import BoolArray, IntArray

TN, FN, FP, TP = range(4)
UNCLASSIFIED = -1


class ConfusionMetric(NamedTuple):
    numerator: tuple[int, ...]
    denominator: tuple[int, ...]
    undefined_reason: str


_NO_EVENTS = "nobody in the group had the outcome"
_NO_NON_EVENTS = "nobody in the group is known to be without the outcome"
_NO_OUTCOMES = "nobody in the group has an outcome"

CONFUSION_METRICS = {
    "tpr": ConfusionMetric((TP,), (TP, FN), _NO_EVENTS),
    "fpr": ConfusionMetric((FP,), (FP, TN), _NO_NON_EVENTS),
    "fnr": ConfusionMetric((FN,), (TP, FN), _NO_EVENTS),
    "tnr": ConfusionMetric((TN,), (FP, TN), _NO_NON_EVENTS),
    "ppv": ConfusionMetric((TP,), (TP, FP), "no positive decision has an outcome"),
    "npv": ConfusionMetric((TN,), (TN, FN), "no negative decision has an outcome"),
    "accuracy": ConfusionMetric((TP, TN), (TP, FP, FN, TN), _NO_OUTCOMES),
    "base_rate": ConfusionMetric((TP, FN), (TP, FP, FN, TN), _NO_OUTCOMES),
}
MEASURE_BY_METRIC: dict[str, AuditMeasure] = {
    "tpr": "equal_opportunity",
    "fpr": "equalized_odds",
    "ppv": "predictive_parity",
}
"""The metrics whose gaps are tested."""

METRICS_BY_MEASURE: dict[AuditMeasure, tuple[str, ...]] = {
    "equal_opportunity": ("tpr",),
    "equalized_odds": ("tpr", "fpr"),
    "predictive_parity": ("ppv",),
}


def classify_cells(favorable: IntArray, outcome: IntArray, positive_side: Side) -> IntArray:
    """Return TN, FN, FP or TP for each cell, or UNCLASSIFIED if either value is missing."""
    is_positive = favorable == (positive_side == "favorable")
    return np.where((favorable >= 0) & (outcome >= 0), 2 * is_positive + outcome, UNCLASSIFIED)


def get_category_mask(cell_categories: IntArray, categories: tuple[int, ...]) -> BoolArray:
    """Return which of `cell_categories`, from `classify_cells`, are among `categories`."""
    lookup = np.array([category in categories for category in (TN, FN, FP, TP, UNCLASSIFIED)])
    return lookup[cell_categories]
