"""The public names that require the `models` extra. Without it, this import raises InputError."""

from evenhand.exceptions import import_optional

import_optional("sklearn", "models")
import_optional("lightgbm", "models")

# ruff: noqa: E402
from evenhand.mitigate.estimators import (
    AdversarialClassifier,
    FairBoostClassifier,
    FairLogisticRegression,
)
from evenhand.mitigate.model import Model
from evenhand.mitigate.preparation import relabel, resample, reweigh
from evenhand.mitigate.search.api import search_alternatives
from evenhand.mitigate.storage import load, save
from evenhand.mitigate.thresholds import GroupThresholdClassifier
from evenhand.mitigate.wrapped import FairClassifier

__all__ = [
    "AdversarialClassifier",
    "FairBoostClassifier",
    "FairClassifier",
    "FairLogisticRegression",
    "GroupThresholdClassifier",
    "Model",
    "load",
    "relabel",
    "resample",
    "reweigh",
    "save",
    "search_alternatives",
]
